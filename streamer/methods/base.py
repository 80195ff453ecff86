"""What every method takes and gives."""

from collections.abc import Callable

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streamer.arrays import Bools, Floats, Ints
from streamer.core.api.policy import Scale


class Votes(Struct, frozen=True):
    """One view's counted votes, in arrival order. Every item has at least one."""

    item: Ints  # (vote,)
    worker: Ints  # (vote,)
    value: Floats  # (vote,) the class's index in scale order, or the number
    items: int
    workers: int
    classes: int  # 0 on numbers
    scale: Scale
    gold: Floats  # (item,) NaN where there is none
    tolerance: float | None = None  # numbers only: how near to the truth counts as right

    def per_item(self, amount: Floats | Bools | None = None) -> Floats:
        """Sum an amount over each item's votes, or count them."""
        return np.bincount(self.item, amount, self.items).astype(np.float64, copy=False)

    def per_worker(self, amount: Floats | Bools | None = None) -> Floats:
        """Sum an amount over each worker's votes, or count them."""
        return np.bincount(self.worker, amount, self.workers).astype(np.float64, copy=False)

    def worker_mean(self, amount: Floats | Bools) -> Floats:
        """Average an amount over each worker's votes; 0 for a worker who has none."""
        return self.per_worker(amount) / np.maximum(self.per_worker(), 1)

    def with_gold(self, truth: Floats) -> Floats:
        """Return the items' estimated values, with gold in their place where it is known."""
        return np.where(np.isnan(self.gold), truth, self.gold)


class Estimate(Struct, frozen=True):
    """A method's answer. Everything in it is finite."""

    value: Floats  # (item,) the class's index, or the number
    confidence: Floats  # (item,) from 0 to 1
    weight: Floats  # (worker,) not negative, higher is better, in the method's own unit
    excluded: Bools  # (worker,) filtered out as a spammer
    error: Floats | None = None  # (item,) the standard error, on numbers


class Method(Struct, frozen=True):
    """A way to turn votes into a consensus."""

    name: str
    scales: tuple[Scale, ...]
    estimate: Callable[[Votes], Estimate]

    def fit(self, votes: Votes) -> Estimate:
        """Estimate every item; one with gold gets its gold. The same votes give the same answer."""
        if not votes.items:
            return unfiltered(votes, np.zeros(0), np.zeros(0), np.zeros(votes.workers))
        found = self.estimate(
            replace(votes, item=votes.item.astype(np.int64), worker=votes.worker.astype(np.int64))
        )
        unknown = np.isnan(votes.gold)
        return replace(
            found,
            value=votes.with_gold(found.value),
            confidence=np.where(unknown, np.clip(found.confidence, 0, 1), 1.0),
            error=None if found.error is None else np.where(unknown, found.error, 0.0),
        )


def unfiltered(votes: Votes, value: Floats, confidence: Floats, weight: Floats) -> Estimate:
    """Return an estimate in which no worker is excluded."""
    return Estimate(value, confidence, weight, np.zeros(votes.workers, dtype=np.bool_))
