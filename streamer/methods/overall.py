"""One grade for an item from the consensus of its views (section 5.3.1)."""

import numpy as np

from streamer.methods.averaging import spread
from streamer.methods.base import Floats

MIN_GOLD = 3
_PENALTIES = (1e6, 100.0, 10.0, 1.0, 0.1, 1e-3, 1e-9)


def overall_grades(values: Floats, gold: Floats | None = None) -> Floats:
    """Combine `values` (item, view) by their sum or, given `gold` (item,), by linear regression.

    NaN marks what is missing. A missing view counts as that view's mean, so that an unfinished item
    is not graded down. With fewer than three gold grades the result is the sum.

    The paper's regression is plain least squares, which is wild when gold is scarce. Here the
    views' coefficients are drawn towards each other as far as best predicts each gold grade from
    the rest; with ample gold that is least squares.
    """
    known = ~np.isnan(values)
    means = np.where(known, values, 0.0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    filled = np.where(known, values, means)
    total: Floats = filled.sum(axis=1)
    if gold is None or np.count_nonzero(taught := ~np.isnan(gold)) < MIN_GOLD:
        return total
    features = np.column_stack([total - means.sum(), filled - means]) / spread(total)
    design = np.column_stack([np.ones(len(total)), features])
    fits = [_ridge(design[taught], gold[taught], penalty) for penalty in _PENALTIES]
    return design @ min(fits, key=lambda fit: fit[0])[1]


def _ridge(design: Floats, target: Floats, penalty: float) -> tuple[float, Floats]:
    """Return the leave-one-out error and the coefficients; the intercept and the sum go free."""
    penalties = np.full(design.shape[1], penalty)
    penalties[:2] = 0.0, _PENALTIES[-1]
    solver = np.linalg.pinv(design.T @ design + np.diag(penalties), hermitian=True) @ design.T
    coefficients = solver @ target
    freedom = 1 - np.einsum("ij,ji->i", design, solver)
    missed = (np.abs(target - design @ coefficients) + 1e-9 * spread(target)) / np.maximum(
        freedom, 1e-12
    )
    return float(missed @ missed), coefficients
