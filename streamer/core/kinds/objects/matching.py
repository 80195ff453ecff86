"""Match two sets of objects one to one, greedily by intersection over union (IoU).

A *mark* is one tag, span or box in one label. Each is a row of five numbers: a rectangle and a
class. A span is one unit high, and a tag is a unit square at its own class's place.
"""

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.core.compiled import compiled, compiled_in_place

X, Y, WIDTH, HEIGHT, CLASS = range(5)  # class 0 is none
TAGS, SPANS, BOXES = range(3)

# By scale, the IoU from which two marks may be of one object. People disagree widely on how much
# text to include, so one word can stand for a whole phrase.
_MIN_IOU = (1.0, 0.05, 0.3)
_RIGHT_IOU = 0.5
_SAME_CLASS = 0.15  # added to an IoU, to choose between objects that lie on each other
# For each mark, the most objects that are paired with it and that are tried, nearest first. So a
# pile of overlapping marks takes linear time.
_CANDIDATES, _TRIES = 12, 500


@compiled
def match(marks: Floats, objects: Floats, scale: int) -> Ints:
    """Return the row of each mark's object, or -1."""
    position = np.empty(len(objects))
    for row in range(len(objects)):
        position[row] = _position(objects[row])
    free = np.argsort(position, kind="mergesort")  # objects by position; -1 once taken
    for at in range(len(free)):
        position[at] = _position(objects[free[at]])
    room = len(marks) * min(_CANDIDATES, len(objects))
    owner, candidate, cost = np.empty(room, np.intp), np.empty(room, np.intp), np.empty(room)
    matched, pairs = np.empty(len(marks), np.intp), 0
    for mark in range(len(marks)):
        matched[mark], out = -1, candidate[pairs : pairs + _CANDIDATES]
        for _ in range(_find_nearby(marks[mark], objects, free, position, scale, out)):
            other = objects[free[candidate[pairs]]]
            bonus = _SAME_CLASS * (marks[mark, CLASS] == other[CLASS])
            owner[pairs], cost[pairs] = mark, -iou(marks[mark], other) - bonus
            pairs += 1
    for pair in np.argsort(cost[:pairs], kind="mergesort"):
        if matched[owner[pair]] < 0 <= free[candidate[pair]]:
            matched[owner[pair]], free[candidate[pair]] = free[candidate[pair]], -1
    for pair in range(_CANDIDATES - 1, pairs):  # in a pile, all of a mark's may have been taken
        mark, out = owner[pair], candidate[:1]
        has_more = matched[mark] < 0 and owner[pair - _CANDIDATES + 1] == mark
        if has_more and _find_nearby(marks[mark], objects, free, position, scale, out):
            matched[mark], free[out[0]] = free[out[0]], -1
    return matched


@compiled_in_place
def _find_nearby(
    mark: Floats, objects: Floats, free: Ints, position: Floats, scale: int, out: Ints
) -> int:
    """Fill `out` with places in `free` that overlap a mark enough, nearest first. Count them."""
    start, least = _position(mark), _MIN_IOU[scale]
    reach = (mark[WIDTH] + mark[HEIGHT]) / least  # nothing further away overlaps enough
    above, high = 0, len(position)
    while above < high:
        middle = (above + high) // 2
        above, high = (middle + 1, high) if position[middle] < start else (above, middle)
    below, count, tries = above - 1, 0, 0
    while count < len(out) and tries < _TRIES:
        up = position[above] - start if above < len(position) else np.inf
        down = start - position[below] if below >= 0 else np.inf
        if min(up, down) > reach:
            break
        at, above, below = (above, above + 1, below) if up <= down else (below, above, below - 1)
        tries += free[at] >= 0
        if free[at] >= 0 and iou(mark, objects[free[at]]) >= least:
            out[count] = at
            count += 1
    return count


@compiled_in_place
def _position(mark: Floats) -> float:
    """Project a corner on a line whose slope parts the marks of any row, column or diagonal."""
    return float(mark[X] + 0.618 * mark[Y])


@compiled_in_place
def iou(one: Floats, other: Floats) -> float:
    """Return the intersection over union of two marks."""
    width = min(one[X] + one[WIDTH], other[X] + other[WIDTH]) - max(one[X], other[X])
    height = min(one[Y] + one[HEIGHT], other[Y] + other[HEIGHT]) - max(one[Y], other[Y])
    if width <= 0 or height <= 0:
        return 0.0
    areas = one[WIDTH] * one[HEIGHT] + other[WIDTH] * other[HEIGHT]
    return float(width * height / (areas - width * height))


@compiled_in_place
def is_right(mark: Floats, truth: Floats, scale: int) -> bool:
    """Say whether a mark has an object's class and outline. A span with a class must be exact."""
    needed = 1.0 if scale == SPANS and mark[CLASS] > 0 else _RIGHT_IOU
    return bool(mark[CLASS] == truth[CLASS] and iou(mark, truth) >= needed)


@compiled
def count_matches(marks: Floats, starts: Ints, scale: int) -> tuple[Ints, Ints]:
    """Compare sets 0 and 1, 2 and 3, and so on. Return how many marks match, and are right."""
    matched, right = np.zeros(len(starts) // 2, np.intp), np.zeros(len(starts) // 2, np.intp)
    for pair in range(len(matched)):
        ones = marks[starts[2 * pair] : starts[2 * pair + 1]]
        others = marks[starts[2 * pair + 1] : starts[2 * pair + 2]]
        for mark, other in enumerate(match(ones, others, scale)):
            if other >= 0:
                matched[pair] += 1
                right[pair] += is_right(ones[mark], others[other], scale)
    return matched, right
