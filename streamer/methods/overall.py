"""One grade for an item from the consensus of its views (section 5.3.1)."""

import numpy as np

from streamer.arrays import Floats
from streamer.methods.averaging import spread

MIN_GOLD = 3
_PENALTIES = (1e6, 100.0, 10.0, 1.0, 0.1, 1e-3, 0.0)
_TIE = 1e-6
_NEGLIGIBLE = 1e-10  # a singular value, over the largest
_UNPREDICTABLE = 1e3  # the error, in spreads, of a grade that no other gold says anything about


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
    # The views add up to the sum, so beside it they would be collinear. Contrasts are not.
    views = filled.shape[1]
    contrasts = np.linalg.svd(np.ones((1, views)))[2][1:].T  # (view, view - 1), orthonormal
    features = np.column_stack([total, filled @ contrasts])
    features = (features - features[taught].mean(axis=0)) / spread(total)
    design = np.column_stack([np.ones(len(total)), features])
    fits = [_ridge(design[taught], gold[taught], penalty) for penalty in _PENALTIES]
    # Errors can tie, as all do with three gold grades. Then the strongest penalty wins.
    enough = min(error for error, _ in fits) * (1 + _TIE)
    return design @ next(coefficients for error, coefficients in fits if error <= enough)


def _ridge(design: Floats, target: Floats, penalty: float) -> tuple[float, Floats]:
    """Return the leave-one-out error and the coefficients; the intercept and the sum go free."""
    # Least squares with a row for each penalty: the normal equations would square the condition.
    rows = np.vstack([design, np.sqrt(penalty) * np.eye(design.shape[1])[2:]])
    solver = np.linalg.pinv(rows, rtol=_NEGLIGIBLE)[:, : len(design)]
    coefficients = solver @ target
    freedom = 1 - np.einsum("ij,ji->i", design, solver)
    missed = np.full(len(target), _UNPREDICTABLE * spread(target))
    np.divide(target - design @ coefficients, freedom, out=missed, where=freedom > 1e-9)
    return float(missed @ missed), coefficients
