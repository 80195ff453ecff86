"""Append to the log from a route, and wait for the consumer."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import anyio
from anyio.to_thread import run_sync
from fastapi import Request

from streamer.core.api.events import Event
from streamer.core.api.fields import BadEvent
from streamer.log.base import Log, Positions
from streamer.store.base import Store
from streamer.web.api.schema import Json
from streamer.web.replies import Receipt

WAIT_S = 10.0

T = TypeVar("T")


async def in_writer(request: Request, work: Callable[[], T]) -> T:
    """Run on the writers' own few threads, so that a stalled log never holds up a lookup."""
    return await run_sync(work, limiter=request.app.state.writers)


async def append(request: Request, events: Sequence[Event]) -> Positions:
    """Return once the events are durable."""
    log: Log = request.app.state.backend.log
    return await in_writer(request, lambda: log.append(events))


async def applied(store: Store, positions: Positions) -> bool:
    """Wait until the results reflect the log up to here; give up after WAIT_S."""
    deadline = time.monotonic() + WAIT_S
    for partition, next_offset in positions.items():
        while await run_sync(store.position, partition) < next_offset:
            if time.monotonic() > deadline:
                return False
            await anyio.sleep(0.01)
    return True


async def enact(request: Request, event: Event) -> Json:
    """Append one event and wait for it. Raise BadEvent if the engine turns it down."""
    store: Store = request.app.state.backend.store
    positions = await append(request, [event])
    done = await applied(store, positions)
    for rejected in await run_sync(store.rejected, event.project):
        if positions.get(rejected.partition) == rejected.offset + 1:
            raise BadEvent(rejected.reason)
    return Json(Receipt(1, done), 202)
