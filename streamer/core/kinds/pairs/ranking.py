"""Rank the members by the Bradley-Terry model (1952), with intervals.

The difference of two scores is the log odds that a typical worker prefers one member to the other.
A tie is half a win. Scores average 0, and a weak prior keeps one that never lost finite.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg
from scipy.special import expit

from streamer.arrays import Floats, Ints

_PRIOR_PRECISION = 0.2
_EXACT_UP_TO = 2_000  # members; past that, an interval takes the opponents' scores as known
_STEPS, _LONGEST_STEP = 50, 2.0


class Games(NamedTuple):
    """Sums by pair. The last three are of products of each item's own wins and weight."""

    wins: Floats  # of the first member
    weight: Floats
    votes: Floats
    items: Floats
    wins_squared: Floats
    wins_by_weight: Floats
    weight_squared: Floats


def bradley_terry(members: Ints, played: Games, count: int) -> tuple[Floats, Floats]:
    """Return each member's score and its standard error.

    `members` is (2, pair), numbered from 0.
    """
    wins, games = np.clip(played.wins, 0, played.weight), played.weight
    pairs = len(games)
    signs, rows = np.repeat([1.0, -1.0], pairs), np.tile(np.arange(pairs), 2)
    design = sparse.csr_array((signs, (rows, members.ravel())), shape=(pairs, count))
    scores = np.zeros(count)
    for _ in range(_STEPS):
        chance = expit(design @ scores)
        slope = design.T @ (wins - games * chance) - _PRIOR_PRECISION * scores
        curvature = design.T @ sparse.diags_array(games * chance * (1 - chance)) @ design
        curvature += _PRIOR_PRECISION * sparse.eye_array(count)
        step = cg(curvature, slope, M=sparse.diags_array(1 / curvature.diagonal()))[0]
        longest = np.abs(step).max()
        scores += step * _LONGEST_STEP / max(longest, _LONGEST_STEP)
        if longest < 1e-5:
            break
    spread = _overdispersion(played, expit(design @ scores), count)
    if count > _EXACT_UP_TO:
        return scores, np.sqrt(spread / curvature.diagonal())
    # The prior alone fixes the mean of the scores, and that doubt moves nobody against the rest.
    variance = np.linalg.inv(curvature.toarray()).diagonal() - 1 / (_PRIOR_PRECISION * count)
    return scores, np.sqrt(spread * np.maximum(variance, 0))


def _overdispersion(games: Games, chance: Floats, count: int) -> float:
    """Return how far items vary beyond the model: five votes on one item are not five games."""
    squares = (
        games.wins_squared - 2 * chance * games.wins_by_weight + chance**2 * games.weight_squared
    )
    expected, items = games.weight @ (chance * (1 - chance)), games.items.sum()
    found = squares.sum() / (expected + 1e-9) * items / max(items - count + 1, items / 10)
    most = games.weight_squared.sum() / (games.weight.sum() + 1e-9)  # if each item's votes are one
    return float(max(min(found, most), 1))
