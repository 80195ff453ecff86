"""Weigh votes on pairs. The same code serves one cell and a whole refit."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamer.arrays import Floats, Ints, sums
from streamer.core.kinds.barring import Barring
from streamer.core.kinds.pairs.margins import FIRST, OUTCOMES, SECOND, TIE, WINNER, Choices, Sight

# A worker's soft counts: votes that followed the pair, and votes by habit for each side. Then, of
# the votes that were no tie, how many there were, how many went left, and how many should have.
ATTENDED, GUESSED, DECIDED, LEFT, LEFT_DUE = 0, slice(1, 4), 4, 5, 6
COLUMNS = 7

_START = np.array([8.5, 0.7, 0.7, 0.1])  # a crowd of which nothing is known yet
_ATTENTION_PRIOR, _HABIT_PRIOR = 5.0, 3.0  # votes


class Manner(NamedTuple):
    """How each vote's worker answers."""

    attention: Floats
    habit: Floats  # the chance of the vote's side, were it a guess

    @classmethod
    def of(cls, counts: Floats, crowd: Floats, side: Ints, hints: Floats | float) -> "Manner":
        """Take (vote, COLUMNS) counts of each vote's worker, and the crowd's."""
        typical, habits = typical_of(crowd)
        usual = typical / (typical + (1 - typical) * np.exp(-hints))
        guesses = counts[:, GUESSED].sum(axis=1)
        attention = counts[:, ATTENDED] + _ATTENTION_PRIOR * usual
        attention /= counts[:, ATTENDED] + guesses + _ATTENTION_PRIOR
        habit = counts[np.arange(len(side)), GUESSED.start + side] + _HABIT_PRIOR * habits[side]
        return cls(np.minimum(attention, 0.995), habit / (guesses + _HABIT_PRIOR))


def typical_of(crowd: Floats) -> tuple[float, Floats]:
    """Return a typical worker's attention, and the chance of each side in a guess."""
    counts = crowd[: GUESSED.stop] + _START
    return float(counts[ATTENDED] / counts.sum()), counts[GUESSED] / counts[GUESSED].sum()


class Votes(NamedTuple):
    """Votes, with cells numbered from 0."""

    choices: Choices
    cell: Ints
    weight: Floats  # 0 for a banned worker, or a vote that is only there to be judged
    gold: Ints  # (cell,) an outcome, or -1
    barring: Barring | None = None  # unless the votes have been picked as each other's peers

    def chances(self, sight: Sight, manner: Manner) -> Floats:
        """Return (state, vote): each vote's chance."""
        attending = sight.answers()[:, self.choices.outcome]
        found: Floats = manner.attention * attending + (1 - manner.attention) * manner.habit
        return found

    def evidence(self, chances: Floats) -> Floats:
        """Return (state, cell): the log chance of each cell's votes."""
        states, cells = len(chances), len(self.gold)
        places = np.arange(states)[:, None] * cells + self.cell
        logs = np.log(chances) * self.weight
        return sums(places.ravel(), logs.ravel(), states * cells).reshape(states, cells)

    def allowed(self) -> Floats:
        """Return (state, cell): 0 where gold permits the state, and far below that elsewhere."""
        return np.where((self.gold < 0) | (WINNER[:, None] == self.gold), 0.0, -1e9)


class Weighing:
    """What follows from some votes and their cells' priors."""

    def __init__(self, votes: Votes, sight: Sight, manner: Manner, prior: Floats) -> None:
        self.votes, self._sight, self._manner = votes, sight, manner
        self._chances = votes.chances(sight, manner)
        self.evidence, self._prior = votes.evidence(self._chances), np.log(prior + 1e-300)

    def outcomes(self) -> Floats:
        """Return (outcome, cell): the chances, with gold not applied."""
        found: Floats = OUTCOMES @ normalised(self.evidence + self._prior)
        return found

    def gain(self, attention: float) -> float:
        """Return the log odds that a vote adds to a doubtful pair, which is often a close one."""
        states = normalised(self.evidence + self._prior) + 1e-12
        follows = attention * self._sight.answers() + (1 - attention) / 3
        given = [OUTCOMES[each, :, None] * states for each in (FIRST, SECOND)]
        first, second = (follows.T @ each / each.sum(axis=0) for each in given)
        drift = ((first - second) * np.log(first / second)).sum(axis=0) / 2
        doubt = given[0].sum(axis=0) * given[1].sum(axis=0)
        return float(drift @ doubt / doubt.sum())

    @cached_property
    def by_others(self) -> Floats:
        """Return (state, vote): the chances from the votes that may judge it."""
        logs = (self.evidence + self._prior + self.votes.allowed())[:, self.votes.cell]
        own = np.log(self._chances) * self.votes.weight
        barring = self.votes.barring
        return normalised(logs - (np.array([*map(barring.sums, own)]) if barring else own))

    def scores(self) -> tuple[Floats, Floats, Floats]:
        """Return each vote's chance of being right, with and without itself, and the certainty."""
        outcome, at = self.votes.choices.outcome, np.arange(len(self.votes.cell))
        others, joint = OUTCOMES @ self.by_others, OUTCOMES @ (self.by_others * self._chances)
        certainty = np.clip(2 * others.max(axis=0) - 1, 0.01, 1)
        return joint[outcome, at] / joint.sum(axis=0), others[outcome, at], certainty

    def predicted(self, manner: Manner) -> Floats:
        """Return each vote's chance, given the others, from a worker with this manner."""
        found: Floats = (
            manner.attention * self._attending[0] + (1 - manner.attention) * manner.habit
        )
        return found

    def sides(self) -> Floats:
        """Return (side, vote): the chances, given the others, for a worker who attends."""
        answers: Floats = self._attending[1]
        return np.where(self.votes.choices.flipped, answers[[SECOND, FIRST, TIE]], answers)

    def counts(self) -> Floats:
        """Return (vote, COLUMNS): what each vote adds to its worker's counts."""
        choices, at = self.votes.choices, np.arange(len(self.votes.cell))
        (attending, answers), counts = self._attending, np.zeros((len(at), COLUMNS))
        counts[:, ATTENDED] = self._manner.attention * attending / self.predicted(self._manner)
        counts[at, GUESSED.start + choices.side] = 1 - counts[:, ATTENDED]
        decided = choices.side != TIE
        left = (answers[choices.flipped, at] + 1e-9) / (answers[0] + answers[1] + 2e-9)
        counts[:, DECIDED], counts[:, LEFT] = decided, choices.side == 0
        counts[:, LEFT_DUE] = decided * left
        return counts

    @cached_property
    def _attending(self) -> tuple[Floats, Floats]:
        """Return the chance of each vote from a worker who attends, and of every outcome."""
        answers = self._sight.answers().T @ self.by_others
        return answers[self.votes.choices.outcome, np.arange(answers.shape[1])], answers


def normalised(logs: Floats) -> Floats:
    """Return probabilities from (state, n) log evidence."""
    odds: Floats = np.exp(logs - logs.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds
