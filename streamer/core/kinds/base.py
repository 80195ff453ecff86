"""What the engine asks of a kind of label.

A kind has a codebook, which reads a label's text as an Answer, and a model, which weighs answers.
A *value* is an answer as the model holds it: a code or a number.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import nan
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from streamer.arrays import Floats
from streamer.core.kinds.alternatives import Alternatives, Cases, SpamPattern
from streamer.core.kinds.codebook import Answer, Codebook
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.skill import Skill, SkillRows

RIGHT = 0.95  # a label is right from this score on gold: 0 or 1, or for a set its F1

Outcome = tuple[float, float]  # a label's value, and what gold or peers expected


class CellVerdict(NamedTuple):
    """What a cell's votes say together."""

    value: float
    confidence: float
    margin: float = 0.0  # half of a number's 95% interval
    runner_up: float = nan
    runner_up_confidence: float = 0.0
    score: float = nan  # the mean grade that people would give; `margin` is then around this


class CrowdParameters(Struct):
    """What a model has learned of the crowd as a whole, at the last refit."""

    accuracy: float = 0.75  # of a typical unbanned worker
    chance: float = 0.5  # accuracy from answering at random
    gain: float = 1.0  # what one more label adds to an item's log-odds
    correlation: float = 0.2  # of workers' errors on one item: see `correlation`
    subjective: bool = False  # from the policy


class Model(ABC):
    """Weighs one view's votes. What only some kinds can do is in `optional`."""

    crowd: CrowdParameters
    book: Any
    workers: SkillRows
    live: Any  # the two steps for each label: see `live`
    by_number = False  # an answer's value is its number, and not its code
    tolerance = 0.0  # how near a value must be to count as right
    refit_growth = 0.2  # a view is fitted afresh when its votes have grown by this share

    @abstractmethod
    def state(self) -> Any:
        """Return a Struct of what the model keeps beside its codebook and crowd."""

    @abstractmethod
    def refit(self, window: Window) -> Fit:
        """Fit afresh: set the crowd, and the counts of the window's skills."""

    @abstractmethod
    def review(self, skills: Sequence[Skill]) -> None:
        """Rebuild the skills' weights from their counts."""

    @abstractmethod
    def weight(self, skill: Skill, code: int) -> float:
        """Return what a skill's vote adds, where a typical worker's adds 1."""

    @abstractmethod
    def relative(self, skill: Skill) -> tuple[float, float]:
        """Return the worker's skill and bias against the crowd's, in units that views share."""

    @abstractmethod
    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        """Predict a worker's labels if they attend, with biases fitted from case `since` on."""

    @abstractmethod
    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        """Describe labels that have been proven to ignore their items, as values and as given."""

    def similarity(self, values: Floats, truths: Floats) -> Floats:
        """Return how alike values are, from 0 to 1. The arrays are broadcast, and NaN gives 0."""
        return (np.abs(values - truths) <= self.tolerance).astype(np.float64)


class Kind(NamedTuple):
    """A scale's codebook and model.

    The model is built as `model(book)(book, crowd, tolerance, state)`, where `state` is None or
    what `Model.state` gave, as plain values for `msgspec.convert`.
    """

    book: type[Codebook]
    model: Callable[[Any], Callable[[Any, CrowdParameters, float | None, Any], Model]]
    python_type: type = str  # of a label: float, or list if it is spelled as JSON
    has_classes: bool = True  # each item has soft labels
    graded: bool = False  # its answers' numbers may be added up across views
    compares: bool = False  # a label names the two things that were shown: `left` and `right`
    reads_ahead: bool = False  # no result depends on answers that the codebook has early
