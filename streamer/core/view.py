"""One question about the items: its classes, its model and the votes that its refits cover."""

from msgspec import Struct, field

from streamer.core.api.policy import Policy
from streamer.core.kinds.agreement import Agreement
from streamer.core.kinds.base import Crowd, Model
from streamer.core.kinds.classes.confusion import MAX_CLASSES, ConfusionModel
from streamer.core.kinds.classes.one_coin import OneCoinModel
from streamer.core.kinds.codebook import Answer, Codebook
from streamer.core.kinds.numbers.model import NumberModel
from streamer.core.table import Votes
from streamer.core.workers.skill import Skill
from streamer.core.workers.worker import Rows

FIRST_REFIT = 20  # labels


class ViewFacts(Struct, array_like=True):
    """The part of a view that is stored, in field order."""

    name: str
    book: Codebook
    crowd: Crowd = field(default_factory=Crowd)
    rows: Rows = field(default_factory=Rows)  # the votes that are not yet frozen
    labels: int = 0
    arrived: int = 0  # votes ever
    refit_at: int = FIRST_REFIT
    stale: bool = False  # something has changed since the last refit
    peers_wanted: int = 4  # a label is scored once it has this many, however unsure they are
    agreement: Agreement | None = None
    agreed: bool = False  # the crowd is shown to agree, so peers may be evidence for a ban
    at_chance: bool = False  # it is shown not to
    ceiling: float = 1.0  # on confidence: a crowd at chance knows no more than a blind guess
    gold_right: int = 0  # from workers who were in good standing then
    gold_wrong: int = 0
    best_workers: list[int] = []


class View:
    """A view's facts, with what is rebuilt from them."""

    __slots__ = ("book", "cells", "facts", "index", "model", "name", "numeric", "truths")

    model: Model
    book: Codebook
    numeric: bool  # the model's values are numbers, not class codes

    def __init__(
        self, index: int, facts: ViewFacts, policy: Policy, votes: Votes, skills: list[Skill]
    ) -> None:
        self.index, self.facts, self.name = index, facts, facts.name
        self.cells: dict[str, int] = {}  # by item
        self.truths: dict[int, float] = {}  # by cell, the model's value of gold that is in force
        self.choose_model(policy, votes, skills)

    def choose_model(self, policy: Policy, votes: Votes, skills: list[Skill]) -> None:
        """Build the model that suits the scale and the number of classes."""
        self.book = book = self.facts.book
        crowd, many = self.facts.crowd, len(book.names) > MAX_CLASSES
        self.numeric = book.scale == "numeric" or (many and book.scale == "ordinal")
        if self.numeric:
            self.model = NumberModel(book, crowd, votes, skills, policy.tolerance_of(self.name))
        else:
            self.model = (OneCoinModel if many else ConfusionModel)(book, crowd, votes, skills)

    def spell(self, value: float) -> str:
        """Return one of the model's values as a label."""
        return self.book.spell(self.model.answer_of(value))

    def label_of(self, votes: Votes, row: int) -> str:
        """Return a vote's label."""
        return self.book.spell(Answer(votes.code[row], votes.number[row]))

    def in_scale_order(self, pairs: list[tuple[float, float]]) -> list[tuple[float, float]]:
        """Return pairs of the model's values with each ordinal class as its rank."""
        if self.numeric or self.book.scale != "ordinal":
            return pairs
        rank: dict[float, int] = {code: place for place, code in enumerate(self.book.order())}
        return [(rank[label], rank.get(other, 0)) for label, other in pairs]
