"""Flat tables that Python and compiled code share.

>>> class Pets(Table):
...     legs: Int32
>>> pets = Pets()
>>> _ = pets.reserve(100)
>>> pets.legs[70] = 4  # Python goes by column, and compiled code by `pets.rows[70].legs`
>>> int(whole(pets.legs).sum())
4
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Protocol, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats, Ints, Records

Value = TypeVar("Value")


class Column(Protocol[Value]):
    """One field of every row. Do not keep it while the table grows."""

    def __getitem__(self, row: int, /) -> Value: ...
    def __setitem__(self, row: int, value: Value, /) -> None: ...


Vector = NDArray[Any]  # a field of several numbers: `Annotated[Vector, ("f8", 3)]`
Flag = Annotated[Column[bool], "?"]
Int32 = Annotated[Column[int], "i4"]
Int64 = Annotated[Column[int], "i8"]
Float32 = Annotated[Column[float], "f4"]
Float64 = Annotated[Column[float], "f8"]

_SCALARS = {bool: "?", int: "i8", float: "f8"}


class RecordLayout:
    """A subclass's annotations are its fields, and `BLANK` their first values where not zero."""

    BLANK: ClassVar[Mapping[str, Any]] = {}
    blank: ClassVar[Records]
    fields: ClassVar[tuple[str, ...]]
    rows: Records

    def __init_subclass__(cls) -> None:
        kinds = {
            name: _SCALARS.get(hint) or get_args(hint)[1]
            for name, hint in vars(cls).get("__annotations__", {}).items()
        }
        cls.fields = tuple(kinds)
        widest_first = sorted(kinds.items(), key=lambda field: -np.dtype(field[1]).alignment)
        cls.blank = np.zeros(1, np.dtype(widest_first, align=True))
        for name, value in cls.BLANK.items():
            cls.blank[name] = value

    def __init__(self) -> None:
        self._use(self.blank.copy())

    def _use(self, rows: Records) -> None:
        self.rows = rows

    def dump(self, start: int = 0, stop: int = 1) -> dict[str, bytes]:
        """Return some rows, column by column."""
        return {name: self.rows[name][start:stop].tobytes() for name in self.fields}

    def load(self, columns: Mapping[str, bytes], start: int = 0) -> int:
        """Put back what `dump` gave, and return the row after it. There must be room."""
        stop = start
        for name, stored in columns.items():
            column = self.rows[name]
            values = np.frombuffer(stored, column.dtype).reshape(-1, *column.shape[1:])
            stop = start + len(values)
            column[start:stop] = values
        return stop


class Table(RecordLayout):
    """Rows of numbers. Whoever owns it knows how many are in use; the rest are blank."""

    def _use(self, rows: Records) -> None:
        self.rows = rows
        for name in self.fields:
            column = rows[name]
            setattr(self, name, column.data if column.ndim == 1 else column)

    def reserve(self, size: int) -> bool:
        """Make room for this many rows. Say whether the table had to move."""
        held = len(self.rows)
        if size <= held:
            return False
        rows = np.zeros(max(size, held + held // 2), self.blank.dtype)
        rows[:held].view(np.uint8)[:] = self.rows.view(np.uint8)
        for name, value in self.BLANK.items():
            rows[name][held:] = value
        self._use(rows)
        return True

    def clear(self, rows: int | Ints) -> None:
        """Make rows blank again."""
        self.rows[rows] = self.blank[0]


class Row(RecordLayout):
    """One row, whose fields Python reads as attributes. Compiled code takes `record`."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for place, name in enumerate(cls.fields):
            setattr(cls, name, _attribute(place, cls.blank[name].ndim == 1))

    def _use(self, rows: Records) -> None:
        self.rows, self.record = rows, rows[0]
        self._fields = [
            rows[name].data if rows[name].ndim == 1 else rows[name][0] for name in self.fields
        ]


def _attribute(place: int, is_scalar: bool) -> property:
    if not is_scalar:
        return property(lambda row: row._fields[place])
    return property(
        lambda row: row._fields[place][0],
        lambda row, value: row._fields[place].__setitem__(0, value),
    )


def whole(column: Column[Any]) -> NDArray[Any]:
    """Return a writable array over a column, blank rows too."""
    return np.asarray(column)


def ints(column: Column[int], rows: Ints) -> Ints:
    """Return a copy of some rows of a column, fit for indexing."""
    return whole(column)[rows].astype(np.intp)


def floats(column: Column[float], rows: Ints) -> Floats:
    """Return a copy of some rows of a column."""
    return whole(column)[rows].astype(np.float64)
