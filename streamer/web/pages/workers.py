"""Workers, one worker's record and labels, teams, and blocs and models."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from msgspec.structs import replace
from starlette.responses import HTMLResponse

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.limits import MAX_NAME_CHARS
from streamer.core.api.outputs import Qualification, WorkerStatus
from streamer.core.api.review import Doubt
from streamer.core.project import Project
from streamer.web.blocs import members_of
from streamer.web.lookup import (
    Copies,
    ProjectName,
    Service,
    WorkerName,
    find_workers,
    summary_of,
    worker_of,
)
from streamer.web.pages.frame import ROWS, Rows, Viewer, page
from streamer.web.paging import ranked_page
from streamer.web.periods import TeamPeriod
from streamer.web.questions import votes_of, work_of

_QUALIFYING: dict[str, Qualification] = {"testing": "testing", "failed": "failed"}
_DIVIDING = 500  # items of the queue, among whose voters a bloc is looked for

router = APIRouter()


@router.get("/workers")
def workers(
    screen: Viewer,
    window: Rows,
    project: ProjectName = DEFAULT_PROJECT,
    status: WorkerStatus | Literal["held", "testing", "failed"] | None = None,
    q: Annotated[str, Query(max_length=MAX_NAME_CHARS)] = "",
) -> HTMLResponse:
    """Workers by risk: all, those of one status, or those whose name contains `q`."""
    store, q = screen.store, q.strip()
    summary = summary_of(store, project)
    only = status if isinstance(status, WorkerStatus) else None
    if q or status != only:
        stage = _QUALIFYING.get(status or "")
        found = find_workers(
            store, project, q=q, status=only, held=status == "held", qualification=stage
        )
        listing = ranked_page(found, window)
    else:
        total = summary.workers.get(only, 0) if only else sum(summary.workers.values())
        places = ranked_page(range(total), window)
        rows = store.workers(project, only, places.rows[0], ROWS) if places.rows else []
        listing = replace(places, rows=rows[: len(places.rows)])  # type: ignore[arg-type]
    return screen.show("workers.html", summary, workers=listing, status=status, q=q or None)


@router.get("/worker")
def worker(
    screen: Viewer, window: Rows, worker: WorkerName, project: ProjectName = DEFAULT_PROJECT
) -> HTMLResponse:
    """One worker's record, and the buttons that decide an appeal."""
    store = screen.store
    return screen.show(
        "worker.html",
        summary_of(store, project),
        record=worker_of(store, project, worker),
        alerts=[alert for alert in store.open_alerts(project) if alert.worker == worker],
        window=window,
    )


@router.get("/worker/labels")
def worker_labels(
    request: Request,
    service: Service,
    copies: Copies,
    window: Rows,
    worker: WorkerName,
    project: ProjectName = DEFAULT_PROJECT,
) -> HTMLResponse:
    """A worker's labels. They need a copy of the project, for which a decision must not wait."""
    votes = votes_of(copies, project, window, worker=worker)
    summary = summary_of(service.store, project)
    return page(request, "worker_labels.html", project, summary, votes=votes, worker=worker)


@router.get("/teams")
def teams(
    screen: Viewer,
    copies: Copies,
    window: Rows,
    period: TeamPeriod,
    project: ProjectName = DEFAULT_PROJECT,
) -> HTMLResponse:
    """Teams and workers in a period."""
    work = work_of(copies, project, period)
    return screen.show(
        "teams.html",
        summary_of(screen.store, project),
        work=work,
        workers=ranked_page(work.workers, window),
        team=period.team,
        since=screen.request.query_params.get("since", ""),
        until=screen.request.query_params.get("until", ""),
    )


@router.get("/blocs")
def blocs(
    screen: Viewer, copies: Copies, window: Rows, project: ProjectName = DEFAULT_PROJECT
) -> HTMLResponse:
    """Workers who err together, and models that label beside people."""

    def look(engine: Project) -> dict[str, Any]:
        listing = ranked_page(engine.blocs(), window)
        waiting = engine.review(_DIVIDING, Doubt.BLOCS) if listing.rows else []
        voters = {vote.worker for row in waiting for vote in engine.votes(row.item, row.view)}
        return {
            "blocs": listing,
            "members": {bloc.bloc: members_of(engine, bloc) for bloc in listing.rows},
            "in_queue": voters,
            "models": engine.models(),
        }

    found = copies.read(project, look)
    return screen.show("blocs.html", summary_of(screen.store, project), **found)
