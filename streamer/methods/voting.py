"""Weighted voting on classes, in memory that follows the votes however many classes there are."""

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.methods.base import Votes

_TIE = 1e-12  # sums that differ only by rounding are equal


class VoteCounter:
    """The candidates: each pair of an item and a class that someone gave it, ordered by item."""

    def __init__(self, votes: Votes) -> None:
        key = votes.item * votes.classes + votes.value.astype(np.int64)
        keys, first, candidate = np.unique(key, return_index=True, return_inverse=True)
        self.item: Ints = keys // votes.classes  # (candidate,)
        self.label: Ints = keys % votes.classes  # (candidate,)
        self.candidate: Ints = candidate  # (vote,)
        self.first: Ints = first  # (candidate,) its earliest vote
        self._starts = np.searchsorted(self.item, np.arange(votes.items))

    def total(self, weight: Floats) -> Floats:
        """Sum the votes' weights for each candidate."""
        return np.bincount(self.candidate, weight).astype(np.float64, copy=False)

    def highest(self, score: Floats) -> Floats:
        """Return the highest score among each item's candidates."""
        return np.maximum.reduceat(score, self._starts)

    def winners(self, score: Floats) -> Ints:
        """Return each item's best candidate. A tie goes to the class that was given first."""
        top = self.highest(score)[self.item]
        first = np.where(score >= top - _TIE * np.abs(top), self.first, len(self.candidate))
        return self.candidate[np.minimum.reduceat(first, self._starts)]

    def count(self, weight: Floats) -> tuple[Floats, Floats]:
        """Return each item's winning class and its share of the votes' positive weights."""
        score = self.total(weight)
        best = self.winners(score)
        share = score[best] / np.add.reduceat(score, self._starts)
        return self.label[best].astype(np.float64), share
