"""Lyu's (2018) measures of a spammer, for the kinds whose label is one class or one number."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamer.core.api.fields import rounded, shown
from streamer.core.kinds.alternatives import SpamPattern
from streamer.core.kinds.base import Model, Outcome
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.optional import DescribesWorkers
from streamer.core.kinds.skill import Skill
from streamer.methods.diagnostics import random_sep, uniform_sep
from streamer.methods.spam_kind import spam_kind

_PATTERN_LABELS = 60
_PLAINLY_WORSE = 2.0  # times a typical worker's errors


class SingleValueModel(Model, DescribesWorkers):
    """Describes its workers by their latest labels, each beside what gold or peers said."""

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        if not recent:
            return {}
        measured = self._in_order(recent), self.book.scale, 2 * self.tolerance or 1.0
        return {"random_sep": random_sep(*measured), "uniform_sep": uniform_sep(*measured)}

    def spam_pattern(self, outcomes: Sequence[Outcome], answers: Sequence[Answer]) -> SpamPattern:
        labels, expected = np.array(outcomes).T
        by_chance = round(self.similarity(labels[:, None], expected).sum() / len(outcomes))
        kind = spam_kind(self._in_order(outcomes[-_PATTERN_LABELS:]), self.book.scale)
        return SpamPattern(kind, None, by_chance, self._contrast(outcomes))

    def _in_order(self, outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
        """Return the outcomes as values whose differences mean something, if any do."""
        return outcomes

    def _contrast(self, outcomes: Sequence[Outcome]) -> str:
        """Say how the labels fall short of a typical worker's, where the count alone may not."""
        typical = self.crowd.accuracy
        if self.tolerance:
            gap = np.median([abs(label - expected) for label, expected in outcomes])
            return f"Half of them are off by {rounded(gap)} or more."
        missed = Counter(expected for label, expected in outcomes if label != expected)
        if not missed or missed.total() > (1 - typical) * len(outcomes) * _PLAINLY_WORSE:
            return f"A typical worker matches about {round(typical * len(outcomes)):,}."
        worst, misses = missed.most_common(1)[0]
        total = sum(expected == worst for _, expected in outcomes)
        name = self.book.spell(Answer(int(worst), 0.0))
        return f"Of the {total:,} that should be {shown(name)}, {misses:,} are not."
