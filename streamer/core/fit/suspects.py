"""Propose groups of workers who may share a source, from the pairs who give the same label.

Count each pair's meetings that end so, less what the two workers' own rates explain. What is left
shows a large group in its leading eigenvector, and a small one in its most surprising pairs.
Sharing a label that loses is far the plainer sign, but it takes four votes an item.
Each vote is paired with a few neighbours only, so the cost follows the votes.
"""

from collections.abc import Iterator
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from streamer.arrays import Bools, Floats, Ints, sums
from streamer.core.fit.split import ClassVotes

_NEIGHBOURS = 6
_SAMPLED, _SAMPLED_PER_SEEN = 20_000, 3  # pairs that stand for all who met
_POWER_STEPS = 16
_AXES_TRIED, _PAIRS_TRIED = 2, 3
_THIN = 5.0  # pseudo-labels behind a worker's rates
_BLIND = 0.2  # of the usual agreement beyond chance


class _Pairs(NamedTuple):
    first: Ints  # (pair,) a worker
    second: Ints
    seen: Floats
    expected: Floats


def attentive(votes: ClassVotes) -> Bools:
    """Return the workers whose labels follow those beside them. The rest would blur a split."""
    cell, worker, code, workers, classes = votes
    counts, labels = votes.counts(), np.bincount(worker, None, workers)
    beside = (counts.take(cell * classes + code) - 1) / (np.bincount(cell)[cell] - 1)
    usual = np.bincount(code) / len(code)
    beyond = sums(worker, beside - usual[code], workers)
    mean = beyond.sum() / len(code)
    follows: Bools = beyond + _THIN * mean > _BLIND * mean * (labels + _THIN)
    return follows


def suspects(votes: ClassVotes, cleared: Bools) -> Iterator[Bools]:
    """Yield groups to try. The caller marks in `cleared` those that need no second try."""
    cell, _, code, _, classes = votes
    counts, size = votes.counts(), np.bincount(cell)[cell]
    same = counts.take(cell * classes + code)
    top = np.maximum.reduceat(same, np.flatnonzero(np.diff(cell, prepend=-1)))[cell]
    losing = (same < top) | (sums(cell, same == top)[cell] > top)
    yield from _groups(votes, _pairs(votes, losing, losing.astype(np.float64)), cleared)
    if len(cell) < _SAMPLED or size.mean() < 4:
        agreeing = (same - 1) / np.maximum(size - 1, 1)
        yield from _groups(votes, _pairs(votes, same > 1, agreeing), cleared)


def _groups(votes: ClassVotes, pairs: _Pairs, cleared: Bools) -> Iterator[Bools]:
    first, second, seen, expected = pairs
    if not len(seen):
        return

    def spread(values: Floats, by: Floats) -> Floats:
        """Multiply a vector by the symmetric matrix that has these values at the pairs."""
        size = votes.workers
        return sums(first, values * by[second], size) + sums(second, values * by[first], size)

    degree = spread(expected, np.ones(votes.workers))
    reach = 1 / np.sqrt(degree + degree.sum() / max(np.count_nonzero(degree), 1) + 1)
    left = seen - expected
    for _ in range(_AXES_TRIED):
        matrix = left * reach[first] * reach[second]
        axis = np.random.default_rng(0).random(votes.workers) ** 3
        for _ in range(_POWER_STEPS):
            step = spread(matrix, axis)
            axis = step / (np.linalg.norm(step) + 1e-300) + axis / np.linalg.norm(axis)
        axis *= 1 if (axis**3).sum() > 0 else -1  # the smaller side has the larger entries
        yield axis > 0.6 * sqrt((axis**4).sum() / (axis @ axis))
        if not cleared.any():
            break
        left *= ~(cleared[first] | cleared[second])

    surprise = 2 * (np.sqrt(seen + 0.5) - np.sqrt(expected + 0.5))
    for _ in range(_PAIRS_TRIED):
        surprise[cleared[first] & cleared[second]] = 0
        best = surprise.argmax()
        if surprise[best] < sqrt(log(len(seen) + 1)):
            return
        surprise[best] = 0
        yield np.isin(np.arange(votes.workers), (first[best], second[best]))


def _pairs(votes: ClassVotes, eligible: Bools, propensity: Floats) -> _Pairs:
    """Count the `eligible` pairs that agree. A worker's mean `propensity` predicts them."""
    cell, worker, code, workers, _ = votes
    rate = sums(worker, propensity, workers) + _THIN * propensity.mean()
    rate /= np.bincount(worker, None, workers) + _THIN
    places = [np.flatnonzero(cell[lag:] == cell[:-lag]) for lag in range(1, _NEIGHBOURS + 1)]
    here = np.concatenate(places)
    there = np.concatenate([place + lag for lag, place in enumerate(places, 1)])
    joint = np.flatnonzero(eligible[here] & (code[here] == code[there]))
    wanted = max(_SAMPLED, _SAMPLED_PER_SEEN * len(joint))
    sample = np.arange(len(here))
    if wanted < len(here):
        sample = np.random.default_rng(0).integers(len(here), size=wanted)
    chosen = np.concatenate([joint, sample])
    one, other = worker[here[chosen]], worker[there[chosen]]
    keys = np.minimum(one, other) * workers + np.maximum(one, other)
    keys, pair = np.unique(keys, return_inverse=True)
    first, second = keys // workers, keys % workers
    seen, met = (np.bincount(part, None, len(keys)) for part in np.split(pair, [len(joint)]))
    expected = met * rate[first] * rate[second]
    expected *= len(joint) / (expected.sum() + 1e-300)
    return _Pairs(first, second, seen.astype(np.float64), expected)
