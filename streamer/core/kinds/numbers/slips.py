"""Keep a slip of the keyboard, such as 8500 for 85, from moving an item or a whole view.

A label is a slip if it lies further from its item's middle label than any two items should.
"""

import numpy as np

from streamer.arrays import Bools, Floats, Ints


def without_slips(
    cell: Ints, number: Floats, counted: Bools, centre: float, reach: float
) -> tuple[Floats, Bools]:
    """Return the labels with each slip pulled to within reach, and which of them still count.

    An item's middle label is its median; of two, the one that is nearer the view's centre.
    """
    votes = np.bincount(cell)
    counting = np.bincount(cell[counted], minlength=len(votes))
    size, start = np.where(counting > 0, counting, votes), votes.cumsum() - votes
    ordered = number[np.lexsort((number, ~counted, cell))]
    low, high = ordered[start + (size - 1) // 2], ordered[start + size // 2]
    middle = np.where(np.abs(low - centre) <= np.abs(high - centre), low, high)[cell]
    pulled = number.clip(middle - reach, middle + reach)
    return pulled, counted & (pulled == number)
