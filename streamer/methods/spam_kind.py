"""Name the kind of a spammer (section 3.3.1). Whether a worker is one is decided elsewhere.

The paper tells the kinds apart by thresholds on RandomSep and UniformSep, which were tuned for five
grades and ten labels. These tests follow its definitions on any scale and window instead.
"""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from math import fsum
from typing import Literal

from streamer.core.api.policy import Scale
from streamer.methods.diagnostics import Window

SpamKind = Literal["random", "uniform", "sloppy"]

_LONGEST_PERIOD = 12
_CONSTANT_SHARE = 0.85
_PATTERN_SHARE = 0.7  # of labels that repeat the one a period before
_PATTERN_NATS = 6.0  # chance reaches this at some period in about 1 window in 100
_RUN_ERRORS = 3
_BETTER_Z = 2.0
_WORSE_Z = -3.0
_NARROW = 0.15  # of the consensus's standard deviation


def spam_kind(window: Window, scale: Scale) -> SpamKind:
    """Say whether the labels repeat a pattern, follow the items but badly, or do neither."""
    labels = [label for label, _ in window]
    truths = [truth for _, truth in window]
    if len(labels) < 3:
        return "random"
    if len(set(labels)) == 1:
        return "uniform"
    chance = 1 / len({*labels, *truths})
    periods = range(1, min(_LONGEST_PERIOD, len(labels) // 2) + 1)
    repeats = [[a == b for a, b in zip(labels, labels[p:], strict=False)] for p in periods]
    wrong = [label != truth for label, truth in window]
    if any(_ends_in_a_run(same, wrong, chance) for same in repeats):
        return "uniform"
    z = _agreement_z(labels, truths) if scale == "nominal" else _correlation_z(labels, truths)
    if not _WORSE_Z < z < _BETTER_Z:
        return "sloppy"
    constant = max(Counter(labels).values()) >= _CONSTANT_SHARE * len(labels)
    if constant or any(_mostly_repeats(same, chance) for same in repeats):
        return "uniform"
    narrow = scale == "numeric" and statistics.pstdev(labels) < _NARROW * statistics.pstdev(truths)
    return "uniform" if narrow else "random"


def _ends_in_a_run(same: list[bool], wrong: list[bool], chance: float) -> bool:
    """Find a pattern that fills the window, or that began after honest work and is often wrong."""
    if all(same):
        return len(same) >= len(wrong) * 0.6 and -len(same) * math.log(chance) > _PATTERN_NATS / 2
    run = same[::-1].index(False)
    errors = sum(wrong[len(wrong) - run :])
    return -run * math.log(chance) > _PATTERN_NATS + 1 and errors >= max(_RUN_ERRORS, run / 3)


def _mostly_repeats(same: list[bool], chance: float) -> bool:
    hits, misses = sum(same), len(same) - sum(same)
    share = hits / len(same)
    if share < _PATTERN_SHARE:
        return False
    nats = hits * math.log(share / chance)
    if misses:
        nats += misses * math.log((1 - share) / (1 - chance))
    return nats > _PATTERN_NATS


def _agreement_z(labels: Sequence[float], truths: Sequence[float]) -> float:
    """Return Cohen's kappa in standard errors, for labels that ignore the item."""
    count, given, true = len(labels), Counter(labels), Counter(truths)
    shares = [(given[label] / count, true[label] / count) for label in given]
    chance = fsum(p * q for p, q in shares)
    variance = chance + chance**2 - fsum(p * q * (p + q) for p, q in shares)
    agreed = sum(a == b for a, b in zip(labels, truths, strict=True)) / count
    return (agreed - chance) / math.sqrt(variance / count) if variance > 1e-12 else 0.0


def _correlation_z(labels: Sequence[float], truths: Sequence[float]) -> float:
    try:
        return statistics.correlation(labels, truths) * math.sqrt(len(labels))
    except statistics.StatisticsError:  # one side does not vary
        return 0.0
