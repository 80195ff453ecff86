"""Write a project's views to one HTML file that needs no server and runs no script."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from pathlib import Path, PurePath

from streamer.core.api.outputs import Alert, ItemDetail, Summary, Vote, WorkerRecord
from streamer.core.api.review import ReviewItem
from streamer.core.api.teams import Feedback, TeamReport
from streamer.core.project import Project
from streamer.offline.digest import MAX_ROWS, Digest
from streamer.web.blocs import members_of
from streamer.web.render import (
    divisive,
    rankings_of,
    shortlist,
    subjective_views,
    tabs_of,
    templates,
)

MAX_WORKER_PAGES = 300
MAX_ITEM_PAGES = 100
MAX_ALERTS = 500
MAX_VOTES = 30  # on one page
_MAX_LABEL_CHARS = 2_000_000  # on all the items' pages

Figure = tuple[str, str, str]  # title, value, note


@dataclass(frozen=True)
class ReportTable:
    """Rows of plain text. Cells in a column named "Worker" link to that worker."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class ReportTab:
    """A further tab of the report, such as a backtest."""

    title: str
    text: str = ""
    figures: Sequence[Figure] = ()
    tables: Sequence[ReportTable] = ()


def write_report(
    project: Project | Digest,
    path: Path,
    *,
    alerts: Sequence[Alert] | None = None,
    source: str = "",
    figures: Sequence[Figure] = (),
    sections: Sequence[ReportTab] = (),
    warnings: Sequence[str] = (),
) -> None:
    """Write the report. `alerts` is their history, oldest first; by default, the open ones.

    `figures` join those of the overview, and replace any of the same title. `warnings` are doubts
    about how the file was read.
    """
    digest = project if isinstance(project, Digest) else Digest(project)
    open_alerts = digest.project.alerts()
    history = open_alerts if alerts is None else alerts
    summary = digest.project.summary()
    workers = digest.workers()
    notable = shortlist(digest.workers)
    best = (digest.project.worker(name) for v in summary.views.values() for name in v.best_workers)
    by_name = {w.worker: w for w in (*notable, *filter(None, best), *workers)}
    detailed = list(by_name.values())[:MAX_WORKER_PAGES]
    anchors = {record.worker: f"#worker-{index}" for index, record in enumerate(detailed)}

    engine = digest.project
    queue, blocs = engine.review(MAX_ITEM_PAGES), engine.blocs()
    items = list(_details(engine, queue))
    item_anchors = {(each.item, each.view): f"#item-{index}" for index, each in enumerate(items)}

    def link(page: str, **query: str | None) -> str | None:
        if page == "item":
            return item_anchors.get((query["item"] or "", query["view"] or ""))
        if page == "worker":
            return anchors.get(query["worker"] or "")
        return None if page.startswith("v1/") else f"#{page}"

    own_alerts: dict[str | None, list[Alert]] = {}
    for alert in open_alerts:
        own_alerts.setdefault(alert.worker, []).append(alert)
    templates.get_template("report.html").stream(
        link=link,
        style=_style(),
        source=PurePath(source).name,
        tabs=tabs_of(summary),
        summary=summary,
        notable=notable,
        workers=workers,
        detailed=detailed,
        differences=_differences(engine, detailed),
        own_alerts=own_alerts,
        alerts=history[-MAX_ALERTS:][::-1],
        alert_count=len(history),
        disputed=digest.disputed(),
        queue=queue,
        items=items,
        audits=engine.audit() if summary.rulings or summary.checks else [],
        blocs=blocs,
        members={bloc.bloc: members_of(engine, bloc) for bloc in blocs},
        work=engine.work() if summary.teams else None,
        opinions={
            view: [engine.detail(row.item, view) for row in divisive(engine, view)[:MAX_ITEM_PAGES]]
            for view in subjective_views(summary)
        },
        models=engine.models(),
        rankings=rankings_of(engine),
        figures=figures,
        sections=sections,
        warnings=warnings,
        max_rows=MAX_ROWS,
        max_votes=MAX_VOTES,
    ).dump(str(path), "utf-8")


def handout(summary: Summary, found: TeamReport | Feedback) -> str:
    """Return a team's report or a worker's feedback as the text of one HTML file."""
    template = "team_file.html" if isinstance(found, TeamReport) else "feedback_file.html"
    return templates.get_template(template).render(
        link=lambda *_, **__: None, style=_style(), summary=summary, found=found
    )


def _style() -> str:
    return (files("streamer.web") / "static" / "page.css").read_text("utf-8")


def _details(engine: Project, queue: Sequence[ReviewItem]) -> Iterator[ItemDetail]:
    """Yield the first items, while their drawings leave the file small enough to open."""
    room = _MAX_LABEL_CHARS
    for row in queue:
        if room > 0 and (detail := engine.detail(row.item, row.view)):
            room -= sum(len(vote.label) for vote in detail.votes[:MAX_VOTES])
            yield detail


def _differences(engine: Project, records: Sequence[WorkerRecord]) -> dict[str, list[Vote]]:
    """Return some labels against the consensus, for each worker who may appeal."""
    accused = (record.worker for record in records if record.status == "banned" or record.held)
    return {
        name: list(islice((v for v in engine.votes(worker=name) if v.agrees is False), MAX_VOTES))
        for name in accused
    }
