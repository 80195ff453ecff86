"""Write a project's views to one HTML file that needs no server and runs no script."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nsmallest
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from streamer.core.outputs import Alert, ItemStatus
from streamer.store.rows import rank_of
from streamer.web.render import templates

if TYPE_CHECKING:
    from streamer.core.project import Project

MAX_ROWS = 1_000  # in any one table; the CSV files hold the rest
MAX_WORKER_PAGES = 300
MAX_ALERTS = 500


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
    figures: Sequence[tuple[str, str]] = ()
    tables: Sequence[Table] = ()


def write_report(
    project: "Project",
    path: Path,
    *,
    alerts: Sequence[Alert] | None = None,
    source: str = "",
    sections: Sequence[Section] = (),
) -> None:
    """Write the report. `alerts` is their history, oldest first; by default, the open ones."""
    open_alerts = project.alerts()
    history = open_alerts if alerts is None else alerts
    workers = nsmallest(MAX_ROWS, project.workers(), key=lambda w: (rank_of(w), w.worker))
    detailed = workers[:MAX_WORKER_PAGES]
    anchors = {record.worker: f"#worker-{index}" for index, record in enumerate(detailed)}
    disputed = (row for row in project.consensus() if row.status is ItemStatus.DISPUTED)

    def link(page: str, **query: str) -> str | None:
        return anchors.get(query["worker"]) if page == "worker" else f"#{page}"

    own_alerts: dict[str | None, list[Alert]] = {}
    for alert in open_alerts:
        own_alerts.setdefault(alert.worker, []).append(alert)
    static = files("streamer.web") / "static"
    templates.get_template("report.html").stream(
        link=link,
        style=(static / "page.css").read_text("utf-8"),
        source=source,
        summary=project.summary(),
        workers=workers,
        detailed=detailed,
        own_alerts=own_alerts,
        alerts=history[-MAX_ALERTS:][::-1],
        alert_count=len(history),
        disputed=nsmallest(MAX_ROWS, disputed, key=lambda row: row.confidence),
        sections=sections,
        max_rows=MAX_ROWS,
    ).dump(str(path), "utf-8")
