"""What the service needs from an ordered log."""

from collections.abc import Collection, Iterable, Mapping
from typing import Protocol

from msgspec import Struct

from streamer.core.events import Event

Positions = dict[int, int]  # the next offset, by partition


class LogError(Exception):
    """The log cannot be reached, or refused. A write that raised this may still have landed."""


class LogMismatch(Exception):
    """The log no longer holds what the store was built from. Trying again cannot help."""


class Place(Struct, frozen=True, gc=False):
    """Where a record is in the log."""

    partition: int
    offset: int


class Record(Struct, frozen=True, gc=False):
    """An event as it was written, before any check."""

    offset: int
    value: bytes | None
    appended_at: float  # epoch seconds
    origin: Place | None = None  # where a forwarded record first landed


class Forward(Struct, frozen=True, gc=False):
    """A record on its way to its project's home partition."""

    project: str
    home: int
    value: bytes
    origin: Place


class Reader(Protocol):
    """One member of the group that shares the partitions. Use it from one thread."""

    def poll(self, limit: int, wait_s: float) -> dict[int, list[Record]]:
        """Return up to `limit` records in order, from partitions that `seek` has started."""

    def assigned(self) -> set[int]:
        """Return this member's partitions. One that left and came back must be sought again."""

    def started(self) -> set[int]:
        """Return the assigned partitions that are being read."""

    def identity(self) -> str:
        """Return a name that changes if the log is deleted and made again."""

    def seek(self, partition: int, next_offset: int) -> None:
        """Read on from here. Raise LogMismatch if the log does not hold this position."""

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

    def append(self, events: Iterable[Event]) -> Positions:
        """Return once every event is durable, with the positions just past them."""

    def reader(self) -> Reader:
        """Join the group that consumes the log."""

    def close(self) -> None:
        """Release connections."""
