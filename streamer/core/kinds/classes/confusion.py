"""The model for up to twenty classes: a confusion matrix for each worker.

`confusion_live` weighs each label, `confusion_fit` refits, and `confusion_alternatives`
serves the ban test.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from streamer.arrays import Floats, Ints, sums
from streamer.core.kinds.agreement import class_agreement, ordered_agreement
from streamer.core.kinds.alternatives import Alternatives, Cases, SpamPattern
from streamer.core.kinds.ballots import MAX_GROUPS, MODELS
from streamer.core.kinds.base import Answer, Bias, CrowdParameters, Outcome
from streamer.core.kinds.classes import class_bias
from streamer.core.kinds.classes.calibration import calibrate, cooling, gain_of, tempered
from streamer.core.kinds.classes.codebook import ClassBook
from streamer.core.kinds.classes.confusion_alternatives import alternatives_for
from streamer.core.kinds.classes.confusion_fit import (
    ConfusionFit,
    fit_confusion,
    proven_slips,
    softmax,
    with_models,
)
from streamer.core.kinds.classes.confusion_live import ConfusionSettings, ConfusionTables, Habits
from streamer.core.kinds.classes.confusion_steps import judge_by_peers
from streamer.core.kinds.classes.habits import NO_CLASS
from streamer.core.kinds.classes.pattern import Pattern
from streamer.core.kinds.classes.shares import Opinions, opinions_of, votes_by_class
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.optional import CellVotes, GradedModel, TabledModel
from streamer.core.kinds.skill import Ballot, Skill
from streamer.core.kinds.spam_pattern import spam_pattern_of
from streamer.methods.diagnostics import random_sep, uniform_sep

MAX_MATRIX_CLASSES = 20

# The arrays that have a row for each skill: their type, axes of classes, and first value.
_BY_SKILL = {
    "counts": (np.float64, 2, 0),
    "frozen": (np.float64, 2, 0),  # the part of the counts from votes that refits no longer cover
    "logs": (np.float64, 2, 0),
    "slips": (np.bool_, 2, 0),
    "reading": (np.intp, 1, 0),
    "given": (np.float64, 1, 0),
    "successors": (np.int8, 2, NO_CLASS),
}


class _Stored(Struct):
    """The model as plain values."""

    slots: int
    prior: list[float]
    base: list[list[float]]
    typical: list[list[float]]
    pooled: list[list[float]]
    habits: dict[str, bytes]
    arrays: dict[str, bytes]


class ConfusionModel(TabledModel, GradedModel):
    """See `Model` for what each method promises."""

    book: ClassBook
    tables: ConfusionTables

    def __init__(
        self, book: ClassBook, crowd: CrowdParameters, tolerance: float | None, state: Any
    ) -> None:
        self.book, self.crowd, self.ordered = book, crowd, book.scale == "ordinal"
        self.has_score = self.ordered
        self._order = [*book.order(), *range(len(book.names), 2)]
        self._size = size = len(self._order)
        self._pattern = Pattern(self._order, self.ordered)
        self._habits, self._settings = Habits(), ConfusionSettings()
        stored = None if state is None else msgspec.convert(state, _Stored)
        self._slots = stored.slots if stored else 0
        self._habits.reserve(self._slots)
        self._arrays = self._blank_arrays()
        if stored:
            self._load(stored)
        if stored and len(stored.prior) == size:
            crowd_ = stored.prior, stored.base, stored.typical, stored.pooled
            self._set_crowd(*map(np.array, crowd_))
        else:
            self._set_crowd(np.full(size, 1 / size), *[self._pattern.start] * 3)

    @property
    def live(self) -> ConfusionTables:
        self._settings.subjective = self.crowd.subjective  # the policy may have changed
        return self.tables

    def state(self) -> _Stored:
        slots, crowd = self._slots, (self._prior, self._base, self._typical, self._opinions.pooled)
        arrays = {name: array[:slots].tobytes() for name, array in self._arrays.items()}
        prior, base, typical, pooled = (each.tolist() for each in crowd)
        return _Stored(slots, prior, base, typical, pooled, self._habits.dump(0, slots), arrays)

    def forget(self, skill: Skill) -> None:
        self._slots = max(self._slots, skill.slot + 1)
        if self._habits.reserve(self._slots):
            old, self._arrays = self._arrays, self._blank_arrays()
            for name, array in old.items():
                self._arrays[name][: len(array)] = array
            self._link()
        self._habits.clear(skill.slot)
        for name, (_, _, first) in _BY_SKILL.items():
            self._arrays[name][skill.slot] = first

    def hand_on(self, old: Skill, new: Skill) -> None:
        for array in (self._habits.rows, self.tables.given, self.tables.successors):
            array[new.slot] = array[old.slot]

    def answer_of(self, value: float) -> Answer:
        return Answer(int(value), self.book.numbers[int(value)])

    def spell(self, value: float) -> str:
        return self.book.names[int(value)]

    def interval(self, value: float, margin: float) -> tuple[float, float] | tuple[None, None]:
        if not self.ordered:
            return None, None
        low, high = self.book.numbers[self._order[0]], max(self.book.numbers)
        return round(max(value - margin, low), 3), round(min(value + margin, high), 3)

    def review(self, skills: Sequence[Skill]) -> None:
        slots, tables = _slots_of(skills), self.tables
        tables.logs[slots] = np.log(self._matrices(skills)).transpose(0, 2, 1)
        tables.slips[slots] = proven_slips(tables.counts[slots]).transpose(0, 2, 1)
        tables.reading[slots] = np.arange(self._size)
        for skill in skills:
            if skill.permutation:
                skill.permutation += range(len(skill.permutation), self._size)
                tables.reading[skill.slot] = skill.permutation

    def refit(self, window: Window) -> Fit:
        slots, frozen = _slots_of(window.skills), self._arrays["frozen"]
        fitted = fit_confusion(window, self._pattern, frozen[slots], self._matrices(window.skills))
        self.tables.counts[slots] = fitted.counts
        frozen[slots] += fitted.leaving
        fit, counts = self._decide_all(window, fitted), fitted.counts[~window.left_out]
        self.crowd.learns_gold = fitted.set_aside is None or not fitted.set_aside.any()
        pooled = self._pattern.pooled(counts, fitted.base)
        self._set_crowd(fitted.prior, fitted.base, self._pattern.typical(counts), pooled)
        self._judge_all(window, fitted, fit)
        if self.ordered or self.crowd.subjective:
            self._add_opinions(window, fit)
        is_peer = window.is_peer
        cell, code, rank = window.cell[is_peer], window.code[is_peer], self._pattern.rank
        fit.agreement = (
            ordered_agreement(cell, rank[code]) if self.ordered else class_agreement(cell, code)
        )
        return fit

    def _decide_all(self, window: Window, fitted: ConfusionFit) -> Fit:
        """Calibrate, and return each cell's likeliest classes. The votes are not yet judged."""
        voices, evidence = window.voices, with_models(window, fitted)
        posterior, cells = softmax(evidence), np.arange(window.cells)
        ranking = evidence * (voices > 0) - 1e-9 * self._pattern.rank[:, None]
        np.add.at(ranking, (window.code[~window.is_counted], window.cell[~window.is_counted]), 1e-6)
        ranking = ranking[: max(len(self.book.names), 1)]
        best = ranking.argmax(axis=0)
        ranking[best, cells] = -np.inf
        second = ranking.argmax(axis=0)
        rest = (posterior * (np.arange(self._size)[:, None] != best)).sum(axis=0)
        against = rest / (posterior[best, cells] + 1e-300)
        prior = fitted.prior[second] / fitted.prior[best]
        at = np.flatnonzero(~np.isnan(window.gold) & (voices > 0))
        right = best[at] == window.gold[at]
        calibrate(self.crowd, fitted.moments, against[at], voices[at], right, prior[at])
        confidence, none = tempered(against, self.crowd.design_effect, voices, prior), np.zeros(0)
        return Fit(
            value=best.astype(np.float64),
            confidence=confidence,
            margin=np.zeros(window.cells),
            right=none,
            certainty=none,
            typical=none,
            runner_up=np.where(second == best, np.nan, second),
            runner_up_confidence=(1 - confidence) * posterior[second, cells] / (rest + 1e-300),
            even_confidence=tempered(against, self.crowd.design_effect, voices),
            set_aside=fitted.set_aside,
        )

    def _judge_all(self, window: Window, fitted: ConfusionFit, fit: Fit) -> None:
        own, tables = window.own, self.tables
        cell, code = window.cell[:own], window.code[:own]
        for messages in fitted.messages:
            messages[:] = window.barred(messages)
        fit.certainty, fit.typical = judge_by_peers(
            (cell, _slots_of(window.skills)[window.skill[:own]], code),
            fitted.evidence - tables.log_prior[:, None],
            fitted.messages,
            cooling(self.crowd.temperature, window.peers[:own]),
            window.gold,
            (tables.log_prior, self._typical, tables.reading),
        )
        gold = window.gold[cell]
        fit.right = np.where(np.isnan(gold), softmax(fitted.evidence)[code, cell], code == gold)

    def _add_opinions(self, window: Window, fit: Fit) -> None:
        """Give grades their scores, and a subjective view what people most often say."""
        weight, by_model = window.share * window.is_counted, window.source == MODELS
        votes = votes_by_class(window.cell, window.code, weight, by_model, self._size)
        shares, leaders, grades = opinions_of(self._opinions, len(self.book.names), votes)
        if self.ordered:
            fit.score, fit.margin = grades
        if self.crowd.subjective:
            assert fit.runner_up is not None and fit.runner_up_confidence is not None
            at = np.flatnonzero(window.voices)
            best, second = leaders[:, at]
            fit.value[at], fit.runner_up[at] = best, np.where(second < 0, np.nan, second)
            fit.confidence[at] = shares[at, best]
            fit.runner_up_confidence[at] = shares[at, second] * (second >= 0)

    def soft_labels(self, votes: CellVotes) -> tuple[Floats, Floats]:
        known, logs, cell = len(self.book.names), self.tables.logs, votes.cell
        evidence = self.tables.log_prior[:known, None] + np.array(
            [sums(cell, votes.weight * logs[votes.slot, votes.code, t]) for t in range(known)]
        )
        counts = votes_by_class(cell, votes.code, votes.weight, votes.by_model, self._size)
        return evidence.T, opinions_of(self._opinions, known, counts)[0][:, :known]

    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        ballots, starts = cases.ballots, cases.ends[:-1]
        share = ballots["share"].copy()
        share[starts] = 0
        logs = share[:, None] * self.tables.logs[ballots["slot"], ballots["code"]]
        logs = np.add.reduceat(logs, starts).T
        likelihood = softmax(logs * cooling(self.crowd.temperature, np.add.reduceat(share, starts)))
        golden = ~np.isnan(cases.gold)
        likelihood[:, golden] = np.arange(self._size)[:, None] == cases.gold[golden]
        codes = cases.own["code"].astype(np.intp)
        reading = skill.permutation or [*range(self._size)]
        return alternatives_for(
            likelihood.T, codes, reading, since, self._prior, self._typical, self._pattern
        )

    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        return spam_pattern_of(self, outcomes, self._in_order(outcomes))

    def bias_of(self, skill: Skill) -> Bias | None:
        known = skill.bias is not None
        counts = self.tables.counts[skill.slot]
        names = self.book.names
        if len(names) < 2 or not (
            known or class_bias.may_be_biased(counts.ravel().tolist(), self._pattern)
        ):
            return None
        return class_bias.bias_in(counts, self._typical, self._pattern, names, known)

    def relative(self, skill: Skill) -> tuple[float, float]:
        return class_bias.relative(self.tables.counts[skill.slot], self._base, self._pattern)

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        counts = self.tables.counts
        total = counts[eras[0].slot] if len(eras) == 1 else counts[_slots_of(eras)].sum(axis=0)
        fields = class_bias.describe(total.ravel().tolist(), self._pattern, self.book)
        if recent := self._in_order(recent):
            fields["random_sep"] = random_sep(recent, self.book.scale)
            fields["uniform_sep"] = uniform_sep(recent, self.book.scale)
        return fields

    def weight(self, ballot: Ballot) -> float:
        if self.crowd.subjective:
            return ballot.share
        own = _lift(self.tables.logs[ballot.skill.slot, ballot.code])
        return ballot.share * own / max(_lift(np.log(self._typical[:, ballot.code])), 1e-3)

    def confusion(self) -> dict[str, dict[str, float]]:
        names, order, chances = self.book.names, self.book.order(), self._typical.round(3).tolist()
        return {names[t]: {names[label]: chances[t][label] for label in order} for t in order}

    def _in_order(self, outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
        """Return outcomes with each ordinal class as its rank."""
        if not self.ordered:
            return outcomes
        rank = self._pattern.rank.tolist()
        return [(rank[int(label)], rank[int(other)]) for label, other in outcomes]

    def _matrices(self, skills: Sequence[Skill]) -> Floats:
        hints = np.array([(skill.skill_hint, skill.bias_hint) for skill in skills])
        return self._pattern.matrices(self.tables.counts[_slots_of(skills)], self._base, hints)

    def _blank_arrays(self) -> dict[str, Any]:
        room, size = len(self._habits.rows), self._size
        return {
            name: np.full((room, *[size] * axes), first, kind)
            for name, (kind, axes, first) in _BY_SKILL.items()
        }

    def _load(self, stored: _Stored) -> None:
        """Take back the skills' rows, which may be from before a class was found."""
        self._habits.load(stored.habits)
        size = len(stored.prior)
        for name, (kind, axes, _) in _BY_SKILL.items():
            old: Any = np.frombuffer(stored.arrays[name], kind).reshape(-1, *[size] * axes)
            self._arrays[name][tuple(map(slice, old.shape))] = old

    def _set_crowd(self, prior: Floats, base: Floats, typical: Floats, pooled: Floats) -> None:
        self._opinions = Opinions.of(prior, pooled, self.book.numbers)
        self._prior, self._base, self._typical = prior, base, typical
        crowd, settings = self.crowd, self._settings
        crowd.accuracy, crowd.chance = float(prior @ typical.diagonal()), 1 / self._size
        crowd.gain = gain_of(crowd.accuracy, self._size)
        settings.known, settings.accuracy = len(self.book.names), crowd.accuracy
        settings.temperature, settings.design_effect = crowd.temperature, crowd.design_effect
        settings.learns_gold, settings.ordered = crowd.learns_gold, self.ordered
        self._link()

    def _link(self) -> None:
        self.tables = ConfusionTables(
            **{name: array for name, array in self._arrays.items() if name != "frozen"},
            habits=self._habits.rows,
            settings=self._settings.record,
            log_prior=np.log(self._prior),
            commonness=self._prior @ self._typical,
            typical=np.ascontiguousarray(self._typical.T),
            opinions=self._opinions,
            votes=np.zeros(self._size),
            shares=np.zeros(self._size),
            order=np.array(self._order),
            evidence=np.zeros((MAX_GROUPS, self._size)),
            whole=np.zeros(self._size),
            posterior=np.zeros(self._size),
            by_people=np.zeros(self._size),
            others=np.zeros(self._size),
        )


def _slots_of(skills: Sequence[Skill]) -> Ints:
    return np.array([skill.slot for skill in skills], dtype=np.intp)


def _lift(logs: Floats) -> float:
    """Return how far a label favours one truth over the rest, in log odds."""
    return float((logs.max() - logs.mean()) * len(logs) / (len(logs) - 1))
