"""A partition's records that have been read and not yet applied, in a queue for each project.

Projects take turns, so one may be behind the others. The stored position is that of the project
furthest behind, and the notes say how far each has come. The next owner reads from the position,
and passes over what is done.
"""

from collections import deque
from collections.abc import Iterable, Iterator

from streamer.core.api.events import Event
from streamer.core.api.fields import BadEvent
from streamer.formats.wire import decode_event
from streamer.log.base import REDACTED, Place, Record
from streamer.store.base import Progress

Entry = tuple[Event, Record]

# Past either, the partition is not read until its projects have had more turns.
_MOST_EVENTS = 100_000
_MOST_BYTES = 128 << 20


class PartitionState(Progress):
    """What an owner leaves for the next."""

    log: str = ""  # the identity of the log that the position belongs to
    forwarded: dict[int, int] = {}  # as of the position, the last offset from each other partition
    unrefreshed: set[str] = set()  # projects that have changed since their last refresh
    rows_behind: set[str] = set()  # projects with workers' rows that are yet to be written
    failures: dict[str, int] = {}  # by project, how many events in a row made the engine fail
    model: int = 0  # the version that every project here has been brought to


class Deduplicator:
    """Tells a forwarded record from its repeats, which follow a crash or a rebuild."""

    def __init__(self, last: dict[int, int]) -> None:
        self._settled = dict(last)
        self._last = dict(last)
        self._since: deque[tuple[int, Place]] = deque()

    def read(self, records: Iterable[Record]) -> Iterator[tuple[Event | BadEvent, Record]]:
        """Decode the records, and leave out the repeats and those that were redacted."""
        for record in records:
            if origin := record.origin:
                if origin.offset <= self._last.get(origin.partition, -1):
                    continue
                self._last[origin.partition] = origin.offset
                self._since.append((record.offset, origin))
            try:
                yield BadEvent(record.fault) if record.fault else decode_event(record.value), record
            except BadEvent as error:
                if record.value != REDACTED:
                    yield error.with_traceback(None), record

    def before(self, offset: int) -> dict[int, int]:
        """Return what an owner who starts at this offset must know. Offsets may only rise."""
        while self._since and self._since[0][0] < offset:
            origin = self._since.popleft()[1]
            self._settled[origin.partition] = origin.offset
        return self._settled


class Backlog:
    """The queues, in the order of their next turns."""

    def __init__(self, position: int, notes: PartitionState) -> None:
        self.cursor = position  # the next record to read
        self.queues: dict[str, deque[Entry]] = {}
        self.deduplicator = Deduplicator(notes.forwarded)
        self._read_before = max(position, notes.read_offset)
        self._behind_before = dict(notes.behind)
        self._sizes: deque[tuple[int, int]] = deque()  # of each read: where it ended, its bytes

    def is_full(self) -> bool:
        """Say whether reading more would take too much memory."""
        events = sum(map(len, self.queues.values()))
        return events >= _MOST_EVENTS or sum(size for _, size in self._sizes) >= _MOST_BYTES

    def read(
        self, records: list[Record]
    ) -> tuple[dict[str, list[Entry]], list[tuple[Record, str]]]:
        """Return each project's new events, and the records that are no event, with the reason."""
        events: dict[str, list[Entry]] = {}
        unreadable = []
        read, behind = self._read_before, self._behind_before
        for event, record in self.deduplicator.read(records):
            if isinstance(event, BadEvent):
                if record.offset >= read:
                    unreadable.append((record, str(event)))
            elif record.offset >= read or record.offset >= behind.get(event.project, read):
                events.setdefault(event.project, []).append((event, record))
        self.cursor = records[-1].offset + 1
        self._sizes.append((self.cursor, sum(len(record.value or b"") for record in records)))
        return events, unreadable

    def add(self, project: str, entries: Iterable[Entry] = ()) -> None:
        """Queue events. With none, the project still gets a turn."""
        self.queues.setdefault(project, deque()).extend(entries)

    def had_turn(self, project: str) -> bool:
        """Send a project to the back, and say whether it still has events."""
        if queue := self.queues.pop(project):
            self.queues[project] = queue
        return bool(queue)

    def note(self, notes: PartitionState) -> int:
        """Write into the notes how far each project has come, and return the position."""
        behind = {name: queue[0][1].offset for name, queue in self.queues.items() if queue}
        if self.cursor < self._read_before:
            behind = {n: max(at, self.cursor) for n, at in self._behind_before.items()} | behind
        position = min(self.cursor, min(behind.values(), default=self.cursor))
        notes.read_offset, notes.behind = max(self.cursor, self._read_before), behind
        notes.forwarded = self.deduplicator.before(position)
        while self._sizes and self._sizes[0][0] <= position:
            self._sizes.popleft()
        return position
