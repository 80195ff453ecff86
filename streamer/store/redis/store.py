"""The read side of the Redis store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from msgspec.json import decode

from streamer.core.api.outputs import (
    Alert,
    Consensus,
    ItemStatus,
    Summary,
    WorkerRecord,
    WorkerStatus,
)
from streamer.store.base import (
    POSTS,
    HeldProject,
    ItemKey,
    Lease,
    Refusal,
    Rejected,
    Saved,
    Verdict,
)
from streamer.store.redis import problems
from streamer.store.redis.fields import from_worker_fields, item_field, item_key
from streamer.store.redis.lease import RedisLease
from streamer.store.redis.server import ProjectKeys, Server
from streamer.store.redis.tasks import RedisQueues
from streamer.store.rows import VerdictFields, position_of, project_of, ranks_of, unpack_consensus

T = TypeVar("T", Rejected, Refusal)

_VERDICT = [name.encode() for name in VerdictFields.__struct_fields__]


class RedisStore:
    """A Store that any number of replicas share.

    A page is read as an index and then its rows, so a row removed in between is left out.
    """

    def __init__(self, url: str, prefix: str) -> None:
        self._server = Server(url, prefix)
        self._client = self._server.client

    def projects(self) -> list[str]:
        with self._server.errors():
            found = map(self._client.smembers, self._shard_keys("projects"))
            return sorted({name.decode() for names in found for name in names})

    def summary(self, project: str) -> Summary | None:
        with self._reading(project) as keys:
            found = self._client.hget(keys.project, "summary")
        return decode(found, type=Summary) if found else None

    def verdict(self, project: str, worker: str) -> Verdict:
        with self._reading(project) as keys:
            values = self._client.hmget(keys.worker + worker, _VERDICT)
            if any(values):
                fields = dict(zip(_VERDICT, values, strict=True))
                return from_worker_fields(fields, VerdictFields).verdict()
            gold = self._client.hget(keys.project, "first_gold_item")
        return Verdict(gold_due=True, gold_item=gold.decode()) if gold else Verdict()

    def worker(self, project: str, worker: str) -> WorkerRecord | None:
        with self._reading(project) as keys:
            fields = self._client.hgetall(keys.worker + worker)
        return from_worker_fields(fields, WorkerRecord) if fields else None

    def workers(
        self, project: str, status: WorkerStatus | None = None, offset: int = 0, limit: int = 100
    ) -> list[WorkerRecord]:
        with self._reading(project) as keys:
            names = self._client.zrangebyscore(keys.ranks, *ranks_of(status), offset, limit)
            return self._workers(keys, names)

    def workers_by_name(
        self, project: str, after: str | None = None, limit: int = 100
    ) -> list[WorkerRecord]:
        with self._reading(project) as keys:
            names = self._client.zrangebylex(keys.names, f"({after or ''}", "+", 0, limit)
            return self._workers(keys, names)

    def find_workers(self, project: str, part: str, limit: int = 100) -> list[WorkerRecord]:
        with self._reading(project) as keys:
            names = self._client.zrange(keys.names, 0, -1)
            found = [name for name in names if part.casefold() in name.decode().casefold()]
            return self._workers(keys, found[:limit])

    def item(self, project: str, item: str, view: str = "") -> Consensus | None:
        with self._reading(project) as keys:
            packed = self._client.hget(keys.consensus, item_field(item, view))
        return unpack_consensus(project, item, view, packed) if packed else None

    def consensus(
        self,
        project: str,
        status: ItemStatus | None = None,
        after: ItemKey | None = None,
        limit: int = 100,
    ) -> list[Consensus]:
        start = b"(" + item_field(*after) if after else b"-"
        rows: list[Consensus] = []
        with self._reading(project) as keys:
            # Make up for rows that changed since the index was read: a short page means the end.
            while len(rows) < limit and (fields := self._items(keys, status, start, limit)):
                stored = self._client.hmget(keys.consensus, fields)
                for field, packed in zip(fields, stored, strict=True):
                    row = packed and unpack_consensus(project, *item_key(field), packed)
                    if row and status in (None, row.status):
                        rows.append(row)
                start = b"(" + fields[-1]
        return rows[:limit]

    def open_alerts(self, project: str) -> list[Alert]:
        with self._reading(project) as keys:
            return self._alerts(
                keys, decode(self._client.hget(keys.project, "open_alerts") or "[]")
            )

    def alerts(self, project: str, after: str | None = None, limit: int = 100) -> list[Alert]:
        with self._reading(project) as keys:
            low = self._past(keys, after) or "-inf"
            ids = self._client.zrangebyscore(keys.history, low, "+inf", 0, limit)
            return self._alerts(keys, ids)

    def latest_alerts(
        self, project: str, before: str | None = None, limit: int = 100
    ) -> list[Alert]:
        with self._reading(project) as keys:
            high = self._past(keys, before) or "+inf"
            ids = self._client.zrevrangebyscore(keys.history, high, "-inf", 0, limit)
            return self._alerts(keys, ids)

    def rejected(self, project: str | None = None, limit: int = 100) -> list[Rejected]:
        return self._latest(Rejected, "rejected", project, limit)

    def rejected_total(self, project: str | None = None) -> int:
        with self._server.errors(), self._client.pipeline(transaction=False) as batch:
            for key in self._shard_keys("rejected_totals"):
                batch.hget(key, project or problems.ALL)
            return sum(int(total or 0) for total in batch.execute())

    def note_refused_post(self, *records: Rejected) -> None:
        with self._server.errors(), self._client.pipeline(transaction=False) as batch:
            for name, key, values in problems.keeping(self._server, POSTS, records):
                batch.execute_command(name, key, *values)
            batch.execute()

    def held(self) -> list[HeldProject]:
        with self._server.errors(), self._client.pipeline(transaction=False) as batch:
            for key in self._shard_keys("held"):
                batch.hvals(key)
            found = [decode(body, type=HeldProject) for own in batch.execute() for body in own]
        return sorted(found, key=lambda held: held.project)

    def is_held(self, project: str) -> bool:
        with self._reading(project) as keys:
            return bool(self._client.hexists(keys.project, "held"))

    def saved(self, project: str, skip: int | None = None) -> Saved | None:
        with self._reading(project) as keys, self._client.pipeline(transaction=True) as batch:
            batch.hget(keys.project, "head")
            batch.lrange(keys.tail, skip or 0, -1)
            if skip is None:
                batch.hgetall(keys.pages)
            head, tail, *pages = batch.execute()
        named = {name.decode(): page for found in pages for name, page in found.items()}
        return None if head is None else Saved(head, named, tail)

    def claim(self, key: str, holder: str, ttl_s: float) -> str:
        ttl_ms = max(1, int(ttl_s * 1000))
        with self._server.errors():
            return str(self._server.claim([self._claim_key(key)], [holder, ttl_ms]).decode())

    def claimed(self, key: str) -> str | None:
        with self._server.errors():
            holder: bytes | None = self._client.get(self._claim_key(key))
        return None if holder is None else holder.decode()

    def refused(self, project: str | None = None, limit: int = 100) -> list[Refusal]:
        return self._latest(Refusal, "refused", project, limit)

    def task_queues(self, project: str) -> RedisQueues:
        with self._reading(project) as keys:
            return RedisQueues(self._server, keys)

    def position(self, partition: int, project: str | None = None) -> int:
        with self._server.errors():
            shard = self._server.shard_key(partition, "shard")
            next_offset, state = self._client.hmget(shard, "next_offset", "state")
        return position_of(int(next_offset or 0), state, project)

    def take(self, partition: int) -> Lease:
        with self._server.errors():
            self._server.check_format()
            self._server.check_eviction()
            return RedisLease(self._server, partition)

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _reading(self, project: str) -> Iterator[ProjectKeys]:
        server = self._server
        with server.errors():
            home = server.is_cluster and self._client.hget(server.homes_key, project)
            yield server.project_keys(project, int(home or 0))

    def _shard_keys(self, name: str) -> list[str]:
        return [self._server.shard_key(n, name) for n in self._server.partitions(posts=True)]

    def _claim_key(self, key: str) -> str:
        return f"{self._server.prefix}:claim:{key}"

    def _workers(self, keys: ProjectKeys, names: list[bytes]) -> list[WorkerRecord]:
        with self._client.pipeline(transaction=False) as batch:
            for name in names:
                batch.hgetall(keys.worker + name.decode())
            found = batch.execute()
        return [from_worker_fields(fields, WorkerRecord) for fields in found if fields]

    def _items(
        self, keys: ProjectKeys, status: ItemStatus | None, start: bytes, limit: int
    ) -> list[bytes]:
        # One transaction, or an item could slip from one status to another unseen.
        with self._client.pipeline(transaction=True) as batch:
            for wanted in [status] if status else ItemStatus:
                batch.zrangebylex(keys.items + wanted, start, "+", 0, limit)
            return sorted(field for fields in batch.execute() for field in fields)[:limit]

    def _past(self, keys: ProjectKeys, alert_id: str | None) -> str | None:
        number = self._client.zscore(keys.history, alert_id) if alert_id else None
        return None if number is None else f"({number:.0f}"

    def _alerts(self, keys: ProjectKeys, ids: list[bytes]) -> list[Alert]:
        found = self._client.hmget(keys.alerts, ids) if ids else []
        return [decode(body, type=Alert) for body in found if body]

    def _latest(self, kind: type[T], name: str, project: str | None, limit: int) -> list[T]:
        last = limit if project is None else -1
        with self._server.errors():
            lists = [self._client.lrange(key, 0, last) for key in self._shard_keys(name)]
        records = [decode(body, type=kind) for bodies in lists for body in bodies]
        records = [record for record in records if project in (None, project_of(record))]
        return sorted(records, key=lambda record: -record.time)[:limit]
