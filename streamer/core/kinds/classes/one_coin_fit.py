"""Fit the many-class model. A candidate is a class that has a vote in a cell."""

from typing import Any

import numpy as np
from msgspec import Struct

from streamer.arrays import Floats, Ints, sums
from streamer.core.kinds.base import Crowd, Fit, Window
from streamer.core.kinds.classes.calibration import (
    calibrate,
    coincidence,
    cooling,
    gain_of,
    tempered,
)
from streamer.core.kinds.classes.pattern import CROWD_PRIOR, GROUP_PRIOR, START_ACCURACY

ROUNDING = 1e-12
_ITERATIONS = 8
_CLASS_PRIOR = 1.0


class Spread(Struct):
    """How a view's classes fall, by code."""

    shares: list[float] = []  # among the items
    guesses: list[float] = []  # among the guesses
    alike: float = 0.0  # how often two wrong answers are the same


def odds_of_knowing(counts: Floats, crowd: float, hint: Floats | float) -> Floats:
    """Return workers' odds of knowing an answer, shrunk toward the crowd's chance."""
    knew, labels = counts
    pseudo = GROUP_PRIOR / (1 + (1 - crowd) / crowd * np.exp(-hint))
    odds: Floats = (knew + pseudo) / (np.maximum(labels - knew, 0) + GROUP_PRIOR - pseudo)
    return odds


def odds_against(chance: Any) -> Any:
    """Return the odds against something that has this chance."""
    return (1 - chance + ROUNDING) / (chance + ROUNDING)


class _Candidates:
    def __init__(self, window: Window, size: int) -> None:
        self.window, self.size = window, size
        keys, self.of_vote = np.unique(window.cell * size + window.code, return_inverse=True)
        self.cell, self.code = keys // size, keys % size
        self.heard = window.is_counted & ~window.is_model
        self.votes = sums(self.of_vote, window.is_counted)
        self._lone = self.heard & (window.share == 1)  # the votes whose errors may be compared
        self._lone_votes = sums(self.of_vote, self._lone)
        self.alike = self._alike()
        plurality = self.votes / np.maximum(sums(self.cell, self.votes), 1)[self.cell]
        self.learn(plurality, np.zeros(len(window.code)))

    def learn(self, posterior: Floats, guessed: Floats) -> None:
        """Set how common each class is among the items, and among the guesses."""
        items = sums(self.code, posterior, self.size) + _CLASS_PRIOR
        guesses = sums(self.window.code, guessed * self.heard, self.size) + _CLASS_PRIOR
        self.shares: Floats = items / items.sum()
        self.guesses: Floats = guesses / guesses.sum()
        self.reach = np.maximum(self.guesses, self.alike)
        self._unvoted = np.maximum(1 - sums(self.cell, self.shares[self.code]), ROUNDING)

    def weigh(self, lifts: Floats, code: Ints, power: Floats) -> Floats:
        """Return the odds of classes that their votes lift by this much."""
        start = self.shares[code] * np.where(lifts > ROUNDING, (self.reach / self.guesses)[code], 1)
        odds: Floats = np.exp(np.minimum((lifts + np.log(start)) * power, 600))
        return odds

    def chances(self, lifts: Floats, power: Floats) -> tuple[Floats, Floats]:
        """Return each candidate's odds, and each cell's total over all classes."""
        odds = self.weigh(lifts, self.code, power[self.cell])
        return odds, sums(self.cell, odds) + self._unvoted * (1 / self.size) ** (power - 1)

    def best(self, posterior: Floats, order: list[int]) -> Ints:
        """Return each cell's best candidate. Withdrawn votes, then class order, break ties."""
        voted = sums(self.cell, self.votes)[self.cell] > 0
        ranking = np.where(voted, np.round(np.log(posterior + 1e-300), 9), 0)
        backed = sums(self.of_vote, self.heard) > 0  # models choose among people's answers
        ranking[~backed & (sums(self.cell, backed)[self.cell] > 0)] = -np.inf
        muted = sums(self.of_vote, ~self.window.is_counted)
        ranked = np.lexsort((np.argsort(order)[self.code], -muted, -ranking, self.cell))
        return ranked[np.searchsorted(self.cell[ranked], np.arange(self.window.cells))]

    def moments(self, posterior: Floats, accuracy: Floats) -> Floats:
        """Return the `coincidence` of votes that have this accuracy."""
        cell, standing = self.window.cell, self._lone
        accuracy = accuracy * standing
        expected, squares = (sums(cell, each)[self.cell] for each in (accuracy, accuracy**2))
        squares = squares + self._lone_votes - 2 * sums(self.of_vote, accuracy)
        votes = np.bincount(cell[standing], minlength=self.window.cells)[self.cell]
        return coincidence(self._lone_votes - expected, squares, votes, posterior)

    def _alike(self) -> float:
        """Return how often two votes outside a cell's plurality are the same."""
        votes, most = self._lone_votes, np.zeros(self.window.cells)
        np.maximum.at(most, self.cell, votes)
        others = sums(self.cell, votes) - most
        same = (votes * (votes - 1)).sum() - (most * (most - 1)).sum()
        return float(same / ((others * (others - 1)).sum() + CROWD_PRIOR))


def fit_one_coin(window: Window, order: list[int], crowd: Crowd, spread: Spread) -> Fit:
    """Fit the window, and set the crowd and the counts of the window's skills."""
    skills, own, cell, code = window.skills, window.own, window.cell, window.code
    found = _Candidates(window, len(order))
    pair, posterior = found.of_vote, np.zeros(0)
    golden, on_gold = ~np.isnan(window.gold[cell]), code == window.gold[cell]
    frozen = np.array([skill.learned.frozen for skill in skills]).T
    hints = np.array([skill.skill_hint for skill in skills])[window.skill]

    def tally(knew: Floats, votes: int) -> Floats:
        parts = knew[:votes], np.ones(votes)
        return np.array([sums(window.skill[:votes], part, len(skills)) for part in parts])

    typical = ~window.left_out
    counts, knew, accuracy = frozen, np.zeros(len(cell)), START_ACCURACY
    for turn in range(_ITERATIONS):
        if turn:
            found.learn(posterior, 1 - knew)
        guess = found.guesses[code]
        mine = np.array([knew, np.full(len(cell), turn > 0)]) * (np.arange(len(cell)) < own)
        odds = odds_of_knowing(counts[:, window.skill] - mine, accuracy, hints)
        lift = np.log1p(odds / found.reach[code]) * window.share
        lifts = sums(pair, lift * found.heard)
        top, total = found.chances(lifts, np.ones(window.cells))
        posterior = top / total[found.cell]
        right = np.where(golden, on_gold, posterior[pair])
        knew = right * odds / (odds + guess)
        counts = frozen + tally(knew, own)
        known, given = counts[:, typical].sum(axis=1)
        accuracy = float(known + CROWD_PRIOR * START_ACCURACY) / float(given + CROWD_PRIOR)
    leaving = frozen + tally(knew, window.leaving)
    for skill, now, kept in zip(skills, counts.T.tolist(), leaving.T.tolist(), strict=True):
        skill.learned.counts, skill.learned.frozen = now, kept
    crowd.accuracy, crowd.chance = accuracy, 1 / len(order)
    crowd.gain = gain_of(accuracy, len(order))
    spread.shares, spread.guesses = found.shares.tolist(), found.guesses.tolist()
    spread.alike = found.alike

    standing, lift = window.voices, lift * window.is_counted
    lifts, by_people = sums(pair, lift), lifts
    top, total = found.chances(lifts, np.ones(window.cells))
    posterior = top / total[found.cell]
    best = found.best(posterior, order)
    value, against = found.code[best], odds_against(posterior[best])
    tested = ~np.isnan(window.gold) & (standing > 0)
    moments = found.moments(posterior, (odds + guess) / (odds + 1))
    calibrate(crowd, moments, against[tested], standing[tested], (value == window.gold)[tested])

    power = cooling(crowd.temperature, standing)
    top, total = found.chances(by_people, power)
    without = found.weigh(lifts[pair] - window.barred(lift, pair), code, power[cell])
    remaining = np.maximum(total[cell] - top[pair], 0) + without
    leave_one_out = np.where(golden, on_gold, without / remaining)
    leader = np.where(pair == best[cell], without, top[best[cell]]) / remaining
    return Fit(
        value=value.astype(np.float64),
        confidence=tempered(against, crowd.design_effect, standing),
        margin=np.zeros(window.cells),
        right=right[:own],
        certainty=np.where(golden, 1.0, np.minimum(leader, 1))[:own],
        typical=(accuracy * leave_one_out + (1 - accuracy) * guess)[:own],
    )
