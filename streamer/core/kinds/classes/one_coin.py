"""The model for many classes: one number for each worker.

A worker knows the answer with some chance, and otherwise draws a class as the crowd's guesses
fall. Work and memory then follow the votes, not the classes.

Wrong answers gather on an item's look-alikes. So once a class has a vote there, its chance of being
drawn is its `reach`: at least the measured rate at which two wrong answers are the same.
"""

from collections.abc import Sequence
from math import log, log1p
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from streamer.core.api.limits import MAX_CLASSES
from streamer.core.kinds.agreement import class_agreement
from streamer.core.kinds.alternatives import OWN, Alternative, Alternatives, Cases, SpamPattern
from streamer.core.kinds.ballots import Ballots
from streamer.core.kinds.base import Answer, CrowdParameters, Model, Outcome
from streamer.core.kinds.classes import one_coin_live
from streamer.core.kinds.classes.codebook import ClassBook
from streamer.core.kinds.classes.confusion_fit import MIX_PRIOR
from streamer.core.kinds.classes.one_coin_fit import Spread, fit_one_coin, odds_of_knowing
from streamer.core.kinds.classes.one_coin_live import (
    EVERYONE,
    HABITS,
    ClassRows,
    OneCoinSettings,
    OneCoinTables,
    SkillRows,
)
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.skill import Ballot, Skill
from streamer.core.kinds.spam_pattern import spam_pattern_of
from streamer.methods.diagnostics import random_sep, uniform_sep


class _State(Struct):
    spread: Spread
    slots: int
    workers: dict[str, bytes]


class OneCoinModel(Model):
    """See `Model` for what each method promises."""

    book: ClassBook

    def __init__(
        self, book: ClassBook, crowd: CrowdParameters, tolerance: float | None, state: Any
    ) -> None:
        self.book, self.crowd = book, crowd
        stored = _State(Spread(), 0, {}) if state is None else msgspec.convert(state, _State)
        self._workers, self._classes, self._settings = SkillRows(), ClassRows(), OneCoinSettings()
        self._workers.reserve(stored.slots)
        self._spread, self._slots = stored.spread, self._workers.load(stored.workers)
        self._scratch = np.zeros(MAX_CLASSES + 1, np.intp), np.zeros(MAX_CLASSES + 1)

    @property
    def live(self) -> OneCoinTables:
        if self._settings.size != len(self.book.names):
            self._show_classes()
        return OneCoinTables(
            self._workers.rows, self._classes.rows, self._settings.record, *self._scratch
        )

    def _show_classes(self) -> None:
        """Copy the last fit for compiled code. A class that was found since is an average one."""
        settings = self._settings
        spread = self._spread
        crowd = self.crowd
        size = len(self.book.names)
        self._classes.reserve(size)
        classes, fitted = self._classes.rows[:size], len(spread.shares)
        classes["share"] = classes["guess"] = 1 / size
        classes["share"][:fitted], classes["guess"][:fitted] = spread.shares, spread.guesses
        classes["rank"] = np.argsort(self.book.order())
        settings.size, settings.alike, settings.accuracy = size, spread.alike, crowd.accuracy
        settings.temperature, settings.design_effect = crowd.temperature, crowd.design_effect

    def state(self) -> _State:
        return _State(self._spread, self._slots, self._workers.dump(0, self._slots))

    def forget(self, skill: Skill) -> None:
        self._slots = max(self._slots, skill.slot + 1)
        self._workers.reserve(self._slots)
        self._workers.clear(skill.slot)

    def hand_on(self, old: Skill, new: Skill) -> None:
        for habit in HABITS:
            self._workers.rows[habit][new.slot] = self._workers.rows[habit][old.slot]

    def review(self, skills: Sequence[Skill]) -> None:
        slots, hints = np.array([(skill.slot, skill.skill_hint) for skill in skills]).T
        counts = self._workers.counts[slots := slots.astype(np.intp)].T
        self._workers.rows["odds"][slots] = odds_of_knowing(
            counts, self.crowd, self.crowd.accuracy, hints
        )

    def refit(self, window: Window) -> Fit:
        slots, workers = [skill.slot for skill in window.skills], self._workers
        found = fit_one_coin(window, self.book.order(), workers.frozen[slots].T, self.crowd)
        fit, self._spread, workers.counts[slots], workers.frozen[slots] = found
        self._show_classes()
        is_peer = window.is_peer
        fit.agreement = class_agreement(window.cell[is_peer], window.code[is_peer])
        return fit

    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        found, codes = np.zeros((2, len(cases))), cases.own["code"]
        one_coin_live.judge_cases(self.live, cases.ballots, cases.ends, found)
        by_peers, classes = np.isnan(cases.gold), self._classes.rows[codes]
        chances = np.where(by_peers, found[0], codes == cases.gold)
        consensus = np.where(by_peers, found[1], cases.gold)
        # A worker's habits learn that a batch is mostly one class, so the peers must be allowed to.
        met = (codes[:, None] == consensus[since:]).sum(axis=1) - (codes == consensus)
        lift = np.maximum(met / (len(codes) - since + MIX_PRIOR) / classes["share"], 1)
        chances, accuracy = chances * lift / (chances * lift + 1 - chances), self.crowd.accuracy
        by_name = {
            name: Alternative(knows * chances + (1 - knows) * classes["guess"])
            for name, knows in ((OWN, accuracy), ("expert", (accuracy + 3) / 4))
        }
        flat = np.full(len(codes), 1 / len(self.book.names))
        return Alternatives(by_name, flat, consensus, consensus == codes)

    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        return spam_pattern_of(self, outcomes, outcomes)

    def relative(self, skill: Skill) -> tuple[float, float]:
        usual = self.crowd.accuracy
        odds = float(odds_of_knowing(self._workers.counts[skill.slot], self.crowd, usual, 0.0))
        return log(odds * (1 - usual) / usual), 0.0

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        if not recent:
            return {}
        return {
            "random_sep": random_sep(recent, "nominal"),
            "uniform_sep": uniform_sep(recent, "nominal"),
        }

    def weight(self, ballot: Ballot) -> float:
        reach = max(float(self.live.classes["guess"][ballot.code]), self._spread.alike)
        own, usual = self._workers.odds[ballot.skill.slot], self.crowd.accuracy
        return ballot.share * log1p(own / reach) / log1p(usual / (1 - usual) / reach)

    def chances(self, ballots: Sequence[Ballot]) -> dict[str, float]:
        rows, tables = np.zeros(len(ballots), Ballots.blank.dtype), self.live
        for row, ballot in zip(rows, ballots, strict=True):
            row["slot"], row["code"], row["share"] = ballot.skill.slot, ballot.code, ballot.share
            row["counted"] = ballot.counted
        count = one_coin_live.believe(tables, rows, 0, len(rows), EVERYONE, 1.0)[0]
        found = zip(tables.codes[:count].tolist(), tables.chances[:count].tolist(), strict=True)
        return {self.spell(code): chance for code, chance in found} or {
            self.spell(ballots[0].code): 0.0
        }
