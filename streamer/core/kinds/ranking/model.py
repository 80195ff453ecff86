"""The model for rankings. A value is a ranking's code. `steps` has the formulas."""

from collections.abc import Iterator, Sequence
from math import atanh, log
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field

from streamer.arrays import Floats, Ints, Records, sums
from streamer.core.api.fields import shown
from streamer.core.compiled import unchecked
from streamer.core.kinds.agreement import Agreement, number_agreement
from streamer.core.kinds.alternatives import OWN, Alternative, Alternatives, Cases, SpamPattern
from streamer.core.kinds.base import CellVerdict, CrowdParameters, Model, Outcome
from streamer.core.kinds.cells import fit_of, of_cases, of_one_cell, of_window, plain_verdicts
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.fitting import Fit, Window, typical_accuracy
from streamer.core.kinds.optional import Bias, FindsBias, ReducesToClasses
from streamer.core.kinds.ranking import steps
from streamer.core.kinds.ranking.codebook import RankingBook
from streamer.core.kinds.ranking.fit import fit_rankings
from streamer.core.kinds.ranking.steps import (
    TIE_PRIOR,
    MemberRows,
    RankerRows,
    RankingSettings,
    RankingTables,
)
from streamer.core.kinds.skill import Ballot, Skill, StoredRows

_HINT_SCALE = 0.3  # Fisher's z for a unit of log odds
_FIRST_TIE_RATE = 0.1  # in a worker's habits
_MOST_TIES = 0.7  # the share of steps that someone who attends may call ties, whatever peers do
_AGREES = 0.8  # of a label's pairs, for it to match in an alert
_Z_BIAS, _LARGE_BIAS = 4.0, 0.3  # the second in normal scores: about a third of a place of four
_TO_STAY = 0.6  # of those bars, for a bias that is known
_GAIN = 0.5  # on the log odds of a whole order, for each unit of precision that a vote adds
_CORRELATION = 0.2  # of errors, for the plan

_weigh_all, _chances_above = unchecked(steps.weigh_all), unchecked(steps.chances_above)
_correlation_of = unchecked(steps.correlation_of)


class _Stored(Struct):
    workers: StoredRows = field(default_factory=StoredRows)
    settings: dict[str, bytes] = {}
    strengths: bytes = b""


class RankingModel(Model, FindsBias, ReducesToClasses):
    """See `Model` for what each method promises. It is its own `live`: a consensus may be new."""

    book: RankingBook
    workers: RankerRows

    def __init__(
        self, book: RankingBook, crowd: CrowdParameters, tolerance: float | None, state: Any
    ) -> None:
        stored = _Stored() if state is None else msgspec.convert(state, _Stored)
        self.book, self.crowd, self.live = book, crowd, self
        self.workers = RankerRows(stored.workers)
        self._settings, self._members = RankingSettings(), MemberRows()
        self._settings.load(stored.settings)
        self._members.reserve(len(book.names))
        self._members.load({"strength": stored.strengths})

    def _tables(self) -> RankingTables:
        self._members.reserve(len(self.book.names))
        settings = self._settings
        settings.accuracy, settings.subjective = self.crowd.accuracy, self.crowd.subjective
        return RankingTables(
            *self.book.tables, self.workers.rows, self._members.rows, settings.record
        )

    def state(self) -> _Stored:
        strengths = self._tables().members["strength"][: len(self.book.names)].tobytes()
        return _Stored(self.workers.stored(), self._settings.dump(), strengths)

    def review(self, skills: Sequence[Skill]) -> None:
        for skill in skills:
            self.workers.hint[skill.slot] = _HINT_SCALE * skill.skill_hint

    def habit(self, slot: int, code: int, number: float) -> float:
        """See `live.habit`. With the item ignored, any order is as likely, but ties are a habit."""
        workers, (by_chance, _, length, ties) = self.workers, self.book.tables[0][code].item()
        rate = (workers.ties[slot] + TIE_PRIOR * _FIRST_TIE_RATE) / (
            workers.steps[slot] + TIE_PRIOR
        )
        workers.ties[slot] += ties
        workers.steps[slot] += length - 1
        return float(by_chance) + log(steps.tie_pattern(length, ties, rate) + 1e-300)

    def weigh(
        self, ballots: Records, count: int, groups: int, voices: int, gold: float, decide: bool
    ) -> CellVerdict:
        """See `live.weigh`."""
        ballots, starts = ballots[:count], np.array([0, count])
        confidence, codes, ends = _weigh_all(
            self._tables(), ballots, starts, np.array([gold]), True
        )
        *by_others, value = self._values(codes, ends)
        if by_others:
            ballots["consensus"][ballots["judged"]] = by_others if gold != gold else gold
        return CellVerdict(value, confidence[0])

    def _values(self, codes: Ints, ends: Ints) -> Iterator[int]:
        """Yield the orders that `steps.weigh_all` has found, adding any that are new."""
        listed, start = codes.tolist(), 0
        for end in ends.tolist():
            levels: list[tuple[int, ...]] = []
            for code in listed[start:end]:
                levels.append((code,) if code >= 0 else tuple(sorted((*levels.pop(), ~code))))
            yield self.book.code_of(tuple(levels))
            start = end

    def refit(self, window: Window) -> Fit:
        tables, cells, crowd = self._tables(), of_window(window), self.crowd
        is_typical = fit_rankings(tables, cells, window)
        cells.ballots["learn"] = False
        confidence, codes, ends = steps.weigh_all(tables, *cells, False)
        fit = fit_of(window, cells, plain_verdicts([*self._values(codes, ends)], confidence))
        crowd.accuracy = typical_accuracy(window, fit, is_typical)
        crowd.chance, crowd.correlation = min(0.5, crowd.accuracy), _CORRELATION
        crowd.gain = _GAIN * min(_precision(self._settings.typical_correlation), 2.0)
        fit.agreement = self._agreement(window.cell[window.is_peer], window.code[window.is_peer])
        fit.blind_guess = np.exp(self.book.tables[0]["by_chance"][window.code]).mean()
        return fit

    def _agreement(self, cell: Ints, code: Ints) -> Agreement | None:
        """Return alpha on the normal scores. One member of each cell follows from the rest."""
        vote, row = self.book.entries_in(code)
        entries, cell = self.book.tables[1][row], cell[vote]
        last = np.zeros(cell.max(initial=0) + 1, np.intp)
        np.maximum.at(last, cell, entries["member"])
        kept = entries["member"] < last[cell]
        units = np.unique(
            (cell * len(self.book.names) + entries["member"])[kept], return_inverse=True
        )
        return number_agreement(units[1], entries["score"][kept]) if kept.any() else None

    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        tables, cells = self._tables(), of_cases(cases)
        found = steps.weigh_all(tables, *cells, True)
        own = cells.ballots[cells.starts[:-1]]
        orders = tables.orders[own["code"]]
        rate = orders["ties"][since:].sum() / (orders["length"][since:] - 1).sum()
        with_own_ties, flat = steps.chances_with_ties(
            tables, *cells, min(max(rate, 1e-3), _MOST_TIES)
        )
        by_name = {OWN: Alternative(own["typical"].copy()), "own ties": Alternative(with_own_ties)}
        by_others = np.fromiter(self._values(*found[1:]), np.float64)[::2]
        truths = np.where(np.isnan(cells.gold), by_others, cells.gold)
        return Alternatives(by_name, flat, truths, self.similarity(own["code"], truths) >= _AGREES)

    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        orders, count = self.book.tables[0][[answer.code for answer in answers]], len(outcomes)
        given, truths = np.array(outcomes).T
        by_chance = round(float(np.exp(orders["by_chance"]).sum()))
        tied = orders["ties"].sum() / (orders["length"] - 1).sum()
        if tied > _MOST_TIES:
            sentence = f"called {tied:.0%} of the steps in the last {count:,} rankings ties."
            contrast = f"A typical worker calls {self._settings.tie_rate:.0%}."
            return SpamPattern("uniform", sentence, by_chance, contrast)
        sentence = (
            f"the last {count:,} judged rankings put {self.similarity(given, truths).mean():.0%} "
            "of their pairs in the order of gold or peers, where a shuffle gets 50%."
        )
        contrast = f"A typical worker gets about {self.crowd.accuracy:.0%}."
        return SpamPattern("random", sentence, by_chance, contrast)

    def similarity(self, values: Floats, truths: Floats) -> Floats:
        """Return the share of their common pairs that rankings order alike; a tie is half way."""
        values, truths = np.broadcast_arrays(values, truths)
        shape, values, truths = values.shape, values.ravel(), truths.ravel()
        known = np.flatnonzero(~np.isnan(values + truths))
        place, first, second = self.book.comparisons_in(values[known].astype(np.intp))
        own, true = (self.book.wins(each[known[place]], first, second) for each in (values, truths))
        alike, pairs = (
            sums(known[place], each, len(values))
            for each in (np.nan_to_num(1 - np.abs(own - true)), ~np.isnan(true))
        )
        return (alike / np.maximum(pairs, 1)).reshape(shape)

    def as_classes(self, window: Window, known: Floats) -> tuple[Ints, Floats]:
        """Take one comparison from each cell: that of its two members with the lowest codes."""
        vote, first, second = self.book.comparisons_in(window.code)
        order = np.lexsort((second, first, window.cell[vote]))
        picked = order[np.searchsorted(window.cell[vote][order], np.arange(len(known)))]
        first, second = first[picked], second[picked]
        won = self.book.wins(
            window.code.astype(np.float64), first[window.cell], second[window.cell]
        )
        outcomes = (2 * np.nan_to_num(won, nan=0.5)).astype(np.intp)
        return outcomes, 2 * self.book.wins(known, first, second)

    def bias_of(self, skill: Skill) -> Bias | None:
        own, strictness = self.workers.rows[skill.slot], _TO_STAY if skill.bias else 1.0
        if own["errors"] < strictness * _Z_BIAS or abs(own["surplus"]) < strictness * _LARGE_BIAS:
            return None
        name, times = self.book.names[own["member"]], int(own["times"])
        direction = "higher" if own["surplus"] > 0 else "lower"
        sentence = f"ranks {shown(name)} {direction} than peers do, over {times:,} rankings"
        return Bias(
            sentence, {"pattern": "member", "member": name, "direction": direction, "judged": times}
        )

    def relative(self, skill: Skill) -> tuple[float, float]:
        return (
            atanh(self._correlation(skill)) - atanh(self._settings.correlation)
        ) / _HINT_SCALE, 0.0

    def weight(self, skill: Skill, code: int) -> float:
        return _precision(self._correlation(skill)) / _precision(self._settings.correlation)

    def chances_above(self, ballots: Sequence[Ballot], winners: Ints, losers: Ints) -> Floats:
        """Return the chance that each winner belongs above its loser, in one cell."""
        table = of_one_cell(ballots).ballots
        return _chances_above(self._tables(), table, winners.copy(), losers.copy())

    def _correlation(self, skill: Skill) -> float:
        return _correlation_of(self._settings.record, self.workers.rows[skill.slot])


def _precision(correlation: float) -> float:
    return correlation**2 / (1 - correlation**2)
