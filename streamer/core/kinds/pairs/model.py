"""The model for pairs. A value is the code of the winner, or of a tie. `steps` has the formulas."""

from collections.abc import Sequence
from math import exp, log, nan, sqrt
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from streamer.arrays import Floats, Ints, Records
from streamer.core.compiled import unchecked
from streamer.core.kinds.agreement import class_agreement
from streamer.core.kinds.alternatives import OWN, Alternative, Alternatives, Cases, Mix, SpamPattern
from streamer.core.kinds.base import Answer, Bias, CrowdParameters, Model, Outcome
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.pairs import steps
from streamer.core.kinds.pairs.cells import judged_column, of_cases, of_window, table_of
from streamer.core.kinds.pairs.codebook import FIRST, SECOND, TIE, TIE_CODE, PairBook
from streamer.core.kinds.pairs.fit import (
    due_of_first,
    fit_pairs,
    follow_settings,
    gain_of,
    weigh_all,
)
from streamer.core.kinds.pairs.steps import (
    DECIDED,
    STATES,
    ComparerRows,
    Gaussians,
    PairSettings,
    PairTables,
)
from streamer.core.kinds.skill import Ballot, Skill
from streamer.core.ledger.table import Table

_Z95, _Z_BIAS, _Z_TO_STAY = 1.96, 3.5, 2.0
_LARGE_LEAN = 0.1  # of the votes, beyond those due to that side
_ALWAYS = 0.97  # one side this often is no bias, but spam
_MOSTLY = 0.85
_MOST_TIES = 0.7  # the share of pairs that someone who attends may call ties, whatever peers do
_DESIGN_EFFECT = 0.03  # a pair that stays doubtful is a close one, so each vote adds a little less
_SIDES = ("the left one", "the right one", "'tie'")
_HABITS = ("given", "successors", "context", "by_frequency", "by_pattern")
_weigh, _attention_of = unchecked(steps.weigh), unchecked(steps.attention_of)


class _Stored(Struct):
    """The tables, column by column, and how many rows of each are in use."""

    settings: dict[str, bytes]
    sizes: list[int]
    tables: list[dict[str, bytes]]


class PairModel(Model):
    """See `Model` for what each method promises."""

    book: PairBook
    by_number = True
    refit_growth = 0.3

    def __init__(
        self, book: PairBook, crowd: CrowdParameters, tolerance: float | None, state: Any
    ) -> None:
        self.book, self.crowd = book, crowd
        self._settings, self._workers, self._slots = PairSettings(), ComparerRows(), 0
        self._strengths, self._frozen, self._messages = Gaussians(), Gaussians(), Gaussians()
        if state is not None:
            stored = msgspec.convert(state, _Stored)
            self._settings.load(stored.settings)
            self._slots = stored.sizes[0]
            tables = zip(self._sizes(), stored.sizes, stored.tables, strict=True)
            for table, size, columns in tables:
                table.reserve(size)
                table.load(columns)
        self._derived = np.zeros((2, 3, STATES)), np.zeros(STATES, np.intp)
        self._scratch = *np.zeros((3, STATES)), np.zeros(3), np.zeros((2, 3))
        follow_settings(self.live)

    @property
    def live(self) -> PairTables:
        """The tables, with room for all that the codebook has. They are good until it grows."""
        self._catch_up()
        rows = self._workers.rows, self._strengths.rows, self._messages.rows
        return PairTables(
            self.book.table, *rows, self._settings.record, *self._derived, *self._scratch
        )

    def _catch_up(self) -> None:
        for table, size in self._sizes().items():
            table.reserve(size)
        settings = self._settings
        settings.accuracy, settings.subjective = self.crowd.accuracy, self.crowd.subjective

    def _sizes(self) -> dict[Table, int]:
        members = len(self.book.names)
        sizes = {self._workers: self._slots, self._strengths: members, self._frozen: members}
        return sizes | {self._messages: 2 * self.book.pairs}

    def state(self) -> _Stored:
        self._catch_up()
        sizes = self._sizes()
        tables = [table.dump(0, size) for table, size in sizes.items()]
        return _Stored(self._settings.dump(), list(sizes.values()), tables)

    def forget(self, skill: Skill) -> None:
        self._slots = max(self._slots, skill.slot + 1)
        self._workers.reserve(self._slots)
        self._workers.clear(skill.slot)

    def review(self, skills: Sequence[Skill]) -> None:
        for skill in skills:
            self._workers.odds_hint[skill.slot] = exp(skill.skill_hint)

    def hand_on(self, old: Skill, new: Skill) -> None:
        for name in _HABITS:
            column = self._workers.rows[name]
            column[[old.slot, new.slot]] = column[[new.slot, old.slot]]

    def refit(self, window: Window) -> Fit:
        tables, cells, crowd = self.live, of_window(window), self.crowd
        is_typical = fit_pairs(tables, self._frozen.rows[: len(self.book.names)], cells, window)
        judgeable = judged_column(cells, "learn", window)
        cells.ballots["learn"] = False
        verdicts = weigh_all(tables, cells)
        right, certainty, typical = (
            judged_column(cells, name, window) for name in ("right", "certainty", "typical")
        )
        counted = window.is_peer
        sure = certainty * judgeable * (counted & is_typical[window.skill])[: window.own]
        crowd.accuracy = float((sure @ right + 1.6) / (sure.sum() + 2))
        crowd.chance = min(0.5, crowd.accuracy)
        crowd.gain, crowd.design_effect = gain_of(tables, cells), _DESIGN_EFFECT
        sides = _as_first_shown(window.cell[counted], tables.choices[window.code[counted]])
        return Fit(
            value=verdicts[:, 0],
            confidence=verdicts[:, 1],
            margin=verdicts[:, 2],
            right=right,
            certainty=certainty,
            typical=typical,
            agreement=class_agreement(window.cell[counted], sides),
            runner_up=verdicts[:, 3],
            runner_up_confidence=verdicts[:, 4],
        )

    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        cells, settings = of_cases(cases), self._settings
        weigh_all(self.live, cells)
        due = due_of_first(self.live, cells)
        own = cells.ballots[cells.starts[:-1]]
        choices = self.book.table[own["code"]]
        side, turned = choices["side"], choices["left"] != choices["first"]
        due[turned] = due[turned][:, [SECOND, FIRST, TIE]]
        # Some call a tie far more often than others do, or never, and are right when they choose.
        ties = min(max((side[since:] == TIE).mean(), 1e-3), _MOST_TIES)
        chosen = (1 - ties) * (due[np.arange(len(cases)), side] + 1e-9) / (1 - due[:, TIE] + 2e-9)
        attention, flat = settings.typical_attention, settings.typical_habits[side]
        by_name = {
            OWN: Alternative(own["typical"].copy()),
            "own ties": Alternative(
                attention * np.where(side == TIE, ties, chosen) + (1 - attention) * flat
            ),
        }
        mix = Mix(attention * due + (1 - attention) * settings.typical_habits, side.astype(np.intp))
        truths = own["consensus"]
        return Alternatives(by_name, flat, truths, truths == own["number"], mix=mix)

    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        choices, count = self.book.table[[answer.code for answer in answers]], len(outcomes)
        given = np.bincount(choices["side"], minlength=3)
        truths = np.array(outcomes)[:, 1]
        due = [(truths == each).sum() for each in (choices["left"], choices["right"], TIE_CODE)]
        blind = round(float(given @ due) / count)
        contrast = f"A typical worker matches about {round(self.crowd.accuracy * count):,}."
        if given.max() < _MOSTLY * count:
            return SpamPattern("random", None, blind, contrast)
        one_side = ((choices["lefts"] == 2) | (choices["rights"] == 2)).sum()
        chosen, times = _SIDES[given.argmax()], given.max()
        if one_side >= _MOSTLY * count:
            chosen, times = "the same side in both orders", one_side
        sentence = (
            f"chose {chosen} {times:,} times in {count:,}, and "
            f"{sum(label == truth for label, truth in outcomes):,} answers match gold or peers."
        )
        return SpamPattern("uniform", sentence, blind, contrast)

    def as_classes(self, window: Window, known: Floats) -> tuple[Ints, Floats]:
        choices, first = self.book.table[window.code], np.zeros(len(known))
        first[window.cell] = choices["first"]
        outcomes = np.select(
            [known == TIE_CODE, known == first, known > 0], [TIE, FIRST, SECOND], nan
        )
        return choices["outcome"].astype(np.intp), outcomes

    def blind_guess(self, window: Window) -> float:
        return float(np.bincount(self.book.table["side"][window.code]).max() / len(window.code))

    def bias_of(self, skill: Skill) -> Bias | None:
        decided, left, due = self._workers.counts[skill.slot, DECIDED:].tolist()
        z, size = (_Z_TO_STAY, 0.7) if skill.bias else (_Z_BIAS, 1.0)
        least = max(size * _LARGE_LEAN * decided, z * sqrt(decided * 0.16), 4)
        if abs(left - due) < least or max(left, decided - left) > _ALWAYS * decided:
            return None
        side = "left" if left > due else "right"
        chosen, due = (left, due) if left > due else (decided - left, decided - due)
        sentence = (
            f"favours the {side}: chose it {chosen:,.0f} times in {decided:,.0f}, "
            f"where peers would have about {due:,.0f}"
        )
        evidence = {"direction": side, "chosen": round(chosen), "expected": round(due)}
        return Bias(sentence, {"pattern": "side", "judged": round(decided), **evidence})

    def relative(self, skill: Skill) -> tuple[float, float]:
        own, usual = self._attention(skill), self._settings.attention
        return log(own / (1 - own)) - log(usual / (1 - usual)), 0.0

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        counts = self._workers.counts[[era.slot for era in eras], DECIDED:]
        decided, left, due = counts.sum(axis=0).tolist()
        if decided < 2:
            return {}
        offset, margin = (left - due) / decided, _Z95 * 0.5 / sqrt(decided)
        return {"offset": offset, "offset_low": offset - margin, "offset_high": offset + margin}

    def weight(self, ballot: Ballot) -> float:
        if self.crowd.subjective:
            return ballot.share
        own, usual = self._attention(ballot.skill), self._settings.attention
        return ballot.share * log((1 + own) / (1 - own)) / log((1 + usual) / (1 - usual))

    def chances(self, ballots: Sequence[Ballot]) -> dict[str, float]:
        if not ballots:
            return {}
        tables = self.live
        _weigh(tables, table_of(ballots), len(ballots), 0, 0, nan, True)
        choice = tables.choices[ballots[0].code]
        names = map(self.spell, (choice["first"], choice["second"], TIE_CODE))
        found = zip(names, tables.outcomes.tolist(), strict=True)
        return dict(sorted(found, key=lambda each: -each[1]))

    def _attention(self, skill: Skill) -> float:
        return _attention_of(self._settings.record, self._workers.rows[skill.slot])


def _as_first_shown(cell: Ints, choices: Records) -> Ints:
    """Return each vote's side, had its pair been shown as it was to the cell's first worker."""
    left = np.zeros(cell.max(initial=0) + 1, np.intp)
    left[cell[::-1]] = choices["left"][::-1]
    turned = (choices["left"] != left[cell]) & (choices["side"] != TIE)
    sides: Ints = (choices["side"] ^ turned).astype(np.intp)
    return sides
