"""The model for numbers: a precision-weighted mean of labels, less each worker's offset.

It also serves ordinal scales with too many grades for a confusion matrix.
"""

from collections.abc import Sequence
from math import erf, inf, log, sqrt
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace
from scipy import special

from streamer.arrays import Floats, sums
from streamer.core.api.fields import rounded
from streamer.core.kinds.agreement import ordered_agreement
from streamer.core.kinds.alternatives import OWN, Alternative, Alternatives, Cases, Mix
from streamer.core.kinds.ballots import MAX_GROUPS
from streamer.core.kinds.base import CrowdParameters, Outcome
from streamer.core.kinds.cells import fit_of, judge_cases, of_window, weigh_cells
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.diagnostics import SingleValueModel
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.numbers.fit import (
    GaussianFit,
    ends_of,
    estimates,
    fit_numbers,
    shared_error,
    unevenness,
)
from streamer.core.kinds.numbers.steps import (
    Z95,
    Measures,
    NumberTables,
    RaterRows,
    density,
    publish_each,
)
from streamer.core.kinds.optional import Bias, FindsBias, Graded
from streamer.core.kinds.outliers import REACH, scatter_of, winsorised, without_outliers
from streamer.core.kinds.skill import Skill, StoredRows

_TOLERANCE = 1 / 3  # of the items' standard deviation, unless the policy gives one
_Z_BIAS = 3.5
_LINEAR = 0.7  # of a typical correlation with peers: it shows attention, whatever the scale used
_STEADY = 0.02  # of the tolerance: a number that a refit moves by less is not published again
_QUINTILES = np.array([-inf, -0.8416, -0.2533, 0.2533, 0.8416, inf])  # of a standard normal


class _State(Struct):
    workers: StoredRows = field(default_factory=StoredRows)
    measures: dict[str, bytes] = {}


class NumberModel(SingleValueModel, Graded, FindsBias):
    """See `Model` for what each method promises."""

    by_number = True
    workers: RaterRows

    def __init__(
        self, book: Any, crowd: CrowdParameters, tolerance: float | None, state: Any
    ) -> None:
        self.book, self.crowd, self._given = book, crowd, tolerance
        self._graded, self._pools = book.scale == "ordinal", np.zeros((MAX_GROUPS, 2))
        stored = _State() if state is None else msgspec.convert(state, _State)
        self.workers, self._measures = RaterRows(stored.workers), Measures()
        self._measures.load(stored.measures)
        self._set_crowd()

    @property
    def live(self) -> NumberTables:
        grades = np.array(self.book.numbers if self._graded else (), np.float64)
        return NumberTables(self.workers.rows, self._measures.record, grades, self._pools)

    def state(self) -> _State:
        return _State(self.workers.stored(), self._measures.dump())

    def answer_of(self, value: float) -> Answer:
        if not self._graded:
            return Answer(0, value)
        numbers = self.book.numbers
        code = min(range(len(numbers)), key=lambda code: abs(numbers[code] - value))
        return Answer(code, numbers[code])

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

    def review(self, skills: Sequence[Skill]) -> None:
        raters, slots = self.workers.rows, [skill.slot for skill in skills]
        hints = np.array([(skill.skill_hint, skill.bias_hint) for skill in skills]).T
        counts = raters["counts"][slots].T * self._measures.fitted
        found = estimates(counts, self._measures.noise, hints)
        raters["offset"][slots], raters["precision"][slots] = found

    def refit(self, window: Window) -> Fit:
        view, people = self._measures, ~window.is_model
        is_peer, slots = window.is_counted & people, [skill.slot for skill in window.skills]
        agreement = ordered_agreement(window.cell[is_peer], window.number[is_peer], self._graded)
        known = np.where(np.isnan(window.ruling), window.all_gold, window.ruling)
        view.least, view.most = ends_of(window.cell[people], window.number[people], known)
        scatter = max(scatter_of(window.number[people]), 1e-100)
        view.reach, centre = REACH * scatter, float(np.median(window.number[people]))
        if np.ptp(window.number) > view.reach:
            number, kept = without_outliers(window.cell, window.number, is_peer, centre, view.reach)
            window = replace(window, number=number, is_counted=window.is_counted & kept)
        fitted = fit_numbers(window, self.workers.frozen[slots].T, scatter / 100, view.reach)
        self.workers.counts[slots] = fitted.counts.T
        self.workers.frozen[slots] += fitted.leaving.T
        self.workers.rows["offset"][slots] = fitted.offset
        self.workers.rows["precision"][slots] = fitted.precision
        self._measure(window, fitted, scatter)
        cells = of_window(window := window.with_all_gold() if fitted.is_anchored else window)
        fit = fit_of(window, cells, weigh_cells(self.live, cells))
        fit.agreement, fit.blind_guess = agreement, self.crowd.chance
        fit.is_anchored = fitted.is_anchored

        mean, variance = fit.score if self._graded else fit.value, (fit.margin / Z95) ** 2
        tested = (sums(window.cell, window.is_counted) > 0) & ~np.isnan(known)
        excess = ((mean - known).clip(-view.reach, view.reach) ** 2 - variance)[tested]
        view.shared, view.beyond = shared_error(excess, ~np.isnan(window.all_gold[tested]))
        fit.confidence = special.erf(self.tolerance / np.sqrt(2 * (variance + view.shared)))
        fit.margin = np.hypot(fit.margin, view.beyond)
        return fit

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
        precision = fitted.precision[window.skill] * window.share * window.is_peer
        gaps = window.number - fitted.offset[window.skill] - means[window.cell]
        view.uneven = unevenness(
            *(sums(window.cell, x) for x in (precision * gaps**2, precision > 0))
        )
        view.shared = view.beyond = 0.0  # until the cells are weighed, and compared with gold
        self._set_crowd()

    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        view, own = self._measures, judge_cases(self.live, cases)
        label, truth = own["number"], np.where(own["judged"], own["consensus"], view.centre)
        doubt = view.spread**2 * (1 / np.maximum(own["certainty"], 1e-6) - 1)
        gap, variance = label - truth, view.noise**2 + doubt
        residuals = {
            OWN: gap - self.workers.offset[skill.slot],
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

    def bias_of(self, skill: Skill) -> Bias | None:
        labels, errors, squares = self.workers.counts[skill.slot].tolist()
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
            self.workers.counts[skill.slot], self._measures.noise, np.zeros(2)
        )
        return log(precision * self._measures.noise**2), float(offset / self._measures.noise)

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        labels, errors, squares = (
            self.workers.counts[[era.slot for era in eras]].sum(axis=0).tolist()
        )
        fields = super().describe(eras, recent)
        if labels < 2:
            return fields
        offset = errors / labels
        scatter = max(squares - errors * offset, 0) + 2 / self.workers.precision[eras[-1].slot]
        margin = Z95 * sqrt(scatter / (labels + 1) / labels)
        return fields | {
            "offset": offset,
            "offset_low": offset - margin,
            "offset_high": offset + margin,
        }

    def weight(self, skill: Skill, code: int) -> float:
        return self.workers.precision[skill.slot] * self._measures.noise**2

    def _set_crowd(self) -> None:
        crowd, view = self.crowd, self._measures
        self.tolerance = view.tolerance = self._given or _TOLERANCE * view.spread
        crowd.accuracy = erf(self.tolerance / view.noise / sqrt(2))
        crowd.chance = min(erf(self.tolerance / view.spread / 2), crowd.accuracy)
        crowd.gain = max((self.tolerance / view.noise) ** 2 / 2, 0.2)
