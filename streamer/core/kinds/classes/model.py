"""The model for classes, but for a label's likelihood. A value is a class's code."""

from abc import abstractmethod
from math import log
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from streamer.arrays import Floats
from streamer.core.kinds.agreement import Agreement, class_agreement
from streamer.core.kinds.ballots import MAX_GROUPS
from streamer.core.kinds.base import CrowdParameters
from streamer.core.kinds.cells import fit_of, of_window, weigh_cells
from streamer.core.kinds.classes.codebook import ClassBook
from streamer.core.kinds.classes.posterior import CandidateRows, ClassSettings, ClassTables
from streamer.core.kinds.diagnostics import SingleValueModel
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.habits import ClassHabits
from streamer.core.kinds.skill import StoredRows

START_ACCURACY = 0.75
CROWD_PRIOR = 10.0  # pseudo-labels behind the crowd's accuracy
WORKER_PRIOR = 5.0  # and behind a worker's

# The fitted class absorbs most of what an item's errors share, so what is left is scaled up.
_PER_RESIDUAL = 4.0
_UNSEEN = 0.04  # for the errors that a crowd shares so fully that they do not show
_USUAL_RESIDUAL, _MOST_RESIDUAL = 0.05, 0.1
_PRIOR_VARIANCE = 50.0  # what about 300 pairs of votes bring


class Residuals(NamedTuple):
    """For each class that a cell may be: its chance, and sums over the independent counted votes.

    A vote's residual is whether it names the class, less its chance of doing so if that is true.
    """

    chance: Floats
    total: Floats
    squares: Floats
    votes: Floats


class WorkerFit(NamedTuple):
    """What fitting a likelihood has found, beside the parameters that it has set."""

    held_out: Floats  # each own vote's parameters, without what it added to its worker's counts
    residuals: Residuals
    is_anchored: bool = False  # as in a Fit


class _Stored(Struct):
    habits: StoredRows = msgspec.field(default_factory=StoredRows)
    by_skill: dict[str, tuple[list[int], bytes]] = {}  # each array's shape and values
    of_crowd: dict[str, Any] = {}


class ClassWorkers:
    """The skills' habits, and the likelihood's arrays, whose first axis is the slot."""

    def __init__(self, blanks: dict[str, NDArray[Any]], stored: _Stored) -> None:
        self.habits, self._blanks = ClassHabits(stored.habits), blanks
        self._rebuild(
            {
                name: np.frombuffer(values, blanks[name].dtype).reshape(shape)
                for name, (shape, values) in stored.by_skill.items()
            }
        )

    def _rebuild(self, old: dict[str, NDArray[Any]]) -> None:
        """Keep what smaller arrays had. They may be from before a class was found."""
        room = len(self.habits.rows)
        self.arrays = {name: blank[None].repeat(room, 0) for name, blank in self._blanks.items()}
        for name, array in old.items():
            self.arrays[name][tuple(map(slice, array.shape))] = array

    def forget(self, slot: int) -> None:
        """See `SkillRows`."""
        room = len(self.habits.rows)
        self.habits.forget(slot)
        if len(self.habits.rows) > room:
            self._rebuild(self.arrays)
        for name, blank in self._blanks.items():
            self.arrays[name][slot] = blank

    def hand_on(self, old: int, new: int) -> None:
        """See `SkillRows`."""
        self.habits.hand_on(old, new)


class ClassModel(SingleValueModel):
    """A subclass is a likelihood. Its `live` tables have `shared` and `held_out`."""

    book: ClassBook
    workers: ClassWorkers

    def __init__(
        self, book: ClassBook, crowd: CrowdParameters, blanks: dict[str, NDArray[Any]], state: Any
    ) -> None:
        """Take a new skill's row of each of the likelihood's arrays."""
        stored = _Stored() if state is None else msgspec.convert(state, _Stored)
        self.book, self.crowd, self.workers = book, crowd, ClassWorkers(blanks, stored)
        self._of_crowd: dict[str, Floats] = {k: np.array(x) for k, x in stored.of_crowd.items()}
        self._settings, self._candidates = ClassSettings(), CandidateRows()
        self._by_group = np.zeros((MAX_GROUPS, 1))

    @abstractmethod
    def _fit_workers(self, window: Window) -> WorkerFit:
        """Fit the likelihood afresh: set the skills' arrays, and the crowd's."""

    def _shared(self, commonness: Floats) -> ClassTables:
        settings, crowd = self._settings, self.crowd
        settings.classes = len(commonness)
        settings.correlation, settings.accuracy = crowd.correlation, crowd.accuracy
        if self._candidates.reserve(len(commonness) + 1):
            self._by_group = np.zeros((MAX_GROUPS, len(self._candidates.rows)))
        habits, candidates = self.workers.habits.rows, self._candidates.rows
        return ClassTables(settings.record, habits, commonness, candidates, self._by_group)

    def _set_accuracy(self, accuracy: float, classes: int) -> None:
        crowd, other = self.crowd, (1 - accuracy) / (classes - 1)
        crowd.accuracy, crowd.chance = accuracy, 1 / classes
        crowd.gain = max((accuracy - other) * log(accuracy / other), 0.05)

    def state(self) -> _Stored:
        habits = self.workers.habits
        used = {name: array[: habits.slots] for name, array in self.workers.arrays.items()}
        return _Stored(
            habits.stored(),
            {name: ([*array.shape], array.tobytes()) for name, array in used.items()},
            {name: array.tolist() for name, array in self._of_crowd.items()},
        )

    def refit(self, window: Window) -> Fit:
        held_out, residuals, is_anchored = self._fit_workers(window)
        window = window.with_all_gold() if is_anchored else window
        self.crowd.correlation = _correlation_of(residuals)
        tables, cells = self.live._replace(held_out=held_out), of_window(window)
        fit = fit_of(window, cells, weigh_cells(tables, cells))
        fit.is_anchored, fit.agreement = is_anchored, self._agreement(window)
        if not np.isnan(window.ruling).all():
            self._settings.discounts_prior = True
            fit.even_confidence = weigh_cells(tables, cells)[1]
            self._settings.discounts_prior = False
        return fit

    def _agreement(self, window: Window) -> Agreement | None:
        return class_agreement(window.cell[is_peer := window.is_peer], window.code[is_peer])


def _correlation_of(residuals: Residuals) -> float:
    """Return the correlation of errors, from that of the residuals of two votes on a cell.

    A fit takes two votes that agree for the truth, so they show no shared error. The sums are
    therefore scaled by the part that comes from items with three votes or more.
    """
    chance, total, squares, votes = residuals
    variances = chance * squares * (votes - 1)
    deep = (variances * (votes > 2)).sum()
    covariance = (chance * (total * total - squares)).sum() * deep / (variances.sum() + 1e-300)
    residual = (covariance + _PRIOR_VARIANCE * _USUAL_RESIDUAL) / (deep + _PRIOR_VARIANCE)
    return _UNSEEN + _PER_RESIDUAL * float(np.clip(residual, 0, _MOST_RESIDUAL))
