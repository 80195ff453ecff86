"""Read projects, workers and items."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.fields import shown
from streamer.core.api.limits import MAX_ITEM_CHARS
from streamer.core.api.outputs import (
    Consensus,
    ItemStatus,
    Qualification,
    Summary,
    WorkerRecord,
    WorkerStatus,
)
from streamer.core.api.policy import Policy
from streamer.core.api.teams import WorkerWork
from streamer.store.base import Verdict
from streamer.web.access import Caller, needs
from streamer.web.api.schema import Json, returns, returns_either
from streamer.web.lookup import (
    Copies,
    Cursor,
    ItemName,
    Limit,
    ProjectName,
    Service,
    ViewName,
    WorkerName,
    find_workers,
    summary_of,
    worker_of,
)
from streamer.web.paging import Paged, PageWindow, ranked_page
from streamer.web.periods import TeamPeriod
from streamer.web.problems import problems_of
from streamer.web.questions import check_team, find_items, work_of
from streamer.web.replies import Check, ItemOrder, Listing, Problems, WorkerPage

router = APIRouter(tags=["Read"], dependencies=[needs("read")])
across_projects = APIRouter(tags=["Read"], dependencies=[needs("read", any_project=True)])

Status = Annotated[WorkerStatus | None, Query(description="Only workers with this status.")]
Part = Annotated[
    str | None, Query(max_length=MAX_ITEM_CHARS, description="A part of the name, in any case.")
]
Progress = Annotated[ItemStatus | None, Query(description="Only items with this status.")]


@router.get("/check", responses=returns(Check))
def check(service: Service, worker: WorkerName, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """May this worker go on, and is gold due?

    For a router of your own. A worker who has no record yet is allowed, and `known_project` shows
    up a mistyped project.
    """
    verdict = service.store.verdict(project, worker)
    allowed = verdict.status is not WorkerStatus.BANNED
    if allowed and verdict.reason:  # few have a message, so few cost a second read
        record = service.store.worker(project, worker)
        allowed = record is None or record.qualification != "failed"
    gold = (verdict.gold_due, verdict.gold_item) if allowed else (False, None)
    known = verdict != Verdict() or service.store.summary(project) is not None
    return Json(Check(allowed, verdict.status, verdict.reason, *gold, known))


@across_projects.get("/projects", responses=returns(list[Summary]))
def projects(service: Service, caller: Caller) -> Json:
    """The summary of every project that the token covers."""
    names = filter(caller.covers, service.store.projects())
    return Json([*filter(None, map(service.store.summary, names))])


@router.get("/project", responses=returns(Summary))
def project(service: Service, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """One project's progress, agreement, best workers per view and plan to finish."""
    return Json(summary_of(service.store, project))


@router.get("/policy", responses=returns(Policy))
def policy(service: Service, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """The policy in force, with every default filled in."""
    return Json(summary_of(service.store, project).policy)


@router.get("/workers", responses=returns_either(WorkerPage, Listing[WorkerWork]))
def workers(
    service: Service,
    copies: Copies,
    period: TeamPeriod,
    project: ProjectName = DEFAULT_PROJECT,
    status: Status = None,
    order: Annotated[Literal["risk", "name"], Query(description="Riskiest or A first.")] = "risk",
    after: Cursor = None,
    limit: Limit = 100,
    q: Part = None,
    held: Annotated[bool, Query(description="Only those whose ban waits for a person.")] = False,
    qualification: Annotated[Qualification | None, Query(description="Only these.")] = None,
) -> Json:
    """A page of workers.

    New labels move workers up and down by risk. To visit each exactly once, page by name; with a
    status, such a page may be short, so go on until `next` is null. With `since` or `until`, the
    rows are each worker's figures for that period, by name.
    """
    store = service.store
    summary_of(store, project)
    only: dict[str, Any] = {"q": q, "held": held, "qualification": qualification}
    if period.since is not None or period.until is not None:
        work = work_of(copies, project, period).workers
        if status or any(only.values()):
            names = {r.worker for r in find_workers(store, project, status=status, **only)}
            work = [row for row in work if row.worker in names]
        return Json(ranked_page(work, PageWindow(after, None, limit)))
    found = None
    if period.team or any(only.values()):
        check_team(copies, project, period.team)
        found = find_workers(store, project, status=status, team=period.team, **only)
    if order == "name":
        if found is None:
            page = store.workers_by_name(project, after, limit + 1)
        else:
            page = sorted((r for r in found if r.worker > (after or "")), key=lambda r: r.worker)
        rows = [record for record in page[:limit] if status in (None, record.status)]
        return Json(WorkerPage(rows, page[limit - 1].worker if len(page) > limit else None))
    if after and not (after.isdecimal() and len(after) < 10):
        raise HTTPException(422, "after must be the `next` of an earlier page in the same order")
    offset = int(after or 0)
    page = store.workers(project, status, offset, limit + 1) if found is None else found[offset:]
    return Json(WorkerPage(page[:limit], str(offset + limit) if len(page) > limit else None))


@router.get("/worker", responses=returns(WorkerRecord))
def worker(service: Service, worker: WorkerName, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """One worker's record, with the history of decisions and their evidence."""
    return Json(worker_of(service.store, project, worker))


@router.get("/items", responses=returns(Listing[Consensus]))
def items(
    copies: Copies,
    window: Paged,
    project: ProjectName = DEFAULT_PROJECT,
    status: Progress = None,
    q: Part = None,
    order: Annotated[ItemOrder, Query(description="What to sort by.")] = "name",
    descending: Annotated[bool, Query(description="Highest or Z first.")] = False,
) -> Json:
    """A page of the consensus. `q` also looks in an item's text.

    The items that need labels have the status `open`, and `needs` says about how many.
    """
    return Json(
        find_items(copies, project, window, status=status, q=q, order=order, descending=descending)
    )


@router.get("/item", responses=returns(Consensus))
def item(
    service: Service, item: ItemName, project: ProjectName = DEFAULT_PROJECT, view: ViewName = ""
) -> Json:
    """One item's consensus; 404 until it has a label."""
    if row := service.store.item(project, item, view):
        return Json(row)
    where = f"view {shown(view)} of project {shown(project)}"
    raise HTTPException(404, f"item {shown(item)} has no label in {where}")


@across_projects.get("/problems", responses=returns(Problems))
def problems(
    service: Service, caller: Caller, project: ProjectName | None = None, limit: Limit = 100
) -> Json:
    """The latest rejected events and refused deliveries, of one project or of all."""
    return Json(problems_of(service.store, caller, project, limit))
