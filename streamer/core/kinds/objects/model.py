"""The model for tags, spans and boxes.

Votes' marks are matched into clusters (`matching`). Each cluster is real or not, by how often its
workers find real objects and mark false ones (`presence`). A real one's marks are merged
(`outlines`). A value is the code of a set of objects.
"""

from collections.abc import Sequence
from math import exp, log
from typing import Any

import msgspec
import numpy as np

from streamer.core.api.shapes import spell_objects
from streamer.core.kinds.base import (
    OWN,
    RIGHT,
    Accusation,
    Answer,
    Case,
    Crowd,
    Explanation,
    Fit,
    Hearing,
    Judgement,
    Lean,
    Model,
    Outcome,
    Verdict,
    Window,
)
from streamer.core.kinds.objects import faults
from streamer.core.kinds.objects.codebook import ObjectBook
from streamer.core.kinds.objects.fit import PANEL, fit_objects
from streamer.core.kinds.objects.layout import GOLD, Layout, compare
from streamer.core.kinds.objects.matching import match
from streamer.core.kinds.objects.memory import Learned, Memory
from streamer.core.kinds.objects.presence import slots_of
from streamer.core.kinds.objects.rates import FOOLED, FOUND, REAL, Rates
from streamer.core.kinds.objects.reading import Reading, counts_of
from streamer.core.kinds.skill import Ballot, Skill

_EAGER = 4.0  # times the usual number of extra marks
_SPARING = 0.4  # of the usual recall
_FEW_OBJECTS = 10.0  # the weight of the crowd's F1 in a worker's

Cell = tuple[Sequence[Ballot], float | None]  # with its gold


class ObjectModel(Model):
    """See `Model` for what each method promises."""

    book: ObjectBook
    has_objects = True

    def __init__(self, book: ObjectBook, crowd: Crowd, tolerance: float | None, state: Any) -> None:
        self.book, self.crowd = book, crowd
        self._memory = Memory() if state is None else msgspec.convert(state, Memory)

    def state(self) -> Memory:
        return self._memory

    def new_skill(self) -> Learned:
        return Learned()

    def habit(self, skill: Skill, answer: Answer) -> float:
        size = len(self.book.marks(answer.code).shapes)
        learned: Learned = skill.learned
        return learned.habits.see(size, float(self._memory.chance_of_size(size)))

    def decide(self, ballots: Sequence[Ballot]) -> Verdict:
        if not (panel := _panel(ballots)):
            return Verdict(ballots[0].code, 0.0)
        reading = self._read([(panel, None)])
        return Verdict(reading.values()[0], float(reading.chosen.confidence[0]))

    def judge(
        self, ballot: Ballot, peers: Sequence[Ballot], gold: float | None, sure: float, learn: bool
    ) -> Judgement | None:
        reading = self._read([([*_panel(peers), ballot], gold)])
        right, vouched, certainty = (float(each[-1]) for each in reading.scores)
        if gold is None and certainty < sure:
            return None
        layout, slots = reading.layout, reading.slots
        if learn:
            by_skill, by_slot = reading.counted(np.arange(len(layout.cell)) == len(layout.cell) - 1)
            mine, learned = slots.skill == layout.skill[-1], ballot.skill.learned
            total = by_skill[layout.skill[-1]]
            learned.counts = learned.counts.plus(total, slots.of_class[mine], by_slot[mine])
        consensus = reading.values()[0] if gold is None else gold
        typical = float(reading.typical()[-1])
        return Judgement(right, vouched, certainty, self.crowd.accuracy, typical, consensus)

    def refit(self, window: Window) -> Fit:
        self._memory, fit = fit_objects(self.book, self._memory, self.crowd, window)
        return fit

    def hear(self, skill: Skill, cases: Sequence[Case], since: int) -> Hearing:
        cells = [
            ([*_panel(peers), own._replace(counted=False)], gold) for own, peers, gold in cases
        ]
        reading = self._read(cells)
        accused = np.bincount(reading.layout.cell).cumsum() - 1
        accounts = {
            OWN: reading.typical(),
            "eager": reading.typical(more_extra=_EAGER),
            "sparing": reading.typical(recall=_SPARING * reading.rates.typical_recall),
        }
        found = zip(reading.values(), cases, strict=True)
        truths = [code if case.gold is None else int(case.gold) for code, case in found]
        given = [self.book.marks(case.ballot.code) for case in cases]
        return Hearing(
            {name: Explanation(chances[accused]) for name, chances in accounts.items()},
            self._memory.chance_of_size(reading.layout.size[accused] * 1.0),
            np.array(truths, dtype=np.float64),
            compare(given, [self.book.marks(code) for code in truths]).f1 >= RIGHT,
        )

    def accuse(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> Accusation:
        return faults.accusation(self.book, outcomes, self.crowd.accuracy)

    def matches(self, value: float, truth: float) -> bool:
        if value == truth:
            return True
        one, other = self.book.marks(int(value)), self.book.marks(int(truth))
        return bool(compare([one], [other]).f1[0] >= RIGHT)

    def lean(self, skill: Skill) -> Lean | None:
        return faults.bias_of(
            self.book, skill.learned.counts, self._memory.counts, bool(skill.bias)
        )

    def relative(self, skill: Skill) -> tuple[float, float]:
        usual = _f1(self._memory.counts.total, 0.75)
        own = _f1(skill.learned.counts.total, usual)
        return log(own / (1 - own)) - log(usual / (1 - usual)), 0.0

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        real, found, fooled = (
            sum(era.learned.counts.total[at] for era in eras) for at in (REAL, FOUND, FOOLED)
        )
        return {
            "precision": found / (found + fooled) if found + fooled >= 1 else None,
            "recall": min(found / real, 1.0) if real >= 1 else None,
        }

    def weight(self, ballot: Ballot) -> float:
        usual = _f1(self._memory.counts.total, 0.75)
        own = 1 / (1 + exp(-self.relative(ballot.skill)[0]) * (1 - usual) / usual)
        return ballot.share * log(1 - own) / log(1 - usual)

    def chances(self, ballots: Sequence[Ballot]) -> dict[str, float]:
        if not (panel := _panel(ballots)):
            return {}
        reading, found = self._read([(panel, None)]), {}
        shapes = zip(
            reading.chosen.chance.tolist(), reading.shapes(reading.layout.finders > 0), strict=True
        )
        for chance, shape in sorted(shapes, key=lambda each: -each[0]):
            found.setdefault(
                shape if isinstance(shape, str) else spell_objects([shape])[1:-1], chance
            )
        return found

    def object_confidences(self, value: float, ballots: Sequence[Ballot]) -> tuple[float, ...]:
        posted, panel = self.book.marks(int(value)), _panel(ballots)
        if not (panel and posted.shapes):
            return (0.0,) * len(posted.shapes)
        # The weights may have moved an outline since the value was found, so it is matched anew.
        reading = self._read([(panel, None)])
        found, count = reading.outlines, reading.layout.clusters
        cluster = match(
            np.concatenate([found.edges, posted.edges]),
            np.concatenate([found.classes, posted.classes]),
            np.array([count, count + len(posted.shapes)]),
            np.zeros(2, np.intp),
            np.zeros(2, np.bool_),
            posted.least_overlap,
        )
        chances = np.append(reading.chosen.chance, 0.0)[np.minimum(cluster[count:], count)]
        return tuple(chances.round(4).tolist())

    def _read(self, cells: Sequence[Cell]) -> Reading:
        places: dict[int, int] = {}
        skills: list[Skill] = []
        rows: list[tuple[int, int, int, float]] = []
        for cell, (ballots, gold) in enumerate(cells):
            if gold is not None:
                rows.append((int(gold), cell, GOLD, 0.0))
            for ballot in ballots:
                place = places.setdefault(ballot.skill.index, len(skills))
                if place == len(skills):
                    skills.append(ballot.skill)
                rows.append((ballot.code, cell, place, ballot.share * ballot.counted))
        codes, *columns = zip(*rows, strict=True)
        layout = Layout([self.book.marks(code) for code in codes], *map(np.array, columns))
        slots = slots_of(layout)
        counts = counts_of([skill.learned.counts for skill in skills], self._memory.counts, slots)
        rates = Rates(counts, slots.skill, np.array([skill.edge_hint for skill in skills]))
        return Reading(self.book, self._memory, layout, slots, rates)


def _panel(ballots: Sequence[Ballot]) -> list[Ballot]:
    """Return the votes that count; of very many, an even sample."""
    counted = [ballot for ballot in ballots if ballot.counted]
    return counted[:: -(-len(ballots) // PANEL) or 1]


def _f1(total: Sequence[float], usual: float) -> float:
    both = 2 * total[FOUND] + _FEW_OBJECTS * usual
    return min(both / (total[REAL] + total[FOUND] + total[FOOLED] + _FEW_OBJECTS), 0.999)
