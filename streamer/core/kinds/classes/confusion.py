"""The model for up to twenty classes: a confusion matrix for each worker.

`confusion_live` weighs each label, `confusion_fit` refits, and `confusion_alternatives`
serves the ban test.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from streamer.arrays import Floats, Ints
from streamer.core.kinds.accusation import accusation
from streamer.core.kinds.agreement import class_agreement, ordered_agreement
from streamer.core.kinds.ballots import INDEPENDENT, MAX_GROUPS, MODELS, Ballots
from streamer.core.kinds.base import (
    Alternatives,
    Answer,
    Bias,
    Cases,
    Crowd,
    Fit,
    Model,
    Outcome,
    SpamPattern,
    Verdict,
    Window,
)
from streamer.core.kinds.classes import class_bias, confusion_live
from streamer.core.kinds.classes.calibration import calibrate, cooling, gain_of, tempered
from streamer.core.kinds.classes.codebook import ClassBook
from streamer.core.kinds.classes.confusion_alternatives import alternatives_for
from streamer.core.kinds.classes.confusion_fit import (
    fit_confusion,
    proven_slips,
    softmax,
    with_models,
)
from streamer.core.kinds.classes.confusion_live import Habits, Settings, Tables
from streamer.core.kinds.classes.habits import NO_CLASS
from streamer.core.kinds.classes.pattern import Pattern
from streamer.core.kinds.skill import Ballot, Skill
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


class Stored(Struct):
    """The model as plain values."""

    slots: int
    prior: list[float]
    base: list[list[float]]
    typical: list[list[float]]
    habits: dict[str, bytes]
    arrays: dict[str, bytes]


class ConfusionModel(Model):
    """See `Model` for what each method promises."""

    book: ClassBook
    tables: Tables
    has_class_tables = True

    def __init__(self, book: ClassBook, crowd: Crowd, tolerance: float | None, state: Any) -> None:
        self.book, self.crowd, self.ordered = book, crowd, book.scale == "ordinal"
        self._order = [*book.order(), *range(len(book.names), 2)]
        self._size = size = len(self._order)
        self._pattern = Pattern(self._order, self.ordered)
        self._habits, self._settings = Habits(), Settings()
        stored = None if state is None else msgspec.convert(state, Stored)
        self._slots = stored.slots if stored else 0
        self._habits.reserve(self._slots)
        self._arrays = self._blank_arrays()
        if stored:
            self._load(stored)
        if stored and len(stored.prior) == size:
            self._set_crowd(*map(np.array, (stored.prior, stored.base, stored.typical)))
        else:
            self._set_crowd(np.full(size, 1 / size), self._pattern.start, self._pattern.start)

    def state(self) -> Stored:
        slots, crowd = self._slots, (self._prior, self._base, self._typical)
        arrays = {name: array[:slots].tobytes() for name, array in self._arrays.items()}
        prior, base, typical = (each.tolist() for each in crowd)
        return Stored(slots, prior, base, typical, self._habits.dump(0, slots), arrays)

    def forget(self, skill: Skill) -> None:
        skill.learned, self._slots = None, max(self._slots, skill.slot + 1)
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

    def decide(self, ballots: Sequence[Ballot]) -> Verdict:
        rows, voices = self._believe(ballots).rows, _voices(ballots)
        best, confidence, *second = confusion_live.decide(self.tables, rows, len(ballots), voices)
        return Verdict(best, confidence, 0.0, *second)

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
        own, size, slots = window.own, self._size, _slots_of(window.skills)
        frozen = self._arrays["frozen"]
        fitted = fit_confusion(window, self._pattern, frozen[slots], self._matrices(window.skills))
        self.tables.counts[slots] = fitted.counts
        frozen[slots] += fitted.leaving
        typical = self._pattern.typical(fitted.counts[~window.left_out])

        standing = window.voices
        evidence = with_models(window, fitted)
        posterior, cells = softmax(evidence), np.arange(window.cells)
        ranking = evidence * (standing > 0) - 1e-9 * self._pattern.rank[:, None]
        np.add.at(ranking, (window.code[~window.is_counted], window.cell[~window.is_counted]), 1e-6)
        ranking = ranking[: max(len(self.book.names), 1)]
        best = ranking.argmax(axis=0)
        ranking[best, cells] = -np.inf
        second = ranking.argmax(axis=0)
        rest = (posterior * (np.arange(size)[:, None] != best)).sum(axis=0)
        against = rest / (posterior[best, cells] + 1e-300)
        tested = ~np.isnan(window.gold) & (standing > 0)
        results = best[tested] == window.gold[tested]
        prior = fitted.prior[second] / fitted.prior[best]
        calibrate(
            self.crowd, fitted.moments, against[tested], standing[tested], results, prior[tested]
        )
        self.crowd.learns_gold = fitted.set_aside is None or not fitted.set_aside.any()
        self._set_crowd(fitted.prior, fitted.base, typical)
        confidence = tempered(against, self.crowd.design_effect, standing, prior)

        cell, code = window.cell[:own], window.code[:own]
        others = fitted.evidence.take(cell, axis=1)
        for row, messages in zip(others, fitted.messages, strict=True):
            row -= window.barred(messages)
        others -= self.tables.log_prior[:, None]
        others *= cooling(self.crowd.temperature, window.peers[:own])
        others += self.tables.log_prior[:, None]
        others = softmax(others)
        right = (posterior if fitted.by_models is None else softmax(fitted.evidence))[code, cell]
        golden = np.flatnonzero(~np.isnan(window.gold[cell]))
        others[:, golden] = np.eye(size)[:, window.gold[cell[golden]].astype(np.intp)]
        right[golden] = others[code[golden], golden]
        by_label = typical[self.tables.reading[slots]].transpose(1, 0, 2).reshape(size, -1)
        chances = by_label.take(window.skill[:own] * size + code, axis=1)
        heard = window.is_counted & ~window.is_model
        votes = window.cell[heard], window.code[heard]
        return Fit(
            value=best.astype(np.float64),
            confidence=confidence,
            margin=np.zeros(window.cells),
            right=right,
            certainty=(others.max(axis=0) * size - 1) / (size - 1),
            typical=np.multiply(others, chances, out=chances).sum(axis=0),
            agreement=ordered_agreement(votes[0], self._pattern.rank[votes[1]])
            if self.ordered
            else class_agreement(*votes),
            runner_up=np.where(second == best, np.nan, second),
            runner_up_confidence=(1 - confidence) * posterior[second, cells] / (rest + 1e-300),
            set_aside=fitted.set_aside,
        )

    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        ballots, starts = cases.ballots, cases.ends[:-1]
        share = ballots["share"].copy()
        share[starts] = 0
        logs = share[:, None] * self.tables.logs[ballots["slot"], ballots["code"]]
        logs = np.add.reduceat(logs, starts).T
        likelihood = softmax(logs * cooling(self.crowd.temperature, np.add.reduceat(share, starts)))
        golden = ~np.isnan(cases.gold)
        likelihood[:, golden] = np.arange(self._size)[:, None] == cases.gold[golden]
        codes, reading = (
            cases.own["code"].astype(np.intp),
            skill.permutation or [*range(self._size)],
        )
        return alternatives_for(
            likelihood.T, codes, reading, since, self._prior, self._typical, self._pattern
        )

    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        return accusation(self, outcomes, self._in_order(outcomes))

    def bias_of(self, skill: Skill) -> Bias | None:
        known, counts, names = (
            skill.bias is not None,
            self.tables.counts[skill.slot],
            self.book.names,
        )
        if len(names) < 2 or not (
            known or class_bias.may_be_biased(counts.ravel().tolist(), self._pattern)
        ):
            return None
        return class_bias.lean(counts, self._typical, self._pattern, names, known)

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
        own = _lift(self.tables.logs[ballot.skill.slot, ballot.code])
        return ballot.share * own / max(_lift(np.log(self._typical[:, ballot.code])), 1e-3)

    def chances(self, ballots: Sequence[Ballot]) -> dict[str, float]:
        verdict, found = self.decide(ballots), self.tables.posterior[: len(self.book.names)].copy()
        found[int(verdict.value)] = 0
        found *= (1 - verdict.confidence) / (found.sum() + 1e-300)
        found[int(verdict.value)] = verdict.confidence
        return dict(zip(self.book.names, found.tolist(), strict=True))

    def confusion(self) -> dict[str, dict[str, float]]:
        names, order, chances = self.book.names, self.book.order(), self._typical.round(3).tolist()
        return {names[t]: {names[label]: chances[t][label] for label in order} for t in order}

    def _in_order(self, outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
        """Return outcomes with each ordinal class as its rank."""
        if not self.ordered:
            return outcomes
        rank = self._pattern.rank.tolist()
        return [(rank[int(label)], rank[int(other)]) for label, other in outcomes]

    def _believe(self, ballots: Sequence[Ballot]) -> Ballots:
        table = Ballots()
        table.reserve(len(ballots))
        for place, ballot in enumerate(ballots):
            table.slot[place], table.code[place] = ballot.skill.slot, ballot.code
            table.share[place], table.counted[place] = ballot.share, ballot.counted
            table.group[place] = MODELS if ballot.source == MODELS else INDEPENDENT
        confusion_live.believe(self.tables, table.rows, len(ballots), MAX_GROUPS)
        return table

    def _matrices(self, skills: Sequence[Skill]) -> Floats:
        hints = np.array([(skill.skill_hint, skill.bias_hint) for skill in skills])
        return self._pattern.matrices(self.tables.counts[_slots_of(skills)], self._base, hints)

    def _blank_arrays(self) -> dict[str, Any]:
        room, size = len(self._habits.rows), self._size
        return {
            name: np.full((room, *[size] * axes), first, kind)
            for name, (kind, axes, first) in _BY_SKILL.items()
        }

    def _load(self, stored: Stored) -> None:
        """Take back the skills' rows, which may be from before a class was found."""
        self._habits.load(stored.habits)
        size = len(stored.prior)
        for name, (kind, axes, _) in _BY_SKILL.items():
            old: Any = np.frombuffer(stored.arrays[name], kind).reshape(-1, *[size] * axes)
            self._arrays[name][tuple(map(slice, old.shape))] = old

    def _set_crowd(self, prior: Floats, base: Floats, typical: Floats) -> None:
        self._prior, self._base, self._typical = prior, base, typical
        crowd, settings = self.crowd, self._settings
        crowd.accuracy, crowd.chance = float(prior @ typical.diagonal()), 1 / self._size
        crowd.gain = gain_of(crowd.accuracy, self._size)
        settings.known, settings.accuracy = len(self.book.names), crowd.accuracy
        settings.temperature, settings.design_effect = crowd.temperature, crowd.design_effect
        settings.learns_gold = crowd.learns_gold
        self._link()

    def _link(self) -> None:
        self.tables = self.live = Tables(
            **{name: array for name, array in self._arrays.items() if name != "frozen"},
            habits=self._habits.rows,
            settings=self._settings.record,
            log_prior=np.log(self._prior),
            commonness=self._prior @ self._typical,
            typical=np.ascontiguousarray(self._typical.T),
            order=np.array(self._order),
            evidence=np.zeros((MAX_GROUPS, self._size)),
            whole=np.zeros(self._size),
            posterior=np.zeros(self._size),
            by_people=np.zeros(self._size),
            others=np.zeros(self._size),
        )


def _slots_of(skills: Sequence[Skill]) -> Ints:
    return np.array([skill.slot for skill in skills], dtype=np.intp)


def _voices(ballots: Sequence[Ballot]) -> int:
    """Count the independent votes and the sources."""
    sources = [ballot.source for ballot in ballots if ballot.counted]
    return sources.count(0) + len(set(sources) - {0})


def _lift(logs: Floats) -> float:
    """Return how far a label favours one truth over the rest, in log odds."""
    return float((logs.max() - logs.mean()) * len(logs) / (len(logs) - 1))
