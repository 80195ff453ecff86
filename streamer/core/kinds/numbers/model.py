"""The model for numbers: a precision-weighted mean of labels, less each worker's offset.

It also serves ordinal scales with too many grades for a confusion matrix.
"""

from collections.abc import Sequence
from math import erf, inf, log, sqrt
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from scipy import special

from streamer.arrays import Bools, Floats, sums
from streamer.core.api.fields import number_text, rounded
from streamer.core.kinds.agreement import ordered_agreement
from streamer.core.kinds.alternatives import OWN, Alternative, Alternatives, Cases, Mix, SpamPattern
from streamer.core.kinds.ballots import MAX_GROUPS
from streamer.core.kinds.base import Answer, Bias, CrowdParameters, Outcome
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.numbers.fit import GaussianFit, estimates, fit_numbers
from streamer.core.kinds.numbers.interval import Z95, ends_of, shared_error, unevenness, variance_of
from streamer.core.kinds.numbers.outliers import REACH, scatter_of, winsorised, without_outliers
from streamer.core.kinds.numbers.steps import Measures, NumberTables, Raters, density, publish_each
from streamer.core.kinds.optional import GradedModel
from streamer.core.kinds.skill import Ballot, Skill
from streamer.core.kinds.spam_pattern import spam_pattern_of
from streamer.methods.diagnostics import random_sep, uniform_sep

_TOLERANCE = 1 / 3  # of the items' standard deviation, unless the policy gives one
_Z_BIAS = 3.5
_LINEAR = 0.7  # of a typical correlation with peers: it shows attention, whatever the scale used
_STEADY = 0.02  # of the tolerance: a number that a refit moves by less is not published again
_QUINTILES = np.array([-inf, -0.8416, -0.2533, 0.2533, 0.8416, inf])  # of a standard normal


class _State(Struct):
    slots: int
    raters: dict[str, bytes]
    measures: dict[str, bytes]


class NumberModel(GradedModel):
    """See `Model` for what each method promises."""

    by_number = True

    def __init__(
        self, book: Any, crowd: CrowdParameters, tolerance: float | None, state: Any
    ) -> None:
        self.book, self.crowd, self._given = book, crowd, tolerance
        self._graded, self._slots = book.scale == "ordinal", 0
        self.has_score = self._graded
        self._raters, self._measures, self._pools = Raters(), Measures(), np.zeros((MAX_GROUPS, 2))
        if state is not None:
            stored = msgspec.convert(state, _State)
            self._raters.reserve(stored.slots)
            self._slots = self._raters.load(stored.raters)
            self._measures.load(stored.measures)
        self._set_crowd()

    @property
    def live(self) -> NumberTables:
        grades = np.array(self.book.numbers if self._graded else (), np.float64)
        return NumberTables(self._raters.rows, self._measures.record, grades, self._pools)

    def state(self) -> _State:
        return _State(self._slots, self._raters.dump(0, self._slots), self._measures.dump())

    def forget(self, skill: Skill) -> None:
        self._slots = max(self._slots, skill.slot + 1)
        self._raters.reserve(self._slots)
        self._raters.clear(skill.slot)

    def hand_on(self, old: Skill, new: Skill) -> None:
        for habit in ("seen", "mean", "variance"):
            self._raters.rows[habit][new.slot] = self._raters.rows[habit][old.slot]

    def answer_of(self, value: float) -> Answer:
        if not self._graded:
            return super().answer_of(value)
        numbers = self.book.numbers
        code = min(range(len(numbers)), key=lambda code: abs(numbers[code] - value))
        return Answer(code, numbers[code])

    def spell(self, value: float) -> str:
        return super().spell(value) if self._graded else number_text(value)

    def brief(self, value: float) -> str:
        return self.spell(float(self.steadied(np.array([value]), np.array([inf]))[0]))

    def interval(self, value: float, margin: float) -> tuple[float, float]:
        margin, least, most = float(f"{margin:.3g}"), self._measures.least, self._measures.most
        if self._graded:
            least, most = min(self.book.numbers), max(self.book.numbers)
        low = max(value - margin, least if value >= least else -inf)
        high = min(value + margin, most if value <= most else inf)
        return float(f"{low:.14g}"), float(f"{high:.14g}")

    def steadied(self, found: Floats, posted: Floats) -> Floats:
        found = np.where(np.abs(found - posted) < _STEADY * self.tolerance, posted, found)
        publish_each(self.live, found)
        return found

    def blind_guess(self, window: Window) -> float:
        return self.crowd.chance

    def review(self, skills: Sequence[Skill]) -> None:
        raters, slots = self._raters.rows, [skill.slot for skill in skills]
        hints = np.array([(skill.skill_hint, skill.bias_hint) for skill in skills]).T
        counts = raters["counts"][slots].T * self._measures.fitted
        found = estimates(counts, self._measures.noise, hints)
        raters["offset"][slots], raters["precision"][slots] = found

    def refit(self, window: Window) -> Fit:
        view, people = self._measures, ~window.is_model
        is_peer, slots = window.is_counted & people, [skill.slot for skill in window.skills]
        agreement = ordered_agreement(window.cell[is_peer], window.number[is_peer], self._graded)
        known = np.where(np.isnan(window.ruling), window.gold, window.ruling)
        view.least, view.most = ends_of(window.cell[people], window.number[people], known)
        scatter = max(scatter_of(window.number[people]), 1e-100)
        view.reach, centre = REACH * scatter, float(np.median(window.number[people]))
        if np.ptp(window.number) > view.reach:
            number, kept = without_outliers(window.cell, window.number, is_peer, centre, view.reach)
            window = replace(window, number=number, is_counted=window.is_counted & kept)
        fitted = fit_numbers(window, self._raters.frozen[slots].T, scatter / 100, view.reach)
        self._raters.counts[slots] = fitted.counts.T
        self._raters.frozen[slots] += fitted.leaving.T
        self.crowd.learns_gold = not fitted.set_aside.any()
        self._measure(window, fitted, scatter)

        value, variance, voted = self._means(window, fitted)
        tested = voted & ~np.isnan(known)
        excess = ((value - known).clip(-view.reach, view.reach) ** 2 - variance)[tested]
        view.shared, view.beyond = shared_error(excess, ~np.isnan(window.gold[tested]))
        right, certainty, typical = self._judgements(window, fitted)
        return Fit(
            value=value,
            confidence=special.erf(self.tolerance / np.sqrt(2 * (variance + view.shared))),
            margin=np.sqrt(Z95**2 * variance + view.beyond**2),
            score=value.copy() if self._graded else None,
            right=right,
            certainty=certainty,
            typical=typical,
            agreement=agreement,
            set_aside=fitted.set_aside,
        )

    def _measure(self, window: Window, fitted: GaussianFit, scatter: float) -> None:
        """Set the items' centre and spread, and the noise, from people's labels alone."""
        view, people, voted = self._measures, ~window.is_model, fitted.weight > 0
        labels = sums(window.cell, people)
        plain = sums(window.cell, people * window.number) / np.maximum(labels, 1)
        means = np.where(voted, fitted.total / np.maximum(fitted.weight, 1e-300), plain)
        usual = winsorised(means[labels > 0].clip(view.least, view.most))
        blur = float((1 / fitted.weight[voted]).mean()) if voted.any() else 0.0
        spread = sqrt(max(usual.var() - blur, usual.var() / 4, fitted.noise**2 / 4))
        view.spread = max(spread, scatter / 10)  # so that labels which are all alike settle
        view.fitted, view.centre, view.noise = True, float(usual.mean()), fitted.noise
        offsets = fitted.offset[window.skill[people]]
        view.plain_precision = self.crowd.subjective / (fitted.noise**2 + float(offsets.var()))
        self._set_crowd()

    def _means(self, window: Window, fitted: GaussianFit) -> tuple[Floats, Floats, Bools]:
        """Return each cell's mean of all votes, its variance, and whether any of them counts."""
        view, cell, label = self._measures, window.cell, window.number
        precision = (view.plain_precision or fitted.precision[window.skill]) * window.share
        precision = precision * window.is_counted
        corrected = label if view.plain_precision else label - fitted.offset[window.skill]
        weight, plain = sums(cell, precision), np.bincount(cell, label) / np.bincount(cell)
        voted, weight = weight > 0, np.maximum(weight, 1e-300)
        value = np.where(voted, sums(cell, precision * corrected) / weight, plain)
        value = value.clip(view.least, view.most)
        gaps = sums(cell, precision * (corrected - value[cell]) ** 2), sums(cell, precision > 0)
        view.uneven = unevenness(*gaps)
        return (
            value,
            np.where(voted, variance_of(weight, *gaps, view.uneven), view.spread**2),
            voted,
        )

    def _judgements(self, window: Window, fitted: GaussianFit) -> tuple[Floats, Floats, Floats]:
        """Return each own vote's chance of being right, its certainty, and its typical density."""
        own, spread = window.own, self._measures.spread
        cell, skill, label = window.cell[:own], window.skill[:own], window.number[:own]
        is_peer = window.is_peer[:own]
        mine, weight = fitted.precision[skill] * is_peer * window.share[:own], fitted.weight[cell]
        others = np.maximum(weight - window.barred(mine), weight * 1e-9 + 1e-300)
        said = fitted.total[cell] - window.barred(mine * (label - fitted.offset[skill]))
        golden = ~np.isnan(window.gold[cell])
        doubt = np.where(golden, 0, np.minimum(1 / others, 1e6 * spread**2))
        gap = label - np.where(golden, window.gold[cell], said / others)
        gap = np.clip(gap, -1e12 * spread, 1e12 * spread)
        width = np.sqrt(2 * doubt) + 1e-12 * self.tolerance
        within = special.erf((self.tolerance - gap) / width)
        within += special.erf((self.tolerance + gap) / width)
        typical = density(gap - fitted.offset[skill], fitted.noise**2 + doubt)
        return within / 2, spread**2 / (spread**2 + doubt), typical

    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        view, label = self._measures, cases.own["number"]
        truth, doubt = self._truths(cases)
        gap, variance = label - truth, view.noise**2 + doubt
        residuals = {
            OWN: gap - self._raters.offset[skill.slot],
            "plain": gap,
            "offset": gap - np.median(gap[since:]),
        }
        x, y = truth[since:] - truth[since:].mean(), label[since:] - label[since:].mean()
        typical = view.spread**4 / (view.spread**2 + view.noise**2)
        typical /= view.spread**2 + doubt[since:].mean()
        if (x @ y) ** 2 > _LINEAR**2 * typical * (x @ x) * (y @ y):
            off_line = label - (x @ y) / (x @ x) * truth
            residuals["linear"] = off_line - np.median(off_line[since:])
        by_name = {name: Alternative(density(each, variance)) for name, each in residuals.items()}
        flat = density(label - view.centre, view.spread**2 + variance)
        edges = view.centre + _QUINTILES * np.hypot(view.spread, view.noise)
        below = special.stdtr(4, (edges - truth[:, None]) / np.sqrt(variance)[:, None])
        mix = Mix(np.diff(below), edges[1:-1].searchsorted(label), label)
        return Alternatives(by_name, flat, truth, np.abs(gap) <= self.tolerance, mix)

    def _truths(self, cases: Cases) -> tuple[Floats, Floats]:
        """Return each case's gold, or its peers' mean, and the variance of that."""
        view, ballots, case = self._measures, cases.ballots, cases.case
        raters, is_peer = self._raters.rows[ballots["slot"]], np.ones(len(case), np.bool_)
        is_peer[cases.ends[:-1]] = False
        is_peer &= without_outliers(case, ballots["number"], is_peer, view.centre, view.reach)[1]
        precision = is_peer * ballots["share"] * raters["precision"]
        weight = np.maximum(sums(case, precision), 1e-300)
        mean = sums(case, precision * (ballots["number"] - raters["offset"])) / weight
        by_peers = np.isnan(cases.gold)
        return np.where(by_peers, mean, cases.gold), np.where(by_peers, 1 / weight, 0.0)

    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        return spam_pattern_of(self, outcomes, outcomes)

    def bias_of(self, skill: Skill) -> Bias | None:
        labels, errors, squares = self._raters.counts[skill.slot].tolist()
        if labels < 8 or not self._measures.fitted:
            return None
        found = self.describe([skill], ())
        offset, error = found["offset"], (found["offset_high"] - found["offset"]) / Z95
        size, z = (0.6, 0.0) if skill.bias else (1.0, _Z_BIAS)
        if abs(offset) < max(size * self.tolerance, size * self._measures.noise / 2, z * error):
            return None
        variance = (squares - errors * offset) / labels
        if variance > self._measures.noise**2 + self._measures.spread**2 / 2:
            return None  # labels that follow the items this loosely are noise, not an offset
        side = "high" if offset > 0 else "low"
        sentence = f"rates {rounded(abs(offset))} too {side}"
        if self.crowd.subjective:
            sentence = f"rates {rounded(abs(offset))} {side}er than the others"
        return Bias(sentence, {"pattern": "offset", "direction": side, **found})

    def relative(self, skill: Skill) -> tuple[float, float]:
        offset, precision = estimates(
            self._raters.counts[skill.slot], self._measures.noise, np.zeros(2)
        )
        return log(precision * self._measures.noise**2), float(offset / self._measures.noise)

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        labels, errors, squares = (
            self._raters.counts[[era.slot for era in eras]].sum(axis=0).tolist()
        )
        fields: dict[str, Any] = {}
        if recent:
            fields["random_sep"] = random_sep(recent, self.book.scale, 2 * self.tolerance)
            fields["uniform_sep"] = uniform_sep(recent, self.book.scale, 2 * self.tolerance)
        if labels < 2:
            return fields
        offset = errors / labels
        scatter = max(squares - errors * offset, 0) + 2 / self._raters.precision[eras[-1].slot]
        margin = Z95 * sqrt(scatter / (labels + 1) / labels)
        return fields | {
            "offset": offset,
            "offset_low": offset - margin,
            "offset_high": offset + margin,
        }

    def weight(self, ballot: Ballot) -> float:
        if self._measures.plain_precision:
            return ballot.share
        return float(
            ballot.share * self._raters.precision[ballot.skill.slot] * self._measures.noise**2
        )

    def _set_crowd(self) -> None:
        crowd, view = self.crowd, self._measures
        self.tolerance = view.tolerance = self._given or _TOLERANCE * view.spread
        view.learns_gold = crowd.learns_gold
        crowd.accuracy = erf(self.tolerance / view.noise / sqrt(2))
        crowd.chance = min(erf(self.tolerance / view.spread / 2), crowd.accuracy)
        crowd.gain = max((self.tolerance / view.noise) ** 2 / 2, 0.2)
