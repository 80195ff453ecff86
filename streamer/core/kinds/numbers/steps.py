"""Weigh one cell's numbers, in compiled code. This runs for every label."""

from math import erf, floor, inf, log, log1p, log10, nan, pi, sqrt
from typing import Annotated, Any, NamedTuple

from streamer.arrays import Floats, Records
from streamer.core.compiled import compiled_in_place
from streamer.core.kinds import live
from streamer.core.kinds.ballots import INDEPENDENT, MODELS, NEVER
from streamer.core.kinds.skill import SkillTable
from streamer.core.ledger.table import Float64, Int32, Row, Vector

Z95 = 1.96

_HABIT_MEMORY = 40  # roughly how many labels a worker's running mean covers
_LATEST = 64  # labels


class RaterRows(SkillTable):
    """One row for each skill."""

    BLANK = {"precision": 1.0}
    HABITS = "seen", "mean", "variance"

    counts: Annotated[Vector, ("f8", 3)]  # see `numbers.fit`
    frozen: Annotated[Vector, ("f8", 3)]
    offset: Float64
    precision: Float64
    seen: Int32  # the habits: a running mean and variance
    mean: Float64
    variance: Float64


class Measures(Row):
    """The size of a view's numbers and of their errors, as of the last refit."""

    BLANK = {"spread": 1.0, "noise": 1.0, "reach": inf, "least": -inf, "most": inf}

    fitted: bool
    centre: float
    spread: float  # the items' standard deviation
    noise: float  # a typical worker's
    reach: float  # see `outliers`
    least: float  # the ends of the scale, where the labels show any
    most: float
    uneven: float  # see `numbers.fit`
    shared: float
    beyond: float
    plain_precision: float  # of any worker's label on a subjective view, and else 0
    tolerance: float


class NumberTables(NamedTuple):
    """One view's model."""

    raters: Records
    measures: Any
    grades: Floats  # on an ordinal scale; else empty
    pools: Floats  # scratch: (group, 2), the summed precision, and the same times each label


@compiled_in_place
def habit(tables: NumberTables, slot: int, code: int, number: float) -> float:
    """Return the log density of a number under the worker's running mean, and update that.

    It starts from the crowd's, and is never sharper than the crowd's noise: a run of similar items
    must not make a careful rater look predictable.
    """
    rater, view = tables.raters[slot], tables.measures
    if not view.fitted:
        return nan
    number = view.centre + _pulled(view, number - view.centre)
    own = rater.seen / (rater.seen + 1)
    gap = number - (own * rater.mean + (1 - own) * view.centre)
    variance = own * rater.variance + (1 - own) * view.spread**2 + view.noise**2
    rater.seen += 1
    rate, step = 1 / min(rater.seen, _HABIT_MEMORY), number - rater.mean
    rater.mean += rate * step
    rater.variance = (1 - rate) * (rater.variance + rate * step * step)
    # Student's t with eight degrees of freedom.
    tail = min(log1p(gap * gap / (8 * variance)), 50.0)
    return log(0.969 / sqrt(2 * pi * variance)) - 4.5 * tail


@compiled_in_place
def weigh(
    tables: NumberTables,
    ballots: Records,
    count: int,
    groups: int,
    voices: int,
    gold: float,
    _: bool,
) -> live.Found:
    """See `live.weigh`. The answer is the precision-weighted mean of labels less their offsets."""
    view, pools, low, high = tables.measures, tables.pools, inf, -inf
    for place in range(count):
        low, high = min(low, ballots[place].number), max(high, ballots[place].number)
    is_wide = high - low > view.reach or not voices
    middle = _middle(ballots, count, view.centre) if is_wide else low
    for group in range(groups):
        pools[group, 0] = pools[group, 1] = 0.0
    weight = total = squares = labels = 0.0  # of labels less `middle`, which keeps their digits
    for place in range(count):
        ballot = ballots[place]
        precision, gap = _corrected(tables, ballot, middle)
        pools[ballot.group, 0] += precision
        pools[ballot.group, 1] += precision * gap
        if precision and view.plain_precision:
            precision, gap = ballot.share * view.plain_precision, ballot.number - middle
        weight, total = weight + precision, total + precision * gap
        squares, labels = squares + precision * gap * gap, labels + (precision > 0)
    for place in range(count):
        if ballots[place].sure < NEVER:
            _judge(tables, ballots[place], groups, middle, gold)
    mean, variance = middle, view.spread**2
    if weight:
        mean, scatter = middle + total / weight, max(squares - total * total / weight, 0.0)
        variance = max((1 + view.uneven * scatter) / (1 + view.uneven * (labels - 1)), 1) / weight
    mean = max(mean, view.least) if low >= view.least else mean
    mean = min(mean, view.most) if high <= view.most else mean
    confidence = erf(view.tolerance / sqrt(2 * (variance + view.shared)))
    margin, score = sqrt(Z95**2 * variance + view.beyond**2), mean if len(tables.grades) else nan
    return published(tables, mean), confidence, margin, nan, 0.0, score


@compiled_in_place
def _middle(ballots: Records, count: int, centre: float) -> float:
    """Return the middle label of a cell's latest, as `outliers` has it."""
    count, is_peer, low, high = min(count, _LATEST), 0, 0.0, 0.0
    for place in range(count):
        is_peer += _is_peer(ballots[place])
    size = is_peer if is_peer else count
    for place in range(count):
        number, below, same = ballots[place].number, 0, 0
        for other in range(count):
            if not is_peer or _is_peer(ballots[other]):
                below += ballots[other].number < number
                same += ballots[other].number == number
        low = number if below <= (size - 1) // 2 < below + same else low
        high = number if below <= size // 2 < below + same else high
    return low if abs(low - centre) <= abs(high - centre) else high


@compiled_in_place
def _is_peer(ballot: Any) -> bool:
    return bool(ballot.counted and ballot.group != MODELS)


@compiled_in_place
def _corrected(tables: NumberTables, ballot: Any, middle: float) -> tuple[float, float]:
    """Return a label's precision, 0 unless it counts, and its corrected gap from `middle`."""
    rater, gap = tables.raters[ballot.slot], ballot.number - middle
    if not ballot.counted or abs(gap) > tables.measures.reach:
        return 0.0, 0.0
    return ballot.share * rater.precision, gap - rater.offset


@compiled_in_place
def _judge(tables: NumberTables, ballot: Any, groups: int, middle: float, gold: float) -> None:
    view, rater, truth, doubt = tables.measures, tables.raters[ballot.slot], gold, 0.0
    if gold == gold:
        if ballot.learn:
            _count(rater, _pulled(view, ballot.number - gold), 0.0)
    else:
        weight = total = 0.0
        for group in range(groups):
            if group != MODELS:
                weight, total = weight + tables.pools[group, 0], total + tables.pools[group, 1]
        own, own_total = 0.0, 0.0
        if ballot.group == INDEPENDENT:
            own, gap = _corrected(tables, ballot, middle)
            own_total = own * gap
        elif ballot.group != MODELS:
            own, own_total = tables.pools[ballot.group, 0], tables.pools[ballot.group, 1]
        if weight - own <= 1e-9 * weight:
            return
        truth, doubt = middle + (total - own_total) / (weight - own), 1 / (weight - own)
        if view.spread**2 / (view.spread**2 + doubt) < ballot.sure:
            return
        if ballot.learn:
            error = _pulled(view, ballot.number - middle - total / weight)
            _count(rater, error, (ballot.group != MODELS) / weight)
    gap, tolerance, variance = ballot.number - truth, view.tolerance, view.noise**2 + doubt
    width = sqrt(2 * doubt) + 1e-12 * tolerance
    ballot.right = (erf((tolerance - gap) / width) + erf((tolerance + gap) / width)) / 2
    ballot.judged, ballot.leave_one_out, ballot.consensus = True, ballot.right, truth
    ballot.certainty = view.spread**2 / (view.spread**2 + doubt)
    ballot.expected = erf(tolerance / sqrt(2 * (variance + doubt)))
    ballot.typical = _density(gap - rater.offset, variance)


@compiled_in_place
def _count(rater: Any, error: float, doubt: float) -> None:
    rater.counts[0] += 1
    rater.counts[1] += error
    rater.counts[2] += error * error + doubt


@compiled_in_place
def _pulled(view: Any, gap: float) -> float:
    return float(min(max(gap, -view.reach), view.reach))


def density(gap: Any, variance: Any) -> Any:
    """Student's t with four degrees of freedom: a careful rater slips now and then."""
    return 0.375 * variance**-0.5 * (1 + gap * gap / (4 * variance)) ** -2.5


_density = compiled_in_place(density)


@compiled_in_place
def published(tables: NumberTables, mean: float) -> float:
    """Return the nearest grade, or the number without digits far finer than the tolerance."""
    if len(tables.grades):
        best = tables.grades[0]
        for grade in tables.grades:
            best = grade if abs(grade - mean) < abs(best - mean) else best
        return float(best)
    view = tables.measures
    size = view.tolerance * 1e-3 if view.fitted else abs(mean) * 1e-9
    return round(mean, -floor(log10(size))) + 0.0 if size > 1e-300 else mean


@compiled_in_place
def publish_each(tables: NumberTables, means: Floats) -> None:
    """Replace many means by what is `published` of them."""
    for place in range(len(means)):
        means[place] = published(tables, means[place])


live.register(NumberTables, habit, weigh)
