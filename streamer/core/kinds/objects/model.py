"""The model for tags, spans and boxes. A value is the code of a set of objects.

Votes' marks are matched into clusters (`layout`). Each cluster is real or not, by how often its
workers find real objects and mark false ones (`posterior`). A real one's marks are merged
(`outlines`), and the likely ones are the answer (`consensus`).
"""

from collections.abc import Sequence
from itertools import accumulate
from math import fsum, log, nan
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from streamer.arrays import Floats, Ints, Records
from streamer.core.api.shapes import spell_objects
from streamer.core.kinds.alternatives import OWN, Alternative, Alternatives, Case, SpamPattern
from streamer.core.kinds.ballots import MODELS, NEVER, Ballots
from streamer.core.kinds.base import RIGHT, Answer, Bias, CrowdParameters, Outcome
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.live import Found
from streamer.core.kinds.objects import descriptions
from streamer.core.kinds.objects.codebook import ObjectBook
from streamer.core.kinds.objects.fit import fit_objects
from streamer.core.kinds.objects.inference import Inference
from streamer.core.kinds.objects.parameters import Parameters, StoredParameters, update_rates
from streamer.core.kinds.optional import CompositeModel
from streamer.core.kinds.skill import Ballot, Skill

# Attentive workers who are not typical: factors on the usual extra marks, and on the usual recall.
_ALTERNATIVES = {OWN: (1.0, 1.0), "eager": (4.0, 1.0), "sparing": (1.0, 0.4)}
_FEW_OBJECTS = 10.0  # the weight of the crowd's F1 in a worker's
_FEWEST_LABELS = 10  # that show a bias: the objects of one item are often drawn alike
_REMEMBERED = 0.98  # of a worker's habits, from one label to the next
_MARKS_AT_ONCE = 50_000  # in a ban test, to keep its memory small


class _State(Struct):
    parameters: StoredParameters
    habits: list[list[tuple[int, float]]]


class ObjectModel(CompositeModel):
    """See `Model` and `live` for what each method promises."""

    book: ObjectBook
    refit_growth = 0.4  # a refit matches every vote again, and workers are learned as they go

    def __init__(
        self, book: ObjectBook, crowd: CrowdParameters, tolerance: float | None, state: Any
    ) -> None:
        self.book, self.crowd, self.live = book, crowd, self
        stored = None if state is None else msgspec.convert(state, _State)
        self._parameters = Parameters(book.scale_code, stored.parameters if stored else None)
        # By slot, how often the worker has lately put each number of objects in a label.
        self._habits = [dict(sizes) for sizes in stored.habits] if stored else []

    def state(self) -> _State:
        return _State(self._parameters.stored(), [[*sizes.items()] for sizes in self._habits])

    def forget(self, skill: Skill) -> None:
        self._parameters.forget(skill.slot)
        self._habits += [{} for _ in range(skill.slot + 1 - len(self._habits))]
        self._habits[skill.slot] = {}

    def hand_on(self, old: Skill, new: Skill) -> None:
        self._habits[new.slot], self._habits[old.slot] = self._habits[old.slot], {}

    def review(self, skills: Sequence[Skill]) -> None:
        self._parameters.hyper.subjective, params = self.crowd.subjective, self._parameters.arrays()
        for skill in skills:
            self._parameters.rates.skill_hint[skill.slot] = skill.skill_hint
            update_rates(params, skill.slot)

    def habit(self, slot: int, code: int, number: float) -> float:
        sizes, size = self._habits[slot], self.book.size(code)
        chance = (sizes.get(size, 0.0) + self._chance_of_size(size)) / (fsum(sizes.values()) + 1)
        sizes = self._habits[slot] = {at: n * _REMEMBERED for at, n in sizes.items() if n > 0.01}
        sizes[size] = sizes.get(size, 0.0) + 1
        return log(chance)

    def _chance_of_size(self, size: int) -> float:
        """Return the crowd's chance of a label with so many marks: geometric, with a long tail."""
        mean: float = self._parameters.hyper.size
        return 0.9 * (mean / (1 + mean)) ** size / (1 + mean) + 0.1 / ((size + 1) * (size + 2))

    def weigh(
        self, ballots: Records, count: int, groups: int, voices: int, gold: float, decide: bool
    ) -> Found:
        ballots = ballots[:count]
        inference = Inference(self.book, self._parameters, ballots, (0, count), (gold,), True)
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
        fit, self.part_chances = fit_objects(self.book, self._parameters, self.crowd, window)
        return fit

    def alternatives_for(self, skill: Skill, cases: Sequence[Case], since: int) -> Alternatives:
        chances: dict[str, list[float]] = {name: [] for name in _ALTERNATIVES}
        truths: list[int] = []
        marks = sum(self.book.size(each.code) for own, peers, _ in cases for each in (own, *peers))
        step = max(len(cases) * _MARKS_AT_ONCE // max(marks, 1), 1)
        for part in (cases[at : at + step] for at in range(0, len(cases), step)):
            cells = [[own._replace(counted=False), *peers] for own, peers, _ in part]
            gold = [nan if case.gold is None else case.gold for case in part]
            inference = self._inference_on(cells, gold)
            own = [0, *accumulate(map(len, cells))][:-1]
            inference.ballots["sure"][own] = 0
            inference.infer(with_models=False)
            inference.judge()
            for name, factors in _ALTERNATIVES.items():
                inference.set_likelihoods(*factors)
                chances[name] += inference.ballots["typical"][own].tolist()
            for known, (objects, _) in zip(gold, inference.answers(), strict=True):
                truths.append(int(known) if known == known else self.book.code_of(objects))
        given = [case.ballot.code for case in cases]
        return Alternatives(
            {name: Alternative(np.array(each)) for name, each in chances.items()},
            np.array([self._chance_of_size(self.book.size(code)) for code in given]),
            np.array(truths, dtype=np.float64),
            self.book.compare(given, truths).f1 >= RIGHT,
        )

    def _inference_on(self, cells: Sequence[Sequence[Ballot]], gold: Sequence[float]) -> Inference:
        listed = [ballot for cell in cells for ballot in cell]
        ballots = np.zeros(len(listed), Ballots.blank.dtype)
        ballots["code"], _, skills, *columns = zip(*listed, strict=True)
        ballots["share"], ballots["source"], ballots["counted"] = columns
        ballots["slot"], ballots["sure"] = [skill.slot for skill in skills], NEVER
        starts = [0, *accumulate(map(len, cells))]
        return Inference(self.book, self._parameters, ballots, starts, gold)

    def chances(self, ballots: Sequence[Ballot]) -> dict[str, float]:
        inference = self._inference_on([ballots], [nan])
        inference.infer(with_models=True)
        ((objects, _),) = inference.answers(only_kept=False)
        likeliest_first = sorted(objects.items(), key=lambda each: -each[1])
        return {_name_of(self.book.shape_of(mark)): chance for mark, chance in likeliest_first}

    def parts_of(self, value: float) -> list[str]:
        return [*map(_name_of, self.book.shapes(int(value)))]

    def similarity(self, values: Floats, truths: Floats) -> Floats:
        values, truths = np.broadcast_arrays(values, truths)
        found = np.array(values == truths, np.float64)
        if (unlike := (values != truths) & ~np.isnan(values + truths)).any():
            sets = len(self.book.sets)
            keys = values[unlike].astype(np.intp) * sets + truths[unlike].astype(np.intp)
            pairs, place = np.unique(keys, return_inverse=True)
            ones, others = np.divmod(pairs, sets)
            found[unlike] = self.book.compare(ones.tolist(), others.tolist()).f1[place]
        return found

    def as_classes(self, window: Window, known: Floats) -> tuple[Ints, Floats] | None:
        return (window.code, known) if self.book.scale == "tags" else None

    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        return descriptions.spam_pattern(self.book, outcomes, self.crowd.accuracy)

    def brief(self, value: float) -> str:
        return descriptions.in_brief(self.book, int(value))

    def bias_of(self, skill: Skill) -> Bias | None:
        if skill.labels < _FEWEST_LABELS:
            return None
        return descriptions.bias_of(self.book, self._parameters, skill.slot, bool(skill.bias))

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        counts = self._parameters.workers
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

    def weight(self, ballot: Ballot) -> float:
        own, usual = self._f1(ballot.skill)
        return ballot.share * (1.0 if self.crowd.subjective else log(1 - own) / log(1 - usual))

    def _f1(self, skill: Skill) -> tuple[float, float]:
        """Return the worker's F1 at finding objects, and the crowd's."""

        def shrunk(counts: Any, row: int, prior: float) -> float:
            marks = counts.real[row] + counts.found[row] + counts.false_positives[row]
            f1: float = (2 * counts.found[row] + _FEW_OBJECTS * prior) / (marks + _FEW_OBJECTS)
            return min(f1, 0.999)

        usual = shrunk(self._parameters.crowd, 0, 0.75)
        return shrunk(self._parameters.workers, skill.slot, usual), usual


def _name_of(shape: Any) -> str:
    return shape if isinstance(shape, str) else spell_objects([shape])[1:-1]
