"""The read side of the SQLite store."""

import time
from importlib.resources import files
from pathlib import Path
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
from streamer.routing.sqlite import SCHEMA as TASK_SCHEMA
from streamer.routing.sqlite import SqliteQueues
from streamer.store.base import (
    POSTS,
    HeldProject,
    ItemKey,
    Lease,
    Refusal,
    Rejected,
    Saved,
    StoreError,
    Verdict,
)
from streamer.store.database import Database
from streamer.store.rows import VerdictFields, position_of, ranks_of, unpack_consensus
from streamer.store.sqlite.lease import SqliteLease, keep_rejected

T = TypeVar("T")

_WORKER = "SELECT record FROM workers WHERE project = ? AND worker = ?"
_NUMBER = "(SELECT number FROM alerts WHERE project = ?1 AND id = ?2)"


class SqliteStore:
    """A Store for one machine. Readers never wait for a commit."""

    def __init__(self, path: Path) -> None:
        schema = files(__package__).joinpath("schema.sql").read_text() + TASK_SCHEMA
        # A commit lost to a power cut is made again from the log.
        self._db = Database(path, schema, StoreError, sync=False)

    def projects(self) -> list[str]:
        query = "SELECT project FROM projects WHERE summary IS NOT NULL ORDER BY project"
        return [name for (name,) in self._db.rows(query)]

    def summary(self, project: str) -> Summary | None:
        return self._one(Summary, "SELECT summary FROM projects WHERE project = ?", project)

    def verdict(self, project: str, worker: str) -> Verdict:
        if known := self._one(VerdictFields, _WORKER, project, worker):
            return known.verdict()
        gold = self._db.value("SELECT first_gold_item FROM projects WHERE project = ?", project)
        return Verdict(gold_due=gold is not None, gold_item=gold)

    def worker(self, project: str, worker: str) -> WorkerRecord | None:
        return self._one(WorkerRecord, _WORKER, project, worker)

    def workers(
        self, project: str, status: WorkerStatus | None = None, offset: int = 0, limit: int = 100
    ) -> list[WorkerRecord]:
        query = """SELECT record FROM workers WHERE project = ? AND rank BETWEEN ? AND ?
            ORDER BY rank, worker LIMIT ? OFFSET ?"""
        return self._all(WorkerRecord, query, project, *ranks_of(status), limit, offset)

    def workers_by_name(
        self, project: str, after: str | None = None, limit: int = 100
    ) -> list[WorkerRecord]:
        query = (
            "SELECT record FROM workers WHERE project = ? AND worker > ? ORDER BY worker LIMIT ?"
        )
        return self._all(WorkerRecord, query, project, after or "", limit)

    def find_workers(self, project: str, part: str, limit: int = 100) -> list[WorkerRecord]:
        # SQLite's own LIKE folds the case of ASCII only.
        names = self._db.rows("SELECT worker FROM workers WHERE project = ? ORDER BY 1", project)
        found = [name for (name,) in names if part.casefold() in name.casefold()][:limit]
        return [record for name in found if (record := self.worker(project, name))]

    def item(self, project: str, item: str, view: str = "") -> Consensus | None:
        query = "SELECT answer FROM consensus WHERE project = ? AND item = ? AND view = ?"
        packed = self._db.value(query, project, item, view)
        return unpack_consensus(project, item, view, packed) if packed else None

    def consensus(
        self,
        project: str,
        status: ItemStatus | None = None,
        after: ItemKey | None = None,
        limit: int = 100,
    ) -> list[Consensus]:
        index = "INDEXED BY consensus_by_status" if status else ""
        query = f"""SELECT item, view, answer FROM consensus {index}
            WHERE project = ? AND {"status = ?" if status else "? IS NULL"}
            AND (item, view) > (?, ?) ORDER BY item, view LIMIT ?"""
        found = self._db.rows(query, project, status, *(after or ("", "")), limit)
        return [unpack_consensus(project, *row) for row in found]

    def open_alerts(self, project: str) -> list[Alert]:
        query = """SELECT record FROM projects, json_each(CAST(open_alerts AS TEXT)) AS open
            CROSS JOIN alerts ON alerts.project = ?1 AND alerts.id = open.value
            WHERE projects.project = ?1 ORDER BY open.key"""
        return self._all(Alert, query, project)

    def alerts(self, project: str, after: str | None = None, limit: int = 100) -> list[Alert]:
        query = f"""SELECT record FROM alerts WHERE project = ?1
            AND number > coalesce({_NUMBER}, -1) ORDER BY number LIMIT ?3"""
        return self._all(Alert, query, project, after, limit)

    def latest_alerts(
        self, project: str, before: str | None = None, limit: int = 100
    ) -> list[Alert]:
        query = f"""SELECT record FROM alerts WHERE project = ?1
            AND number < coalesce({_NUMBER}, 1 << 62) ORDER BY number DESC LIMIT ?3"""
        return self._all(Alert, query, project, before, limit)

    def rejected(self, project: str | None = None, limit: int = 100) -> list[Rejected]:
        return self._latest(Rejected, "rejected", project, limit)

    def rejected_total(self, project: str | None = None) -> int:
        query = "SELECT sum(total) FROM rejected_totals WHERE ?1 IS NULL OR project = ?1"
        return self._db.value(query, project) or 0

    def note_refused_post(self, *records: Rejected) -> None:
        with self._db.writing() as db:
            keep_rejected(db, POSTS, records)

    def held(self) -> list[HeldProject]:
        return self._all(HeldProject, "SELECT record FROM held ORDER BY project")

    def is_held(self, project: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM held WHERE project = ?", project))

    def saved(self, project: str, skip: int | None = None) -> Saved | None:
        pages = "SELECT name, page FROM pages WHERE project = ? AND ? IS NULL"
        tail = "SELECT chunk FROM tails WHERE project = ? ORDER BY id LIMIT -1 OFFSET ?"
        with self._db.reading() as db:
            for (head,) in db.execute("SELECT head FROM projects WHERE project = ?", (project,)):
                chunks = [chunk for (chunk,) in db.execute(tail, (project, skip or 0))]
                return Saved(head, dict(db.execute(pages, (project, skip))), chunks)
        return None

    def claim(self, key: str, holder: str, ttl_s: float) -> str:
        claim = """INSERT INTO claims VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE
            SET expires = iif(holder = ?2, ?3, expires) RETURNING holder"""
        with self._db.writing() as db:
            db.execute("DELETE FROM claims WHERE expires <= ?", (time.time(),))
            [(found,)] = db.execute(claim, (key, holder, time.time() + ttl_s))
        return str(found)

    def claimed(self, key: str) -> str | None:
        query = "SELECT holder FROM claims WHERE key = ? AND expires > ?"
        holder: str | None = self._db.value(query, key, time.time())
        return holder

    def refused(self, project: str | None = None, limit: int = 100) -> list[Refusal]:
        return self._latest(Refusal, "refused", project, limit)

    def task_queues(self, project: str) -> SqliteQueues:
        return SqliteQueues(self._db, project)

    def position(self, partition: int, project: str | None = None) -> int:
        found = self._db.rows("SELECT next_offset, state FROM shards WHERE shard = ?", partition)
        return position_of(found[0][0], found[0][1], project) if found else 0

    def take(self, partition: int) -> Lease:
        self._db.check_format()
        return SqliteLease(self._db, partition)

    def close(self) -> None:
        self._db.close()

    def _latest(self, kind: type[T], table: str, project: str | None, limit: int) -> list[T]:
        query = f"""SELECT record FROM {table} WHERE ?1 IS NULL OR project = ?1
            ORDER BY time DESC, id DESC LIMIT ?2"""
        return self._all(kind, query, project, limit)

    def _all(self, kind: type[T], query: str, *values: object) -> list[T]:
        return [decode(record, type=kind) for (record,) in self._db.rows(query, *values)]

    def _one(self, kind: type[T], query: str, *values: object) -> T | None:
        record = self._db.value(query, *values)
        return decode(record, type=kind) if record else None
