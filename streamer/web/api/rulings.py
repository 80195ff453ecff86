"""An expert's decisions about an item. None replaces another person's unless that is asked for."""

import time
from collections.abc import Callable
from typing import Annotated

import anyio
from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, HTTPException, Request
from msgspec.structs import replace

from streamer.core.api.events import DEFAULT_PROJECT, Event, Gold, Ruling
from streamer.core.api.fields import in_view, shown
from streamer.core.api.outputs import ItemDetail
from streamer.web.access import SESSION_S, Caller, allow, needs, signer
from streamer.web.api.append import enact
from streamer.web.api.body import read_struct
from streamer.web.api.schema import Json, returns, schema_of, takes
from streamer.web.holds import HOLD_S, hold, holds
from streamer.web.lookup import Copies, ItemName, ProjectName, ViewName
from streamer.web.questions import detail_of
from streamer.web.replies import GoldStep, ItemDecision, Receipt, Undo

router = APIRouter(tags=["Review"], dependencies=[needs("review")], responses=returns(Receipt, 202))

_PATIENCE_S = 2.0  # for another expert's decision on the same item to show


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
        while not await run_sync(hold, *mine, HOLD_S):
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

    def ruling(self, found: ItemDetail, label: object, by: str, reason: str) -> Ruling:
        """Return a ruling in place of the one that stands, which `by` may later put back."""
        if found.ruling and found.ruling.by != by:
            hold(self._copies.store, self._replaced(found.ruling, by), by, SESSION_S)
        said = by, reason, time.time()
        return Ruling(self.item, label, self.view, *said, project=self.project)  # type: ignore[arg-type]

    def gold(self, label: object) -> Gold:
        """Return the event that sets the item's gold."""
        return Gold(self.item, label, self.view, project=self.project)  # type: ignore[arg-type]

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
        _check_standing(found, by, asked.replace, asked.expect)
        return [target.ruling(found, asked.label, by, asked.reason)]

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
    if step.action == "correct" and target.gold(step.label).label is None:
        raise HTTPException(422, "a correction needs the right label")

    def events_for(found: ItemDetail) -> list[Event]:
        if step.action == "promote":
            if found.ruling is None:
                raise HTTPException(409, f"item {_place(found)} has no ruling")
            _check_standing(found, by, True, step.expect)
            return [target.gold(found.ruling.label)]
        if found.gold is None:
            raise HTTPException(409, f"item {_place(found)} is not gold")
        _check_standing(found, by, step.replace or step.action == "withdraw", step.expect)
        if step.expect_gold not in (None, found.gold) and not _is_own(found, by):
            raise HTTPException(409, f"the gold of {_place(found)} is {shown(found.gold)} now")
        if step.action == "withdraw":
            return [target.gold(None)]
        gold = target.gold(found.gold if step.action == "confirm" else step.label)
        return [gold, target.ruling(found, gold.label, by, step.reason or f"gold {step.action}ed")]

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
        where = {"item": target.item, "view": target.view, "project": target.project}
        back = replace(earlier, **where) if earlier else target.ruling(found, None, by, "")
        if asked.gold is None or found.gold is None:
            return [back]
        return [target.gold(asked.gold), back]

    return await target.decide(by, events_for)


def _check_standing(found: ItemDetail, by: str, may_replace: bool, expect: str | None) -> None:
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
