"""The model for numbers: a precision-weighted mean of labels, less each worker's offset.

It also serves ordinal scales with too many grades for a confusion matrix.
"""

from collections.abc import Sequence
from math import erf, fsum, inf, log, nan, sqrt
from statistics import median
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace
from scipy import special

from streamer.arrays import Floats, sums
from streamer.core.api.fields import number_text, rounded
from streamer.core.kinds.accusation import accusation
from streamer.core.kinds.agreement import ordered_agreement
from streamer.core.kinds.base import (
    OWN,
    Alternative,
    Alternatives,
    Answer,
    Bias,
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
from streamer.core.kinds.numbers.fit import estimates, fit_numbers
from streamer.core.kinds.numbers.habits import NumberHabits
from streamer.core.kinds.numbers.interval import Z95, Doubt, ends_of, shared_error, unevenness
from streamer.core.kinds.numbers.outliers import REACH, scatter_of, winsorised
from streamer.core.kinds.numbers.slips import without_slips
from streamer.core.kinds.skill import Ballot, Skill
from streamer.methods.diagnostics import random_sep, uniform_sep

_TOLERANCE = 1 / 3  # of the items' standard deviation, unless the policy gives one
_Z_BIAS = 3.5
_LINEAR = 0.7  # of a typical correlation with peers: it shows attention, whatever the scale used
_STEADY = 0.02  # of the tolerance: a number that a refit moves by less is not published again


class Rater(Struct, array_like=True, gc=False):
    """What is learned of one skill."""

    counts: list[float] = field(default_factory=lambda: [0.0] * 3)  # see `numbers.fit`
    frozen: list[float] = field(default_factory=lambda: [0.0] * 3)
    offset: float = 0.0
    precision: float = 1.0
    habits: NumberHabits = field(default_factory=NumberHabits)


class Measures(Struct):
    """The size of a view's numbers."""

    fitted: bool = False
    centre: float = 0.0
    spread: float = 1.0  # of the items
    noise: float = 1.0  # of a typical worker
    reach: float = inf  # see `slips`
    doubt: Doubt = field(default_factory=Doubt)


class NumberModel(ListModel):
    """See `Model` for what each method promises."""

    ordered = True

    def __init__(self, book: Any, crowd: Crowd, tolerance: float | None, state: Any) -> None:
        self.book, self.crowd, self._given = book, crowd, tolerance
        self._graded = book.scale == "ordinal"
        self._measure(Measures() if state is None else msgspec.convert(state, Measures))

    def state(self) -> Measures:
        return self._measures

    def new_skill(self) -> Rater:
        return Rater()

    def value_of(self, answer: Answer) -> float:
        return answer.number

    def answer_of(self, value: float) -> Answer:
        if not self._graded:
            return Answer(0, float(f"{value:.10g}") if not self._fitted else self._rounded(value))
        numbers = self.book.numbers
        code = min(range(len(numbers)), key=lambda code: abs(numbers[code] - value))
        return Answer(code, numbers[code])

    def spell(self, value: float) -> str:
        return super().spell(value) if self._graded else number_text(value)

    def interval(self, value: float, margin: float) -> tuple[float, float]:
        margin, (least, most) = float(f"{margin:.3g}"), self._ends(value, value)
        low, high = max(value - margin, least), min(value + margin, most)
        return float(f"{low:.14g}"), float(f"{high:.14g}")

    def steadied(self, found: Floats, posted: Floats) -> Floats:
        found = np.where(np.abs(found - posted) < _STEADY * self.tolerance, posted, found)
        return np.array([self.answer_of(value).number for value in found.tolist()])

    def matches(self, value: float, truth: float) -> bool:
        return abs(value - truth) <= self.tolerance

    def blind_guess(self, window: Window) -> float:
        return self.crowd.chance

    def habit(self, skill: Skill, answer: Answer) -> float:
        if not self._fitted:
            return nan
        rater: Rater = skill.learned
        number = self._centre + self._pulled(answer.number - self._centre)
        return rater.habits.see(number, self._centre, self.spread, self._noise)

    def decide(self, ballots: Sequence[Ballot]) -> Verdict:
        doubt, said = self._measures.doubt, [ballot.number for ballot in ballots]
        if counted := self._corrected(ballots):
            weight = fsum(precision for precision, _ in counted)
            value = fsum(precision * number for precision, number in counted) / weight
            scatter = fsum(precision * (number - value) ** 2 for precision, number in counted)
            own = float(doubt.own(weight, scatter, len(counted)))
        else:
            value, own = median(said), self.spread**2
        least, most = self._ends(min(said), max(said))
        confidence = erf(self.tolerance / sqrt(2 * (own + doubt.shared)))
        value = self.answer_of(min(max(value, least), most)).number
        return Verdict(value, confidence, doubt.margin(own))

    def judge(
        self, ballot: Ballot, peers: Sequence[Ballot], gold: float | None, sure: float, learn: bool
    ) -> Judgement | None:
        rater, label = ballot.skill.learned, ballot.number
        if gold is not None:
            if learn and self.crowd.learns_gold:
                _count(rater, self._pulled(label - gold), 0.0)
            return self._judgement(rater, label, gold, 0.0)
        others, said = self._pool(peers)
        if self.spread**2 / (self.spread**2 + 1 / others) < sure:
            return None
        if learn:
            weight, total = self._pool([ballot, *peers])
            _count(rater, self._pulled(label - total / weight), 1 / weight)
        return self._judgement(rater, label, said / others, 1 / others)

    def review(self, skills: Sequence[Skill]) -> None:
        counts = np.array([skill.learned.counts for skill in skills]).T
        hints = np.array([(skill.skill_hint, skill.bias_hint) for skill in skills]).T
        found = np.array(estimates(counts * self._fitted, self._noise, hints)).T.tolist()
        for skill, estimate in zip(skills, found, strict=True):
            skill.learned.offset, skill.learned.precision = estimate

    def refit(self, window: Window) -> Fit:
        votes = window.cell[window.is_counted], window.number[window.is_counted]
        known = np.where(np.isnan(window.ruling), window.gold, window.ruling)
        least, most = ends_of(window.cell, window.number, known)
        scatter = max(scatter_of(window.number), 1e-100)
        reach, centre = REACH * scatter, float(np.median(window.number))
        if np.ptp(window.number) > reach:
            number, kept = without_slips(
                window.cell, window.number, window.is_counted, centre, reach
            )
            window = replace(window, number=number, is_counted=kept)
        raters, own, label = [skill.learned for skill in window.skills], window.own, window.number
        frozen = np.array([rater.frozen for rater in raters]).T
        fitted = fit_numbers(window, frozen, scatter / 100, reach)
        self.crowd.learns_gold = not fitted.set_aside.any()
        totals = (frozen + fitted.leaving).T.tolist()
        for rater, counts, total in zip(raters, fitted.counts.T.tolist(), totals, strict=True):
            rater.counts, rater.frozen = counts, total

        voted, weight = fitted.weight > 0, np.maximum(fitted.weight, 1e-300)
        plain = np.bincount(window.cell, label) / np.bincount(window.cell)
        value = np.where(voted, fitted.total / weight, plain).clip(least, most)
        blur = float((1 / weight[voted]).mean()) if voted.any() else 0.0
        usual = winsorised(value)
        spread = sqrt(max(usual.var() - blur, usual.var() / 4, fitted.noise**2 / 4))
        spread = max(spread, scatter / 10)  # so that labels which are all alike settle
        gap = label - fitted.offset[window.skill] - value[window.cell]
        counts = fitted.precision[window.skill] * window.is_counted * window.share
        gaps = sums(window.cell, counts * gap**2), sums(window.cell, np.sign(counts))
        errors = Doubt(unevenness(*gaps), least=least, most=most)
        variance = np.where(voted, errors.own(weight, *gaps), spread**2)
        tested = voted & ~np.isnan(known)
        excess = ((value - known).clip(-reach, reach) ** 2 - variance)[tested]
        errors.shared, errors.beyond = shared_error(excess, ~np.isnan(window.gold[tested]))
        self._measure(Measures(True, float(usual.mean()), spread, fitted.noise, reach, errors))

        cell, skill, label = window.cell[:own], window.skill[:own], label[:own]
        mine = fitted.precision[skill] * window.is_counted[:own] * window.share[:own]
        others = np.maximum(weight[cell] - window.barred(mine), weight[cell] * 1e-9)
        said = fitted.total[cell] - window.barred(mine * (label - fitted.offset[skill]))
        golden = ~np.isnan(window.gold[cell])
        doubt = np.where(golden, 0, np.minimum(1 / others, 1e6 * spread**2))
        gap = label - np.where(golden, window.gold[cell], said / others)
        gap = np.clip(gap, -1e12 * spread, 1e12 * spread)
        width = np.sqrt(2 * doubt) + 1e-12 * self.tolerance
        within = special.erf((self.tolerance - gap) / width)
        within += special.erf((self.tolerance + gap) / width)
        return Fit(
            set_aside=fitted.set_aside,
            value=value,
            confidence=special.erf(self.tolerance / np.sqrt(2 * (variance + errors.shared))),
            margin=errors.margin(variance),
            right=within / 2,
            certainty=spread**2 / (spread**2 + doubt),
            typical=_density(gap - fitted.offset[skill], fitted.noise**2 + doubt),
            agreement=ordered_agreement(*votes, by_rank=self._graded),
        )

    def alternatives_for(self, skill: Skill, cases: Sequence[Case], since: int) -> Alternatives:
        found = []
        for ballot, peers, gold in cases:
            weight, total = self._pool(peers)
            found.append(
                (ballot.number, *((total / weight, 1 / weight) if gold is None else (gold, 0.0)))
            )
        label, truth, doubt = np.array(found).T
        gap, variance = label - truth, self._noise**2 + doubt
        residuals = {
            OWN: gap - skill.learned.offset,
            "plain": gap,
            "offset": gap - np.median(gap[since:]),
        }
        x, y = truth[since:] - truth[since:].mean(), label[since:] - label[since:].mean()
        typical = self.spread**4 / (self.spread**2 + self._noise**2)
        typical /= self.spread**2 + doubt[since:].mean()
        if (x @ y) ** 2 > _LINEAR**2 * typical * (x @ x) * (y @ y):
            off_line = label - (x @ y) / (x @ x) * truth
            residuals["linear"] = off_line - np.median(off_line[since:])
        by_name = {
            name: Alternative(_density(residual, variance)) for name, residual in residuals.items()
        }
        flat = _density(label - self._centre, self.spread**2 + variance)
        return Alternatives(by_name, flat, truth, np.abs(gap) <= self.tolerance)

    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        return accusation(self, outcomes, outcomes)

    def bias_of(self, skill: Skill) -> Bias | None:
        labels, errors, squares = skill.learned.counts
        if labels < 8 or not self._fitted:
            return None
        found = self.describe([skill], ())
        offset, error = found["offset"], (found["offset_high"] - found["offset"]) / Z95
        size, z = (0.6, 0.0) if skill.bias else (1.0, _Z_BIAS)
        if abs(offset) < max(size * self.tolerance, size * self._noise / 2, z * error):
            return None
        if (squares - errors * offset) / labels > self._noise**2 + self.spread**2 / 2:
            return None  # labels that follow the items this loosely are noise, not an offset
        side = "high" if offset > 0 else "low"
        sentence = f"rates {rounded(abs(offset))} too {side}"
        return Bias(sentence, {"pattern": "offset", "direction": side, **found})

    def relative(self, skill: Skill) -> tuple[float, float]:
        offset, precision = estimates(np.array(skill.learned.counts), self._noise, np.zeros(2))
        return log(precision * self._noise**2), float(offset / self._noise)

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        labels, errors, squares = np.sum([era.learned.counts for era in eras], axis=0).tolist()
        fields: dict[str, Any] = {}
        if recent:
            fields["random_sep"] = random_sep(recent, self.book.scale, 2 * self.tolerance)
            fields["uniform_sep"] = uniform_sep(recent, self.book.scale, 2 * self.tolerance)
        if labels < 2:
            return fields
        offset = errors / labels
        scatter = max(squares - errors * offset, 0) + 2 / eras[-1].learned.precision
        margin = Z95 * sqrt(scatter / (labels + 1) / labels)
        return fields | {
            "offset": offset,
            "offset_low": offset - margin,
            "offset_high": offset + margin,
        }

    def weight(self, ballot: Ballot) -> float:
        return float(ballot.share * ballot.skill.learned.precision * self._noise**2)

    def _pool(self, ballots: Sequence[Ballot]) -> tuple[float, float]:
        """Return the summed precision of the counted labels, and of each times its label."""
        weight = total = 0.0
        for precision, number in self._corrected(ballots):
            weight, total = weight + precision, total + precision * number
        return weight, total

    def _ends(self, low: float, high: float) -> tuple[float, float]:
        """Return the ends of the scale, but for one that these numbers have since passed."""
        if self._graded:
            return min(self.book.numbers), max(self.book.numbers)
        least, most = self._measures.doubt.least, self._measures.doubt.most
        return least if low >= least else -inf, most if high <= most else inf

    def _corrected(self, ballots: Sequence[Ballot]) -> list[tuple[float, float]]:
        """Return the precision of each counted label, and the label less its worker's offset."""
        ballots = [ballot for ballot in ballots if ballot.counted]
        said = [ballot.number for ballot in ballots]
        if said and max(said) - min(said) > self._reach:
            cell, counted = np.zeros(len(said), np.intp), np.ones(len(said), np.bool_)
            kept = without_slips(cell, np.array(said), counted, self._centre, self._reach)[1]
            ballots = [ballot for ballot, is_kept in zip(ballots, kept, strict=True) if is_kept]
        return [
            (each.share * each.skill.learned.precision, each.number - each.skill.learned.offset)
            for each in ballots
            if each.share
        ]

    def _judgement(self, rater: Rater, label: float, truth: float, doubt: float) -> Judgement:
        gap, tolerance, variance = label - truth, self.tolerance, self._noise**2 + doubt
        width = sqrt(2 * doubt) + 1e-12 * tolerance
        right = (erf((tolerance - gap) / width) + erf((tolerance + gap) / width)) / 2
        certainty = self.spread**2 / (self.spread**2 + doubt)
        expected = erf(tolerance / sqrt(2 * (variance + doubt)))
        typical = _density(gap - rater.offset, variance)
        return Judgement(right, right, certainty, expected, typical, truth)

    def _pulled(self, gap: float) -> float:
        return min(max(gap, -self._reach), self._reach)

    def _rounded(self, value: float) -> float:
        """Drop digits that are far finer than the tolerance."""
        return round(value, 3 - int(np.floor(np.log10(self.tolerance)))) + 0.0

    def _measure(self, found: Measures) -> None:
        crowd, self._measures, self._fitted = self.crowd, found, found.fitted
        self._centre, self.spread = found.centre, found.spread
        self._noise, self._reach = found.noise, found.reach
        self.tolerance = self._given or _TOLERANCE * self.spread
        crowd.accuracy = erf(self.tolerance / self._noise / sqrt(2))
        crowd.chance = min(erf(self.tolerance / self.spread / 2), crowd.accuracy)
        crowd.gain = max((self.tolerance / self._noise) ** 2 / 2, 0.2)


def _count(rater: Rater, error: float, doubt: float) -> None:
    rater.counts[0] += 1
    rater.counts[1] += error
    rater.counts[2] += error * error + doubt


def _density(gap: Any, variance: Any) -> Any:
    """Student's t with four degrees of freedom: a careful rater slips now and then."""
    return 0.375 * variance**-0.5 * (1 + gap * gap / (4 * variance)) ** -2.5
