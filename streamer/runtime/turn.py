"""One project's turn: its events go through the engine in slices, until the time is up."""

import time
from collections import deque
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from itertools import islice

from streamer.core.api.events import (
    DeleteProject,
    Dropped,
    Erase,
    Gold,
    Item,
    Label,
    Prior,
    Refresh,
    Retract,
    Ruling,
)
from streamer.core.api.outputs import Output
from streamer.core.api.teams import TeamWork
from streamer.log.base import Record
from streamer.runtime.backlog import Entry
from streamer.runtime.hosted import Hosted
from streamer.runtime.marks import Tombstones, digest
from streamer.store.base import ProjectWrite

OVERTAKEN = "it was forwarded from another partition, and a later removal covers it"

# Any other event may refit, so it is a slice of its own.
_BATCHED = frozenset({Label, Gold, Item, Ruling, Prior, Retract, Dropped})
_REMOVALS = (Erase, DeleteProject)
_SLICE_S = 0.02
_LARGEST_SLICE = 4_096  # events
_FIRST_SLICE_BYTES = 8_192
_MOST_GROWTH = 4  # from one slice to the next
_PAUSE_PER_TEAM_COUNT = 200  # it goes over every vote, so it gets this small a part of the time
_NEW_WORKERS = 500  # in one turn; the cost of a worker's first record comes after the turn


@dataclass
class Outcome:
    """What one project made of its turn."""

    write: ProjectWrite | None = None
    outputs: list[Output] = field(default_factory=list)
    marks: dict[bytes, bytes] = field(default_factory=dict)
    taken: list[Entry] = field(default_factory=list)  # from the queue
    rejected: list[tuple[Record, str]] = field(default_factory=list)
    removals: list[tuple[int, list[str] | None]] = field(default_factory=list)  # see `Log.redact`
    teams: list[TeamWork] | None = None  # None if they were not counted
    labels: int = 0
    refits_s: list[float] = field(default_factory=list)
    unrefreshed: bool | None = None  # None if nothing changed


class Slicer:
    """Cuts a queue into slices that each take about _SLICE_S.

    The engine cannot be interrupted, and one event may cost a million times what another does. So
    the number that fit is learned apart for each type, view and order of size, starting small.
    """

    def __init__(self) -> None:
        self._fit: dict[object, int] = {}
        self._taken: dict[object, int] = {}

    def take(self, queue: deque[Entry], most: int) -> list[Entry]:
        """Remove the next slice from the queue, and return it."""
        fit = self._fit
        taken: dict[object, int] = {}
        for event, record in islice(queue, min(most, _LARGEST_SLICE)):
            size = len(record.value or b"").bit_length()
            sort = event.view if type(event) is Label else type(event), size
            count = taken.get(sort, 0)
            if (
                count >= (fit.get(sort) or max(1, _FIRST_SLICE_BYTES >> size))
                or type(event) not in _BATCHED
            ):
                break
            taken[sort] = count + 1
        self._taken = taken
        return [queue.popleft() for _ in range(sum(taken.values()) or 1)]

    def learn(self, elapsed_s: float) -> None:
        """Note how long the last slice took."""
        growth = min(_SLICE_S / max(elapsed_s, 1e-9), _MOST_GROWTH)
        for sort, count in self._taken.items():
            least = self._fit.get(sort, count) if growth >= 1 else 1
            self._fit[sort] = max(least, int(count * growth))


class Runner:
    """Drives a hosted project through its events."""

    def __init__(self, hosted: Hosted) -> None:
        self.hosted = hosted
        self.refit_s = 0.0  # how long the last one took
        self._slicer = Slicer()
        self._teams_due_at = 0.0
        self._workers: set[int] = set()  # hashes, since a name may be erased

    def run(
        self,
        queue: deque[Entry],
        marks: Tombstones,
        outcome: Outcome,
        is_over: Callable[[int], bool] | None = None,
        limit: int = _LARGEST_SLICE,
        stops: Container[int] = (),
    ) -> None:
        """Apply slices until `is_over`, given how many events were taken, or else all of them.

        A slice has at most `limit` events. The run ends before an offset that is in `stops`.
        """
        known = len(self._workers)
        while queue and queue[0][1].offset not in stops:
            entries = self._slicer.take(queue, 1 if stops else limit)
            outcome.taken += entries
            self._apply(entries, marks, outcome)
            crowded = len(self._workers) - known >= _NEW_WORKERS
            # The events that a removal takes out of the log must be in the store by then.
            before_removal = queue and type(queue[0][0]) in _REMOVALS and not outcome.removals
            if is_over and (crowded or before_removal or is_over(len(outcome.taken))):
                return

    def finish(self, marks: Tombstones, outcome: Outcome, backlog: int = 0) -> Outcome:
        """Add to the outcome what is to be stored and published."""
        hosted = self.hosted
        outcome.write, outcome.outputs = hosted.write(backlog)
        outcome.marks = dict(marks.new)
        if hosted.is_blank and hosted.engine.events:
            outcome.marks[count_key(hosted.engine.name)] = b"%d" % hosted.engine.events
        if outcome.write and (summary := outcome.write.summary):
            is_due = outcome.unrefreshed is False or time.monotonic() >= self._teams_due_at
            if not summary.teams:
                outcome.teams = []
            elif is_due or outcome.removals:
                started = time.monotonic()
                outcome.teams = hosted.engine.work().teams
                self._teams_due_at = started + _PAUSE_PER_TEAM_COUNT * (time.monotonic() - started)
        if not hosted.head.listed:
            outcome.unrefreshed = False
        return outcome

    def _apply(self, entries: list[Entry], marks: Tombstones, outcome: Outcome) -> None:
        engine, policy = self.hosted.engine, self.hosted.engine.policy
        entries, late = marks.screen(entries)
        # Without the value, which holds what was to be removed.
        outcome.rejected += [
            (Record(r.offset, None, r.appended_at, r.origin), OVERTAKEN) for r in late
        ]
        refits, started = engine.refits, time.perf_counter()
        changed, refused = self.hosted.apply(entries)
        elapsed_s = time.perf_counter() - started
        outcome.rejected += refused
        bad = {record.offset for record, _ in refused}
        workers = [e.worker for e, r in entries if type(e) is Label and r.offset not in bad]
        outcome.labels += len(workers)
        self._workers.update(map(hash, workers))
        if entries and type(entries[0][0]) is Refresh:
            outcome.unrefreshed = False
            if self.hosted.is_blank and engine.events > 1:  # it crossed the project's deletion
                outcome.removals.append((entries[0][1].offset, []))
        elif changed:
            outcome.unrefreshed = True
        if engine.refits > refits:
            self.refit_s = elapsed_s
            outcome.refits_s.append(elapsed_s)
        if entries and (kind := type(entries[0][0])) in _REMOVALS:
            names = self.hosted.last_erased if kind is Erase else None
            outcome.removals.append((entries[0][1].offset, names))
        self._slicer.learn(elapsed_s)
        if engine.policy is not policy:  # a view may be on another scale
            self._slicer = Slicer()


def count_key(project: str) -> bytes:
    """Return the mark that carries a deleted project's count of events, so no id is used twice."""
    return digest(None, project)
