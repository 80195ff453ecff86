"""The queues and reservations in SQLite: the embedded store's file, or a project's own memory."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from importlib.resources import files
from math import inf
from typing import Any, Protocol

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

SCHEMA = files(__package__).joinpath("schema.sql").read_text()

_GIVEN, _SENT, _SKIPPED, _VOTED = range(4)
_WORK = ", ".join(f"{lane:d}" for lane in Lane if lane is not Lane.GOLD)

# In each query ?1 is the project, and ?2 the time.
_IN_FLIGHT = "(SELECT count(*) FROM task_turns WHERE project = ?1 AND expires > ?2)"
_HOLDERS = """(SELECT count(*) FROM task_turns
    WHERE project = ?1 AND item = queue.item AND +expires > ?2)"""
_SCAN = f"""SELECT item, -rank, labels, NOT EXISTS
        (SELECT 1 FROM task_turns WHERE project = ?1 AND item = queue.item AND worker = ?3)
        AND (?4 = 0 OR {_HOLDERS} < max(1, ?4 - labels))
    FROM task_queue AS queue INDEXED BY task_lanes
    WHERE project = ?1 AND lane = ?6 AND (rank, item) > (?7, ?8) ORDER BY rank, item LIMIT ?5"""
_ROOM = f"""SELECT 1 FROM task_queue AS queue WHERE project = ?1 AND item = ?3
    AND lane != {Lane.GOLD:d} AND {_HOLDERS} < min(max(1, ?4 - labels), coalesce(?5 + 1, ?4))"""
_QUEUED = "SELECT 1 FROM task_queue WHERE project = ? AND item = ?"
_BUSY = f"""SELECT 1 FROM task_turns INDEXED BY task_holders
    WHERE project = ?1 AND expires > ?2 AND worker = ?3 AND stage = {_GIVEN}"""
_SPENT = f"""SELECT 1 FROM task_budgets
    WHERE project = ?1 AND tasks_left IS NOT NULL AND tasks_left <= {_IN_FLIGHT}"""


class QueueDatabase(Protocol):
    """A database that has the SCHEMA."""

    def rows(self, query: str, *values: object) -> list[Any]:
        """Return all the rows of one query."""

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """Hold the write lock, and commit on leaving unless something was raised."""


class SqliteQueues:
    """TaskQueues whose every claim is one write transaction."""

    def __init__(self, tables: QueueDatabase, project: str) -> None:
        self._db = tables
        self._project = project

    def state(self, now: float) -> QueueState | None:
        query = f"""SELECT {_IN_FLIGHT}, tasks_left, EXISTS (SELECT 1 FROM task_queue
            INDEXED BY task_lanes WHERE project = ?1 AND lane IN ({_WORK}))
            FROM task_budgets WHERE project = ?1"""
        found = self._db.rows(query, self._project, now)
        return QueueState(found[0][0], found[0][1], bool(found[0][2])) if found else None

    def scan(
        self,
        worker: str,
        after: Mapping[Lane, Entry | None],
        min_labels: int,
        size: int,
        now: float,
    ) -> list[Page]:
        pages = []
        for lane, entry in after.items():
            start = (-entry.priority, entry.item) if entry else (-inf, "")
            asked = self._project, now, worker, min_labels, size, int(lane), *start
            rows = self._db.rows(_SCAN, *asked)
            free = [Entry(row[0], lane, *row[1:3]) for row in rows if row[3]]
            end = Entry(rows[-1][0], lane, *rows[-1][1:3]) if len(rows) == size else None
            pages.append(Page(free, end))
        return pages

    def reservations(self, worker: str, now: float) -> list[Reservation]:
        query = """SELECT item, lane, expires, stage FROM task_turns INDEXED BY task_holders
            LEFT JOIN task_queue USING (project, item)
            WHERE project = ?1 AND expires > ?2 AND worker = ?3"""
        return [
            Reservation(item, None if lane is None else Lane(lane), expires, stage == _SENT)
            for item, lane, expires, stage in self._db.rows(query, self._project, now, worker)
        ]

    def workers_on(self, item: str, now: float) -> tuple[list[str], list[str]]:
        query = f"""SELECT worker, stage = {_VOTED}, expires > ?2 FROM task_turns
            WHERE project = ?1 AND item = ?3"""
        found = self._db.rows(query, self._project, now, item)
        return [row[0] for row in found if row[1]], [row[0] for row in found if row[2]]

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
        project = self._project
        with self._db.writing() as db:
            if not more and db.execute(_BUSY, (project, now, worker)).fetchall():
                return Claim.BUSY
            if db.execute(_SPENT, (project, now)).fetchall():
                return Claim.SPENT
            if min_labels:
                free = db.execute(_ROOM, (project, now, item, min_labels, max_holders)).fetchall()
            else:
                free = db.execute(_QUEUED, (project, item)).fetchall()
            add = f"INSERT OR IGNORE INTO task_turns VALUES (?, ?, ?, {_GIVEN}, ?)"
            added = free and db.execute(add, (project, item, worker, until)).rowcount
        return Claim.RESERVED if added else Claim.GONE

    def release(self, worker: str, item: str, now: float) -> bool:
        end = f"""UPDATE task_turns SET expires = NULL WHERE stage = {_GIVEN}
            AND project = ?1 AND +expires > ?2 AND item = ?3 AND worker = ?4"""
        with self._db.writing() as db:
            return db.execute(end, (self._project, now, item, worker)).rowcount > 0

    def expect(self, pairs: Sequence[tuple[str, str]], until: float) -> None:
        if not self._db.rows("SELECT 1 FROM task_budgets WHERE project = ?", self._project):
            return
        hold = f"""INSERT INTO task_turns VALUES (?, ?, ?, {_SENT}, ?4)
            ON CONFLICT DO UPDATE SET stage = {_SENT}, expires = ?4 WHERE stage <= {_SENT}"""
        with self._db.writing() as db:
            db.executemany(hold, [(self._project, *pair, until) for pair in pairs])

    def about(self, item: str) -> Item | None:
        query = "SELECT about FROM task_items WHERE project = ? AND item = ?"
        found = self._db.rows(query, self._project, item)
        return json.decode(found[0][0], type=Item) if found else None

    def weights(self) -> dict[str, float]:
        query = "SELECT system, weight FROM task_systems WHERE project = ?"
        return dict(self._db.rows(query, self._project))


def forget_tasks(db: sqlite3.Connection, project: str, erased: list[str], deleted: bool) -> None:
    """Remove some workers' rows, or the whole project, within the caller's transaction."""
    if deleted:
        for table in ("task_budgets", "task_systems", "task_items", "task_queue", "task_turns"):
            db.execute(f"DELETE FROM {table} WHERE project = ?", (project,))
    for worker in erased:
        db.execute("DELETE FROM task_turns WHERE project = ? AND worker = ?", (project, worker))


def write_tasks(db: sqlite3.Connection, project: str, write: TaskWrite) -> None:
    """Store a batch's changes, within the caller's transaction."""
    db.execute("INSERT OR REPLACE INTO task_budgets VALUES (?, ?)", (project, write.left))
    db.executemany(
        "DELETE FROM task_items WHERE project = ? AND item = ?",
        [(project, about.item) for about in write.registered],
    )
    db.executemany(
        "INSERT INTO task_items VALUES (?, ?, ?)",
        [(project, a.item, json.encode(a)) for a in write.registered if shown_of(a)],
    )
    db.executemany(
        "DELETE FROM task_queue WHERE project = ? AND item = ?",
        [(project, item) for item in write.finished],
    )
    db.executemany(
        "INSERT OR REPLACE INTO task_queue VALUES (?, ?, ?, ?, ?)",
        [(project, p.item, int(p.lane), -p.priority, p.labels) for p in write.queued],
    )
    db.executemany(
        """INSERT INTO task_turns VALUES (?, ?, ?, ?4, NULL)
        ON CONFLICT DO UPDATE SET stage = max(stage, ?4), expires = NULL""",
        [(project, a.item, a.worker, _VOTED if a.voted else _SKIPPED) for a in write.responses],
    )
    db.executemany(
        "DELETE FROM task_turns WHERE project = ? AND item = ? AND worker = ?",
        [(project, *pair) for pair in write.forgotten],
    )
    if write.weights is not None:
        db.execute("DELETE FROM task_systems WHERE project = ?", (project,))
        db.executemany(
            "INSERT INTO task_systems VALUES (?, ?, ?)",
            [(project, *each) for each in write.weights.items()],
        )
