"""Append to the log from a route, and wait for the consumer."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import anyio
from anyio.to_thread import run_sync
from fastapi import HTTPException, Request

from streamer.core.api.events import Event
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.outputs import WorkerRecord
from streamer.formats.wire import encode_event
from streamer.log.base import Log, Positions
from streamer.store.base import Store
from streamer.web.replies import Receipt

WAIT_S = 10.0
CONFLICT = "has changed"  # in the reason why the engine refuses a stale `expect`

T = TypeVar("T")


async def in_writer(request: Request, work: Callable[[], T]) -> T:
    """Run on the writers' own few threads, so that a stalled log never holds up a lookup."""
    return await run_sync(work, limiter=request.app.state.writers)


async def append(request: Request, events: Sequence[Event]) -> Positions:
    """Return once the events are durable."""
    log: Log = request.app.state.backend.log
    return await in_writer(request, lambda: log.append(events))


async def applied(store: Store, positions: Positions, project: str | None = None) -> bool:
    """Wait until the results, or one project's, reflect the log up to here; at most WAIT_S."""
    deadline = time.monotonic() + WAIT_S
    for partition, next_offset in positions.items():
        while await run_sync(store.position, partition, project) < next_offset:
            if time.monotonic() > deadline:
                return False
            await anyio.sleep(0.01)
    return True


async def enact(request: Request, *events: Event) -> Receipt:
    """Append one project's events and wait. Raise 409 or BadEvent if the engine turns one down."""
    store: Store = request.app.state.backend.store
    project = events[0].project
    positions = await append(request, events)
    done = await applied(store, positions, project)
    for rejected in await run_sync(store.rejected, project):
        behind = positions.get(rejected.partition, 0) - rejected.offset
        # Another writer's records may lie between these, so the place alone does not tell.
        if behind == 1 or (1 < behind <= len(events) and _is_among(rejected.value, events)):
            if CONFLICT in rejected.reason:
                raise HTTPException(409, rejected.reason)
            raise BadEvent(rejected.reason)
    return Receipt(len(events), done)


def overtaken(record: WorkerRecord) -> HTTPException:
    """Return the refusal of a decision that was made without knowing of the worker's latest."""
    cause = f"the record of {shown(record.worker)} has changed since you opened it"
    last = "".join(f": {shown(each.by)} decided {each.action}" for each in record.history[-1:])
    return HTTPException(409, cause + last)


def _is_among(start: str | None, events: Sequence[Event]) -> bool:
    return bool(start) and any(encode_event(e).decode().startswith(start or "") for e in events)
