"""Take labels in."""

from contextlib import suppress
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, HTTPException, Query, Request
from msgspec.structs import replace

from streamer.core.api.events import (
    DEFAULT_PROJECT,
    Dropped,
    Event,
    Gold,
    Item,
    Label,
    Refresh,
    Reject,
    Retract,
    Ruling,
)
from streamer.core.api.fields import shown
from streamer.store.base import Store, StoreError
from streamer.web.access import Caller, allow, allow_project, needs
from streamer.web.api.append import append, applied, in_writer
from streamer.web.api.body import JSON, JSON_LINES, decode_batch, media_type, read_body
from streamer.web.api.schema import Json, returns, schema_of, takes
from streamer.web.api.tasks import expect_labels
from streamer.web.lookup import ProjectName, Service
from streamer.web.replies import Receipt
from streamer.web.tokens import Grant, Role

router = APIRouter(tags=["Send"], dependencies=[needs("send", "review", any_project=True)])

# Any other event needs the admin role.
_ROLES: dict[type[Event], Role] = {
    **dict.fromkeys((Label, Gold, Item, Retract, Refresh, Dropped), "send"),
    **dict.fromkeys((Ruling, Reject), "review"),
}
_EVENT = {"anyOf": schema_of(Event)["anyOf"]}
_BATCH = {"anyOf": [*_EVENT["anyOf"], {"type": "array", "items": _EVENT}]}
_EXAMPLE = [
    {"item": "img-17", "worker": "w17", "label": "cat"},
    {"type": "gold", "item": "img-3", "label": "dog"},
]


@router.post(
    "/events",
    status_code=202,
    responses=returns(Receipt, 202),
    openapi_extra=takes(_BATCH, _EXAMPLE),
)
async def send_events(
    request: Request,
    service: Service,
    caller: Caller,
    project: ProjectName = DEFAULT_PROJECT,
    wait: Annotated[bool, Query(description="Answer only once the results show them.")] = False,
) -> Json:
    """Append labels, gold and other events.

    The body is one event, an array, or JSON Lines (`application/x-ndjson`): at most 10,000 events
    and 16 MiB. An event that names no project goes to `project`. If any row is bad, each bad row is
    named and nothing is appended. The send role may send labels, gold, items, retractions and
    refreshes, and the review role rulings and rejections. The other events need the admin role.
    """
    body = await read_body(request, JSON, JSON_LINES)
    events = await in_writer(request, lambda: decode_batch(body, media_type(request), project))
    projects = {event.project for event in events}
    for kind in set(map(type, events)):
        allow(caller, _ROLES.get(kind, "admin"))
    for name in projects:
        allow_project(caller, name, reading=False)
    if not caller.may("admin"):
        await run_sync(_protect_rulings, service.store, events)
    if caller.name:
        events = [_signed(event, caller) for event in events]
    await in_writer(request, lambda: expect_labels(service.store, events))
    positions = await append(request, events)
    only = projects.pop() if len(projects) == 1 else None
    return Json(Receipt(len(events), wait and await applied(service.store, positions, only)), 202)


def _protect_rulings(store: Store, events: list[Event]) -> None:
    """Raise 403 for the removal of a ruled item, unless its platform has deleted it.

    The engine keeps such a ruling in any case, so labels are still taken while the store is away.
    """
    with suppress(StoreError):
        for event in events:
            if type(event) is not Retract or not (item := event.item):
                continue
            if (event.id, event.worker, event.view, event.deleted_at) == (None,) * 4:
                summary = store.summary(event.project)
                views = summary.views if summary and summary.rulings else ()
                if any((row := store.item(event.project, item, v)) and row.ruled for v in views):
                    cause = f"item {shown(item)} has a ruling, so only an admin may retract it"
                    raise HTTPException(403, f"nothing was accepted; {cause}")


def _signed(event: Event, caller: Grant) -> Event:
    return replace(event, by=caller.name) if hasattr(event, "by") else event
