"""A pandas or polars table of labels as events, and results in the table's own types."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np

from streamer.core.api.columns import Coded, Labels
from streamer.core.api.events import Label
from streamer.core.api.fields import BadEvent, label_of, number_text, shown
from streamer.formats.coded import checked_names, in_order, together
from streamer.formats.columns import can_name
from streamer.formats.reading import listed

_NEEDED = ("item", "worker", "label")
_OPTIONAL = ("view", "worker_kind", "worker_group", "left", "right")
_DTYPES = {str: nw.String(), int: nw.Int64(), float: nw.Float64(), bool: nw.Boolean()}


class Frame:
    """A table with one label a row. `named` gives the columns that have no usual name."""

    def __init__(self, data: Any, named: Mapping[str, str | None], *, wide: bool = False) -> None:
        table: Any = nw.from_native(data, pass_through=True)
        if not isinstance(table, nw.DataFrame | nw.LazyFrame):
            raise TypeError(
                f"the labels must be a pandas or polars DataFrame, not {shown(type(data))}"
            )
        table = table.collect() if isinstance(table, nw.LazyFrame) else table
        self.backend, self._dtypes = table.implementation, dict[str, Any]()
        self._given: dict[str, dict[str, Any]] = {}  # by role, each text as the table has it
        self._columns: dict[str, Coded] = {}
        self.names = _names(table.columns, named, () if wide else _NEEDED)
        if wide:
            found = self._unpivoted(table)
        else:
            found = {role: self._coded(role, table.get_column(n)) for role, n in self.names.items()}
        for role, (values, codes) in found.items():
            texts = self._converted(partial(text_of, role), values, codes)
            if self._dtypes.get(role) != nw.String:
                self._given[role] = dict(zip(texts[::-1], values[::-1], strict=True))
            self._columns[role] = Coded(texts, codes)

    def labels(self) -> Labels:
        """Return the rows, or raise BadEvent for the first that is no label."""
        columns = {role: self._columns[role] for role in _NEEDED}
        for role in ("item", "worker"):
            try:
                checked_names(role, columns[role].values)
            except BadEvent:
                self._converted(lambda x, role=role: checked_names(role, [x]), *columns[role])
        like, others = Label("-", "-", None), [r for r in _OPTIONAL if r in self._columns]
        if others and len(columns["item"].codes):
            values, codes = together([self._columns[role] for role in others])
            likes = self._converted(
                lambda x: _with(like, dict(zip(others, x, strict=True))), values, codes
            )
            like = likes[0]
            for role in others:
                if len(set(own := [getattr(each, role) for each in likes])) > 1:
                    columns[role] = Coded(own, codes)
        return Labels(like, columns)

    def restored(self, role: str, texts: Iterable[str | None]) -> list[Any]:
        """Return items, workers, views or labels as the table has them."""
        if self._dtypes.get(role) == nw.String:
            return list(texts)
        given = self._given.get(role, {})
        return [given[text] if text in given else _like(given, text) for text in texts]

    def learn(self, role: str, value: object) -> str | None:
        """Return the text of a value from elsewhere, such as a gold answer, and note its type."""
        text = text_of(role, value)
        if text is not None:
            self._given.setdefault(role, {}).setdefault(text, value)
        return text

    def series(self, name: str, values: Any, role: str | type) -> Any:
        """Return a column of the table's library, with a role's type or a plain one."""
        dtype = _DTYPES[role] if isinstance(role, type) else self._dtypes.get(role)
        is_whole = dtype is not None and (dtype.is_integer() or dtype == nw.Boolean)
        if is_whole and self.backend.is_pandas_like() and None in values:
            namespace = self.backend.to_native_namespace()
            return nw.from_native(
                namespace.Series(namespace.array(values), name=name), series_only=True
            )
        is_inferred = self.backend.is_pandas_like() and dtype == nw.String and len(values) > 0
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

    def _coded(self, role: str, column: Any) -> Coded:
        dtype, gaps = column.dtype, column.is_null().to_numpy()
        if dtype.is_integer() or dtype in (nw.String, nw.Boolean):
            self._dtypes[role] = dtype
        if dtype.is_integer() and not gaps.any() and len(column):
            numbers = column.to_numpy()
            firsts, codes = in_order(np.unique(numbers, return_inverse=True)[1])
            return Coded(numbers[firsts].tolist(), codes)
        if dtype == nw.String and self.backend.is_pandas_like() and not gaps.any():
            codes, names = column.to_native().factorize()
            return Coded(names.tolist(), codes)
        values = column.to_list()
        for row in np.flatnonzero(gaps).tolist():
            values[row] = None
        try:
            found = Coded.of(values)
        except TypeError:  # lists
            return Coded(values, np.arange(len(values)))
        if dtype.is_float() and all(x is None or x != x or x.is_integer() for x in found.values):
            self._dtypes[role] = nw.Int64()  # pandas turns integers with gaps into floats
            return Coded(
                [None if x is None or x != x else int(x) for x in found.values], found.codes
            )
        return found

    def _unpivoted(self, table: Any) -> dict[str, Coded]:
        """Return the labels of a table with a row for each item and a column for each worker."""
        own, index = self.names.get("item"), nw.maybe_get_index(table)
        workers = [name for name in table.columns if name != own]
        if own is not None:
            items = self._coded("item", table.get_column(own))
        else:
            items = Coded.of(range(len(table)) if index is None else index.tolist())
        values: list[Any] = []
        answers = np.zeros((len(table), len(workers)), np.intp)
        for at, name in enumerate(workers):
            column = self._coded("label", table.get_column(name))
            is_given = np.array([x is not None for x in column.values], np.bool_)[column.codes]
            answers[:, at] = np.where(is_given, column.codes + len(values), -1)
            values += column.values
        self._dtypes.pop("label", None)  # the columns may differ
        row, worker = np.nonzero(answers >= 0)
        return {
            "item": Coded(items.values, items.codes[row]),
            "worker": Coded(workers, worker),
            "label": Coded(values, answers[row, worker]),
        }

    def _converted(self, convert: Callable[..., Any], values: list[Any], codes: Any) -> list[Any]:
        found: list[Any] = []
        try:
            found += map(convert, values)
        except BadEvent as error:
            raise BadEvent(f"row {np.argmax(codes == len(found))}: {error}") from None
        return found


def text_of(role: str, value: object) -> str | None:
    """Return a value as the engine holds it. An id may be of any type."""
    if type(value) is str and role != "label":
        return value
    if role == "label":
        return label_of(
            role, value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        )
    if value is None or value != value:
        return ""
    return number_text(value) if isinstance(value, float) else str(value)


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


def _names(
    columns: Sequence[Any], named: Mapping[str, str | None], needed: Sequence[str]
) -> dict[str, Any]:
    """Return the column of each role that has one."""
    found, every = {role: name for role, name in named.items() if name}, listed(map(str, columns))
    for role, name in found.items():
        if name not in columns:
            raise BadEvent(f"there is no column {shown(name)} for {role}= (found: {every})")
    for role in (*needed, *_OPTIONAL) if needed else ():
        free = [name for name in columns if name not in found.values()]
        names = [name for name in free if name == role]
        if role in needed:
            names = names or [name for name in free if name == "task" and role == "item"]
            names = names or [name for name in free if can_name(role, str(name))]
        if role not in named or named[role] is None:
            if len(names) == 1:
                found[role] = names[0]
            elif role in needed:
                raise BadEvent(f"name the {role}'s column with {role}= (found: {every})")
    return found


def _with(label: Label, fields: dict[str, Any]) -> Label:
    return Label(label.item, label.worker, None, **fields)


def _like(given: Mapping[str, Any], text: str | None) -> Any:
    """Return a value that the table does not have, such as a declared class, in the type of one."""
    if text is not None and type(next((x for x in given.values() if x is not None), None)) in (
        int,
        float,
    ):
        with suppress(ValueError):
            return int(text) if text.lstrip("-").isdigit() else float(text) if text else None
    return text
