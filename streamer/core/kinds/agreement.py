"""How far answers agree: Krippendorff's alpha, with an interval from how the items vary."""

from collections.abc import Callable

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from streamer.arrays import Floats, Ints, sums
from streamer.core.kinds.outliers import winsorised

AT_CHANCE = 0.05  # alpha is surely under this

_Z = 1.96
_MIN_ITEMS = 20
_COMPARED = 4_000  # pairs of votes, where answers are compared by a distance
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


def pairs_to_compare(cell: Ints) -> tuple[Ints, Ints] | None:
    """Take votes in order of their cells. Return some that have a next one in their cell.

    Also return for each a vote of another cell, half a window away. None if there are too few.
    """
    first = np.flatnonzero(cell[1:] == cell[:-1])
    first = first[:: len(first) // _COMPARED + 1]
    stranger = (first + len(cell) // 2) % max(len(cell), 1)
    return (first, stranger) if len(first) and (cell[stranger] != cell[first]).all() else None


def alpha_of_pairs(cell: Ints, observed: Floats, by_chance: Floats) -> Agreement | None:
    """Return Krippendorff's alpha, from the distances of those pairs."""
    if not by_chance.sum():
        return None
    ratio, (items, item) = observed.sum() / by_chance.sum(), np.unique(cell, return_inverse=True)
    influence = sums(item, observed - ratio * by_chance)
    # One more item, unlike all so far, keeps the interval open when few have been seen.
    margin = _Z * np.sqrt((influence**2).sum() + 1) / by_chance.sum()
    alpha = float(1 - ratio)
    return Agreement(alpha, float(alpha - margin), float(alpha + margin), len(items))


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


def by_code(
    values: Floats, truths: Floats, compare: Callable[[list[int], list[int]], ArrayLike]
) -> Floats:
    """Do `Model.similarity` for codes that are costly to compare: each unequal pair only once."""
    values, truths = np.broadcast_arrays(values, truths)
    found = np.array(values == truths, np.float64)
    if (unlike := (values != truths) & ~np.isnan(values + truths)).any():
        keys = values[unlike].astype(np.intp) << 32 | truths[unlike].astype(np.intp)
        pairs, place = np.unique(keys, return_inverse=True)
        ones, others = np.divmod(pairs, 1 << 32)
        found[unlike] = np.asarray(compare(ones.tolist(), others.tolist()))[place]
    return found
