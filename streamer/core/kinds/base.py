"""What the engine asks of a kind of label.

A kind has a codebook, which reads a label's text as an Answer, and a model, which weighs answers.
A *value* is an answer as the model holds it: a code or a number.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import nan
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from msgspec import Struct

from streamer.arrays import Bools, Floats, Ints
from streamer.core.api.policy import Policy, Scale
from streamer.core.kinds.alternatives import Alternatives, Cases, SpamPattern
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.skill import Ballot, Skill
from streamer.core.ledger.entries import RawLabel

RIGHT = 0.95  # a label is right from this score on gold: 0 or 1, or for a set its F1

Outcome = tuple[float, float]  # a label's value, and what gold or peers expected


class Answer(NamedTuple):
    """A label as the models see it. Nominal answers have no number, numeric ones no code."""

    code: int
    number: float


class Codebook(Protocol):
    """Text in, an Answer out, and back again. It is a Struct, and is stored as it is."""

    scale: Scale

    @classmethod
    def for_view(cls, policy: Policy, view: str) -> Self:
        """Return a view's empty codebook."""

    def read(self, label: RawLabel) -> Answer | None:
        """Return what a label means, or None for a skip, or raise BadEvent. Nothing changes."""

    def add(self, label: RawLabel, answer: Answer) -> bool:
        """Remember an answer that `read` has just given. Say whether the model must be rebuilt."""

    def spell(self, answer: Answer) -> str:
        """Return an answer as text."""

    def classes(self) -> list[str]:
        """Return the classes in their order, if the kind has any."""


class CellVerdict(NamedTuple):
    """What a cell's votes say together."""

    value: float
    confidence: float
    margin: float = 0.0  # half of a number's 95% interval
    runner_up: float = nan
    runner_up_confidence: float = 0.0
    score: float = nan  # the mean grade that people would give; `margin` is then around this


class Bias(Struct, frozen=True):
    """A worker's bias in one view."""

    sentence: str
    evidence: dict[str, Any]


class CrowdParameters(Struct):
    """What a model has learned of the crowd as a whole, at the last refit."""

    accuracy: float = 0.75  # of a typical unbanned worker
    chance: float = 0.5  # accuracy from answering at random
    gain: float = 1.0  # what one more label adds to an item's log-odds
    temperature: float = 0.075  # see `classes.calibration`
    design_effect: float = 0.2
    learns_gold: bool = True  # False while some is set aside: it then waits for the next refit
    subjective: bool = False  # from the policy


class Model(ABC):
    """Weighs one view's votes.

    A kind supplies `live` and the abstract methods. The rest have defaults, and `optional` has what
    only some kinds can do.
    """

    crowd: CrowdParameters
    book: Any
    live: Any  # the two steps for each label: see `live`
    by_number = False  # an answer's value is its number, and not its code
    tolerance = 0.0  # how near a value must be to count as right
    is_composite = False  # see `optional.CompositeModel`
    refit_growth = 0.2  # a view is fitted afresh when its votes have grown by this share

    @abstractmethod
    def state(self) -> Any:
        """Return a Struct of what the model keeps beside its codebook, crowd and skills."""

    @abstractmethod
    def refit(self, window: Window) -> Fit:
        """Fit afresh: set the crowd, and the counts of the window's skills."""

    @abstractmethod
    def review(self, skills: Sequence[Skill]) -> None:
        """Rebuild the skills' weights from their counts."""

    @abstractmethod
    def forget(self, skill: Skill) -> None:
        """Make room for a new skill's parameters, or drop all that has been learned of one."""

    @abstractmethod
    def weight(self, ballot: Ballot) -> float:
        """Return what a vote adds, where a typical independent one adds 1."""

    @abstractmethod
    def relative(self, skill: Skill) -> tuple[float, float]:
        """Return the worker's skill and bias against the crowd's, in units that views share."""

    @abstractmethod
    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        """Predict a worker's labels if they attend, with biases fitted from case `since` on."""

    @abstractmethod
    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        """Describe labels that have been proven to ignore their items, as values and as given."""

    # Values

    def value_of(self, answer: Answer) -> float:
        """Return an answer as this model's value."""
        return answer.number if self.by_number else answer.code

    def answer_of(self, value: float) -> Answer:
        """Return the answer that a value stands for."""
        return Answer(0, value) if self.by_number else Answer(int(value), 0.0)

    def spell(self, value: float) -> str:
        """Return a value as a label."""
        label: str = self.book.spell(self.answer_of(value))
        return label

    def brief(self, value: float) -> str:
        """Return a value as an example in an alert, which must stay short."""
        return self.spell(value)

    def matches(self, value: float, truth: float) -> bool:
        """Say whether a value counts as right."""
        return abs(value - truth) <= self.tolerance

    def match_all(self, values: Floats, truths: Floats) -> Bools:
        """Do `matches` for arrays, which are broadcast. NaN matches nothing."""
        near: Bools = np.abs(values - truths) <= self.tolerance
        return near

    def similarity(self, values: Floats, truths: Floats) -> Floats:
        """Return how alike answers are, from 0 to 1. The arrays are broadcast."""
        return self.match_all(values, truths).astype(np.float64)

    # Workers

    def hand_on(self, old: Skill, new: Skill) -> None:  # noqa: B027
        """Carry a worker's habits into their next era."""

    def bias_of(self, skill: Skill) -> Bias | None:
        """Return the worker's bias, if it is large and proven. A known one needs less to stay."""
        return None

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        """Return the fields of a ViewRecord that depend on the kind."""
        return {}

    # Cells

    def chances(self, ballots: Sequence[Ballot]) -> dict[str, float]:
        """Return the chance of each class, tag or object in a cell."""
        return {}

    def as_classes(self, window: Window, known: Floats) -> tuple[Ints, Floats] | None:
        """Return the votes, and the cells' known values, as classes in which to look for blocs.

        None if honest workers seldom give equal labels.
        """
        return (window.code, known) if self.book.classes() else None

    def blind_guess(self, window: Window) -> float:
        """Return how often the best answer that ignores the item would match a label."""
        return float(np.bincount(window.code).max() / len(window.code))


class Kind(NamedTuple):
    """A scale's codebook and model.

    The model is built as `model(book)(book, crowd, tolerance, state)`, where `state` is None or
    what `Model.state` gave, as plain values for `msgspec.convert`.
    """

    book: type[Codebook]
    model: Callable[[Any], Callable[[Any, CrowdParameters, float | None, Any], Model]]
    graded: bool = False  # its answers' numbers may be added up across views
    compares: bool = False  # a label names the two things that were shown: `left` and `right`
    reads_ahead: bool = False  # no result depends on answers that the codebook has early
