"""The votes behind an answer, the review queue and the audit."""

from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Query, Request

from streamer.core.api.evaluation import Rank
from streamer.core.api.events import DEFAULT_PROJECT, Guideline
from streamer.core.api.limits import MAX_ITEM_CHARS, MAX_NAME_CHARS
from streamer.core.api.outputs import ItemDetail, Vote
from streamer.core.api.review import Audit, ReviewItem
from streamer.core.project import Project
from streamer.web.access import Caller, needs, signer
from streamer.web.api.body import read_struct
from streamer.web.api.schema import Json, returns, schema_of, takes
from streamer.web.holds import audits_of, take_review
from streamer.web.lookup import MAX_PAGE, Copies, ItemName, ProjectName, ViewName
from streamer.web.paging import Paged, ranked_page
from streamer.web.questions import detail_of, review_of, votes_of
from streamer.web.replies import Listing, ReviewRequest

router = APIRouter(tags=["Review"], dependencies=[needs("read")])

AnyItem = Annotated[
    str | None, Query(min_length=1, max_length=MAX_ITEM_CHARS, description="Only this item.")
]
AnyWorker = Annotated[
    str | None, Query(min_length=1, max_length=MAX_NAME_CHARS, description="Only this worker.")
]
AnyView = Annotated[str | None, Query(max_length=MAX_NAME_CHARS, description="Only this view.")]


@router.get("/detail", responses=returns(ItemDetail))
def detail(
    copies: Copies, item: ItemName, project: ProjectName = DEFAULT_PROJECT, view: ViewName = ""
) -> Json:
    """One item's votes, each answer's chance, its ruling or gold, and why it has its status."""
    return Json(detail_of(copies, project, item, view))


@router.get("/votes", responses=returns(Listing[Vote]))
def votes(
    copies: Copies,
    window: Paged,
    project: ProjectName = DEFAULT_PROJECT,
    item: AnyItem = None,
    view: AnyView = None,
    worker: AnyWorker = None,
) -> Json:
    """A page of one item's or one worker's votes, those against the consensus first."""
    return Json(votes_of(copies, project, window, item=item, view=view, worker=worker))


@router.get("/ranking", responses=returns(Listing[Rank]))
def ranking(
    copies: Copies, window: Paged, project: ProjectName = DEFAULT_PROJECT, view: AnyView = None
) -> Json:
    """A page of the systems, or of the things compared, best first in each view."""
    return Json(ranked_page(copies.read(project, lambda engine: engine.ranking(view)), window))


@router.get("/review", responses=returns(Listing[ReviewItem]))
def review(copies: Copies, window: Paged, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """A page of the items without a ruling, in the order that an expert should take them."""
    return Json(review_of(copies, project, window))


@router.get("/guidelines", responses=returns(list[Guideline]))
def guidelines(copies: Copies, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """Each change of the workers' instructions, oldest first."""
    return Json(copies.read(project, Project.guidelines))


@router.get("/audit", responses=returns(list[Audit]))
def audit(copies: Copies, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """The delivered labels' accuracy in each view, from the rulings on a random sample."""
    return Json(audits_of(copies, project))


@router.get("/audit/sample", responses=returns(list[ReviewItem]))
def audit_sample(
    copies: Copies,
    project: ProjectName = DEFAULT_PROJECT,
    size: Annotated[int, Query(ge=1, le=MAX_PAGE, description="How many items.")] = 100,
    view: AnyView = None,
) -> Json:
    """The next finished items of the random sample. Rule on each with its `reason`."""
    return Json(copies.read(project, lambda engine: engine.audit_sample(size, view)))


@router.post(
    "/review/take",
    dependencies=[needs("review")],
    responses=returns(list[ReviewItem]),
    openapi_extra=takes(schema_of(ReviewRequest), {"by": "review team"}),
)
async def take(
    request: Request, copies: Copies, caller: Caller, project: ProjectName = DEFAULT_PROJECT
) -> Json:
    """Take the first items that no other expert holds, and hold them for five minutes."""
    asked = await read_struct(request, ReviewRequest)
    by = signer(caller, asked.by)
    taken = await run_sync(
        lambda: take_review(copies, project, by, asked.count, audit=asked.audit, skip=asked.skip)
    )
    return Json(taken.rows)
