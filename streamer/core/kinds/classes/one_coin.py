"""The likelihood for many classes: one number for each worker.

A worker knows the answer with some chance, and otherwise draws a class as the crowd's guesses
fall. Work and memory then follow the votes, not the classes: a cell's candidates are the classes
that it was given, and one more for all the rest.

Wrong answers gather on an item's look-alikes. So once a class has a vote there, its chance of being
drawn is its `reach`: at least the measured rate at which two wrong answers are the same.
"""

from collections.abc import Sequence
from math import log, log1p
from typing import Any, NamedTuple

import numpy as np

from streamer.arrays import Floats, Ints, Records, sums
from streamer.core.compiled import compiled_in_place
from streamer.core.kinds import live
from streamer.core.kinds.alternatives import OWN, Alternative, Alternatives, Cases
from streamer.core.kinds.base import CrowdParameters
from streamer.core.kinds.cells import judge_cases, of_one_cell, weigh_cells
from streamer.core.kinds.classes import posterior
from streamer.core.kinds.classes.codebook import ClassBook
from streamer.core.kinds.classes.model import (
    CROWD_PRIOR,
    START_ACCURACY,
    WORKER_PRIOR,
    ClassModel,
    Residuals,
    WorkerFit,
)
from streamer.core.kinds.classes.posterior import ALL, PEERS, ClassTables
from streamer.core.kinds.fitting import Window
from streamer.core.kinds.optional import ListsChances
from streamer.core.kinds.skill import Ballot, Skill, slots_of
from streamer.core.ledger.table import Float64, Int32, Table

_ITERATIONS = 8
_CLASS_PRIOR = 1.0
_LEAST = 1e-12  # chance


class ClassRows(Table):
    """One row for each class."""

    share: Float64  # among the items
    guess: Float64  # among the guesses
    reach: Float64
    rank: Int32
    candidate: Int32  # scratch: one more than its place among the candidates, or 0


class OneCoinTables(NamedTuple):
    """One view's model."""

    shared: ClassTables
    classes: Records
    counts: Floats  # (skill, 2) labels that they knew, and all
    odds: Floats  # (skill,) of knowing an answer
    held_out: Floats  # (vote,) the same, in a refit


@compiled_in_place
def list_candidates(tables: OneCoinTables, ballots: Records, count: int, gold: float) -> int:
    """See `posterior`. Only a class with a counted vote is named."""
    rows, size, rest = tables.shared.candidates, 0, 1.0
    for place in range(count + (gold == gold)):
        code = ballots[place].code if place < count else int(gold)
        own = tables.classes[code]
        if not own.candidate:
            row, rest = rows[size], rest - own.share
            row.code, row.rank, row.is_named = code, own.rank, False
            row.log_prior, row.first_vote = log(own.share), log(own.reach / own.guess)
            own.candidate = size = size + 1
        rows[own.candidate - 1].is_named |= place < count and ballots[place].counted
    for at in range(size):
        tables.classes[rows[at].code].candidate = 0
    row = rows[size]
    row.code = row.rank = tables.shared.settings.classes
    row.is_named, row.log_prior, row.first_vote = False, log(max(rest, _LEAST)), 0.0
    return size + 1


@compiled_in_place
def set_log_likelihoods(tables: OneCoinTables, ballot: Any, size: int) -> None:
    """See `posterior`."""
    rows, is_held_out = tables.shared.candidates, ballot.row < len(tables.held_out)
    odds = tables.held_out[ballot.row] if is_held_out else tables.odds[ballot.slot]
    lift = log1p(odds / tables.classes[ballot.code].reach)
    for at in range(size):
        rows[at].log_likelihood = lift * (rows[at].code == ballot.code)


@compiled_in_place
def may_mean(tables: OneCoinTables, ballot: Any, truth: int) -> bool:
    """See `posterior`. One number cannot show it."""
    return False


@compiled_in_place
def chance_if_typical(tables: OneCoinTables, ballot: Any, size: int, own: int) -> float:
    """See `posterior`."""
    knows, right = tables.shared.settings.accuracy, tables.shared.candidates[own].chance[PEERS]
    return float(knows * right + (1 - knows) * tables.classes[ballot.code].guess)


@compiled_in_place
def learn(tables: OneCoinTables, ballot: Any, size: int, own: int, by: int) -> None:
    """See `posterior`."""
    odds, right = tables.odds[ballot.slot], tables.shared.candidates[own].chance[by]
    tables.counts[ballot.slot, 0] += right * odds / (odds + tables.classes[ballot.code].guess)
    tables.counts[ballot.slot, 1] += 1


live.register(
    OneCoinTables,
    *(posterior.habit, posterior.weigh),
    *(list_candidates, set_log_likelihoods, may_mean, chance_if_typical, learn),
)


class OneCoinModel(ClassModel, ListsChances):
    """See `Model` for what each method promises."""

    def __init__(
        self, book: ClassBook, crowd: CrowdParameters, tolerance: float | None, state: Any
    ) -> None:
        blanks = {"counts": np.zeros(2), "frozen": np.zeros(2), "odds": np.ones(())}
        super().__init__(book, crowd, blanks, state)
        self._classes, self._commonness = ClassRows(), np.zeros(0)

    @property
    def live(self) -> OneCoinTables:
        if len(self._commonness) != len(self.book.names):
            self._show_classes()
        arrays, shared = self.workers.arrays, self._shared(self._commonness)
        return OneCoinTables(
            shared, self._classes.rows, arrays["counts"], arrays["odds"], np.zeros(0)
        )

    def _show_classes(self) -> None:
        """Copy the last fit for compiled code. A class that was found since is an average one."""
        size, fitted = len(self.book.names), self._of_crowd
        self._classes.reserve(size)
        classes, self._commonness = self._classes.rows[:size], np.full(size, 1 / size)
        classes["share"] = classes["guess"] = 1 / size
        for name in ("share", "guess") if fitted else ():
            classes[name][: len(fitted[name])] = fitted[name]
        classes["reach"] = np.maximum(classes["guess"], fitted.get("alike", 0.0))
        classes["rank"] = np.argsort(self.book.order())

    def _odds(self, counts: Floats, usual: float, hint: Floats | float) -> Floats:
        """Return the odds of knowing an answer, from (2, n) counts shrunk toward `usual`.

        On a subjective view everyone has the usual odds.
        """
        is_objective = not self.crowd.subjective
        knew, labels = counts * is_objective
        pseudo = WORKER_PRIOR / (1 + (1 - usual) / usual * np.exp(-hint * is_objective))
        odds: Floats = (knew + pseudo) / (np.maximum(labels - knew, 0) + WORKER_PRIOR - pseudo)
        return odds

    def review(self, skills: Sequence[Skill]) -> None:
        slots, hints = slots_of(skills), np.array([skill.skill_hint for skill in skills])
        arrays = self.workers.arrays
        arrays["odds"][slots] = self._odds(arrays["counts"][slots].T, self.crowd.accuracy, hints)

    def _fit_workers(self, window: Window) -> WorkerFit:
        """Run expectation-maximisation over the *pairs* of a cell and a class that it was given."""
        size, skills, own = len(self.book.names), len(window.skills), window.own
        cell, code, is_peer = window.cell, window.code, window.is_peer
        keys, pair = np.unique(cell * size + code, return_inverse=True)
        pair_cell, pair_code = np.divmod(keys, size)
        is_lone, votes = is_peer & (window.share == 1), sums(pair, is_peer)
        alike = _alike(pair_cell, sums(pair, is_lone))
        arrays, slots = self.workers.arrays, slots_of(window.skills)
        hints = np.array([skill.skill_hint for skill in window.skills])[window.skill]
        frozen, gold, typical = arrays["frozen"][slots].T, window.gold[cell], ~window.left_out
        is_judged = window.is_judged * 1.0

        def tally(end: int) -> Floats:
            return np.array([sums(window.skill[:end], each[:end], skills) for each in added])

        chance = votes / np.maximum(sums(pair_cell, votes), 1)[pair_cell]
        counts, accuracy, guessed = frozen, START_ACCURACY, np.zeros(len(cell))
        added = np.zeros((2, len(cell)))  # to its worker's counts, by each vote
        for _ in range(_ITERATIONS):
            share = _mix(sums(pair_code, chance, size))
            guess = _mix(sums(code, guessed * is_peer, size))
            reach = np.maximum(guess, alike)
            odds = self._odds(counts[:, window.skill] - added, accuracy, hints)
            lift = sums(pair, np.log1p(odds / reach[code]) * window.share * is_peer)
            chance = (share * reach / guess)[pair_code] * np.exp(lift.clip(max=600)) * (votes > 0)
            rest = np.maximum(1 - sums(pair_cell, share[pair_code] * (votes > 0)), _LEAST)
            chance /= (sums(pair_cell, chance) + rest)[pair_cell]
            right = np.where(np.isnan(gold), chance[pair], code == gold)
            knew = right * odds / (odds + guess[code])
            guessed, added[:, :own] = 1 - knew, ((knew * is_judged)[:own], is_judged[:own])
            counts = frozen + tally(own)
            known, given = counts[:, typical].sum(axis=1)
            accuracy = float(known + CROWD_PRIOR * START_ACCURACY) / float(given + CROWD_PRIOR)
        arrays["counts"][slots], arrays["frozen"][slots] = (
            counts.T,
            (frozen + tally(window.leaving)).T,
        )
        self._of_crowd = {"share": share, "guess": guess, "alike": np.array(alike)}
        self._set_accuracy(accuracy, size)
        self._show_classes()

        expected, named = is_lone * (odds + guess[code]) / (odds + 1), sums(pair, is_lone)
        total, squares, lone = (sums(cell, x)[pair_cell] for x in (expected, expected**2, is_lone))
        squares += named - 2 * sums(pair, expected)
        return WorkerFit(odds, Residuals(chance, named - total, squares, lone))

    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        own = judge_cases(self.live, cases)
        codes, chances, consensus = own["code"], own["leave_one_out"], own["consensus"]
        guess, usual = self._classes.rows["guess"][codes], self.crowd.accuracy
        # In a batch of one class, habits predict a good worker better than a typical one does.
        by_name = {
            name: Alternative(knows * chances + (1 - knows) * guess)
            for name, knows in ((OWN, usual), ("expert", (usual + 3) / 4))
        }
        return Alternatives(by_name, self._commonness[codes], consensus, consensus == codes)

    def relative(self, skill: Skill) -> tuple[float, float]:
        usual = self.crowd.accuracy
        odds = float(self._odds(self.workers.arrays["counts"][skill.slot], usual, 0.0))
        return log(odds * (1 - usual) / usual), 0.0

    def weight(self, skill: Skill, code: int) -> float:
        tables, usual = self.live, self.crowd.accuracy
        reach = tables.classes["reach"][code]
        return log1p(tables.odds[skill.slot] / reach) / log1p(usual / (1 - usual) / reach)

    def chances(self, ballots: Sequence[Ballot]) -> dict[str, float]:
        weigh_cells(self.live, of_one_cell(ballots))
        rows = self._candidates.rows[: len({ballot.code for ballot in ballots})]
        found = {self.book.names[x["code"]]: float(x["chance"][ALL]) for x in rows if x["is_named"]}
        return found or {self.book.names[ballots[0].code]: 0.0}


def _mix(counts: Floats) -> Floats:
    mix: Floats = (counts + _CLASS_PRIOR) / (counts + _CLASS_PRIOR).sum()
    return mix


def _alike(cell: Ints, votes: Floats) -> float:
    """Take each pair's cell and votes. Return how often two votes outside a plurality are alike."""
    most = np.zeros(cell[-1] + 1)
    np.maximum.at(most, cell, votes)
    others = sums(cell, votes) - most
    same = (votes * (votes - 1)).sum() - (most * (most - 1)).sum()
    return float(same / ((others * (others - 1)).sum() + CROWD_PRIOR))
