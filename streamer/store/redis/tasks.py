"""The queues and reservations in Redis.

`marks` is one sorted set of pairs of names, read by range. A member's first letter says what it is:

    G  worker, item   the worker has had the item
    M  worker, item   and holds it now
    H  item, worker   the same, by item; `expiries` has these again, scored by their end
    P  item, worker   the label has been sent, and is not yet applied
    V  item, worker   the worker has voted on it
    S  item, worker   or skipped it
"""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import json

from streamer.core.api.events import Item
from streamer.routing.queues import (
    Claim,
    Entry,
    Lane,
    Page,
    QueueState,
    Reservation,
    TaskWrite,
)
from streamer.routing.task import shown_of
from streamer.store.redis.script import Script
from streamer.store.redis.server import ProjectKeys, Server

_PAIRS_PER_CALL = 1_000  # Lua cannot unpack 8,000 values


class RedisQueues:
    """TaskQueues whose every step is one script, on keys in the slot of the project's commits."""

    def __init__(self, server: Server, keys: ProjectKeys) -> None:
        self._server = server
        self._about, self._systems = keys.tasks + "items", keys.tasks + "systems"
        self._keys = [keys.project, *_own_keys(keys)]

    def state(self, now: float) -> QueueState | None:
        found = self._step("state", now)
        return (
            QueueState(found[0], int(found[1]) if found[1] else None, found[2] > 0)
            if found
            else None
        )

    def scan(
        self,
        worker: str,
        after: Mapping[Lane, Entry | None],
        min_labels: int,
        size: int,
        now: float,
    ) -> list[Page]:
        starts: list[object] = []
        for lane, entry in after.items():
            starts += (int(lane), -entry.priority, entry.item) if entry else (int(lane), 0, "")
        found = self._step("scan", now, worker, min_labels, size, *starts)
        return [
            Page([_entry(lane, *row) for row in free], _entry(lane, *end) if end else None)
            for lane, (free, end) in zip(after, found, strict=True)
        ]

    def reservations(self, worker: str, now: float) -> list[Reservation]:
        return [
            Reservation(item.decode(), None if lane < 0 else Lane(lane), float(expires), bool(sent))
            for item, lane, expires, sent in self._step("reservations", now, worker)
        ]

    def workers_on(self, item: str, now: float) -> tuple[list[str], list[str]]:
        voters, holders = self._step("workers_on", now, item)
        return [name.decode() for name in voters], [name.decode() for name in holders]

    def claim(
        self,
        worker: str,
        item: str,
        min_labels: int,
        now: float,
        until: float,
        *,
        max_holders: int | None = None,
        more: bool = True,
    ) -> Claim:
        limit = "" if max_holders is None else max_holders
        return Claim(self._step("claim", now, worker, item, min_labels, limit, until, int(more)))

    def release(self, worker: str, item: str, now: float) -> bool:
        return bool(self._step("release", now, worker, item))

    def expect(self, pairs: Sequence[tuple[str, str]], until: float) -> None:
        with self._server.errors():
            if not self._server.client.hexists(self._keys[0], "tasks_left"):
                return
        for at in range(0, len(pairs), _PAIRS_PER_CALL):
            names = (name for pair in pairs[at : at + _PAIRS_PER_CALL] for name in pair)
            self._step("expect", "", until, *names)

    def about(self, item: str) -> Item | None:
        with self._server.errors():
            found = self._server.client.hget(self._about, item)
        return json.decode(found, type=Item) if found else None

    def weights(self) -> dict[str, float]:
        with self._server.errors():
            found = self._server.client.hgetall(self._systems)
        return {system.decode(): float(weight) for system, weight in found.items()}

    def _step(self, *arguments: object) -> Any:
        with self._server.errors():
            return self._server.tasks(self._keys, arguments)


def forget_tasks(
    script: Script, client: Any, keys: ProjectKeys, erased: list[str], deleted: bool
) -> None:
    """Add the removal of some workers' marks, or of the whole project, to a commit."""
    _, marks, *_ = own = _own_keys(keys)
    for key in [keys.tasks + "items", keys.tasks + "systems", *own] if deleted else []:
        script.call("UNLINK", key)
    for worker in erased:
        given = _mark("G", worker, "")
        found = client.zrangebylex(marks, b"[" + given, b"(" + given + b"\xff")
        _unmark(script, keys, [(member[len(given) :].decode(), worker) for member in found])


def write_tasks(script: Script, keys: ProjectKeys, write: TaskWrite) -> None:
    """Add a batch's changes to its commit."""
    places, marks, expiries, *lanes = _own_keys(keys)
    script.call("HSET", keys.project, "tasks_left", "" if write.left is None else write.left)
    described = [v for a in write.registered if shown_of(a) for v in (a.item, json.encode(a))]
    script.bulk("HDEL", keys.tasks + "items", [about.item for about in write.registered])
    script.bulk("HSET", keys.tasks + "items", described)
    queued = write.queued
    script.bulk("HDEL", places, write.finished)
    script.bulk("HSET", places, [v for p in queued for v in (p.item, f"{p.lane:d} {p.labels}")])
    for lane, key in enumerate(lanes):
        script.bulk("ZREM", key, write.finished + [p.item for p in queued if p.lane != lane])
        script.bulk(
            "ZADD", key, [v for p in queued if p.lane == lane for v in (-p.priority, p.item)]
        )
    responses = write.responses
    held = [_mark("H", a.item, a.worker) for a in responses]
    done = [_mark("V" if a.voted else "S", a.item, a.worker) for a in responses]
    done += [_mark("G", a.worker, a.item) for a in responses]
    script.bulk("ZREM", expiries, held)
    held += [_mark("P", a.item, a.worker) for a in responses]
    script.bulk("ZREM", marks, held + [_mark("M", a.worker, a.item) for a in responses])
    script.bulk("ZADD", marks, [v for member in done for v in (b"0", member)])
    _unmark(script, keys, write.forgotten)
    if write.weights is not None:
        script.call("UNLINK", keys.tasks + "systems")
        weights = [v for system, weight in write.weights.items() for v in (system, float(weight))]
        script.bulk("HSET", keys.tasks + "systems", weights)


def _unmark(script: Script, keys: ProjectKeys, pairs: list[tuple[str, str]]) -> None:
    """Remove every mark of some pairs of an item and a worker."""
    _, marks, expiries, *_ = _own_keys(keys)
    script.bulk("ZREM", marks, [_mark(m, item, worker) for item, worker in pairs for m in "HPVS"])
    script.bulk("ZREM", marks, [_mark(m, worker, item) for item, worker in pairs for m in "GM"])
    script.bulk("ZREM", expiries, [_mark("H", *pair) for pair in pairs])


def _entry(lane: Lane, item: bytes, score: bytes, labels: int) -> Entry:
    return Entry(item.decode(), lane, -float(score), labels)


def _own_keys(keys: ProjectKeys) -> list[str]:
    names = ["places", "marks", "expiries", *(lane.name.lower() for lane in Lane)]
    return [keys.tasks + name for name in names]


def _mark(letter: str, first: str, second: str) -> bytes:
    """The first name's length keeps any two pairs of names apart."""
    return f"{letter}{len(first.encode())}:{first}{second}".encode()
