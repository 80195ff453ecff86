"""The model for many classes: one number for each worker.

A worker knows the answer with some chance, and otherwise draws a class as often as the crowd uses
it. Work and memory then follow the votes, not the classes. A skill's `counts` are the labels that
it knew and all its labels; its `table` holds the odds of knowing.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import exp, log, log1p
from typing import Any

import numpy as np

from streamer.core.codebook import Answer, Codebook
from streamer.core.consensus.base import (
    OWN,
    Case,
    Crowd,
    Explanation,
    Fit,
    Hearing,
    Lean,
    Score,
    Window,
)
from streamer.core.consensus.calibration import cooling, gain_of
from streamer.core.consensus.pattern import CROWD_PRIOR, GROUP_PRIOR, START_ACCURACY
from streamer.core.table import COUNTED, WITHDRAWN, Floats, Votes
from streamer.core.workers.skill import Skill

_ITERATIONS = 8

Belief = tuple[dict[int, float], int]  # the log lift of each class that has a vote; the votes


class OneCoinModel:
    """See `Model` for what each method promises."""

    tolerance = 0.0

    def __init__(self, book: Codebook, crowd: Crowd, votes: Votes, skills: list[Skill]) -> None:
        self.crowd = crowd
        self._book, self._votes, self._skills = book, votes, skills
        crowd.numbers.setdefault("shares", [])

    def value_of(self, answer: Answer) -> float:
        return answer.code

    def answer_of(self, value: float) -> Answer:
        return Answer(int(value), 0.0)

    def matches(self, value: float, truth: float) -> bool:
        return value == truth

    def habit(self, skill: Skill, answer: Answer) -> float:
        return skill.habits.see_class(answer.code, len(self._book.names))

    def believe(self, rows: Sequence[int]) -> Belief:
        lifts: dict[int, float] = {}
        for row in rows:
            code = self._votes.code[row]
            skill = self._skills[self._votes.skill[row]]
            lifts[code] = lifts.get(code, 0.0) + self._lift(skill, code)
        return lifts, len(rows)

    def decide(self, belief: Belief, muted: Sequence[int]) -> tuple[float, float, float]:
        tally = Counter(self._votes.code[row] for row in muted)
        chances = self._chances(*belief)[0] or {code: self._share(code) for code in tally}
        top = max(chances.values()) * (1 - 1e-9) if belief[1] else 0.0
        tied = [code for code, chance in chances.items() if chance >= top]
        best = min(tied, key=lambda code: (-tally[code], self._book.names[code]))
        return best, chances[best], 0.0

    def score(
        self, belief: Belief, row: int, skill: Skill, flags: int, sure: float
    ) -> Score | None:
        lifts, peers = belief
        code, others = self._votes.code[row], dict(lifts)
        if not flags & WITHDRAWN:
            others[code] -= self._lift(skill, code)
            peers -= 1
        chances, rest = self._chances(others, peers)
        best = max(chances, key=chances.__getitem__)
        if chances[best] < sure:
            return None
        vouched = chances.get(code, rest * self._share(code))
        right = vouched if flags & WITHDRAWN else self._chances(lifts, 1)[0][code]
        return self._score(skill, flags, code, (right, vouched), chances[best], best)

    def score_gold(self, gold: float, row: int, skill: Skill, flags: int) -> Score:
        code = self._votes.code[row]
        return self._score(skill, flags, code, (float(code == gold),) * 2, 1.0, int(gold))

    def review(self, skills: Sequence[Skill]) -> None:
        for skill in skills:
            skill.counts = skill.counts or [0.0, 0.0]
            odds = self._odds(np.array(skill.counts), self.crowd.accuracy, skill.edge_hint)
            skill.table = [[float(odds)]]

    def refit(self, window: Window) -> Fit:
        skills, own, size = window.skills, window.own, len(self._book.names)
        cell, skill, code = window.cell, window.skill, window.code
        shares = np.bincount(code[window.standing], minlength=size) + 1.0
        shares /= shares.sum()
        pairs, pair = np.unique(cell * size + code, return_inverse=True)
        home, named = pairs // size, pairs % size  # (candidate,) its cell and its class
        unvoted = np.maximum(1 - np.bincount(home, shares[named]), 1e-12)
        golden, on_gold = ~np.isnan(window.gold[cell]), code == window.gold[cell]
        frozen = np.array([s.frozen or [0.0, 0.0] for s in skills]).T
        hints = np.array([s.edge_hint for s in skills])

        def tally(knew: Floats, votes: int) -> Floats:
            sums = (
                np.bincount(skill[:votes], w[:votes], len(skills)) for w in (knew, knew * 0 + 1)
            )
            return np.array(list(sums))

        def chances(lifts: Floats, power: Floats) -> tuple[Floats, Floats]:
            evidence = np.minimum((lifts + np.log(shares[named])) * power[home], 600)
            rest = unvoted * (1 / size) ** (power - 1)
            return np.exp(evidence), np.bincount(home, np.exp(evidence)) + rest

        counts, knew, accuracy = frozen, np.zeros(len(cell)), START_ACCURACY
        for turn in range(_ITERATIONS):
            mine = np.array([knew, np.full(len(cell), turn > 0)]) * (np.arange(len(cell)) < own)
            odds = self._odds(counts[:, skill] - mine, accuracy, hints[skill])
            lift = np.log1p(odds / shares[code]) * window.standing
            lifts = np.bincount(pair, lift)
            top, total = chances(lifts, np.ones(window.cells))
            right = np.where(golden, on_gold, top[pair] / total[cell])
            knew = right * odds / (odds + shares[code])
            counts = frozen + tally(knew, own)
            known, given = counts[:, ~window.banned].sum(axis=1)
            accuracy = (known + CROWD_PRIOR * START_ACCURACY) / (given + CROWD_PRIOR)
        leaving = frozen + tally(knew, window.leaving)
        for each, now, kept in zip(skills, counts.T.tolist(), leaving.T.tolist(), strict=True):
            each.counts, each.frozen = now, kept
        crowd = self.crowd
        crowd.accuracy, crowd.chance = float(accuracy), 1 / size
        crowd.gain = gain_of(crowd.accuracy, size)
        crowd.numbers = {"shares": shares.tolist()}

        standing = np.bincount(cell[window.standing], minlength=window.cells)
        top, total = chances(lifts, cooling(crowd.heat, standing))
        confidence = top / total[home]
        ranking = np.where(standing[home] > 0, np.round(np.log(confidence), 9), 0)
        muted = np.bincount(pair, ~window.standing)
        by_name = np.argsort(self._book.order())[named]
        order = np.lexsort((by_name, -muted, -ranking, home))
        best = order[np.searchsorted(home[order], np.arange(window.cells))]
        without = top[pair] * np.exp(-lift * cooling(crowd.heat, standing)[cell])
        remaining = np.maximum(total[cell] - top[pair], 0) + without
        vouched = np.where(golden, on_gold, without / remaining)
        leader = np.where(pair == best[cell], without, top[best[cell]]) / remaining
        return Fit(
            value=named[best].astype(np.float64),
            confidence=confidence[best],
            margin=np.zeros(window.cells),
            right=right[:own],
            certainty=np.where(golden, 1.0, np.minimum(leader, 1))[:own],
            typical=(accuracy * vouched + (1 - accuracy) * shares[code])[:own],
        )

    def hear(self, skill: Skill, cases: Iterable[Case], since: int) -> Hearing:
        found = []
        for row, peers, gold in cases:
            code = self._votes.code[row]
            chances, rest = self._chances(*self.believe(peers))
            if gold is not None:
                chances, rest = {int(gold): 1.0}, 0.0
            best = max(chances, key=chances.__getitem__)
            found.append(
                (code, self._share(code), chances.get(code, rest * self._share(code)), best)
            )
        codes, shares, vouched, consensus = np.array(found).T
        accuracy = self.crowd.accuracy
        explanations = {
            name: Explanation(knows * vouched + (1 - knows) * shares)
            for name, knows in ((OWN, accuracy), ("expert", (accuracy + 3) / 4))
        }
        flat = np.full(len(codes), 1 / len(self._book.names))
        return Hearing(explanations, flat, consensus, consensus == codes)

    def lean(self, skill: Skill) -> Lean | None:
        return None

    def standing(self, skill: Skill) -> tuple[float, float]:
        crowd = self.crowd.accuracy
        return log(float(self._odds(np.array(skill.counts), crowd, 0.0)) * (1 - crowd) / crowd), 0.0

    def describe(self, skill: Skill) -> dict[str, Any]:
        return {}

    def _share(self, code: int) -> float:
        shares = self.crowd.numbers["shares"]
        return shares[code] if code < len(shares) else 1 / len(self._book.names)

    def _lift(self, skill: Skill, code: int) -> float:
        return log1p(skill.table[0][0] / self._share(code))

    def _chances(self, lifts: dict[int, float], votes: int) -> tuple[dict[int, float], float]:
        """Return the voted classes' chances, and the others' as a multiple of their share."""
        power = 1 / (1 + self.crowd.heat * max(votes - 1, 0))
        logs = {code: (lift + log(self._share(code))) * power for code, lift in lifts.items()}
        top = max([0.0, *logs.values()])
        odds = {code: exp(each - top) for code, each in logs.items()}
        rest = len(self._book.names) ** (1 - power) * exp(-top)
        total = sum(odds.values()) + rest * max(1 - sum(map(self._share, lifts)), 1e-12)
        return {code: each / total for code, each in odds.items()}, rest / total

    def _score(
        self, skill: Skill, flags: int, code: int, rights: tuple[float, ...], top: float, best: int
    ) -> Score:
        right, vouched = rights
        share, accuracy, odds = self._share(code), self.crowd.accuracy, skill.table[0][0]
        if not flags & COUNTED:
            skill.counts[0] += right * odds / (odds + share)
            skill.counts[1] += 1
        typical = accuracy * vouched + (1 - accuracy) * share
        return right, vouched, top, accuracy * top * top, typical, best

    @staticmethod
    def _odds(counts: Floats, crowd: float, hint: Floats | float) -> Floats:
        knew, labels = counts
        pseudo = GROUP_PRIOR / (1 + (1 - crowd) / crowd * np.exp(-hint))
        odds: Floats = (knew + pseudo) / (np.maximum(labels - knew, 0) + GROUP_PRIOR - pseudo)
        return odds
