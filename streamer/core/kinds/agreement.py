"""Krippendorff's alpha, with an interval from the variation between items."""

import numpy as np
from msgspec import Struct

from streamer.arrays import Floats, Ints, sums
from streamer.core.kinds.numbers.outliers import winsorised

AT_CHANCE = 0.05  # alpha is surely under this

_Z = 1.96
_MIN_ITEMS = 20
_UNSEEN_ITEMS = 2  # of a rare class, which may just not have come up yet


class Agreement(Struct, frozen=True, array_like=True):
    """Alpha and its 95% interval, from the items that have two votes or more."""

    alpha: float
    low: float
    high: float
    items: int


def class_agreement(cell: Ints, code: Ints) -> Agreement | None:
    """Return alpha for unordered classes, or None if it is undefined."""
    size = np.bincount(cell)
    paired = size[cell] > 1
    cell, code = cell[paired], code[paired]
    if not len(cell):
        return None
    totals = np.bincount(code)
    pairs, alike = np.unique(cell * len(totals) + code, return_counts=True)
    unlike = size**2 - sums(pairs // len(totals), alike**2, len(size))
    by_chance = sums(cell, len(cell) - totals[code], len(size))
    return _alpha(size, unlike, by_chance, int(totals.max()))


def number_agreement(cell: Ints, number: Floats) -> Agreement | None:
    """Return alpha on the interval metric, or None if it is undefined."""
    size = np.bincount(cell)
    paired = size[cell] > 1
    cell, number = cell[paired], number[paired]
    if not len(cell) or number.min() == number.max():
        return None
    commonest = int(np.unique(number, return_counts=True)[1].max())
    number = winsorised(number)
    number -= number.mean()
    total, squares = (sums(cell, x, len(size)) for x in (number, number**2))
    unlike = 2 * (size * squares - total**2)
    return _alpha(size, unlike, len(cell) * squares + size * squares.sum(), commonest)


def ordered_agreement(cell: Ints, value: Ints | Floats, by_rank: bool = True) -> Agreement | None:
    """Return alpha on the ordinal metric, or without `by_rank` the interval one."""
    _, code = np.unique(value, return_inverse=True)
    totals = sums(code, np.bincount(cell)[cell] > 1)
    number = (totals.cumsum() - totals / 2)[code] if by_rank else value.astype(np.float64)
    by_class, by_distance = class_agreement(cell, code), number_agreement(cell, number)
    # Graders who share a class or two, but not the order, still know something.
    if by_class and by_distance and by_distance.high < AT_CHANCE < by_class.low:
        return by_class
    return by_distance


def _alpha(size: Ints, unlike: Floats, by_chance: Floats, commonest: int) -> Agreement | None:
    """Take, for each cell, its votes' summed distance to each other, and to all votes.

    `commonest` counts the votes for the commonest answer. Where that is nearly all of them, alpha
    is about 0 until an item of another class comes, so the upper bound allows for such items.
    """
    used = size > 1
    size = size[used]
    observed, expected = unlike[used] / (size - 1), by_chance[used] / (size.sum() - 1)
    if not expected.sum():
        return None
    ratio = observed.sum() / expected.sum()
    # An item's votes are on both sides of the pairs that chance disagreement is counted from.
    influence = observed - ratio * (2 * expected - size * expected.sum() / size.sum())
    margin = _Z * np.sqrt((influence**2).sum()) / expected.sum()
    if len(size) < _MIN_ITEMS:  # too few to show their variation: assume that of chance
        margin = max(margin, _Z * np.sqrt(2 / (size * (size - 1)).sum()))
    alpha = float(1 - ratio)
    unseen = _UNSEEN_ITEMS * size.mean()
    upward = max(margin, ratio * unseen / (unseen + size.sum() - commonest))
    return Agreement(alpha, float(alpha - margin), float(alpha + upward), len(size))
