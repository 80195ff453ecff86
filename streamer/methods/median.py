"""The median of the labels: MED in section 3.5.1.2."""

import numpy as np

from streamer.methods.averaging import averaged, medians
from streamer.methods.base import Estimate, Votes


def median(votes: Votes) -> Estimate:
    """Take each item's middle label, or the mean of the middle two."""
    centre = medians(votes.item, votes.value, votes.items)
    return averaged(votes, centre, np.ones(votes.workers))
