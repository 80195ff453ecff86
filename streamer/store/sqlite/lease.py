"""The write side of the SQLite store."""

import sqlite3
from collections.abc import Collection, Sequence
from uuid import uuid4

from msgspec.json import decode

from streamer.core.api.outputs import Alert
from streamer.routing.sqlite import forget_tasks, write_tasks
from streamer.store.base import (
    FORMAT,
    KEPT_REFUSED,
    KEPT_REJECTED,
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
from streamer.store.database import Database
from streamer.store.erasure import alert_without, batch_after, is_removed, removals
from streamer.store.rows import (
    PROBLEMS,
    Cursors,
    pack_consensus,
    project_of,
    rank_of,
    to_json,
    unpack_batch,
)

_OWNER = "SELECT token, next_offset FROM shards WHERE shard = ?"


class SqliteLease:
    """A Lease whose every write is one transaction that first checks the owner's token."""

    def __init__(self, database: Database, partition: int) -> None:
        self.partition = partition
        self._db = database
        self._token = uuid4().hex
        with database.writing() as db:
            take = """INSERT INTO shards (shard, token) VALUES (?1, ?2)
                ON CONFLICT DO UPDATE SET token = ?2 RETURNING next_offset, state"""
            [(self.next_offset, self.state)] = db.execute(take, (partition, self._token))
            query = "SELECT destination, queued, sent FROM cursors WHERE shard = ?"
            found = db.execute(query, (partition,)).fetchall()
        self._cursors = Cursors({d: n for d, n, _ in found}, {d: n for d, _, n in found})

    def projects(self) -> list[str]:
        query = "SELECT project FROM projects WHERE shard = ? AND summary IS NOT NULL"
        return sorted(name for (name,) in self._db.rows(query, self.partition))

    def load(self, project: str) -> Saved | None:
        head = self._db.value("SELECT head FROM projects WHERE project = ?", project)
        pages = self._db.rows("SELECT name, page FROM pages WHERE project = ?", project)
        tail = self._db.rows("SELECT chunk FROM tails WHERE project = ? ORDER BY id", project)
        self.verify()  # so nobody wrote between those reads
        return None if head is None else Saved(head, dict(pages), [chunk for (chunk,) in tail])

    def held(self) -> list[HeldProject]:
        found = self._db.rows("SELECT record FROM held WHERE shard = ?", self.partition)
        return [decode(record, type=HeldProject) for (record,) in found]

    def waiting(self, project: str) -> list[bytes]:
        found = self._db.rows("SELECT chunk FROM waiting WHERE project = ? ORDER BY id", project)
        return [chunk for (chunk,) in found]

    def marks(self, keys: Collection[bytes]) -> dict[bytes, bytes]:
        query = f"SELECT key, value FROM marks WHERE shard = {self.partition} AND key = ?"
        with self._db.reading() as db:
            return dict(row for key in keys for row in db.execute(query, (key,)))

    def commit(self, commit: Commit) -> None:
        shard = self.partition
        batches = self._cursors.number(commit)
        with self._db.writing() as db:
            self._check(db.execute(_OWNER, (shard,)).fetchall(), self.next_offset)
            if db.execute("PRAGMA user_version").fetchone()[0] < FORMAT:
                db.execute(f"PRAGMA user_version = {FORMAT}")
            if removing := removals(commit.projects):
                _forget_problems(db, removing)
                self._forget_deliveries(db, removing)
            for write in commit.projects:
                self._remove(db, write)
                self._write_state(db, write)
                _write_rows(db, write)
                forget_tasks(db, write.project, write.erased, write.deleted)
                if write.tasks:
                    write_tasks(db, write.project, write.tasks)
            if commit.rejected:
                keep_rejected(db, shard, commit.rejected)
            marks = commit.marks.items()
            db.executemany(f"INSERT OR REPLACE INTO marks VALUES ({shard}, ?, ?)", marks)
            db.executemany(f"INSERT INTO outbox VALUES ({shard}, ?, ?, ?)", batches)
            db.executemany(
                "INSERT INTO cursors VALUES (?, ?, ?3, 0) ON CONFLICT DO UPDATE SET queued = ?3",
                [(shard, destination, cursor) for destination, cursor, _ in batches],
            )
            db.execute(
                "UPDATE shards SET next_offset = ?, state = ? WHERE shard = ?",
                (commit.next_offset, commit.state, shard),
            )
        self.next_offset, self.state = commit.next_offset, commit.state
        self._cursors.advance(batches)

    def verify(self) -> None:
        self._check(self._db.rows(_OWNER, self.partition), self.next_offset)

    def pending(self, destination: str, limit: int) -> list[OutboxBatch]:
        if not self.depth().get(destination):
            return []
        query = """SELECT parcel FROM outbox WHERE shard = ? AND destination = ?
            ORDER BY cursor LIMIT ?"""
        found = self._db.rows(query, self.partition, destination, limit)
        self._check(self._db.rows(_OWNER, self.partition))
        return [unpack_batch(packed) for (packed,) in found]

    def acknowledge(self, destination: str, cursor: int) -> None:
        self._acknowledge(destination, cursor, None)

    def refuse(self, cursor: int, refusal: Refusal) -> None:
        self._acknowledge(refusal.destination, cursor, refusal)

    def depth(self) -> dict[str, int]:
        return self._cursors.depth()

    def _acknowledge(self, destination: str, cursor: int, refusal: Refusal | None) -> None:
        cursor = max(cursor, self._cursors.sent.get(destination, 0))
        key = self.partition, destination, cursor
        with self._db.writing() as db:
            self._check(db.execute(_OWNER, (self.partition,)).fetchall())
            db.execute(
                "DELETE FROM outbox WHERE shard = ? AND destination = ? AND cursor <= ?", key
            )
            db.execute("UPDATE cursors SET sent = ?3 WHERE shard = ?1 AND destination = ?2", key)
            if refusal:
                _keep(db, self.partition, "refused", [refusal], KEPT_REFUSED)
        self._cursors.sent[destination] = cursor

    def _check(self, owner: list[tuple[str, int]], next_offset: int | None = None) -> None:
        if not owner or owner[0][0] != self._token or next_offset not in (None, owner[0][1]):
            raise Fenced(f"partition {self.partition} has another owner")

    def _forget_deliveries(self, db: sqlite3.Connection, writes: list[ProjectWrite]) -> None:
        query = "SELECT rowid, parcel FROM outbox WHERE shard = ? AND destination != ?"
        for row, packed in db.execute(query, (self.partition, OUTPUT_TOPICS)).fetchall():
            if (kept := batch_after(packed, writes)) != packed:
                db.execute("UPDATE outbox SET parcel = ? WHERE rowid = ?", (kept, row))

    def _remove(self, db: sqlite3.Connection, write: ProjectWrite) -> None:
        name = write.project
        tables = ["projects", "rejected_totals"] if write.deleted else []
        if write.deleted or write.emptied:
            tables += "pages", "tails", "workers", "consensus", "alerts"
        if write.deleted or write.released:
            tables += "held", "waiting"
        for table in tables:
            db.execute(f"DELETE FROM {table} WHERE project = ?", (name,))
        if write.erased:
            erase = "DELETE FROM workers WHERE project = ? AND worker = ?"
            db.executemany(erase, [(name, worker) for worker in write.erased])
            history = db.execute("SELECT number, record FROM alerts WHERE project = ?", (name,))
            which = "WHERE project = ?1 AND number = ?2"
            for number, body in history.fetchall():
                alert = decode(body, type=Alert)
                if not (kept := alert_without(alert, write.erased)):
                    db.execute(f"DELETE FROM alerts {which}", (name, number))
                elif kept != alert:
                    change = name, number, to_json(kept)
                    db.execute(f"UPDATE alerts SET record = ?3 {which}", change)
        remove = "DELETE FROM consensus WHERE project = ? AND item = ? AND view = ?"
        db.executemany(remove, [(name, *key) for key in write.removed])

    def _write_state(self, db: sqlite3.Connection, write: ProjectWrite) -> None:
        name = write.project
        head = """INSERT INTO projects (project, shard, head) VALUES (?, ?, ?3)
            ON CONFLICT DO UPDATE SET head = ?3"""
        if write.head:
            db.execute(head, (name, self.partition, write.head))
        if write.held:
            held = name, self.partition, to_json(write.held)
            db.execute("INSERT OR REPLACE INTO held VALUES (?, ?, ?)", held)
        if write.waiting:
            db.execute("INSERT INTO waiting VALUES (NULL, ?, ?)", (name, write.waiting))
        if write.pages is not None:
            db.execute("DELETE FROM tails WHERE project = ?", (name,))
            for key, page in write.pages.items():
                db.execute("DELETE FROM pages WHERE project = ? AND name = ?", (name, key))
                if page is not None:
                    db.execute("INSERT INTO pages VALUES (?, ?, ?)", (name, key, page))
        if write.tail:
            db.execute("INSERT INTO tails VALUES (NULL, ?, ?)", (name, write.tail))


def keep_rejected(db: sqlite3.Connection, shard: int, records: Sequence[Rejected]) -> None:
    """List and count rejected events."""
    _keep(db, shard, "rejected", records, KEPT_REJECTED)
    db.executemany(
        "INSERT INTO rejected_totals VALUES (?, ?2) ON CONFLICT DO UPDATE SET total = total + ?2",
        [(record.project or "", record.events) for record in records],
    )


def _keep(
    db: sqlite3.Connection, shard: int, table: str, records: Sequence[Rejected | Refusal], most: int
) -> None:
    db.executemany(
        f"INSERT INTO {table} VALUES (NULL, {shard}, ?, ?, ?)",
        [(project_of(r), r.time, to_json(r)) for r in records[-most:]],
    )
    trim = f"""DELETE FROM {table} WHERE shard = ?1 AND id <=
        (SELECT id FROM {table} WHERE shard = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)"""
    db.execute(trim, (shard, most))


def _forget_problems(db: sqlite3.Connection, writes: list[ProjectWrite]) -> None:
    for table, kind in PROBLEMS.items():
        kept = db.execute(f"SELECT id, record FROM {table}").fetchall()
        gone = [(n,) for n, record in kept if is_removed(decode(record, type=kind), writes)]
        db.executemany(f"DELETE FROM {table} WHERE id = ?", gone)


def _write_rows(db: sqlite3.Connection, write: ProjectWrite) -> None:
    name = write.project
    if write.summary:
        db.execute(
            "UPDATE projects SET summary = ?, first_gold_item = ? WHERE project = ?",
            (to_json(write.summary), write.summary.first_gold_item, name),
        )
    if write.open_alerts is not None:
        update = "UPDATE projects SET open_alerts = ? WHERE project = ?"
        db.execute(update, (to_json(write.open_alerts), name))
    db.executemany(
        "INSERT OR REPLACE INTO workers VALUES (?, ?, ?, ?)",
        [(name, w.worker, rank_of(w), to_json(w)) for w in write.workers],
    )
    db.executemany(
        "INSERT OR REPLACE INTO consensus VALUES (?, ?, ?, ?, ?)",
        [(name, c.item, c.view, str(c.status), pack_consensus(c)) for c in write.consensus],
    )
    db.executemany(
        "INSERT INTO alerts VALUES (?, ?, ?, ?, ?)",
        [(name, number, a.id, a.worker, to_json(a)) for number, a in write.alerts],
    )
