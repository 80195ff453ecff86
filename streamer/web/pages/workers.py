"""Workers, one worker's record and labels, and blocs and models."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from msgspec.structs import replace
from starlette.responses import HTMLResponse

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.limits import MAX_NAME_CHARS
from streamer.core.api.outputs import WorkerStatus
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
from streamer.web.questions import votes_of
from streamer.web.render import by_person

router = APIRouter()


@router.get("/workers")
def workers(
    screen: Viewer,
    window: Rows,
    project: ProjectName = DEFAULT_PROJECT,
    status: WorkerStatus | Literal["held"] | None = None,
    q: Annotated[str, Query(max_length=MAX_NAME_CHARS)] = "",
) -> HTMLResponse:
    """Workers by risk: all, those of one status, or those whose name contains `q`."""
    store, q = screen.store, q.strip()
    summary = summary_of(store, project)
    only = status if isinstance(status, WorkerStatus) else None
    if q or status == "held":
        found = find_workers(store, project, q=q, status=only, held=status == "held")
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


@router.get("/blocs")
def blocs(
    screen: Viewer, copies: Copies, window: Rows, project: ProjectName = DEFAULT_PROJECT
) -> HTMLResponse:
    """Workers who err together, and models that label beside people."""
    store = screen.store
    found, models = copies.read(project, lambda engine: (engine.blocs(), engine.models()))
    listing, decided = ranked_page(found, window), {}
    for bloc in listing.rows:
        records = [record for name in bloc.members if (record := store.worker(project, name))]
        banned = sum(by_person(record) is not None for record in records)
        decided[bloc.bloc] = banned, sum(record.trusted for record in records)
    summary = summary_of(store, project)
    return screen.show("blocs.html", summary, blocs=listing, models=models, decided=decided)
