"""Whether labels follow their items, whatever mix of answers the worker gives.

A strict, kind or narrow rater has their own mix, and still gives more of an answer where others do.
With T(l | i) a typical worker's chance of answer l on item i, such a rater's is

    P(l | i) ∝ w(l) T(l | i)

where the weights w make the mean over their items equal to their own mix. On an ordered scale they
may also draw the lines between grades elsewhere: their q-th quantile is then the crowd's.

A label's *lift* is P(l | i) over the share of l in the mix: the likelihood ratio of attending to
ignoring the item. One answer for everything would have a lift of 1, so an attentive rater is taken
to leave their commonest answer about `variety` times as often as a typical one leaves theirs.
"""

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.core.kinds.alternatives import Mix

_SCALINGS = 6  # rounds of iterative proportional fitting
# In log odds. A yes to 80% of items, where others say it to 4%, is itself a sign of not looking.
_LOG_RATIO_SD = 0.58
_RARE_TO_COMMON = 0.6, 1.2  # times the variety: people differ by larger factors on a rare answer
_TINY = 1e-9


def alternatives_of(mix: Mix, since: int, variety: float) -> dict[str, tuple[Floats, float]]:
    """Return each way to differ: the cases' lifts, and the log odds against it beforehand.

    The labels in question are those from `since` on. The worker's mix is that of those, or of all.
    """
    typical, given, found = mix.typical + _TINY, mix.given, {}
    late = _own_mix(typical[since:].mean(axis=0), given[since:])
    for first in {since, 0}:
        usual = typical[first:].mean(axis=0)
        own = _own_mix(usual, given[first:])
        others = np.where(np.arange(len(own)) == own.argmax(), 0, usual)
        own += _lacking(own, usual, variety) * (others / others.sum() - (others == 0))
        log_ratio = np.log(own * (1 - usual + _TINY) / (usual * (1 - own + _TINY)))
        variance = _LOG_RATIO_SD**2 + 1 / ((len(given) - first) * own * (1 - own) + _TINY)
        rarity = float((np.maximum(log_ratio, 0) ** 2 / variance).max()) / 2
        lifts = _reweighted(typical, first, own, given) / late[given]
        found[f"own mix from {first}"] = lifts, rarity
    if mix.grades is not None:
        found["own lines"] = _regraded(typical, since, mix.grades, variety), 0.0
    return found


def _own_mix(usual: Floats, given: Ints) -> Floats:
    """Draw the mix towards the usual one, since a few labels among many categories show none."""
    pseudo = len(usual) - 1
    return (np.bincount(given, minlength=len(usual)) + pseudo * usual) / (len(given) + pseudo)


def _reweighted(typical: Floats, first: int, own: Floats, given: Ints) -> Floats:
    """Return P(l | i) of the given labels."""
    weights = own / typical[first:].sum(axis=0)
    for _ in range(_SCALINGS):
        weights = own / (1 / (typical[first:] @ weights) @ typical[first:])
    chances: Floats = typical[np.arange(len(given)), given] * weights[given] / (typical @ weights)
    return chances


def _regraded(typical: Floats, since: int, grades: Floats, variety: float) -> Floats:
    """Return the lifts of a worker whose quantiles are the crowd's."""
    given, usual = np.unique(grades, return_inverse=True)[1], typical[since:].mean(axis=0)
    own = np.bincount(given[since:], minlength=given.max() + 1) / (len(given) - since) + _TINY
    top, lacking = int(own.argmax()), _lacking(own, usual, variety)
    high = own.cumsum()
    low = high - own
    low[top], high[top] = low[top] + lacking / 2, high[top] - lacking / 2
    start = usual.cumsum() - usual
    # (own grade, category): the part of a typical answer that the worker would give that grade.
    below_high, below_low = (((end[:, None] - start) / usual).clip(0, 1) for end in (high, low))
    lifts: Floats = (typical * (below_high - below_low)[given]).sum(axis=1) / own[given]
    return lifts


def _lacking(own: Floats, usual: Floats, variety: float) -> float:
    """Return how much of the commonest answer's share an attentive rater would give to others."""
    usually = 1 - float(usual.max())
    least = variety * usually * float(np.clip(2 * usually, *_RARE_TO_COMMON))
    return max(least - (1 - float(own.max())), 0.0)
