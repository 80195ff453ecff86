"""What all tables of labels share."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence

from streamer.core.api.events import DEFAULT_PROJECT, Event
from streamer.core.api.fields import BadEvent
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
    answer_roles: tuple[str, ...] = ("label", "gold", "truth")
    date_order: DateOrder | None = None  # the platform's own, for a file that does not show it

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options = table, options
        self.columns = Columns(table.source.name, table.names)
        self.values = Values(
            table.source.name,
            options,
            lambda: self._cells_of(*self.answer_roles),
            lambda: self._cells_of("seconds"),
            may_be_european=table.separator == ";",
        )
        self.dates = Dates(
            table.source.name,
            options.dates,
            lambda: self._cells_of("time", "started"),
            self.date_order,
        )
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
        kind = f"{self.kind}, {self.table.describe()}"
        return [kind, *self.columns.describe(), *self.dates.describe()]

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

    def _cells_of(self, *roles: str) -> Iterator[str]:
        columns = [at for at, role in self.columns.roles.items() if role in roles]
        return (row[at] for row in self.table.good_rows() for at in columns)


def text_at(cells: Cells, at: int | None) -> str:
    """Return a cell without the spaces round it; the empty text if there is no such column."""
    return "" if at is None else cells[at].strip()
