"""The model for many classes: one number for each worker.

A worker knows the answer with some chance, and otherwise draws a class as the crowd's guesses
fall. Work and memory then follow the votes, not the classes. A skill's `counts` are the labels that
it knew and all its labels; its `table` holds the odds of knowing.

Wrong answers gather on an item's look-alikes. So once a class has a vote there, its chance of being
drawn is its `reach`: at least the measured rate at which two wrong answers are the same.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import exp, log, log1p
from typing import Any

import numpy as np

from streamer.core.kinds.base import (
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
from streamer.core.kinds.classes.calibration import HIDDEN_VOTES
from streamer.core.kinds.classes.confusion_fit import MIX_PRIOR
from streamer.core.kinds.classes.one_coin_fit import (
    ROUNDING,
    fit_one_coin,
    odds_against,
    odds_of_knowing,
)
from streamer.core.kinds.codebook import Answer, Codebook
from streamer.core.table import COUNTED, WITHDRAWN, Votes
from streamer.core.workers.skill import Skill

Belief = tuple[dict[int, float], int]  # the log lift of each class that has a vote; the votes


class OneCoinModel:
    """See `Model` for what each method promises."""

    tolerance = 0.0

    def __init__(self, book: Codebook, crowd: Crowd, votes: Votes, skills: list[Skill]) -> None:
        self.crowd = crowd
        self._book, self._votes, self._skills = book, votes, skills
        crowd.numbers.setdefault("shares", [])
        crowd.numbers.setdefault("guesses", [])
        crowd.numbers.setdefault("alike", [0.0])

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
        lifts, votes = belief
        chances = self._chances(lifts, 1)[0] or {code: self._share(code) for code in tally}
        top = max(chances.values()) * (1 - 1e-9) if votes else 0.0
        tied = [code for code, chance in chances.items() if chance >= top]
        best = min(tied, key=lambda code: (-tally[code], self._book.names[code]))
        against = odds_against(chances[best])
        cooled = against ** (1 / (1 + self.crowd.caution * (votes + HIDDEN_VOTES)))
        return best, 1 / (1 + max(cooled, against)), 0.0

    def score(
        self, belief: Belief, row: int, skill: Skill, flags: int, sure: float
    ) -> Score | None:
        lifts, peers = belief
        code, others = self._votes.code[row], dict(lifts)
        if not flags & WITHDRAWN:
            others[code] -= self._lift(skill, code)
            peers -= 1
            if others[code] < ROUNDING:
                del others[code]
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
            odds = odds_of_knowing(np.array(skill.counts), self.crowd.accuracy, skill.edge_hint)
            skill.table = [[float(odds)]]

    def refit(self, window: Window) -> Fit:
        return fit_one_coin(window, self._book.order(), self.crowd)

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
        # A worker's habits learn that a batch is mostly one class, so the peers must be allowed to.
        met = (codes[:, None] == consensus[since:]).sum(axis=1) - (codes == consensus)
        lift = np.maximum(met / (len(codes) - since + MIX_PRIOR) / shares, 1)
        vouched = vouched * lift / (vouched * lift + 1 - vouched)
        accuracy, guesses = self.crowd.accuracy, np.array([self._guess(int(c)) for c in codes])
        explanations = {
            name: Explanation(knows * vouched + (1 - knows) * guesses)
            for name, knows in ((OWN, accuracy), ("expert", (accuracy + 3) / 4))
        }
        flat = np.full(len(codes), 1 / len(self._book.names))
        return Hearing(explanations, flat, consensus, consensus == codes)

    def lean(self, skill: Skill) -> Lean | None:
        return None

    def standing(self, skill: Skill) -> tuple[float, float]:
        crowd = self.crowd.accuracy
        return log(
            float(odds_of_knowing(np.array(skill.counts), crowd, 0.0)) * (1 - crowd) / crowd
        ), 0.0

    def describe(self, skill: Skill) -> dict[str, Any]:
        return {}

    def _share(self, code: int) -> float:
        shares = self.crowd.numbers["shares"]
        return shares[code] if code < len(shares) else 1 / len(self._book.names)

    def _guess(self, code: int) -> float:
        guesses = self.crowd.numbers["guesses"]
        return guesses[code] if code < len(guesses) else 1 / len(self._book.names)

    def _reach(self, code: int) -> float:
        return max(self._guess(code), self.crowd.numbers["alike"][0])

    def _lift(self, skill: Skill, code: int) -> float:
        return log1p(skill.table[0][0] / self._reach(code))

    def _chances(self, lifts: dict[int, float], votes: int) -> tuple[dict[int, float], float]:
        """Return the voted classes' chances, and the others' as a multiple of their share."""
        power = 1 / (1 + self.crowd.heat * max(votes - 1, 0))
        logs = {
            code: (lift + log(self._share(code) * self._reach(code) / self._guess(code))) * power
            for code, lift in lifts.items()
        }
        top = max([0.0, *logs.values()])
        odds = {code: exp(each - top) for code, each in logs.items()}
        rest = len(self._book.names) ** (1 - power) * exp(-top)
        total = sum(odds.values()) + rest * max(1 - sum(map(self._share, lifts)), 1e-12)
        return {code: each / total for code, each in odds.items()}, rest / total

    def _score(
        self, skill: Skill, flags: int, code: int, rights: tuple[float, ...], top: float, best: int
    ) -> Score:
        right, vouched = rights
        guess, accuracy, odds = self._guess(code), self.crowd.accuracy, skill.table[0][0]
        if not flags & COUNTED:
            skill.counts[0] += right * odds / (odds + guess)
            skill.counts[1] += 1
        typical = accuracy * vouched + (1 - accuracy) * guess
        return right, vouched, top, accuracy * top * top, typical, best
