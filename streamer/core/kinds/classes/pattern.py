"""Shrink workers' confusion matrices toward what the crowd and their own accuracy suggest.

Errors fall into groups: on a nominal scale just "wrong"; on an ordinal one a step up, a step
down, and further in each direction. A worker's prior is the crowd's pattern with each group scaled
by how much more often than the crowd that worker lands in it.
"""

from collections.abc import Sequence

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.core.kinds.classes.model import CROWD_PRIOR, START_ACCURACY, WORKER_PRIOR
from streamer.core.kinds.fitting import typical_workers

ROW_PRIOR = 4.0  # pseudo-labels behind each row of a worker's matrix
ROW_DOUBT = 0.2  # and for each of its labels: heavy workers who err alike confirm each other
STEP_PRIOR = 500.0  # behind each row of an ordinal crowd's: errors go by their size in steps


class Pattern:
    """The arithmetic of confusion matrices on one set of classes. Matrices are (truth, label)."""

    def __init__(self, order: Sequence[int], ordinal: bool) -> None:
        self.size = size = len(order)
        self.ordinal = ordinal
        self.rank: Ints = np.argsort(order)
        self.steps: Ints = self.rank[None, :] - self.rank[:, None]
        self.wrong: Floats = 1 - np.eye(size)
        near = np.clip(self.steps, -2, 2)
        kinds, group = np.unique(near if ordinal else self.wrong, return_inverse=True)
        self._group = group.reshape(size, size)
        self._members = np.eye(len(kinds))[self._group]  # (truth, label, group)
        self._tilts = np.array([kinds == 0, np.sign(kinds) * ordinal])  # (hint, group)
        errors = self.wrong / np.maximum(self.steps**2, 1) if ordinal else self.wrong
        self.start: Floats = self._blend(START_ACCURACY, errors)

    def typical(self, counts: Floats) -> Floats:
        """Return a typical worker's matrix, from (worker, truth, label) counts."""
        labels = counts.sum(axis=(1, 2))
        pooled = counts[typical_workers(np.trace(counts, axis1=1, axis2=2), labels)].sum(axis=0)
        return _rows(pooled + CROWD_PRIOR / self.size * self.start)

    def pooled(self, counts: Floats, base: Floats) -> Floats:
        """Return the matrix of a label drawn at random, from (worker, truth, label) counts."""
        return _rows(counts.sum(axis=0) + ROW_PRIOR * base)

    def base(self, counts: Floats) -> Floats:
        """Return the matrix that workers are shrunk toward, from (worker, truth, label) counts."""
        pooled = counts.sum(axis=0) + CROWD_PRIOR / self.size * self.start
        if self.ordinal:
            # Rows that are free of each other let neighbouring grades merge while labels are few.
            step = self.steps + self.size - 1
            room = np.bincount(step.ravel(), pooled.sum(axis=1).repeat(self.size))
            by_step = _rows((np.bincount(step.ravel(), pooled.ravel()) / room)[step])
            return _rows(pooled + STEP_PRIOR * by_step)
        accuracy = np.trace(pooled) / pooled.sum()
        return self._blend(accuracy, np.sqrt(pooled) * self.wrong)

    def priors(self, counts: Floats, base: Floats, hints: Floats) -> Floats:
        """Return each worker's prior matrix, from their counts and (worker, 2) hints."""
        by_truth = np.einsum("tl,tlg->tg", base, self._members)
        pseudo = WORKER_PRIOR * by_truth.mean(axis=0)
        seen = counts.reshape(len(counts), -1) @ self._members.reshape(self.size**2, -1)
        expected = _totals(counts) @ by_truth
        ratio = (seen + pseudo * np.exp(hints @ self._tilts)) / (expected + pseudo)
        return _rows(ratio[:, self._group] * base)

    def matrices(self, counts: Floats, base: Floats, hints: Floats) -> Floats:
        """Return each worker's confusion matrix."""
        return _rows(self.padded(counts, base, hints))

    def padded(self, counts: Floats, base: Floats, hints: Floats) -> Floats:
        """Return each worker's counts with the pseudo-labels of their prior."""
        pseudo = ROW_PRIOR + ROW_DOUBT * _totals(counts)[..., None]
        padded: Floats = counts + pseudo * self.priors(counts, base, hints)
        return padded

    def _blend(self, accuracy: float, errors: Floats) -> Floats:
        return accuracy * np.eye(self.size) + (1 - accuracy) * _rows(errors)


def _rows(counts: Floats) -> Floats:
    shares: Floats = counts / _totals(counts)[..., None]
    return shares


def _totals(counts: Floats) -> Floats:
    """Sum the last axis. When that is short, this is several times faster than `sum`."""
    totals: Floats = np.einsum("...l->...", counts)
    return totals
