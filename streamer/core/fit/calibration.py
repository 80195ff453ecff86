"""Correct a model's confidence by how its answers do on gold, on every kind of label.

    logit(confidence) = shift + slope * logit(the model's confidence)

This is Platt scaling. People choose hard items as gold, so the prior keeps the shift small, but for
labels with many parts: whether a whole one counts as right is hard to tell from votes alone.
"""

from math import exp, log
from typing import Any

import numpy as np
from scipy.special import logit

from streamer.arrays import Floats
from streamer.core.compiled import compiled_in_place
from streamer.core.fit.view import View
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.logistic import platt_scaling
from streamer.core.kinds.optional import Composite

_PRIOR, _COMPOSITE_PRIOR = (0.05, 0.22), (0.8, 0.22)  # standard deviations of the shift and slope
_FINEST = 1e-6


def calibrate(view: View, window: Window, fit: Fit) -> None:
    """Set a view's shift and slope from its fit, and apply them to that."""
    row, tested = view.row, ~np.isnan(window.gold) & (window.voices > 0)
    row.shift, row.slope = 0.0, 1.0
    if row.subjective or not tested.any():
        return
    log_odds = logit(fit.confidence[tested].clip(_FINEST, 1 - _FINEST))
    right = view.match_all(fit.value[tested], window.gold[tested])
    prior = _COMPOSITE_PRIOR if isinstance(view.model, Composite) else _PRIOR
    row.shift, row.slope = platt_scaling(log_odds, right, np.ones(len(right)), prior)
    if fit.even_confidence is not None:
        also = fit.runner_up_confidence * (1 - fit.even_confidence) / (1 - fit.confidence + 1e-300)
        _calibrate_each(row.record, fit.even_confidence, also)
    _calibrate_each(row.record, fit.confidence, fit.runner_up_confidence)


@compiled_in_place
def calibrated(view: Any, confidence: float, also: float) -> tuple[float, float]:
    """Correct the confidences of an answer and of its runner-up, which never gets ahead by it."""
    if (view.shift == 0 and view.slope == 1) or not 0 < confidence < 1:
        return confidence, also
    found = 1 / (1 + exp(-view.shift - view.slope * log(confidence / (1 - confidence))))
    of_rest = also / (1 - confidence)
    found = max(found, min(of_rest / (1 + of_rest), confidence))
    return found, of_rest * (1 - found)


@compiled_in_place
def _calibrate_each(view: Any, confidence: Floats, also: Floats) -> None:
    for cell in range(len(confidence)):
        confidence[cell], also[cell] = calibrated(view, confidence[cell], also[cell])
