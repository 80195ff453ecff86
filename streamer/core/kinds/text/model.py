"""The model for free text. A value is the code of a text.

Each text is weighed by its worker's error rate and by how near it is to its peers (`inference`),
and the texts are merged unit by unit (`rover`).
"""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, pairwise
from math import exp, fsum, log, nan
from typing import Annotated, Any, NamedTuple
from zlib import crc32

import msgspec
import numpy as np
from msgspec import Struct, field

from streamer.arrays import Floats, Ints, Records
from streamer.core.kinds.agreement import Agreement, alpha_of_pairs, by_code, pairs_to_compare
from streamer.core.kinds.alternatives import OWN, Alternative, Alternatives, Cases, SpamPattern
from streamer.core.kinds.ballots import INDEPENDENT, NEVER
from streamer.core.kinds.base import CrowdParameters, Model, Outcome
from streamer.core.kinds.cells import of_cases, plain_verdicts
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.live import Found
from streamer.core.kinds.optional import Bias, Composite, FindsBias
from streamer.core.kinds.skill import Skill, SkillTable, StoredRows, slots_of
from streamer.core.kinds.text import descriptions
from streamer.core.kinds.text.codebook import TextBook
from streamer.core.kinds.text.inference import (
    CORRELATION,
    Cell,
    ErrorCounts,
    Reference,
    TextHyperparameters,
    TextVote,
    accuracy,
    chance_of_right,
    distance,
    weight_of,
)
from streamer.core.ledger.table import Float64, Vector

_WORKER_PRIOR = 3.0  # labels
_CROWD_PRIOR = 10.0
_RELATED = 0.3  # of the way from the distance of unrelated texts to 0
_MOST_RELATED = 0.97  # a typical worker sometimes has the wrong recording, too
_COMMON = 0.02  # of the labels
_FEWEST_MERGED = 3  # texts, of which no one decides the result


class TypistRows(SkillTable):
    """One row for each skill."""

    counts: Annotated[Vector, ("f8", len(ErrorCounts._fields))]
    frozen: Annotated[Vector, ("f8", len(ErrorCounts._fields))]  # from votes that have left refits
    hint: Float64  # the skill's, as of its last review


class _State(Struct):
    workers: StoredRows = field(default_factory=StoredRows)
    hyper: TextHyperparameters = field(default_factory=TextHyperparameters)


class _Consensus(NamedTuple):
    code: int
    keys: list[str]
    chances: list[float]  # of its units
    confidence: float


class TextModel(Model, Composite, FindsBias):
    """See `Model` and `live` for what each method promises."""

    book: TextBook
    workers: TypistRows
    refit_growth = 0.5  # a refit merges every text again, and workers are learned as they go

    def __init__(
        self, book: TextBook, crowd: CrowdParameters, tolerance: float | None, state: Any
    ) -> None:
        stored = _State() if state is None else msgspec.convert(state, _State)
        self.book, self.crowd, self.live = book, crowd, self
        self.workers, self._hyper = TypistRows(stored.workers), stored.hyper

    def state(self) -> _State:
        return _State(self.workers.stored(), self._hyper)

    def review(self, skills: Sequence[Skill]) -> None:
        for skill in skills:
            self.workers.hint[skill.slot] = skill.skill_hint

    def habit(self, slot: int, code: int, number: float) -> float:
        return 0.0  # likelihoods are relative to a text that ignores the item, whatever it says

    def weigh(
        self, ballots: Records, count: int, groups: int, voices: int, gold: float, decide: bool
    ) -> Found:
        ballots = ballots[count - 1 :: -1]
        cell = self._cell_of(ballots)
        found, asked = self._consensus(cell, with_models=True), ballots["sure"].tolist()
        if min(asked) < NEVER:
            by_people = self._consensus(cell, with_models=False) if cell.models else found
            for at, sure in enumerate(asked):
                reference = self._reference(cell, at, gold) if sure < NEVER else None
                if reference and reference.certainty >= sure:
                    self._judge(ballots[at], cell.units[at].keys, reference, gold, by_people)
        self.part_chances = [found.chances]
        return found.code, found.confidence, 0.0, nan, 0.0, nan

    def _judge(
        self, ballot: Any, keys: list[str], reference: Reference, gold: float, found: _Consensus
    ) -> None:
        ballot["judged"], ballot["certainty"] = True, reference.certainty
        ballot["right"] = _right(keys, reference, gold, found)
        ballot["leave_one_out"] = reference.accuracy_of(keys)
        ballot["expected"], ballot["typical"] = self.crowd.accuracy, self._likelihood(reference)
        ballot["consensus"] = reference.code
        if ballot["learn"]:
            self.workers.counts[ballot["slot"]] += self._counts_of(keys, reference)

    def _counts_of(self, keys: list[str], reference: Reference | None) -> ErrorCounts:
        if reference is None:
            return ErrorCounts()
        if reference.distance >= self._hyper.related_under:
            return ErrorCounts(1.0, reference.error_rate)
        longer = min(len(keys) / max(len(reference.keys), 1) - 1, 1.0) if keys else 0.0
        return ErrorCounts(1.0, reference.error_rate, 1.0, longer, longer**2)

    def _cell(self, votes: list[TextVote]) -> Cell:
        return Cell(votes, [self.book.units(vote.code) for vote in votes])

    def _cell_of(self, ballots: Records) -> Cell:
        columns = (ballots[name].tolist() for name in TextVote.__struct_fields__)
        return self._cell([*map(TextVote, *columns)])

    def _reference(self, cell: Cell, at: int, gold: float) -> Reference | None:
        if gold != gold:
            return cell.reference(at, self._hyper.related_under)
        keys = self.book.units(int(gold)).keys
        gap = distance(cell.units[at].keys, keys)
        return Reference(int(gold), keys, True, 1.0, gap, gap)

    def _error_rate(self, slot: int) -> float:
        labels, errors = self.workers.counts[slot].tolist()[:2]
        usual = self._hyper.error_rate
        prior = usual / (usual + (1 - usual) * exp(self.workers.hint[slot]))
        return float(errors + _WORKER_PRIOR * prior) / float(labels + _WORKER_PRIOR)

    def _consensus(self, cell: Cell, with_models: bool) -> _Consensus:
        if not (panel := cell.people + cell.models * with_models):  # the newest text stands in
            keys = cell.units[-1].keys
            return _Consensus(cell.votes[-1].code, keys, [0.0] * len(keys), 0.0)
        if self.crowd.subjective:
            at, share = cell.commonest(panel)
            return _Consensus(cell.votes[at].code, cell.units[at].keys, [], share)
        merged = cell.merged(panel, [self._error_rate(vote.slot) for vote in cell.votes])
        if merged.keys:
            code = self.book.code_of(merged.text)
        else:  # most wrote nothing that is compared, or no two wrote the same
            code = cell.votes[at := min(panel, key=lambda at: len(cell.units[at].keys))].code
            merged = merged._replace(chances=[0.0] * len(cell.units[at].keys))
        return _Consensus(code, merged.keys, merged.chances, chance_of_right(merged))

    def _likelihood(self, reference: Reference) -> float:
        """Return the chance that a typical worker is as related to it, over that by chance."""
        hyper = self._hyper
        typical, by_chance = hyper.related[reference.is_confirmed], hyper.related_by_chance
        if hyper.common:
            by_chance += hyper.common.get(_checksum(reference.keys), 0.0)
        by_chance = min(by_chance, typical)
        is_related = reference.distance < hyper.related_under
        return typical / by_chance if is_related else (1 - typical) / (1 - by_chance)

    def refit(self, window: Window) -> Fit:
        count, hyper = len(window.cell), TextHyperparameters()
        order = np.lexsort(((np.arange(count) - window.own) % count, window.cell))
        slot = np.array([skill.slot for skill in window.skills])[window.skill]
        columns = (window.code, slot, window.share, window.source, window.is_counted)
        votes = [*map(TextVote, *(column[order].tolist() for column in columns))]
        starts = [0, *np.bincount(window.cell).cumsum().tolist()]
        cells = [self._cell(votes[first:end]) for first, end in pairwise(starts)]
        golds, self._hyper = window.gold.tolist(), hyper
        typical = (window.is_counted & ~window.left_out[window.skill])[order]
        keys = [units.keys for cell in cells for units in cell.units]
        agreement = self._fit_chance([*compress(keys, typical)], window.cell[order][typical])
        references = [
            self._reference(cell, at, gold)
            for cell, gold in zip(cells, golds, strict=True)
            for at in range(len(cell.votes))
        ]
        self._fit_workers(window, order, [*map(self._counts_of, keys, references)])
        self._fit_crowd(
            [(k, r) for k, r in compress(zip(keys, references, strict=True), typical) if r]
        )

        is_mixed = bool(window.is_model.any())
        by_people = [self._consensus(cell, with_models=not is_mixed) for cell in cells]
        found = [
            self._consensus(cell, with_models=True) if is_mixed and cell.models else alone
            for cell, alone in zip(cells, by_people, strict=True)
        ]
        self.part_chances, judged = [each.chances for each in found], np.zeros((3, count))
        in_order = zip(order.tolist(), window.cell[order].tolist(), keys, references, strict=True)
        for vote, cell, own, reference in in_order:
            if reference:
                right = _right(own, reference, golds[cell], by_people[cell])
                judged[:, vote] = right, reference.certainty, self._likelihood(reference)
        verdicts = plain_verdicts([x.code for x in found], [x.confidence for x in found])
        fit = Fit(*verdicts, *judged[:, : window.own])
        fit.agreement = agreement
        return fit

    def _fit_chance(self, keys: list[list[str]], cell: Ints) -> Agreement | None:
        """Set how alike the texts of different items are, and return the crowd's agreement."""
        hyper, counts = self._hyper, Counter(map(_checksum, keys))
        least = max(_COMMON * len(keys), 2 * np.bincount(cell).max(initial=0))
        hyper.common = {key: n / len(keys) for key, n in counts.items() if n > least}
        if (pairs := pairs_to_compare(cell)) is None:
            return None
        first, stranger = pairs
        observed, by_chance = (
            np.array([distance(keys[a], keys[b]) for a, b in zip(first, other, strict=True)])
            for other in (first + 1, stranger)
        )
        hyper.related_under = (1 - _RELATED) * float(np.mean([1.0, *by_chance[by_chance > 0]]))
        related = np.count_nonzero((by_chance > 0) & (by_chance < hyper.related_under))
        hyper.related_by_chance = float(related + 1) / (len(by_chance) + 50)
        self.crowd.chance = min(max(float(1 - by_chance.mean()), 0.01), 0.9)
        return alpha_of_pairs(cell[first], observed, by_chance)

    def _fit_workers(self, window: Window, order: Ints, by_vote: list[ErrorCounts]) -> None:
        counts = np.empty((len(order), len(ErrorCounts._fields)))
        counts[order] = [*map(tuple, by_vote)]
        slots, workers = slots_of(window.skills), self.workers
        workers.counts[slots] = workers.frozen[slots]
        for totals, end in ((workers.counts, window.own), (workers.frozen, window.leaving)):
            np.add.at(totals, slots[window.skill[:end]], counts[:end])

    def _fit_crowd(self, judged: list[tuple[list[str], Reference]]) -> None:
        """Set what a typical worker does, from the judged votes that count."""
        hyper, crowd = self._hyper, self.crowd

        def mean(values: list[Any], prior: float) -> float:
            return float((fsum(values) + _CROWD_PRIOR * prior) / (len(values) + _CROWD_PRIOR))

        rate = hyper.error_rate = mean([each.error_rate for _, each in judged], hyper.error_rate)
        unconfirmed, confirmed = (
            [x.distance < hyper.related_under for _, x in judged if x.is_confirmed == case]
            for case in (False, True)
        )
        related = mean(unconfirmed, hyper.related[0]), mean(confirmed, hyper.related[1])
        hyper.related = min(related[0], _MOST_RELATED), min(related[1], _MOST_RELATED)
        crowd.accuracy = mean([each.accuracy_of(keys) for keys, each in judged], 0.8)
        crowd.chance, crowd.correlation = min(crowd.chance, crowd.accuracy), CORRELATION
        crowd.gain = max(weight_of(rate) * (1 - 2 * rate), 0.1)

    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        references, (ballots, starts, golds) = [], of_cases(cases)
        for (start, end), gold in zip(pairwise(starts.tolist()), golds.tolist(), strict=True):
            cell = self._cell_of(ballots[start:end][::-1])
            reference = self._reference(cell, end - start - 1, gold)
            assert reference  # a case has gold or peers
            references.append(reference)
        return Alternatives(
            {OWN: Alternative(np.array([*map(self._likelihood, references)]))},
            np.ones(len(cases)),
            np.array([each.code for each in references], np.float64),
            np.array([each.distance < self._hyper.related_under for each in references]),
        )

    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        return descriptions.spam_pattern(self.book, outcomes, self._hyper, self.crowd.accuracy)

    def bias_of(self, skill: Skill) -> Bias | None:
        counts = ErrorCounts(*self.workers.counts[skill.slot].tolist())
        return descriptions.length_bias(counts, self.book.rule.unit, bool(skill.bias))

    def brief(self, value: float) -> str:
        return descriptions.in_brief(self.book.texts[int(value)])

    def merged(self, values: Floats) -> Floats:
        found = np.full(len(values), nan)
        for row, codes in enumerate(values.tolist()):
            votes = [TextVote(int(x), 0, 1.0, INDEPENDENT, True) for x in codes if x == x]
            if len(votes) >= _FEWEST_MERGED:
                cell = self._cell(votes)
                if text := cell.merged(cell.people, [self._hyper.error_rate] * len(votes)).text:
                    found[row] = self.book.code_of(text)
        return found

    def similarity(self, values: Floats, truths: Floats) -> Floats:
        def compare(ones: list[int], others: list[int]) -> list[float]:
            keys = ([self.book.units(code).keys for code in codes] for codes in (ones, others))
            return [*map(accuracy, *keys)]

        return by_code(values, truths, compare)

    def relative(self, skill: Skill) -> tuple[float, float]:
        return _logit(self._hyper.error_rate) - _logit(self._error_rate(skill.slot)), 0.0

    def weight(self, skill: Skill, code: int) -> float:
        return weight_of(self._error_rate(skill.slot)) / weight_of(self._hyper.error_rate)


def _right(keys: list[str], reference: Reference, gold: float, found: _Consensus) -> float:
    """Return a vote's accuracy by gold, or by a consensus that two of its peers bear out."""
    if gold == gold:
        return reference.accuracy_of(keys)
    return accuracy(keys, found.keys) if reference.is_confirmed else 1 - reference.error_rate


def _checksum(keys: list[str]) -> int:
    return crc32(" ".join(keys).encode())


def _logit(chance: float) -> float:
    return log(chance / (1 - chance))
