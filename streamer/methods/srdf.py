"""The spam removing and de-biasing framework: SRDF, section 3.5.2."""

import numpy as np

from streamer.arrays import Bools, Floats
from streamer.methods.averaging import medians
from streamer.methods.base import Estimate, Votes
from streamer.methods.diagnostics import PATTERN_LABELS, uniform_sep
from streamer.methods.median import median
from streamer.methods.screening import (
    Screening,
    bias_patterns,
    grade_width,
    random_spammers,
    steps_off,
)

UNIFORM_SEP_LIMIT = 1.0
SLOPPY_ACCURACY = 0.5
_WINDOWS = 10
_ROUNDS = 5


def srdf(votes: Votes) -> Estimate:
    """Drop spammers, correct biased workers, drop sloppy ones, and take the median of the rest.

    The median is the best of the paper's three ways to finish (Table 3.6). Its step of hiring new
    workers needs new labels, so that is left to the replenishment plan.
    """
    screening = settle(votes)
    return screening.mark(votes, median(screening.remaining(votes)))


def settle(votes: Votes) -> Screening:
    """Screen against the median, take the median of what is left, and repeat until it stays."""
    truth = votes.with_gold(median(votes).value)
    for _ in range(_ROUNDS):
        screening = screen(votes, truth)
        before, truth = truth, votes.with_gold(median(screening.remaining(votes)).value)
        if np.array_equal(truth, before):
            break
    return screening


def screen(votes: Votes, truth: Floats) -> Screening:
    """Judge the workers in the order that Table 3.5 finds best, at the thresholds of Table 3.6."""
    width = grade_width(votes)
    steps = steps_off(votes, truth, width)
    spam = random_spammers(votes, steps) | _uniform_spammers(votes, steps, width)
    difference = votes.value - truth[votes.item]
    biased = bias_patterns(votes, difference) & ~spam
    offset = medians(votes.worker, difference, votes.workers) * biased
    corrected = Screening(spam, offset).corrected(votes)
    sloppy = votes.worker_mean(steps_off(corrected, truth, width) != 0) > 1 - SLOPPY_ACCURACY
    return Screening(spam | sloppy, offset * ~sloppy)


def _uniform_spammers(votes: Votes, steps: Floats, width: float) -> Bools:
    """Return the workers whose UniformSep is over 1 in most of their last ten windows of ten."""
    order = np.argsort(votes.worker, kind="stable")
    grade = np.floor((votes.value - votes.value.min()) / width + 1e-9)
    pairs = np.column_stack([grade, grade - steps])[order]
    labels = np.bincount(votes.worker, minlength=votes.workers)
    ends = np.cumsum(labels)
    uniform = np.zeros(votes.workers, dtype=np.bool_)
    for worker in np.flatnonzero((labels > 2) & (votes.per_worker(steps != 0) > 0)):
        windows = min(_WINDOWS, max(1, labels[worker] // PATTERN_LABELS))
        size = min(PATTERN_LABELS, labels[worker])
        latest = pairs[ends[worker] - windows * size : ends[worker]].reshape(windows, size, 2)
        over = sum(uniform_sep(each, "ordinal") > UNIFORM_SEP_LIMIT for each in latest.tolist())
        uniform[worker] = over > windows / 2
    return uniform
