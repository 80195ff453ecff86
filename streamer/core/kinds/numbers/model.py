"""The model for numbers: a precision-weighted mean of labels, less each worker's offset.

It also serves ordinal scales with too many grades for a confusion matrix. A skill's `table` holds
its offset and precision.
"""

from collections.abc import Iterable, Sequence
from math import erf, inf, log, nan, sqrt
from statistics import median
from typing import Any

import numpy as np
from scipy import special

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
from streamer.core.kinds.codebook import Answer, Codebook
from streamer.core.kinds.numbers import slips
from streamer.core.kinds.numbers.fit import estimates, fit_numbers
from streamer.core.table import COUNTED, WITHDRAWN, Votes
from streamer.core.workers.skill import Skill

_TOLERANCE = 1 / 3  # of the items' standard deviation, unless the policy gives one
_Z95, _Z_BIAS = 1.96, 3.5
_LINEAR = 0.7  # of a typical correlation with peers: it shows attention, whatever the scale used

# Summed precision, summed precision times corrected label, and the middle label if any is a slip.
Belief = tuple[float, float, float]


class NumberModel:
    """See `Model` for what each method promises."""

    def __init__(
        self,
        book: Codebook,
        crowd: Crowd,
        votes: Votes,
        skills: list[Skill],
        tolerance: float | None,
    ) -> None:
        self.crowd = crowd
        self._book, self._votes, self._skills, self._given = book, votes, skills, tolerance
        self._load_crowd()

    def value_of(self, answer: Answer) -> float:
        return answer.number

    def answer_of(self, value: float) -> Answer:
        if self._book.scale == "numeric":
            return Answer(0, float(f"{value:.10g}") if not self._fitted else self._rounded(value))
        numbers = self._book.numbers
        code = min(range(len(numbers)), key=lambda code: abs(numbers[code] - value))
        return Answer(code, numbers[code])

    def matches(self, value: float, truth: float) -> bool:
        return abs(value - truth) <= self.tolerance

    def habit(self, skill: Skill, answer: Answer) -> float:
        if not self._fitted:
            return nan
        number = self._centre + self._pulled(answer.number - self._centre)
        return skill.habits.see_number(number, self._centre, self.spread, self._noise)

    def believe(self, rows: Sequence[int]) -> Belief:
        skills, skill, number = self._skills, self._votes.skill, self._votes.number
        weight = total = 0.0
        said, middle = [number[row] for row in rows], nan
        if said and max(said) - min(said) > self._reach:
            middle = slips.middle_of(said, self._centre)
            rows = [row for row in rows if abs(number[row] - middle) <= self._reach]
        for row in rows:
            offset, precision = skills[skill[row]].table[0]
            weight += precision
            total += precision * (number[row] - offset)
        return weight, total, middle

    def decide(self, belief: Belief, muted: Sequence[int]) -> tuple[float, float, float]:
        weight, total, _ = belief
        if weight:
            value, error = total / weight, weight**-0.5
        else:
            value, error = median(self._votes.number[row] for row in muted), self.spread
        return value, erf(self.tolerance / error / sqrt(2)), _Z95 * error

    def score(
        self, belief: Belief, row: int, skill: Skill, flags: int, sure: float
    ) -> Score | None:
        weight, total, middle = belief
        label = self._votes.number[row]
        others, said = weight, total
        if not (flags & WITHDRAWN or abs(label - middle) > self._reach):
            offset, precision = skill.table[0]
            others = max(weight - precision, weight * 1e-9)
            said -= precision * (label - offset)
        if self.spread**2 / (self.spread**2 + 1 / others) < sure:
            return None
        if not flags & COUNTED:
            _count(skill, self._pulled(label - total / weight), 1 / weight)
        return self._score(skill, label, said / others, 1 / others)

    def score_gold(self, gold: float, row: int, skill: Skill, flags: int) -> Score:
        if not flags & COUNTED:
            _count(skill, self._pulled(self._votes.number[row] - gold), 0.0)
        return self._score(skill, self._votes.number[row], gold, 0.0)

    def review(self, skills: Sequence[Skill]) -> None:
        for skill in skills:
            skill.counts = skill.counts or [0.0, 0.0, 0.0]
        counts = np.array([skill.counts for skill in skills]).T
        hints = np.array([(skill.edge_hint, skill.lean_hint) for skill in skills]).T
        tables = np.array(estimates(counts * self._fitted, self._noise, hints)).T.tolist()
        for skill, table in zip(skills, tables, strict=True):
            skill.table = [table]

    def refit(self, window: Window) -> Fit:
        scatter = max(slips.scatter_of(window.number), 1e-100)
        reach = slips.REACH * scatter
        window = slips.without_slips(window, reach)
        skills, own, label = window.skills, window.own, window.number
        frozen = np.array([skill.frozen or [0.0, 0.0, 0.0] for skill in skills]).T
        fitted = fit_numbers(window, frozen, scatter / 100, reach)
        kept = (frozen + fitted.leaving).T.tolist()
        for each, counts, totals in zip(skills, fitted.counts.T.tolist(), kept, strict=True):
            each.counts, each.frozen = counts, totals

        voted, weight = fitted.weight > 0, np.maximum(fitted.weight, 1e-300)
        plain = np.bincount(window.cell, label) / np.bincount(window.cell)
        value = np.where(voted, fitted.total / weight, plain)
        blur = float((1 / weight[voted]).mean()) if voted.any() else 0.0
        usual = slips.tamed(value)
        spread = sqrt(max(usual.var() - blur, usual.var() / 4, fitted.noise**2 / 4))
        spread = max(spread, scatter / 10)  # so that labels which are all alike settle
        self.crowd.numbers = {"scale": [float(usual.mean()), spread, fitted.noise, reach]}
        self._load_crowd()
        error = np.where(voted, weight**-0.5, spread)

        cell, skill, label = window.cell[:own], window.skill[:own], label[:own]
        mine = fitted.precision[skill] * window.standing[:own]
        others = np.maximum(weight[cell] - mine, weight[cell] * 1e-9)
        said = fitted.total[cell] - mine * (label - fitted.offset[skill])
        golden = ~np.isnan(window.gold[cell])
        doubt = np.where(golden, 0, np.minimum(1 / others, 1e6 * spread**2))
        gap = label - np.where(golden, window.gold[cell], said / others)
        gap = np.clip(gap, -1e12 * spread, 1e12 * spread)
        width = np.sqrt(2 * doubt) + 1e-12 * self.tolerance
        within = special.erf((self.tolerance - gap) / width)
        within += special.erf((self.tolerance + gap) / width)
        return Fit(
            value=value,
            confidence=special.erf(self.tolerance / error / sqrt(2)),
            margin=_Z95 * error,
            right=within / 2,
            certainty=spread**2 / (spread**2 + doubt),
            typical=_density(gap - fitted.offset[skill], fitted.noise**2 + doubt),
        )

    def hear(self, skill: Skill, cases: Iterable[Case], since: int) -> Hearing:
        found = []
        for row, peers, gold in cases:
            weight, total, _ = self.believe(peers)
            truth = (total / weight, 1 / weight) if gold is None else (gold, 0.0)
            found.append((self._votes.number[row], *truth))
        label, truth, doubt = np.array(found).T
        gap, variance = label - truth, self._noise**2 + doubt
        residuals = {
            OWN: gap - skill.table[0][0],
            "plain": gap,
            "offset": gap - np.median(gap[since:]),
        }
        x, y = truth[since:] - truth[since:].mean(), label[since:] - label[since:].mean()
        typical = self.spread**4 / (self.spread**2 + self._noise**2)
        typical /= self.spread**2 + doubt[since:].mean()
        if (x @ y) ** 2 > _LINEAR**2 * typical * (x @ x) * (y @ y):
            off_line = label - (x @ y) / (x @ x) * truth
            residuals["linear"] = off_line - np.median(off_line[since:])
        explanations = {
            name: Explanation(_density(residual, variance)) for name, residual in residuals.items()
        }
        flat = _density(label - self._centre, self.spread**2 + variance)
        return Hearing(explanations, flat, truth, np.abs(gap) <= self.tolerance)

    def lean(self, skill: Skill) -> Lean | None:
        labels, errors, squares = skill.counts
        if labels < 8 or not self._fitted:
            return None
        found = self.describe(skill)
        offset, error = found["offset"], (found["offset_high"] - found["offset"]) / _Z95
        size, z = (0.6, 0.0) if skill.bias else (1.0, _Z_BIAS)
        if abs(offset) < max(size * self.tolerance, size * self._noise / 2, z * error):
            return None
        if (squares - errors * offset) / labels > self._noise**2 + self.spread**2 / 2:
            return None  # labels that follow the items this loosely are noise, not an offset
        side = "high" if offset > 0 else "low"
        sentence = f"rates {abs(offset):.3g} too {side}"
        return Lean(sentence, {"pattern": "offset", "direction": side, **found})

    def standing(self, skill: Skill) -> tuple[float, float]:
        offset, precision = estimates(np.array(skill.counts), self._noise, np.zeros(2))
        return log(precision * self._noise**2), float(offset / self._noise)

    def describe(self, skill: Skill) -> dict[str, Any]:
        labels, errors, squares = skill.counts
        if labels < 2:
            return {}
        offset = errors / labels
        scatter = max(squares - errors * offset, 0) + 2 / skill.table[0][1]
        margin = _Z95 * sqrt(scatter / (labels + 1) / labels)
        return {"offset": offset, "offset_low": offset - margin, "offset_high": offset + margin}

    def _score(self, skill: Skill, label: float, truth: float, doubt: float) -> Score:
        gap, tolerance, variance = label - truth, self.tolerance, self._noise**2 + doubt
        width = sqrt(2 * doubt) + 1e-12 * tolerance
        right = (erf((tolerance - gap) / width) + erf((tolerance + gap) / width)) / 2
        certainty = self.spread**2 / (self.spread**2 + doubt)
        expected = erf(tolerance / sqrt(2 * (variance + doubt)))
        return right, right, certainty, expected, _density(gap - skill.table[0][0], variance), truth

    def _pulled(self, gap: float) -> float:
        return min(max(gap, -self._reach), self._reach)

    def _rounded(self, value: float) -> float:
        """Drop digits that are far finer than the tolerance."""
        return round(value, 3 - int(np.floor(np.log10(self.tolerance)))) + 0.0

    def _load_crowd(self) -> None:
        crowd = self.crowd
        self._fitted = "scale" in crowd.numbers
        scale = crowd.numbers.get("scale", (0.0, 1.0, 1.0, inf))
        self._centre, self.spread, self._noise, self._reach = scale
        self.tolerance = self._given or _TOLERANCE * self.spread
        crowd.accuracy = erf(self.tolerance / self._noise / sqrt(2))
        crowd.chance = min(erf(self.tolerance / self.spread / 2), crowd.accuracy)
        crowd.gain = max((self.tolerance / self._noise) ** 2 / 2, 0.2)


def _count(skill: Skill, error: float, doubt: float) -> None:
    skill.counts[0] += 1
    skill.counts[1] += error
    skill.counts[2] += error * error + doubt


def _density(gap: Any, variance: Any) -> Any:
    """Student's t with four degrees of freedom: a careful rater slips now and then."""
    return 0.375 * variance**-0.5 * (1 + gap * gap / (4 * variance)) ** -2.5
