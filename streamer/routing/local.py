"""A project that hands out its own tasks, with no service."""

import sqlite3
import time
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from streamer.core import project as core
from streamer.core.api.events import DeleteProject, Erase, Event, parse_event
from streamer.core.api.fields import name_of
from streamer.core.api.limits import MAX_ITEM_CHARS, MAX_NAME_CHARS
from streamer.core.api.outputs import Alert, Output, Summary, WorkerErased
from streamer.core.api.policy import WorkerKind
from streamer.routing.choice import next_task
from streamer.routing.search import SearchCursors
from streamer.routing.sqlite import SCHEMA, SqliteQueues, forget_tasks, write_tasks
from streamer.routing.task import Task
from streamer.routing.updates import QueueUpdater

_MAX_PENDING = 10_000  # events, between two requests


class Project(core.Project):
    """The engine for one project: feed it events with `apply`, and ask it with `next_task`.

    Reservations are kept in memory, and are no part of a snapshot.

    >>> project = Project()
    >>> _ = project.apply({"type": "item", "item": "img-17"})
    >>> [project.next_task(worker).item for worker in ("w1", "w2", "w3")]
    ['img-17', 'img-17', None]
    """

    _store: "_MemoryStore | None" = None  # made at the first request for a task

    def apply(self, event: Event | Mapping[str, Any]) -> list[Output]:
        """Apply one event and return what it publishes. BadEvent leaves no trace."""
        outputs = super().apply(event)
        if self._store:
            self._store.follow([event], outputs)
        return outputs

    def apply_many(
        self, events: Iterable[core.AnyEvent], *, alerts_only: bool = False
    ) -> core.Applied:
        """Apply events as `apply` would in turn, but faster. A bad one does not stop the rest."""
        if not self._store:
            return super().apply_many(events, alerts_only=alerts_only)
        events = list(events)
        applied = super().apply_many(events)
        refused = {index for index, _ in applied.refused}
        self._store.follow([e for n, e in enumerate(events) if n not in refused], applied.outputs)
        if alerts_only:
            applied.outputs[:] = [output for output in applied.outputs if type(output) is Alert]
        return applied

    def next_task(
        self,
        worker: core.Name,
        *,
        kind: WorkerKind | None = None,
        more: bool = False,
        now: float | None = None,
    ) -> Task:
        """Return the task that a worker holds, or else reserve one, as `POST /v1/next` does."""
        name = name_of("worker", worker, MAX_NAME_CHARS)
        store = self._store = self._store or _MemoryStore(self)
        summary, now = store.catch_up(), time.time() if now is None else now
        return next_task(store.queues, store.cursors, summary, self.worker, name, now, kind, more)

    def release(self, worker: core.Name, item: core.Name, *, now: float | None = None) -> bool:
        """Give a reserved item back. Say whether the worker held it."""
        name = name_of("worker", worker, MAX_NAME_CHARS)
        item = name_of("item", item, MAX_ITEM_CHARS)
        if not self._store:
            return False
        name = self._store.catch_up().policy.merge.workers.get(name, name)
        return self._store.queues.release(name, item, time.time() if now is None else now)


class _MemoryStore:
    """The store's own tables, in memory, kept up with one project."""

    def __init__(self, engine: core.Project) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript("PRAGMA secure_delete = ON;" + SCHEMA)
        self._engine = engine
        self._updater = QueueUpdater(engine, written=False)
        self._events: list[Event] = []
        self._outputs: list[Output] = []
        self._summary: Summary | None = None  # while the tables are up to date
        self.queues = SqliteQueues(self, engine.name)
        self.cursors = SearchCursors()

    def rows(self, query: str, *values: object) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._db:
            yield self._db

    def follow(self, given: list[Any], outputs: list[Output]) -> None:
        """Note events that the project has accepted."""
        events = [parse_event(e) if isinstance(e, Mapping) else e for e in given]
        self._events += events
        self._outputs += outputs
        self._summary = None
        forgets = any(type(event) in (Erase, DeleteProject) for event in events)
        if forgets or len(self._events) > _MAX_PENDING:
            self.catch_up()

    def catch_up(self) -> Summary:
        """Bring the tables up to date, and return the summary that they reflect."""
        if self._summary is None:
            events, outputs, name = self._events, self._outputs, self._engine.name
            self._summary = self._engine.summary()
            write = self._updater.write(events, outputs, self._summary)
            self._events, self._outputs = [], []
            deleted = any(type(event) is DeleteProject for event in events)
            erased = [output.worker for output in outputs if type(output) is WorkerErased]
            with self._db as db:
                forget_tasks(db, name, [] if deleted else erased, deleted)
                if write:
                    write_tasks(db, name, write)
        return self._summary
