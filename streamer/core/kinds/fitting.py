"""What a model is given at a refit, and what it gives back."""

from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streamer.arrays import Bools, Floats, Ints
from streamer.core.kinds.agreement import Agreement
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.skill import Skill

_LEAST_ACCURATE = 0.3  # of the labels
_THIN = 4.0  # pseudo-labels: a short record says little about who is worst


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
    gold: Floats  # (cell,) the model's value, or NaN; without what `fit.failed_gold` sets aside
    all_gold: Floats
    is_outvoted: Bools  # (cell,) it is gold, and most voices give one other answer
    ruling: Floats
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
    def is_peer(self) -> Bools:
        """Return the votes that count and may judge others."""
        return self.is_counted & ~self.is_model

    @property
    def left_out(self) -> Bools:
        """Return the skills that are no guide to a typical worker: banned ones, and models."""
        left_out = self.banned.copy()
        left_out[self.skill[self.is_model]] = True
        return left_out

    @property
    def is_judged(self) -> Bools:
        """Return the votes that have gold or a peer. A lone label says nothing of its worker."""
        judged: Bools = (self.peers > 0) | ~np.isnan(self.gold)[self.cell]
        return judged

    def with_all_gold(self) -> "Window":
        """Return the window with the gold that was set aside."""
        return replace(self, gold=self.all_gold)


class Fit(Struct):
    """What a refit found. Gold is not applied to the cells' values."""

    value: Floats  # (cell,) as in a CellVerdict
    confidence: Floats
    margin: Floats
    runner_up: Floats
    runner_up_confidence: Floats
    score: Floats
    right: Floats  # (own vote,) as in the Ballots
    certainty: Floats
    typical: Floats
    agreement: Agreement | None = None
    blind_guess: float = 0.0  # how often a blind answer matches a label, but for the commonest code
    even_confidence: Floats | None = None  # (cell,) with rare and common classes discounted alike
    is_anchored: bool = False  # dozens of gold items show that the crowd is wrong as a whole
    uncorrected: Any = None  # (cell,) the confidence from the votes, before gold has corrected it

    def __post_init__(self) -> None:
        self.uncorrected = self.confidence.copy()


def typical_workers(right: Floats, labels: Floats) -> Ints:
    """Return all but the least accurate workers, among whom spammers hide until they are banned."""
    accuracy = (right + _THIN * right.sum() / (labels.sum() + 1)) / (labels + _THIN)
    order = np.argsort(accuracy, kind="stable")
    kept: Ints = order[np.cumsum(labels[order]) >= _LEAST_ACCURATE * labels.sum()]
    return kept


def typical_accuracy(window: Window, fit: Fit, is_typical: Bools) -> float:
    """Return how often these skills' counted votes are right, by how surely each was judged."""
    sure = fit.certainty * (window.is_peer & is_typical[window.skill])[: window.own]
    return float((sure @ fit.right + 1.6) / (sure.sum() + 2))
