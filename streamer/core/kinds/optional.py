"""What only some kinds can do. A model derives from those that apply; the engine asks which."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import nan
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from streamer.arrays import Bools, Floats, Ints
from streamer.core.kinds.base import Outcome
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.fitting import Window
from streamer.core.kinds.skill import Ballot, Skill


class Bias(Struct, frozen=True):
    """A worker's bias in one view."""

    sentence: str
    evidence: dict[str, Any]


class FindsBias(ABC):
    """Its workers may err in one direction."""

    @abstractmethod
    def bias_of(self, skill: Skill) -> Bias | None:
        """Return the worker's bias, if it is large and proven. A known one needs less to stay."""


class DescribesWorkers(ABC):
    """It has measures of a worker beside their accuracy."""

    @abstractmethod
    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        """Return the fields of a ViewRecord that depend on the kind."""


class ReducesToClasses(ABC):
    """Its answers are not classes, but the search for blocs may read them as some."""

    @abstractmethod
    def as_classes(self, window: Window, known: Floats) -> tuple[Ints, Floats] | None:
        """Return the votes, and the cells' known values, as classes.

        None if honest workers seldom give equal labels.
        """


class ListsChances(ABC):
    """A cell has a few possible answers, or parts of one, and each has a chance."""

    @abstractmethod
    def chances(self, ballots: Sequence[Ballot]) -> dict[str, float]:
        """Return the chance of each class, tag or object in a cell that has votes."""


class CellVotes(NamedTuple):
    """All the votes of some cells, which are numbered from zero. Each has at least one."""

    cell: Ints  # (vote,)
    slot: Ints
    code: Ints
    weight: Floats  # its share, or 0 if it is not counted
    by_model: Bools


class Tabled(ABC):
    """It has a row and a column for each class, so it is built again when a class is found."""

    @abstractmethod
    def soft_labels(self, votes: CellVotes) -> tuple[Floats, Floats]:
        """Return (cell, class) log odds, and shares."""

    @abstractmethod
    def confusion(self) -> dict[str, dict[str, float]]:
        """Return a typical worker's chances, by truth and then label."""


class Composite(ABC):
    """A label has parts, such as boxes or words, and each has its own confidence.

    Such a label is right if its `similarity` to the truth is at least RIGHT.
    """

    part_chances: Sequence[Sequence[float]] = ()  # by cell of the last weigh or refit

    @abstractmethod
    def brief(self, value: float) -> str:
        """Return a value as an example in an alert, which must stay short."""

    def parts_of(self, value: float) -> list[str]:
        """Return the parts of a value that `ListsChances.chances` names."""
        return []

    def merged(self, values: Floats) -> Floats:
        """Merge each row of answers, NaN aside, if people seldom give equal ones. Else NaN."""
        return np.full(len(values), nan)


class Graded(ABC):
    """Its answers are numbers or grades, which have an interval."""

    @abstractmethod
    def answer_of(self, value: float) -> Answer:
        """Return the number or grade that a value stands for."""

    @abstractmethod
    def interval(self, value: float, margin: float) -> tuple[float, float]:
        """Return the bounds to publish beside a value."""

    def steadied(self, found: Floats, posted: Floats) -> Floats:
        """Return a refit's values as they are to be published, given those that were."""
        return found
