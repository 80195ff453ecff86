"""Majority vote (section 4.4.1.2)."""

import numpy as np

from streamer.methods.base import Estimate, Votes, unfiltered
from streamer.methods.voting import VoteCounter


def majority(votes: Votes) -> Estimate:
    """Take each item's commonest class; the confidence is its share of the votes.

    The paper breaks a tie at random. Here the class given first wins, so that a run repeats.
    """
    value, share = VoteCounter(votes).count(np.ones_like(votes.value))
    return unfiltered(votes, value, share, np.ones(votes.workers))
