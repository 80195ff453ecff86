"""Find the free items in a project's lanes, best first, without reading the lanes whole."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf

from streamer.routing.desk import Desk, Lane, Place, Stretch

_SIZES = (16, 64, 256, 1_024)  # of one search's looks at a lane, in turn
_PATIENCE = 3  # looks at a better lane, before an item of the same priority will do
_MOST_PASSED = 24  # offers of a lane that do not suit, before all other lanes come first
_BOOKMARKS = 100_000


class Bookmarks:
    """Where each worker's last search of a lane had come to.

    A fast worker's own items fill the start of a lane while they wait for others. A bookmark
    jumps over them. It only saves time, so each process keeps its own, under a hash of the names.
    """

    def __init__(self) -> None:
        self._places: dict[int, Place | None] = {}

    def get(self, key: int) -> Place | None:
        """Return a bookmark, if there is one."""
        return self._places.get(key)

    def set(self, key: int, place: Place | None) -> None:
        """Move a bookmark."""
        if len(self._places) >= _BOOKMARKS:
            self._places = {}
        self._places[key] = place


@dataclass
class _Reader:
    """One search's way through one lane."""

    lane: Lane
    offers: deque[Place]
    end: Place | None
    looks: int = 1
    passed: int = 0
    jumped_from: Place | None = None

    def rank(self) -> tuple[bool, float, bool]:
        """Return what sorts the most promising lane first."""
        place = self.offers[0] if self.offers else self.end
        is_slow = not self.offers and self.looks >= _PATIENCE
        return self.passed >= _MOST_PASSED, -place.priority if place else inf, is_slow


@dataclass
class Search:
    """One request's search. `lanes` is in the order that suits the worker."""

    desk: Desk
    project: str
    worker: str
    lanes: Sequence[Lane]
    min_labels: int
    now: float
    bookmarks: Bookmarks

    def __iter__(self) -> Iterator[Place]:
        """Yield each free item: by priority, then by lane."""
        first = self._look(dict.fromkeys(self.lanes), _SIZES[0])
        readers = [
            _Reader(lane, deque(stretch.offers), stretch.end)
            for lane, stretch in zip(self.lanes, first, strict=True)
        ]
        while readers := [reader for reader in readers if reader.offers or reader.end]:
            best = self._reader = min(readers, key=_Reader.rank)
            if best.offers:
                yield best.offers.popleft()
            else:
                self._read_on(best)

    def pass_over(self, place: Place) -> None:
        """Take note that the last item does not suit, so that a later search goes on from it."""
        self._reader.passed += 1
        if self._reader.looks > 1:
            self.bookmarks.set(self._key(place.lane), place)

    def _key(self, lane: Lane) -> int:
        # Reservations fill the start of the fresh lane, and they do so for every worker alike.
        return hash((self.project, lane, lane is Lane.FRESH or self.worker))

    def _read_on(self, reader: _Reader) -> None:
        key, start = self._key(reader.lane), reader.end
        if start and reader.looks == 1:
            mark = self.bookmarks.get(key)
            if mark and mark.priority == start.priority and mark.item > start.item:
                reader.jumped_from, start = start, mark
        [found] = self._look({reader.lane: start}, _SIZES[min(reader.looks, len(_SIZES) - 1)])
        offers, end = found.offers, found.end
        if (back := reader.jumped_from) and (end is None or end.priority < back.priority):
            # What was jumped over comes before anything of a lower priority.
            offers = [place for place in offers if place.priority == back.priority]
            reader.jumped_from, end = None, back
        reader.offers.extend(offers)
        reader.end, reader.looks = end, reader.looks + 1
        self.bookmarks.set(key, offers[0] if offers else end)

    def _look(self, after: dict[Lane, Place | None], size: int) -> list[Stretch]:
        return self.desk.look(self.worker, after, self.min_labels, size, self.now)
