"""Put a worker's bias, or a spammer's labels, into words."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt

import numpy as np

from streamer.core.api.fields import shown
from streamer.core.kinds.base import Bias, Outcome, SpamPattern
from streamer.core.kinds.objects import rates as column
from streamer.core.kinds.objects.codebook import ObjectBook, class_of
from streamer.core.kinds.objects.layout import compare
from streamer.core.kinds.objects.memory import Tally

_Z, _Z_TO_STAY = 4.0, 2.0
_FEWEST = 12  # objects
_LARGE_SHIFT = 0.1  # of a box's size
_OFTEN = 0.25  # more of their spans than the crowd's
_MOSTLY = 0.8
_BRIEF, _NAMED = 80, 3  # characters, and classes
_BOX_FAULTS = (
    ((-1, 0, 1, 0), "too wide", "too narrow"),
    ((0, -1, 0, 1), "too tall", "too short"),
    ((0.5, 0, 0.5, 0), "too far right", "too far left"),
    ((0, 0.5, 0, 0.5), "too far down", "too far up"),
)
_SPAN_FAULTS = (
    (column.EARLY.start, "starts", "early"),
    (column.LATE.start, "starts", "late"),
    (column.EARLY.start + 1, "ends", "early"),
    (column.LATE.start + 1, "ends", "late"),
)


def bias_of(book: ObjectBook, own: Tally, crowd: Tally, known: bool) -> Bias | None:
    """Return a worker's large and proven bias. One that is `known` needs less to stay."""
    found, real, fooled = (own.total[at] for at in (column.FOUND, column.REAL, column.FOOLED))
    if found < max(_FEWEST, fooled) or real <= 0:
        return None  # marks that follow the items this loosely are noise, not a bias
    z, size = (_Z_TO_STAY, 0.7) if known else (_Z, 1.0)
    lean = _missed_class(book, own, crowd, z, size)
    if lean or book.scale == "tags" or own.total[column.OUTLINED] < _FEWEST:
        return lean
    return _box_bias(own, z, size) if book.scale == "boxes" else _span_bias(own, crowd, z, size)


def _missed_class(book: ObjectBook, own: Tally, crowd: Tally, z: float, size: float) -> Bias | None:
    worst = None
    for code, counts in own.classes.items():
        real, found = counts[column.REAL], counts[column.FOUND]
        others, (usual,) = own.total[column.REAL] - real, crowd.of_classes((code,))
        if not code or min(real, others, usual[column.REAL] - real) < _FEWEST:
            continue
        by_peers = (usual[column.FOUND] - found) / (usual[column.REAL] - real)
        due = min(by_peers, (own.total[column.FOUND] - found) / others, 0.9)
        if due <= 0 or found > (1 - size / 2) * due * real:
            continue
        shortfall = (due - found / real) / sqrt(due * (1 - due) * (1 / real + 1 / others))
        if shortfall > z:
            z, name = shortfall, book.names[code]
            sentence = (
                f"misses {shown(name)}: found {found:,.0f} of {real:,.0f}, "
                f"where peers find {min(by_peers, 1):.0%}"
            )
            evidence = {"class": name, "found": round(found), "objects": round(real)}
            worst = Bias(sentence, {"pattern": "misses_class", **evidence})
    return worst


def _box_bias(own: Tally, z: float, size: float) -> Bias | None:
    boxes = own.total[column.OUTLINED]
    mean = np.array(own.total[column.SHIFT]) / boxes
    variance = np.maximum(np.array(own.total[column.SQUARE]) / boxes - mean**2, 0)
    faults, amounts = [], {}
    for signs, above, below in _BOX_FAULTS:
        amount, error = float(mean @ signs), sqrt(2 * variance @ np.square(signs) / boxes)
        if abs(amount) > max(size * _LARGE_SHIFT, z * error):
            words = above if amount > 0 else below
            faults.append(f"{abs(amount):.0%} {words}")
            amounts[words.replace(" ", "_")] = round(abs(amount), 3)
    if not faults:
        return None
    evidence = {"pattern": "outline", "objects": round(boxes), **amounts}
    return Bias(f"draws boxes {' and '.join(faults)}", evidence)


def _span_bias(own: Tally, crowd: Tally, z: float, size: float) -> Bias | None:
    spans, worst = own.total[column.OUTLINED], None
    others = max(crowd.total[column.OUTLINED] - spans, 0)
    for at, verb, side in _SPAN_FAULTS:
        count = own.total[at]
        usual = (max(crowd.total[at] - count, 0) + 1) / (others + 10)
        excess, rate = count / spans - usual, min(max(usual, 0.1), 0.5)
        surprise = excess / sqrt(rate * (1 - rate) / spans)
        if excess > size * _OFTEN and surprise > z:
            z = surprise
            sentence = (
                f"{verb} {count:,.0f} of {spans:,.0f} spans too {side}, "
                f"where peers do so with {usual:.0%}"
            )
            evidence = {"edge": verb[:-1], "direction": side, "objects": round(spans)}
            worst = Bias(sentence, {"pattern": "outline", **evidence})
    return worst


def in_brief(book: ObjectBook, code: int) -> str:
    """Return a set as it is spelled, or if that is long, its size and its commonest classes."""
    text, shapes = book.texts[code], book.marks(code).shapes
    if len(text) <= _BRIEF or len(shapes) == 1:
        return text
    names = [name for name, _ in Counter(map(class_of, shapes)).most_common(_NAMED + 1) if name]
    named = ", ".join([*names[:_NAMED], "..."][: len(names)])
    return f"{len(shapes):,} {book.scale}" + f" ({named})" * bool(named)


def accusation(book: ObjectBook, outcomes: Sequence[Outcome], typical_f1: float) -> SpamPattern:
    """Describe labels that ignore their items."""
    given, expected = (
        [book.marks(int(code)) for code in each] for each in zip(*outcomes, strict=True)
    )
    half = len(given) // 2
    blind, actual = compare(given, expected[half:] + expected[:half]), compare(given, expected)
    marks, objects = (sum(len(label.shapes) for label in each) for each in (given, expected))
    full = [label for label, truth in zip(given, expected, strict=True) if truth.shapes]
    blank = sum(not label.shapes for label in full)
    code, repeats = Counter(int(label) for label, _ in outcomes).most_common(1)[0]
    if full and blank >= _MOSTLY * len(full):
        kind = "uniform"
        sentence = (
            f"marked nothing on {blank:,} of {len(full):,} items "
            "where gold or peers found something."
        )
    elif repeats >= _MOSTLY * len(given) and book.marks(code).shapes:
        kind = "uniform"
        sentence = f"gave the same {book.scale} on {repeats:,} of the last {len(given):,} items."
    else:
        kind = (
            "sloppy" if actual.matched > 2 * blind.matched + 0.2 * max(marks, objects) else "random"
        )
        sentence = (
            f"marked {marks:,} {book.scale} on {len(given):,} items, and {actual.matched:,} "
            f"are among the {objects:,} that gold or peers found; put on other items, "
            f"{blind.matched:,} would be."
        )
    contrast = (
        f"The labels' mean F1 is {actual.f1.mean():.2f}; a typical worker's is {typical_f1:.2f}."
    )
    return SpamPattern(kind, sentence, int((blind.f1 == 1).sum()), contrast)
