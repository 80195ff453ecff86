"""Estimators for answers that are compared by a distance: sets of objects, and texts."""

import numpy as np

from streamer.arrays import Bools, Floats, Ints, sums
from streamer.core.kinds.agreement import Agreement

_COMPARED = 4_000  # pairs of votes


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
    margin = 1.96 * np.sqrt((influence**2).sum() + 1) / by_chance.sum()
    alpha = float(1 - ratio)
    return Agreement(alpha, float(alpha - margin), float(alpha + margin), len(items))


def platt_scaling(
    log_odds: Floats, right: Bools, weight: Floats, precisions: tuple[float, float]
) -> tuple[float, float]:
    """Return a logistic regression's shift and slope, with a normal prior about 0 and 1."""
    from scipy.optimize import minimize  # slow to import, and only gold needs it
    from scipy.special import expit

    design, start = np.stack([np.ones(len(log_odds)), log_odds], axis=1), np.array([0.0, 1.0])

    def loss_and_gradient(curve: Floats) -> tuple[float, Floats]:
        fitted, pull = design @ curve, precisions * (curve - start)
        loss = weight @ (np.logaddexp(0, fitted) - right * fitted) + pull @ (curve - start) / 2
        return loss, design.T @ (weight * (expit(fitted) - right)) + pull

    shift, slope = minimize(loss_and_gradient, start, jac=True, method="BFGS").x
    return float(shift), max(float(slope), 0.1)
