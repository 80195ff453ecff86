"""Weigh one item's rankings, in compiled code. This runs for every label, and in every refit.

It is a Thurstone model on normal scores. In an item, member m has a worth with a variance of 1,

    u[m] = strength[m] - the mean strength there + the item's own part

and worker j gives it a place whose normal score is r[j] u[m] + sqrt(1 - r[j]²) noise, where r[j] is
the worker's correlation with the truth. So each u has a Gaussian posterior. Two members are tied if
most workers would tie them. The chance of a whole label, for the ban test, is Plackett-Luce's.
"""

from math import atanh, erfc, exp, log, sqrt, tanh
from typing import Annotated, Any, NamedTuple

import numpy as np

from streamer.arrays import Floats, Ints, Records
from streamer.core.compiled import compiled, compiled_in_place
from streamer.core.kinds.ballots import INDEPENDENT, MODELS, NEVER
from streamer.core.kinds.ranking.codebook import win_in
from streamer.core.kinds.skill import SkillTable
from streamer.core.ledger.table import Flag, Float64, Int32, Row, Table, Vector

# A worker's sums over the members that they ranked: of their score times the others' mean worth, of
# that mean squared, and of what the model expects that square to be.
PRODUCT, SQUARE, EXPECTED = range(3)
COLUMNS = 3
TIE_PRIOR = 2.0  # steps, behind a rate of ties

_CORRELATION_PRIOR = 6.0  # in the unit of those sums: about three labels of four names
_LEAST_CORRELATION, _MOST_CORRELATION = 0.02, 0.97
_COARSENESS = 1.2  # on the spread of a gap: a place hides how close two members were
_GUMBEL_SD = 1.28
_LAPSES = 0.03  # the share of a typical worker's labels that are any order at all
_TIE_VOTES = 64  # the latest in a cell, that say which members are tied
_UNCOUNTED = 1e-6  # the weight of a vote that only breaks ties


class RankingSettings(Row):
    """What holds for all the items and workers of a view."""

    BLANK = {"own_part": 1.0, "correlation": 0.75, "typical_correlation": 0.75, "tie_rate": 0.05}

    own_part: float  # its variance
    correlation: float  # of the whole crowd: each worker's prior
    typical_correlation: float  # the same without the worst
    tie_rate: float  # the share of steps down a ranking that are ties
    accuracy: float  # as in the CrowdParameters
    subjective: bool


class RankerRows(SkillTable):
    """One row for each skill."""

    HABITS = "steps", "ties"

    sums: Annotated[Vector, ("f8", COLUMNS)]
    frozen: Annotated[Vector, ("f8", COLUMNS)]  # from votes that refits no longer cover
    hint: Float64  # what a prior or another view suggests, in Fisher's z
    steps: Float64  # their habit
    ties: Float64
    surplus: Float64  # the mean score, above what others would give, of the member below
    errors: Float64  # that, in standard errors
    member: Int32  # whom they place furthest from where others do, at the last refit
    times: Int32


class MemberRows(Table):
    """One row for each member. All but the first are scratch, for the cell in hand."""

    strength: Float64
    prior: Float64
    people_precision: Float64  # from their counted votes
    people_shift: Float64  # the precision times the mean
    precision: Float64  # from the votes that are being weighed
    shift: Float64
    mean: Float64
    variance: Float64
    is_listed: Flag


class RankingTables(NamedTuple):
    """One view's model."""

    orders: Records
    entries: Records
    workers: Records
    members: Records
    settings: Any


@compiled_in_place
def correlation_of(settings: Any, worker: Any) -> float:
    """Return a worker's correlation with the truth: that with the others, less their own noise."""
    sums, usual = worker.sums, tanh(atanh(settings.correlation) + worker.hint)
    found: float = sums[PRODUCT] + _CORRELATION_PRIOR * usual
    found /= sqrt(sums[SQUARE] * sums[EXPECTED]) + _CORRELATION_PRIOR
    return min(max(found, _LEAST_CORRELATION), _MOST_CORRELATION)


@compiled_in_place
def _vote_of(tables: RankingTables, ballot: Any) -> tuple[float, float]:
    """Return the precision that a vote adds, and the shift for each unit of score."""
    settings = tables.settings
    own = correlation_of(settings, tables.workers[ballot.slot])
    own = settings.correlation if settings.subjective else own
    return ballot.share * own * own / (1 - own * own), ballot.share * own / (1 - own * own)


@compiled_in_place
def _add(tables: RankingTables, ballot: Any, times: float) -> None:
    order, (precision, shift) = tables.orders[ballot.code], _vote_of(tables, ballot)
    for row in range(order.start, order.start + order.length):
        member = tables.members[tables.entries[row].member]
        member.precision += times * precision
        member.shift += times * shift * tables.entries[row].score


@compiled
def members_in(tables: RankingTables, ballots: Records) -> Ints:
    """Return the members that any of these ballots ranks, in order of their codes."""
    members, most = tables.members, 0
    for ballot in ballots:
        most += tables.orders[ballot.code].length
    listed, count = np.empty(most, np.intp), 0
    for ballot in ballots:
        order = tables.orders[ballot.code]
        for row in range(order.start, order.start + order.length):
            code = tables.entries[row].member
            if not members[code].is_listed:
                members[code].is_listed, at = True, count
                while at and listed[at - 1] > code:
                    listed[at], at = listed[at - 1], at - 1
                listed[at], count = code, count + 1
    for at in range(count):
        members[listed[at]].is_listed = False
    return listed[:count]


@compiled_in_place
def believe(tables: RankingTables, ballots: Records, listed: Ints) -> None:
    """Set the priors of a cell's members, and add up the people's counted votes."""
    members, centre = tables.members, 0.0
    for code in listed:
        members[code].precision = members[code].shift = 0.0
        centre += members[code].strength / len(listed)
    for ballot in ballots:
        if ballot.counted and ballot.source != MODELS:
            _add(tables, ballot, 1.0)
    for code in listed:
        member = members[code]
        member.prior = 0.0 if tables.settings.subjective else member.strength - centre
        member.people_precision, member.people_shift = member.precision, member.shift
        _settle(tables.settings, member)


@compiled_in_place
def _settle(settings: Any, member: Any) -> None:
    own_part = 1.0 if settings.subjective else settings.own_part
    member.variance = 1 / (1 / own_part + max(member.precision, 0.0))
    member.mean = (member.prior / own_part + member.shift) * member.variance


@compiled_in_place
def leave_out(tables: RankingTables, ballots: Records, place: int, gold: float) -> None:
    """After `believe`, set a ballot's members from gold and the votes that may judge it."""
    ballot, members, entries = ballots[place], tables.members, tables.entries
    order = tables.orders[ballot.code]
    for row in range(order.start, order.start + order.length):
        member = members[entries[row].member]
        member.precision, member.shift = member.people_precision, member.people_shift
    for other in range(0 if ballot.source > MODELS else place, len(ballots)):
        if ballots[other].counted and ballots[other].source == ballot.source != MODELS:
            _add(tables, ballots[other], -1.0)
        if ballot.source <= MODELS:
            break
    for row in range(order.start, order.start + order.length):
        _settle(tables.settings, members[entries[row].member])
    if gold == gold:
        known = tables.orders[int(gold)]
        for row in range(known.start, known.start + known.length):
            member = members[entries[row].member]
            member.mean, member.variance = entries[row].score, 0.0


@compiled_in_place
def learn(tables: RankingTables, ballot: Any, sums: Floats) -> None:
    """After `leave_out`, add a ballot to a row of sums."""
    order, centre = tables.orders[ballot.code], 0.0
    free = (order.length - 1) / order.length
    for row in range(order.start, order.start + order.length):
        centre += tables.members[tables.entries[row].member].mean / order.length
    for row in range(order.start, order.start + order.length):
        member = tables.members[tables.entries[row].member]
        sums[PRODUCT] += free * tables.entries[row].score * (member.mean - centre)
        sums[SQUARE] += free * (member.mean - centre) ** 2
        sums[EXPECTED] += free * max(1 - member.variance, 0.0)


@compiled_in_place
def _may_judge(ballots: Records, other: int, place: int) -> bool:
    """Say whether one ballot may judge another. All the counted ones may decide place -1."""
    source = ballots[other].source
    if place < 0 or not ballots[other].counted:
        return bool(ballots[other].counted)
    return bool(
        other != place
        and source != MODELS
        and (source == INDEPENDENT or source != ballots[place].source)
    )


@compiled_in_place
def _chances(
    tables: RankingTables, ballots: Records, place: int, upper: int, lower: int, count: int
) -> tuple[float, float]:
    """Return the chances that one of `count` members belongs above another, and level with it."""
    one, other, tied, weight, votes = tables.members[upper], tables.members[lower], 0.0, 1e-300, 0.0
    for at in range(min(len(ballots), _TIE_VOTES)):
        if tables.orders[ballots[at].code].ties and _may_judge(ballots, at, place):
            won = win_in(tables.orders, tables.entries, ballots[at].code, upper, lower)
            tied += (won == 0.5) * _vote_of(tables, ballots[at])[0]
    for at in range(min(len(ballots), _TIE_VOTES) if tied else 0):
        won = win_in(tables.orders, tables.entries, ballots[at].code, upper, lower)
        if won == won and _may_judge(ballots, at, place):
            weight, votes = weight + _vote_of(tables, ballots[at])[0], votes + ballots[at].share
    level = erfc((0.5 - tied / weight) * sqrt(2 * votes)) / 2 if tied else 0.0
    variance = one.variance + other.variance
    if tables.settings.subjective:  # the chance that one more person says so
        variance += 2 / tables.settings.correlation**2 - 2
    spread = _COARSENESS * sqrt(2 * variance * count / (count - 1)) + 1e-12
    return (1 - level) * erfc((other.mean - one.mean) / spread) / 2, level


@compiled_in_place
def _sort(tables: RankingTables, ballots: Records, place: int, codes: Ints) -> float:
    """Put members in order, with `~code` for one that ties with the last. Return the confidence."""
    members, confidence = tables.members, 1.0
    for end in range(1, len(codes)):
        code, at = codes[end], end
        while at and members[codes[at - 1]].mean < members[code].mean - 1e-12:
            codes[at], at = codes[at - 1], at - 1
        codes[at] = code
    for at in range(len(codes) - 1, 0, -1):
        above, level = _chances(tables, ballots, place, codes[at - 1], codes[at], len(codes))
        confidence *= max(above, level)
        codes[at] = ~codes[at] if level > 0.5 else codes[at]
    return confidence


@compiled_in_place
def _agreement(
    tables: RankingTables, ballots: Records, place: int, gold: float
) -> tuple[float, float]:
    """Return the expected share of a ballot's pairs that are right, and how sure that is.

    A tie against a strict order is half right.
    """
    order = tables.orders[ballots[place].code]
    entries = tables.entries
    pairs = 0
    right = 0.0
    sure = 0.0
    for upper in range(order.start, order.start + order.length):
        for lower in range(upper + 1, order.start + order.length):
            one, other = entries[upper].member, entries[lower].member
            if gold == gold:
                won = win_in(tables.orders, entries, int(gold), one, other)
                if won != won:
                    continue
                above, level = 1.0 * (won == 1), 1.0 * (won == 0.5)
            else:
                above, level = _chances(tables, ballots, place, one, other, order.length)
            is_tied = entries[upper].level == entries[lower].level
            right += (1 + level) / 2 if is_tied else above + level / 2
            sure += max(2 * max(above, level, 1 - above - level) - 1, 0.0)
            pairs += 1
    return (right / pairs, sure / pairs) if pairs else (0.5, 0.0)


@compiled_in_place
def tie_pattern(length: int, ties: int, rate: float) -> float:
    """Return the chance of a ranking's ties, if each step is one at this rate."""
    return rate**ties * (1 - rate) ** (length - 1 - ties)


@compiled_in_place
def _tie_rate(tables: RankingTables, ballots: Records, place: int, gold: float) -> float:
    """Return a typical worker's rate of ties on an item, from its gold and other votes."""
    ties, steps = TIE_PRIOR * tables.settings.tie_rate, TIE_PRIOR
    for other in range(min(len(ballots), _TIE_VOTES)):
        if _may_judge(ballots, other, place):
            order = tables.orders[ballots[other].code]
            ties, steps = ties + order.ties, steps + order.length - 1
    if gold == gold:
        ties = ties + tables.orders[int(gold)].ties
        steps = steps + tables.orders[int(gold)].length - 1
    return float(ties / steps)


@compiled_in_place
def _typical(tables: RankingTables, ballot: Any) -> float:
    """After `leave_out`, return a ballot's chance from a typical worker, given its ties' sizes.

    Ties are by Efron's approximation (1977).
    """
    order, entries, members = tables.orders[ballot.code], tables.entries, tables.members
    own, unknown, stop = tables.settings.typical_correlation, 0.0, order.start + order.length
    for row in range(order.start, stop):
        unknown += members[entries[row].member].variance / order.length
    noise = (1 - own * own * (1 - unknown)) * order.length / (order.length - 1)
    slope, below, logs = _GUMBEL_SD * own / sqrt(noise), 0.0, 0.0
    while stop > order.start:
        start, level = stop, 0.0
        while start > order.start and entries[start - 1].level == entries[stop - 1].level:
            start -= 1
            logs += slope * members[entries[start].member].mean
            level += exp(slope * members[entries[start].member].mean)
        for left in range(1, stop - start + 1):
            logs += log(left / (below + level * left / (stop - start)))
        below, stop = below + level, start
    return (1 - _LAPSES) * exp(logs) + _LAPSES * exp(order.by_chance)


@compiled_in_place
def _judge(tables: RankingTables, ballots: Records, place: int, gold: float) -> None:
    """After `leave_out`, judge a ballot if the others are sure enough."""
    ballot, order = ballots[place], tables.orders[ballots[place].code]
    ballot.leave_one_out, ballot.certainty = _agreement(tables, ballots, place, gold)
    if (1 + ballot.certainty) / 2 < ballot.sure:
        return
    ballot.judged, ballot.expected = True, tables.settings.accuracy
    ballot.right = ballot.leave_one_out
    rate = _tie_rate(tables, ballots, place, gold)
    ballot.typical = _typical(tables, ballot) * tie_pattern(order.length, order.ties, rate)
    if ballot.learn:
        learn(tables, ballot, tables.workers[ballot.slot].sums)


@compiled_in_place
def _count_own_vote(tables: RankingTables, ballots: Records, place: int) -> None:
    """After `_judge` by peers, find how right a ballot is once it has its own say."""
    order = tables.orders[ballots[place].code]
    _add(tables, ballots[place], 1.0)
    for row in range(order.start, order.start + order.length):
        _settle(tables.settings, tables.members[tables.entries[row].member])
    ballots[place].right = _agreement(tables, ballots, place, np.nan)[0]


@compiled_in_place
def _decide(tables: RankingTables, ballots: Records, listed: Ints) -> None:
    """After `believe`, set the members from every counted vote, the models' too."""
    for code in listed:
        member = tables.members[code]
        member.precision, member.shift = member.people_precision, member.people_shift
    for ballot in ballots:
        if not ballot.counted or ballot.source == MODELS:
            _add(tables, ballot, 1.0 if ballot.counted else _UNCOUNTED)
    for code in listed:
        _settle(tables.settings, tables.members[code])


@compiled
def weigh_all(
    tables: RankingTables, ballots: Records, starts: Ints, gold: Floats, by_others: bool
) -> tuple[Floats, Ints, Ints]:
    """Judge and decide many cells. Return their confidences, and orders as `_sort` gives them.

    The orders are in one array, with their ends in another: for each cell, with `by_others`, the
    others' order of each judged ballot's members, and then the consensus.
    """
    size = 0
    for ballot in ballots:
        size += tables.orders[ballot.code].length
    confidence, codes = np.empty(len(gold)), np.empty(2 * size, np.intp)
    ends, count, end = np.empty(len(ballots) + len(gold), np.intp), 0, 0
    for cell in range(len(gold)):
        own = ballots[starts[cell] : starts[cell + 1]]
        listed = members_in(tables, own)
        believe(tables, own, listed)
        for place in range(len(own)):
            if own[place].sure >= NEVER:
                continue
            leave_out(tables, own, place, gold[cell])
            _judge(tables, own, place, gold[cell])
            if own[place].judged and by_others:
                order = tables.orders[own[place].code]
                for at in range(order.length):
                    codes[end + at] = tables.entries[order.start + at].member
                _sort(tables, own, place, codes[end : end + order.length])
                end += order.length
                ends[count], count = end, count + 1
            if own[place].judged and gold[cell] != gold[cell]:
                _count_own_vote(tables, own, place)
        _decide(tables, own, listed)
        for at, code in enumerate(listed):
            codes[end + at] = code
        confidence[cell] = _sort(tables, own, -1, codes[end : end + len(listed)])
        end += len(listed)
        ends[count], count = end, count + 1
    return confidence, codes[:end], ends[:count]


@compiled
def chances_with_ties(
    tables: RankingTables, ballots: Records, starts: Ints, gold: Floats, rate: float
) -> tuple[Floats, Floats]:
    """Return the chance of each cell's first ballot: at this rate of ties, and from a shuffle."""
    typical, flat = np.empty(len(gold)), np.empty(len(gold))
    for cell in range(len(gold)):
        own = ballots[starts[cell] : starts[cell + 1]]
        order = tables.orders[own[0].code]
        believe(tables, own, members_in(tables, own))
        leave_out(tables, own, 0, gold[cell])
        typical[cell] = _typical(tables, own[0]) * tie_pattern(order.length, order.ties, rate)
        flat[cell] = exp(order.by_chance)
        flat[cell] *= tie_pattern(order.length, order.ties, tables.settings.tie_rate)
    return typical, flat


@compiled
def chances_above(tables: RankingTables, ballots: Records, winners: Ints, losers: Ints) -> Floats:
    """Return the chance that each winner belongs above its loser, in one cell."""
    listed, found = members_in(tables, ballots), np.empty(len(winners))
    believe(tables, ballots, listed)
    _decide(tables, ballots, listed)
    for at in range(len(winners)):
        found[at] = _chances(tables, ballots, -1, winners[at], losers[at], len(listed))[0]
    return found
