"""An expert's decisions about an item. None replaces another person's unless that is asked for."""

import time
from collections.abc import Callable
from typing import Annotated, Any

import anyio
from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, HTTPException, Request
from msgspec.structs import replace

from streamer.core.api.events import DEFAULT_PROJECT, Event, Gold, Reject, Ruling
from streamer.core.api.fields import in_view, label_of, shown
from streamer.core.api.outputs import ItemDetail
from streamer.web.access import SESSION_S, Caller, allow, needs, signer
from streamer.web.api.append import enact
from streamer.web.api.body import read_struct
from streamer.web.api.schema import Json, returns, schema_of, takes
from streamer.web.holds import hold, holds
from streamer.web.lookup import Copies, ItemName, ProjectName, ViewName
from streamer.web.questions import backers_of, detail_of
from streamer.web.replies import GoldStep, ItemDecision, Receipt, Rejection, Undo

router = APIRouter(tags=["Review"], dependencies=[needs("review")], responses=returns(Receipt, 202))

_PATIENCE_S = 2.0  # for another expert's decision on the same item to show
_BEHIND_S = 60.0  # how long an item stays held for a decision that still waits in the log


class _Target:
    """The item that a request decides about."""

    def __init__(
        self,
        request: Request,
        copies: Copies,
        item: ItemName,
        project: ProjectName = DEFAULT_PROJECT,
        view: ViewName = "",
    ) -> None:
        self._request, self._copies = request, copies
        self.item, self.view, self.project = item, view, project

    async def decide(self, by: str, events_for: Callable[[ItemDetail], list[Event]]) -> Json:
        """Enact what `events_for` makes of the item as it stands, one expert at a time."""
        mine = self._copies.store, ("ruling", self.project, self.item, self.view), by
        deadline = time.monotonic() + _PATIENCE_S
        while not await run_sync(hold, *mine, _BEHIND_S):
            if time.monotonic() > deadline:
                raise HTTPException(409, f"another expert is ruling on {shown(self.item)} just now")
            await anyio.sleep(0.05)
        receipt = None
        try:
            found = await run_sync(detail_of, self._copies, self.project, self.item, self.view)
            receipt = await enact(self._request, *await run_sync(events_for, found))
        finally:
            if receipt is None or receipt.applied:  # or it stays held while the service is behind
                await run_sync(hold, *mine, 0)
        return Json(receipt, 202)

    def ruling(self, found: ItemDetail, label: Any, by: str, reason: str, **more: Any) -> Ruling:
        """Return a ruling in place of the one that stands, which `by` may later put back."""
        if found.ruling and found.ruling.by != by:
            hold(self._copies.store, self._replaced(found.ruling, by), by, SESSION_S)
        said, seen = (by, reason, time.time()), found.ruling.label if found.ruling else ""
        return Ruling(self.item, label, self.view, *said, **more, expect=seen, project=self.project)

    def gold(self, found: ItemDetail, label: Any, by: str) -> Gold:
        """Return the event that changes the item's gold from what it is."""
        return Gold(
            self.item, label, self.view, by=by, expect=found.gold or "", project=self.project
        )

    def was_replaced(self, ruling: Ruling, by: str) -> bool:
        """Say whether this very ruling stood until `by` replaced it."""
        return holds(self._copies.store, self._replaced(ruling, by), by)

    def _replaced(self, ruling: Ruling, by: str) -> object:
        return "replaced", self.project, self.item, self.view, ruling, by


Target = Annotated[_Target, Depends()]


@router.post(
    "/rulings",
    status_code=202,
    openapi_extra=takes(schema_of(ItemDecision), {"label": "dog", "by": "review team"}),
)
async def rule(request: Request, caller: Caller, target: Target) -> Json:
    """Give an item its final answer, or withdraw that with a null label.

    409 if another expert has ruled on it, unless `replace` is true or `expect` is their answer.
    """
    asked = await read_struct(request, ItemDecision)
    by = signer(caller, asked.by)

    def events_for(found: ItemDetail) -> list[Event]:
        _check_replaceable(found, by, asked.replace, asked.expect)
        picked = {"random": asked.random, "drawn": asked.drawn}
        return [target.ruling(found, asked.label, by, asked.reason, **picked)]

    return await target.decide(by, events_for)


@router.post(
    "/gold",
    status_code=202,
    openapi_extra=takes(schema_of(GoldStep), {"action": "confirm", "by": "review team"}),
)
async def decide_gold(request: Request, caller: Caller, target: Target) -> Json:
    """Confirm or correct an item's gold. An admin may also withdraw it, or promote a ruling.

    Gold that is confirmed or corrected also gets a ruling, so the crowd cannot overrule it again.
    409 if another expert has done so, unless `replace` is true or `expect` is their answer.
    """
    step = await read_struct(request, GoldStep)
    by = signer(caller, step.by)
    if step.action in ("promote", "withdraw"):
        allow(caller, "admin")
    if step.action == "correct" and label_of("label", step.label) is None:
        raise HTTPException(422, "a correction needs the right label")

    def events_for(found: ItemDetail) -> list[Event]:
        if step.action == "promote":
            if found.ruling is None:
                raise HTTPException(409, f"item {_place(found)} has no ruling")
            _check_replaceable(found, by, True, step.expect)
            return [target.gold(found, found.ruling.label, by)]
        if found.gold is None:
            raise HTTPException(409, f"item {_place(found)} is not gold")
        _check_replaceable(found, by, step.replace or step.action == "withdraw", step.expect)
        if step.expect_gold not in (None, found.gold) and not _is_own(found, by):
            raise HTTPException(409, f"the gold of {_place(found)} is {shown(found.gold)} now")
        if step.action == "withdraw":
            return [target.gold(found, None, by)]
        gold = target.gold(found, found.gold if step.action == "confirm" else step.label, by)
        return [gold, target.ruling(found, gold.label, by, step.reason or f"gold {step.action}ed")]

    return await target.decide(by, events_for)


@router.post(
    "/rejections",
    status_code=202,
    openapi_extra=takes(schema_of(Rejection), {"by": "review team", "reason": "Not a cat."}),
)
async def reject(request: Request, caller: Caller, target: Target) -> Json:
    """Reject labels, so that the item is handed out again, or withdraw your own rejections.

    Without `workers`, it is the labels behind the item's answer. 409 if another expert has ruled on
    the item, or has rejected one of those labels.
    """
    asked = await read_struct(request, Rejection)
    by = signer(caller, asked.by)

    def events_for(found: ItemDetail) -> list[Event]:
        rejected = {each.worker: each.by for each in found.rejections}
        own = [worker for worker, reviewer in rejected.items() if reviewer == by]
        workers = list(
            dict.fromkeys(asked.workers or (own if asked.withdraw else backers_of(found)))
        )
        if found.ruling and not asked.withdraw:
            raise _conflict(found)
        if not workers:
            nothing = "no rejection of yours" if asked.withdraw else "no label to reject"
            raise HTTPException(409, f"item {_place(found)} has {nothing}")
        voters = {vote.worker for vote in found.votes}
        for worker in workers:
            whose = f"label by {shown(worker)} on {_place(found)}"
            if worker not in voters:
                raise HTTPException(404, f"there is no {whose}")
            if rejected.get(worker, by) != by:
                raise HTTPException(409, f"{shown(rejected[worker])} has rejected the {whose}")
        said = by, asked.reason, asked.random, asked.drawn, time.time(), asked.withdraw
        return [Reject(found.item, w, found.view, *said, project=target.project) for w in workers]

    return await target.decide(by, events_for)


@router.post(
    "/review/undo",
    status_code=202,
    openapi_extra=takes(schema_of(Undo), {"label": "dog", "by": "review team"}),
)
async def undo(request: Request, caller: Caller, target: Target) -> Json:
    """Take your own ruling back, and restore the ruling and the gold that `/v1/detail` gave before.

    409 if another expert has ruled since.
    """
    asked = await read_struct(request, Undo)
    by, earlier = signer(caller, asked.by), asked.ruling

    def events_for(found: ItemDetail) -> list[Event]:
        # While the service is behind, the item still looks as it did before.
        if not (_is_own(found, by) or found.ruling == earlier):
            raise _conflict(found)
        if earlier and earlier.by != by and not target.was_replaced(earlier, by):
            raise HTTPException(409, f"that is not the ruling that you replaced on {_place(found)}")
        back = target.ruling(found, None, by, "")
        if earlier:
            given = back.expect if _is_own(found, by) else asked.label
            where: dict[str, Any] = {"item": back.item, "view": back.view, "project": back.project}
            back = replace(earlier, expect=given, **where)
        if asked.gold is None or found.gold is None:
            return [back]
        return [target.gold(found, asked.gold, by), back]

    return await target.decide(by, events_for)


def _check_replaceable(found: ItemDetail, by: str, may_replace: bool, expect: str | None) -> None:
    """Raise 409 unless the ruling that stands, if any, is one that this expert may replace."""
    if _is_own(found, by):
        return
    if expect is None:
        if found.ruling and not may_replace:
            raise _conflict(found)
    elif found.ruling and found.ruling.label != expect:
        raise _conflict(found)


def _is_own(found: ItemDetail, by: str) -> bool:
    return found.ruling is not None and found.ruling.by == by


def _conflict(found: ItemDetail) -> HTTPException:
    if found.ruling is None:
        return HTTPException(409, f"the ruling on {_place(found)} has been withdrawn")
    who = shown(found.ruling.by) if found.ruling.by else "someone"
    return HTTPException(409, f"{who} has ruled {shown(found.ruling.label)} on {_place(found)}")


def _place(found: ItemDetail) -> str:
    return shown(found.item) + in_view(found.view)
