"""The steps of a confusion fit that touch every vote, as machine code.

Tables have one row for each true class, and each loop runs along a row, with unsigned indexes.
Chances are multiplied rather than their logarithms added, which is several times faster; a product
that nears underflow is moved into a logarithm that is kept beside it.
"""

from math import exp, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats
from streamer.core.compiled import compiled

Index = NDArray[np.uint32]
_LEAST = 1e-7  # chance of any label
_TINY = 1e-200


class VoteArrays(NamedTuple):
    """Some votes, as columns."""

    cell: Index
    skill: Index
    slot: Index  # skill * classes + label
    share: Floats  # multiplies the vote's log evidence; 0 if it does not count
    judged: Floats  # 1 if the vote goes into its worker's counts, else 0


@compiled
def chances_of(
    arrays: VoteArrays, padded: Floats, rows: Floats, posterior: Floats, out: Floats
) -> None:
    """Set each vote's chance under each class, with the vote left out of its worker's counts."""
    cell, skill, slot, _, judged = arrays
    for truth in range(len(posterior)):
        said, given, chance, row = padded[truth], rows[truth], posterior[truth], out[truth]
        for vote in range(len(cell)):
            own = chance[cell[vote]] * judged[vote]
            row[vote] = max((said[slot[vote]] - own) / (given[skill[vote]] - own), _LEAST)


@compiled
def expect(arrays: VoteArrays, chances: Floats, prior: Floats, fixed: Floats) -> Floats:
    """Return each cell's class chances, from its prior odds, fixed log evidence and votes."""
    cell, share = arrays.cell, arrays.share
    odds, logs = prior.copy(), fixed.copy()
    for truth in range(len(odds)):
        product, rest, chance = odds[truth], logs[truth], chances[truth]
        for vote in range(len(cell)):
            at = cell[vote]
            if share[vote] == 1 and product[at] > _TINY:
                product[at] *= chance[vote]
            elif share[vote] > 0:
                rest[at] += share[vote] * log(chance[vote])
    for at in range(odds.shape[1]):
        top, total = logs[0, at], 0.0
        for truth in range(1, len(odds)):
            top = max(top, logs[truth, at])
        for truth in range(len(odds)):
            if logs[truth, at] < top:
                odds[truth, at] *= exp(logs[truth, at] - top)
            total += odds[truth, at]
        scale = 1 / total
        for truth in range(len(odds)):
            odds[truth, at] *= scale
    return odds


@compiled
def add_up(sums: Floats, into: Index, values: Floats, taken: Index, weight: Floats) -> Floats:
    """Add weighted columns of `values` to columns of `sums`, and return it."""
    for truth in range(len(sums)):
        total, value = sums[truth], values[truth]
        for n in range(len(into)):
            total[into[n]] += weight[n] * value[taken[n]]
    return sums
