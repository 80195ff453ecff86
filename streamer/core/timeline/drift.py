"""A lasting change in one worker's accuracy, found by river's ADWIN (Bifet and Gavalda, 2007)."""

from array import array
from itertools import accumulate
from typing import Self

from msgspec import Struct
from river.drift import ADWIN

from streamer.core.timeline.plain import Plain, State

BLOCK_WEIGHT = 4.0  # scores are pooled, so that each value is about as certain as any other
MAX_BLOCKS = 128
MIN_BLOCKS = 3  # on each side of a change
MIN_CHANGE = 0.1
DELTA = 0.7
# ADWIN's bound has a term for the range of its inputs, far too cautious for means of blocks.
# Stretching them leaves its term for their variance to decide.
STRETCH = 1.0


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

    __slots__ = ("detector", "labels", "right", "surprise")

    def __init__(self) -> None:
        self.surprise = array("f")  # (block,), oldest first
        self.right = array("f")
        self.labels = array("I")
        self.detector: ADWIN | None = None

    def update(self, block: Block) -> Shift | None:
        """Take a full block, and return the change that it reveals, if any."""
        if len(self.surprise) == MAX_BLOCKS:
            self.forget(MAX_BLOCKS // 2)
        if self.detector is None:
            self.detector = ADWIN(DELTA, clock=1, min_window_length=1, grace_period=2 * MIN_BLOCKS)
            for surprise in self.surprise:
                self.detector.update(surprise * STRETCH)
        self.surprise.append((block.right - block.expected) / block.weight)
        self.right.append(block.right / block.weight)
        self.labels.append(block.labels)
        self.detector.update(self.surprise[-1] * STRETCH)
        return self._locate() if self.detector.drift_detected else None

    def forget(self, blocks: int = MAX_BLOCKS) -> None:
        """Drop the oldest blocks; by default, all."""
        del self.surprise[:blocks], self.right[:blocks], self.labels[:blocks]
        self.detector = None

    def _locate(self) -> Shift | None:
        """Split the window where its two parts differ most, and keep the later part."""
        blocks = len(self.surprise)
        sums = [0.0, *accumulate(self.surprise)]

        def gap(at: int) -> float:
            return (sums[-1] - sums[at]) / (blocks - at) - sums[at] / at

        at = max(range(1, blocks), key=lambda at: gap(at) ** 2 * at * (blocks - at))
        before, after = sum(self.right[:at]) / at, sum(self.right[at:]) / (blocks - at)
        shift = Shift(gap(at) < 0, before, after, sum(self.labels[at:]))
        self.forget(at)
        # Easier or harder items, or a model that has learnt, move only one of the two.
        moved = min(-gap(at), before - after) if shift.drop else min(gap(at), after - before)
        return shift if moved >= MIN_CHANGE and at >= MIN_BLOCKS else None

    def state(self) -> State:
        """Return the stored form."""
        return [self.surprise.tolist(), self.right.tolist(), self.labels.tolist()]

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Return the object that was stored."""
        drift = cls()
        surprise, right, labels = state
        drift.surprise.extend(surprise)
        drift.right.extend(right)
        drift.labels.extend(labels)
        return drift
