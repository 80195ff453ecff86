"""The parameters and look-ups that the API and the page share.

Names travel in the query, never the path: browsers and proxies rewrite a path that holds "/" or
"..", however it is escaped.
"""

from typing import Annotated

import msgspec
from fastapi import Depends, HTTPException, Query, Request

from streamer.core.api.fields import shown
from streamer.core.api.limits import MAX_ITEM_CHARS, MAX_NAME_CHARS
from streamer.core.api.outputs import Consensus, Qualification, Summary, WorkerRecord, WorkerStatus
from streamer.store.base import ItemKey, Store
from streamer.store.rows import rank_of
from streamer.web.backend import Backend
from streamer.web.inspector import Inspector

MAX_PAGE = 1_000
_ALL = 2**31 - 1


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _inspector(request: Request) -> Inspector:
    inspector: Inspector = request.app.state.inspector
    return inspector


Service = Annotated[Backend, Depends(_backend)]
Copies = Annotated[Inspector, Depends(_inspector)]
ProjectName = Annotated[
    str, Query(min_length=1, max_length=MAX_NAME_CHARS, description="The project's name.")
]
WorkerName = Annotated[
    str, Query(min_length=1, max_length=MAX_NAME_CHARS, description="The worker's name.")
]
ItemName = Annotated[
    str, Query(min_length=1, max_length=MAX_ITEM_CHARS, description="The item's name.")
]
BlocName = Annotated[
    str, Query(min_length=1, max_length=MAX_ITEM_CHARS, description="The bloc's name.")
]
ViewName = Annotated[
    str, Query(max_length=MAX_NAME_CHARS, description="Which question about the item.")
]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description="The most rows to return.")]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]


def summary_of(store: Store, project: str) -> Summary:
    """Return a project's summary, or raise 404."""
    if summary := store.summary(project):
        return summary
    raise HTTPException(404, f"there is no project {shown(project)}")


def worker_of(store: Store, project: str, worker: str) -> WorkerRecord:
    """Return a worker's record, or raise 404."""
    if record := store.worker(project, worker):
        return record
    summary_of(store, project)
    raise HTTPException(404, f"project {shown(project)} has no worker {shown(worker)}")


def find_workers(
    store: Store,
    project: str,
    *,
    q: str | None = None,
    status: WorkerStatus | None = None,
    held: bool = False,
    team: str | None = None,
    qualification: Qualification | None = None,
) -> list[WorkerRecord]:
    """Return, riskiest first, the workers who meet every condition. `q` is a part of a name."""
    if part := (q or "").strip():
        found = sorted(store.find_workers(project, part, _ALL), key=rank_of)
    else:
        found = store.workers(project, WorkerStatus.WATCH if held else status, 0, _ALL)
    return [
        r
        for r in found
        if status in (None, r.status) and team in (None, r.team)
        if qualification in (None, r.qualification) and (r.held or not held)
    ]


def item_cursor(row: Consensus) -> str:
    """Return the cursor of the page that follows this row."""
    return msgspec.json.encode((row.item, row.view)).decode()


def item_key(cursor: str | None) -> ItemKey | None:
    """Read a cursor that `item_cursor` made, or raise 422."""
    try:
        return msgspec.json.decode(cursor, type=ItemKey) if cursor else None
    except (msgspec.DecodeError, RecursionError):
        raise HTTPException(422, "after must be the `next` of an earlier page") from None
