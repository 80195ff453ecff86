"""What all the other pairs say about one pair.

Each member has a strength, at first N(0, 1), and a pair's margin is partly the difference of its
members' strengths. Expectation propagation, as in TrueSkill, keeps each cell's message to its two
members, so that a cell can be left out of its own prior. A Gaussian is held as its precision and
its precision times its mean, which add up.
"""

import numpy as np

from streamer.arrays import Floats, Ints, sums
from streamer.core.kinds.pairs.margins import Sight

_DAMPING = 0.5
_SIGNS = np.array([[1.0], [-1.0]])


def totals(members: Ints, messages: Floats, count: int) -> Floats:
    """Return (moment, member): the sums of (moment, 2, cell) messages to (2, cell) members."""
    return np.array([sums(members.ravel(), each.ravel(), count) for each in messages])


def gap_of(others: Floats) -> tuple[Floats, Floats]:
    """Return the mean and variance of each difference, from the other cells' summed messages."""
    mean, variance = others[1] / (others[0] + 1), 1 / (others[0] + 1)
    return mean[0] - mean[1], variance[0] + variance[1]


def sent(messages: Floats, others: Floats, likelihood: Floats, sight: Sight) -> Floats:
    """Return the cells' messages after one more step. `likelihood` is (state, cell)."""
    gap, doubt = gap_of(others)
    scores, rate = sight.cuts(gap, doubt)
    evidence = (sight.prior(gap, doubt) * likelihood).sum(axis=0) + 1e-300
    steps = np.diff(likelihood[:-1], axis=0) * np.exp(-scores * scores / 2)
    steps *= (1 - sight.upsets) * (1 - sight.ties) / np.sqrt(2 * np.pi) / evidence
    slope = rate * steps.sum(axis=0)  # of the log evidence, in the gap
    bend = np.maximum(slope**2 - rate**2 * (steps * scores).sum(axis=0), 0)  # never adds doubt
    variance = 1 / (others[0] + 1)
    moved = (others[1] + slope * _SIGNS) * variance
    precision = bend / np.maximum(1 - variance * bend, 0.05)
    fresh = np.array([precision, moved * precision + slope * _SIGNS])
    found: Floats = messages + _DAMPING * (fresh - messages)
    return found
