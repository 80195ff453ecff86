"""De Alfaro and Shavlovsky's Vancouver algorithm, as Algorithm 3.2 gives it."""

import numpy as np
from msgspec.structs import replace

from streamer.arrays import Floats
from streamer.methods.averaging import averaged, spread, weighted_mean
from streamer.methods.base import Estimate, Votes

ROUNDS = 20
LEAST_VARIANCE = 0.01  # of the crowd's
ROUNDING_VARIANCE = 1 / 12  # of any grade, in squared steps


def vancouver(votes: Votes, rounds: int = ROUNDS) -> Estimate:
    """Weigh each label by the inverse of its worker's variance about the other workers' mean.

    Line 21 defines one set of messages and uses another, and the worked example leaves nobody out.
    Here an item's message to a worker omits that worker, and a worker's message to an item omits
    that item. The algorithm wants two labels for every item and worker: a worker with nothing
    else to go on gets the crowd's variance. A variance of zero would weigh infinitely, so it is at
    least a hundredth of the crowd's and, on an ordinal scale, that of rounding to a grade.
    """
    unit = spread(votes.value)
    level = float(np.median(votes.value))
    plain = replace(votes, value=(votes.value - level) / unit, gold=(votes.gold - level) / unit)
    least = ROUNDING_VARIANCE / unit**2 if votes.scale == "ordinal" else 1e-12
    precision, weight = np.ones_like(votes.value), np.ones(votes.workers)
    for _ in range(rounds):
        precision, weight = _to_items(plain, *_to_workers(plain, precision), least)
    return averaged(votes, weighted_mean(votes, precision), weight / unit**2)


def _to_workers(votes: Votes, precision: Floats) -> tuple[Floats, Floats]:
    """Return each vote's squared distance from the others' mean, and how precise that mean is."""
    others = votes.per_item(precision)[votes.item] - precision
    total = votes.per_item(precision * votes.value)[votes.item] - precision * votes.value
    expected = total / np.where(others > 0, others, 1.0)
    gold = votes.gold[votes.item]
    unknown = np.isnan(gold)
    surest = max(others.max(), precision.max())  # gold counts as much as the best-known item
    distance = (votes.value - np.where(unknown, expected, gold)) ** 2
    return distance, np.where(unknown, others, surest)


def _to_items(votes: Votes, distance: Floats, trust: Floats, least: float) -> tuple[Floats, Floats]:
    """Return the inverse variance of each vote's worker without that vote, and of each worker."""
    crowd = float(distance @ trust / trust.sum()) if trust.any() else 1.0
    least = max(least, LEAST_VARIANCE * crowd)

    def inverse(total: Floats, evidence: Floats) -> Floats:
        variance = np.divide(total, evidence, out=np.full(len(total), crowd), where=evidence > 0)
        return np.asarray(1 / np.maximum(variance, least))

    total, evidence = votes.per_worker(distance * trust), votes.per_worker(trust)
    others = inverse(total[votes.worker] - distance * trust, evidence[votes.worker] - trust)
    return others, inverse(total, evidence)
