"""Merge each cluster's marks into one object, allowing for how each worker draws.

Boxes take a weighted mean of each edge. Spans vote on each edge: an edge that a worker often sets
too early says little against a later one. A span without a class need only overlap the truth, so it
takes a weighted median of the edges. Both kinds vote on the class.
"""

from typing import NamedTuple

import numpy as np

from streamer.arrays import Bools, Floats, Ints, sums
from streamer.core.kinds.objects import rates as column
from streamer.core.kinds.objects.layout import Layout
from streamer.core.kinds.objects.rates import Rates

_WAYS_TO_ERR = 3.0  # wrong classes, or wrong outlines, that are likely for one object
_SAME_WRONG_EDGE = 0.5  # chance that an edge which is off to one side is off by a given amount
_WIDER = (
    0.6  # the quantile of a loose span's edges: too much text costs less overlap than too little
)
_LEAST_SHIFT = 0.02  # of a box's size
_LARGEST_SHIFT = 0.4
_LEAST_SPREAD = 1e-5


class Outlines(NamedTuple):
    """The best object for each cluster, if it is real."""

    edges: Floats  # (cluster, 4)
    classes: Ints
    chance: Floats  # that the outline and class are right
    doubt: Floats  # the variance of a box's edges, in shares of its size


def merge(layout: Layout, rates: Rates, scale: str) -> Outlines:
    """Return the outlines that the votes give. Gold is not applied."""
    founder, none = layout.founder, np.zeros(layout.clusters)
    if scale == "tags" or not layout.clusters:
        return Outlines(layout.edges[founder], layout.classes[founder], none + 1, none)
    skill = np.maximum(layout.skill, 0)[layout.vote]
    weight, habits = layout.weight[layout.vote], rates.outline[skill]
    weight = np.where(layout.finders[layout.cluster] > 0, weight, 1.0)
    shift, scatter = (each[skill] for each in rates.shifts)
    if scale == "boxes":
        edges, doubt = _merge_boxes(layout, weight, habits[:, column.SPREAD], shift)
        exactly = none + 1
    else:
        steady = np.round(shift) * (np.abs(shift) > 1.5 * scatter)
        (edges, exactly), doubt = _merge_spans(layout, weight, habits, steady), none
    classes, sure = layout.classes[founder], none + 1
    if layout.classes.any():
        mark, other = layout.fellows
        backing = (weight * _log_odds(habits[:, column.SAME_CLASS]))[other]
        same = layout.classes[mark] == layout.classes[other]
        best, sure = _elect(layout, weight, sums(mark, backing * same), same, _WAYS_TO_ERR - 1)
        classes, named = layout.classes[best], sums(layout.cluster, layout.classes) > 0
        # What misleads one worker on the class often misleads the next, however well they agree.
        sure = sure * np.maximum(1 - 2 * rates.confused / np.maximum(layout.finders, 2), 0.5)
        sure[~named] = 1
    hit = layout.hits(edges, classes)
    backing = weight * _log_odds(habits[:, column.HIT])
    against = sums(layout.cluster, np.exp(backing) * ~hit * (weight > 0)) + _WAYS_TO_ERR
    near = 1 / (1 + against * np.exp(-sums(layout.cluster, backing * hit)))
    chance = np.where(layout.exact[founder], exactly * sure, np.minimum(near, sure))
    return Outlines(edges, classes, chance, doubt)


def with_gold(layout: Layout, outlines: Outlines) -> Outlines:
    """Return the outlines with gold's in their place, where it has any."""
    known, founder = layout.in_gold, layout.founder
    return Outlines(
        np.where(known[:, None], layout.edges[founder], outlines.edges),
        np.where(known, layout.classes[founder], outlines.classes),
        np.where(known, 1.0, outlines.chance),
        outlines.doubt * ~known,
    )


def count(
    layout: Layout, truth: Outlines, real: Floats, rates: Rates, scale: str, votes: Bools
) -> Floats:
    """Return (skill, COLUMNS): what these votes add to the counts on outlines."""
    cluster, counts = layout.cluster, np.zeros_like(rates.outline)
    if scale == "tags" or not layout.clusters:
        return counts
    peers = layout.finders[cluster] - (layout.weight[layout.vote] > 0) + layout.in_gold[cluster]
    skill, edges = np.maximum(layout.skill, 0)[layout.vote], truth.edges[cluster]
    gap = layout.edges - edges
    rows = np.zeros((len(cluster), column.COLUMNS))
    rows[:, column.OUTLINED] = 1
    rows[:, column.HIT] = layout.hits(truth.edges, truth.classes)
    rows[:, column.SAME_CLASS] = layout.classes == truth.classes[cluster]
    if scale == "boxes":
        gap /= _sizes(edges)
        unexplained = ((gap - rates.shifts[0][skill]) ** 2).mean(axis=1)
        rows[:, column.SPREAD] = unexplained + truth.doubt[cluster]
    else:
        rows[:, column.EARLY], rows[:, column.LATE] = gap[:, ::2] < 0, gap[:, ::2] > 0
    rows[:, column.SHIFT], rows[:, column.SQUARE] = gap, gap**2
    np.add.at(counts, skill, rows * (real[cluster] * (peers > 0) * votes[layout.vote])[:, None])
    return counts


def _merge_boxes(
    layout: Layout, weight: Floats, spread: Floats, shift: Floats
) -> tuple[Floats, Floats]:
    shift = np.clip(shift, -_LARGEST_SHIFT, _LARGEST_SHIFT) * (np.abs(shift) > _LEAST_SHIFT)
    true_sizes = _sizes(layout.edges) / (1 + _sizes(shift))
    first = layout.edges[layout.founder]  # means are taken about it, so equal boxes stay exact
    gaps = layout.edges - shift * true_sizes - first[layout.cluster]
    precision = weight / (spread + _LEAST_SPREAD)
    total, steps = sums(layout.cluster, precision), np.zeros_like(first)
    np.add.at(steps, layout.cluster, gaps * precision[:, None])
    return first + steps / total[:, None], 1 / total


def _merge_spans(
    layout: Layout, weight: Floats, habits: Floats, shift: Floats
) -> tuple[Floats, Floats]:
    moved = layout.edges - shift
    fits = (moved[:, 0] >= 0) & (moved[:, 2] > moved[:, 0])
    moved = np.where(fits[:, None], moved, layout.edges)
    (mark, other), length = layout.fellows, moved[:, 2] - moved[:, 0]
    edges, chance = moved[layout.founder], np.ones(layout.clusters)
    for side, at in enumerate((0, 2)):
        early, late = habits[:, column.EARLY][:, side], habits[:, column.LATE][:, side]
        # A shift that has been taken out no longer counts as an error.
        early, late = (np.where(shift[:, at] != 0, 0.1, each) for each in (early, late))
        exact = np.maximum(1 - early - late, 0.05)
        gap = moved[other, at] - moved[mark, at]
        off = np.where(gap < 0, early[other], late[other]) * _SAME_WRONG_EDGE
        logs = np.log(np.where(gap == 0, exact[other], off)) - np.abs(gap) / length[mark]
        all_off = np.log((early + late) * _SAME_WRONG_EDGE / 2)
        support = sums(mark, weight[other] * (logs - all_off[other]))
        best, sure = _elect(layout, weight, support, gap == 0, 2 / _SAME_WRONG_EDGE)
        outwards = gap if side else -gap
        loss = np.maximum(_WIDER * outwards, (_WIDER - 1) * outwards)
        loss = sums(mark, loss * (weight * _log_odds(habits[:, column.HIT]))[other])
        middle = layout.best(np.where(weight > 0, -loss, -np.inf))
        best = np.where(layout.exact[layout.founder], best, middle)
        edges[:, at], chance = moved[best, at], chance * sure
    crossed = edges[:, 2] <= edges[:, 0]
    edges[crossed] = moved[layout.founder[crossed]]
    return edges, chance


def _elect(
    layout: Layout, weight: Floats, support: Floats, same: Bools, unnamed: float
) -> tuple[Ints, Floats]:
    """Return each cluster's best mark and its chance, from each mark's log odds of being right.

    The odds are against an answer that nobody gave, of which there are `unnamed`.
    """
    mark, other = layout.fellows
    support = np.where(weight > 0, support, -np.inf)
    best = layout.best(support)
    alike = np.maximum(sums(mark, same & (weight[other] > 0)), 1)
    rivals = sums(layout.cluster, np.exp(support - support[best][layout.cluster]) / alike)
    return best, 1 / (np.maximum(rivals, 1) + unnamed * np.exp(-np.maximum(support[best], -50)))


def _log_odds(accuracy: Floats) -> Floats:
    accuracy = np.clip(accuracy, 0.3, 0.995)
    found: Floats = np.log(_WAYS_TO_ERR * accuracy / (1 - accuracy))
    return found


def _sizes(edges: Floats) -> Floats:
    """Return the width or height that goes with each edge."""
    found: Floats = edges[:, (2, 3, 2, 3)] - edges[:, (0, 1, 0, 1)]
    return found
