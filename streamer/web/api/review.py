"""The votes behind an answer, the review queue, rulings and the audit."""

import time
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, HTTPException, Query, Request
from msgspec.structs import replace

from streamer.core.api.events import DEFAULT_PROJECT, Event, Gold, Ruling
from streamer.core.api.fields import in_view, shown
from streamer.core.api.limits import MAX_ITEM_CHARS, MAX_NAME_CHARS
from streamer.core.api.outputs import ItemDetail, Rank, Vote
from streamer.core.api.review import Audit, ReviewItem
from streamer.core.project import Project
from streamer.web.access import Caller, allow, needs, signer
from streamer.web.api.append import enact
from streamer.web.api.body import read_struct
from streamer.web.api.schema import Json, returns, schema_of, takes
from streamer.web.lookup import MAX_PAGE, Copies, ItemName, ProjectName, Service, ViewName
from streamer.web.paging import Paged, ranked_page
from streamer.web.questions import HOLD_S, detail_of, hold, review_of, take_review, votes_of
from streamer.web.replies import GoldStep, ItemDecision, Listing, Receipt, Sitting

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
    """A page of the things compared in pairs, best first, with 95% intervals."""
    return Json(ranked_page(copies.read(project, lambda engine: engine.ranking(view)), window))


@router.get("/review", responses=returns(Listing[ReviewItem]))
def review(copies: Copies, window: Paged, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """A page of the items without a ruling, in the order that an expert should take them."""
    return Json(review_of(copies, project, window))


@router.get("/audit", responses=returns(list[Audit]))
def audit(copies: Copies, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """The delivered labels' accuracy in each view, from the rulings on a random sample."""
    return Json(copies.read(project, Project.audit))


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
    openapi_extra=takes(schema_of(Sitting), {"by": "review team"}),
)
async def take(
    request: Request, copies: Copies, caller: Caller, project: ProjectName = DEFAULT_PROJECT
) -> Json:
    """Take the first items that no other expert holds, and hold them for five minutes."""
    asked = await read_struct(request, Sitting)
    what = signer(caller, asked.by), asked.count, asked.audit, asked.skip
    return Json(await run_sync(lambda: take_review(copies, copies.store, project, *what)))


@router.post(
    "/rulings",
    status_code=202,
    dependencies=[needs("review")],
    responses=returns(Receipt, 202),
    openapi_extra=takes(schema_of(ItemDecision), {"label": "dog", "by": "review team"}),
)
async def rule(
    request: Request,
    service: Service,
    copies: Copies,
    caller: Caller,
    item: ItemName,
    project: ProjectName = DEFAULT_PROJECT,
    view: ViewName = "",
) -> Json:
    """Give an item its final answer, or withdraw that with a null label.

    409 if another expert has ruled on it, unless `replace` is true.
    """
    asked = await read_struct(request, ItemDecision)
    asked = replace(asked, by=signer(caller, asked.by))
    event = Ruling(item, asked.label, view, asked.by, asked.reason, time.time(), project=project)
    # Held from before the check until the ruling shows, so that of two at once only one passes.
    mine = service.store, ("ruling", project, item, view), asked.by
    if not await run_sync(hold, *mine, HOLD_S) and not asked.replace:
        raise HTTPException(409, f"another expert is ruling on {shown(item)} just now")
    receipt = None
    try:
        earlier = (await run_sync(detail_of, copies, project, item, view)).ruling
        if earlier and earlier.by != asked.by and not asked.replace:
            who = shown(earlier.by) if earlier.by else "someone"
            raise HTTPException(409, f"{who} has ruled {shown(earlier.label)} on {shown(item)}")
        receipt = await enact(request, event)
    finally:
        if receipt is None or receipt.applied:
            await run_sync(hold, *mine, 0)
    return Json(receipt, 202)


@router.post(
    "/gold",
    status_code=202,
    dependencies=[needs("review")],
    responses=returns(Receipt, 202),
    openapi_extra=takes(schema_of(GoldStep), {"action": "confirm", "by": "review team"}),
)
async def decide_gold(
    request: Request,
    copies: Copies,
    caller: Caller,
    item: ItemName,
    project: ProjectName = DEFAULT_PROJECT,
    view: ViewName = "",
) -> Json:
    """Confirm an item's gold, correct it, withdraw it, or promote its ruling to gold.

    Gold that is confirmed or corrected also gets a ruling, so the crowd cannot overrule it again.
    """
    step = await read_struct(request, GoldStep)
    step = replace(step, by=signer(caller, step.by))
    if step.action in ("promote", "withdraw"):
        allow(caller, "admin")
    found = await run_sync(detail_of, copies, project, item, view)
    return Json(await enact(request, *_gold_events(project, found, step)), 202)


def _gold_events(project: str, found: ItemDetail, step: GoldStep) -> list[Event]:
    item, view = found.item, found.view
    if step.action == "promote":
        if found.ruling is None:
            raise HTTPException(409, f"item {shown(item)}{in_view(view)} has no ruling")
        return [Gold(item, found.ruling.label, view, project=project)]
    if found.gold is None:
        raise HTTPException(409, f"item {shown(item)}{in_view(view)} is not gold")
    if step.action == "withdraw":
        return [Gold(item, None, view, project=project)]
    gold = Gold(item, found.gold if step.action == "confirm" else step.label, view, project=project)
    if gold.label is None:
        raise HTTPException(422, "a correction needs the right label")
    reason = step.reason or f"gold {step.action}ed"
    return [gold, Ruling(item, gold.label, view, step.by, reason, time.time(), project=project)]
