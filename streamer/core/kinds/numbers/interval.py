"""How far the truth may lie from a weighted mean of labels.

The workers' own noise shrinks with more labels. Two things widen it: an item whose labels scatter
more than its workers' usually do, and an error that the whole crowd shares, which only known
answers show.
"""

from math import inf

import numpy as np
from scipy import special

from streamer.arrays import Bools, Floats, Ints

Z95 = 1.96

_NO_ERROR = 2.0  # known answers that say the crowd shares no error
_LEVEL_ERROR = 1.57  # the variance of a median, over that of a mean
_PILE = 3  # items with a label at the lowest or highest number, which is then an end


def unevenness(scatter: Floats, labels: Floats) -> float:
    """Return how much more the items' scatters vary than chi-squares do; 0 if not at all."""
    scatter, freedom = scatter[labels > 1], labels[labels > 1] - 1
    if not scatter.any():
        return 0.0
    scatter = scatter * freedom.sum() / scatter.sum()
    return max(float((scatter**2).sum() / (freedom * (freedom + 2)).sum() - 1) / 2, 0.0)


def shared_error(excess: Floats, gold: Bools) -> tuple[float, float]:
    """Return the variance of the whole crowd's error, and half of its 95% interval.

    `excess` is each known answer's squared gap less its own variance.
    Experts may send only their corrections, so rulings widen the interval and do no more.
    """
    known, spent = max(len(excess), 1), int(gold.any())  # gold has already set the crowd's level
    variance = max(excess.sum(), 0) / max(known - spent, 1) * (1 + spent * _LEVEL_ERROR / known)
    wider = special.stdtrit(known + _NO_ERROR, 0.975)  # a few answers may have been lucky
    shared = max(excess[gold].sum(), 0) / (gold.sum() + _NO_ERROR)
    return float(shared), float(wider * variance**0.5)


def ends_of(cell: Ints, number: Floats, known: Floats) -> tuple[float, float]:
    """Return the ends of the scale: where labels pile up, or 0 if nothing is negative."""
    both = np.concatenate([number, known[~np.isnan(known)]])
    least, most = (
        float(end) if len(np.unique(cell[number == end])) >= _PILE else beyond
        for end, beyond in ((both.min(), -inf), (both.max(), inf))
    )
    return max(least, 0.0) if both.min() >= 0 else least, most
