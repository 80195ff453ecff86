"""Semi-supervised worker filtering with truth discovery: SWF-TD, Algorithm 6.1."""

import numpy as np
from msgspec.structs import replace

from streamer.arrays import Bools, Floats
from streamer.methods.base import Estimate, Votes
from streamer.methods.screening import Screening
from streamer.methods.truth_discovery import discover

THRESHOLDS = (0.3, 0.2, 0.4, 0.1, 0.5)  # the paper's range; a tie goes to the nearest its middle
MIN_GOLD = 25  # to choose the threshold: a few hard items would favour any that hurts the crowd
SUPERVISED_SHARE = 0.8
NEAR_SHARE = 0.9
MIN_CLASSES_FOR_NEARNESS = 4
RELIABLE_ACCURACY = 0.6
_ROUNDS = 8


def swf_td(votes: Votes) -> Estimate:
    """Drop workers with a low spammer score and no diagonal attribute, and discover the truths.

    Without gold this is the unsupervised filter, at a threshold of 0.3. With 25 gold items or more,
    the threshold is the one at which the crowd gets most of them right. Workers are judged on gold
    and consensus together (semi-supervised) or, once four items in five have gold, on gold alone
    (supervised).
    """
    has_gold = ~np.isnan(votes.gold)
    on_gold = None
    if has_gold.mean() >= SUPERVISED_SHARE:
        cast = has_gold[votes.item]
        golden = replace(
            votes, item=votes.item[cast], worker=votes.worker[cast], value=votes.value[cast]
        )
        on_gold = judge(golden, votes.gold)

    def fit(threshold: float) -> Estimate:
        def screen(truth: Floats) -> Screening:
            score, diagonal = on_gold or judge(votes, truth)
            return Screening((score < threshold - 1e-9) & ~diagonal, np.zeros(votes.workers))

        return discover(votes, screen, _ROUNDS)

    fits = map(fit, THRESHOLDS if has_gold.sum() >= MIN_GOLD else THRESHOLDS[:1])
    return max(fits, key=lambda found: np.count_nonzero(found.value == votes.gold))


def judge(votes: Votes, truth: Floats) -> tuple[Floats, Bools]:
    """Return each worker's spammer score (Equations 6.5 and 6.6) and diagonal attribute.

    Equation 6.6 is 0/0 for a true class that the worker has not met, so the score compares only the
    others; a worker who has met just one scores 1 and is kept.

    The diagonal attribute is erring by one step at most. The truths are estimates, so one label in
    ten may be further off. Where nearness says little (nominal classes, or three at most) it is an
    accuracy of 0.6, the least of the paper's reliable workers, averaged over the true classes.
    """
    classes, workers = votes.classes, votes.workers
    true, label = truth[votes.item].astype(np.int64), votes.value.astype(np.int64)
    cells, count = np.unique((votes.worker * classes + true) * classes + label, return_counts=True)
    rows, row = np.unique(cells // classes, return_inverse=True)
    share = count / np.bincount(row, count)[row]
    owner = cells // classes**2
    columns, column = np.unique(owner * classes + cells % classes, return_inverse=True)
    met = np.bincount(rows // classes, minlength=workers)
    squares = np.bincount(owner, share**2, workers)
    common = np.bincount(columns // classes, np.bincount(column, share) ** 2, workers)
    score = np.where(met > 1, (squares - common / np.maximum(met, 1)) / np.maximum(met - 1, 1), 1.0)
    if votes.scale == "ordinal" and classes >= MIN_CLASSES_FOR_NEARNESS:
        return score, votes.worker_mean(np.abs(label - true) <= 1) >= NEAR_SHARE
    right = np.bincount(owner, share * (cells % classes == rows[row] % classes), workers)
    return score, right >= RELIABLE_ACCURACY * met - 1e-9
