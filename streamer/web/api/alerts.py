"""Read and follow alerts."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Annotated, Literal

import anyio
import msgspec
from anyio.to_thread import run_sync
from fastapi import APIRouter, Header, Query, Request
from starlette.responses import StreamingResponse

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.outputs import Alert
from streamer.store.base import Store, StoreError
from streamer.web.access import Caller, is_still_valid, needs
from streamer.web.api.schema import Json, returns
from streamer.web.lookup import Cursor, Limit, ProjectName, Service, summary_of
from streamer.web.replies import AlertPage

POLL_S = 0.2
KEEP_ALIVE_S = 15.0
START = "start"  # no alert has this id, so the store reads from the beginning

router = APIRouter(tags=["Alerts"], dependencies=[needs("read")])


class EventStream(StreamingResponse):
    """Server-sent events."""

    media_type = "text/event-stream"


@router.get("/alerts", responses=returns(AlertPage))
def alerts(
    service: Service,
    project: ProjectName = DEFAULT_PROJECT,
    order: Annotated[Literal["oldest", "newest"], Query(description="Which first.")] = "oldest",
    after: Cursor = None,
    limit: Limit = 100,
) -> Json:
    """A page of the history of alerts, both firing and resolved."""
    store = service.store
    summary_of(store, project)
    page = (store.alerts if order == "oldest" else store.latest_alerts)(project, after, limit + 1)
    return Json(AlertPage(page[:limit], page[limit - 1].id if len(page) > limit else None))


@router.get("/alerts/open", responses=returns(list[Alert]))
def open_alerts(service: Service, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """The alerts that are firing now."""
    summary_of(service.store, project)
    return Json(service.store.open_alerts(project))


@router.get("/alerts/stream", response_class=EventStream, status_code=200)
def follow_alerts(
    request: Request,
    service: Service,
    caller: Caller,
    project: ProjectName = DEFAULT_PROJECT,
    after: Annotated[str | None, Query(description="An alert's id, or `start`.")] = None,
    last_event_id: Annotated[str | None, Header(description="Overrides `after`.")] = None,
) -> EventStream:
    """Follow alerts as server-sent events.

    Each event's data is one alert. The stream begins after the given id, or else with the next new
    alert. The project need not exist yet.
    """
    start = last_event_id or after
    if not start:
        latest = service.store.latest_alerts(project, limit=1)
        start = latest[0].id if latest else START

    def may_go_on() -> bool:
        return not request.app.state.closing.is_set() and is_still_valid(request, caller)

    frames = _frames(service.store, project, start, may_go_on)
    return EventStream(frames, headers={"X-Accel-Buffering": "no"})


async def _frames(
    store: Store, project: str, after: str, may_go_on: Callable[[], bool]
) -> AsyncIterator[bytes]:
    # A client that is cut off before its first alert must still have a place to resume from.
    yield f"retry: 1000\nid: {after if after.isprintable() else START}\n\n".encode()
    event, quiet_since = 0, time.monotonic()
    with suppress(StoreError):  # the client comes back, and hears 503 or resumes
        while await run_sync(may_go_on):
            page = await run_sync(store.alerts, project, after)
            for alert in page:
                # Erasing a worker may remove our place, and the store then starts again.
                if alert.event >= event:
                    yield b"id: %b\ndata: %b\n\n" % (alert.id.encode(), msgspec.json.encode(alert))
                    event = alert.event
                after = alert.id
            if time.monotonic() - quiet_since > KEEP_ALIVE_S:
                yield b": still here\n\n"
                quiet_since = time.monotonic()
            if not page:
                await anyio.sleep(POLL_S)
