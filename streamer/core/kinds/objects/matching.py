"""Group the marks that different votes make on the same object.

A mark is one tag, span or box of one vote. Each is a rectangle here: a span is one unit high, and a
tag is a unit square at its own place. Votes are matched in turn against the mean outlines of the
clusters so far, best overlap first, and each gives a cluster one mark at most.
"""

import numpy as np

from streamer.arrays import Bools, Floats, Ints
from streamer.core.compiled import compiled

# The intersection over union from which two marks may be of one object. People disagree widely on
# how much text to include, so one word can stand for a whole phrase.
SAME_OBJECT = {"tags": 1.0, "spans": 0.05, "boxes": 0.3}
_SAME_CLASS = 0.15  # added to an overlap, to choose between objects that lie on each other
_CHOICES = 6  # clusters that one mark may try for, which keeps memory linear in a pile of marks


@compiled
def match(
    edges: Floats, classes: Ints, ends: Ints, cell: Ints, counted: Bools, least: float
) -> Ints:
    """Return each mark's cluster. Clusters are numbered from 0, one cell after another.

    `edges` is (mark, 4): left, top, right, bottom. `ends`, `cell` and `counted` are by vote: where
    its marks end, its cell, and whether it may move an outline. A cell's votes must be next to each
    other. `least` is the overlap that a match needs.
    """
    cluster = np.full(len(edges), -1, np.intp)
    outline, members = np.empty_like(edges), np.zeros(len(edges))
    founder_class = np.empty_like(classes)
    taken_by = np.full(len(edges), -1, np.intp)
    first = count = start = 0
    for vote in range(len(ends)):
        if vote and cell[vote] != cell[vote - 1]:
            first = count
        end = ends[vote]
        scores, choices = _choices(
            edges[start:end],
            classes[start:end],
            outline[first:count],
            founder_class[first:count],
            least,
        )
        for at in np.argsort(-scores, kind="mergesort"):
            if scores[at] == 0:
                break
            mark, chosen = start + at // _CHOICES, first + choices[at]
            if cluster[mark] < 0 and taken_by[chosen] != vote:
                cluster[mark], taken_by[chosen] = chosen, vote
        for mark in range(start, end):  # in a pile, all of a mark's choices may have been taken
            if cluster[mark] < 0 and scores[(mark - start + 1) * _CHOICES - 1] > 0:
                free = taken_by[first:count] != vote
                best = _nearest(edges[mark], outline[first:count], free, least)
                if best >= 0:
                    cluster[mark], taken_by[first + best] = first + best, vote
        for mark in range(start, end):
            if cluster[mark] < 0:
                cluster[mark], founder_class[count] = count, classes[mark]
                count += 1
            chosen = cluster[mark]
            members[chosen] += counted[vote]
            for side in range(4):
                if members[chosen] == counted[vote]:
                    outline[chosen, side] = edges[mark, side]
                elif counted[vote]:
                    step = edges[mark, side] - outline[chosen, side]
                    outline[chosen, side] += step / members[chosen]
        start = end
    return cluster


@compiled
def _choices(
    edges: Floats, classes: Ints, outline: Floats, theirs: Ints, least: float
) -> tuple[Floats, Ints]:
    """Return the scores and numbers of each mark's best clusters, as (mark * _CHOICES,)."""
    scores = np.zeros(len(edges) * _CHOICES)
    choices = np.zeros(len(edges) * _CHOICES, np.intp)
    order = np.argsort(-outline[:, 0], kind="mergesort")  # from the right
    for mark in range(len(edges)):
        left, right = edges[mark, 0], edges[mark, 2]
        reach = (right - left) / least  # nothing that starts further left overlaps enough
        low, high = 0, len(order)
        while low < high:
            middle = (low + high) // 2
            if outline[order[middle], 0] >= right:
                low = middle + 1
            else:
                high = middle
        for other in order[low:]:
            if outline[other, 0] < right - reach:
                break
            score = _overlap(edges[mark], outline[other])
            if score >= least:
                score += _SAME_CLASS * (classes[mark] == theirs[other])
                worst = mark * _CHOICES
                for at in range(worst, worst + _CHOICES):
                    if scores[at] < scores[worst]:
                        worst = at
                if score > scores[worst]:
                    scores[worst], choices[worst] = score, other
    return scores, choices


@compiled
def _nearest(edges: Floats, outline: Floats, free: Bools, least: float) -> int:
    """Return the free cluster that overlaps one mark most, or -1."""
    best = -1
    for other in range(len(outline)):
        score = _overlap(edges, outline[other]) if free[other] else 0.0
        if score >= least:
            best, least = other, score
    return best


@compiled
def _overlap(one: Floats, other: Floats) -> float:
    width = min(one[2], other[2]) - max(one[0], other[0])
    height = min(one[3], other[3]) - max(one[1], other[1])
    if width <= 0 or height <= 0:
        return 0.0
    areas = (one[2] - one[0]) * (one[3] - one[1]) + (other[2] - other[0]) * (other[3] - other[1])
    return float(width * height / (areas - width * height))


def overlaps(one: Floats, other: Floats) -> Floats:
    """Return the intersection over union of rectangles, row by row."""
    sides = np.minimum(one[:, 2:], other[:, 2:]) - np.maximum(one[:, :2], other[:, :2])
    both = np.maximum(sides, 0).prod(axis=1)
    areas = (one[:, 2:] - one[:, :2]).prod(axis=1) + (other[:, 2:] - other[:, :2]).prod(axis=1)
    found: Floats = both / np.maximum(areas - both, 1e-300)
    return found
