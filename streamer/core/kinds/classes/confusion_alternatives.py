"""The alternatives to spam, for a worker's classes in the ban test."""

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.core.kinds.alternatives import OWN, Alternative, Alternatives, Mix
from streamer.core.kinds.classes import class_bias
from streamer.core.kinds.classes.confusion_fit import ITERATIONS, MIX_PRIOR
from streamer.core.kinds.classes.pattern import Pattern


def alternatives_for(
    likelihood: Floats,  # (case, class), from gold or peers
    codes: Ints,
    reading: list[int],
    since: int,
    prior: Floats,
    typical: Floats,
    pattern: Pattern,
) -> Alternatives:
    """Predict the labels from a typical worker, and from each way of misreading the classes."""
    truth, given = _with_own_mix(likelihood, prior, since), np.eye(pattern.size)[codes]

    def under(matrix: Floats) -> Floats:
        chances: Floats = ((truth @ matrix) * given).sum(axis=1)
        return chances

    by_name = {OWN: Alternative(under(typical[reading]))}
    for name, other in class_bias.readings(truth[since:].T @ given[since:], pattern).items():
        if other != reading:
            blind, rarity = (prior @ typical[other])[codes], class_bias.rarity(other, pattern)
            by_name[name] = Alternative(under(typical[other]), other, rarity, blind)
    best = truth.argmax(axis=1)
    flat = np.full(len(codes), 1 / pattern.size)
    ranks = pattern.rank[codes]
    chances = truth @ typical[reading][:, np.argsort(pattern.rank)]
    mix = Mix(
        chances, ranks, ranks.astype(np.float64) if pattern.ordinal and pattern.size > 2 else None
    )
    return Alternatives(by_name, flat, best.astype(np.float64), best == codes, mix)


def _with_own_mix(likelihood: Floats, prior: Floats, since: int) -> Floats:
    """Return each case's class chances, under the mix of classes of the cases from `since` on.

    A worker's habits learn that a batch is mostly one class, so the peers must be allowed to.
    """
    mix = prior
    for _ in range(ITERATIONS):
        truth: Floats = likelihood * mix
        truth /= truth.sum(axis=1, keepdims=True)
        mix = (truth[since:].sum(axis=0) + MIX_PRIOR * prior) / (len(truth) - since + MIX_PRIOR)
    return truth
