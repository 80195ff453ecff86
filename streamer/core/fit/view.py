"""One question about the items: its codebook, its model and its workers' skills."""

from math import inf, log
from statistics import NormalDist
from typing import Any

import numpy as np
from msgspec import Struct, field

from streamer.arrays import Bools, Floats
from streamer.core.api.policy import Policy
from streamer.core.fit.tables import Members, ViewRow
from streamer.core.kinds.agreement import Agreement
from streamer.core.kinds.base import RIGHT, CrowdParameters, Model
from streamer.core.kinds.codebook import Answer, Codebook
from streamer.core.kinds.optional import Composite, Graded
from streamer.core.kinds.registry import KINDS
from streamer.core.kinds.skill import Skill

SHARE_MARGIN = 0.25  # a subjective item is finished once its leading share is known this well


class Findings(Struct):
    """What refits and gold have shown of a view."""

    crowd: CrowdParameters = field(default_factory=CrowdParameters)
    frozen_before: int = 0  # the row before which its votes are in frozen totals
    fitted_at: int = 0  # how many votes had arrived at the last refit
    searched_at: int = 0  # and at the last search for blocs
    known_at_fit: int = 0  # how many gold answers and rulings the project had at the last refit
    missed_since_fit: int = 0  # gold that has come since, and that the crowd's answer differs from
    set_aside: list[int] = []  # gold cells that are no evidence against anyone: see `failed_gold`
    stale: bool = False  # since then, something other than a new vote has changed
    accuracy: float = 1.0  # of all votes that count; the crowd's is that of a typical worker
    agreement: Agreement | None = None
    deep_cells: int = 0  # with three voices or more
    agreed: bool = False  # the crowd is shown to agree, so peers may be evidence for a ban
    at_chance: bool = False  # it is shown not to
    subjective_at_fit: bool = False
    called_subjective: bool = False  # an alert has said that it looks so
    gold_right: int = 0  # from workers who were not banned then
    gold_wrong: int = 0
    best_workers: list[int] = []


class View:
    """What is believed of one view."""

    model: Model
    keeps_all = False  # its window never moves on

    def __init__(self, index: int, name: str, book: Codebook) -> None:
        self.index, self.name, self.book = index, name, book
        self.findings, self.row, self.members = Findings(), ViewRow(), Members()
        self.row.index = index
        self.skills: list[Skill] = []  # by slot
        self.gold: dict[int, float] = {}  # by cell, the value of gold that is in force
        self.known: dict[str | None, tuple[int, int, float]] = {}  # by text: see `intake.Known`

    def build_model(self, policy: Policy, state: Any = None) -> None:
        """Build the model that suits the codebook, from what `Model.state` gave, or afresh."""
        build = KINDS[self.book.scale].model(self.book)
        self.findings.crowd.subjective = policy.is_subjective(self.name)
        self.model = build(self.book, self.findings.crowd, policy.tolerance_of(self.name), state)
        self.graded = self.model if isinstance(self.model, Graded) else None
        self.follow(policy)

    def outgrew_model(self) -> bool:
        """Say whether the codebook now calls for another kind of model."""
        return KINDS[self.book.scale].model(self.book) is not type(self.model)

    def follow(self, policy: Policy) -> None:
        """Show compiled code the stopping rule and the crowd as they are now."""
        row, rule, crowd = self.row, policy.stopping, self.findings.crowd
        row.subjective = crowd.subjective = policy.is_subjective(self.name)
        row.has_score = bool(self.graded and self.book.classes())
        row.learns_gold = not self.findings.set_aside
        row.by_number = self.model.by_number
        row.share_variance = (SHARE_MARGIN / NormalDist().inv_cdf((1 + rule.confidence) / 2)) ** 2
        row.stop_confidence = rule.confidence
        row.overlap_share = -1.0 if rule.overlap_share is None else rule.overlap_share
        row.min_labels, row.max_labels = rule.min_labels, rule.max_labels
        row.gain, row.correlation = crowd.gain * row.slope, crowd.correlation
        accuracy = max(min(self.findings.accuracy, crowd.accuracy), 0.05)
        row.vote, gain = _worth(accuracy, crowd.chance)
        # In jobs run to their end, a weak crowd is slower than its gain alone would make it.
        row.pace = accuracy * row.gain * gain / _worth(crowd.accuracy, crowd.chance)[1]

    def classes(self) -> list[str]:
        """Return the classes, if each label is one of them."""
        return [] if isinstance(self.model, Composite) else self.book.classes()

    def value_of(self, answer: Answer) -> float:
        """Return an answer as the model's value."""
        return answer.number if self.model.by_number else answer.code

    def spell(self, value: float) -> str:
        """Return a value as a label."""
        if not self.model.by_number:
            return self.book.spell(Answer(int(value), 0.0))
        return self.book.spell(self.graded.answer_of(value) if self.graded else Answer(0, value))

    def brief(self, value: float) -> str:
        """Return a value as an example in an alert, which must stay short."""
        if isinstance(self.model, Composite):
            return self.model.brief(value)
        if self.graded:
            value = float(self.graded.steadied(np.array([value], np.float64), np.array([inf]))[0])
        return self.spell(value)

    def matches(self, value: float, truth: float) -> bool:
        """Say whether a value counts as right."""
        return value == truth or bool(self.match_all(np.array([value]), np.array([truth]))[0])

    def match_all(self, values: Floats, truths: Floats) -> Bools:
        """Do `matches` for arrays, which are broadcast. NaN matches nothing."""
        if isinstance(self.model, Composite):
            return self.model.similarity(values, truths) >= RIGHT
        near: Bools = np.abs(values - truths) <= self.model.tolerance
        return near

    def weight(self, skill: Skill, code: int) -> float:
        """Return what a skill's vote adds, where a typical worker's adds 1. Opinions are equal."""
        return 1.0 if self.row.subjective else self.model.weight(skill, code)

    def count_gold(self, right: bool) -> None:
        """Count a gold result of a worker who is not banned."""
        self.findings.gold_right += right
        self.findings.gold_wrong += not right


def _worth(accuracy: float, chance: float) -> tuple[float, float]:
    """Return what a right vote adds to the log-odds of the truth, and what any does on average."""
    chance = min(max(chance, 0.001), 0.9)
    accuracy = min(max(accuracy, chance + 0.02), 0.999)
    vote = log(accuracy / (1 - accuracy) * (1 - chance) / chance)
    return vote, vote * (accuracy - chance) / (1 - chance)
