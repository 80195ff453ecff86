"""Many rows of a table held by column, with no Python object for each cell."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from streamer.arrays import Floats
from streamer.core.api.columns import Coded
from streamer.formats.coded import in_order


class Columnar(Protocol):
    """Where a grid's cells come from."""

    width: int

    def column(self, at: int) -> Coded:
        """Return a column's text."""

    def numbers(self, at: int) -> Floats | None:
        """Return a column's numbers, or None unless each cell is plainly one."""


class Grid(Sequence[list[str]]):
    """Some of the rows of a Columnar."""

    def __init__(self, source: Columnar, rows: range) -> None:
        self._source, self._rows = source, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, at: Any) -> Any:
        """Return a row's cells, or for a slice a Grid."""
        if isinstance(at, slice):
            return Grid(self._source, self._rows[at])
        row, columns = self._rows[at], map(self._source.column, range(self._source.width))
        return [values[codes[row]] for values, codes in columns]

    def __iter__(self) -> Iterator[list[str]]:
        columns = (self.column(at).tolist() for at in range(self._source.width))
        return map(list, zip(*columns, strict=True))

    def column(self, at: int) -> Coded:
        """Return a column's text, with only the values that these rows have."""
        values, codes = self._source.column(at)
        if len(codes) == len(self):
            return Coded(values, codes)
        firsts, own = in_order(codes := codes[self._rows.start : self._rows.stop])
        return Coded(Coded(values, codes[firsts]).tolist(), own)

    def numbers(self, at: int) -> Floats | None:
        """Return a column's numbers, or None unless each cell is plainly one."""
        found = self._source.numbers(at)
        return None if found is None else found[self._rows.start : self._rows.stop]


def grid_of(lines: str, separator: str, width: int) -> Grid | None:
    """Split lines with pyarrow, if each has `width` cells, with quotes only round whole cells."""
    import pyarrow
    from pyarrow import compute, csv

    names = list(map(str, range(width)))
    try:
        data = lines.encode()
        table = csv.read_csv(
            pyarrow.BufferReader(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, "string")),
            pyarrow.system_memory_pool(),
        )
    except (UnicodeError, pyarrow.ArrowInvalid):
        return None
    columns = [column.combine_chunks() for column in table.columns]
    if '"' in lines:
        whole = (compute.match_substring_regex(c, '^("[^"]*"|[^"]*)$') for c in columns)
        if not all(compute.all(each).as_py() for each in whole):
            return None
        columns = [compute.ascii_trim(column, '"') for column in columns]
    return None if lines[0] == "\ufeff" else Grid(_ArrowColumns(columns), range(len(table)))


class _ArrowColumns:
    def __init__(self, columns: list[Any]) -> None:
        self._columns, self.width = columns, len(columns)
        self._coded: dict[int, Coded] = {}

    def column(self, at: int) -> Coded:
        if at not in self._coded:
            found = self._columns[at].dictionary_encode()
            codes = _array(found.indices, np.int32).astype(np.intp)
            self._coded[at] = Coded(found.dictionary.to_pylist(), codes)
        return self._coded[at]

    def numbers(self, at: int) -> Floats | None:
        try:
            return np.array(_array(self._columns[at].cast("float64"), np.float64))
        except ValueError:
            return None


def _array(column: Any, dtype: type) -> Any:
    """pyarrow's own `to_numpy` imports pandas."""
    return np.frombuffer(column.buffers()[1], dtype, len(column))
