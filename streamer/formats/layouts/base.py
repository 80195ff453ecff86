"""What all tables of labels share."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from streamer.core.api.events import DEFAULT_PROJECT, Event
from streamer.core.api.fields import BadEvent
from streamer.formats.cells import Values
from streamer.formats.columns import Columns
from streamer.formats.dates import Dates
from streamer.formats.gather import gathered
from streamer.formats.reading import BadFile, DateOrder, Options, Reader, Row
from streamer.formats.table import Cells, InputTable


class Layout(Reader):
    """A table, read by the roles of its columns. Building one raises BadFile if it does not fit."""

    kind: str
    answer_roles: tuple[str, ...] = ("label", "gold", "truth", "ruling")
    date_order: DateOrder | None = None  # the platform's own, for a file that does not show it

    def __init__(self, table: InputTable, options: Options) -> None:
        super().__init__()
        self.table, self.options = table, options
        self.unit = "row" if table.source.is_converted else "line"
        self.columns = Columns(table.source.name, table.names, options.ignore)
        self.values = Values(
            table.source.name,
            options,
            self.answer_cells,
            lambda: self._cells_of("seconds"),
            self.notes,
            may_be_european=table.separator == ";",
        )
        self.dates = Dates(
            table.source.name,
            options.dates,
            lambda: self._cells_of("time", "started"),
            self.notes,
            self.date_order,
        )
        self.project = options.project or DEFAULT_PROJECT
        self.needed = self.assign_columns() + 1
        for at, cell in table.source.uncomputed.items():
            cause = f"the formula in {cell} has no result; open the workbook and save it again"
            if self.columns.roles.get(at, "ignored") != "ignored":
                raise BadFile(f"{table.source.name}: {cause}")
            self.doubts.append(f"{cause}, if its column holds labels")

    @abstractmethod
    def assign_columns(self) -> int:
        """Give the columns their roles. Return the last one that a row cannot do without."""

    @abstractmethod
    def events(self, cells: Cells) -> Sequence[Event | BadEvent]:
        """Return a row's events, or raise BadEvent."""

    def describe(self) -> list[str]:
        """Say how the file is read."""
        kind = ", ".join([self.kind, *self.table.describe()])
        named = [f"{self.named} = the file's name"] if self.named else []
        settled = *self.dates.describe(), *self.values.describe()
        return [kind, *self.columns.describe(), *named, *settled]

    def warnings(self) -> list[str]:
        return [*super().warnings(), *self.values.warnings()]

    def rows(self) -> Iterator[Row]:
        """Start a pass over the file."""
        return self._pass() if self.is_export else gathered(self._pass, self.values, self.doubts)

    def rows_of(self, rows: Iterable[tuple[int, Cells | BadEvent]]) -> Iterator[Row]:
        """Yield the events of some of the table's rows."""
        events, notes = self.events, self.notes
        for line, cells in rows:
            if isinstance(cells, BadEvent):
                yield line, cells
                continue
            notes.place = line
            try:
                found = events(cells)
            except BadEvent as error:
                yield line, error
            else:
                for event in found:
                    yield line, event

    def answer_cells(self) -> Iterator[str]:
        """Start a pass over the cells that hold answers."""
        return self._cells_of(*self.answer_roles)

    def start_pass(self) -> None:
        """Forget what the last pass saw."""
        self.notes.clear()

    def _pass(self) -> Iterator[Row]:
        self.start_pass()
        return self.rows_of(self.table.rows(self.needed))

    def _cells_of(self, *roles: str) -> Iterator[str]:
        columns = [at for at, role in self.columns.roles.items() if role in roles]
        return (row[at] for row in self.table.good_rows() for at in columns)


def text_at(cells: Cells, at: int | None) -> str:
    """Return a cell without the spaces round it; the empty text if there is no such column."""
    return "" if at is None else cells[at].strip()
