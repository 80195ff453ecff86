"""Keep a slip of the keyboard, such as 8500 for 85, from moving an item or a whole view.

A label is a slip if it lies further from its item's middle label than any two items should.
"""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from streamer.arrays import Floats
from streamer.core.kinds.base import Window

REACH = 6.0  # times the labels' scatter


def scatter_of(numbers: Floats) -> float:
    """Return a standard deviation that the outer twentieths do not move, and that is never 0."""
    ordered, outer = np.sort(numbers), (len(numbers) + 17) // 20
    inner = ordered[outer : len(ordered) - outer]
    return float(inner[-1] - inner[0]) / 3.3 or float(numbers.std() or abs(numbers[0]) or 1.0)


def tamed(numbers: Floats) -> Floats:
    """Return numbers pulled to within reach of their median, for taking sums of squares."""
    middle, reach = np.median(numbers), REACH * scatter_of(numbers)
    pulled: Floats = numbers.clip(middle - reach, middle + reach)
    return pulled


def middle_of(numbers: Iterable[float], centre: float) -> float:
    """Return the median; of two, the one that is nearer the view's centre."""
    ordered = sorted(numbers)
    low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    return low if abs(low - centre) <= abs(high - centre) else high


def without_slips(window: Window, reach: float) -> Window:
    """Return the window with each slip pulled to within reach, and no longer standing."""
    cell, number = window.cell, window.number
    if np.ptp(number) <= reach:
        return window
    standing = np.bincount(cell[window.standing], minlength=window.cells)
    votes = np.bincount(cell)
    counted, start = np.where(standing > 0, standing, votes), votes.cumsum() - votes
    ordered = number[np.lexsort((number, ~window.standing, cell))]
    low, high = ordered[start + (counted - 1) // 2], ordered[start + counted // 2]
    centre = np.median(number)
    middle = np.where(np.abs(low - centre) <= np.abs(high - centre), low, high)[cell]
    pulled = number.clip(middle - reach, middle + reach)
    return replace(window, number=pulled, standing=window.standing & (pulled == number))
