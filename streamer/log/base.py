"""What the service needs from an ordered log."""

from collections.abc import Collection, Generator, Iterable, Mapping
from typing import Protocol

from msgspec import Struct

from streamer.core.api.events import Event

Positions = dict[int, int]  # the next offset, by partition

REDACTED = b'{"type":"redacted"}'  # keeps the offset of an event that was removed from the log


class LogError(Exception):
    """The log cannot be reached, or refused. A write that raised this may still have landed."""


class LogMismatch(Exception):
    """The log has lost, or would lose, what the store is built from. Trying again cannot help."""


class Place(Struct, frozen=True, gc=False):
    """Where a record is in the log."""

    partition: int
    offset: int


class Record(Struct, frozen=True, gc=False):
    """An event as it was written, before any check."""

    offset: int
    value: bytes | None
    appended_at: float  # epoch seconds; a forwarded record keeps its first
    origin: Place | None = None  # where a forwarded record first landed
    fault: str | None = None  # why its value could not be turned into JSON


class Forward(Struct, frozen=True, gc=False):
    """A record on its way to its project's home partition."""

    project: str
    home: int
    value: bytes
    origin: Place
    appended_at: float | None = None


class LogReader(Protocol):
    """One member of the group that shares the partitions. Use it from one thread."""

    name: str  # for messages

    def poll(
        self, limit: int, wait_s: float, full: Collection[int] = ()
    ) -> dict[int, list[Record]]:
        """Return up to `limit` records in order, from started partitions that are not `full`."""

    def scan(self, partition: int, end: int) -> Generator[list[Record], None, None]:
        """Yield a partition's records from its start up to an offset, apart from what is polled.

        A list is empty when none came within a short wait.
        """

    def assigned(self) -> set[int] | None:
        """Return this member's partitions, or None while the group is deciding."""

    def started(self) -> set[int]:
        """Return the partitions that are being read. A change in the group stops them all."""

    def identity(self) -> str:
        """Ask the log for a name that changes if it is deleted and made again."""

    def bounds(self, partitions: Collection[int]) -> dict[int, tuple[int, int]]:
        """Ask the log for each partition's first offset, and the one after its last.

        When several are asked for, those that cannot be reached just now may be left out.
        """

    def seek(self, partition: int, next_offset: int) -> None:
        """Read on from here. A partition stops by itself if its position leaves the bounds."""

    def pause(self, partition: int) -> None:
        """Stop reading a partition until the next `seek`."""

    def lag(self, partition: int) -> int:
        """Return how many records wait behind those polled, as last heard."""

    def homes(self, projects: Collection[str]) -> Mapping[str, int]:
        """Return at least these projects' partitions. A project's home never changes."""

    def forward(self, records: Iterable[Forward]) -> None:
        """Append to other partitions, durably. After a failure, each got a prefix of its own."""

    def report(self, positions: Positions) -> None:
        """Tell lag tools how far the store has come. Nothing else relies on it."""

    def close(self) -> None:
        """Leave the group."""


class Log(Protocol):
    """The events, in order within each project. Any thread may use it."""

    remains: str  # tells a user what outlives an erasure or a deletion; empty if nothing does

    def append(self, events: Iterable[Event]) -> Positions:
        """Return once every event is durable, with the positions just past them."""

    def redact(self, project: str, workers: Collection[str] | None, end: int) -> None:
        """Remove some workers, or with None a whole project, from the events before an offset.

        This and `purge` do nothing in a log where something `remains`.
        """

    def purge(self, offsets: Collection[int]) -> None:
        """Remove these events, and every leftover copy of what has been removed so far."""

    def reader(self) -> LogReader:
        """Join the group that consumes the log."""

    def close(self) -> None:
        """Release connections."""
