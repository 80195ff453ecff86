"""A project as named pages of MessagePack, from which it continues exactly.

Votes, cells and workers are cut into pages, so that a store can skip those that have not changed.
"""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from msgspec import Struct, msgpack

from streamer.core.api.outputs import Alert
from streamer.core.api.policy import Policy
from streamer.core.dispatch.stopping import EMPTY
from streamer.core.gold import index_gold
from streamer.core.state import CROWDED, Register, State
from streamer.core.table import Cells, Votes, whole
from streamer.core.tally import Tally
from streamer.core.timeline import CrowdTimeline, WorkerTimeline
from streamer.core.view import View, ViewFacts
from streamer.core.workers.skill import Skill
from streamer.core.workers.worker import Rows, Worker

FORMAT = 1
_TABLE_PAGE = 65_536  # rows
_WORKER_PAGE = 512


class NewerFormat(ValueError):
    """A snapshot that a later version of streamer wrote."""


class _Stamp(Struct):
    format: int


class _Head(_Stamp):
    name: str
    policy: Policy
    tally: Tally
    views: list[ViewFacts]
    alerts: list[Alert]
    crowd: list[Any]


def dump(state: State) -> dict[str, bytes]:
    """Return the pages of a project that is between events."""
    encode = msgpack.Encoder(enc_hook=_plain).encode
    views, alerts = [view.facts for view in state.views], list(state.alerts.open.values())
    head = _Head(FORMAT, state.name, state.policy, state.tally, views, alerts, state.crowd.state())
    pages = {"head": encode(head), "register": encode(state.register)}
    for name, table, size in (
        ("votes", state.votes, len(state.votes.ids)),
        ("cells", state.cells, len(state.cells.items)),
    ):
        for number, start in enumerate(range(0, size, _TABLE_PAGE)):
            part = {key: column[start : start + _TABLE_PAGE] for key, column in vars(table).items()}
            pages[f"{name}/{number}"] = encode(part)
    for name, records in (("workers", state.workers), ("skills", state.skills)):
        for number, start in enumerate(range(0, len(records), _WORKER_PAGE)):
            pages[f"{name}/{number}"] = encode(records[start : start + _WORKER_PAGE])
    return pages


def load(pages: Mapping[str, bytes]) -> State:
    """Return the project that `dump` gave these pages for."""
    found = msgpack.decode(pages["head"], type=_Stamp).format
    if found > FORMAT:
        raise NewerFormat(
            f"its snapshot has format {found}, and this version reads up to {FORMAT}; "
            "upgrade streamer"
        )
    head = msgpack.decode(pages["head"], type=_Head, dec_hook=lambda _, stored: Rows(stored))
    state = State(head.name, head.policy, head.tally, head.alerts)
    state.crowd = CrowdTimeline.from_state(head.crowd, head.policy)
    state.register = msgpack.decode(pages["register"], type=Register)

    def revive(kind: type, stored: Any) -> Any:
        return Rows(stored) if kind is Rows else WorkerTimeline.from_state(stored, state.crowd)

    _fill(state.votes, _series(pages, "votes"))
    _fill(state.cells, _series(pages, "cells"))
    for page in _series(pages, "workers"):
        state.workers += msgpack.decode(page, type=list[Worker], dec_hook=revive)
    for page in _series(pages, "skills"):
        state.skills += msgpack.decode(page, type=list[Skill])
    for index, facts in enumerate(head.views):
        state.views.append(View(index, facts, state.policy, state.votes, state.skills))
    _index(state)
    return state


def _plain(value: "array[Any] | WorkerTimeline | np.generic") -> Any:
    if isinstance(value, array):
        return value.tobytes()
    return value.state() if isinstance(value, WorkerTimeline) else value.item()


def _series(pages: Mapping[str, bytes], name: str) -> Iterator[bytes]:
    count = sum(key.startswith(f"{name}/") for key in pages)
    return (pages[f"{name}/{number}"] for number in range(count))


def _fill(table: Votes | Cells, pages: Iterator[bytes]) -> None:
    for page in pages:
        for key, part in msgpack.decode(page).items():
            column = getattr(table, key)
            if isinstance(column, array):
                column.frombytes(part)
            else:
                column += part


def _index(state: State) -> None:
    votes, cells = state.votes, state.cells
    state.view_named = {view.name: view for view in state.views}
    state.worker_named = {worker.name: worker for worker in state.workers if worker.name}
    state.statuses = Counter(worker.status for worker in state.worker_named.values())
    state.stages = Counter(stage for stage in cells.stage if stage != EMPTY)
    state.changed_cells = bytearray(len(cells.items))
    for cell, (item, view) in enumerate(zip(cells.items, cells.view, strict=True)):
        state.views[view].cells[item] = cell
    for row, label_id in enumerate(votes.ids):
        if label_id is not None:
            state.rows_by_id[label_id] = (*state.rows_by_id.get(label_id, ()), row)
    for cell in np.flatnonzero(np.bincount(whole(votes.cell)) > CROWDED).tolist():
        state.crowded[cell] = {votes.worker[row]: row for row in votes.chain(cells.newest[cell])}
    for cell in state.register.gold:
        index_gold(state, cell)
    state.changed_gold = False
