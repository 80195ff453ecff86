"""A project in memory, and its stored form: snapshot pages plus a tail of later events."""

import hashlib
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Self

import msgspec
import zstandard
from msgspec import Struct
from xxhash import xxh3_128_digest

from streamer.core.api.events import DeleteProject, Erase, Event, Refresh, Retract
from streamer.core.api.fields import BadEvent
from streamer.core.api.outputs import Alert, Consensus, ItemRemoved, Output
from streamer.core.project import Project
from streamer.core.snapshot import MODEL, NewerFormat
from streamer.core.snapshot.pages import TablePage
from streamer.formats.wire import decode_event
from streamer.log.base import Record
from streamer.routing.updates import QueueUpdater
from streamer.runtime.backlog import Entry
from streamer.runtime.worker_rows import WorkerRows
from streamer.store.base import ProjectWrite, Saved, Store, UnusableStore
from streamer.store.erasure import alert_without

# A tail is bounded by what it costs to replay, since one refresh may cost more than 10,000 labels.
# A project whose snapshots are slow keeps a longer one, up to the maximum.
MIN_TAIL_S = 0.4
MAX_TAIL_S = 3.0
_TAIL_PER_SNAPSHOT = 12
_SHORT_TAIL_S = 0.01  # a shutdown leaves this as it is
_PAUSE_S, _CALM_S = 0.05, 1.0  # so long a slice puts a snapshot off for so long
_DECODE_S = 3e-6  # for each event of a tail


class Head(Struct):
    """What is stored about a project beside its pages and its tail."""

    digests: dict[str, bytes] = {}  # of the stored pages
    tail_events: int = 0
    alerts: int = 0  # ever raised or resolved
    listed: bool = False
    model: int = 0  # the version that made the rows
    snapshots: int = 0  # ever written
    snapshot_s: float = 0.0  # how long the last one took
    tail_s: float = 0.0  # how long the tail takes to replay
    rows_behind: bool = False  # some workers' rows are yet to be written


class Hosted:
    """One project's engine, and what it has done since the last write."""

    def __init__(self, engine: Project, head: Head | None = None) -> None:
        """Without a head, nothing is stored of the project."""
        self.engine = engine
        self.head = head or Head(model=MODEL)
        self.is_blank = head is None  # it has had nothing but refreshes
        self.used_at = time.monotonic()
        self.size = engine.nbytes  # as of the last write
        self.last_erased: list[str] = []  # every spelling that the latest erasure covered
        self._is_whole = False  # the next write replaces the snapshot and every row
        self._counts_on = head is None and engine.events > 0
        self._updater = QueueUpdater(engine, written=head is not None and not engine.rebuilt)
        self._rows = WorkerRows()
        self._paused_at = 0.0
        self._checksums: dict[str, bytes] = {}  # of the tables' pages
        self._start_write()

    def _start_write(self) -> None:
        self._write = ProjectWrite(project=self.engine.name, head=b"")
        self._tail: list[bytes | None] = []
        self._outputs: list[Output] = []
        self._events: list[Event] = []
        self._refused: list[Event] = []

    @classmethod
    def load(cls, name: str, saved: Saved, store: Store) -> Self:
        """Return a stored project. If another version fitted it, it has rows to write at once."""
        hosted = cls(restore(name, saved), msgspec.msgpack.decode(saved.head, type=Head))
        if hosted.engine.rebuilt:
            if saved.tail:  # what the tail led to is in the rows alone
                workers = store.workers_by_name(name, limit=2**31 - 1)
                hosted.engine.adopt(workers, store.open_alerts(name))
            hosted._is_whole = True
            hosted._take(hosted.engine.apply_many([]).outputs)
        elif hosted.head.rows_behind:
            hosted._rows = WorkerRows(hosted.engine.worker_names())
        return hosted

    def replace_stored(self) -> None:
        """Have the next write stand in for all that is stored. Call it before the first event."""
        self._write.emptied = self._is_whole = True

    def drop_outputs(self) -> None:
        """Publish nothing of what has been applied so far, except the rows that it led to."""
        self._outputs, self._events, self._refused = [], [], []

    def apply(self, entries: list[Entry]) -> tuple[int, list[tuple[Record, str]]]:
        """Return how many events changed the project, and the bad ones, which leave no trace.

        An erasure or a deletion must come alone.
        """
        started = time.perf_counter()
        events = [event for event, _ in entries]
        merged = self.engine.policy.merge.workers
        applied = self.engine.apply_many(events)
        refused = [(entries[place][1], str(error)) for place, error in applied.refused]
        if refused:
            bad = {place for place, _ in applied.refused}
            self._refused += (events[place] for place in bad)
            entries = [entry for place, entry in enumerate(entries) if place not in bad]
            events = [event for event, _ in entries]
        if not self._is_whole:
            self._tail += [record.value for _, record in entries]
        self._events += events
        self._take(applied.outputs)
        kinds = set(map(type, events))
        if DeleteProject in kinds:
            self._delete()
        elif kinds - {Refresh}:
            self.is_blank = False
            # A retraction can arrive after a project was deleted, and must not bring it back.
            self.head.listed |= bool(kinds - {Refresh, Retract})
        if events and type(events[0]) is Erase:
            self._erase(events[0].worker, merged)
        elapsed_s = time.perf_counter() - started
        self.head.tail_s += elapsed_s + _DECODE_S * len(events)
        if elapsed_s >= _PAUSE_S:
            self._paused_at = time.monotonic()
        return applied.changed, refused

    def write(self, backlog: int = 0) -> tuple[ProjectWrite | None, list[Output]]:
        """Return what has changed since the last write, and what is to be published.

        Behind a `backlog` of many events, less is done for each.
        """
        self.used_at = time.monotonic()
        write, outputs, head = self._write, self._outputs, self.head
        if self.is_blank or not (self._tail or self._is_whole or self._refused or head.rows_behind):
            self._start_write()
            return write if write.deleted or write.emptied else None, outputs
        if head.listed:
            self._add_rows(write, outputs, backlog)
        head.tail_events += len(self._tail)
        longest_s = min(max(MIN_TAIL_S, _TAIL_PER_SNAPSHOT * head.snapshot_s), MAX_TAIL_S)
        # A tail would keep the names that were to be forgotten.
        forgets = write.erased or write.deleted
        # A tail alone would start the count of events, and so the alerts' ids, from zero.
        follows_deletion = self._counts_on and not head.digests
        # Straight after a refit, the labels that it held up would wait for both.
        is_calm = self.used_at - self._paused_at >= _CALM_S
        is_due = head.tail_s >= (longest_s if is_calm else min(2 * longest_s, MAX_TAIL_S))
        if self._is_whole or forgets or follows_deletion or is_due:
            write.pages = self._snapshot()
        elif self._tail:
            write.tail = zstandard.compress(msgspec.msgpack.encode(self._tail), 1)
        write.head = msgspec.msgpack.encode(head)
        self._is_whole = False
        self._start_write()
        return write, outputs

    def is_worth_a_snapshot(self) -> bool:
        """Say whether the stored tail would slow the next load down."""
        return self.head.tail_s > _SHORT_TAIL_S

    def checkpoint(self) -> ProjectWrite:
        """Return a write that folds the stored tail into the snapshot, so loading is quick."""
        pages, name = self._snapshot(), self.engine.name
        return ProjectWrite(project=name, head=msgspec.msgpack.encode(self.head), pages=pages)

    def _take(self, outputs: list[Output]) -> None:
        self._outputs += outputs
        for output in outputs:
            if type(output) is Alert:
                self.head.alerts += 1
                self._write.alerts.append((self.head.alerts, output))
            elif type(output) is ItemRemoved:
                self._write.removed.append((output.item, output.view))

    def _erase(self, worker: str, merged: Mapping[str, str]) -> None:
        write, final = self._write, merged.get(worker, worker)
        spellings = {worker, final, *(other for other, name in merged.items() if name == final)}
        # A spelling that had labels before it was merged may be a worker of its own.
        self.last_erased = names = sorted(spellings.difference(self.engine.worker_names()))
        write.erased += names
        for name in names:
            self._rows.behind.pop(name, None)
        write.alerts = [(n, kept) for n, a in write.alerts if (kept := alert_without(a, names))]

    def _delete(self) -> None:
        self._write = ProjectWrite(project=self.engine.name, head=b"", deleted=True)
        self.head = Head(model=MODEL, snapshots=self.head.snapshots)
        self.is_blank = self._counts_on = True
        self._rows = WorkerRows()
        self._updater = QueueUpdater(self.engine, written=False)
        self._events = []
        self._refused = []

    def _add_rows(self, write: ProjectWrite, outputs: list[Output], backlog: int) -> None:
        engine = self.engine
        rows, events = self._rows, len(self._events)
        changes = (
            engine.take_changes() if self._is_whole else rows.take(engine, events, outputs, backlog)
        )
        write.workers, write.consensus = changes.workers, changes.consensus
        self.head.rows_behind = bool(rows.behind)
        if self._is_whole:
            outputs += [*write.workers, *write.consensus]
        else:
            write.moved = {(row.item, row.view) for row in outputs if type(row) is Consensus}
        write.summary = summary = engine.summary()
        write.tasks = self._updater.write(self._events, outputs, summary, self._refused)
        if write.alerts or write.erased or self._is_whole:
            write.open_alerts = [alert.id for alert in engine.alerts()]
        self.size = engine.nbytes

    def _snapshot(self) -> dict[str, bytes | None]:
        head, started = self.head, time.perf_counter()
        stored, head.digests = head.digests, {}
        changed: dict[str, bytes | None] = {}
        for name, page in self.engine.pages():
            if isinstance(page, TablePage) and not self._has_changed(name, page) and name in stored:
                head.digests[name] = stored[name]
                continue
            content = bytes(page)
            digest = head.digests[name] = hashlib.sha256(content).digest()[:16]
            if digest != stored.get(name):
                changed[name] = zstandard.compress(content, 1)
        head.model, head.tail_events, head.tail_s = MODEL, 0, 0.0
        head.snapshots, head.snapshot_s = head.snapshots + 1, time.perf_counter() - started
        return changed | dict.fromkeys(stored.keys() - head.digests.keys())

    def _has_changed(self, name: str, page: TablePage) -> bool:
        """Compare rows with the last snapshot's, at a tenth of the cost of encoding them."""
        before, self._checksums[name] = self._checksums.get(name), xxh3_128_digest(page.rows.data)
        return before != self._checksums[name]


def restore(name: str, saved: Saved) -> Project:
    """Return the engine that a stored project stands for. Damage raises any kind of error."""
    head = msgspec.msgpack.decode(saved.head, type=Head)
    pages = {key: zstandard.decompress(page) for key, page in saved.pages.items()}
    if {key: hashlib.sha256(page).digest()[:16] for key, page in pages.items()} != head.digests:
        raise ValueError("a page of the snapshot is missing or has changed")
    values = list(_values(saved.tail))
    if len(values) != head.tail_events:
        raise ValueError("part of the events that follow the snapshot is missing")
    try:
        return Project.restore(pages, _events(values), name=name, rebuild=head.model != MODEL)
    except NewerFormat as error:
        raise UnusableStore(f"project {name!r}: {error}") from None


def replay(engine: Project, chunks: list[bytes]) -> None:
    """Apply chunks of a stored tail."""
    engine.apply_many(_events(list(_values(chunks))))


def _values(chunks: list[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        yield from msgspec.msgpack.decode(zstandard.decompress(chunk), type=list[bytes])


def _events(values: list[bytes]) -> list[Event]:
    events = []
    for value in values:
        with suppress(BadEvent):  # another version accepted it
            events.append(decode_event(value))
    return events
