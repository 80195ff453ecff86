"""The model for up to twenty classes: a confusion matrix for each worker.

A skill's `counts` are flat (truth, label) soft counts. Its `table` gives, for each label, that
label's chance under each truth.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import mul, truediv
from typing import Any

import numpy as np

from streamer.arrays import Floats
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
from streamer.core.kinds.classes import class_bias
from streamer.core.kinds.classes.calibration import (
    HIDDEN_VOTES,
    calibrate,
    cooling,
    gain_of,
    tempered,
)
from streamer.core.kinds.classes.confusion_fit import ITERATIONS, MIX_PRIOR, fit_confusion, softmax
from streamer.core.kinds.classes.pattern import Pattern
from streamer.core.kinds.codebook import Answer, Codebook
from streamer.core.table import COUNTED, WITHDRAWN, Votes, stacked
from streamer.core.workers.skill import Skill

MAX_CLASSES = 20
_SAFE_PRODUCT = 32  # votes whose chances can be multiplied without underflow

Belief = tuple[list[float], int]  # each class's odds, and how many votes made them


class ConfusionModel:
    """See `Model` for what each method promises."""

    tolerance = 0.0

    def __init__(self, book: Codebook, crowd: Crowd, votes: Votes, skills: list[Skill]) -> None:
        self.crowd = crowd
        self._book, self._votes, self._skills = book, votes, skills
        order = book.order()
        order += range(len(order), 2)  # with one class, a second stands for "anything else"
        self._size = len(order)
        self._pattern = Pattern(order, book.scale == "ordinal")
        if len(crowd.numbers.get("prior", ())) != self._size:
            start = self._pattern.start
            self._set_crowd(np.full(self._size, 1 / self._size), start, start)
        self._load_crowd()

    def value_of(self, answer: Answer) -> float:
        return answer.code

    def answer_of(self, value: float) -> Answer:
        return Answer(int(value), self._book.numbers[int(value)])

    def matches(self, value: float, truth: float) -> bool:
        return value == truth

    def habit(self, skill: Skill, answer: Answer) -> float:
        return skill.habits.see_class(answer[0], self._size)

    def believe(self, rows: Sequence[int]) -> Belief:
        skills, skill, code = self._skills, self._votes.skill, self._votes.code
        if len(rows) <= _SAFE_PRODUCT:
            odds: Iterable[float] = self._prior
            for row in rows:
                odds = map(mul, odds, skills[skill[row]].table[code[row]])
            return [*odds], len(rows)
        said = [skills[skill[row]].table[code[row]] for row in rows]
        evidence = np.log([self._prior, *said]).sum(axis=0)
        return np.exp(np.maximum(evidence - evidence.max(), -600)).tolist(), len(said)

    def decide(self, belief: Belief, muted: Sequence[int]) -> tuple[float, float, float]:
        odds, votes = belief
        top = max(odds)
        best = odds.index(top)
        total = sum(odds)
        if total < 1.9999999 * top and votes and best < self._known:
            power = 1 / (1 + self.crowd.caution * (votes + HIDDEN_VOTES))
            against = total / top - 1
            if against < 1e-9:  # the sum has rounded the others away
                against = sum(sorted(odds)[:-1]) / top
            return best, 1 / (1 + against**power), 0.0
        tally = Counter(self._votes.code[row] for row in muted)
        tied = [k for k in self._book.order() if odds[k] >= top * (1 - 1e-9) or not votes]
        best = max(tied or [0], key=tally.__getitem__)
        return best, odds[best] / total, 0.0

    def score(
        self, belief: Belief, row: int, skill: Skill, flags: int, sure: float
    ) -> Score | None:
        odds, peers = belief
        code, size = self._votes.code[row], self._size
        others = odds
        if not flags & WITHDRAWN:
            others = [*map(truediv, odds, skill.table[code])]
            peers -= 1
        if heat := self.crowd.heat:
            others = [*map(pow, others, repeat(1 / (1 + heat * (peers - 1))))]
        top, total = max(others), sum(others)
        if top < sure * total:
            return None
        whole = sum(odds)
        if not flags & COUNTED:
            counts, slot = skill.counts, code
            for each in odds:
                counts[slot] += each / whole
                slot += size
        typical = self._typical[code]
        if skill.reading:
            typical = [typical[taken] for taken in skill.reading]
        alike, accuracy = sum(map(mul, others, others)) / (total * total), self.crowd.accuracy
        return (
            odds[code] / whole,
            others[code] / total,
            (top / total * size - 1) / (size - 1),
            accuracy * alike + (1 - accuracy) * (1 - alike) / (size - 1),
            sum(map(mul, others, typical)) / total,
            others.index(top),
        )

    def score_gold(self, gold: float, row: int, skill: Skill, flags: int) -> Score:
        truth, code = int(gold), self._votes.code[row]
        if not flags & COUNTED:
            skill.counts[truth * self._size + code] += 1
        right = float(code == truth)
        typical = self._typical[code][skill.reading[truth] if skill.reading else truth]
        return right, right, 1.0, self.crowd.accuracy, typical, truth

    def review(self, skills: Sequence[Skill]) -> None:
        for skill, table in zip(skills, self._matrices(skills).transpose(0, 2, 1), strict=True):
            skill.table = table.tolist()

    def refit(self, window: Window) -> Fit:
        skills, own, size = window.skills, window.own, self._size
        known, blank = self._matrices(skills), [0.0] * size**2
        frozen = stacked((s.frozen or blank for s in skills), size * size).reshape(-1, size, size)
        fitted = fit_confusion(window, self._pattern, frozen, known)
        for skill, counts in zip(skills, fitted.counts.reshape(len(skills), -1), strict=True):
            skill.counts = counts.tolist()
        for index in np.unique(window.skill[: window.leaving]):
            skills[index].frozen = (frozen[index] + fitted.leaving[index]).ravel().tolist()
        typical = self._pattern.typical(fitted.counts[~window.banned])
        self._set_crowd(fitted.prior, fitted.base, typical)
        self._load_crowd()

        standing = np.bincount(window.cell[window.standing], minlength=window.cells)
        posterior = softmax(fitted.evidence)
        ranking = fitted.evidence * (standing > 0) - 1e-9 * self._pattern.rank[:, None]
        np.add.at(ranking, (window.code[~window.standing], window.cell[~window.standing]), 1e-6)
        best = ranking[: self._known].argmax(axis=0)
        chosen = np.arange(size)[:, None] == best
        against = (posterior * ~chosen).sum(axis=0) / ((posterior * chosen).sum(axis=0) + 1e-300)
        tested = ~np.isnan(window.gold) & (standing > 0)
        results = best[tested] == window.gold[tested]
        calibrate(self.crowd, fitted.moments, against[tested], standing[tested], results)

        cell, code, vote = window.cell[:own], window.code[:own], np.arange(own)
        peers = standing[cell] - window.standing[:own]
        others = fitted.evidence.take(cell, axis=1) - fitted.messages
        others = softmax(others * cooling(self.crowd.heat, peers))
        right = posterior[code, cell]
        golden = np.flatnonzero(~np.isnan(window.gold[cell]))
        others[:, golden] = np.eye(size)[:, window.gold[cell[golden]].astype(np.intp)]
        right[golden] = others[code[golden], golden]
        readings = np.array([skill.reading or range(size) for skill in skills])
        chances = typical[readings[window.skill[:own]].T, code[vote]]
        return Fit(
            value=best.astype(np.float64),
            confidence=tempered(against, self.crowd.caution, standing),
            margin=np.zeros(window.cells),
            right=right,
            certainty=(others.max(axis=0) * size - 1) / (size - 1),
            typical=(others * chances).sum(axis=0),
        )

    def hear(self, skill: Skill, cases: Iterable[Case], since: int) -> Hearing:
        exact = np.eye(self._size).tolist()
        beliefs, codes = [], []
        for row, peers, gold in cases:
            beliefs.append(self.believe(peers) if gold is None else (exact[int(gold)], 1))
            codes.append(self._votes.code[row])
        odds, votes = map(np.array, zip(*beliefs, strict=True))
        likelihood = (odds / self._prior) ** cooling(self.crowd.heat, votes)[:, None]
        truth = _with_own_mix(likelihood, np.array(self._prior), since)  # (case, class)
        given = np.eye(self._size)[codes]
        typical = np.array(self._typical).T

        def under(matrix: Floats) -> Floats:
            chances: Floats = ((truth @ matrix) * given).sum(axis=1)
            return chances

        reading = skill.reading or list(range(self._size))
        expert = (typical + 3 * np.eye(self._size)) / 4
        explanations = {
            OWN: Explanation(under(typical[reading])),
            "expert": Explanation(under(expert[reading])),
        }
        seen = truth[since:].T @ given[since:]
        for name, other in class_bias.readings(seen, self._pattern).items():
            if other != reading:
                explanations[name] = Explanation(
                    under(typical[other]),
                    other,
                    class_bias.rarity(other, self._pattern),
                    (self._prior @ typical[other])[codes],
                )
        best = truth.argmax(axis=1)
        flat = np.full(len(codes), 1 / self._size)
        return Hearing(explanations, flat, best.astype(np.float64), best == codes)

    def lean(self, skill: Skill) -> Lean | None:
        known = skill.bias is not None
        if self._known < 2 or not (known or class_bias.may_lean(skill.counts, self._pattern)):
            return None
        counts = np.reshape(skill.counts, (self._size, self._size))
        typical = np.array(self._typical).T
        return class_bias.lean(counts, typical, self._pattern, self._book.names, known)

    def standing(self, skill: Skill) -> tuple[float, float]:
        counts = np.reshape(skill.counts, (self._size, self._size))
        return class_bias.standing(counts, self._base, self._pattern)

    def describe(self, skill: Skill) -> dict[str, Any]:
        return class_bias.describe(skill.counts, self._pattern, self._book)

    def _matrices(self, skills: Sequence[Skill]) -> Floats:
        size = self._size
        for skill in skills:
            if len(skill.counts) != size * size:
                skill.counts = _grown(skill.counts, size)
                skill.frozen = skill.frozen and _grown(skill.frozen, size)
                skill.reading += range(len(skill.reading) or size, size)
        counts = stacked((skill.counts for skill in skills), size * size).reshape(-1, size, size)
        hints = stacked(((skill.edge_hint, skill.lean_hint) for skill in skills), 2)
        return self._pattern.matrices(counts, self._base, hints)

    def _set_crowd(self, prior: Floats, base: Floats, typical: Floats) -> None:
        crowd = self.crowd
        crowd.numbers = {
            "prior": prior.tolist(),
            "base": base.ravel().tolist(),
            "typical": typical.ravel().tolist(),
        }
        crowd.accuracy, crowd.chance = float(prior @ typical.diagonal()), 1 / self._size
        crowd.gain = gain_of(crowd.accuracy, self._size)

    def _load_crowd(self) -> None:
        shape, numbers = (self._size, self._size), self.crowd.numbers
        self._known = len(self._book.names)
        self._prior = numbers["prior"]
        self._base = np.reshape(numbers["base"], shape)
        self._typical: list[list[float]] = np.reshape(numbers["typical"], shape).T.tolist()


def _with_own_mix(likelihood: Floats, prior: Floats, since: int) -> Floats:
    """Return each case's class chances, under the mix of classes of the cases from `since` on.

    A worker's habits learn that a batch is mostly one class, so the peers must be allowed to.
    """
    mix = prior
    for _ in range(ITERATIONS):
        truth: Floats = likelihood * mix
        truth /= truth.sum(axis=1, keepdims=True)
        mix = (truth[since:].sum(axis=0) + MIX_PRIOR * prior) / (len(truth) - since + MIX_PRIOR)
    return truth


def _grown(counts: list[float], size: int) -> list[float]:
    """Return flat square counts with room for classes that were found later."""
    old = round(len(counts) ** 0.5)
    grown = np.zeros((size, size))
    grown[:old, :old] = np.reshape(counts, (old, old))
    flat: list[float] = grown.ravel().tolist()
    return flat
