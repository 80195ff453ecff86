"""The write side of the Redis store."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any
from uuid import uuid4

from msgspec.json import decode
from redis.exceptions import OutOfMemoryError

from streamer.core.api.outputs import Alert, ItemStatus
from streamer.store.base import (
    KEPT_REFUSED,
    OUTPUT_TOPICS,
    Commit,
    Fenced,
    HeldProject,
    OutboxBatch,
    ProjectWrite,
    Refusal,
    Rejected,
    Saved,
)
from streamer.store.erasure import alert_without, batch_after, removals
from streamer.store.redis import problems
from streamer.store.redis.script import Script
from streamer.store.redis.server import ProjectKeys, Server
from streamer.store.redis.tasks import forget_tasks, write_tasks
from streamer.store.rows import Cursors, to_json, unpack_batch


class RedisLease:
    """A Lease whose every write is one script that first checks the owner's token."""

    def __init__(self, server: Server, partition: int) -> None:
        self.partition = partition
        self._server = server
        self._client = server.client
        self._shard = self._key("shard")
        self._token = uuid4().hex  # a counter would repeat after Redis loses data
        self._registered: set[str] | None = None
        flat = server.take([self._shard], [self._token])
        fields = {name.decode(): value for name, value in zip(flat[::2], flat[1::2], strict=True)}
        self.next_offset = int(fields.get("next_offset", 0))
        # Counted, because a commit that Redis has lost need not have moved the position.
        self._commits = int(fields.get("commits", 0))
        self._is_marked = False
        self.state: bytes = fields.get("state", b"")
        self._cursors = Cursors(_counts(fields, "queued:"), _counts(fields, "sent:"))
        with suppress(OutOfMemoryError):  # the first commit tries again
            self._register(self.projects())

    def projects(self) -> list[str]:
        with self._server.errors():
            return sorted(name.decode() for name in self._client.smembers(self._key("projects")))

    def load(self, project: str) -> Saved | None:
        keys = self._server.project_keys(project, self.partition)
        with self._server.errors():
            head = self._client.hget(keys.project, "head")
            # A few pages at a time, so that readers are served in between.
            pages = {name.decode(): page for name, page in self._client.hscan_iter(keys.pages)}
            tail = self._client.lrange(keys.tail, 0, -1)
        self.verify()  # so nobody wrote between those reads
        return None if head is None else Saved(head, pages, tail)

    def held(self) -> list[HeldProject]:
        with self._server.errors():
            return [
                decode(body, type=HeldProject) for body in self._client.hvals(self._key("held"))
            ]

    def waiting(self, project: str) -> list[bytes]:
        key = self._server.project_keys(project, self.partition).waiting
        with self._server.errors():
            return list(self._client.lrange(key, 0, -1))

    def marks(self, keys: Collection[bytes]) -> dict[bytes, bytes]:
        with self._server.errors():
            values = self._client.hmget(self._key("marks"), list(keys)) if keys else []
        return {key: value for key, value in zip(keys, values, strict=True) if value}

    def commit(self, commit: Commit) -> None:
        script = Script(self._shard, self._token, self._commits)
        batches = self._cursors.number(commit)
        with self._server.errors():
            if not self._is_marked:
                self._begin_format(script)
            self._register([write.project for write in commit.projects if write.head or write.held])
            if removing := removals(commit.projects):
                problems.forget(self._server, removing, self.partition, script.call)
                self._forget_deliveries(script, removing)
            for write in commit.projects:
                self._write(script, write)
            if commit.rejected:
                commands = problems.keeping(self._server, self.partition, commit.rejected)
                for name, key, values in commands:
                    script.call(name, key, *values)
            script.bulk("HSET", self._key("marks"), [v for m in commit.marks.items() for v in m])
            for destination, cursor, packed in batches:
                script.call("ZADD", self._key(f"outbox:{destination}"), cursor, packed)
                script.call("HSET", self._shard, f"queued:{destination}", cursor)
            position = "next_offset", commit.next_offset, "commits", self._commits + 1
            script.call("HSET", self._shard, *position, "state", commit.state)
            gone = [write.project for write in removing if write.deleted and not write.head]
            self._run(self._server.commit, script)
            self.next_offset, self.state = commit.next_offset, commit.state
            self._commits += 1
            self._is_marked = True
            self._cursors.advance(batches)
            if gone:
                self._registered = (self._registered or set()).difference(gone)
                self._client.hdel(self._server.homes_key, *gone)

    def verify(self) -> None:
        with self._server.errors():
            self._run(self._server.acknowledge, Script(self._shard, self._token, self._commits))
            # On a cluster, a node that lists partitions or homes can lose its data alone.
            known = self._registered
            if known is not None and not self._server.is_registered(self.partition, known):
                self._registered = None
                self._register(self.projects())

    def pending(self, destination: str, limit: int) -> list[OutboxBatch]:
        if not self.depth().get(destination):
            return []
        sent, queued = self._cursors.sent.get(destination, 0), self._cursors.queued[destination]
        with self._server.errors():
            key = self._key(f"outbox:{destination}")
            found = self._client.zrangebyscore(key, sent + 1, queued, 0, limit)
            self._run(self._server.acknowledge, Script(self._shard, self._token, None))
        return list(map(unpack_batch, found))

    def acknowledge(self, destination: str, cursor: int) -> None:
        self._acknowledge(destination, cursor, None)

    def refuse(self, cursor: int, refusal: Refusal) -> None:
        self._acknowledge(refusal.destination, cursor, refusal)

    def depth(self) -> dict[str, int]:
        return self._cursors.depth()

    def _acknowledge(self, destination: str, cursor: int, refusal: Refusal | None) -> None:
        cursor = max(cursor, self._cursors.sent.get(destination, 0))
        script = Script(self._shard, self._token, None)
        script.call("ZREMRANGEBYSCORE", self._key(f"outbox:{destination}"), 0, cursor)
        script.call("HSET", self._shard, f"sent:{destination}", cursor)
        if refusal:
            script.call("LPUSH", self._key("refused"), to_json(refusal))
            script.call("LTRIM", self._key("refused"), 0, KEPT_REFUSED - 1)
        with self._server.errors():
            self._run(self._server.acknowledge, script)
        self._cursors.sent[destination] = cursor

    def _begin_format(self, script: Script) -> None:
        # Before the commit and not in it, since on a cluster the marker is on another node.
        self._server.mark_format()
        if not self._commits:  # format 1 kept rejected events, and no totals
            found = self._client.lrange(self._key("rejected"), 0, -1)
            kept = [decode(body, type=Rejected) for body in found]
            for name, key, values in problems.counting(self._server, self.partition, kept):
                script.call(name, key, *values)

    def _write(self, script: Script, write: ProjectWrite) -> None:
        """Add one project's part. Reading first is safe, since only the owner writes."""
        keys = self._server.project_keys(write.project, self.partition)
        if write.deleted:
            script.call("SREM", self._key("projects"), write.project)
            script.call("UNLINK", keys.project)
        if write.deleted or write.released:
            script.call("HDEL", self._key("held"), write.project)
            script.call("HDEL", keys.project, "held")
            script.call("UNLINK", keys.waiting)
        if write.deleted or write.emptied:
            self._empty(script, keys)
        elif write.erased:
            self._erase(script, keys, write.erased)
        if write.summary:
            script.call("SADD", self._key("projects"), write.project)
        if write.held:
            script.call("HSET", self._key("held"), write.project, to_json(write.held))
            script.call("HSET", keys.project, "held", 1)
        script.write_project(keys, write)
        forget_tasks(script, self._client, keys, write.erased, write.deleted)
        if write.tasks:
            write_tasks(script, keys, write.tasks)

    def _empty(self, script: Script, keys: ProjectKeys) -> None:
        workers = [keys.worker + name.decode() for name in self._client.zrange(keys.names, 0, -1)]
        whole = [keys.pages, keys.tail, keys.banned, keys.ranks, keys.names, keys.consensus]
        whole += [keys.alerts, keys.history, *(keys.items + status for status in ItemStatus)]
        for key in whole + workers:
            script.call("UNLINK", key)

    def _erase(self, script: Script, keys: ProjectKeys, workers: list[str]) -> None:
        history = (decode(body, type=Alert) for _, body in self._client.hscan_iter(keys.alerts))
        alerts = []
        for alert in history:
            if not (kept := alert_without(alert, workers)):
                alerts.append(alert.id)
            elif kept != alert:
                script.call("HSET", keys.alerts, alert.id, to_json(kept))
        script.bulk("HDEL", keys.alerts, alerts)
        script.bulk("ZREM", keys.history, alerts)
        script.bulk("SREM", keys.banned, workers)
        script.bulk("ZREM", keys.ranks, workers)
        script.bulk("ZREM", keys.names, workers)
        for name in workers:
            script.call("UNLINK", keys.worker + name)

    def _forget_deliveries(self, script: Script, writes: list[ProjectWrite]) -> None:
        for feed in self._cursors.queued.keys() - {OUTPUT_TOPICS}:
            key = self._key(f"outbox:{feed}")
            for packed, cursor in self._client.zrange(key, 0, -1, withscores=True):
                if (kept := batch_after(packed, writes)) != packed:
                    script.call("ZREM", key, packed)
                    script.call("ZADD", key, int(cursor), kept)

    def _register(self, projects: list[str]) -> None:
        known = self._registered or set()
        new = [name for name in projects if name not in known]
        if new or self._registered is None:
            self._server.register(self.partition, new)
            self._registered = known.union(new)

    def _run(self, program: Any, script: Script) -> None:
        if not program(list(script.keys), script.arguments):
            raise Fenced(f"partition {self.partition} has another owner, or Redis lost writes")

    def _key(self, name: str) -> str:
        return self._server.shard_key(self.partition, name)


def _counts(fields: dict[str, bytes], start: str) -> dict[str, int]:
    return {name[len(start) :]: int(n) for name, n in fields.items() if name.startswith(start)}
