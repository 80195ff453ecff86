"""Whether labels follow their items, whatever mix of answers the worker gives.

A strict, kind or narrow rater has their own mix, and still gives more of an answer where others do.
With T(l | i) a typical worker's chance of answer l on item i, such a rater's is

    P(l | i) ∝ w(l) T(l | i)

where the weights w make the mean over their items equal to their own mix. On an ordered scale they
may also draw the lines between grades elsewhere: their q-th quantile is then the crowd's.

A label's *lift* is P(l | i) over the share of l in the mix: the likelihood ratio of attending to
ignoring the item. One answer for everything would have a lift of 1, so an attentive rater is taken
to leave their commonest answer at least half as often as a typical one leaves theirs.
"""

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.core.kinds.base import Mix

_LEAST_VARIETY = 0.5
_SCALINGS = 6  # rounds of iterative proportional fitting
# In log odds. A yes to 80% of items, where others say it to 4%, is itself a sign of not looking.
_LEANING_SD = 1.0
_TINY = 1e-9


def alternatives_of(mix: Mix, since: int) -> dict[str, tuple[Floats, float]]:
    """Return each way to differ: the cases' lifts, and the log odds against it beforehand.

    The mixes are those of the cases from `since` on.
    """
    typical = mix.typical + _TINY
    usual = typical[since:].mean(axis=0)
    # A few labels among many categories show no mix, so it is drawn towards the usual one.
    counts = np.bincount(mix.given[since:], minlength=len(usual))
    own = (counts + (len(usual) - 1) * usual) / (counts.sum() + len(usual) - 1)
    leaning = float(np.log(own * (1 - usual + _TINY) / (usual * (1 - own + _TINY))).max())
    lifts = _reweighted(typical, usual, own, mix.given, since)
    found = {"own mix": (lifts, (leaning / _LEANING_SD) ** 2 / 2)}
    if mix.grades is not None:
        found["own lines"] = _regraded(typical, usual, mix.grades, since), 0.0
    return found


def _reweighted(typical: Floats, usual: Floats, own: Floats, given: Ints, since: int) -> Floats:
    top = int(own.argmax())
    others = np.where(np.arange(len(usual)) == top, 0, usual)
    wanted = own + _lacking(own, usual) * (others / others.sum() - (others == 0))
    weights, late = wanted / usual, typical[since:]
    for _ in range(_SCALINGS):
        weights = wanted / (1 / (late @ weights) @ late)
    chances = typical[np.arange(len(given)), given] * weights[given] / (typical @ weights)
    lifts: Floats = chances / own[given]
    return lifts


def _regraded(typical: Floats, usual: Floats, grades: Floats, since: int) -> Floats:
    given = np.unique(grades, return_inverse=True)[1]
    own = np.bincount(given[since:], minlength=given.max() + 1) / (len(given) - since) + _TINY
    top, lacking = int(own.argmax()), _lacking(own, usual)
    high = own.cumsum()
    low = high - own
    low[top], high[top] = low[top] + lacking / 2, high[top] - lacking / 2
    start = usual.cumsum() - usual
    # (own grade, category): the part of a typical answer that the worker would give that grade.
    below_high, below_low = (((end[:, None] - start) / usual).clip(0, 1) for end in (high, low))
    lifts: Floats = (typical * (below_high - below_low)[given]).sum(axis=1) / own[given]
    return lifts


def _lacking(own: Floats, usual: Floats) -> float:
    """Return how much of the commonest answer's share an attentive rater would give to others."""
    return max(_LEAST_VARIETY * (1 - float(usual.max())) - (1 - float(own.max())), 0.0)
