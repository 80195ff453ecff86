"""Optimisation-based truth discovery: TD in section 4.3.3, with section 5.3.2's loss on numbers."""

from collections.abc import Callable

import numpy as np

from streamer.arrays import Bools, Floats
from streamer.methods.averaging import averaged, spread, weighted_mean
from streamer.methods.base import Estimate, Votes, unfiltered
from streamer.methods.screening import Screening
from streamer.methods.voting import VoteCounter

MAX_ROUNDS = 20
_LEAST_WEIGHT = 1e-9
_SETTLED = 1e-6  # of the labels' standard deviation


def truth_discovery(votes: Votes) -> Estimate:
    """Weigh each worker by their distance from the consensus, vote again, and repeat."""
    everyone = Screening(np.zeros(votes.workers, dtype=np.bool_), np.zeros(votes.workers))
    return discover(votes, lambda truth: everyone)


def discover(
    votes: Votes, screen: Callable[[Floats], Screening], rounds: int = MAX_ROUNDS
) -> Estimate:
    """Screen the workers, update their weights and update the truths, until the truths stay.

    The paper's Figure 4.4 starts from random truths, against which every worker is a spammer; this
    starts from the majority or the mean, as its chapter 6 does. Each round screens every worker
    afresh, so one who was excluded against an early, poor consensus can come back. Gold stands in
    for the truth when workers are judged, but the values returned are the crowd's own.
    """
    counter = None if votes.scale == "numeric" else VoteCounter(votes)
    settled = _SETTLED * spread(votes.value)
    corrected = votes
    found = _consensus(votes, counter, np.ones(votes.workers))
    for _ in range(rounds):
        truth = votes.with_gold(found.value)
        screening = screen(truth)
        before, corrected = corrected, screening.corrected(votes)
        if counter and not np.array_equal(corrected.value, before.value):
            counter = VoteCounter(corrected)
        found = _consensus(corrected, counter, worker_weights(corrected, truth, screening.excluded))
        if np.abs(votes.with_gold(found.value) - truth).max() <= settled:
            break
    return screening.mark(votes, found)


def worker_weights(votes: Votes, truth: Floats, excluded: Bools) -> Floats:
    """Return minus the log of each worker's share of the loss (Equation 4.28).

    As printed, the loss is a sum, so a worker loses weight just by labelling more. Here it is the
    mean over the worker's labels, which is the same when all give equally many. A loss of zero
    would weigh infinitely, so everyone is charged at least half an error.
    """
    loss = _losses(votes, truth)
    one_error = (float(loss.mean()) or 1.0) if votes.scale == "numeric" else 1.0
    labels = votes.per_worker()
    judged = (labels > 0) & ~excluded
    rate = np.maximum(votes.per_worker(loss), one_error / 2)[judged] / labels[judged]
    weight = np.full(votes.workers, _LEAST_WEIGHT)  # decides only where nobody else has voted
    weight[judged] = np.maximum(-np.log(rate / rate.sum()), np.sqrt(_LEAST_WEIGHT))
    return weight


def _losses(votes: Votes, truth: Floats) -> Floats:
    """Return each vote's 0-1 loss (Equation 4.23) or normalised squared loss (Equation 5.4)."""
    difference: Floats = votes.value - truth[votes.item]
    if votes.scale != "numeric":
        return np.where(difference != 0, 1.0, 0.0)
    centre = weighted_mean(votes, np.ones_like(difference))
    deviation = np.sqrt(votes.per_item((votes.value - centre[votes.item]) ** 2) / votes.per_item())
    unit = spread(votes.value)
    varied = deviation > _SETTLED * unit
    typical = deviation[varied].mean() if varied.any() else unit  # Equation 5.4 would divide by 0
    heard = np.abs(difference) > 1e-9 * unit
    return heard * difference**2 / np.where(varied, deviation, typical)[votes.item]


def _consensus(votes: Votes, counter: VoteCounter | None, weight: Floats) -> Estimate:
    """Take the weighted vote (Equation 4.25), or the weighted mean (Equation 5.5)."""
    if counter is None:
        return averaged(votes, weighted_mean(votes, weight[votes.worker]), weight)
    return unfiltered(votes, *counter.count(weight[votes.worker]), weight)
