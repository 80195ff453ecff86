"""What the engine asks of a view's model."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from streamer.arrays import Bools, Floats, Ints
from streamer.core.kinds.codebook import Answer
from streamer.core.workers.skill import Skill

OWN = "own"  # the reading of a worker's labels that is in force

# What gold or peers make of one label:
#   right      chance that it is right, all things considered
#   vouched    the same with the label itself left out
#   certainty  how much the others say, from 0 to 1
#   expected   the mean of `vouched` for a typical worker
#   typical    chance, or density, of this label from a typical worker
#   consensus  the others' best value
Score = tuple[float, float, float, float, float, float]


class Window(Struct, kw_only=True):
    """The votes that a refit covers, with cells and skills numbered from zero."""

    cell: Ints  # (vote,)
    skill: Ints
    code: Ints
    number: Floats
    standing: Bools
    own: int  # the first `own` votes are the window's; the rest are older ones in its cells
    leaving: int  # the first `leaving` votes go into the frozen totals
    gold: Floats  # (cell,) the model's value, or NaN
    skills: list[Skill]
    banned: Bools  # (skill,)

    @property
    def cells(self) -> int:
        """Return how many cells the votes are in."""
        return len(self.gold)


class Fit(Struct, kw_only=True):
    """What a refit found. Gold is not applied to the cells' values."""

    value: Floats  # (cell,)
    confidence: Floats
    margin: Floats
    right: Floats  # (own vote,) as in a Score
    certainty: Floats
    typical: Floats


class Case(NamedTuple):
    """One of an accused worker's votes, with what can judge it."""

    row: int
    peers: list[int]
    gold: float | None


class Explanation(Struct, frozen=True):
    """An innocent account of a worker's labels."""

    chances: Floats  # (case,)
    reading: list[int] | None = None  # to adopt, if the account is a bias that can be corrected
    rarity: float = 0.0  # log odds against the account, before the labels are seen
    blind: Floats | None = None  # (case,) a misreading's chances with the item ignored


class Hearing(Struct, frozen=True):
    """How well each innocent account predicts an accused worker's labels."""

    explanations: dict[str, Explanation]  # OWN among them
    flat: Floats  # (case,) the chance of each label from someone who answers at random
    consensus: Floats  # (case,) the others' best value
    agreed: Bools


class Lean(Struct, frozen=True):
    """A worker's bias in one view."""

    sentence: str
    evidence: dict[str, Any]


class Crowd(Struct):
    """What a model has learned of the crowd as a whole, at the last refit."""

    accuracy: float = 0.75  # of a typical unbanned worker
    chance: float = 0.5  # accuracy from answering at random
    gain: float = 1.0  # what one more label adds to an item's log-odds
    heat: float = 0.075  # see `calibration`
    caution: float = 0.2
    numbers: dict[str, list[float]] = {}  # whatever else the model keeps


class Model(Protocol):
    """Weighs one view's votes. A value is a class code or a number, whichever the model uses."""

    crowd: Crowd
    tolerance: float  # how near a value must be to count as right

    def value_of(self, answer: Answer) -> float:
        """Return an answer as this model's value."""

    def answer_of(self, value: float) -> Answer:
        """Return the answer that a value stands for."""

    def matches(self, value: float, truth: float) -> bool:
        """Say whether a value counts as right."""

    def habit(self, skill: Skill, answer: Answer) -> float:
        """Return the log chance of an answer under the worker's habits, and update them."""

    def believe(self, rows: Sequence[int]) -> Any:
        """Return what some votes of one cell say together, for `decide` and `score`."""

    def decide(self, belief: Any, muted: Sequence[int]) -> tuple[float, float, float]:
        """Return the best value, its confidence, and half of a number's 95% interval.

        The withdrawn votes in `muted` only break ties.
        """

    def score(self, belief: Any, row: int, skill: Skill, flags: int, sure: float) -> Score | None:
        """Judge a vote by its peers, and count it, unless they are less than `sure` of the item."""

    def score_gold(self, gold: float, row: int, skill: Skill, flags: int) -> Score:
        """Judge a vote by gold, and count it."""

    def review(self, skills: Sequence[Skill]) -> None:
        """Rebuild the skills' tables from their counts."""

    def refit(self, window: Window) -> Fit:
        """Fit afresh: set the crowd, and the counts of the window's skills."""

    def hear(self, skill: Skill, cases: Iterable[Case], since: int) -> Hearing:
        """Predict an accused worker's labels, with biases fitted to the cases from `since` on."""

    def lean(self, skill: Skill) -> Lean | None:
        """Return the worker's bias, if it is large and proven. A known one needs less to stay."""

    def standing(self, skill: Skill) -> tuple[float, float]:
        """Return the worker's skill and lean relative to the crowd, in units that views share."""

    def describe(self, skill: Skill) -> dict[str, Any]:
        """Return the fields of a ViewRecord that depend on the model."""
