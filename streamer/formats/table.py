"""Delimited text as people save it: any common separator, with titles and empty rows."""

import csv
import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import compress, islice
from statistics import median_low
from typing import NamedTuple, TextIO

from streamer.core.api.fields import BadEvent
from streamer.formats.grid import Grid, grid_of
from streamer.formats.reading import BLOCK_ROWS, BadFile
from streamer.formats.source import ROW_END, Origin, Source

MAX_CELL_CHARS = 16_000_000
MAX_COLUMNS = 20_000
MAX_TITLE_ROWS = 50
MAX_OPEN_QUOTES = 100  # each costs another pass over the lines before it
SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}
_FIRST_CHARS, _MOST_CHARS = 1 << 15, 1 << 20  # of a block; a look at the first rows stays cheap
_ARROW_BYTES = 1 << 19  # a smaller file is split before pyarrow could be imported
_JSON = re.compile(r'\s*(\[\{|\{\s*")')
_RULE = re.compile(r'[\s,;|":]*[-=][-=\s,;|":]*')  # a line that underlines the header

Cells = list[str]
Likeness = Callable[[Cells], int]


class _Header(NamedTuple):
    likeness: int
    filled: int
    separator: str
    last_line: int
    rows_above: int
    cells: Cells


class InputTable(ABC):
    """A header and rows of text. An empty cell stands for a missing value."""

    source: Origin
    names: list[str]
    separator = ","
    header_line = 0
    shows_items = True  # whether anyone will look at its items' text

    def describe(self) -> list[str]:
        """Say how the text is split."""
        return []

    @abstractmethod
    def rows(self, needed: int = 0) -> Iterator[tuple[int, Cells | BadEvent]]:
        """Yield each row's place and cells, as wide as the header.

        A short row is filled up if it has the first `needed` cells.
        """

    @abstractmethod
    def blocks(self, needed: int) -> Iterator[tuple[Sequence[int], Sequence[Cells | BadEvent]]]:
        """Yield what `rows` does, many at a time. A block in which no row is odd may be a Grid."""

    def good_rows(self) -> Iterator[Cells]:
        """Yield the cells of the rows that can be split, for a look ahead."""
        return (cells for _, cells in self.rows() if isinstance(cells, list))

    def cells_in(self, *columns: int) -> Iterator[tuple[str, ...]]:
        """Yield some of the cells of those rows."""
        for _, rows in self.blocks(0):
            if isinstance(rows, Grid):
                yield from zip(*(rows.column(at).tolist() for at in columns), strict=True)
            else:
                yield from (tuple(x[at] for at in columns) for x in rows if isinstance(x, list))


class TextTable(InputTable):
    """A file's header and rows. Empty rows are left out.

    `likeness` scores a row as the header, 3 meaning certain. Without it there is no header, and
    the columns are called 1, 2 and so on. Only a certain header may be as narrow as `narrowest`.
    """

    source: Source

    def __init__(self, source: Source, likeness: Likeness | None, narrowest: int = 2) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
        self.source = source
        with source.text() as text:
            lines = list(islice(_head_lines(text, len(source.head)), 20 * MAX_TITLE_ROWS))
        found = (
            _find_header(lines, sep, likeness, narrowest)
            if likeness
            else _number_columns(lines, sep)
            for sep in ("," if source.is_converted else SEPARATORS)
        )
        best = max(
            filter(None, found), key=lambda header: (header.likeness, header.filled), default=None
        )
        if "\0" in source.head and (best is None or best.likeness < 2):
            raise BadFile(f"{source.name} is not text; streamer reads CSV, TSV and JSON")
        if best is None:
            raise BadFile(
                f"{source.name} is not a table or JSON: no row has columns separated by "
                f"{', '.join(SEPARATORS.values())}"
            )
        if len(best.cells) > MAX_COLUMNS:
            raise BadFile(f"{source.name} has more than {MAX_COLUMNS:,} columns")
        if _JSON.match(best.cells[0]):
            raise BadFile(f"{source.name} seems to be JSON; remove the text that comes before it")
        self._header, self.separator = best, best.separator
        self.header_line, self._has_header = best.last_line, likeness is not None
        is_ruled = self._has_header and any(
            map(_RULE.fullmatch, lines[best.last_line : best.last_line + 1])
        )
        self._rows_after = best.last_line + is_ruled
        self.names = [cell.strip().lstrip("\ufeff") for cell in best.cells]
        while not self.names[-1] and len(self.names) > 2:
            self.names.pop()
        # Spaces round the names show that the spaces round the cells are layout, too.
        self._is_padded = sum(cell != cell.strip() for cell in best.cells) * 2 >= len(self.names)

    def describe(self) -> list[str]:
        header, is_text = self._header, not self.source.is_converted
        split = (
            [f"separated by {SEPARATORS[header.separator]}"] if is_text and self.names[1:] else []
        )
        below = f"header on {'line' if is_text else 'row'} {header.last_line}"
        return [*split, below] if header.rows_above else split

    def blocks(self, needed: int) -> Iterator[tuple[Sequence[int], Sequence[Cells | BadEvent]]]:
        line, size = self._rows_after, _FIRST_CHARS
        if not self._is_padded:
            with self.source.text() as text:
                deque(islice(text, line), maxlen=0)
                while lines := text.read(size) + text.readline():
                    if self.source.is_converted and not lines.strip(ROW_END):
                        count = len(lines)
                    elif grid := self._grid_of(lines):
                        yield range(line + 1, line + 1 + (count := len(grid))), grid
                    elif (rows := self._split(self.source.lines_in(lines))) is None:
                        break
                    else:
                        fitted, count = [x and self._fit(x, needed) for x in rows], len(rows)
                        places = range(line + 1, line + 1 + count)
                        yield list(compress(places, fitted)), list(filter(None, fitted))
                    line, size = line + count, min(2 * size, _MOST_CHARS)
                else:
                    return
        rest = self.rows(needed, line)
        while some := list(islice(rest, BLOCK_ROWS)):
            yield [line for line, _ in some], [cells for _, cells in some]

    def _grid_of(self, lines: str) -> Grid | None:
        """Return lines that need no `_fit`: none is blank, too long or the header again."""
        fits = len(lines) <= MAX_CELL_CHARS and self.source.size >= _ARROW_BYTES
        grid = grid_of(lines, self.separator, len(self.names)) if fits else None
        if grid is None or self._header.cells[1] in grid.column(1).values:
            return None
        return grid if all(map(str.strip, grid.column(1).values)) else None

    def _split(self, lines: list[str]) -> list[Cells] | None:
        """Return a row for each line, or None if quotes are open at the end of any."""
        with suppress(csv.Error):
            rows = list(csv.reader(lines, delimiter=self.separator, strict=True))
            return rows if len(rows) == len(lines) else None
        return None

    def rows(self, needed: int = 0, after: int = 0) -> Iterator[tuple[int, Cells | BadEvent]]:
        """A row's place is its first line. The pass starts `after` a line."""
        width = len(self.names)
        probe = min(1, width - 1)  # a row that has the header's name here may be the header again
        name = self._header.cells[probe]
        line = max(after, self._rows_after)  # the last line that has been dealt with
        for _ in range(MAX_OPEN_QUOTES):
            with self.source.text() as text:
                skipped = line
                reader = csv.reader(
                    islice(text, skipped, None),
                    delimiter=self._header.separator,
                    skipinitialspace=self._is_padded,
                    strict=not self._is_padded,
                )
                while line == skipped + reader.line_num:
                    try:
                        for cells in reader:
                            if not cells:
                                line = skipped + reader.line_num
                                continue
                            if self._is_padded:
                                cells = [cell.strip() for cell in cells]
                            if len(cells) == width and cells[probe] != name and cells[0].strip():
                                yield line + 1, cells
                            elif fitted := self._fit(cells, needed):
                                yield line + 1, fitted
                            line = skipped + reader.line_num
                        return
                    except csv.Error as error:
                        # If an open quote swallowed further lines, the outer loop reads them again.
                        line += 1
                        yield line, BadEvent(_explain(error))
        raise BadFile(f"{self.source.name} has {MAX_OPEN_QUOTES} rows whose quotes do not close")

    def _fit(self, cells: Cells, needed: int) -> Cells | BadEvent | None:
        if not "".join(cells).strip():
            return None
        width = len(self.names)
        is_header_again = cells[1:width] == self._header.cells[1:width] and (
            cells[0].lstrip("\ufeff").strip() == self.names[0]
        )
        if is_header_again and self._has_header:
            return None
        if len(cells) < needed or "".join(cells[width:]).strip():
            return BadEvent(f"the header has {width} cells, but this row has {len(cells)}")
        return cells[:width] + [""] * (width - len(cells))


def _head_lines(text: TextIO, chars: int) -> Iterator[str]:
    while line := text.readline(chars):
        chars -= len(line)
        yield line


def _number_columns(lines: list[str], separator: str) -> _Header | None:
    titles = next((n for n, x in enumerate(lines) if separator in x and x[:4] != "sep="), 0)
    widths: list[int] = []
    with suppress(csv.Error):
        widths += (len(cells) for cells in csv.reader(lines[titles:], delimiter=separator) if cells)
    if not widths or median_low(widths) < 2:
        return None
    names = [str(n + 1) for n in range(max(widths))]
    return _Header(0, median_low(widths), separator, titles, 0, names)


def _find_header(
    lines: list[str], separator: str, likeness: Likeness, narrowest: int
) -> _Header | None:
    reader = csv.reader(lines, delimiter=separator)
    rows: list[_Header] = []
    with suppress(csv.Error):
        for cells in islice((row for row in reader if "".join(row).strip()), MAX_TITLE_ROWS + 1):
            if any(cell.startswith(' "') for cell in cells):
                cells = [cell.replace('"', "") for cell in cells]
            filled = sum(1 for cell in cells if cell.strip())
            score = likeness(cells[:MAX_COLUMNS]) if filled >= narrowest else 0
            rows.append(_Header(score, filled, separator, reader.line_num, len(rows), cells))
            if score >= 3:
                return rows[-1]
    rows = [row for row in rows if row.filled > 1]
    if not rows:
        return None
    # A title fills fewer cells than the table does. The corner above a row index may be empty.
    usual = median_low(row.filled for row in rows)
    full = [row for row in rows if row.filled + (not row.cells[0].strip()) >= usual]
    return next((row for row in full[:3] if row.likeness), full[0])


def _explain(error: csv.Error) -> str:
    if "field limit" in str(error):
        return f"a cell has more than {MAX_CELL_CHARS:,} characters, or a quote is not closed"
    if "new-line" in str(error):
        return "a line break inside a cell needs quotes round the cell"
    return 'a quote is not closed, or one inside a cell is not doubled ("")'
