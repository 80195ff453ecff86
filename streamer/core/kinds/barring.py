"""Which votes may not judge a vote: itself, the others of its source, and the models'."""

import numpy as np

from streamer.arrays import Floats, Ints, sums
from streamer.core.kinds.ballots import MODELS


class Barring:
    """Votes with their sources. Those with the same `key`, such as a cell, bear on each other."""

    def __init__(self, source: Ints, key: Ints) -> None:
        self._key, self._by_model, self._tied = key, source == MODELS, np.flatnonzero(source)
        if len(tied := self._tied):
            groups = key[tied] * (source.max() + 1) + source[tied]
            self._group = np.unique(groups, return_inverse=True)[1]

    def sums(self, values: Floats) -> Floats:
        """Return, for each vote, the sum of the values of the votes that may not judge it."""
        if not len(self._tied):
            return values
        barred = values.copy()
        barred[self._tied] = sums(self._group, values[self._tied])[self._group]
        barred += sums(self._key, values * self._by_model)[self._key] * ~self._by_model
        return barred
