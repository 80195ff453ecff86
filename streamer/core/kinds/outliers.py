"""Keep a slip of the keyboard, such as 8500 for 85, from moving an item or a whole view.

A label is an outlier if it lies further from its item's middle label than any two items should.
"""

import numpy as np

from streamer.arrays import Bools, Floats, Ints

REACH = 6.0  # times the labels' scatter


def scatter_of(numbers: Floats) -> float:
    """Return a standard deviation that the outer twentieths do not move, and that is never 0."""
    ordered, outer = np.sort(numbers), (len(numbers) + 17) // 20
    inner = ordered[outer : len(ordered) - outer]
    return float(inner[-1] - inner[0]) / 3.3 or float(numbers.std() or abs(numbers[0]) or 1.0)


def winsorised(numbers: Floats) -> Floats:
    """Return numbers pulled to within reach of their median, for taking sums of squares."""
    middle, reach = np.median(numbers), REACH * scatter_of(numbers)
    pulled: Floats = numbers.clip(middle - reach, middle + reach)
    return pulled


def without_outliers(
    cell: Ints, number: Floats, is_peer: Bools, centre: float, reach: float
) -> tuple[Floats, Bools]:
    """Return the labels with each outlier pulled to within reach, and which ones were no outliers.

    An item's middle label is the median of those that are `is_peer`; of two, the one that is nearer
    the view's centre.
    """
    votes = np.bincount(cell)
    counting = np.bincount(cell[is_peer], minlength=len(votes))
    size, start = np.where(counting > 0, counting, votes), votes.cumsum() - votes
    ordered = number[np.lexsort((number, ~is_peer, cell))]
    low, high = ordered[start + (size - 1) // 2], ordered[start + size // 2]
    middle = np.where(np.abs(low - centre) <= np.abs(high - centre), low, high)[cell]
    pulled = number.clip(middle - reach, middle + reach)
    return pulled, pulled == number
