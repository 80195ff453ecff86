"""How a pair's votes follow from its margin: by how much its first member is the better.

A worker who attends sees the margin with some noise, and calls a tie if it seems small. Any other
answers by habit. Some pairs are plain ties. The margins are cut into bins, so each pair is in
one of a few *states*: a bin, or last of all a plain tie.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.special import ndtr

from streamer.arrays import Floats, Ints
from streamer.core.kinds.pairs.codebook import TIE_CODE, shown_as

FIRST, SECOND, TIE = range(3)  # of the members in order of their codes; or else left, right, tie
_STEPS = np.array([0.12, 0.3, 0.55, 0.85, 1.25, 1.8])
CUTS = np.concatenate([-_STEPS[::-1], [0], _STEPS])[:, None]  # margins have a variance of 1
_MIDDLES = np.convolve([-2.8, *CUTS[:, 0], 2.8], [0.5, 0.5], "valid")
WINNER = np.array([*np.where(_MIDDLES > 0, FIRST, SECOND), TIE])  # by state
OUTCOMES = (np.arange(3)[:, None] == WINNER) * 1.0  # (outcome, state)


class Sight(Struct, frozen=True):
    """What holds for all the pairs of a view."""

    ranked: float = 0.6  # the share of the margins' variance that one ranking explains
    noise: float = 0.2  # with which a margin is seen
    band: float = 0.02  # a margin that seems smaller is called a tie
    ties: float = 0.05  # the share of plain ties
    upsets: float = 0.01  # the share of pairs whose margin has nothing to do with the ranking

    def answers(self) -> Floats:
        """Return (state, outcome): the chance of each answer from a worker who attends."""
        return _answers(self.noise, self.band)

    def cuts(self, gap: Floats, doubt: Floats) -> tuple[Floats, Floats]:
        """Return (cut, pair) standard scores, and what a unit of `gap` takes off them.

        `gap` and `doubt` are the mean and variance of the difference of the members' strengths.
        """
        width = np.sqrt(self.ranked * doubt / 2 + 1 - self.ranked)
        rate = np.sqrt(self.ranked / 2) / width
        return CUTS / width - rate * gap, rate

    def prior(self, gap: Floats, doubt: Floats) -> Floats:
        """Return (state, pair): the chances before the pair's own votes."""
        below = (1 - self.upsets) * ndtr(self.cuts(gap, doubt)[0]) + self.upsets * ndtr(CUTS)
        prior = np.empty((len(WINNER), len(gap)))
        prior[0], prior[1:-2], prior[-2] = below[0], below[1:] - below[:-1], 1 - below[-1]
        prior[-1] = self.ties / (1 - self.ties)
        return prior * (1 - self.ties)


@cache
def _answers(noise: float, band: float) -> Floats:
    first, second = (ndtr((sign * _MIDDLES - band) / noise) for sign in (1, -1))
    return np.vstack([np.stack([first, second, 1 - first - second], axis=1), [0, 0, 1]])


class Choices(NamedTuple):
    """Votes on pairs."""

    members: Ints  # (2, vote) in order of their codes
    outcome: Ints  # FIRST, SECOND or TIE
    side: Ints  # the same, as shown: left, right or tie
    flipped: Ints  # 1 if the first member was on the right

    @classmethod
    def of(cls, code: Ints, number: Floats) -> "Choices":
        """Read answers."""
        left, right = shown_as(number)
        members = np.array([np.minimum(left, right), np.maximum(left, right)])
        side = outcome_of(code, np.array([left, right]))
        return cls(members, outcome_of(code, members), side, (left > right).astype(np.intp))


def outcome_of(code: Ints | Floats, members: Ints) -> Ints:
    """Return which member each code names, or TIE; -1 for NaN, or for one from another pair."""
    named = np.where(code == members[0], FIRST, np.where(code == members[1], SECOND, -1))
    return np.where(code == TIE_CODE, TIE, named)
