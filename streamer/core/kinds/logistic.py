"""Logistic regression with a normal prior."""

from typing import Any

import numpy as np
from scipy.special import expit

from streamer.arrays import Bools, Floats

_LEAST_SLOPE = 0.1


def regress(features: Floats, offset: Floats, outcomes: Bools, weight: Floats) -> Floats:
    """Return the likeliest coefficients of (case, feature), under a standard normal prior."""
    from scipy.optimize import minimize  # slow to load, and needed only with known answers

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        logits = offset + features @ coefficients
        total = weight @ (np.logaddexp(0, logits) - outcomes * logits)
        slope = features.T @ (weight * (expit(logits) - outcomes))
        return float(total + coefficients @ coefficients / 2), slope + coefficients

    limits: Any = {"ftol": 0, "gtol": 1e-9}
    start = np.zeros(features.shape[1])
    return minimize(loss, start, jac=True, method="L-BFGS-B", options=limits).x


def platt_scaling(
    log_odds: Floats, right: Bools, weight: Floats, deviations: tuple[float, float]
) -> tuple[float, float]:
    """Return the shift and slope that calibrate log odds, from a prior about 0 and 1."""
    features = np.stack([np.ones(len(log_odds)), log_odds], axis=1) * deviations
    shift, slope = regress(features, log_odds, right, weight) * deviations
    return float(shift), max(1 + float(slope), _LEAST_SLOPE)
