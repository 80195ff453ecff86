"""Predict a worker's next class from their earlier ones, with the item ignored.

Someone who does not look at the items is predictable in this way, and no better in any other. The
prediction mixes three: the worker's usual classes, the class that last followed the previous two,
and the crowd's mix. `classes` is one over the class's share of that mix.
"""

from math import log

from msgspec import Struct

from streamer.core.compiled import compiled_in_place

NO_CLASS = -1

_PRIOR_LABELS = 1.0
_REPEAT = 0.9  # how surely a pattern is expected to go on
_SWITCH = 0.01  # keeps every predictor in play, since habits change
_MAX_CONTEXTS = 64


@compiled_in_place
def predict(
    code: int,
    classes: float,
    count: float,
    seen: float,
    successor: int,
    by_frequency: float,
    by_pattern: float,
) -> tuple[float, float, float]:
    """Return the log chance of a class given `count` times in `seen`, and the mixture's weights."""
    frequency = (count + _PRIOR_LABELS / classes) / (seen + _PRIOR_LABELS)
    pattern = frequency
    if successor != NO_CLASS:
        pattern = (1 - _REPEAT) * frequency + (_REPEAT if successor == code else 0.0)
    frequency *= by_frequency
    pattern *= by_pattern
    chance = frequency + pattern + (1 - by_frequency - by_pattern) / classes
    kept = (1 - 3 * _SWITCH) / chance
    return log(chance), frequency * kept + _SWITCH, pattern * kept + _SWITCH


class SparseHabits(Struct, array_like=True, gc=False):
    """One worker's habits, where the classes are too many for a table."""

    seen: int = 0
    counts: dict[int, int] = {}
    context: int = 0  # the last two classes
    successors: dict[int, int] = {}  # the class that last followed each context
    by_frequency: float = 0.6
    by_pattern: float = 0.1

    def see(self, code: int, classes: int) -> float:
        """Return the log chance that the habits gave this class, then learn from it."""
        count, successor = self.counts.get(code, 0), self.successors.get(self.context, NO_CLASS)
        chance, self.by_frequency, self.by_pattern = predict(
            code, classes, count, self.seen, successor, self.by_frequency, self.by_pattern
        )
        if successor == NO_CLASS and len(self.successors) >= _MAX_CONTEXTS:
            self.successors.clear()
        self.counts[code] = count + 1
        self.seen += 1
        self.successors[self.context] = code
        self.context = (self.context & 0xFFFF) << 16 | code
        return chance
