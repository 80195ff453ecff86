"""The model for many classes: one number for each worker.

A worker knows the answer with some chance, and otherwise draws a class as the crowd's guesses
fall. Work and memory then follow the votes, not the classes.

Wrong answers gather on an item's look-alikes. So once a class has a vote there, its chance of being
drawn is its `reach`: at least the measured rate at which two wrong answers are the same.
"""

from collections import Counter
from collections.abc import Sequence
from math import exp, fsum, log, log1p, nan
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field

from streamer.core.kinds.accusation import accusation
from streamer.core.kinds.agreement import class_agreement
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.base import (
    OWN,
    Alternative,
    Alternatives,
    Answer,
    Case,
    Crowd,
    Fit,
    Judgement,
    ListModel,
    Outcome,
    SpamPattern,
    Verdict,
    Window,
)
from streamer.core.kinds.classes.calibration import HIDDEN_VOTES
from streamer.core.kinds.classes.codebook import ClassBook
from streamer.core.kinds.classes.confusion_fit import MIX_PRIOR
from streamer.core.kinds.classes.habits import SparseHabits
from streamer.core.kinds.classes.one_coin_fit import (
    Spread,
    fit_one_coin,
    odds_against,
    odds_of_knowing,
)
from streamer.core.kinds.skill import Ballot, Skill
from streamer.methods.diagnostics import random_sep, uniform_sep


class WorkerParameters(Struct, array_like=True, gc=False):
    """What is learned of one skill."""

    counts: list[float] = field(default_factory=lambda: [0.0, 0.0])  # labels known, and all
    frozen: list[float] = field(default_factory=lambda: [0.0, 0.0])
    odds: float = 1.0  # of knowing
    habits: SparseHabits = field(default_factory=SparseHabits)


class OneCoinModel(ListModel):
    """See `Model` for what each method promises."""

    book: ClassBook

    def __init__(self, book: ClassBook, crowd: Crowd, tolerance: float | None, state: Any) -> None:
        self.book, self.crowd = book, crowd
        self._spread = Spread() if state is None else msgspec.convert(state, Spread)

    def state(self) -> Spread:
        return self._spread

    def new_skill(self) -> WorkerParameters:
        return WorkerParameters()

    def habit(self, skill: Skill, answer: Answer) -> float:
        parameters: WorkerParameters = skill.learned
        return parameters.habits.see(answer.code, len(self.book.names))

    def decide(self, ballots: Sequence[Ballot]) -> Verdict:
        tally = Counter(ballot.code for ballot in ballots if not ballot.counted)
        lifts, votes = self._believe(ballots)
        chances = self._chances(lifts, 1)[0] or {code: self._share(code) for code in tally}
        backed = {b.code for b in ballots if b.counted and b.source != MODELS} or set(chances)
        top = max(chances[code] for code in backed) * (1 - 1e-9) if votes else 0.0
        tied = [code for code in backed if chances[code] >= top]
        best = min(tied, key=lambda code: (-tally[code], self.book.names[code]))
        against = odds_against(chances[best])
        cooled = against ** (1 / (1 + self.crowd.design_effect * (votes + HIDDEN_VOTES)))
        confidence, rest = 1 / (1 + max(cooled, against)), 1 - chances.pop(best) + 1e-12
        if not chances:
            return Verdict(best, confidence, 0.0, nan)
        second = max(chances, key=chances.__getitem__)
        return Verdict(
            best, confidence, 0.0, second, (1 - confidence) * min(chances[second] / rest, 1)
        )

    def judge(
        self, ballot: Ballot, peers: Sequence[Ballot], gold: float | None, sure: float, learn: bool
    ) -> Judgement | None:
        code, parameters = ballot.code, ballot.skill.learned
        chances, rest = (
            self._chances(*self._believe(peers)) if gold is None else ({int(gold): 1.0}, 0.0)
        )
        best = max(chances, key=chances.__getitem__)
        if (top := chances[best]) < sure:
            return None
        right = leave_one_out = chances.get(code, rest * self._share(code))
        if gold is None and ballot.counted:
            right = self._chances(self._believe([ballot, *peers])[0], 1)[0][code]
        guess, accuracy = self._guess(code), self.crowd.accuracy
        if learn:
            parameters.counts[0] += right * parameters.odds / (parameters.odds + guess)
            parameters.counts[1] += 1
        typical = accuracy * leave_one_out + (1 - accuracy) * guess
        return Judgement(right, leave_one_out, top, accuracy * top * top, typical, best)

    def review(self, skills: Sequence[Skill]) -> None:
        for skill in skills:
            counts = np.array(skill.learned.counts)
            skill.learned.odds = float(
                odds_of_knowing(counts, self.crowd.accuracy, skill.skill_hint)
            )

    def refit(self, window: Window) -> Fit:
        fit = fit_one_coin(window, self.book.order(), self.crowd, self._spread)
        heard = window.is_counted & ~window.is_model
        fit.agreement = class_agreement(window.cell[heard], window.code[heard])
        return fit

    def alternatives_for(self, skill: Skill, cases: Sequence[Case], since: int) -> Alternatives:
        found = []
        for ballot, peers, gold in cases:
            code = ballot.code
            chances, rest = self._chances(*self._believe(peers))
            if gold is not None:
                chances, rest = {int(gold): 1.0}, 0.0
            best = max(chances, key=chances.__getitem__)
            found.append(
                (code, self._share(code), chances.get(code, rest * self._share(code)), best)
            )
        codes, shares, leave_one_out, consensus = np.array(found).T
        # A worker's habits learn that a batch is mostly one class, so the peers must be allowed to.
        met = (codes[:, None] == consensus[since:]).sum(axis=1) - (codes == consensus)
        lift = np.maximum(met / (len(codes) - since + MIX_PRIOR) / shares, 1)
        leave_one_out = leave_one_out * lift / (leave_one_out * lift + 1 - leave_one_out)
        accuracy, guesses = self.crowd.accuracy, np.array([self._guess(int(c)) for c in codes])
        by_name = {
            name: Alternative(knows * leave_one_out + (1 - knows) * guesses)
            for name, knows in ((OWN, accuracy), ("expert", (accuracy + 3) / 4))
        }
        flat = np.full(len(codes), 1 / len(self.book.names))
        return Alternatives(by_name, flat, consensus, consensus == codes)

    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        return accusation(self, outcomes, outcomes)

    def relative(self, skill: Skill) -> tuple[float, float]:
        crowd = self.crowd.accuracy
        odds = float(odds_of_knowing(np.array(skill.learned.counts), crowd, 0.0))
        return log(odds * (1 - crowd) / crowd), 0.0

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        if not recent:
            return {}
        return {
            "random_sep": random_sep(recent, "nominal"),
            "uniform_sep": uniform_sep(recent, "nominal"),
        }

    def weight(self, ballot: Ballot) -> float:
        typical = self.crowd.accuracy / (1 - self.crowd.accuracy)
        return self._lift(ballot) / log1p(typical / self._reach(ballot.code))

    def chances(self, ballots: Sequence[Ballot]) -> dict[str, float]:
        verdict, found = self.decide(ballots), self._chances(self._believe(ballots)[0], 1)[0]
        cooled = (1 - verdict.confidence) / (1 - found.pop(int(verdict.value), 0.0) + 1e-12)
        others = {self.spell(code): chance * cooled for code, chance in found.items()}
        return {self.spell(verdict.value): verdict.confidence} | others

    def _believe(self, ballots: Sequence[Ballot]) -> tuple[dict[int, float], int]:
        """Return the log lift of each class that has a counted vote, and how many votes count."""
        lifts: dict[int, float] = {}
        counted = [ballot for ballot in ballots if ballot.counted]
        for ballot in counted:
            lifts[ballot.code] = lifts.get(ballot.code, 0.0) + self._lift(ballot)
        return lifts, len(counted)

    def _share(self, code: int) -> float:
        shares = self._spread.shares
        return shares[code] if code < len(shares) else 1 / len(self.book.names)

    def _guess(self, code: int) -> float:
        guesses = self._spread.guesses
        return guesses[code] if code < len(guesses) else 1 / len(self.book.names)

    def _reach(self, code: int) -> float:
        return max(self._guess(code), self._spread.alike)

    def _lift(self, ballot: Ballot) -> float:
        return ballot.share * log1p(ballot.skill.learned.odds / self._reach(ballot.code))

    def _chances(self, lifts: dict[int, float], votes: int) -> tuple[dict[int, float], float]:
        """Return the voted classes' chances, and the others' as a multiple of their share."""
        power = 1 / (1 + self.crowd.temperature * max(votes - 1, 0))
        logs = {
            code: (lift + log(self._share(code) * self._reach(code) / self._guess(code))) * power
            for code, lift in lifts.items()
        }
        top = max([0.0, *logs.values()])
        odds = {code: exp(each - top) for code, each in logs.items()}
        rest = len(self.book.names) ** (1 - power) * exp(-top)
        total = fsum(odds.values()) + rest * max(1 - fsum(map(self._share, lifts)), 1e-12)
        return {code: each / total for code, each in odds.items()}, rest / total
