"""Iterative self-correcting truth discovery: ITSC-TD, Algorithm 4.1."""

import math

import numpy as np

from streamer.arrays import Floats
from streamer.methods.base import Estimate, Votes
from streamer.methods.diagnostics import bias_score
from streamer.methods.screening import Screening, random_spammers
from streamer.methods.truth_discovery import discover

ERROR_LIMIT = 0.5  # the paper's eta_a
SCORE_LIMIT = math.log(2) + 0.6 * math.log(0.6) + 0.4 * math.log(0.4)  # eta_b: errors fall 60:40
MIN_CLASSES_TO_FILTER = 4


def itsc_td(votes: Votes) -> Estimate:
    """Drop random spammers, move each biased worker's labels one step, and discover the truths.

    The paper averages over thresholds drawn from 0.5 to 0.7. Here eta_a is its starting value and
    eta_b comes from the middle of that range. A corrected label stays on the scale. As in its
    experiment on TREC, nobody is a spammer on three classes or fewer.
    """
    return discover(votes, lambda truth: screen(votes, truth))


def screen(votes: Votes, truth: Floats) -> Screening:
    """Find the spammers and the biased workers: lines 3 to 25 of Algorithm 4.1."""
    error = votes.value - truth[votes.item]
    excluded = random_spammers(votes, error) & (votes.classes >= MIN_CLASSES_TO_FILTER)
    high, low = votes.per_worker(error == 1) + 1, votes.per_worker(error == -1) + 1
    wrong = (votes.per_worker(error != 0) + 1) / (votes.per_worker() + 2)
    one_way = wrong * np.maximum(high, low) / (high + low)  # Equation 4.21
    offset = np.zeros(votes.workers)
    for worker in np.flatnonzero((one_way > ERROR_LIMIT) & ~excluded):
        if bias_score(high[worker], low[worker]) >= SCORE_LIMIT:
            offset[worker] = np.sign(high[worker] - low[worker])
    return Screening(excluded, offset)
