"""How accurate the delivered labels are, from rulings on a random sample of finished items.

Each item has a fixed place in a shuffled order, and the sample is the start of that order. So it
can be taken in several sittings, and the items that were passed over are known.
"""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from streamer.arrays import Bools, Ints
from streamer.core.api.review import Accuracy

_TAIL = 0.025


def draw_order(project: str, view: str, items: Iterable[str]) -> Ints:
    """Return the places of the items, shuffled in a way that depends only on their names."""
    salt = f"{project}\0{view}\0"
    keys = b"".join([blake2b((salt + item).encode(), digest_size=8).digest() for item in items])
    return np.argsort(np.frombuffer(keys, ">u8"), kind="stable")


def accuracy_of(items: int, unknown: int, right: Bools, passed_over: int) -> Accuracy:
    """Return the accuracy of some labels, of which those with gold or a ruling are right.

    The `unknown` others are judged by a sample: `right` says whether the crowd had each right. The
    interval is the exact one for drawing without replacement. What was passed over may have been
    so for its answer, so it counts as wrong for the lower bound and as right for the upper.
    """
    sampled, hits = len(right), int(right.sum())
    misses, known, unseen = sampled - hits, items - unknown, unknown - passed_over
    low = _quantile(unseen, hits, misses + passed_over + 1) if hits else 0
    high = unknown - (_quantile(unseen, misses, hits + passed_over + 1) if misses else 0)
    estimate = None
    if sampled and passed_over <= sampled:
        estimate = min(max(unknown * hits / sampled, low), high)
    return Accuracy(
        items=items,
        sampled=sampled,
        right=hits,
        accuracy=None if estimate is None or not items else round((known + estimate) / items, 4),
        low=round((known + low) / max(items, 1), 4),
        high=round((known + high) / items, 4) if items else 1.0,
    )


def _quantile(trials: int, alpha: int, beta: int) -> int:
    """Return the lower tail's end of a beta-binomial distribution."""
    k = np.arange(trials, dtype=np.float64)
    ratios = (trials - k) * (k + alpha) / ((k + 1) * (trials - k - 1 + beta))
    logs = np.append(0.0, np.log(ratios).cumsum())
    mass = np.exp(logs - logs.max()).cumsum()
    return int(np.searchsorted(mass, _TAIL * mass[-1]))
