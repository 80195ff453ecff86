"""The projects of one partition: loaded when needed, and kept from harming each other."""

import logging
import time
from dataclasses import dataclass, field

from streamer.core.api.events import DeleteProject, Erase, Event, Label, Refresh, SetPolicy
from streamer.core.api.fields import BadEvent
from streamer.core.api.outputs import Output
from streamer.log.base import Record
from streamer.runtime.hosted import Hosted
from streamer.runtime.metrics import Metrics
from streamer.store.base import Lease, ProjectWrite, StoreError, UnusableStore

Entry = tuple[Event, Record]

MAX_IN_MEMORY = 500  # projects, per partition
_FAILURES_TO_REST = 3
_REST_S = 60.0
_REPAIRS = (SetPolicy, Erase, DeleteProject)
_RESTING = "the project is resting after internal errors; the service's log has them"

logger = logging.getLogger(__name__)


@dataclass
class Outcome:
    """What one project made of its share of a batch."""

    write: ProjectWrite | None = None
    outputs: list[Output] = field(default_factory=list)
    rejected: list[tuple[Record, str]] = field(default_factory=list)
    labels: int = 0
    engine_s: float = 0.0  # spent applying the events
    unrefreshed: bool | None = None  # None if nothing changed


class _Crash(Exception):
    """The engine raised something other than BadEvent at this record."""

    def __init__(self, record: Record) -> None:
        self.offset = record.offset


class Tenants:
    """Applies events to projects. An error inside one project rejects only that project's events.

    After such an error the project is loaded again, which takes time from its neighbours. So a
    project that fails three times in a minute rests until that minute is over.
    """

    def __init__(self, lease: Lease, metrics: Metrics) -> None:
        self.hosted: dict[str, Hosted] = {}  # least recently used first
        self._lease = lease
        self._metrics = metrics
        self._failed_at: dict[str, list[float]] = {}

    def apply(self, name: str, entries: list[Entry]) -> Outcome:
        """Apply a project's events in order. The outcome must be committed before the next."""
        refused: dict[int, str] = {}  # reasons, by offset
        while True:
            if self._is_resting(name):
                last = max(refused, default=-1)
                for event, record in entries:
                    if record.offset > last and not isinstance(event, _REPAIRS):
                        refused[record.offset] = _RESTING
                if len(refused) == len(entries):
                    return Outcome(rejected=[(r, refused[r.offset]) for _, r in entries])
            try:
                return self._attempt(name, entries, refused)
            except (StoreError, UnusableStore):
                raise
            except Exception as error:
                logger.exception("project %r failed", name)
                self.hosted.pop(name, None)
                reason = f"internal error ({type(error.__cause__ or error).__name__})"
                failed_at = self._failed_at.setdefault(name, [])
                if not isinstance(error, _Crash):  # no one event is to blame
                    failed_at += [time.monotonic()] * _FAILURES_TO_REST
                    return Outcome(rejected=[(record, reason) for _, record in entries])
                failed_at.append(time.monotonic())
                refused[error.offset] = reason

    def resting(self) -> int:
        """Return how many projects are resting."""
        return sum(map(self._is_resting, list(self._failed_at)))

    def unload(self, idle_s: float) -> None:
        """Let go of projects that have been idle this long. The store has all of their state."""
        for name, hosted in list(self.hosted.items()):
            if len(self.hosted) <= MAX_IN_MEMORY and time.monotonic() - hosted.used_at < idle_s:
                break
            del self.hosted[name]

    def _is_resting(self, name: str) -> bool:
        since = time.monotonic() - _REST_S
        recent = [at for at in self._failed_at.pop(name, ()) if at > since]
        if recent:
            self._failed_at[name] = recent
        return len(recent) >= _FAILURES_TO_REST

    def _attempt(self, name: str, entries: list[Entry], refused: dict[int, str]) -> Outcome:
        hosted = self.hosted.pop(name) if name in self.hosted else self._load(name)
        self.hosted[name] = hosted
        engine, outcome = hosted.engine, Outcome()
        events, refits, began = engine.events, engine.refits, time.perf_counter()
        for event, record in entries:
            if refused and record.offset in refused:
                outcome.rejected.append((record, refused[record.offset]))
                continue
            started = time.perf_counter()
            try:
                outcome.outputs += hosted.apply(event, record.value or b"")
            except BadEvent as error:
                outcome.rejected.append((record, str(error)))
                continue
            except Exception as error:
                raise _Crash(record) from error
            outcome.labels += type(event) is Label
            if engine.events != events or type(event) is Refresh:
                events, outcome.unrefreshed = engine.events, type(event) is not Refresh
            if engine.refits != refits:
                refits, hosted.refit_s = engine.refits, time.perf_counter() - started
                self._metrics.refit(hosted.refit_s)
        outcome.engine_s = time.perf_counter() - began
        if not hosted.head.listed:
            outcome.unrefreshed = False
        outcome.write = hosted.write(outcome.outputs)
        return outcome

    def _load(self, name: str) -> Hosted:
        started = time.perf_counter()
        saved = self._lease.load(name)
        hosted = Hosted(name, saved)
        if saved:
            self._metrics.loaded(time.perf_counter() - started)
        return hosted
