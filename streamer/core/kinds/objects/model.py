"""The model for tags, spans and boxes.

Votes' marks are matched into clusters (`matching`). Each cluster is real or not, by how often its
workers find real objects and mark false ones (`presence`). A real one's marks are merged
(`outlines`). A value is the code of a set of objects.
"""

from collections.abc import Iterator, Sequence
from math import exp, log, nan
from typing import Any

import msgspec
import numpy as np

from streamer.arrays import Bools, Floats, Ints
from streamer.core.api.shapes import spell_objects
from streamer.core.kinds.base import (
    OWN,
    RIGHT,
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
from streamer.core.kinds.objects import faults
from streamer.core.kinds.objects.codebook import ObjectBook
from streamer.core.kinds.objects.fit import PANEL, fit_objects
from streamer.core.kinds.objects.layout import GOLD, Layout, compare
from streamer.core.kinds.objects.memory import Learned, Memory
from streamer.core.kinds.objects.presence import slots_of
from streamer.core.kinds.objects.rates import FOOLED, FOUND, HIT, OUTLINED, REAL, Rates
from streamer.core.kinds.objects.reading import Reading, counts_of
from streamer.core.kinds.skill import Ballot, Skill

_EAGER = 4.0  # times the usual number of extra marks
_SPARING = 0.4  # of the usual recall
_FEW_OBJECTS = 10.0  # the weight of the crowd's F1 in a worker's
_FEWEST_LABELS = 10  # that show a bias: the objects of one item are often drawn alike
_MARKS_AT_ONCE = 20_000

Cell = tuple[Sequence[Ballot], float | None]  # with its gold


class ObjectModel(ListModel):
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
        return self.weigh(ballots, ())[0] or Verdict(nan, 0.0)

    def weigh(self, ballots: Sequence[Ballot], asked: Sequence[Ask]) -> Weighed:
        cells: list[Cell] = [([*_panel(peers), own], gold) for (own, peers, gold), *_ in asked]
        verdict, judged = Verdict(ballots[0].code, 0.0) if ballots else None, []
        if panel := _panel(ballots):
            cells.append((panel, None))
        for part, reading in self._readings(cells):
            judged += self._judged(reading, asked[part])
            if part.stop > len(asked):
                verdict = Verdict(reading.value(-1), float(reading.chosen.confidence[-1]))
        return verdict, judged

    def _judged(self, reading: Reading, asked: Sequence[Ask]) -> list[Judgement | None]:
        """Judge the last vote in each of a reading's first cells."""
        layout, slots, found = reading.layout, reading.slots, list[Judgement | None]()
        votes = layout.last_votes[: len(asked)]
        heard = [
            case.gold is not None or reading.judging.certainty[vote] >= sure
            for vote, (case, sure, _) in zip(votes, asked, strict=True)
        ]
        if not any(heard):
            return [None] * len(asked)
        learning = np.zeros(len(layout.cell), np.bool_)
        learning[votes] = np.logical_and(heard, [each.learn for each in asked])
        (by_skill, by_slot), typical = reading.counted(learning), reading.typical()
        for cell, (vote, ((own, _, gold), *_)) in enumerate(zip(votes, asked, strict=True)):
            if learning[vote]:
                mine, learned = slots.skill == layout.skill[vote], own.skill.learned
                total = by_skill[layout.skill[vote]]
                learned.counts = learned.counts.plus(total, slots.of_class[mine], by_slot[mine])
            found.append(None)
            if heard[cell]:
                right, leave_one_out, certainty = (float(each[vote]) for each in reading.scores)
                truth = reading.value(cell) if gold is None else gold
                usual = self.crowd.accuracy, float(typical[vote])
                found[-1] = Judgement(right, leave_one_out, certainty, *usual, truth)
        return found

    def refit(self, window: Window) -> Fit:
        self._memory, fit = fit_objects(self.book, self._memory, self.crowd, window)
        return fit

    def alternatives_for(self, skill: Skill, cases: Sequence[Case], since: int) -> Alternatives:
        cells = [
            ([*_panel(peers), own._replace(counted=False)], gold) for own, peers, gold in cases
        ]
        chances, truths = [], []
        for _, reading in self._readings(cells):
            eager = reading.typical(more_extra=_EAGER)
            sparing = reading.typical(recall=_SPARING * reading.rates.typical_recall)
            chances += [np.array([reading.typical(), eager, sparing])[:, reading.layout.last_votes]]
            truths += reading.values()
        found = zip(truths, cases, strict=True)
        truths = [code if case.gold is None else int(case.gold) for code, case in found]
        given = [self.book.marks(case.ballot.code) for case in cases]
        return Alternatives(
            dict(zip((OWN, "eager", "sparing"), map(Alternative, np.hstack(chances)), strict=True)),
            self._memory.chance_of_size(np.array([len(each.shapes) for each in given]) * 1.0),
            np.array(truths, dtype=np.float64),
            compare(given, [self.book.marks(code) for code in truths]).f1 >= RIGHT,
        )

    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        return faults.accusation(self.book, outcomes, self.crowd.accuracy)

    def brief(self, value: float) -> str:
        return faults.in_brief(self.book, int(value))

    def matches(self, value: float, truth: float) -> bool:
        return value == truth or bool(self.match_all(np.array([value]), np.array([truth]))[0])

    def match_all(self, values: Floats, truths: Floats) -> Bools:
        values, truths = np.broadcast_arrays(values, truths)
        found: Bools = values == truths
        unlike = ~(found | np.isnan(values + truths))
        if unlike.any():
            couples, place = np.unique([values[unlike], truths[unlike]], False, True, axis=1)
            ones, others = ([*map(self.book.marks, each)] for each in couples.astype(int).tolist())
            found[unlike] = (compare(ones, others).f1 >= RIGHT)[place.ravel()]
        return found

    def as_classes(self, window: Window, known: Floats) -> tuple[Ints, Floats] | None:
        return (window.code, known) if self.book.scale == "tags" else None

    def bias_of(self, skill: Skill) -> Bias | None:
        if skill.labels < _FEWEST_LABELS:
            return None
        return faults.bias_of(
            self.book, skill.learned.counts, self._memory.counts, bool(skill.bias)
        )

    def relative(self, skill: Skill) -> tuple[float, float]:
        usual = _f1(self._memory.counts.total, 0.75)
        own = _f1(skill.learned.counts.total, usual)
        return log(own / (1 - own)) - log(usual / (1 - usual)), 0.0

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        total = np.sum([era.learned.counts.total for era in eras], axis=0).tolist()
        marks, real = total[FOUND] + total[FOOLED], total[REAL]
        right = total[FOUND] * (total[HIT] + 1) / (total[OUTLINED] + 1)  # in outline and class too
        return {
            "precision": right / marks if marks >= 1 else None,
            "recall": min(right / real, 1.0) if real >= 1 else None,
        }

    def weight(self, ballot: Ballot) -> float:
        usual = _f1(self._memory.counts.total, 0.75)
        own = 1 / (1 + exp(-self.relative(ballot.skill)[0]) * (1 - usual) / usual)
        return ballot.share * log(1 - own) / log(1 - usual)

    def chances(self, ballots: Sequence[Ballot]) -> dict[str, float]:
        if not (panel := _panel(ballots)):
            return {}
        reading, found = self._read([(panel, None)]), dict[str, float]()
        shapes = zip(
            reading.chosen.chance.tolist(), reading.shapes(reading.layout.finders > 0), strict=True
        )
        for chance, shape in sorted(shapes, key=lambda each: -each[0]):
            found.setdefault(
                shape if isinstance(shape, str) else spell_objects([shape])[1:-1], chance
            )
        return found

    def object_confidences(
        self, values: Sequence[float], cells: Sequence[Sequence[Ballot]]
    ) -> list[tuple[float, ...]]:
        posted, panels = [self.book.marks(int(each)) for each in values], [*map(_panel, cells)]
        found = [(0.0,) * len(marks.shapes) for marks in posted]
        places = [at for at, panel in enumerate(panels) if panel and found[at]]
        for part, reading in self._readings([(panels[at], None) for at in places]):
            for cell, at in enumerate(places[part]):
                found[at] = tuple(reading.chances_of(cell, posted[at]).round(4).tolist())
        return found

    def _readings(self, cells: Sequence[Cell]) -> Iterator[tuple[slice, Reading]]:
        """Weigh cells as many at a time as keeps the memory small."""
        start = marks = 0
        for stop, (ballots, _) in enumerate(cells, 1):
            marks += sum(1 + len(self.book.marks(ballot.code).shapes) for ballot in ballots)
            if marks > _MARKS_AT_ONCE or stop == len(cells):
                yield slice(start, stop), self._read(cells[start:stop])
                start, marks = stop, 0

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
        rates = Rates(counts, slots.skill, np.array([skill.skill_hint for skill in skills]))
        return Reading(self.book, self._memory, layout, slots, rates)


def _panel(ballots: Sequence[Ballot]) -> list[Ballot]:
    """Return the votes that count; of very many, an even sample."""
    counted = [ballot for ballot in ballots if ballot.counted]
    return counted[:: -(-len(ballots) // PANEL) or 1]


def _f1(total: Sequence[float], usual: float) -> float:
    both = 2 * total[FOUND] + _FEW_OBJECTS * usual
    return min(both / (total[REAL] + total[FOUND] + total[FOOLED] + _FEW_OBJECTS), 0.999)
