"""A pandas or polars DataFrame as a table for the file readers, and results in its own types."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np

from streamer.core.api.columns import Coded
from streamer.core.api.fields import shown
from streamer.formats.cells import cell_text
from streamer.formats.coded import in_order
from streamer.formats.columns import can_name
from streamer.formats.grid import Grid
from streamer.formats.layouts.base import Layout
from streamer.formats.layouts.wide import Wide
from streamer.formats.source import Origin, Part
from streamer.formats.table import Cells, InputTable

_DTYPES = {str: nw.String(), int: nw.Int64(), float: nw.Float64(), bool: nw.Boolean()}
_FIRST_ROWS = 2_048  # enough for each look ahead, which should not pay for the whole table
_ROWS_AT_ONCE = 1_024
# The role in the results of the values in each kind of column.
_ROLES = {"left": "label", "right": "label", "tags": ""}


def data_frame(data: Any) -> Any:
    """Return a table as narwhals has it, or raise TypeError."""
    table: Any = nw.from_native(data, pass_through=True)
    if not isinstance(table, nw.DataFrame | nw.LazyFrame):
        raise TypeError(f"the labels must be a pandas or polars DataFrame, not {shown(type(data))}")
    return table.collect() if isinstance(table, nw.LazyFrame) else table


class FrameTable(InputTable):
    """The cells as a CSV file of the frame would spell them. A row's place is its position.

    With `index_as`, the index is a first column of that role, unless it only counts the rows and
    a column has a name for the role.
    """

    shows_items = False

    def __init__(self, frame: Any, index_as: str | None = None) -> None:
        self.source = Origin(Part(Path(), "the table", ("table",), is_converted=True))
        self.backend, self._size = frame.implementation, len(frame)
        self.headings = list(frame.columns)
        self._series = list(frame.iter_columns())
        if index_as and (index := _index(frame, index_as)) is not None:
            self.headings.insert(0, index_as)
            self._series.insert(0, index)
        self.names = [cell_text(name).strip() for name in self.headings]
        self.width = len(self._series)
        self._values: dict[int, tuple[Coded, Any]] = {}
        self._texts: dict[int, Coded] = {}

    def rows(self, needed: int = 0) -> Iterator[tuple[int, Cells]]:
        for start in range(0, self._size, _ROWS_AT_ONCE):
            stop = start + _ROWS_AT_ONCE
            parts = (_coded(series[start:stop])[0] for series in self._series)
            columns = (Coded(list(map(cell_text, own.values)), own.codes).tolist() for own in parts)
            yield from enumerate(map(list, zip(*columns, strict=True)), start)

    def blocks(self, needed: int) -> Iterator[tuple[Sequence[int], Grid]]:
        for rows in (range(self._size)[:_FIRST_ROWS], range(_FIRST_ROWS, self._size)):
            if rows:
                yield rows, Grid(self, rows)

    def column(self, at: int) -> Coded:
        """Return a column's text."""
        if at not in self._texts:
            (values, codes), dtype = self.values(at)
            spell = (
                str
                if dtype is not None and dtype.is_integer() and None not in values
                else cell_text
            )
            self._texts[at] = Coded(list(map(spell, values)), codes)
        return self._texts[at]

    def numbers(self, at: int) -> None:
        """Each number is read from its text."""

    def values(self, at: int) -> tuple[Coded, Any]:
        """Return a column's own values, and its type if results can have that too."""
        if at not in self._values:
            self._values[at] = _coded(self._series[at])
        return self._values[at]


class Types:
    """Turns the engine's text back into the values, and the library, that a frame had."""

    def __init__(self, table: FrameTable, layout: Layout) -> None:
        self.backend = table.backend
        self._given: dict[str, dict[str, Any]] = {}  # by role, each text as the table has it
        dtypes: dict[str, list[Any]] = {}
        for at, role in layout.columns.roles.items():
            if isinstance(layout, Wide) and layout.is_heading(at):
                self.learn(role, table.headings[at])
                dtypes[role], role = [None], "label"
            if (role := _ROLES.get(role, role)) in ("item", "worker", "view", "label"):
                (values, _), dtype = table.values(at)
                dtypes.setdefault(role, []).append(dtype)
                texts = map(str.strip, table.column(at).values)
                found = zip(texts, values, strict=True)
                if dtype == nw.String:
                    found = (x for x in found if role != "label" and x[0] != x[1])  # type: ignore[assignment]
                self._given.setdefault(role, {}).update(found)
                for value in values if role == "label" and dtype is None else ():
                    self._learn_parts(value)
        self._dtypes = {
            role: own[0] for role, own in dtypes.items() if own.count(own[0]) == len(own)
        }

    def restored(self, role: str, texts: Iterable[str | None]) -> list[Any]:
        """Return items, workers, views or labels as the table has them."""
        given: dict[Any, Any] = self._given.get(role, {})
        if self._dtypes.get(role) == nw.String:
            return [given.get(text, text) for text in texts] if given else list(texts)
        return [given[text] if text in given else _like(given, text) for text in texts]

    def restored_list(self, value: Any) -> Any:
        """Return tags or a ranking with the names that the table has."""
        if isinstance(value, list):
            return list(map(self.restored_list, value))
        return self._given.get("part", {}).get(value, value) if isinstance(value, str) else value

    def learn(self, role: str, value: object) -> str:
        """Return the text of a value from elsewhere, such as a gold answer, and note its type."""
        value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        self._given.setdefault(role, {}).setdefault(text := cell_text(value).strip(), value)
        return text

    def series(self, name: str, values: Any, role: str | type) -> Any:
        """Return a column of the table's library, with a role's type or a plain one."""
        dtype = _DTYPES[role] if isinstance(role, type) else self._dtypes.get(role)
        is_pandas = self.backend.is_pandas_like()
        if isinstance(role, str) and dtype != nw.String:
            kinds = set(map(type, values)) - {type(None)}
            if str in kinds:  # such as "tie" among numbered members
                dtype = None
                if len(kinds) > 1 and not is_pandas:
                    values = [None if x is None else cell_text(x) for x in values]
            elif list in kinds and not is_pandas:
                values = _one_depth(values)
        is_whole = dtype is not None and (dtype.is_integer() or dtype == nw.Boolean)
        if is_whole and is_pandas and None in values:
            namespace = self.backend.to_native_namespace()
            return nw.from_native(
                namespace.Series(namespace.array(values), name=name), series_only=True
            )
        is_inferred = is_pandas and dtype == nw.String and len(values) > 0
        return nw.new_series(name, values, None if is_inferred else dtype, backend=self.backend)

    def repeated(self, name: str, column: Coded, role: str | type) -> Any:
        """Return what `series` would for each row of a column."""
        return nw.maybe_reset_index(self.series(name, column.values, role)[column.codes])

    def table(self, columns: Sequence[Any]) -> Any:
        """Return a DataFrame of the table's library."""
        if self.backend.is_pandas_like():
            own = {each.name: each.to_native() for each in columns}
            return self.backend.to_native_namespace().DataFrame(own, copy=False)
        return nw.from_dict({each.name: each for each in columns}, backend=self.backend).to_native()

    def _learn_parts(self, value: object) -> None:
        if isinstance(value, list | tuple | set):
            for part in value:
                self._learn_parts(part)
        elif not isinstance(value, dict):
            self.learn("part", value)


def pairs_of(answers: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the items and answers of a mapping, a pandas Series, or a table's two columns."""
    table: Any = nw.from_native(answers, eager_only=True, pass_through=True)
    if isinstance(table, nw.DataFrame) and len(table.columns) == 2:
        yield from table.drop_nulls().iter_rows()
    elif hasattr(answers, "items") and not isinstance(table, nw.DataFrame):
        yield from (answers.dropna() if hasattr(answers, "dropna") else answers).items()
    else:
        raise TypeError(
            "gold must be a dict, a Series indexed by item, or a table of item and answer"
        )


def _index(frame: Any, role: str) -> Any:
    index: Any = nw.maybe_get_index(frame)
    if index is not None and (index.name or type(index).__name__ != "RangeIndex"):
        return nw.from_native(index.to_flat_index().to_series(name=role), series_only=True)
    if any(can_name(role, str(name)) for name in frame.columns):
        return None
    numbers = list(range(len(frame)) if index is None else index)
    return nw.new_series(role, numbers, nw.Int64(), backend=frame.implementation)


def _coded(column: Any) -> tuple[Coded, Any]:
    """Return a column's values with None for a gap, and its type if results can have that too."""
    dtype, gaps = column.dtype, column.is_null().to_numpy()
    if dtype.is_integer() and not gaps.any() and len(column):
        numbers = column.to_numpy()
        firsts, codes = in_order(np.unique(numbers, return_inverse=True)[1])
        return Coded(numbers[firsts].tolist(), codes), dtype
    if dtype == nw.String and column.implementation.is_pandas_like() and not gaps.any():
        with suppress(TypeError):  # narwhals judges a column of objects by its first values
            codes, names = column.to_native().factorize()
            return Coded(names.tolist(), codes), dtype
    values = column.to_list()
    for row in np.flatnonzero(gaps).tolist():
        values[row] = None
    try:
        values, codes = Coded.of(values)
    except TypeError:  # lists
        values = [x.tolist() if isinstance(x, np.ndarray) else x for x in values]
        return Coded(values, np.arange(len(values))), None
    if dtype.is_float():
        values = [None if x != x else x for x in values]
        if all(x is None or x.is_integer() for x in values):  # integers with gaps, in pandas
            return Coded([x if x is None else int(x) for x in values], codes), nw.Int64()
        if dtype == nw.Float32:
            values = [x and float(str(np.float32(x))) for x in values]
    is_kept = dtype.is_integer() or dtype in (nw.String, nw.Boolean)
    return Coded(values, codes), dtype if is_kept else None


def _one_depth(lists: list[Any]) -> list[Any]:
    """polars has one type for a column, so where any ranking has a tie, each place is a list."""
    if not any(isinstance(place, list) for one in lists for place in one or ()):
        return lists
    return [one and [x if isinstance(x, list) else [x] for x in one] for one in lists]


def _like(given: dict[str, Any], text: str | None) -> Any:
    """Return a value that the table does not have, such as a declared class, in the type of one."""
    first = next((x for x in given.values() if x is not None), None)
    if text is not None and type(first) in (int, float):
        with suppress(ValueError):
            return int(text) if text.lstrip("-").isdigit() else float(text) if text else None
    return text
