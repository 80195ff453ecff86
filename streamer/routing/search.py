"""Find the free items in a project's lanes, best first, without reading the lanes whole."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from math import inf
from random import Random

from streamer.routing.queues import Entry, Lane, Page, TaskQueues
from streamer.routing.sampling import draw_systems, start_of

_SIZES = (16, 64, 256, 1_024)  # of one search's scans of a lane, in turn
_PATIENCE = 3  # scans of a better lane, before an item of the same priority will do
_MAX_PASSED = 24  # free items of a lane that do not suit, before all other lanes come first
_MAX_CURSORS = 100_000


class SearchCursors:
    """Where each worker's last search of a lane had come to.

    A fast worker's own items fill the start of a lane while they wait for others. A cursor
    jumps over them. It only saves time, so each process keeps its own, under a hash of the names.
    """

    def __init__(self) -> None:
        self._entries: dict[int, Entry | None] = {}

    def get(self, key: int) -> Entry | None:
        """Return a cursor, if there is one."""
        return self._entries.get(key)

    def set(self, key: int, entry: Entry | None) -> None:
        """Move a cursor."""
        if len(self._entries) >= _MAX_CURSORS:
            self._entries = {}
        self._entries[key] = entry


@dataclass
class _Reader:
    """One search's way through one lane."""

    lane: Lane
    free: deque[Entry]
    end: Entry | None
    scans: int = 1
    passed: int = 0
    jumped_from: Entry | None = None

    def rank(self) -> tuple[bool, float, bool]:
        """Return what sorts the most promising lane first."""
        if self.lane is Lane.SAMPLE:  # only items without a priority are sampled
            return False, 0.0, False
        entry = self.free[0] if self.free else self.end
        is_slow = not self.free and self.scans >= _PATIENCE
        return self.passed >= _MAX_PASSED, -entry.priority if entry else inf, is_slow


@dataclass
class Search:
    """One request's search. `lanes` is in the order that suits the worker."""

    queues: TaskQueues
    project: str
    worker: str
    lanes: Sequence[Lane]
    min_labels: int
    now: float
    cursors: SearchCursors
    random: Random

    def __iter__(self) -> Iterator[Entry]:
        """Yield each free item: by priority, then by lane."""
        first = self._scan(dict.fromkeys(self.lanes), _SIZES[0])
        readers = [
            _Reader(lane, deque(page.free), page.end)
            for lane, page in zip(self.lanes, first, strict=True)
        ]
        while readers := [reader for reader in readers if reader.free or reader.end]:
            best = self._reader = min(readers, key=_Reader.rank)
            if best.lane is Lane.SAMPLE:
                yield from self._sample()
                readers.remove(best)
            elif best.free:
                yield best.free.popleft()
            else:
                self._read_on(best)

    def pass_over(self, entry: Entry) -> None:
        """Take note that the last item does not suit, so that a later search goes on from it."""
        self._reader.passed += 1
        if self._reader.scans > 1:
            self.cursors.set(self._key(entry.lane), entry)

    def _sample(self) -> Iterator[Entry]:
        """Draw a system by its weight, and yield its items in their shuffled order; and so on."""
        for system in draw_systems(self.queues.weights(), self.random):
            key, start = hash((self.project, system, self.worker)), start_of(system)
            cursor = self.cursors.get(key)
            for after in (cursor, start) if cursor else (start,):
                for entry in self._run(after, start.priority - 1):
                    self.cursors.set(key, entry)
                    yield entry

    def _run(self, after: Entry | None, floor: float) -> Iterator[Entry]:
        """Yield the sample's free items after an entry, while their priority is above `floor`."""
        for size in chain(_SIZES, repeat(_SIZES[-1])):
            if after is None or after.priority <= floor:
                return
            [page] = self._scan({Lane.SAMPLE: after}, size)
            yield from (entry for entry in page.free if entry.priority > floor)
            after = page.end

    def _key(self, lane: Lane) -> int:
        # Reservations fill the start of the fresh lane, and they do so for every worker alike.
        return hash((self.project, lane, lane is Lane.FRESH or self.worker))

    def _read_on(self, reader: _Reader) -> None:
        key, start = self._key(reader.lane), reader.end
        if start and reader.scans == 1:
            cursor = self.cursors.get(key)
            if cursor and cursor.priority == start.priority and cursor.item > start.item:
                reader.jumped_from, start = start, cursor
        [found] = self._scan({reader.lane: start}, _SIZES[min(reader.scans, len(_SIZES) - 1)])
        free, end = found.free, found.end
        if (back := reader.jumped_from) and (end is None or end.priority < back.priority):
            # What was jumped over comes before anything of a lower priority.
            free = [entry for entry in free if entry.priority == back.priority]
            reader.jumped_from, end = None, back
        reader.free.extend(free)
        reader.end, reader.scans = end, reader.scans + 1
        self.cursors.set(key, free[0] if free else end)

    def _scan(self, after: dict[Lane, Entry | None], size: int) -> list[Page]:
        return self.queues.scan(self.worker, after, self.min_labels, size, self.now)
