"""Votes and cells as columns: a million labels take tens of megabytes, and numpy reads them whole.

A cell is one item in one view. A vote is one worker's answer in one cell; it keeps its row for
good, through changes and retractions. Each cell's votes are chained from the newest.
"""

from array import array
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats, Ints

# A vote's flags.
GONE = 1  # retracted or erased
WITHDRAWN = 2  # its worker is banned
SCORED = 4  # gold or peers have judged it as it arrived
COUNTED = 8  # it is in its worker's confusion counts
ON_GOLD = 16  # it was judged against gold
FOLLOWED = 32  # the forecast and the drift detector have seen it
EXCUSED = 64  # it is no evidence against its worker: a person or a crowd-wide drop set it aside
SILENT = GONE | WITHDRAWN


class Votes:
    """One row for each vote, in order of arrival."""

    def __init__(self) -> None:
        self.cell = array("i")
        self.worker = array("i")
        self.skill = array("i")  # the same worker, in this view and era
        self.previous = array("i")  # the cell's vote before this one, or -1
        self.code = array("h")  # the class
        self.number = array("d")  # the value, on a scale that has one
        self.flags = array("B")
        self.time = array("d")  # NaN if unknown
        self.seconds = array("f")  # 0 if unknown
        self.topic = array("i")
        self.token = array("i")  # what the forecast needs to learn from this vote later
        self.habit = array("f")  # log chance of the label under the worker's habits, or NaN
        self.bet = array("f")  # log factor in the worker's betting score; 0 until judged
        self.right = array("f")  # chance that the label is right
        self.weight = array("f")  # how sure that judgement is; 0 until judged
        self.ids: list[str | None] = []

    def chain(self, newest: int) -> Iterator[int]:
        """Yield a cell's rows, from its newest."""
        while newest >= 0:
            yield newest
            newest = self.previous[newest]


class Cells:
    """One row for each item and view, with its consensus as last published."""

    def __init__(self) -> None:
        self.view = array("h")
        self.newest = array("i")  # the head of its chain of votes, or -1
        self.labels = array("i")  # votes that are not gone
        self.value = array("d")  # the class or number
        self.margin = array("f")  # half of a number's 95% interval
        self.confidence = array("H")  # in ten-thousandths
        self.stage = array("q")  # see consensus.stopping
        self.timed = array("i")  # votes that counted as they arrived, and had a time on task
        self.log_seconds = array("f")  # their sum
        self.share = array("f")  # one over the item's views: one lapse spoils them all at once
        self.items: list[str] = []


def whole(column: "array[Any]") -> NDArray[Any]:
    """Return a writable view of a column. The column cannot grow while the view is alive."""
    return np.frombuffer(column, dtype=column.typecode)


def ints(column: "array[int]", rows: Ints) -> Ints:
    """Return a copy of some rows of a column, fit for indexing."""
    return whole(column)[rows].astype(np.intp)


def floats(column: "array[float]", rows: Ints) -> Floats:
    """Return a copy of some rows of a column."""
    return whole(column)[rows].astype(np.float64)


def stacked(rows: Iterable[Iterable[float]], width: int) -> Floats:
    """Return rows of numbers as an array. Other threads may run between one row and the next."""
    return np.fromiter(chain.from_iterable(rows), np.float64).reshape(-1, width)
