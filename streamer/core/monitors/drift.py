"""A lasting change in one worker's accuracy.

Judgements are pooled into blocks of equal certainty. After each block, a likelihood-ratio test
looks for the point at which the worker's distance from a typical worker changed.
"""

from math import log, nan
from typing import Annotated, Any

from streamer.core.compiled import compiled_in_place
from streamer.core.ledger.table import Flag, Float64, Int32, Table, Vector

BLOCK_WEIGHT = 4.0

_MAX_BLOCKS = 128
_MIN_BLOCKS = 3  # on each side of a change
_MIN_CHANGE = 0.1
_WORTH_TESTING = 0.42  # a change, times the root of its harmonic block count
_DROP_DEVIANCE, _RISE_DEVIANCE = 20.5, 26.0
_RECOVERY_BLOCKS, _RECOVERED_WITHIN = 24, 0.03
_PRIOR_BLOCKS = 24  # until this many show otherwise, scores are taken to vary as gold results do


class Drifts(Table):
    """One row for each worker."""

    BLANK = {"fell_from": nan}

    open_labels: Int32  # weighted sums over the judgements that are not yet pooled
    open_weight: Float64
    open_right: Float64
    open_expected: Float64

    blocks: Int32
    right: Annotated[Vector, ("f4", _MAX_BLOCKS)]  # oldest first
    surprise: Annotated[Vector, ("f4", _MAX_BLOCKS)]  # less what a typical worker would have had
    labels: Annotated[Vector, ("u2", _MAX_BLOCKS)]
    fell_from: Float64  # the accuracy before a drop that still lasts

    shifted: Flag  # a change has been found and not yet reported
    drop: Flag
    before: Float64
    after: Float64
    ago: Int32  # judged labels since it began


@compiled_in_place
def pool(own: Any, right: float, weight: float, expected: float) -> float:
    """Take a judgement. If it completes a block, return the block's accuracy, and else NaN."""
    own.open_labels += 1
    own.open_weight += weight
    own.open_right += weight * right
    own.open_expected += weight * expected
    if own.open_weight < BLOCK_WEIGHT:
        return nan
    if own.blocks == _MAX_BLOCKS:
        _forget(own, own.blocks // 4)
    accuracy: float = own.open_right / own.open_weight
    own.right[own.blocks], own.labels[own.blocks] = accuracy, min(own.open_labels, 65_535)
    own.surprise[own.blocks] = accuracy - own.open_expected / own.open_weight
    own.blocks += 1
    own.open_labels, own.open_weight, own.open_right, own.open_expected = 0, 0.0, 0.0, 0.0
    return accuracy


@compiled_in_place
def look_for_shift(own: Any) -> bool:
    """After a new block, say whether the worker has changed. If so, the past is forgotten."""
    at, change = _proven_split(own)
    if at:
        # Easier or harder items, or a model that has learnt, move only one of these two changes.
        plain = _mean(own.right, at, own.blocks) - _mean(own.right, 0, at)
        if change * plain < 0 or min(abs(change), abs(plain)) < _MIN_CHANGE:
            at = 0
    if not at:  # a drop may end that was too short for the test to tell from what followed
        at, change = own.blocks - _RECOVERY_BLOCKS, 1.0
        if at < 1 or not _mean(own.right, at, own.blocks) >= own.fell_from - _RECOVERED_WITHIN:
            return False
    own.shifted, own.drop, own.ago = True, change < 0, 0
    own.before, own.after = _mean(own.right, 0, at), _mean(own.right, at, own.blocks)
    own.fell_from = own.before if own.drop else nan
    for block in range(at, own.blocks):
        own.ago += own.labels[block]
    _forget(own, at)
    return True


@compiled_in_place
def _proven_split(own: Any) -> tuple[int, float]:
    """Return the block at which a change beyond doubt began, or 0, and the change.

    The deviance is the binomial one, scaled by how much the blocks really vary on either side.
    """
    blocks, surprise = own.blocks, own.surprise
    centre, pooled = _mean(surprise, 0, blocks), _mean(own.right, 0, blocks)
    best, top, early, late, lead = 0, 0.0, 0.0, 0.0, 0.0
    for at in range(1, blocks - _MIN_BLOCKS + 1):
        lead += surprise[at - 1] - centre
        if at >= _MIN_BLOCKS and lead * lead * blocks > _WORTH_TESTING**2 * at * (blocks - at):
            before, after = pooled + lead / at, pooled - lead / (blocks - at)
            mean = (at * _rate(before) + (blocks - at) * _rate(after)) / blocks
            gain = at * _divergence(before, mean) + (blocks - at) * _divergence(after, mean)
            if gain > top:
                best, top, early, late = at, gain, before, after
    if not best:
        return 0, 0.0
    seen = binomial = 0.0
    for block in range(blocks):
        mean = early if block < best else late
        seen += (surprise[block] - centre + pooled - mean) ** 2
        binomial += _rate(mean) * (1 - _rate(mean)) / BLOCK_WEIGHT
    dispersion = (seen / binomial * blocks + _PRIOR_BLOCKS) / (blocks + _PRIOR_BLOCKS)
    needed = _DROP_DEVIANCE if late < early else _RISE_DEVIANCE
    return best * (2 * BLOCK_WEIGHT * top >= needed * dispersion), late - early


@compiled_in_place
def _rate(mean: float) -> float:
    return min(max(mean, 0.01), 0.99)


@compiled_in_place
def _divergence(mean: float, pooled: float) -> float:
    rate = _rate(mean)
    return rate * log(rate / pooled) + (1 - rate) * log((1 - rate) / (1 - pooled))


@compiled_in_place
def _mean(values: Vector, start: int, stop: int) -> float:
    total = 0.0
    for place in range(start, stop):
        total += values[place]
    return total / (stop - start)


@compiled_in_place
def _forget(own: Any, oldest: int) -> None:
    own.blocks -= oldest
    for block in range(own.blocks):
        own.right[block], own.labels[block] = own.right[block + oldest], own.labels[block + oldest]
        own.surprise[block] = own.surprise[block + oldest]
