"""The model for pairs. A value is the code of the winner, or of a tie. `steps` has the formulas."""

from collections.abc import Sequence
from math import exp, log, nan, sqrt
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field

from streamer.arrays import Floats, Ints, Records
from streamer.core.compiled import unchecked
from streamer.core.kinds.agreement import class_agreement
from streamer.core.kinds.alternatives import OWN, Alternative, Alternatives, Cases, Mix, SpamPattern
from streamer.core.kinds.base import CrowdParameters, Model, Outcome
from streamer.core.kinds.cells import (
    fit_of,
    judge_cases,
    of_cases,
    of_one_cell,
    of_window,
    weigh_cells,
)
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.fitting import Fit, Window, typical_accuracy
from streamer.core.kinds.optional import (
    Bias,
    DescribesWorkers,
    FindsBias,
    ListsChances,
    ReducesToClasses,
)
from streamer.core.kinds.pairs import steps
from streamer.core.kinds.pairs.codebook import FIRST, SECOND, TIE, TIE_CODE, PairBook
from streamer.core.kinds.pairs.fit import due_of_first, fit_pairs, follow_settings, gain_of
from streamer.core.kinds.pairs.steps import (
    DECIDED,
    STATES,
    ComparerRows,
    Gaussians,
    PairSettings,
    PairTables,
)
from streamer.core.kinds.skill import Ballot, Skill, StoredRows
from streamer.core.ledger.table import Table

_Z95, _Z_BIAS, _Z_TO_STAY = 1.96, 3.5, 2.0
_LARGE_BIAS = 0.1  # of the votes, beyond those due to that side
_ALWAYS = 0.97  # one side this often is no bias, but spam
_MOSTLY = 0.85
_MOST_TIES = 0.7  # the share of pairs that someone who attends may call ties, whatever peers do
_CORRELATION = 0.03  # a pair that stays doubtful is a close one, so each vote adds a little less
_SIDES = ("the left one", "the right one", "'tie'")
_attention_of = unchecked(steps.attention_of)


class _Stored(Struct):
    workers: StoredRows = field(default_factory=StoredRows)
    settings: dict[str, bytes] = {}
    tables: list[dict[str, bytes]] = []


class PairModel(Model, FindsBias, DescribesWorkers, ListsChances, ReducesToClasses):
    """See `Model` for what each method promises."""

    book: PairBook
    workers: ComparerRows
    by_number = True
    refit_growth = 0.3

    def __init__(
        self, book: PairBook, crowd: CrowdParameters, tolerance: float | None, state: Any
    ) -> None:
        stored = _Stored() if state is None else msgspec.convert(state, _Stored)
        self.book, self.crowd, self.workers = book, crowd, ComparerRows(stored.workers)
        self._strengths, self._frozen, self._messages = Gaussians(), Gaussians(), Gaussians()
        self._settings = PairSettings()
        self._settings.load(stored.settings)
        for table, columns in zip(self._reserve(), stored.tables, strict=False):
            table.load(columns)
        self._derived = np.zeros((2, 3, STATES)), np.zeros(STATES, np.intp)
        self._scratch = *np.zeros((3, STATES)), np.zeros(3), np.zeros((2, 3))
        follow_settings(self.live)

    @property
    def live(self) -> PairTables:
        """The tables, with room for all that the codebook has. They are good until it grows."""
        self._reserve()
        rows = self.workers.rows, self._strengths.rows, self._messages.rows
        settings = self._current_settings().record
        return PairTables(self.book.table, *rows, settings, *self._derived, *self._scratch)

    def _current_settings(self) -> PairSettings:
        settings = self._settings
        settings.accuracy, settings.subjective = self.crowd.accuracy, self.crowd.subjective
        return settings

    def _reserve(self) -> dict[Table, int]:
        """Make room for the codebook's members and pairs. Return each table's rows in use."""
        members, pairs = len(self.book.names), self.book.pairs
        sizes: dict[Table, int] = {self._strengths: members, self._frozen: members}
        sizes[self._messages] = 2 * pairs
        for table, size in sizes.items():
            table.reserve(size)
        return sizes

    def state(self) -> _Stored:
        tables = [table.dump(0, size) for table, size in self._reserve().items()]
        return _Stored(self.workers.stored(), self._current_settings().dump(), tables)

    def review(self, skills: Sequence[Skill]) -> None:
        for skill in skills:
            self.workers.odds_hint[skill.slot] = exp(skill.skill_hint)

    def refit(self, window: Window) -> Fit:
        tables, cells, crowd = self.live, of_window(window), self.crowd
        is_typical = fit_pairs(tables, self._frozen.rows[: len(self.book.names)], cells, window)
        fit = fit_of(window, cells, weigh_cells(tables, cells))
        crowd.accuracy = typical_accuracy(window, fit, is_typical)
        crowd.chance = min(0.5, crowd.accuracy)
        crowd.gain, crowd.correlation = gain_of(tables, cells), _CORRELATION
        cell, choices = window.cell[window.is_peer], tables.choices[window.code[window.is_peer]]
        fit.agreement = class_agreement(cell, _as_first_shown(cell, choices))
        fit.blind_guess = np.bincount(tables.choices["side"][window.code]).max() / len(window.code)
        return fit

    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        own, settings = judge_cases(self.live, cases), self._settings
        due = due_of_first(self.live, of_cases(cases))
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

    def bias_of(self, skill: Skill) -> Bias | None:
        decided, left, due = self.workers.counts[skill.slot, DECIDED:].tolist()
        z, size = (_Z_TO_STAY, 0.7) if skill.bias else (_Z_BIAS, 1.0)
        least = max(size * _LARGE_BIAS * decided, z * sqrt(decided * 0.16), 4)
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
        counts = self.workers.counts[[era.slot for era in eras], DECIDED:]
        decided, left, due = counts.sum(axis=0).tolist()
        if decided < 2:
            return {}
        offset, margin = (left - due) / decided, _Z95 * 0.5 / sqrt(decided)
        return {"offset": offset, "offset_low": offset - margin, "offset_high": offset + margin}

    def weight(self, skill: Skill, code: int) -> float:
        own, usual = self._attention(skill), self._settings.attention
        return log((1 + own) / (1 - own)) / log((1 + usual) / (1 - usual))

    def chances(self, ballots: Sequence[Ballot]) -> dict[str, float]:
        weigh_cells(tables := self.live, of_one_cell(ballots))
        choice = tables.choices[ballots[0].code]
        names = (self.book.names[code] for code in (choice["first"], choice["second"], TIE_CODE))
        found = zip(names, tables.outcomes.tolist(), strict=True)
        return dict(sorted(found, key=lambda each: -each[1]))

    def _attention(self, skill: Skill) -> float:
        return _attention_of(self._settings.record, self.workers.rows[skill.slot])


def _as_first_shown(cell: Ints, choices: Records) -> Ints:
    """Return each vote's side, had its pair been shown as it was to the cell's first worker."""
    left = np.zeros(cell.max(initial=0) + 1, np.intp)
    left[cell[::-1]] = choices["left"][::-1]
    turned = (choices["left"] != left[cell]) & (choices["side"] != TIE)
    sides: Ints = (choices["side"] ^ turned).astype(np.intp)
    return sides
