"""The log in a SQLite file: one partition, read by one process at a time."""

import sqlite3
import threading
import time
from collections.abc import Collection, Generator, Iterable, Mapping
from contextlib import closing
from pathlib import Path

import msgspec

from streamer.core.api.events import DEFAULT_PROJECT, Event
from streamer.formats.wire import encode_event
from streamer.log.base import REDACTED, Forward, LogError, LogReader, Positions, Record
from streamer.log.redaction import without_workers
from streamer.store.database import Database

_SCHEMA = """
CREATE TABLE IF NOT EXISTS events (
    position INTEGER PRIMARY KEY, value BLOB, appended_at REAL NOT NULL);
CREATE TABLE IF NOT EXISTS log (identity TEXT NOT NULL);
INSERT INTO log SELECT lower(hex(randomblob(16))) WHERE NOT EXISTS (SELECT * FROM log);
"""
_END = "SELECT coalesce(max(position) + 1, 0) FROM events"
_FROM = """SELECT position, CAST(value AS BLOB), appended_at FROM events
    WHERE position >= ? ORDER BY position LIMIT ?"""
_REWRITE = "UPDATE events SET value = ? WHERE position = ?"
_LOOK_S = 0.02  # how often to look for what other processes have appended
_SCAN_RECORDS = 2_000
_REMAINS = (
    "The original events remain in the SQLite log until you replace it, and earlier results in "
    "Redis's append-only file until it is rewritten."
)


class _InProject(msgspec.Struct):
    project: str = DEFAULT_PROJECT


class SqliteLog:
    """A Log that any number of processes may append to."""

    def __init__(self, path: Path, *, holds_store: bool = True) -> None:
        """A store that is elsewhere may lose its last commits, and then needs the events again."""
        self.remains = "" if holds_store else _REMAINS
        self._db = Database(path, _SCHEMA, LogError, sync=True)
        self._appended = threading.Event()

    def append(self, events: Iterable[Event]) -> Positions:
        values = [encode_event(event) for event in events]
        with self._db.writing() as db:
            [(start,)] = db.execute(_END)
            now = time.time()
            rows = ((position, value, now) for position, value in enumerate(values, start))
            db.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)
        self._appended.set()
        return {0: start + len(values)} if values else {}

    def redact(self, project: str, workers: Collection[str] | None, end: int) -> None:
        if self.remains:
            return
        # The text of the name narrows the search. The default project's is never written.
        whole = ["" if project == DEFAULT_PROJECT else project]
        decode = msgspec.json.Decoder(_InProject).decode
        holding = """SELECT position, CAST(value AS BLOB) AS json FROM events
            WHERE position < ? AND instr(json, ?) AND json != ?"""
        for name in whole if workers is None else workers:
            search = end, msgspec.json.encode(name)[1:-1] or b"{", REDACTED
            with self._db.reading() as db:
                changes = [
                    (new, position)
                    for position, value in db.execute(holding, search)
                    if decode(value).project == project
                    and (new := without_workers(value, workers) if workers else REDACTED) != value
                ]
            with self._db.writing() as db:
                db.executemany(_REWRITE, changes)

    def purge(self, offsets: Collection[int]) -> None:
        if not self.remains:
            with self._db.writing() as db:
                db.executemany(_REWRITE, [(REDACTED, offset) for offset in offsets])
            self._db.vacuum()

    def reader(self) -> LogReader:
        return SqliteReader(self._db, self._appended)

    def close(self) -> None:
        self._db.close()


def has_reader(path: Path) -> bool:
    """Say whether a service is reading this file now."""
    if not _lock_of(path).exists():
        return False
    with closing(sqlite3.connect(_lock_of(path), 0, isolation_level=None)) as lock:
        return not _try_lock(lock)


def _lock_of(path: Path) -> Path:
    return Path(f"{path.resolve()}-lock")


def _try_lock(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError:
        return False
    return True


class SqliteReader:
    """A Reader that stands by, with no partition, while another one is open."""

    def __init__(self, database: Database, appended: threading.Event) -> None:
        self.name = str(database.path)
        self._db = database
        self._appended = appended
        self._next_offset = 0
        self._started = False
        self._owner = False
        # SQLite's own lock is portable, and the system frees it when its process dies.
        lock = _lock_of(database.path)
        self._lock = sqlite3.connect(lock, 0, isolation_level=None, check_same_thread=False)
        self._acquire()

    def poll(
        self, limit: int, wait_s: float, full: Collection[int] = ()
    ) -> dict[int, list[Record]]:
        self._appended.clear()
        if (not self._owner and self._acquire()) or full:
            return {}
        deadline = time.monotonic() + wait_s
        while not (self._started and self.lag(0)) and (left_s := deadline - time.monotonic()) > 0:
            if self._appended.wait(min(left_s, _LOOK_S)):
                break
        if not self._started:
            return {}
        records = [Record(*row) for row in self._db.rows(_FROM, self._next_offset, limit)]
        if not records:
            return {}
        self._next_offset = records[-1].offset + 1
        return {0: records}

    def scan(self, partition: int, end: int) -> Generator[list[Record], None, None]:
        start = 0
        while rows := self._db.rows(_FROM, start, min(_SCAN_RECORDS, end - start)):
            yield [Record(*row) for row in rows]
            start = rows[-1][0] + 1

    def assigned(self) -> set[int] | None:
        return {0} if self._owner else set()

    def started(self) -> set[int]:
        return {0} if self._started else set()

    def identity(self) -> str:
        return str(self._db.value("SELECT identity FROM log"))

    def bounds(self, partitions: Collection[int]) -> dict[int, tuple[int, int]]:
        start = self._db.value("SELECT min(position) FROM events") or 0
        return dict.fromkeys(partitions, (start, self._db.value(_END)))

    def seek(self, partition: int, next_offset: int) -> None:
        self._next_offset, self._started = next_offset, True

    def pause(self, partition: int) -> None:
        self._started = False

    def lag(self, partition: int) -> int:
        return int(self._db.value(_END)) - self._next_offset

    def homes(self, projects: Collection[str]) -> Mapping[str, int]:
        return dict.fromkeys(projects, 0)

    def forward(self, records: Iterable[Forward]) -> None:
        raise LogError("a SQLite log has no other partition to forward to")

    def report(self, positions: Positions) -> None:
        """Do nothing: no lag tool reads this log."""

    def close(self) -> None:
        self._lock.close()

    def _acquire(self) -> bool:
        self._owner = _try_lock(self._lock)
        return self._owner
