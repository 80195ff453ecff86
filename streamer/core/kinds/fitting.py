"""What a model is given at a refit, and what it gives back."""

from math import nan

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streamer.arrays import Bools, Floats, Ints
from streamer.core.kinds.agreement import Agreement
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.barring import Barring
from streamer.core.kinds.skill import Skill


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
    def is_peer(self) -> Bools:
        """Return the votes that count and may judge others."""
        return self.is_counted & ~self.is_model

    @property
    def left_out(self) -> Bools:
        """Return the skills that are no guide to a typical worker: banned ones, and models."""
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
    score: Floats | None = None  # (cell,) as in a CellVerdict
    set_aside: Bools | None = None  # (cell,) gold that says more of its item than of the workers
