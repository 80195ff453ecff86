"""The paper's measures of one worker, cheap enough to compute whenever a record is built."""

import math
from collections.abc import Hashable, Mapping, Sequence
from math import fsum
from typing import TypeVar

from scipy.special import digamma

from streamer.core.api.policy import Scale

# A worker's latest (label, consensus) pairs, oldest first, as class indexes or numbers.
Window = Sequence[tuple[float, float]]
Class = TypeVar("Class", bound=Hashable)

PATTERN_LENGTHS = (2, 3)
PATTERN_LABELS = 10  # UniformSep grows with the label count, and was tuned for 4 to 10
PATTERN_DIVISOR = 15 * len(PATTERN_LENGTHS)


def random_sep(window: Window, scale: Scale, step: float = 1.0) -> float:
    """Return the mean squared error in steps (Equation 3.4). Over 1 suggests a random spammer.

    On numbers, `step` is the width of one grade. Nominal classes have no distance, so there any
    error counts as one step and this is the error rate.
    """
    if not window:
        return 0.0
    if scale == "nominal":
        return sum([label != truth for label, truth in window]) / len(window)
    return fsum([((label - truth) / step) ** 2 for label, truth in window]) / len(window)


def uniform_sep(window: Window, scale: Scale, step: float = 1.0) -> float:
    """Return how much the last ten labels repeat themselves while wrong (Equation 3.5).

    Over 1 suggests a uniform spammer. Matches of a pattern may overlap, and a wrong label counts
    once in each match that holds it; the paper leaves both open. Numbers are first cut into grades
    of width `step`.
    """
    latest = window[-PATTERN_LABELS:]
    if scale == "numeric":
        latest = [(label // step, truth // step) for label, truth in latest]
    labels = tuple([label for label, _ in latest])
    wrong = [place for place, (label, truth) in enumerate(latest) if label != truth]
    if not wrong:
        return 0.0
    total = 0
    for length in PATTERN_LENGTHS:
        patterns = [labels[start : start + length] for start in range(len(labels) - length + 1)]
        for error in wrong:
            for pattern in patterns[max(error - length + 1, 0) : error + 1]:
                total += (length * (patterns.count(pattern) - 1)) ** 2
    return total / (PATTERN_DIVISOR * len(labels))


def spammer_score(confusion: Mapping[Class, Mapping[Class, float]]) -> float | None:
    """Return how much the labels depend on the truth, from 0 to 1 (Equation 6.5).

    `confusion` holds counts by truth, then label. Only the true classes that the worker has met
    are compared; with fewer than two there is no score.
    """
    rows, squares = 0, 0.0
    columns: dict[Class, float] = {}
    for counts in confusion.values():
        total = fsum(counts.values())
        if total > 0:
            rows += 1
            for label, count in counts.items():
                share = count / total
                squares += share * share
                columns[label] = columns.get(label, 0.0) + share
    if rows < 2:
        return None
    common = fsum([column * column for column in columns.values()]) / rows
    return min(1.0, max(0.0, (squares - common) / (rows - 1)))


def bias_score(too_high: float, too_low: float) -> float:
    """Return the expected information, in nats, in the direction of an error (Equation 4.19).

    The arguments are the Beta parameters of that direction: each count of errors plus one. The
    score runs from 0, for errors that surely fall evenly, to log 2; with no errors yet it is 0.193.

    Equation 4.20 puts the bare counts here. That is the expectation under Beta(b1, b-1), not under
    the posterior of Equation 4.16, and is undefined for a worker who has made no error.
    """
    total = too_high + too_low
    sides = too_high * digamma(too_high + 1) + too_low * digamma(too_low + 1)
    return float(math.log(2) - digamma(total + 1) + sides / total)
