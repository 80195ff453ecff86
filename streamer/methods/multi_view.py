"""The multiple-views approach with ITSC-TD (section 5.3.2), for one view.

Fitting each view apart gives every worker a weight in each (Equation 5.3). The views are then
combined by `overall_grades`.
"""

from streamer.arrays import Floats
from streamer.methods.base import Estimate, Votes
from streamer.methods.itsc_td import itsc_td
from streamer.methods.screening import (
    Screening,
    bias_patterns,
    grade_width,
    random_spammers,
    steps_off,
)
from streamer.methods.truth_discovery import discover, truth_discovery


def multi_view(votes: Votes) -> Estimate:
    """Drop the view's spammers, correct its biased workers, and discover its truths.

    On an ordinal view this is ITSC-TD. On numbers, a worker with a bias pattern has their mean
    difference from the consensus taken off (section 5.4.3). The paper has no nominal views; their
    errors have no size or direction, so they get truth discovery alone.
    """
    if votes.scale == "nominal":
        return truth_discovery(votes)
    if votes.scale == "ordinal":
        return itsc_td(votes)
    width = grade_width(votes)

    def screen(truth: Floats) -> Screening:
        excluded = random_spammers(votes, steps_off(votes, truth, width))
        difference = votes.value - truth[votes.item]
        biased = bias_patterns(votes, difference) & ~excluded
        return Screening(excluded, votes.worker_mean(difference) * biased)

    return discover(votes, screen)
