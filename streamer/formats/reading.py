"""What every file reader takes and gives."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, Protocol

from msgspec import Struct

from streamer.core.api.events import Event
from streamer.core.api.fields import BadEvent
from streamer.core.api.policy import Policy

DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal["point", "comma"]
# A row's place in its file, and an event that it gives or the reason why it gives none.
Row = tuple[int, Event | BadEvent]

_NAMES_LISTED = 12
_NAME_CHARS_LISTED = 40


class BadFile(Exception):
    """A file that is refused as a whole. The message gives the cause and what to do."""


class Options(Struct, frozen=True, kw_only=True):
    """How to read a file, where its contents do not say. Each field is also a flag."""

    project: str | None = None
    item: str | None = None
    worker: str | None = None
    label: tuple[str, ...] = ()
    view: str | None = None  # the empty text says that no column has this role
    time: str | None = None
    seconds: str | None = None
    topic: str | None = None
    wide: bool = False
    skip: tuple[str, ...] = ()  # answers that mean "no answer"
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    policy: Policy | None = None  # tells which answers are numbers


class Reader(Protocol):
    """One file's events, in file order."""

    unit: str  # what a row's place counts: "line" or "record"
    is_export: bool  # platforms group their rows by task, so these need sorting by time
    left_out: Counter[str]  # what the latest pass saw and had no use for

    def describe(self) -> list[str]:
        """Say how the file is read, in a sentence or two."""

    def rows(self) -> Iterator[Row]:
        """Start a pass over the file. A bad row is yielded; only BadFile is raised."""


def listed(names: Iterable[str]) -> str:
    """Join a user's names for a message, keeping it short."""
    every = list(names)
    some = [
        name if len(name) <= _NAME_CHARS_LISTED else name[:_NAME_CHARS_LISTED] + "..."
        for name in every[:_NAMES_LISTED]
    ]
    more = len(every) - len(some)
    return ", ".join(some) + (f" and {more:,} more" if more else "")
