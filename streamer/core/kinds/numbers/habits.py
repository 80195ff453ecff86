"""Predict a worker's next number from their earlier ones, with the item ignored."""

from math import log, log1p, pi, sqrt

from msgspec import Struct

_MEMORY = 40  # roughly how many labels the running mean covers


class NumberHabits(Struct, array_like=True, gc=False):
    """A running mean and variance."""

    seen: int = 0
    mean: float = 0.0
    variance: float = 0.0

    def see(self, number: float, centre: float, spread: float, noise: float) -> float:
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
