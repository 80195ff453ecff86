"""A project in memory, and its stored form: snapshot pages plus a tail of later events."""

import hashlib
import time
from contextlib import suppress

import msgspec
import zstandard
from msgspec import Struct

from streamer.core.api.events import DeleteProject, Erase, Event, Refresh, Retract
from streamer.core.api.fields import BadEvent
from streamer.core.api.outputs import Alert, Consensus, ItemRemoved, Output
from streamer.core.project import Project
from streamer.core.snapshot import NewerFormat
from streamer.formats.wire import decode_event
from streamer.store.base import ProjectWrite, Saved, UnusableStore

MIN_TAIL_EVENTS = 10_000
LABELS_PER_TAIL_EVENT = 50  # more would shorten a takeover, at the cost of more snapshots


class Head(Struct):
    """What is stored about a project beside its pages and its tail."""

    digests: dict[str, bytes] = {}  # of the stored pages
    tail_events: int = 0
    alerts: int = 0  # ever raised or resolved
    listed: bool = False


class Hosted:
    """One project's engine, and what it has done since the last commit."""

    def __init__(self, name: str, saved: Saved | None) -> None:
        self.name = name
        self.head = msgspec.msgpack.decode(saved.head, type=Head) if saved else Head()
        self.engine = restore(name, saved) if saved else Project(name)
        self.used_at = time.monotonic()
        self.refit_s = 0.0  # how long the last one took
        self._tail: list[bytes] = []
        self._erased: list[str] = []
        self._deleted = False

    def apply(self, event: Event, value: bytes) -> list[Output]:
        """Apply an event, which `value` spells. BadEvent leaves no trace.

        An erasure or a deletion must be the only event between two writes.
        """
        outputs = self.engine.apply(event)
        self._tail.append(value)
        if type(event) is Erase:
            self._erased.append(event.worker)
        elif type(event) is DeleteProject:
            self.head.listed, self.head.digests, self._deleted = False, {}, True
        elif type(event) is not Refresh and type(event) is not Retract:
            # Those can arrive after a project was deleted, and must not bring it back.
            self.head.listed = True
        return outputs

    def write(self, outputs: list[Output]) -> ProjectWrite | None:
        """Return what the events since the last write, which gave these outputs, change."""
        self.used_at = time.monotonic()
        if not self._tail:
            return None
        write = ProjectWrite(
            project=self.name, head=b"", erased=self._erased, deleted=self._deleted
        )
        if self.head.listed:
            write.moved = set()
            for output in outputs:
                if type(output) is Consensus:
                    write.moved.add((output.item, output.view))
                elif type(output) is Alert and output.worker not in write.erased:
                    self.head.alerts += 1
                    write.alerts.append((self.head.alerts, output))
                elif type(output) is ItemRemoved:
                    write.removed.append((output.item, output.view))
            changes = self.engine.take_changes()
            write.workers, write.consensus = changes.workers, changes.consensus
            write.summary = self.engine.summary()
            if write.alerts or write.erased:
                write.open_alerts = [alert.id for alert in self.engine.alerts()]
        self.head.tail_events += len(self._tail)
        longest = max(MIN_TAIL_EVENTS, self.engine.labels // LABELS_PER_TAIL_EVENT)
        # A tail would keep the names that were to be forgotten.
        if self.head.tail_events >= longest or write.erased or write.deleted:
            write.pages = self._snapshot()
        else:
            write.tail = zstandard.compress(msgspec.msgpack.encode(self._tail), 1)
        self._tail, self._erased, self._deleted = [], [], False
        write.head = msgspec.msgpack.encode(self.head)
        return write

    def checkpoint(self) -> ProjectWrite:
        """Return a write that folds the stored tail into the snapshot, so loading is quick."""
        pages = self._snapshot()
        return ProjectWrite(project=self.name, head=msgspec.msgpack.encode(self.head), pages=pages)

    def _snapshot(self) -> dict[str, bytes | None]:
        stored, self.head.digests = self.head.digests, {}
        changed: dict[str, bytes | None] = {}
        for name, page in self.engine.snapshot().items():
            digest = self.head.digests[name] = hashlib.sha256(page).digest()[:16]
            if digest != stored.get(name):
                changed[name] = zstandard.compress(page, 1)
        self.head.tail_events = 0
        return changed | dict.fromkeys(stored.keys() - self.head.digests.keys())


def restore(name: str, saved: Saved) -> Project:
    """Return the engine that a stored project stands for."""
    pages = {key: zstandard.decompress(page) for key, page in saved.pages.items()}
    try:
        engine = Project.restore(pages) if pages else Project(name)
    except NewerFormat as error:
        raise UnusableStore(f"project {name!r}: {error}") from None
    replay(engine, saved.tail)
    if saved.tail:
        engine.take_changes()  # the store already has them
    return engine


def replay(engine: Project, chunks: list[bytes]) -> None:
    """Apply chunks of a stored tail."""
    for chunk in chunks:
        for value in msgspec.msgpack.decode(zstandard.decompress(chunk)):
            with suppress(BadEvent):  # another version accepted it
                engine.apply(decode_event(value))
