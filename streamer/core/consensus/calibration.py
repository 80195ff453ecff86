"""Make confidence honest.

Errors on a hard item go together, so n votes are worth fewer than n independent ones. The
log-odds of n votes are divided by 1 + heat (n - 1).
"""

from math import log

import numpy as np

from streamer.core.consensus.base import Window
from streamer.core.table import Floats, Ints


def cooling(heat: float, votes: Ints) -> Floats:
    """Return the factor on the log-odds of items with these numbers of votes."""
    return 1 / (1 + heat * np.maximum(votes - 1, 0))


def fit_heat(evidence: Floats, standing: Ints, window: Window) -> float:
    return 0.2


def gain_of(accuracy: float, classes: int) -> float:
    """Return what a typical label is expected to add to the log-odds of the right class."""
    other = (1 - accuracy) / (classes - 1)
    return max((accuracy - other) * log(accuracy / other), 0.05)
