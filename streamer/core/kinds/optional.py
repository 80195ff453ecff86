"""What only some kinds can do. A model that derives from one of these is asked for more."""

from abc import abstractmethod
from collections.abc import Sequence
from math import nan
from typing import NamedTuple

import numpy as np

from streamer.arrays import Bools, Floats, Ints
from streamer.core.kinds.base import RIGHT, Model


class CellVotes(NamedTuple):
    """All the votes of some cells, which are numbered from zero. Each has at least one."""

    cell: Ints  # (vote,)
    slot: Ints
    code: Ints
    weight: Floats  # its share, or 0 if it is not counted
    by_model: Bools


class TabledModel(Model):
    """It has a row and a column for each class, so it is built again when a class is found."""

    @abstractmethod
    def soft_labels(self, votes: CellVotes) -> tuple[Floats, Floats]:
        """Return (cell, class) log odds, and shares."""

    @abstractmethod
    def confusion(self) -> dict[str, dict[str, float]]:
        """Return a typical worker's chances, by truth and then label."""


class CompositeModel(Model):
    """A label has parts, such as boxes or words, and each has its own confidence."""

    is_composite = True
    part_chances: Sequence[Sequence[float]] = ()  # by cell of the last weigh or refit

    def matches(self, value: float, truth: float) -> bool:
        return value == truth or bool(self.match_all(np.array([value]), np.array([truth]))[0])

    def match_all(self, values: Floats, truths: Floats) -> Bools:
        return self.similarity(values, truths) >= RIGHT

    def parts_of(self, value: float) -> list[str]:
        """Return the parts of a value that `chances` names."""
        return []

    def merged(self, values: Floats) -> Floats:
        """Merge each row of answers, NaN aside, if people seldom give equal ones. Else NaN."""
        return np.full(len(values), nan)


class GradedModel(Model):
    """Its answers may be numbers or grades, which have an interval."""

    has_score = False  # its verdicts have one

    @abstractmethod
    def interval(self, value: float, margin: float) -> tuple[float, float] | tuple[None, None]:
        """Return the bounds to publish beside a value."""

    def steadied(self, found: Floats, posted: Floats) -> Floats:
        """Return a refit's values as they are to be published, given those that were."""
        return found
