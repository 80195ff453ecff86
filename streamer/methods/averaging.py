"""Means and medians by group, and the estimate that an average of labels gives."""

import numpy as np
from scipy.special import erf

from streamer.arrays import Floats, Ints
from streamer.methods.base import Estimate, Votes

_TOLERANCE_IN_SPREADS = 0.5
_ROUNDING = 1e-9


def weighted_mean(votes: Votes, weight: Floats) -> Floats:
    """Return each item's mean label under the votes' positive weights."""
    return votes.per_item(weight * votes.value) / votes.per_item(weight)


def medians(group: Ints, value: Floats, groups: int) -> Floats:
    """Return each group's median; 0 for an empty group."""
    count = np.bincount(group, minlength=groups)
    start = np.cumsum(count) - count
    ranked = np.append(value[np.lexsort((value, group))], 0.0)
    middle = (ranked[start + (count - 1) // 2] + ranked[start + count // 2]) / 2
    return np.where(count > 0, middle, 0.0)


def spread(values: Floats) -> float:
    """Return the standard deviation as a unit to measure in: 1 if the values are all the same."""
    deviation = float(values.std())
    return deviation if deviation > 1e-12 * float(np.abs(values).max()) else 1.0


def averaged(votes: Votes, centre: Floats, weight: Floats) -> Estimate:
    """Turn the items' average labels and the workers' positive weights into an estimate.

    On an ordinal scale the value is the nearest class (from halfway, the one towards the item's
    first label), and the confidence is that class's share of the weight.

    On numbers the confidence is the normal chance of being within the tolerance, by default half
    the items' standard deviation. The standard error comes from the item's own scatter, with the
    scatter of all items counted as one more label, so that a lone label is not taken as exact.
    """
    nobody = np.zeros(votes.workers, dtype=np.bool_)
    share = weight[votes.worker] / votes.per_item(weight[votes.worker])[votes.item]
    if votes.scale == "ordinal":
        first = votes.value[np.unique(votes.item, return_index=True)[1]]
        nearest = np.rint(centre + _ROUNDING * np.sign(first - centre))
        value = np.clip(nearest, 0, votes.classes - 1)
        agreeing = votes.per_item(share * (votes.value == value[votes.item]))
        return Estimate(value, agreeing, weight, nobody)
    labels = 1 / votes.per_item(share**2)  # the effective number
    scatter = labels * votes.per_item(share * (votes.value - centre[votes.item]) ** 2)
    freedom = float((labels - 1).sum())
    pooled = scatter.sum() / freedom if freedom > 0.5 else spread(votes.value) ** 2
    error = np.sqrt(scatter + pooled) / labels
    tolerance = votes.tolerance or _TOLERANCE_IN_SPREADS * spread(centre)
    confidence = erf(tolerance / np.maximum(np.sqrt(2) * error, _ROUNDING * tolerance))
    return Estimate(centre, confidence, weight, nobody, error)
