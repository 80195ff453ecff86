"""A worker's results on gold, and which gold item they should get next."""

from hashlib import blake2b
from itertools import chain

from msgspec import json

from streamer.core.state import State
from streamer.core.table import EXCUSED, ON_GOLD
from streamer.core.timeline import FloorTest
from streamer.core.workers.worker import Worker


def add_result(state: State, worker: Worker, row: int) -> None:
    """Count a vote that gold has just judged."""
    if row in worker.gold_rows:
        recount(state, worker)
    else:
        worker.gold_rows[row] = None
        _count(state, worker, row)


def recount(state: State, worker: Worker) -> None:
    """Go through a worker's gold again, after a past result has changed."""
    floor = state.policy.bans.accuracy_floor
    worker.gold_right = worker.gold_wrong = 0
    worker.floor = FloorTest(floor) if floor else None
    for row in worker.gold_rows:
        if state.votes.flags[row] & ON_GOLD:
            _count(state, worker, row)


def _count(state: State, worker: Worker, row: int) -> None:
    right = state.votes.right[row] > 0.5
    worker.gold_right += right
    worker.gold_wrong += not right
    if worker.floor and not state.votes.flags[row] & EXCUSED:
        worker.floor.update(right, state.cells.share[state.votes.cell[row]])


def unseen_gold(state: State, name: str) -> str | None:
    """Return a gold item that a worker has not labelled, in an order that differs by worker."""
    servable, items = state.servable, state.cells.items
    if not servable:
        return None
    worker = state.worker_named.get(name)
    seen = {items[state.votes.cell[row]] for row in worker.gold_rows} if worker else set()
    skipped = state.register.skipped.get(name, {})
    seed = json.encode([state.policy.gold.salt, name, len(seen)])
    start = _place(int.from_bytes(blake2b(seed, digest_size=8).digest()), len(servable))
    for place in chain(range(start, len(servable)), range(start)):
        cell = servable[place]
        if items[cell] not in seen and (items[cell], state.view_of(cell).name) not in skipped:
            return items[cell]
    return None


def _place(draw: int, count: int) -> int:
    """Return a uniform place under `count` that seldom moves as it grows (Lamping and Veach, 2014).

    So new gold changes the next item of only a few workers, and only their records are rewritten.
    """
    place = jump = 0
    while jump < count:
        place = jump
        draw = (draw * 2_862_933_555_777_941_757 + 1) % 2**64
        jump = ((place + 1) << 31) // ((draw >> 33) + 1)
    return place
