"""What is counted of each worker, and the rates that follow from the counts.

A *decoy* is something that a worker might mark by mistake. Most are never marked, and so never
seen; `presence` estimates how many. Each rate is drawn towards the crowd's until there is evidence.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from streamer.arrays import Floats, Ints

# Soft counts, also kept for each class: real objects and those found, decoys and those marked.
REAL, FOUND, DECOYS, FOOLED = range(4)
BY_CLASS = 4
# Of real objects found: those that peers or gold outline too, and how those were outlined.
OUTLINED, HIT, SAME_CLASS, SPREAD = range(4, 8)
SHIFT, SQUARE = slice(8, 12), slice(12, 16)  # of each edge: tokens, or shares of a box's size
EARLY, LATE = slice(16, 18), slice(18, 20)  # of a span's start and end
COLUMNS = 20

_WORKER_PRIOR, _CLASS_PRIOR, _OUTLINE_PRIOR = 8.0, 16.0, 6.0  # objects
_START = np.zeros(COLUMNS)  # a crowd of which nothing is known yet
_START[: SPREAD + 1] = 4.0, 3.0, 20.0, 0.5, 4.0, 3.2, 3.6, 0.04
_START[EARLY] = _START[LATE] = 0.3
_DECOYS_AN_OBJECT = 0.3  # what a decoy is worth as evidence, at a rate of 1
_Z_SHIFT = 3.0


class Counts(NamedTuple):
    """Counts for some workers. A slot is one worker and one class."""

    workers: Floats  # (skill, COLUMNS)
    slots: Floats  # (slot, BY_CLASS)
    crowd: Floats  # (COLUMNS,) of the workers who count
    classes: Floats  # (slot, BY_CLASS) the crowd's, for the slot's class


class Rates:
    """Chances by slot, and habits of outline by skill."""

    def __init__(self, counts: Counts, slot_skill: Ints, hints: Floats) -> None:
        self._workers, self._crowd = counts.workers, counts.crowd + _START
        self.counts, self._skill, self._hints = counts, slot_skill, hints
        crowd, classes = self._crowd, counts.classes
        self.crowd_recall = float(crowd[FOUND] / crowd[REAL])
        self.crowd_slip = float(crowd[FOOLED] / crowd[DECOYS])
        self.confused = float(1 - crowd[SAME_CLASS] / crowd[OUTLINED])  # share of wrong classes
        self.worker_recall, self.typical_recall, self.recall = self._rate(FOUND, REAL, 1.0, 1)
        worth = max(_DECOYS_AN_OBJECT * crowd[DECOYS] / crowd[FOOLED], 1.0)
        _, self.typical_slip, slip = self._rate(FOOLED, DECOYS, worth, -1)
        self.slip = np.minimum(slip, self.recall)  # nobody's mark is evidence against an object
        odds = crowd[REAL] / crowd[DECOYS]
        self.prior = np.log(
            (classes[:, REAL] + _CLASS_PRIOR) / (classes[:, DECOYS] + _CLASS_PRIOR / odds)
        )

    def _rate(self, part: int, whole: int, worth: float, sign: int) -> tuple[Floats, ...]:
        """Return a rate by skill, then by slot for its class alone, and for the slot itself."""

        def drawn(counts: Floats, towards: Floats, strength: float) -> Floats:
            rate = (counts[:, part] + strength * towards) / (counts[:, whole] + strength)
            found: Floats = np.minimum(np.maximum(rate, 1e-6), 1 - 1e-3)
            return found

        crowd = self._crowd[part] / self._crowd[whole]
        hinted = expit(logit(crowd) + sign * self._hints)
        worker = drawn(self._workers, hinted, _WORKER_PRIOR * worth)
        of_class = drawn(self.counts.classes, crowd, _CLASS_PRIOR * worth)
        apart = expit(logit(worker)[self._skill] + logit(of_class) - logit(crowd))
        return worker, of_class, drawn(self.counts.slots, apart, _CLASS_PRIOR * worth)

    @cached_property
    def outline(self) -> Floats:
        """Return (skill, COLUMNS): the means of the columns on outlines."""
        usual = self._crowd / self._crowd[OUTLINED]
        outlined = self._workers[:, OUTLINED, None]
        means: Floats = (self._workers + _OUTLINE_PRIOR * usual) / (outlined + _OUTLINE_PRIOR)
        return means

    @cached_property
    def shifts(self) -> tuple[Floats, Floats]:
        """Return (skill, 4): the proven mean shift of each edge, or 0, and its scatter."""
        outlined = np.maximum(self._workers[:, OUTLINED, None], 1.0)
        mean = self._workers[:, SHIFT] / outlined
        scatter = np.sqrt(np.maximum(self._workers[:, SQUARE] / outlined - mean**2, 0))
        proven = (np.abs(mean) * np.sqrt(outlined) > _Z_SHIFT * scatter) & (outlined > 8)
        return mean * proven, scatter
