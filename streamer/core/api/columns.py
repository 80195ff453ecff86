"""Many labels held by column, which the engine takes without building an event for each."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple, cast

import numpy as np
from msgspec.structs import force_setattr
from numpy.typing import NDArray

from streamer.arrays import Ints
from streamer.core.api.events import Label

_copy = cast(Any, Label).__copy__


class Coded(NamedTuple):
    """A column, as some values and each row's place among them."""

    values: Any  # a list; or for times, an array in which NaN stands for None
    codes: Ints

    @classmethod
    def of(cls, rows: Iterable[Any]) -> "Coded":
        """Return a column that has each value once."""
        places: dict[Any, int] = {}
        codes = np.array([places.setdefault(value, len(places)) for value in rows], np.intp)
        return cls(list(places), codes)

    def tolist(self) -> list[Any]:
        """Return each row's value."""
        if isinstance(self.values, list):
            return list(map(self.values.__getitem__, self.codes.tolist()))
        numbers = self.values[self.codes]
        return list(np.where(np.isnan(numbers), cast(Any, None), numbers).tolist())

    def mapped(self, convert: Callable[[list[Any]], Any]) -> NDArray[Any]:
        """Return for each row what `convert` makes of the values in use, taken in order of rows."""
        used = self.codes[first_rows(self.codes, len(self.values))]
        found = np.array(convert(list(map(self.values.__getitem__, used.tolist()))))
        table = np.empty((len(self.values), *found.shape[1:]), found.dtype)
        table[used] = found
        return table[self.codes]


Block = Sequence[Coded | NDArray[Any]]  # many rows of a table, by column


def rows_of(block: Block) -> Iterator[tuple[Any, ...]]:
    """Return a block's rows, as plain values."""
    return zip(*(column.tolist() for column in block), strict=True)


def first_rows(codes: Ints, size: int) -> Ints:
    """Return the rows at which a code, which is under `size`, comes for the first time."""
    rows, first = np.arange(len(codes)), np.empty(size, np.intp)
    first[codes[::-1]] = rows[::-1]
    return np.flatnonzero(first[codes] == rows)


class Labels(Sequence[Label]):
    """Labels that are `like` one, but for the fields in `columns`: item, worker, label and more.

    Nothing is checked here, so each value must be as a Label would hold it, and
    `like` must have no times.
    """

    def __init__(self, like: Label, columns: dict[str, Coded]) -> None:
        self.like, self.columns = like, columns

    def __len__(self) -> int:
        return len(self.columns["item"].codes)

    def __getitem__(self, at: Any) -> Any:
        """Return one Label, or for a slice or an array of places, Labels."""
        is_one = isinstance(at, int)
        rows = [at] if is_one else at
        columns = {
            name: Coded(each.values, each.codes[rows]) for name, each in self.columns.items()
        }
        return next(iter(Labels(self.like, columns))) if is_one else Labels(self.like, columns)

    def __iter__(self) -> Iterator[Label]:
        labels = list(map(_copy, repeat(self.like, len(self))))
        for name, column in self.columns.items():
            deque(map(force_setattr, labels, repeat(name), column.tolist()), maxlen=0)
        return iter(labels)
