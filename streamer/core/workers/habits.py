"""Predict a worker's next label from their earlier ones, with the item ignored.

Someone who does not look at the items is predictable in this way, and no better in any other.
"""

from math import log, log1p, pi, sqrt

from msgspec import Struct

_PRIOR_LABELS = 1.0
_REPEAT = 0.9  # how surely a pattern is expected to go on
_SWITCH = 0.01  # keeps every predictor in play, since habits change
_MAX_CONTEXTS = 64
_MEMORY = 40  # numbers: roughly how many labels the running mean covers


class Habits(Struct, array_like=True, gc=False):
    """A mixture of three predictors for classes, and a running mean and variance for numbers."""

    seen: int = 0
    counts: dict[int, int] = {}
    context: int = 0  # the last two classes
    successors: dict[int, int] = {}  # the class that last followed each context
    by_frequency: float = 0.6
    by_pattern: float = 0.1
    mean: float = 0.0
    variance: float = 0.0

    def see_class(self, code: int, classes: int) -> float:
        """Return the log chance that the habits gave this class, then learn from it."""
        count = self.counts.get(code, 0)
        frequency = (count + _PRIOR_LABELS / classes) / (self.seen + _PRIOR_LABELS)
        successors = self.successors
        successor = successors.get(self.context)
        if successor is None:
            pattern = frequency
            if len(successors) >= _MAX_CONTEXTS:
                successors.clear()
        else:
            pattern = (1 - _REPEAT) * frequency + (_REPEAT if successor == code else 0.0)
        frequency *= self.by_frequency
        pattern *= self.by_pattern
        chance = frequency + pattern + (1 - self.by_frequency - self.by_pattern) / classes
        kept = (1 - 3 * _SWITCH) / chance
        self.by_frequency = frequency * kept + _SWITCH
        self.by_pattern = pattern * kept + _SWITCH
        self.counts[code] = count + 1
        self.seen += 1
        successors[self.context] = code
        self.context = (self.context & 0xFFFF) << 16 | code
        return log(chance)

    def see_number(self, number: float, centre: float, spread: float, noise: float) -> float:
        """Return the log density that the habits gave this number, then learn from it.

        It starts from the crowd's `centre` and `spread`, and is never sharper than the crowd's
        `noise`: a run of similar items must not make a careful rater look predictable.
        """
        own = self.seen / (self.seen + 1)
        gap = number - (own * self.mean + (1 - own) * centre)
        variance = own * self.variance + (1 - own) * spread * spread + noise * noise
        self.seen += 1
        rate = 1 / min(self.seen, _MEMORY)
        step = number - self.mean
        self.mean += rate * step
        self.variance = (1 - rate) * (self.variance + rate * step * step)
        # Student's t with eight degrees of freedom.
        tail = min(log1p(gap * gap / (8 * variance)), 50.0)
        return log(0.969 / sqrt(2 * pi * variance)) - 4.5 * tail
