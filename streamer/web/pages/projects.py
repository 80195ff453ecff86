"""The list of projects, and one project's overview, alerts and problems."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.responses import HTMLResponse

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.limits import MAX_NAME_CHARS
from streamer.store.base import KEPT_REJECTED
from streamer.web.holds import audits_of
from streamer.web.lookup import Copies, Cursor, ProjectName, Service, summary_of
from streamer.web.pages.frame import ROWS, Rows, Viewer, page
from streamer.web.paging import ranked_page
from streamer.web.problems import problems_of
from streamer.web.render import LATEST_ALERTS, SHORTLIST, shortlist

router = APIRouter()
across_projects = APIRouter()


@across_projects.get("/")
def projects(
    screen: Viewer, window: Rows, q: Annotated[str, Query(max_length=MAX_NAME_CHARS)] = ""
) -> HTMLResponse:
    """The projects whose name contains `q`."""
    store, part = screen.store, q.strip().casefold()
    own = filter(screen.caller.covers, store.projects())
    names = ranked_page([name for name in own if part in name.casefold()], window)
    return screen.show(
        "projects.html",
        None,
        names=names,
        summaries=[*filter(None, map(store.summary, names.rows))],
        q=q.strip() or None,
        address=str(screen.request.base_url),
    )


@router.get("/project")
def overview(screen: Viewer, project: ProjectName = DEFAULT_PROJECT) -> HTMLResponse:
    """How good the labels are, what finishing will cost, and what waits for a person."""
    store = screen.store
    return screen.show(
        "project.html",
        summary_of(store, project),
        workers=shortlist(lambda status: store.workers(project, status, limit=SHORTLIST)),
        alerts=store.latest_alerts(project, limit=LATEST_ALERTS),
    )


@router.get("/headline")
def headline(
    request: Request, service: Service, copies: Copies, project: ProjectName = DEFAULT_PROJECT
) -> HTMLResponse:
    """The one figure of the overview that needs a copy of the project, and so may come later."""
    audits = audits_of(copies, project)
    summary = summary_of(service.store, project)
    return page(request, "headline.html", project, summary, audits=audits)


@router.get("/alerts")
def alerts(
    screen: Viewer, project: ProjectName = DEFAULT_PROJECT, after: Cursor = None
) -> HTMLResponse:
    """The alert feed, newest first."""
    rows = screen.store.latest_alerts(project, after, ROWS + 1)
    return screen.show(
        "alerts.html",
        summary_of(screen.store, project),
        alerts=rows[:ROWS],
        after=after,
        next=rows[ROWS - 1].id if len(rows) > ROWS else None,
    )


@across_projects.get("/problems")
def problems(screen: Viewer, window: Rows, project: ProjectName | None = None) -> HTMLResponse:
    """Rejected events by cause, and refused deliveries."""
    found = problems_of(screen.store, screen.caller, project, KEPT_REJECTED)
    return screen.show(
        "problems.html",
        screen.store.summary(project) if project else None,
        project,
        total=found.total,
        causes=found.causes,
        rejected=ranked_page(found.rejected, window),
        refused=found.refused[:ROWS],
    )
