"""One project's turn: its events go through the engine in slices, until the time is up."""

import time
from collections import deque
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from itertools import islice

from streamer.core.api.events import (
    DeclareView,
    DeleteProject,
    Erase,
    Label,
    Override,
    Refresh,
    SetPolicy,
)
from streamer.core.api.outputs import Output
from streamer.log.base import Record
from streamer.runtime.backlog import Entry
from streamer.runtime.hosted import Hosted
from streamer.runtime.marks import Marks, digest
from streamer.store.base import ProjectWrite

OVERTAKEN = "it was forwarded from another partition, and a later removal covers it"

_ALONE = frozenset({SetPolicy, DeclareView, Override, Refresh, Erase, DeleteProject})  # may refit
_SLICE_S = 0.04
_FIRST_SLICE, _LARGEST_SLICE = 128, 4_096  # events
_NEW_WORKERS = 500  # in one turn; the cost of a worker's first record comes after the turn


@dataclass
class Outcome:
    """What one project made of its turn."""

    write: ProjectWrite | None = None
    outputs: list[Output] = field(default_factory=list)
    marks: dict[bytes, bytes] = field(default_factory=dict)
    taken: list[Entry] = field(default_factory=list)  # from the queue
    rejected: list[tuple[Record, str]] = field(default_factory=list)
    labels: int = 0
    refits_s: list[float] = field(default_factory=list)
    unrefreshed: bool | None = None  # None if nothing changed


class Runner:
    """Drives a hosted project, and learns how many of its events fit in a slice."""

    def __init__(self, hosted: Hosted) -> None:
        self.hosted = hosted
        self.refit_s = 0.0  # how long the last one took
        self._slice = _FIRST_SLICE
        self._workers: set[int] = set()  # hashes, since a name may be erased

    def run(
        self,
        queue: deque[Entry],
        marks: Marks,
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
            entries = _take_slice(queue, 1 if stops else min(self._slice, limit))
            outcome.taken += entries
            self._apply(entries, marks, outcome)
            crowded = len(self._workers) - known >= _NEW_WORKERS
            if is_over and (crowded or is_over(len(outcome.taken))):
                return

    def finish(self, marks: Marks, outcome: Outcome) -> Outcome:
        """Add to the outcome what is to be stored and published."""
        hosted = self.hosted
        outcome.write, outcome.outputs = hosted.write()
        outcome.marks = dict(marks.new)
        if hosted.is_blank and hosted.engine.events:
            outcome.marks[count_key(hosted.engine.name)] = b"%d" % hosted.engine.events
        if not hosted.head.listed:
            outcome.unrefreshed = False
        return outcome

    def _apply(self, entries: list[Entry], marks: Marks, outcome: Outcome) -> None:
        is_full, engine = len(entries) == self._slice, self.hosted.engine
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
        elif changed:
            outcome.unrefreshed = True
        if engine.refits > refits:
            self.refit_s = elapsed_s
            outcome.refits_s.append(elapsed_s)
        if elapsed_s > 2 * _SLICE_S and len(entries) > 1:
            self._slice = max(1, self._slice // 2)
        elif elapsed_s < _SLICE_S / 2 and is_full:
            self._slice = min(2 * self._slice, _LARGEST_SLICE)


def count_key(project: str) -> bytes:
    """Return the mark that carries a deleted project's count of events, so no id is used twice."""
    return digest(None, project)


def _take_slice(queue: deque[Entry], most: int) -> list[Entry]:
    if type(queue[0][0]) in _ALONE:
        return [queue.popleft()]
    ends = (n for n, entry in enumerate(islice(queue, most)) if type(entry[0]) in _ALONE)
    return [queue.popleft() for _ in range(next(ends, min(most, len(queue))))]
