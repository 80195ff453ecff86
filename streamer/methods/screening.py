"""What the filtering methods share: judging each worker against the current consensus."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streamer.arrays import Bools, Floats
from streamer.methods.averaging import spread
from streamer.methods.base import Estimate, Votes

GRADES = 5  # the paper cuts numbers into the grades A to F
RANDOM_SEP_LIMIT = 1.0
PATTERN_DEVIATIONS = 1.0
PATTERN_MIN_LABELS = 4


class Screening(Struct, frozen=True):
    """Who is a spammer, and what to take off the labels of each of the others."""

    excluded: Bools  # (worker,)
    offset: Floats  # (worker,)

    def corrected(self, votes: Votes) -> Votes:
        """Return the votes less their workers' offsets, kept on the scale."""
        if not self.offset.any():
            return votes
        value = votes.value - self.offset[votes.worker]
        if votes.scale != "numeric":
            value = np.clip(np.rint(value), 0, votes.classes - 1)
        return replace(votes, value=value)

    def counted(self, votes: Votes) -> Bools:
        """Say which votes count: a spammer's only on an item that nobody else labelled."""
        kept = ~self.excluded[votes.worker]
        return np.where(votes.per_item(kept)[votes.item] > 0, kept, True)

    def remaining(self, votes: Votes) -> Votes:
        """Return the votes that count, corrected."""
        value = self.corrected(votes).value
        counted = self.counted(votes)
        return replace(
            votes, item=votes.item[counted], worker=votes.worker[counted], value=value[counted]
        )

    def mark(self, votes: Votes, found: Estimate) -> Estimate:
        """Give spammers no weight, and an item that only they labelled no confidence."""
        supported = votes.per_item(~self.excluded[votes.worker]) > 0
        return replace(
            found,
            confidence=found.confidence * supported,
            weight=found.weight * ~self.excluded,
            excluded=self.excluded,
        )


def grade_width(votes: Votes) -> float:
    """Return one step of the scale. On numbers that is a fifth of the labels' range.

    The paper has an expert choose the grades. The range leaves out the outer 1% at each end, so a
    slip of the keyboard does not stretch it.
    """
    if votes.scale != "numeric":
        return 1.0
    low, high = np.quantile(votes.value, [0.01, 0.99], method="nearest")
    return float(high - low) / GRADES if high > low else spread(votes.value)


def steps_off(votes: Votes, truth: Floats, width: float) -> Floats:
    """Return each vote's error in whole grades; half a grade still counts as right.

    The paper compares the grade of a number with the grade of the truth. Rounding their difference
    instead means that 79 for 80 is not an error.
    """
    error = (votes.value - truth[votes.item]) / width
    steps: Floats = np.sign(error) * np.ceil(np.abs(error) - 0.5 - 1e-9)
    return steps


def random_spammers(votes: Votes, steps: Floats) -> Bools:
    """Return the workers whose RandomSep is over 1 (Equations 3.4 and 4.29)."""
    return votes.worker_mean(steps**2) > RANDOM_SEP_LIMIT


def bias_patterns(votes: Votes, difference: Floats) -> Bools:
    """Return the workers whose differences from the truth keep to one side (Equations 3.1 to 3.3).

    Equation 3.2 prints the variance of the labels; the text means that of the differences. Of the
    two widths that it offers this takes one deviation: at two, a worker who is always a step high
    goes unseen once a fifth of the items are at the top of the scale. It takes four labels, the
    fewest that the paper's workers give.
    """
    centre = votes.worker_mean(difference)
    deviation = np.sqrt(votes.worker_mean((difference - centre[votes.worker]) ** 2))
    one_sided = np.abs(centre) > PATTERN_DEVIATIONS * deviation * (1 + 1e-9)
    return one_sided & (votes.per_worker() >= PATTERN_MIN_LABELS)
