"""Systems' scores with their sampling errors, however they were found."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamer.arrays import Floats, Ints, sums


class Estimates(NamedTuple):
    """Arrays are by system. The score of one without labels is NaN."""

    score: Floats
    variance: Floats
    degrees: Floats  # of freedom
    labels: Floats
    covariance: Callable[
        [Ints, Ints], Floats
    ]  # of each system in one list with its like in another
    judged_variance: Floats  # the part that comes from the judge's items, and that labels leave
    room: Floats  # how many times as many items there are as people have labelled


def sum_by_cluster(system: Ints, cluster: Ints, values: Floats) -> tuple[Ints, Ints, Floats]:
    """Return each system and cluster that occur together, and the sum of their values."""
    clusters = cluster.max(initial=0) + 1
    keys, place = np.unique(system * clusters + cluster, return_inverse=True)
    return keys // clusters, keys % clusters, sums(place, values, len(keys))
