"""Make confidence honest.

Errors on a hard item go together, so n votes are worth fewer than n independent ones. Two factors
follow from the measured correlation of errors:

- `temperature` t cools what peers say of one another's labels: evidence / (1 + t (n - 1)).
- `design_effect` d cools the published confidence: evidence / (1 + d (n + 3)). It cools even one
  vote, since a crowd that errs together is sometimes wrong without any dissent. Gold corrects it.

The evidence is the votes' log likelihood ratio. Cooling the prior too would inflate a rare class.
"""

from math import log
from typing import Any

import numpy as np

from streamer.arrays import Bools, Floats, Ints
from streamer.core.compiled import compiled_in_place
from streamer.core.kinds.ballots import HIDDEN_VOTES
from streamer.core.kinds.base import CrowdParameters

# The fitted class absorbs most of what an item's errors share, so the rest is scaled up.
_TEMPERATURE_PER_CORRELATION, _DESIGN_EFFECT_PER_CORRELATION = 1.5, 4.0
_LEAST_DESIGN_EFFECT = 0.04  # for the errors that a crowd shares so fully that they do not show
_USUAL_CORRELATION, _MAX_CORRELATION = 0.05, 0.1
_NEGLIGIBLE = 0.01
_PRIOR_VARIANCE = 50.0  # what about 300 pairs of votes bring
_DESIGN_EFFECTS = np.linspace(0, 1, 41)
_DESIGN_EFFECT_SD = 0.1  # standard deviation of the design effect, before gold


def cooling(temperature: float, votes: Ints | Floats) -> Floats:
    """Return the factor on the log-odds that these numbers of peers give."""
    return 1 / (1 + temperature * np.maximum(votes - 1, 0))


def tempered(
    against: Floats, design_effect: Floats | float, votes: Ints, prior: Floats | float = 1.0
) -> Floats:
    """Return the confidence in classes with these odds against, were the votes independent.

    `prior` is the part of the odds that is not from the votes, and is not cooled. A rare class
    that leads keeps some of its lead, so that more votes for it still show as more confidence.
    """
    power = 1 / (1 + design_effect * (votes + HIDDEN_VOTES))
    cooled = np.minimum(prior * (against / prior) ** power, against ** (power / 2))
    confidence: Floats = 1 / (1 + np.maximum(cooled, against))
    return confidence


# The same for one cell, in compiled code.
cooling_of_one: Any = compiled_in_place(cooling)
tempered_one: Any = compiled_in_place(tempered)


def coincidence(total: Floats, squares: Floats, votes: Ints, weight: Floats) -> Floats:
    """Return the covariance and the variance of pairs of votes on the same cell, summed.

    A vote's surprise is whether it names some class, less its chance of doing so if that class is
    true. Give each cell's summed surprises and their squares, and its chance of that class.
    """
    return np.array([weight @ (total * total - squares), weight @ (squares * (votes - 1))])


def calibrate(
    crowd: CrowdParameters,
    moments: Floats,
    against: Floats,
    votes: Ints,
    right: Bools,
    prior: Floats | float = 1.0,
) -> None:
    """Set the temperature and design effect, from `coincidence` and the results on gold."""
    covariance, variance = moments + _PRIOR_VARIANCE * np.array([_USUAL_CORRELATION, 1])
    correlation = float(np.clip(covariance / variance, 0, _MAX_CORRELATION))
    crowd.temperature = _TEMPERATURE_PER_CORRELATION * correlation * (correlation > _NEGLIGIBLE)
    crowd.design_effect = _LEAST_DESIGN_EFFECT + _DESIGN_EFFECT_PER_CORRELATION * correlation
    if len(right):
        design_effects = np.append(_DESIGN_EFFECTS, crowd.design_effect)
        said = tempered(against, design_effects[:, None], votes, prior).clip(1e-4, 1 - 1e-4)
        fit = np.log(np.where(right, said, 1 - said)).sum(axis=1)
        fit -= ((design_effects - crowd.design_effect) / _DESIGN_EFFECT_SD) ** 2 / 2
        crowd.design_effect = float(design_effects[fit.argmax()])


def gain_of(accuracy: float, classes: int) -> float:
    """Return what a typical label is expected to add to the log-odds of the right class."""
    other = (1 - accuracy) / (classes - 1)
    return max((accuracy - other) * log(accuracy / other), 0.05)
