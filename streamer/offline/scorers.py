"""For each kind of label: the plain vote that streamer is compared with, and how it is scored."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import combinations
from statistics import StatisticsError, correlation, fmean, multimode, pstdev

from msgspec.structs import replace
from rapidfuzz.distance import Levenshtein

from streamer.core.api.fields import NOTHING, BadEvent, number_text, shown
from streamer.core.api.policy import Policy
from streamer.core.api.shapes import OBJECT_SCALES, parse_objects, spell_objects
from streamer.core.kinds.base import RIGHT
from streamer.core.kinds.objects import plain
from streamer.core.kinds.ranking.codebook import RankingBook
from streamer.core.kinds.text.units import units_of
from streamer.core.ledger.entries import RawLabel
from streamer.formats.reading import BadFile

Tied = tuple[str, ...]  # an item's answer, or several where they tie
Totals = dict[str, tuple[float, float]]  # the numerator and denominator of a field of `Score`

_CHANGE_IN_SPREADS = 0.25  # how far a number must move to count as changed, with no tolerance set


class ClassScorer:
    """One view's scorer. This one compares answers as they are spelled; the others override it."""

    note = ""  # what a reader of the figures must know

    def __init__(self, policy: Policy, view: str) -> None:
        self._scale, self._merged = policy.scale_of(view), policy.merge.classes
        self._tolerance = policy.tolerance_of(view)

    def canonical(self, label: str) -> str:
        """Return one spelling for each answer."""
        return self._merged.get(label, label)

    def vote(self, labels: Sequence[str]) -> Tied:
        """Combine an item's labels with no model of the workers."""
        return tuple(sorted(multimode(labels)))

    def totals(self, answers: Sequence[Tied], truths: Sequence[str]) -> Totals:
        """Score items against their canonical truths. One may have no answer."""
        right = sum(
            (true in map(self.canonical, tied)) / max(len(tied), 1)
            for tied, true in zip(answers, truths, strict=True)
        )
        return {"accuracy": (right, len(truths))}

    def is_right(self, label: str, true: str) -> bool:
        """Say whether a label passes a gold item."""
        return self.totals([(label,)], [self.canonical(true)])["accuracy"][0] == 1

    def kappa(self, labels: Sequence[str], truths: Sequence[str]) -> float:
        """Return a worker's agreement with the canonical truths, beyond chance."""
        given, counts = list(map(self.canonical, labels)), Counter(truths)
        agreed = fmean(a == b for a, b in zip(given, truths, strict=True))
        return _beyond(agreed, sum(counts[label] for label in given) / len(given) ** 2)

    def change_test(self, votes: Iterable[Tied]) -> Callable[[Tied, Tied], bool]:
        """Given every item's plain vote, return a test of whether an answer differs from one."""
        return lambda answer, vote: {*map(self.canonical, answer)}.isdisjoint(
            map(self.canonical, vote)
        )


class GradeScorer(ClassScorer):
    def canonical(self, label: str) -> str:
        label = super().canonical(label)
        with suppress(ValueError):
            return number_text(float(label))  # "3.0" is the grade "3"
        return label


class NumberScorer(ClassScorer):
    note = "On numbers, majority vote is the mean, and kappa is the correlation."

    def vote(self, labels: Sequence[str]) -> Tied:
        return (f"{fmean(map(float, labels)):.6g}",)

    def totals(self, answers: Sequence[Tied], truths: Sequence[str]) -> Totals:
        pairs = zip(answers, truths, strict=True)
        errors = [float(tied[0]) - _number_of(true) for tied, true in pairs if tied]
        return {"rmse": (sum(error * error for error in errors), len(errors))}

    def is_right(self, label: str, true: str) -> bool:
        if self._tolerance is None:
            raise BadFile("on numbers the gold rule needs a policy that sets stopping.tolerance")
        return abs(float(self.canonical(label)) - float(self.canonical(true))) <= self._tolerance

    def kappa(self, labels: Sequence[str], truths: Sequence[str]) -> float:
        try:
            return correlation([*map(float, labels)], [*map(_number_of, truths)])
        except StatisticsError:  # a constant answer
            return 0.0

    def change_test(self, votes: Iterable[Tied]) -> Callable[[Tied, Tied], bool]:
        step = self._tolerance or _CHANGE_IN_SPREADS * pstdev(float(mean) for (mean,) in votes)
        return lambda answer, vote: abs(float(answer[0]) - float(vote[0])) > step


class ObjectScorer(ClassScorer):
    def canonical(self, label: str) -> str:
        merged = self._merged
        with suppress(BadEvent):  # scoring reports it
            return spell_objects(
                {
                    merged.get(each, each)
                    if isinstance(each, str)
                    else replace(each, label=merged.get(each.label, each.label))
                    for each in parse_objects(self._scale, label)
                }
            )
        return label

    def vote(self, labels: Sequence[str]) -> Tied:
        return (plain.majority(self._scale, labels),)

    def totals(self, answers: Sequence[Tied], truths: Sequence[str]) -> Totals:
        found = self._compared([self.canonical(t[0]) if t else NOTHING for t in answers], truths)
        right = int((found.f1 >= RIGHT).sum())
        return {"accuracy": (right, len(truths)), "f1": (found.right, found.marks)}

    def kappa(self, labels: Sequence[str], truths: Sequence[str]) -> float:
        """By F1. Chance is the F1 against the next item's truth."""
        others = [*truths[1:], truths[0]]
        return _beyond(*(fmean(self._compared(labels, each).f1) for each in (truths, others)))

    def _compared(self, labels: Sequence[str], truths: Sequence[str]) -> plain.Comparison:
        try:
            return plain.compared(self._scale, labels, truths)
        except BadEvent as error:
            raise BadFile(f"the truth cannot be read: {error}") from None


class RankingScorer(ClassScorer):
    note = "On rankings, majority vote is the Borda count, and kappa is Kendall's tau."

    def canonical(self, label: str) -> str:
        book, raw = RankingBook(self._scale), RawLabel(label)
        try:
            if (answer := book.read(raw)) is None:
                return "[]"
        except BadEvent as error:
            raise BadFile(f"the truth cannot be read: {error}") from None
        book.add(raw, answer)
        return book.spell(answer)

    def vote(self, labels: Sequence[str]) -> Tied:
        margins: dict[str, list[int]] = {}
        for places in map(_places, labels):
            for name, place in places.items():
                margins.setdefault(name, []).extend(_sign(x - place) for x in places.values())
        levels: dict[float, list[str]] = {}
        for name, own in margins.items():
            levels.setdefault(-fmean(own), []).append(name)
        return (self.canonical(json.dumps([levels[each] for each in sorted(levels)])),)

    def totals(self, answers: Sequence[Tied], truths: Sequence[str]) -> Totals:
        signs = _concordance([tied[0] if tied else "[]" for tied in answers], truths)
        in_order = (sum(signs) + len(signs)) / 2, len(signs)
        return super().totals(answers, truths) | {"pair_accuracy": in_order}

    def kappa(self, labels: Sequence[str], truths: Sequence[str]) -> float:
        return fmean(_concordance(labels, truths) or [0])


class TextScorer(ClassScorer):
    note = "On text, majority vote is the commonest whole answer, and kappa goes by words."

    def __init__(self, policy: Policy, view: str) -> None:
        super().__init__(policy, view)
        self._rule = policy.text_of(view)

    def canonical(self, label: str) -> str:
        return " ".join(units_of(label, self._rule).keys)

    def vote(self, labels: Sequence[str]) -> Tied:
        keys = list(map(self.canonical, labels))
        return tuple(sorted(labels[keys.index(key)] for key in multimode(keys)))

    def totals(self, answers: Sequence[Tied], truths: Sequence[str]) -> Totals:
        errors = sum(
            fmean(Levenshtein.distance(self._units(each), true.split()) for each in tied or ("",))
            for tied, true in zip(answers, truths, strict=True)
        )
        words = sum(len(true.split()) for true in truths)
        return super().totals(answers, truths) | {"word_error_rate": (errors, words)}

    def is_right(self, label: str, true: str) -> bool:
        return self._similarity(label, true) >= RIGHT

    def kappa(self, labels: Sequence[str], truths: Sequence[str]) -> float:
        others = [*truths[1:], truths[0]]
        return _beyond(*(fmean(map(self._similarity, labels, each)) for each in (truths, others)))

    def _units(self, text: str) -> list[str]:
        return units_of(text, self._rule).keys

    def _similarity(self, label: str, true: str) -> float:
        return Levenshtein.normalized_similarity(self._units(label), self._units(true))


def _places(ranking: str) -> dict[str, int]:
    levels = ([each] if isinstance(each, str) else each for each in json.loads(ranking))
    return {name: place for place, level in enumerate(levels) for name in level}


def _concordance(labels: Sequence[str], truths: Sequence[str]) -> list[int]:
    """For each two names that a truth orders: 1 if its label agrees, -1 if not, and else 0."""
    return [
        _sign(given[second] - given[first]) if first in given and second in given else 0
        for given, true in zip(map(_places, labels), map(_places, truths), strict=True)
        for first, second in combinations(true, 2)
        if true[first] < true[second]
    ]


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)


_SCORERS: dict[str, type[ClassScorer]] = {
    "ordinal": GradeScorer,
    "numeric": NumberScorer,
    "ranking": RankingScorer,
    "text": TextScorer,
    **dict.fromkeys(OBJECT_SCALES, ObjectScorer),
}


def scorers_for(policy: Policy) -> Callable[[str], ClassScorer]:
    """Return a function that gives each view's scorer."""
    return cache(lambda view: _SCORERS.get(policy.scale_of(view), ClassScorer)(policy, view))


def _beyond(agreed: float, chance: float) -> float:
    return (agreed - chance) / (1 - chance) if chance < 1 else 0.0


def _number_of(true: str) -> float:
    try:
        return float(true)
    except ValueError:
        raise BadFile(f"the scale is numeric, but the truth has {shown(true)}") from None
