"""Score answers against a truth that the engine never saw."""

import math
from collections import Counter
from collections.abc import Container, Mapping
from statistics import StatisticsError, correlation, fmean

from msgspec import Struct

from streamer.core.api.fields import NOTHING, BadEvent, shown
from streamer.core.api.policy import Policy, Scale
from streamer.core.api.shapes import OBJECT_SCALES
from streamer.core.kinds.base import RIGHT
from streamer.core.kinds.objects import plain
from streamer.core.kinds.objects.layout import Comparison
from streamer.formats.reading import BadFile
from streamer.offline.baseline import Answers, Votes, canonical
from streamer.offline.names import Key

KAPPA_LABELS = 20  # fewer say too little about a worker


class Score(Struct, frozen=True):
    """Accuracy on classes, with ties split, root mean square error on numbers, F1 on objects."""

    items: int
    accuracy: float | None
    rmse: float | None
    f1: float | None = None

    def __str__(self) -> str:
        parts = [] if self.accuracy is None else [f"{self.accuracy:.1%}"]
        parts += [] if self.f1 is None else [f"F1 {self.f1:.3f}"]
        return ", ".join(parts if self.rmse is None else [*parts, f"RMSE {self.rmse:.3g}"]) or "-"


def fair_truth(truth: Mapping[Key, str], votes: Votes, given: Container[Key]) -> dict[Key, str]:
    """Keep the truth of items that have labels and no gold or ruling to give it away."""
    return {key: true for key, true in truth.items() if key in votes and key not in given}


def score(answers: Answers, truth: Mapping[Key, str], policy: Policy) -> Score:
    """Score the items in `truth`. One that has no answer is wrong, or on numbers left out."""
    right, errors, sets = [], [], dict[Scale, list[tuple[str, str]]]()
    for key, true in truth.items():
        given, scale = answers.get(key, ()), policy.scale_of(key[1])
        true = canonical(true, key[1], policy)
        if scale in OBJECT_SCALES:
            sets.setdefault(scale, []).append((given[0] if given else NOTHING, true))
        elif scale != "numeric":
            is_among = any(canonical(each, key[1], policy) == true for each in given)
            right.append(is_among / max(len(given), 1))
        elif given:
            errors.append(float(given[0]) - _number_of(true))
    rmse = math.hypot(*errors) / math.sqrt(len(errors)) if errors else None
    found = [compared(scale, couples) for scale, couples in sets.items()]
    right += [bool(f1 >= RIGHT) for each in found for f1 in each.f1]
    marks = sum(each.marks for each in found)
    f1 = sum(each.right for each in found) / marks if marks else None
    return Score(len(truth), fmean(right) if right else None, rmse, f1)


def compared(scale: Scale, couples: list[tuple[str, str]]) -> Comparison:
    """Compare labels that are sets of objects, each with its truth."""
    try:
        return plain.compared(scale, *zip(*couples, strict=True))
    except BadEvent as error:
        raise BadFile(f"the truth cannot be read: {error}") from None


def kappas(
    votes: Votes, truth: Mapping[Key, str], policy: Policy, workers: Container[str]
) -> dict[str, float]:
    """Return these workers' Cohen's kappa against the truth, or on numbers their correlation.

    Views are averaged by their labels.
    """
    pairs: dict[str, dict[str, list[tuple[str, str]]]] = {}
    for key, true in truth.items():
        for worker, label in votes.get(key, ()):
            if worker in workers:
                both = canonical(label, key[1], policy), canonical(true, key[1], policy)
                pairs.setdefault(worker, {}).setdefault(key[1], []).append(both)
    found = {}
    for worker, views in pairs.items():
        sizes = [len(own) for own in views.values()]
        if sum(sizes) >= KAPPA_LABELS:
            each = [_agreement(own, policy.scale_of(view)) for view, own in views.items()]
            found[worker] = fmean(each, sizes)
    return found


def _agreement(pairs: list[tuple[str, str]], scale: Scale) -> float:
    given, true = zip(*pairs, strict=True)
    if scale == "numeric":
        try:
            return correlation([*map(float, given)], [*map(_number_of, true)])
        except StatisticsError:  # a constant answer
            return 0.0
    if scale in OBJECT_SCALES:  # by F1, and for chance, against the next item's truth
        strangers = list(zip(given, true[1:] + true[:1], strict=True))
        agreed, chance = (fmean(compared(scale, each).f1) for each in (pairs, strangers))
    else:
        truths, agreed = Counter(true), fmean(a == b for a, b in pairs)
        chance = sum(truths[label] for label in given) / len(pairs) ** 2
    return (agreed - chance) / (1 - chance) if chance < 1 else 0.0


def _number_of(true: str) -> float:
    try:
        return float(true)
    except ValueError:
        raise BadFile(f"the scale is numeric, but the truth has {shown(true)}") from None
