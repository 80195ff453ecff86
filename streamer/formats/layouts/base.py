"""What all tables of labels share."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence

from streamer.core.events import DEFAULT_PROJECT, Event
from streamer.core.fields import BadEvent
from streamer.formats.cells import Values
from streamer.formats.columns import Columns
from streamer.formats.dates import Dates
from streamer.formats.reading import DateOrder, Options, Row
from streamer.formats.table import Cells, Table


class Layout(ABC):
    """A table, read by the roles of its columns. Building one raises BadFile if it does not fit."""

    kind: str
    unit = "line"
    is_export = False

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options = table, options
        self.columns = Columns(table.source.name, table.names)
        self.values = Values(options)
        self.project = options.project or DEFAULT_PROJECT
        self.left_out: Counter[str] = Counter()
        self.needed = self.assign_columns() + 1

    @abstractmethod
    def assign_columns(self) -> int:
        """Give the columns their roles. Return the last one that a row cannot do without."""

    @abstractmethod
    def events(self, cells: Cells) -> Sequence[Event]:
        """Return a row's events, or raise BadEvent."""

    def describe(self) -> list[str]:
        """Say how the file is read."""
        return [f"{self.kind}, {self.table.describe()}", *self.columns.describe()]

    def rows(self) -> Iterator[Row]:
        """Start a pass over the file."""
        self.left_out.clear()
        events = self.events
        for line, cells in self.table.rows(self.needed):
            if isinstance(cells, BadEvent):
                yield line, cells
                continue
            try:
                found = events(cells)
            except BadEvent as error:
                yield line, error
            else:
                for event in found:
                    yield line, event

    def dates_in(self, *columns: int | None, usual: DateOrder | None = None) -> Dates:
        """Return a reader for the times in these columns."""

        def cells() -> Iterator[str]:
            return (row[at] for row in self.table.good_rows() for at in columns if at is not None)

        return Dates(self.columns.file, self.options.dates, cells, usual)


def text_at(cells: Cells, at: int | None) -> str:
    """Return a cell without the spaces round it; the empty text if there is no such column."""
    return "" if at is None else cells[at].strip()
