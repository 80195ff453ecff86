"""The model for pairs. A value is the code of the winner, or of a tie.

A pair's prior comes from its members' other pairs (`strengths`), as far as one ranking explains the
view. Its own votes then decide (`margins`, `weighing`).
"""

from collections.abc import Sequence
from math import log, nan, sqrt
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field

from streamer.arrays import Floats, Ints
from streamer.core.kinds.base import (
    OWN,
    Alternative,
    Alternatives,
    Answer,
    Ask,
    Bias,
    Case,
    Crowd,
    Fit,
    Judgement,
    ListModel,
    Outcome,
    SpamPattern,
    Verdict,
    Weighed,
    Window,
)
from streamer.core.kinds.classes.habits import SparseHabits
from streamer.core.kinds.pairs import weighing as column
from streamer.core.kinds.pairs.codebook import MAX_MEMBERS, PairBook
from streamer.core.kinds.pairs.fit import Memory, best_first, fit_pairs
from streamer.core.kinds.pairs.margins import TIE, Choices, outcome_of
from streamer.core.kinds.pairs.ranking import Games, bradley_terry
from streamer.core.kinds.pairs.strengths import gap_of
from streamer.core.kinds.pairs.weighing import Manner, Votes, Weighing, typical_of
from streamer.core.kinds.skill import Ballot, Skill

_Z95, _Z_BIAS, _Z_TO_STAY = 1.96, 3.5, 2.0
_LARGE_LEAN = 0.1  # of the votes, beyond those due to that side
_ALWAYS = 0.97  # one side this often is no bias, but spam
_MOSTLY = 0.85
_VOTES = Games._fields.index("votes")
_SIDES = ("the left one", "the right one", "'tie'")

Cell = tuple[Sequence[Ballot], float | None]  # with its gold


class Learned(Struct, array_like=True):
    """One worker: the counts that `weighing` names, and their habits of side."""

    counts: list[float] = field(default_factory=lambda: [0.0] * column.COLUMNS)
    frozen: list[float] = field(default_factory=lambda: [0.0] * column.COLUMNS)
    habits: SparseHabits = field(default_factory=SparseHabits)


class PairModel(ListModel):
    """See `Model` for what each method promises."""

    book: PairBook

    def __init__(self, book: PairBook, crowd: Crowd, tolerance: float | None, state: Any) -> None:
        self.book, self.crowd = book, crowd
        self._memory = Memory() if state is None else msgspec.convert(state, Memory)

    def state(self) -> Memory:
        return self._memory

    def new_skill(self) -> Learned:
        return Learned()

    def habit(self, skill: Skill, answer: Answer) -> float:
        pair, learned = divmod(int(answer.number), MAX_MEMBERS), skill.learned
        return float(learned.habits.see(pair.index(answer.code) if answer.code else TIE, 3))

    def decide(self, ballots: Sequence[Ballot]) -> Verdict:
        return self.weigh(ballots, ())[0] or Verdict(nan, 0.0)

    def weigh(self, ballots: Sequence[Ballot], asked: Sequence[Ask]) -> Weighed:
        cells = [_cell_of(each.case) for each in asked] + [(ballots, None)] * bool(ballots)
        if not cells:
            return None, []
        weighing, members = self._weigh(cells)
        values, chances = (each.T.tolist() for each in best_first(weighing, members))
        verdict = Verdict(values[-1][0], chances[-1][0], 0.0, values[-1][1], chances[-1][1])
        judged = self._judged(weighing, values, asked) if asked else []
        return verdict if ballots else None, judged

    def _judged(
        self, weighing: Weighing, values: list[list[float]], asked: Sequence[Ask]
    ) -> list[Judgement | None]:
        """Judge the last vote in each of a weighing's first cells."""
        votes, found = np.bincount(weighing.votes.cell).cumsum() - 1, list[Judgement | None]()
        typical = weighing.predicted(self._typical(weighing.votes.choices.side))
        scores, counts = np.array([*weighing.scores(), typical]).T.tolist(), weighing.counts()
        for vote, (best, *_), (case, sure, learn) in zip(votes, values, asked, strict=False):
            (own, _, gold), (right, leave_one_out, certainty, usual) = case, scores[vote]
            if gold is None and (1 + certainty) / 2 < sure:
                found.append(None)
                continue
            if gold is not None:  # it may name neither member
                right = leave_one_out = float(own.code == gold)
            if learn:
                own.skill.learned.counts = (counts[vote] + own.skill.learned.counts).tolist()
            truth = best if gold is None else gold
            found.append(
                Judgement(right, leave_one_out, certainty, self.crowd.accuracy, usual, truth)
            )
        return found

    def refit(self, window: Window) -> Fit:
        self._memory, fit = fit_pairs(self._memory, self.crowd, window)
        return fit

    def alternatives_for(self, skill: Skill, cases: Sequence[Case], since: int) -> Alternatives:
        weighing, members = self._weigh([*map(_cell_of, cases)])
        accused, side = np.bincount(weighing.votes.cell).cumsum() - 1, weighing.votes.choices.side
        typical = self._typical(side)
        found = zip(best_first(weighing, members)[0][0].tolist(), cases, strict=True)
        truths = np.array([value if case.gold is None else case.gold for value, case in found])
        # A worker's habits learn that the better one is mostly on one side, so the peers may too.
        due = weighing.sides()[:, accused]
        lifted = due * (due[:, since:].sum(axis=1, keepdims=True) + 1)
        lifted = (lifted / lifted.sum(axis=0))[side[accused], np.arange(len(cases))]
        one_sided = typical.attention * lifted + (1 - typical.attention) * typical.habit[accused]
        return Alternatives(
            {
                OWN: Alternative(weighing.predicted(typical)[accused]),
                "one-sided": Alternative(one_sided),
            },
            typical.habit[accused],
            truths,
            truths == np.array([case.ballot.code for case in cases]),
        )

    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        codes, numbers = np.array(answers).T
        side, count = Choices.of(codes, numbers).side, len(outcomes)
        given = np.bincount(side, minlength=3)
        truths = outcome_of(np.array(outcomes)[:, 1], np.array(np.divmod(numbers, MAX_MEMBERS)))
        blind = round(float(given @ np.bincount(truths[truths >= 0], minlength=3)) / count)
        contrast = f"A typical worker matches about {round(self.crowd.accuracy * count):,}."
        if given.max() < _MOSTLY * count:
            return SpamPattern("random", None, blind, contrast)
        sentence = (
            f"chose {_SIDES[given.argmax()]} {given.max():,} times in {count:,}, and "
            f"{sum(label == truth for label, truth in outcomes):,} answers match gold or peers."
        )
        return SpamPattern("uniform", sentence, blind, contrast)

    def as_classes(self, window: Window, known: Floats) -> tuple[Ints, Floats]:
        choices, members = Choices.of(window.code, window.number), np.zeros((2, len(known)), int)
        members[:, window.cell] = choices.members
        return choices.outcome, np.where(np.isnan(known), nan, outcome_of(known, members))

    def blind_guess(self, window: Window) -> float:
        side = Choices.of(window.code, window.number).side
        return float(np.bincount(side).max() / len(side))

    def bias_of(self, skill: Skill) -> Bias | None:
        counts = skill.learned.counts
        decided, left, due = counts[column.DECIDED :]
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
        own, usual = self._attention(skill)
        return log(own / (1 - own)) - log(usual / (1 - usual)), 0.0

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        decided, left, due = np.sum([era.learned.counts for era in eras], axis=0)[column.DECIDED :]
        if decided < 2:
            return {}
        offset, margin = float((left - due) / decided), _Z95 * 0.5 / sqrt(decided)
        return {"offset": offset, "offset_low": offset - margin, "offset_high": offset + margin}

    def weight(self, ballot: Ballot) -> float:
        own, usual = self._attention(ballot.skill)
        return ballot.share * log((1 + own) / (1 - own)) / log((1 + usual) / (1 - usual))

    def chances(self, ballots: Sequence[Ballot]) -> dict[str, float]:
        if not ballots:
            return {}
        values, chances = (
            each[:, 0].tolist() for each in best_first(*self._weigh([(ballots, None)]))
        )
        return {self.spell(value): chance for value, chance in zip(values, chances, strict=True)}

    def ranking(self) -> list[tuple[str, float, float, float, int]]:
        games = {key: row for key, row in self._memory.games.items() if row[_VOTES]}
        if not games:
            return []
        named, members = np.unique(np.divmod(list(games), MAX_MEMBERS), return_inverse=True)
        members, played = members.reshape(2, -1), Games(*np.array(list(games.values())).T)
        score, error = bradley_terry(members, played, len(named))
        compared = (
            np.bincount(members.ravel(), np.tile(played.votes, 2)).round().astype(int).tolist()
        )
        figures = np.round([score, score - _Z95 * error, score + _Z95 * error], 4) + 0.0
        names = [self.book.names[code] for code in named.tolist()]
        rows = zip(names, *figures.tolist(), compared, strict=True)
        return sorted(rows, key=lambda row: (-row[1], row[0]))

    def _attention(self, skill: Skill) -> tuple[float, float]:
        """Return the worker's attention and a typical one's."""
        counts, crowd = np.array([skill.learned.counts]), np.array(self._memory.counts)
        own = Manner.of(counts, crowd, np.zeros(1, dtype=np.intp), 0.0).attention[0]
        return float(own), typical_of(crowd)[0]

    def _typical(self, side: Ints) -> Manner:
        attention, habits = typical_of(np.array(self._memory.typical))
        return Manner(np.array(attention), habits[side])

    def _weigh(self, cells: Sequence[Cell]) -> tuple[Weighing, Ints]:
        """Return the weighing, and each cell's members."""
        ballots = [ballot for each, _ in cells for ballot in each]
        sizes, memory = np.array([len(each) for each, _ in cells]), self._memory
        code, number, weight, hints = np.array(
            [(b.code, b.number, b.share * b.counted, b.skill.skill_hint) for b in ballots]
        ).T
        choices = Choices.of(code, number)
        members = choices.members[:, sizes.cumsum() - 1]
        gold = outcome_of(np.array([gold for _, gold in cells], dtype=np.float64), members)
        votes = Votes(choices, np.repeat(np.arange(len(cells)), sizes), weight, gold)
        counts = np.array([ballot.skill.learned.counts for ballot in ballots])
        manner = Manner.of(counts, np.array(memory.counts), choices.side, hints)
        prior = memory.sight.prior(*gap_of(memory.others(members)))
        return Weighing(votes, memory.sight, manner, prior), members


def _cell_of(case: Case) -> Cell:
    return [*case.peers, case.ballot._replace(counted=False)], case.gold
