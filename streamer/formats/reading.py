"""What every file reader takes and gives."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal

from msgspec import Struct

from streamer.core.api.events import Event
from streamer.core.api.fields import BadEvent
from streamer.core.api.policy import Policy, Scale

DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal["point", "comma"]
Side = Literal["left", "right"]
RowsAre = Literal["items", "workers"]
# A row's place in its file, and an event that it gives or the reason why it gives none.
Row = tuple[int, Event | BadEvent]
Block = tuple[Sequence[int], Sequence[Event | BadEvent]]  # the places and events of some rows

BLOCK_ROWS = 256  # a block is gone over many times, so it should stay in the processor's cache
ALL_COLUMNS = 300  # a message that asks for a column lists this many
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
    system: str | None = None
    team: str | None = None
    left: str | None = None
    right: str | None = None
    graded: Side | None = None  # which member a pair's positive numbers prefer
    revisions: bool = False  # any number of labels may replace earlier ones
    wide: bool = False
    rows: RowsAre | None = None  # of a wide table
    no_header: bool = False
    ignore: tuple[str, ...] = ()  # columns that play no role, whatever they seem
    sheet: tuple[str, ...] = ()
    split: str | None = None  # what joins several choices in a cell; the empty text for nothing
    ground_truth: bool = True  # Label Studio's annotations that are so marked are gold
    skip: tuple[str, ...] = ()  # answers that mean "no answer"
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    policy: Policy | None = None  # tells which answers are numbers
    is_for_service: bool = False  # with no policy, the scales are then not known. Not a flag
    policy_changes: dict[str, Any] | None = None  # what the flags set, if no file gave the policy

    @property
    def has_scale(self) -> bool:
        """Say whether the user has said what the labels are."""
        changes = self.policy_changes
        return self.policy is not None and (changes is None or "scale" in changes)


class Notes:
    """What the latest pass left out or read in doubt, without losing the row."""

    MAX_KINDS = 100

    def __init__(self) -> None:
        self.place = 0  # of the row that is being read
        self.left_out: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._first: dict[str, tuple[int, str]] = {}

    def note(self, field: str, error: BadEvent) -> None:
        """Count a time that cannot be read. A vote is worth more than its time."""
        self.doubt(field, f"{error}. The label is kept without its {field}")

    def doubt(self, kind: str, message: str) -> None:
        """Count a doubt about the current row. The first of each kind is kept."""
        self._counts[kind] += 1
        self._first.setdefault(kind, (self.place, message))

    def clear(self) -> None:
        """Start again, for another pass."""
        for kept in (self.left_out, self._counts, self._first):
            kept.clear()

    def warnings(self, unit: str) -> list[str]:
        """Return a sentence for each kind of doubt."""
        return [
            f"{unit} {place}: {message}"
            + (f", as are those of {more:,} more" if (more := self._counts[kind] - 1) else "")
            for kind, (place, message) in self._first.items()
        ]


class Reader(ABC):
    """One file's events, in file order."""

    unit = "line"  # what a row's place counts: "line", "row" or "record"
    is_export = False  # platforms group their rows by task, so these need sorting by time
    has_comments = False  # nothing marks which of its views are free text
    has_hidden_fields = False  # nor which the form filled in by itself
    has_own_ids = False  # each installation numbers its users and its tasks from 1

    def __init__(self) -> None:
        self.notes = Notes()
        self.doubts: list[str] = []  # choices that the user should check
        self.scales: dict[str, Scale] = {}  # of the views whose answers leave no choice
        self.named = ""  # the role that the file's name plays, if any
        self.shared: dict[str, Any] | None = None  # what only all the files together show
        self.paid = self.tasks_paid = 0.0  # an export's rewards, and the tasks that they bought

    @abstractmethod
    def describe(self) -> list[str]:
        """Say how the file is read, in a sentence or two."""

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Start a pass over the file. A bad row is yielded; only BadFile is raised."""

    def blocks(self) -> Iterator[Block]:
        """Start a pass that gives many rows at a time."""
        return blocks_of(self.rows())

    def warnings(self) -> list[str]:
        """Return what the user should check, as far as the latest pass has shown."""
        return [*self.doubts, *self.notes.warnings(self.unit)]


def blocks_of(rows: Iterator[Row]) -> Iterator[Block]:
    """Cut rows into blocks."""
    while some := list(islice(rows, BLOCK_ROWS)):
        yield [place for place, _ in some], [event for _, event in some]


def listed(names: Iterable[str], limit: int = _NAMES_LISTED) -> str:
    """Join a user's names for a message, keeping it short."""
    every = list(names)
    some = [
        name if len(name) <= _NAME_CHARS_LISTED else name[:_NAME_CHARS_LISTED] + "..."
        for name in every[:limit]
    ]
    more = len(every) - len(some)
    return ", ".join(some) + (f" and {more:,} more" if more else "")
