"""Fit the many-class model. A candidate is a class that has a vote in a cell."""

from typing import Any

import numpy as np
from msgspec import Struct

from streamer.arrays import Floats, Ints, sums
from streamer.core.kinds.base import CrowdParameters
from streamer.core.kinds.classes.calibration import (
    calibrate,
    coincidence,
    cooling,
    gain_of,
    tempered,
)
from streamer.core.kinds.classes.pattern import CROWD_PRIOR, GROUP_PRIOR, START_ACCURACY
from streamer.core.kinds.fitting import Fit, Window

ROUNDING = 1e-12
_ITERATIONS = 8
_CLASS_PRIOR = 1.0


class Spread(Struct):
    """How a view's classes fall, by code."""

    shares: list[float] = []  # among the items
    guesses: list[float] = []  # among the guesses
    alike: float = 0.0  # how often two wrong answers are the same


def odds_of_knowing(
    counts: Floats, crowd: CrowdParameters, usual: float, hint: Floats | float
) -> Floats:
    """Return workers' odds of knowing an answer, shrunk toward the `usual` chance.

    On a subjective view everyone has the usual odds.
    """
    knew, labels = counts * (not crowd.subjective)
    pseudo = GROUP_PRIOR / (1 + (1 - usual) / usual * np.exp(-hint * (not crowd.subjective)))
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
        self.is_peer = window.is_peer
        self.votes = sums(self.of_vote, window.is_counted)
        self._lone = self.is_peer & (window.share == 1)  # the votes whose errors may be compared
        self._lone_votes = sums(self.of_vote, self._lone)
        self.alike = self._alike()
        peers = sums(self.of_vote, self.is_peer)
        self.backed = peers > 0
        plurality = peers / np.maximum(sums(self.cell, peers), 1)[self.cell]
        self.learn(plurality, np.zeros(len(window.code)))

    def learn(self, posterior: Floats, guessed: Floats) -> None:
        """Set how common each class is among the items, and among the guesses."""
        items = sums(self.code, posterior * self.backed, self.size) + _CLASS_PRIOR
        guesses = sums(self.window.code, guessed * self.is_peer, self.size) + _CLASS_PRIOR
        self.shares: Floats = items / items.sum()
        self.guesses: Floats = guesses / guesses.sum()
        self.reach = np.maximum(self.guesses, self.alike)
        self._unvoted = np.maximum(1 - sums(self.cell, self.shares[self.code]), ROUNDING)

    def weigh(self, lifts: Floats, code: Ints, power: Floats) -> Floats:
        """Return the odds of classes that their votes lift by this much."""
        start = (self.shares * self.reach / self.guesses)[code]
        odds = np.exp(np.minimum((lifts + np.log(start)) * power, 600))
        return np.where(lifts > ROUNDING, odds, self.shares[code] * self.size ** (1 - power))

    def chances(self, lifts: Floats, power: Floats) -> tuple[Floats, Floats]:
        """Return each candidate's odds, and each cell's total over all classes."""
        odds = self.weigh(lifts, self.code, power[self.cell])
        return odds, sums(self.cell, odds) + self._unvoted * (1 / self.size) ** (power - 1)

    def best(self, posterior: Floats, order: list[int]) -> Ints:
        """Return each cell's best candidate. Withdrawn votes, then class order, break ties."""
        voted = sums(self.cell, self.votes)[self.cell] > 0
        ranking = np.where(voted, np.round(np.log(posterior + 1e-300), 9), 0)
        backed = self.backed  # models choose among people's answers
        ranking[~backed & (sums(self.cell, backed)[self.cell] > 0)] = -np.inf
        uncounted = sums(self.of_vote, ~self.window.is_counted)
        ranked = np.lexsort((np.argsort(order)[self.code], -uncounted, -ranking, self.cell))
        return ranked[np.searchsorted(self.cell[ranked], np.arange(self.window.cells))]

    def second(self, posterior: Floats, best: Ints) -> tuple[Floats, Floats]:
        """Return each cell's runner-up among the classes with a counted vote, and its chance."""
        chances = posterior * (self.votes > 0)
        chances[best] = 0
        ranked = np.lexsort((-chances, self.cell))
        second = ranked[np.searchsorted(self.cell[ranked], np.arange(self.window.cells))]
        return np.where(chances[second] > 0, self.code[second], np.nan), chances[second]

    def moments(self, posterior: Floats, accuracy: Floats) -> Floats:
        """Return the `coincidence` of votes that have this accuracy."""
        cell, lone = self.window.cell, self._lone
        accuracy = accuracy * lone
        expected, squares = (sums(cell, each)[self.cell] for each in (accuracy, accuracy**2))
        squares = squares + self._lone_votes - 2 * sums(self.of_vote, accuracy)
        votes = np.bincount(cell[lone], minlength=self.window.cells)[self.cell]
        return coincidence(self._lone_votes - expected, squares, votes, posterior)

    def _alike(self) -> float:
        """Return how often two votes outside a cell's plurality are the same."""
        votes, most = self._lone_votes, np.zeros(self.window.cells)
        np.maximum.at(most, self.cell, votes)
        others = sums(self.cell, votes) - most
        same = (votes * (votes - 1)).sum() - (most * (most - 1)).sum()
        return float(same / ((others * (others - 1)).sum() + CROWD_PRIOR))


def fit_one_coin(
    window: Window, order: list[int], frozen: Floats, crowd: CrowdParameters
) -> tuple[Fit, Spread, Floats, Floats]:
    """Fit the window and set the crowd. Return also the skills' counts, and their frozen part."""
    skills, own, cell, code = window.skills, window.own, window.cell, window.code
    found = _Candidates(window, len(order))
    pair, posterior = found.of_vote, np.zeros(0)
    golden, on_gold = ~np.isnan(window.gold[cell]), code == window.gold[cell]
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
        odds = odds_of_knowing(counts[:, window.skill] - mine, crowd, accuracy, hints)
        lift = np.log1p(odds / found.reach[code]) * window.share
        lifts = sums(pair, lift * found.is_peer)
        top, total = found.chances(lifts, np.ones(window.cells))
        posterior = top / total[found.cell]
        right = np.where(golden, on_gold, posterior[pair])
        knew = right * odds / (odds + guess)
        counts = frozen + tally(knew, own)
        known, given = counts[:, typical].sum(axis=1)
        accuracy = float(known + CROWD_PRIOR * START_ACCURACY) / float(given + CROWD_PRIOR)
    leaving = frozen + tally(knew, window.leaving)
    crowd.accuracy, crowd.chance = accuracy, 1 / len(order)
    crowd.gain = gain_of(accuracy, len(order))
    spread = Spread(found.shares.tolist(), found.guesses.tolist(), found.alike)
    moments = found.moments(posterior * found.backed, (odds + guess) / (odds + 1))
    leaders = found.best(posterior, order)  # by people alone

    voices, lift = window.voices, lift * window.is_counted
    lifts, by_people = sums(pair, lift), lifts
    top, total = found.chances(lifts, np.ones(window.cells))
    posterior = top / total[found.cell]
    best = found.best(posterior, order)
    value, against = found.code[best], odds_against(posterior[best])
    tested = ~np.isnan(window.gold) & (voices > 0)
    calibrate(crowd, moments, against[tested], voices[tested], (value == window.gold)[tested])

    confidence = tempered(against, crowd.design_effect, voices)
    second, also = found.second(posterior, best)

    by_models = sums(cell, window.is_counted & window.is_model) > 0
    power = cooling(crowd.temperature, voices - by_models)
    top, total = found.chances(by_people, power)
    without = found.weigh(lifts[pair] - window.barred(lift, pair), code, power[cell])
    remaining = np.maximum(total[cell] - top[pair], 0) + without
    leave_one_out = np.where(golden, on_gold, without / remaining)
    leader = np.where(pair == leaders[cell], without, top[leaders[cell]]) / remaining
    fit = Fit(
        value=value.astype(np.float64),
        confidence=confidence,
        runner_up=second,
        runner_up_confidence=(1 - confidence)
        * np.minimum(also / (1 - posterior[best] + ROUNDING), 1),
        margin=np.zeros(window.cells),
        right=right[:own],
        certainty=np.where(golden, 1.0, np.minimum(leader, 1))[:own],
        typical=(accuracy * leave_one_out + (1 - accuracy) * guess)[:own],
    )
    return fit, spread, counts.T, leaving.T
