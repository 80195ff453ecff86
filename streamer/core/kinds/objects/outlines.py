"""Merge a cluster's marks into one object, allowing for how each worker draws.

Boxes take a precision-weighted mean of each edge. Spans vote on each edge: an edge that a worker
often sets too early says little against a later one. A span without a class need only overlap the
truth, so it takes a weighted quantile of the edges. Both kinds vote on the class.

Each function takes one panel's votes, and their responses to the cluster.
"""

from math import exp, floor, inf, log, log10, nan
from typing import Any

from streamer.arrays import Floats, Records
from streamer.core.compiled import compiled_in_place
from streamer.core.kinds.objects.matching import (
    BOXES,
    CLASS,
    HEIGHT,
    SPANS,
    TAGS,
    WIDTH,
    X,
    Y,
    is_right,
)
from streamer.core.kinds.objects.parameters import WAYS_TO_ERR, ParameterArrays

LEFT, TOP, RIGHT, BOTTOM = range(4)

_SAME_WRONG_EDGE = 0.5  # chance that an edge which is off to one side is off by a given amount
_WIDER = 0.6  # the quantile of a loose span's edges: too much text costs less IoU than too little


@compiled_in_place
def merge(
    params: ParameterArrays,
    votes: Records,
    responses: Records,
    marks: Floats,
    cluster: Any,
    merged: Floats,
) -> None:
    """Set a cluster's object, `merged`, and the chance that it is right. Gold is not applied."""
    scale, crowd, rates = params.hyper.scale, params.crowd, params.rates
    for column in range(5):
        merged[column] = marks[cluster.first_mark, column]
    cluster.outline_chance, cluster.variance = 1.0, 0.0
    if scale == TAGS or not cluster.finders:
        return
    merged[CLASS], class_chance = _vote_on_class(rates, votes, responses, marks)
    if class_chance < 1:  # what misleads one worker on the class often misleads the next
        confused = 1 - crowd.same_class / crowd.outlined
        class_chance *= max(1 - 2 * confused / max(cluster.finders, 2), 0.5)
    if scale == BOXES:
        cluster.variance = _merge_boxes(rates, votes, responses, marks, merged)
    else:
        start, start_chance = _merge_edge(rates, votes, responses, marks, LEFT, merged[CLASS] > 0)
        end, end_chance = _merge_edge(rates, votes, responses, marks, RIGHT, merged[CLASS] > 0)
        if start < end:
            merged[X], merged[WIDTH] = start, end - start
        cluster.outline_chance = start_chance * end_chance * class_chance
    if scale == SPANS and merged[CLASS] > 0:
        return
    support, against = 0.0, WAYS_TO_ERR
    for place, vote in enumerate(votes):
        if vote.weight > 0 and responses[place].mark >= 0:
            weight = vote.weight * rates[vote.slot].outline_weight
            if is_right(marks[responses[place].mark], merged, scale):
                support += weight
            else:
                against += exp(weight)
    cluster.outline_chance = min(1 / (1 + against * exp(-support)), class_chance)


@compiled_in_place
def edge_of(mark: Floats, side: int) -> float:
    """Return the position of one of a mark's edges."""
    return float(mark[side] if side < RIGHT else mark[side - RIGHT] + mark[side])


@compiled_in_place
def _merge_boxes(
    rates: Records, votes: Records, responses: Records, marks: Floats, merged: Floats
) -> float:
    """Move a box to the mean of the marks, and return the variance of its edges."""
    total = x = y = width = height = 0.0  # about `merged`, so that equal boxes stay exact
    for place, vote in enumerate(votes):
        if vote.weight > 0 and responses[place].mark >= 0:
            mark, shift = marks[responses[place].mark], rates[vote.slot].shift
            true_width = mark[WIDTH] / (1 + shift[RIGHT] - shift[LEFT])
            true_height = mark[HEIGHT] / (1 + shift[BOTTOM] - shift[TOP])
            precision = vote.weight * rates[vote.slot].precision
            x += precision * (mark[X] - shift[LEFT] * true_width - merged[X])
            y += precision * (mark[Y] - shift[TOP] * true_height - merged[Y])
            width += precision * (true_width - merged[WIDTH])
            height += precision * (true_height - merged[HEIGHT])
            total += precision
    if x or y or width or height:
        for column, step in enumerate((x, y, width, height)):
            merged[column] += step / total
        round_box(merged)
    return 1 / total


@compiled_in_place
def round_box(box: Floats) -> None:
    """Round a box to three digits of its shorter side, or to whole numbers."""
    steps = 10.0 ** max(2 - floor(log10(max(min(box[WIDTH], box[HEIGHT]), 1e-280))), 0)
    for column in range(CLASS):
        box[column] = (box[column] * steps + 0.5) // 1 / steps + 0.0


@compiled_in_place
def _merge_edge(
    rates: Records, votes: Records, responses: Records, marks: Floats, side: int, is_exact: bool
) -> tuple[float, float]:
    """Return one edge of a span, and if it must be exact, the chance that it is."""
    for place, vote in enumerate(votes):
        vote.choice = nan
        if vote.weight > 0 and responses[place].mark >= 0:
            mark, shift = marks[responses[place].mark], rates[vote.slot].shift
            fits = mark[X] >= shift[LEFT] and mark[WIDTH] > shift[RIGHT] - shift[LEFT]
            vote.choice = edge_of(mark, side) - shift[side] * fits
    for place, vote in enumerate(votes):
        vote.support = 0.0
        for other in votes:
            gap, own = other.choice - vote.choice, rates[other.slot]
            if gap != gap:
                continue
            if is_exact:  # the log likelihood of the other's edge, over that if all are wrong
                early, late = own.early[side], own.late[side]
                chance = (early if gap < 0 else late) * _SAME_WRONG_EDGE
                chance = max(1 - early - late, 0.05) if gap == 0 else chance
                ratio = log(chance / ((early + late) * _SAME_WRONG_EDGE / 2))
                distance = abs(gap) / marks[responses[place].mark, WIDTH]
                vote.support += other.weight * (ratio - distance)
            else:  # the quantile loss
                outwards = gap if side == RIGHT else -gap
                loss = max(_WIDER * outwards, (_WIDER - 1) * outwards)
                vote.support -= other.weight * own.outline_weight * loss
    return _most_supported(votes, 2 / _SAME_WRONG_EDGE)


@compiled_in_place
def _vote_on_class(
    rates: Records, votes: Records, responses: Records, marks: Floats
) -> tuple[float, float]:
    """Return the class and its chance, which is 1 where no mark has a class."""
    is_named = False
    for place, vote in enumerate(votes):
        has_say = vote.weight > 0 and responses[place].mark >= 0
        vote.choice = marks[responses[place].mark, CLASS] if has_say else nan
        is_named |= vote.choice > 0
    if not is_named:
        return 0.0, 1.0
    for vote in votes:
        vote.support = 0.0
        for other in votes:
            if other.choice == vote.choice:
                vote.support += other.weight * rates[other.slot].class_weight
    code, chance = _most_supported(votes, WAYS_TO_ERR - 1)
    return code, min(chance, 1 - 1e-12)


@compiled_in_place
def _most_supported(votes: Records, unnamed: float) -> tuple[float, float]:
    """Return the best choice and its chance. NaN is no choice, and the earliest wins a tie.

    Each support is log odds against a choice that nobody made, of which there are `unnamed`.
    """
    best, top = nan, -inf
    for vote in votes:
        if vote.choice == vote.choice and vote.support > top:
            best, top = vote.choice, vote.support
    odds = 1 + unnamed * exp(-max(top, -50.0))
    for vote in votes:
        if vote.choice == vote.choice and vote.choice != best:
            alike = 0
            for other in votes:
                alike += other.choice == vote.choice
            odds += exp(vote.support - top) / alike
    return best, 1 / odds
