"""river's logistic regression, taught by soft labels. Its private attributes are used only here."""

from collections.abc import Mapping
from math import exp
from typing import Any

from river import linear_model, optim

Features = dict[Any, float]
Regression = linear_model.LogisticRegression

MAX_LOGIT = 30.0


def sigmoid(logit: float) -> float:
    """Return the chance that has these log-odds."""
    return 1 / (1 + exp(-logit if logit > -MAX_LOGIT else MAX_LOGIT))


class SoftLog(optim.losses.Log):
    """Log loss for a target in [0, 1]; river's own rounds it.

    A target t is the paper's pair of examples, one right with weight t and one wrong with 1 - t.
    """

    def gradient(self, y_true: Any, y_pred: Any) -> Any:
        return sigmoid(y_pred) - y_true


SOFT_LOG = SoftLog()


def regression(
    weights: Mapping[Any, float], rate: float, loss: optim.losses.Log = SOFT_LOG
) -> Regression:
    """Return a regression with these weights. They are its whole state: it has no intercept."""
    model = Regression(optim.SGD(rate), loss, intercept_lr=0.0)
    set_weights(model, weights)
    return model


def set_weights(model: Regression, weights: Mapping[Any, float]) -> None:
    """Replace a regression's weights."""
    model._weights.update(dict(weights))


def chance(model: Regression, features: Features) -> float:
    """Return the chance of a right label."""
    return sigmoid(model._raw_dot_one(features))
