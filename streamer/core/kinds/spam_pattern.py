"""Describe a spammer whose labels are single classes or numbers."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from streamer.core.api.fields import rounded, shown
from streamer.core.kinds.alternatives import SpamPattern
from streamer.core.kinds.base import Model, Outcome
from streamer.methods.spam_kind import spam_kind

_PATTERN_LABELS = 60
_PLAINLY_WORSE = 2.0  # times a typical worker's errors


def spam_pattern_of(
    model: Model, outcomes: Sequence[Outcome], in_order: Sequence[Outcome]
) -> SpamPattern:
    """Take the outcomes as the model's values, and again with each class as its place."""
    labels, expected = np.array(outcomes).T
    matches = np.abs(labels[:, None] - expected) <= model.tolerance
    kind = spam_kind(in_order[-_PATTERN_LABELS:], model.book.scale)
    return SpamPattern(
        kind, None, round(int(matches.sum()) / len(outcomes)), _contrast(model, outcomes)
    )


def _contrast(model: Model, outcomes: Sequence[Outcome]) -> str:
    """Say how the labels fall short of a typical worker's, where the count alone may not."""
    typical = model.crowd.accuracy
    if model.tolerance:
        gap = np.median([abs(label - expected) for label, expected in outcomes])
        return f"Half of them are off by {rounded(gap)} or more."
    missed = Counter(expected for label, expected in outcomes if label != expected)
    if not missed or missed.total() > (1 - typical) * len(outcomes) * _PLAINLY_WORSE:
        return f"A typical worker matches about {round(typical * len(outcomes)):,}."
    worst, misses = missed.most_common(1)[0]
    total = sum(expected == worst for _, expected in outcomes)
    return f"Of the {total:,} that should be {shown(model.spell(worst))}, {misses:,} are not."
