"""Write a project's views to one HTML file that needs no server and runs no script."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path, PurePath

from streamer.core.api.outputs import Alert
from streamer.core.project import Project
from streamer.offline.digest import MAX_ROWS, Digest
from streamer.web.render import shortlist, templates

MAX_WORKER_PAGES = 300
MAX_ALERTS = 500

Figure = tuple[str, str, str]  # title, value, note


@dataclass(frozen=True)
class Table:
    """Rows of plain text. Cells in a column named "Worker" link to that worker."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Section:
    """A further tab of the report, such as a backtest."""

    title: str
    text: str = ""
    figures: Sequence[Figure] = ()
    tables: Sequence[Table] = ()


def write_report(
    project: Project | Digest,
    path: Path,
    *,
    alerts: Sequence[Alert] | None = None,
    source: str = "",
    figures: Sequence[Figure] = (),
    sections: Sequence[Section] = (),
    warnings: Sequence[str] = (),
) -> None:
    """Write the report. `alerts` is their history, oldest first; by default, the open ones.

    `figures` join those of the overview, and replace any of the same title. `warnings` are doubts
    about how the file was read.
    """
    digest = project if isinstance(project, Digest) else Digest(project)
    open_alerts = digest.project.alerts()
    history = open_alerts if alerts is None else alerts
    summary, workers, notable = (
        digest.project.summary(),
        digest.workers(),
        shortlist(digest.workers),
    )
    best = (digest.project.worker(name) for v in summary.views.values() for name in v.best_workers)
    by_name = {w.worker: w for w in (*notable, *filter(None, best), *workers)}
    detailed = list(by_name.values())[:MAX_WORKER_PAGES]
    anchors = {record.worker: f"#worker-{index}" for index, record in enumerate(detailed)}

    def link(page: str, **query: str) -> str | None:
        return anchors.get(query["worker"]) if page == "worker" else f"#{page}"

    own_alerts: dict[str | None, list[Alert]] = {}
    for alert in open_alerts:
        own_alerts.setdefault(alert.worker, []).append(alert)
    static = files("streamer.web") / "static"
    templates.get_template("report.html").stream(
        link=link,
        style=(static / "page.css").read_text("utf-8"),
        source=PurePath(source).name,
        summary=summary,
        notable=notable,
        workers=workers,
        detailed=detailed,
        own_alerts=own_alerts,
        alerts=history[-MAX_ALERTS:][::-1],
        alert_count=len(history),
        disputed=digest.disputed(),
        figures=figures,
        sections=sections,
        warnings=warnings,
        max_rows=MAX_ROWS,
    ).dump(str(path), "utf-8")
