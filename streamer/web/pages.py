"""The live page. Each view is rendered whole, and static/page.js fetches it again as it changes."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request
from starlette.responses import HTMLResponse

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.outputs import ItemStatus, WorkerStatus
from streamer.core.reports.overall import graded_views
from streamer.web.access import COOKIE, Caller, needs
from streamer.web.lookup import (
    Cursor,
    ProjectName,
    Service,
    WorkerName,
    item_cursor,
    item_key,
    summaries,
    summary_of,
    worker_of,
)
from streamer.web.render import SHORTLIST, shortlist, templates

ROWS = 50

router = APIRouter(include_in_schema=False, dependencies=[needs("read")])


def page(request: Request, template: str, project: str | None = None, **view: Any) -> HTMLResponse:
    """Render a template whose links stay within the project."""

    def link(path: str, **query: object) -> str:
        given = {k: v for k, v in {"project": project, **query}.items() if v is not None}
        return f"/{path}?{urlencode(given)}" if given else f"/{path}"

    return HTMLResponse(
        templates.get_template(template).render(
            link=link,
            project=project,
            path=request.url.path[1:],
            signed_in=COOKIE in request.cookies,
            **view,
        )
    )


@router.get("/")
def projects(request: Request, service: Service) -> HTMLResponse:
    """Every project."""
    found = summaries(service.store)
    return page(request, "projects.html", summaries=found, address=str(request.base_url))


@router.get("/project")
def overview(
    request: Request, service: Service, project: ProjectName = DEFAULT_PROJECT
) -> HTMLResponse:
    """One project at a glance."""
    store = service.store
    return page(
        request,
        "project.html",
        project,
        summary=summary_of(store, project),
        workers=shortlist(lambda status: store.workers(project, status, limit=SHORTLIST)),
        alerts=store.latest_alerts(project, limit=8),
        disputed=store.consensus(project, ItemStatus.DISPUTED, limit=5),
    )


@router.get("/workers")
def workers(
    request: Request,
    service: Service,
    project: ProjectName = DEFAULT_PROJECT,
    status: WorkerStatus | None = None,
    offset: Annotated[int, Query(ge=0, lt=10**9)] = 0,
) -> HTMLResponse:
    """Workers by risk."""
    return page(
        request,
        "workers.html",
        project,
        summary=summary_of(service.store, project),
        workers=service.store.workers(project, status, offset, ROWS),
        status=status,
        offset=offset,
        rows=ROWS,
    )


@router.get("/worker")
def worker(
    request: Request,
    service: Service,
    caller: Caller,
    worker: WorkerName,
    project: ProjectName = DEFAULT_PROJECT,
) -> HTMLResponse:
    """One worker's record, and the buttons that decide an appeal."""
    store = service.store
    return page(
        request,
        "worker.html",
        project,
        record=worker_of(store, project, worker),
        summary=summary_of(store, project),
        alerts=[alert for alert in store.open_alerts(project) if alert.worker == worker],
        may_decide=caller == "admin",
    )


@router.get("/items")
def items(
    request: Request,
    service: Service,
    project: ProjectName = DEFAULT_PROJECT,
    status: ItemStatus = ItemStatus.DISPUTED,
    after: Cursor = None,
) -> HTMLResponse:
    """Items by status, disputed ones by default."""
    summary = summary_of(service.store, project)
    rows = service.store.consensus(project, status, item_key(after), ROWS + 1)
    return page(
        request,
        "items.html",
        project,
        summary=summary,
        has_grades=bool(graded_views(summary)),
        items=rows[:ROWS],
        status=status,
        after=after,
        next=item_cursor(rows[ROWS - 1]) if len(rows) > ROWS else None,
    )


@router.get("/alerts")
def alerts(
    request: Request, service: Service, project: ProjectName = DEFAULT_PROJECT, after: Cursor = None
) -> HTMLResponse:
    """The alert feed, newest first."""
    rows = service.store.latest_alerts(project, after, ROWS + 1)
    return page(
        request,
        "alerts.html",
        project,
        summary=summary_of(service.store, project),
        alerts=rows[:ROWS],
        after=after,
        next=rows[ROWS - 1].id if len(rows) > ROWS else None,
    )


@router.get("/problems")
def problems(
    request: Request, service: Service, project: ProjectName | None = None
) -> HTMLResponse:
    """Rejected events and refused deliveries."""
    rejected = service.store.rejected(project, ROWS)
    refused = service.store.refused(project, ROWS)
    return page(request, "problems.html", project, rejected=rejected, refused=refused)
