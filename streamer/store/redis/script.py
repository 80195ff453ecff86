"""The commands of one atomic write, as commit.lua takes them."""

from collections.abc import Sequence
from typing import Any

from streamer.core.api.outputs import ItemStatus, WorkerStatus
from streamer.store.base import ProjectWrite
from streamer.store.redis.fields import item_field, worker_fields
from streamer.store.redis.server import ProjectKeys
from streamer.store.rows import pack_consensus, rank_of, to_json

_MOST_ARGUMENTS = 4_000  # even, to keep pairs whole; Lua cannot unpack 8,000


class Script:
    """Keys and arguments, built up one command at a time."""

    def __init__(self, shard_key: str, token: str, commits: int | None) -> None:
        self.keys = {shard_key: 1}
        self.arguments: list[Any] = [token, "" if commits is None else commits]

    def call(self, command: str, key: str, *values: object) -> None:
        """Add one command."""
        index = self.keys.setdefault(key, len(self.keys) + 1)
        self.arguments += (command, index, len(values), *values)

    def bulk(self, command: str, key: str, values: Sequence[object]) -> None:
        """Add a command that takes any number of values or pairs; nothing if there are none."""
        for start in range(0, len(values), _MOST_ARGUMENTS):
            self.call(command, key, *values[start : start + _MOST_ARGUMENTS])

    def write_project(self, keys: ProjectKeys, write: ProjectWrite) -> None:
        """Add what a batch wrote for one project."""
        self._write_state(keys, write)
        self._write_workers(keys, write)
        self._write_consensus(keys, write)
        alerts = write.alerts
        self.bulk("HSET", keys.alerts, [v for _, a in alerts for v in (a.id, to_json(a))])
        self.bulk("ZADD", keys.history, [v for number, a in alerts for v in (number, a.id)])

    def _write_state(self, keys: ProjectKeys, write: ProjectWrite) -> None:
        fields: list[object] = ["head", write.head]
        if write.summary:
            fields += "summary", to_json(write.summary)
            fields += "first_gold_item", write.summary.first_gold_item or ""
        if write.open_alerts is not None:
            fields += "open_alerts", to_json(write.open_alerts)
        if write.head:
            self.call("HSET", keys.project, *fields)
        if write.waiting:
            self.call("RPUSH", keys.waiting, write.waiting)
        if write.pages is not None:
            pages = write.pages.items()
            self.call("UNLINK", keys.tail)
            self.bulk("HDEL", keys.pages, [name for name, page in pages if page is None])
            self.bulk("HSET", keys.pages, [v for pair in pages if pair[1] for v in pair])
        if write.tail:
            self.call("RPUSH", keys.tail, write.tail)

    def _write_workers(self, keys: ProjectKeys, write: ProjectWrite) -> None:
        workers, banned = write.workers, WorkerStatus.BANNED
        for worker in workers:
            self.call("HSET", keys.worker + worker.worker, *worker_fields(worker))
        self.bulk("SADD", keys.banned, [w.worker for w in workers if w.status == banned])
        self.bulk("SREM", keys.banned, [w.worker for w in workers if w.status != banned])
        self.bulk("ZADD", keys.ranks, [v for w in workers for v in (rank_of(w), w.worker)])
        self.bulk("ZADD", keys.names, [v for w in workers for v in (b"0", w.worker)])

    def _write_consensus(self, keys: ProjectKeys, write: ProjectWrite) -> None:
        removed = [item_field(*key) for key in write.removed]
        rows = [(item_field(row.item, row.view), row) for row in write.consensus]
        self.bulk("HDEL", keys.consensus, removed)
        self.bulk("HSET", keys.consensus, [v for f, row in rows for v in (f, pack_consensus(row))])
        if write.moved is not None:  # a refit changes many confidences and few statuses
            rows = [(field, row) for field, row in rows if (row.item, row.view) in write.moved]
        for status in ItemStatus:
            others = [field for field, row in rows if row.status != status]
            own = [v for field, row in rows if row.status == status for v in (b"0", field)]
            self.bulk("ZREM", keys.items + status, removed + others)
            self.bulk("ZADD", keys.items + status, own)
