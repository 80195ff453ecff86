"""Read-only copies of projects, for the questions that the store keeps no rows for."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec
from fastapi import HTTPException

from streamer.core.api.fields import shown
from streamer.core.project import Project
from streamer.runtime.hosted import replay, restore
from streamer.store.base import Saved, Store, StoreError

MAX_COPIES = 4
MAX_READERS = 16  # of the server's 40 threads, so that a lookup always finds one
IDLE_S = 600.0
SWEEP_S = 5.0

T = TypeVar("T")

_logger = logging.getLogger(__name__)


@dataclass
class _Copy:
    """A project as of a snapshot, and some chunks of its tail."""

    engine: Project | None = None
    snapshot: object = None
    chunks: int = 0
    used_at: float = field(default_factory=time.monotonic)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Inspector:
    """Keeps the projects that were last asked about, and brings one up to date for each question.

    An erasure or a deletion always writes a new snapshot. A copy of an older snapshot is never
    read again, and leaves memory within SWEEP_S even if nobody asks.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self._copies: dict[str, _Copy] = {}  # least recently used first
        self._lock = threading.Lock()
        self._readers = threading.BoundedSemaphore(MAX_READERS)
        self._sweeping = False

    def read(self, project: str, question: Callable[[Project], T]) -> T:
        """Return what `question` makes of the project as last committed; raise 404 or 503.

        It blocks, so call it from a thread. `question` must apply no event, and must return
        values rather than iterators: the copy moves on once it has returned.
        """
        if not self._readers.acquire(blocking=False):
            busy = "too many requests are waiting for votes or reviews; send the same one again"
            raise HTTPException(503, busy, {"Retry-After": "1"})
        try:
            if self.store.summary(project) is None:
                raise _unknown(project)
            copy = self._copy_of(project)
            with copy.lock:
                return question(self._current(project, copy))
        finally:
            self._readers.release()

    def held(self) -> list[str]:
        """Return the projects that are in memory."""
        with self._lock:
            return list(self._copies)

    def clear(self) -> None:
        """Let go of every copy, so that no later sweep reads a store that has been closed."""
        with self._lock:
            self._copies.clear()

    def sweep(self) -> None:
        """Let go of the copies that are idle, or whose snapshot has been replaced."""
        with self._lock:
            copies = list(self._copies.items())
        for name, copy in copies:
            if not copy.lock.acquire(blocking=False):
                continue
            try:
                if time.monotonic() - copy.used_at > IDLE_S or self._news(name, copy) is None:
                    with self._lock:
                        self._copies.pop(name, None)
            finally:
                copy.lock.release()

    def _copy_of(self, project: str) -> _Copy:
        with self._lock:
            copy = self._copies[project] = self._copies.pop(project, _Copy())
            copy.used_at = time.monotonic()
            if len(self._copies) > MAX_COPIES:
                del self._copies[next(iter(self._copies))]
            if not self._sweeping:
                self._sweeping = True
                threading.Thread(target=self._keep_sweeping, name="inspector", daemon=True).start()
        return copy

    def _current(self, name: str, copy: _Copy) -> Project:
        news = self._news(name, copy)
        engine, copy.engine = copy.engine, None  # an error must not leave half a tail applied
        if engine and news:
            replay(engine, news.tail)
            copy.chunks += len(news.tail)
        elif saved := self.store.saved(name):
            del engine  # or both would be in memory at once
            engine = _restored(name, saved)
            copy.snapshot, copy.chunks = _snapshot_of(saved), len(saved.tail)
        else:
            raise _unknown(name)
        copy.engine = engine
        return engine

    def _news(self, name: str, copy: _Copy) -> Saved | None:
        """Return the tail that a copy lacks, or None if it must be restored afresh."""
        saved = self.store.saved(name, copy.chunks) if copy.engine else None
        return saved if saved and _snapshot_of(saved) == copy.snapshot else None

    def _keep_sweeping(self) -> None:
        while True:
            time.sleep(SWEEP_S)
            with suppress(StoreError):
                self.sweep()
            with self._lock:
                if not self._copies:
                    self._sweeping = False
                    return


def _restored(name: str, saved: Saved) -> Project:
    try:
        return restore(name, saved)
    except Exception as error:  # damage raises any kind
        _logger.warning("project %s cannot be read: %s", shown(name), type(error).__name__)
        cause = f"the stored state of project {shown(name)} cannot be read"
        raise HTTPException(503, f"{cause}; it needs streamer rebuild, or an upgrade") from None


def _snapshot_of(saved: Saved) -> object:
    head = msgspec.msgpack.decode(saved.head)
    return head.get("digests"), head.get("snapshots")


def _unknown(project: str) -> HTTPException:
    return HTTPException(404, f"there is no project {shown(project)}")
