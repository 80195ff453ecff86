"""A SQLite file that many threads and processes share."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from streamer.store.base import FORMAT, check_format

_BUSY_S = 30
_CHECKPOINT_S = 1


class Database:
    """A pool of connections. Every SQLite error leaves it as the `error` class."""

    def __init__(self, path: Path, schema: str, error: type[Exception], *, sync: bool) -> None:
        """Create what is missing. With `sync`, a transaction outlives a power cut."""
        self.path = path
        self._error = error
        self._sync = "FULL" if sync else "NORMAL"
        self._idle: list[sqlite3.Connection] = []
        self.check_format()
        # An older file keeps its marker until the first commit, so the way back stays open.
        marker = "" if self.value("PRAGMA user_version") else f"PRAGMA user_version = {FORMAT};"
        with self._connection() as db:
            db.execute("PRAGMA journal_mode = WAL")
            db.executescript(f"BEGIN IMMEDIATE; {schema} {marker} COMMIT;")

    def check_format(self) -> None:
        """Raise UnusableStore if a later version wrote the file."""
        check_format(self.value("PRAGMA user_version"), str(self.path))

    def rows(self, query: str, *values: object) -> list[Any]:
        """Return all the rows of one query."""
        with self._connection() as db:
            return db.execute(query, values).fetchall()

    def value(self, query: str, *values: object) -> Any:
        """Return the first column of a query's first row, or None."""
        found = self.rows(query, *values)
        return found[0][0] if found else None

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Let several queries see the file as one commit left it."""
        with self._connection() as db, db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Hold the write lock, and commit on leaving unless something was raised."""
        with self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def vacuum(self) -> None:
        """Rewrite the file and empty its write-ahead log, so that no deleted byte is in either."""
        with self._connection() as db:
            db.execute("VACUUM")
            # The checkpoint waits for readers, and keeps writers out meanwhile.
            db.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_S * 1000}")
            try:
                [(is_blocked, _, _)] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                db.execute(f"PRAGMA busy_timeout = {_BUSY_S * 1000}")
        if is_blocked:
            raise self._error(f"{self.path}: another program is in the middle of reading it")

    def close(self) -> None:
        """Close the connections."""
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            db = self._borrow()
            try:
                yield db
            finally:
                self._idle.append(db)
        except sqlite3.Error as error:
            raise self._error(f"{self.path}: {error}") from error

    def _borrow(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            db = sqlite3.connect(self.path, _BUSY_S, isolation_level=None, check_same_thread=False)
            db.execute(f"PRAGMA synchronous = {self._sync}")
            return db
