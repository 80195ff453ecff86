"""A lasting change in one worker's accuracy.

river's ADWIN (Bifet and Gavalda, 2007) is set to be quick to suspect one. While it is suspected,
a likelihood-ratio test looks for the point of change, and decides.
"""

from array import array
from statistics import fmean
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from river.drift import ADWIN

from streamer.core.timeline.plain import Plain, State

BLOCK_WEIGHT = 4.0  # scores are pooled, so that each value is about as certain as any other
MAX_BLOCKS = 128
MIN_BLOCKS = 3  # on each side of a change
DELTA = 0.7
STRETCH = 1.5  # ADWIN's bound has a term for its inputs' range, too cautious for means of blocks
SUSPECT_BLOCKS = 24
MIN_CHANGE = 0.1
DROP_DEVIANCE = 18.5
RISE_DEVIANCE = 24.0
RECOVERY_BLOCKS = 24
RECOVERED_WITHIN = 0.03
PRIOR_BLOCKS = 24  # until this many show otherwise, scores are taken to vary as gold results do


class Shift(Struct, frozen=True):
    """A drop or a rise in a worker's accuracy."""

    drop: bool
    before: float
    after: float
    ago: int  # scored labels since it began


class Block(Plain):
    """Weighted sums over the scores that are not yet pooled."""

    labels: int = 0
    weight: float = 0.0
    right: float = 0.0
    expected: float = 0.0


class Drift:
    """Watches how far a worker's scores lie from those that a typical worker would have had.

    The detector is always the one that `surprise` would rebuild, so only plain numbers are stored.
    """

    __slots__ = ("detector", "fell_from", "labels", "right", "surprise", "suspect_for")

    def __init__(self) -> None:
        self.surprise = array("f")  # (block,), oldest first
        self.right = array("f")
        self.labels = array("f")
        self.suspect_for = 0  # blocks
        self.fell_from: float | None = None  # the accuracy before a drop that still lasts
        self.detector: ADWIN | None = None

    def update(self, block: Block) -> Shift | None:
        """Take a full block, and return the change that it reveals, if any."""
        if len(self.surprise) == MAX_BLOCKS:
            self.forget(MAX_BLOCKS // 4)
        if self.detector is None:
            self.detector = ADWIN(DELTA, clock=1, min_window_length=1, grace_period=2 * MIN_BLOCKS)
            for surprise in self.surprise:
                self.detector.update(surprise * STRETCH)
        self.surprise.append((block.right - block.expected) / block.weight)
        self.right.append(block.right / block.weight)
        self.labels.append(block.labels)
        self.detector.update(self.surprise[-1] * STRETCH)
        if self.detector.drift_detected:
            self.suspect_for = SUSPECT_BLOCKS
        if self.suspect_for and len(self.surprise) >= 2 * MIN_BLOCKS:
            self.suspect_for -= 1
            if shift := self._confirm():
                return shift
        return None if self.fell_from is None else self._recovery(self.fell_from)

    def forget(self, blocks: int = MAX_BLOCKS) -> None:
        """Drop the oldest blocks; by default, all."""
        del self.surprise[:blocks], self.right[:blocks], self.labels[:blocks]
        self.detector = None

    def _confirm(self) -> Shift | None:
        """Return the likeliest change if it is beyond doubt, and then forget what came before."""
        right, surprise = np.array(self.right, float), np.array(self.surprise, float)
        at, deviance, change = _best_split(surprise + (right.sum() - surprise.sum()) / len(right))
        if deviance < (DROP_DEVIANCE if change < 0 else RISE_DEVIANCE):
            return None
        # Easier or harder items, or a model that has learnt, move only one of these two changes.
        plain_change = float(right[at:].mean() - right[:at].mean())
        if change * plain_change < 0 or min(abs(change), abs(plain_change)) < MIN_CHANGE:
            return None
        return self._split(at, drop=change < 0)

    def _recovery(self, fell_from: float) -> Shift | None:
        """Return the end of a drop that was too short for the test to tell from what followed."""
        at = len(self.right) - RECOVERY_BLOCKS
        if at < 1 or sum(self.right[at:]) / RECOVERY_BLOCKS < fell_from - RECOVERED_WITHIN:
            return None
        return self._split(at, drop=False)

    def _split(self, at: int, drop: bool) -> Shift:
        shift = Shift(
            drop, fmean(self.right[:at]), fmean(self.right[at:]), int(sum(self.labels[at:]))
        )
        self.fell_from = shift.before if drop else None
        self.suspect_for = 0
        self.forget(at)
        return shift

    def state(self) -> State:
        """Return the stored form."""
        labels = [int(count) for count in self.labels]
        return [
            self.surprise.tolist(),
            self.right.tolist(),
            labels,
            self.suspect_for,
            self.fell_from,
        ]

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Return the object that was stored."""
        drift = cls()
        drift.surprise, drift.right, drift.labels = (array("f", values) for values in state[:3])
        drift.suspect_for, drift.fell_from = state[3:]
        return drift


def _best_split(accuracy: NDArray[np.float64]) -> tuple[int, float, float]:
    """Return where these blocks' accuracies most likely changed, the deviance, and the change.

    The deviance is the binomial one, scaled by how much the blocks really vary on either side.
    """
    blocks = len(accuracy)
    sums = accuracy.cumsum()
    early = np.arange(MIN_BLOCKS, blocks - MIN_BLOCKS + 1)
    counts = np.array([early, blocks - early])  # (side, split)
    means = np.array([sums[early - 1], sums[-1] - sums[early - 1]]) / counts
    rates = means.clip(0.01, 0.99)
    pooled = (counts * rates).sum(axis=0) / blocks
    gain = rates * np.log(rates / pooled) + (1 - rates) * np.log((1 - rates) / (1 - pooled))
    deviances = 2 * BLOCK_WEIGHT * (counts * gain).sum(axis=0)
    best = int(deviances.argmax())
    count, mean, rate = counts[:, best], means[:, best], rates[:, best]
    seen = (accuracy * accuracy).sum() - (count * mean * mean).sum()
    binomial = (count * rate * (1 - rate)).sum() / BLOCK_WEIGHT
    dispersion = (seen / binomial * blocks + PRIOR_BLOCKS) / (blocks + PRIOR_BLOCKS)
    return int(early[best]), float(deviances[best] / dispersion), float(mean[1] - mean[0])
