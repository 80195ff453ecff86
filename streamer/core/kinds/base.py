"""What the engine asks of a kind of label.

A kind has a codebook, which reads a label's text as an Answer, and a model, which weighs answers.
A *value* is an answer as the model holds it: a code or a number.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from math import nan
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streamer.arrays import Bools, Floats, Ints, Records
from streamer.core.api.policy import Policy, Scale
from streamer.core.kinds.agreement import Agreement
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.barring import Barring
from streamer.core.kinds.skill import Ballot, Skill
from streamer.core.ledger.entries import RawLabel

OWN = "own"  # the reading of a worker's labels that is in force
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


class Verdict(NamedTuple):
    """What a cell's votes say together."""

    value: float
    confidence: float
    margin: float = 0.0  # half of a number's 95% interval
    runner_up: float = nan
    runner_up_confidence: float = 0.0
    score: float = nan  # the mean grade that people would give; `margin` is then around this


class Window(Struct, kw_only=True):
    """The votes that a refit covers, with cells and skills numbered from zero."""

    cell: Ints  # (vote,)
    skill: Ints
    code: Ints
    number: Floats
    is_counted: Bools  # its worker is not banned, and it is not rejected
    share: Floats  # as in a Ballot
    source: Ints
    peers: Ints  # the voices that may judge it
    voices: Ints  # (cell,) independent votes that count, and sources
    own: int  # the first `own` votes are the window's; the rest are older ones in its cells
    leaving: int  # the first `leaving` votes go into the frozen totals
    gold: Floats  # (cell,) the model's value, or NaN
    ruling: Floats  # the same
    skills: list[Skill]
    banned: Bools  # (skill,)

    @property
    def cells(self) -> int:
        """Return how many cells the votes are in."""
        return len(self.gold)

    @property
    def is_model(self) -> Bools:
        """Return the votes that must teach a fit nothing: the models', if there are people."""
        by_model: Bools = self.source == MODELS
        return by_model & (not by_model.all())

    @property
    def left_out(self) -> Bools:
        """Return the skills that are no guide to a typical worker: banned or hushed ones."""
        left_out = self.banned.copy()
        left_out[self.skill[self.is_model]] = True
        return left_out

    def without_gold(self, cells: Bools) -> "Window":
        """Return the window with these cells as ordinary ones."""
        return replace(self, gold=np.where(cells, nan, self.gold))

    def barred(self, values: Floats, key: Ints | None = None) -> Floats:
        """Return, for each vote, the sum of `values` over the votes that may not judge it.

        Those are itself, its source's and the models', in its cell or with its `key`. `values` is
        (vote,), and may stop short of the older votes.
        """
        source, key = self.source[: len(values)], (self.cell if key is None else key)[: len(values)]
        return Barring(source, key).sums(values)


class Fit(Struct, kw_only=True):
    """What a refit found. Gold is not applied to the cells' values."""

    value: Floats  # (cell,)
    confidence: Floats
    margin: Floats
    right: Floats  # (own vote,) as in the Ballots
    certainty: Floats
    typical: Floats
    agreement: Agreement | None = None
    runner_up: Floats | None = None  # (cell,)
    runner_up_confidence: Floats | None = None
    even_confidence: Floats | None = None  # with rare and common classes cooled alike
    score: Floats | None = None  # (cell,) as in a Verdict
    set_aside: Bools | None = None  # (cell,) gold that says more of its item than of the workers


class CellVotes(NamedTuple):
    """All the votes of some cells, which are numbered from zero. Each has at least one."""

    cell: Ints  # (vote,)
    slot: Ints
    code: Ints
    weight: Floats  # its share, or 0 if it is not counted
    by_model: Bools


class Case(NamedTuple):
    """A vote, with what can judge it."""

    ballot: Ballot
    peers: list[Ballot]
    gold: float | None


class Cases(Sequence[Case]):
    """Many cases in one table of Ballots: each vote, followed by its peers."""

    def __init__(self, ballots: Records, ends: Ints, gold: Floats, skills: list[Skill]) -> None:
        self.ballots, self.ends, self.gold, self._skills = ballots, ends, gold, skills
        self.own = ballots[ends[:-1]]
        self.case = np.repeat(np.arange(len(gold)), np.diff(ends))  # (ballot,)

    def __len__(self) -> int:
        return len(self.gold)

    def __getitem__(self, place: Any) -> Any:
        return self._listed[place]

    def only(self, kept: Bools) -> "Cases":
        """Return some of the cases."""
        if kept.all():
            return self
        ends = np.append(0, np.diff(self.ends)[kept].cumsum())
        return Cases(self.ballots[kept[self.case]], ends, self.gold[kept], self._skills)

    @cached_property
    def _listed(self) -> list[Case]:
        columns = {name: self.ballots[name].tolist() for name in Ballot._fields}
        columns["skill"] = [self._skills[index] for index in columns["skill"]]
        ballots, ends = list(map(Ballot, *columns.values())), self.ends.tolist()
        return [
            Case(ballots[start], ballots[start + 1 : stop], gold if gold == gold else None)
            for start, stop, gold in zip(ends, ends[1:], self.gold.tolist(), strict=False)
        ]


class Alternative(Struct, frozen=True):
    """An innocent account of a worker's labels."""

    chances: Floats  # (case,)
    reading: list[int] | None = None  # to adopt, if the account is a bias that can be corrected
    rarity: float = 0.0  # log odds against the account, before the labels are seen
    blind: Floats | None = None  # (case,) a misreading's chances with the item ignored


class Mix(NamedTuple):
    """Cases whose answers fall into a few categories that all items share: see `own_mix`."""

    typical: Floats  # (case, category) a typical worker's chances, given gold or the peers
    given: Ints  # (case,) the worker's category
    grades: Floats | None = None  # (case,) their label as a number, if the categories rise in order


class Alternatives(Struct, frozen=True):
    """How well each innocent account predicts an accused worker's labels."""

    by_name: dict[str, Alternative]  # OWN among them
    flat: Floats  # (case,) the chance of each label from someone who answers at random
    consensus: Floats  # (case,) the others' best value
    agreed: Bools
    mix: Mix | None = None


class SpamPattern(NamedTuple):
    """What is wrong with a spammer's labels, in words."""

    kind: str  # random, uniform or sloppy
    sentence: str | None  # in place of the usual count of matches
    by_chance: int  # how many would match if given to items at random
    contrast: str  # with a typical worker


class Bias(Struct, frozen=True):
    """A worker's bias in one view."""

    sentence: str
    evidence: dict[str, Any]


class Crowd(Struct):
    """What a model has learned of the crowd as a whole, at the last refit."""

    accuracy: float = 0.75  # of a typical unbanned worker
    chance: float = 0.5  # accuracy from answering at random
    gain: float = 1.0  # what one more label adds to an item's log-odds
    temperature: float = 0.075  # see `classes.calibration`
    design_effect: float = 0.2
    learns_gold: bool = True  # False while some is set aside: it then waits for the next refit
    subjective: bool = False  # from the policy


class Model(ABC):
    """Weighs one view's votes. A kind supplies the abstract methods; the rest have defaults."""

    crowd: Crowd
    book: Any
    tolerance = 0.0  # how near a value must be to count as right
    has_objects = False  # a label is a list, and each object has its own confidence
    object_chances: Sequence[Sequence[float]] = ()  # those, by cell of the last weigh or refit
    has_class_tables = False  # it must be built again when a class is found
    refit_growth = 0.2  # a view is fitted afresh when its votes have grown by this share
    has_score = False  # its Verdicts have one
    live: Any = None  # what weighs each label: see `live`

    @abstractmethod
    def state(self) -> Any:
        """Return a Struct of what the model keeps beside its codebook, crowd and skills."""

    @abstractmethod
    def refit(self, window: Window) -> Fit:
        """Fit afresh: set the crowd, and the counts of the window's skills."""

    @abstractmethod
    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        """Predict an accused worker's labels, with biases fitted to the cases from `since` on."""

    @abstractmethod
    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        """Describe labels that have been proven to ignore their items, as values and as given."""

    def value_of(self, answer: Answer) -> float:
        """Return an answer as this model's value."""
        return answer.code

    def answer_of(self, value: float) -> Answer:
        """Return the answer that a value stands for."""
        return Answer(int(value), 0.0)

    def spell(self, value: float) -> str:
        """Return a value as a label."""
        label: str = self.book.spell(self.answer_of(value))
        return label

    def brief(self, value: float) -> str:
        """Return a value as an example in an alert, which must stay short."""
        return self.spell(value)

    def interval(self, value: float, margin: float) -> tuple[float, float] | tuple[None, None]:
        """Return the bounds to publish beside a value."""
        return None, None

    def steadied(self, found: Floats, posted: Floats) -> Floats:
        """Return a refit's values as they are to be published, given those that were."""
        return found

    def matches(self, value: float, truth: float) -> bool:
        """Say whether a value counts as right."""
        return value == truth

    def match_all(self, values: Floats, truths: Floats) -> Bools:
        """Do `matches` for arrays, which are broadcast. NaN matches nothing."""
        near: Bools = np.abs(values - truths) <= self.tolerance
        return near

    def similarity(self, values: Floats, truths: Floats) -> Floats:
        """Return how alike answers are, from 0 to 1. The arrays are broadcast."""
        return self.match_all(values, truths).astype(np.float64)

    def as_classes(self, window: Window, known: Floats) -> tuple[Ints, Floats] | None:
        """Return the votes, and the cells' known values, as classes in which to look for blocs.

        None if honest workers seldom give equal labels.
        """
        return (window.code, known) if self.book.classes() else None

    def blind_guess(self, window: Window) -> float:
        """Return how often the best answer that ignores the item would match a label."""
        return float(np.bincount(window.code).max() / len(window.code))

    def follow_policy(self) -> None:  # noqa: B027
        """Take up a change to the crowd's `subjective`."""

    def review(self, skills: Sequence[Skill]) -> None:  # noqa: B027
        """Rebuild the skills' weights from their counts."""

    @abstractmethod
    def forget(self, skill: Skill) -> None:
        """Make room for a new skill's parameters, or drop all that has been learned of one."""

    def hand_on(self, old: Skill, new: Skill) -> None:  # noqa: B027
        """Carry a worker's habits into their next era."""

    def bias_of(self, skill: Skill) -> Bias | None:
        """Return the worker's bias, if it is large and proven. A known one needs less to stay."""
        return None

    def relative(self, skill: Skill) -> tuple[float, float]:
        """Return the worker's skill and lean against the crowd's, in units that views share."""
        return 0.0, 0.0

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        """Return the fields of a ViewRecord that depend on the kind."""
        return {}

    def weight(self, ballot: Ballot) -> float:
        """Return what a vote adds, where a typical independent one adds 1."""
        return ballot.share

    def objects_in(self, value: float) -> list[str]:
        """Return the objects of a value as `chances` names them, if it is a set of objects."""
        return []

    def merged(self, values: Floats) -> Floats:
        """Merge each row of answers, NaN aside, if people seldom give equal ones. Else NaN."""
        return np.full(len(values), nan)

    def chances(self, ballots: Sequence[Ballot]) -> dict[str, float]:
        """Return the chance of each class, tag or object in a cell."""
        return {}

    def soft_labels(self, votes: CellVotes) -> tuple[Floats, Floats]:
        """With class tables, in place of `chances`: (cell, class) log odds, and shares."""
        raise NotImplementedError

    def confusion(self) -> dict[str, dict[str, float]]:
        """Return a typical worker's chances, by truth and then label."""
        return {}


class Kind(NamedTuple):
    """A scale's codebook and model.

    The model is built as `model(book)(book, crowd, tolerance, state)`, where `state` is None or
    what `Model.state` gave, as plain values for `msgspec.convert`.
    """

    book: type[Codebook]
    model: Callable[[Any], Callable[[Any, Crowd, float | None, Any], Model]]
    graded: bool = False  # its answers' numbers may be added up across views
    compares: bool = False  # a label names the two things that were shown: `left` and `right`
    reads_ahead: bool = False  # no result depends on answers that the codebook has early
