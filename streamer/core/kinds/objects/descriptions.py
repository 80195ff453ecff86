"""Put a worker's bias, or a spammer's labels, into words."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from math import sqrt
from typing import Any

import numpy as np

from streamer.core.api.fields import shown
from streamer.core.kinds.alternatives import SpamPattern
from streamer.core.kinds.base import Outcome
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.objects.codebook import ObjectBook, class_of
from streamer.core.kinds.objects.layout import KEYS_PER_SLOT
from streamer.core.kinds.objects.outlines import LEFT, RIGHT
from streamer.core.kinds.objects.parameters import Parameters
from streamer.core.kinds.optional import Bias

_Z, _Z_TO_STAY = 4.0, 2.0
_FEWEST = 12  # objects
_LARGE_SHIFT = 0.1  # of a box's size
_OFTEN = 0.25  # more of their spans than the crowd's
_MOSTLY = 0.8
_BRIEF, _NAMED = 80, 3  # characters, and classes
_BOX_BIASES = (  # a sum of the edges' shifts, and its words above and below zero
    ((-1, 0, 1, 0), "wide", "narrow"),
    ((0, -1, 0, 1), "tall", "short"),
    ((0.5, 0, 0.5, 0), "far right", "far left"),
    ((0, 0.5, 0, 0.5), "far down", "far up"),
)
_COMPARATIVES = {"wide": "wider", "narrow": "narrower", "tall": "taller", "short": "shorter"}
_COMPARATIVES |= {f"far {way}": f"further {way}" for way in ("right", "left", "down", "up")}
_COMPARATIVES |= {"early": "earlier", "late": "later"}


def bias_of(book: ObjectBook, parameters: Parameters, slot: int, known: bool) -> Bias | None:
    """Return a worker's large and proven bias. One that is `known` needs less to stay."""
    own, subjective = parameters.counts.rows[slot], parameters.hyper.subjective
    if own["found"] < max(_FEWEST, own["false_positives"]) or own["real"] <= 0:
        return None  # marks that follow the items this loosely are noise, not a bias
    z, size = (_Z_TO_STAY, 0.7) if known else (_Z, 1.0)
    bias = _missed_class(book, parameters, slot, z, size)
    if bias or own["outlined"] < _FEWEST:
        return bias
    if book.scale == "boxes":
        return _box_bias(own, z, size, subjective)
    return _span_bias(own, parameters.crowd.rows[0], z, size, subjective)


def _too(word: str, subjective: bool) -> str:
    return f"{_COMPARATIVES[word]} than most" if subjective else f"too {word}"


def _missed_class(
    book: ObjectBook, parameters: Parameters, slot: int, z: float, size: float
) -> Bias | None:
    own, by_class, crowd, worst = parameters.counts, parameters.by_class, parameters.classes, None
    for row in parameters.rows_by_slot[slot]:
        code, real = parameters.keys[row] % KEYS_PER_SLOT, by_class.real[row]
        found, others = by_class.found[row], own.real[slot] - real
        if not 0 < code < len(crowd.rows) or min(real, others, crowd.real[code] - real) < _FEWEST:
            continue
        by_peers = (crowd.found[code] - found) / (crowd.real[code] - real)
        due = min(by_peers, (own.found[slot] - found) / others, 0.9)
        if due <= 0 or found > (1 - size / 2) * due * real:
            continue
        shortfall = (due - found / real) / sqrt(due * (1 - due) * (1 / real + 1 / others))
        if shortfall > z:
            z, name = shortfall, book.names[code]
            words = "seldom marks {}:" if parameters.hyper.subjective else "misses {}: found"
            sentence = (
                f"{words.format(shown(name))} {found:,.0f} of {real:,.0f}, "
                f"where peers find {min(by_peers, 1):.0%}"
            )
            evidence = {"class": name, "found": round(found), "objects": round(real)}
            worst = Bias(sentence, {"pattern": "misses_class", **evidence})
    return worst


def _box_bias(own: Any, z: float, size: float, subjective: bool) -> Bias | None:
    boxes = float(own["outlined"])
    mean = own["shift"] / boxes
    variance = np.maximum(own["square"] / boxes - mean**2, 0)
    parts, amounts = [], {}
    for signs, above, below in _BOX_BIASES:
        amount, error = float(mean @ signs), sqrt(2 * variance @ np.square(signs) / boxes)
        if abs(amount) > max(size * _LARGE_SHIFT, z * error):
            word = above if amount > 0 else below
            parts.append(f"{abs(amount):.0%} {_too(word, subjective)}")
            amounts[f"too {word}".replace(" ", "_")] = round(abs(amount), 3)
    if not parts:
        return None
    evidence = {"pattern": "outline", "objects": round(boxes), **amounts}
    return Bias(f"draws boxes {' and '.join(parts)}", evidence)


def _span_bias(own: Any, crowd: Any, z: float, size: float, subjective: bool) -> Bias | None:
    spans, worst = float(own["outlined"]), None
    others = max(crowd["outlined"] - spans, 0)
    for (side, edge), way in product(((LEFT, "start"), (RIGHT, "end")), ("early", "late")):
        count = own[way][side]
        usual = (max(crowd[way][side] - count, 0) + 1) / (others + 10)
        excess, rate = count / spans - usual, min(max(usual, 0.1), 0.5)
        surprise = excess / sqrt(rate * (1 - rate) / spans)
        if excess > size * _OFTEN and surprise > z:
            z = surprise
            sentence = (
                f"{edge}s {count:,.0f} of {spans:,.0f} spans {_too(way, subjective)}, "
                f"where peers do so with {usual:.0%}"
            )
            evidence = {"edge": edge, "direction": way, "objects": round(spans)}
            worst = Bias(sentence, {"pattern": "outline", **evidence})
    return worst


def in_brief(book: ObjectBook, code: int) -> str:
    """Return a set as it is spelled, or if that is long, its size and its commonest classes."""
    text, shapes = book.spell(Answer(code, 0.0)), book.shapes(code)
    if len(text) <= _BRIEF or len(shapes) == 1:
        return text
    names = [name for name, _ in Counter(map(class_of, shapes)).most_common(_NAMED + 1) if name]
    named = ", ".join([*names[:_NAMED], "..."][: len(names)])
    return f"{len(shapes):,} {book.scale}" + f" ({named})" * bool(named)


def spam_pattern(book: ObjectBook, outcomes: Sequence[Outcome], typical_f1: float) -> SpamPattern:
    """Describe labels that ignore their items."""
    given, expected = ([*map(int, codes)] for codes in zip(*outcomes, strict=True))
    half = len(given) // 2
    blind = book.compare(given, expected[half:] + expected[:half])
    actual = book.compare(given, expected)
    marks, objects = (sum(map(book.size, codes)) for codes in (given, expected))
    full = [label for label, truth in zip(given, expected, strict=True) if book.size(truth)]
    blank = sum(not book.size(label) for label in full)
    code, repeats = Counter(given).most_common(1)[0]
    if full and blank >= _MOSTLY * len(full):
        kind = "uniform"
        sentence = (
            f"marked nothing on {blank:,} of {len(full):,} items "
            "where gold or peers found something."
        )
    elif repeats >= _MOSTLY * len(given) and book.size(code):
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
