"""The model for tags, spans and boxes. A value is the code of a set of objects.

Votes' marks are matched into clusters (`layout`). Each cluster is real or not, by how often its
workers find real objects and mark false ones (`posterior`). A real one's marks are merged
(`outlines`), and the likely ones are the answer (`consensus`).
"""

from collections.abc import Sequence
from math import fsum, log, nan
from typing import Any

import msgspec
import numpy as np

from streamer.arrays import Floats, Ints, Records
from streamer.core.api.shapes import spell_objects
from streamer.core.kinds.agreement import by_code
from streamer.core.kinds.alternatives import OWN, Alternative, Alternatives, Cases, SpamPattern
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.base import RIGHT, CrowdParameters, Model, Outcome
from streamer.core.kinds.cells import CellBallots, of_cases, of_one_cell
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.live import Found
from streamer.core.kinds.objects import descriptions
from streamer.core.kinds.objects.codebook import ObjectBook
from streamer.core.kinds.objects.fit import fit_objects
from streamer.core.kinds.objects.inference import Inference
from streamer.core.kinds.objects.parameters import Parameters, StoredParameters, update_rates
from streamer.core.kinds.optional import (
    Bias,
    Composite,
    DescribesWorkers,
    FindsBias,
    ListsChances,
    ReducesToClasses,
)
from streamer.core.kinds.skill import Ballot, Skill

_FEW_OBJECTS = 10.0  # the weight of the crowd's F1 in a worker's
_FEWEST_LABELS = 10  # that show a bias: the objects of one item are often drawn alike
_REMEMBERED = 0.98  # of a worker's habits, from one label to the next
_MARKS_AT_ONCE = 50_000  # in a ban test, to keep its memory small


class ObjectModel(Model, Composite, FindsBias, DescribesWorkers, ListsChances, ReducesToClasses):
    """See `Model` and `live` for what each method promises."""

    book: ObjectBook
    workers: Parameters
    refit_growth = 0.4  # a refit matches every vote again, and workers are learned as they go

    def __init__(
        self, book: ObjectBook, crowd: CrowdParameters, tolerance: float | None, state: Any
    ) -> None:
        stored = None if state is None else msgspec.convert(state, StoredParameters)
        self.book, self.crowd, self.live = book, crowd, self
        self.workers = Parameters(book.scale_code, stored)

    def state(self) -> StoredParameters:
        return self.workers.stored()

    def review(self, skills: Sequence[Skill]) -> None:
        self.workers.hyper.subjective, params = self.crowd.subjective, self.workers.arrays()
        for skill in skills:
            self.workers.rates.skill_hint[skill.slot] = skill.skill_hint
            update_rates(params, skill.slot)

    def habit(self, slot: int, code: int, number: float) -> float:
        sizes, size = self.workers.habits[slot], self.book.size(code)
        chance = (sizes.get(size, 0.0) + self._chance_of_size(size)) / (fsum(sizes.values()) + 1)
        sizes = self.workers.habits[slot] = {
            at: n * _REMEMBERED for at, n in sizes.items() if n > 0.01
        }
        sizes[size] = sizes.get(size, 0.0) + 1
        return log(chance)

    def _chance_of_size(self, size: int) -> float:
        """Return the crowd's chance of a label with so many marks: geometric, with a long tail."""
        mean: float = self.workers.hyper.size
        return 0.9 * (mean / (1 + mean)) ** size / (1 + mean) + 0.1 / ((size + 1) * (size + 2))

    def weigh(
        self, ballots: Records, count: int, groups: int, voices: int, gold: float, decide: bool
    ) -> Found:
        ballots = ballots[:count]
        inference = Inference(self.book, self.workers, ballots, (0, count), (gold,), True)
        inference.infer(with_models=False)
        value, confidence = self._consensus(inference)
        if any_judged := inference.judge():
            ballots["expected"] = self.crowd.accuracy
            ballots["consensus"] = gold if gold == gold else value
            inference.set_likelihoods()
            inference.learn()
        if MODELS in ballots["source"].tolist():
            inference.infer(with_models=True)
            value, confidence = self._consensus(inference)
        if any_judged:
            inference.update_rates()
        if not voices:
            value = ballots["code"][0]
            self.part_chances = [[0.0] * self.book.size(value)]
        return value, confidence, 0.0, nan, 0.0, nan

    def _consensus(self, inference: Inference) -> tuple[int, float]:
        ((objects, confidence),) = inference.answers()
        self.part_chances = [list(objects.values())]
        return self.book.code_of(objects), confidence

    def refit(self, window: Window) -> Fit:
        fit, self.part_chances = fit_objects(self.book, self.workers, self.crowd, window)
        return fit

    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        chances: list[float] = []
        truths: list[int] = []
        marks = sum(map(self.book.size, cases.ballots["code"].tolist()))
        batch = np.arange(len(cases)) // max(len(cases) * _MARKS_AT_ONCE // max(marks, 1), 1)
        for each in range(batch[-1] + 1):
            inference = self._inference_on(cells := of_cases(cases.only(batch == each)))
            inference.infer(with_models=False)
            inference.judge()
            inference.set_likelihoods()
            chances += cells.ballots["typical"][cells.starts[:-1]].tolist()
            for known, (objects, _) in zip(cells.gold.tolist(), inference.answers(), strict=True):
                truths.append(int(known) if known == known else self.book.code_of(objects))
        given = cases.own["code"].tolist()
        return Alternatives(
            {OWN: Alternative(np.array(chances))},
            np.array([self._chance_of_size(self.book.size(code)) for code in given]),
            np.array(truths, dtype=np.float64),
            self.book.compare(given, truths).f1 >= RIGHT,
        )

    def _inference_on(self, cells: CellBallots) -> Inference:
        starts, gold = cells.starts.tolist(), cells.gold.tolist()
        return Inference(self.book, self.workers, cells.ballots, starts, gold)

    def chances(self, ballots: Sequence[Ballot]) -> dict[str, float]:
        inference = self._inference_on(of_one_cell(ballots))
        inference.infer(with_models=True)
        ((objects, _),) = inference.answers(only_kept=False)
        likeliest_first = sorted(objects.items(), key=lambda each: -each[1])
        return {_name_of(self.book.shape_of(mark)): chance for mark, chance in likeliest_first}

    def parts_of(self, value: float) -> list[str]:
        return [*map(_name_of, self.book.shapes(int(value)))]

    def similarity(self, values: Floats, truths: Floats) -> Floats:
        return by_code(values, truths, lambda ones, others: self.book.compare(ones, others).f1)

    def as_classes(self, window: Window, known: Floats) -> tuple[Ints, Floats] | None:
        return (window.code, known) if self.book.scale == "tags" else None

    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        return descriptions.spam_pattern(self.book, outcomes, self.crowd.accuracy)

    def brief(self, value: float) -> str:
        return descriptions.in_brief(self.book, int(value))

    def bias_of(self, skill: Skill) -> Bias | None:
        if skill.labels < _FEWEST_LABELS:
            return None
        return descriptions.bias_of(self.book, self.workers, skill.slot, bool(skill.bias))

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        counts = self.workers.counts
        real, found, false, outlined, right = (
            fsum(column[era.slot] for era in eras)
            for column in (
                counts.real,
                counts.found,
                counts.false_positives,
                counts.outlined,
                counts.right,
            )
        )
        right = found * (right + 1) / (outlined + 1)
        return {
            "precision": right / (found + false) if found + false >= 1 else None,
            "recall": min(right / real, 1.0) if real >= 1 else None,
        }

    def relative(self, skill: Skill) -> tuple[float, float]:
        own, usual = self._f1(skill)
        return log(own / (1 - own)) - log(usual / (1 - usual)), 0.0

    def weight(self, skill: Skill, code: int) -> float:
        own, usual = self._f1(skill)
        return log(1 - own) / log(1 - usual)

    def _f1(self, skill: Skill) -> tuple[float, float]:
        """Return the worker's F1 at finding objects, and the crowd's."""

        def shrunk(counts: Any, row: int, prior: float) -> float:
            marks = counts.real[row] + counts.found[row] + counts.false_positives[row]
            f1: float = (2 * counts.found[row] + _FEW_OBJECTS * prior) / (marks + _FEW_OBJECTS)
            return min(f1, 0.999)

        usual = shrunk(self.workers.crowd, 0, 0.75)
        return shrunk(self.workers.counts, skill.slot, usual), usual


def _name_of(shape: Any) -> str:
    return shape if isinstance(shape, str) else spell_objects([shape])[1:-1]
