"""The average of the labels: AVG in section 3.5.1.2."""

import numpy as np

from streamer.methods.averaging import averaged, weighted_mean
from streamer.methods.base import Estimate, Votes


def mean(votes: Votes) -> Estimate:
    """Take each item's mean label, or the class nearest to it."""
    centre = weighted_mean(votes, np.ones_like(votes.value))
    return averaged(votes, centre, np.ones(votes.workers))
