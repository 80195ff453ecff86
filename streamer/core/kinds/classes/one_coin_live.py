"""Weigh one cell's votes by the one-coin model, in compiled code. This runs for every label."""

from math import exp, inf, log, log1p, nan
from typing import Annotated, Any, NamedTuple

from streamer.arrays import Floats, Ints, Records
from streamer.core.compiled import compiled_in_place
from streamer.core.kinds import live
from streamer.core.kinds.ballots import INDEPENDENT, MODELS, NEVER
from streamer.core.kinds.classes.calibration import cooling_of_one, tempered_one
from streamer.core.kinds.classes.habits import NO_CLASS, predict
from streamer.core.ledger.table import Float64, Int32, Row, Table, Vector

EVERYONE, PEOPLE = -1, -2  # whose votes `believe` takes, if not one ballot's peers
HABITS = "seen", "by_frequency", "by_pattern", "context", "favourites", "given", "successors"

_FAVOURITES, _CONTEXTS = 16, 61  # kept for each worker
_MAX_PEERS = 64
_TIED = 1e-9


class SkillRows(Table):
    """One row for each skill."""

    BLANK = {"odds": 1.0, "by_frequency": 0.6, "by_pattern": 0.1, "successors": NO_CLASS}

    counts: Annotated[Vector, ("f8", 2)]  # labels that they knew, and all
    frozen: Annotated[Vector, ("f8", 2)]
    odds: Float64  # of knowing an answer

    seen: Float64  # the habits
    by_frequency: Float64
    by_pattern: Float64
    context: Annotated[Vector, ("i4", 2)]  # the last class but one, and the last
    favourites: Annotated[Vector, ("i2", _FAVOURITES)]  # their commonest classes, by Misra-Gries
    given: Annotated[Vector, ("i4", _FAVOURITES)]
    successors: Annotated[Vector, ("i2", _CONTEXTS)]  # the class that last followed each context


class ClassRows(Table):
    """One row for each class."""

    share: Float64  # among the items
    guess: Float64  # among the guesses
    rank: Int32  # in the order that breaks ties
    candidate: Int32  # scratch: one more than its place among the candidates, or 0


class OneCoinSettings(Row):
    """What compiled code needs of the crowd."""

    size: int  # classes
    alike: float  # how often two wrong answers are the same
    accuracy: float
    temperature: float
    design_effect: float


class OneCoinTables(NamedTuple):
    """One view's model."""

    workers: Records
    classes: Records
    settings: Any
    codes: Ints  # scratch: (candidate,), the classes that have a vote
    chances: Floats


@compiled_in_place
def habit(tables: OneCoinTables, slot: int, code: int, number: float) -> float:
    """Return the log chance that a skill's habits gave this class, then learn from it."""
    own, size, found, free, untracked = tables.workers[slot], tables.settings.size, -1, -1, 0.0
    for place in range(_FAVOURITES):
        untracked -= own.given[place]
        if not own.given[place]:
            free = place
        elif own.favourites[place] == code:
            found = place
    count = (own.seen + untracked) / size + (own.given[found] if found >= 0 else 0)
    context = (own.context[0] * 31 + own.context[1]) % _CONTEXTS
    chance, own.by_frequency, own.by_pattern = predict(
        code, 1.0 * size, count, own.seen, own.successors[context], own.by_frequency, own.by_pattern
    )
    own.seen += 1
    own.successors[context], own.context[0], own.context[1] = code, own.context[1], code
    if (place := found if found >= 0 else free) >= 0:
        own.favourites[place], own.given[place] = code, own.given[place] + 1
    else:
        for place in range(_FAVOURITES):
            own.given[place] -= 1
    return chance


@compiled_in_place
def weigh(
    tables: OneCoinTables,
    ballots: Records,
    count: int,
    groups: int,
    voices: int,
    gold: float,
    _: bool,
) -> live.Found:
    """See `live.weigh`."""
    candidates = believe(tables, ballots, 0, count, EVERYONE, 1.0)[0]
    best, second = _best(tables, ballots, count, voices, candidates), -1
    sure, also = chance_of(tables, candidates, 1.0, best), 0.0
    for place in range(candidates):
        if tables.codes[place] != best and tables.chances[place] > also:
            second, also = tables.codes[place], tables.chances[place]
    against = (1 - sure + 1e-12) / (sure + 1e-12)
    confidence = tempered_one(against, tables.settings.design_effect, voices, 1.0)
    also = (1 - confidence) * min(also / (1 - sure + 1e-12), 1.0)
    for place in range(count):
        if ballots[place].sure < NEVER:
            _judge(tables, ballots, count, place, gold)
    return float(best), confidence, 0.0, float(second) if second >= 0 else nan, also, nan


@compiled_in_place
def believe(
    tables: OneCoinTables, ballots: Records, start: int, stop: int, peers_of: int, power: float
) -> tuple[int, float]:
    """Set the chances of the classes that have a vote, from evidence raised to `power`.

    Return how many they are, and any other class's chance as a multiple of its share.
    """
    classes, codes, chances, candidates = tables.classes, tables.codes, tables.chances, 0
    for place in range(start, stop):
        ballot = ballots[place]
        if not ballot.counted or (peers_of != EVERYONE and ballot.source == MODELS):
            continue
        is_tied = peers_of >= 0 and ballot.source != INDEPENDENT
        if place == peers_of or (is_tied and ballot.source == ballots[peers_of].source):
            continue
        own = classes[ballot.code]
        reach = max(own.guess, tables.settings.alike)
        if not own.candidate:
            codes[candidates], chances[candidates] = ballot.code, log(own.share * reach / own.guess)
            own.candidate = candidates = candidates + 1
        chances[own.candidate - 1] += ballot.share * log1p(tables.workers[ballot.slot].odds / reach)
    top, unvoted = 0.0, 1.0
    for place in range(candidates):
        classes[codes[place]].candidate = 0
        top, unvoted = max(top, chances[place] * power), unvoted - classes[codes[place]].share
    rest = tables.settings.size ** (1 - power) * exp(-top)
    total = rest * max(unvoted, 1e-12)
    for place in range(candidates):
        chances[place] = exp(chances[place] * power - top)
        total += chances[place]
    for place in range(candidates):
        chances[place] /= total
    return candidates, rest / total


@compiled_in_place
def chance_of(tables: OneCoinTables, candidates: int, rest: float, code: int) -> float:
    """After `believe`, return the chance of any class."""
    for place in range(candidates):
        if tables.codes[place] == code:
            return float(tables.chances[place])
    return float(rest * tables.classes[code].share)


@compiled_in_place
def likeliest(tables: OneCoinTables, candidates: int) -> int:
    """After `believe`, return the place of the likeliest candidate."""
    best = 0
    for place in range(candidates):
        best = place if tables.chances[place] > tables.chances[best] else best
    return best


@compiled_in_place
def _best(tables: OneCoinTables, ballots: Records, count: int, voices: int, candidates: int) -> int:
    """Return the likeliest class that a person gave, if one did. Uncounted votes break ties."""
    people = False
    for place in range(count):
        people |= ballots[place].counted and ballots[place].source != MODELS
        tables.classes[ballots[place].code].candidate += not ballots[place].counted
    best, top, most_uncounted = 0, -inf, 0
    for place in range(count):
        ballot, own = ballots[place], tables.classes[ballots[place].code]
        if voices and (not ballot.counted or (people and ballot.source == MODELS)):
            continue
        odds = log(chance_of(tables, candidates, 1.0, ballot.code) + 1e-300) if voices else 0.0
        is_ahead = (own.candidate, -own.rank) > (most_uncounted, -tables.classes[best].rank)
        if odds > top + _TIED or (odds > top - _TIED and is_ahead):
            best, top, most_uncounted = ballot.code, odds, own.candidate
    for place in range(count):
        tables.classes[ballots[place].code].candidate = 0
    return best


@compiled_in_place
def _judge(tables: OneCoinTables, ballots: Records, count: int, place: int, gold: float) -> None:
    ballot, settings = ballots[place], tables.settings
    worker, guess = tables.workers[ballot.slot], tables.classes[ballot.code].guess
    best, top = gold, 1.0
    right = leave_one_out = 1.0 * (ballot.code == gold)
    if gold != gold:
        power = cooling_of_one(settings.temperature, min(ballot.peers, _MAX_PEERS))
        start = max(min(place - _MAX_PEERS // 2, count - _MAX_PEERS), 0)
        stop = min(start + _MAX_PEERS + 1, count)
        candidates, rest = believe(tables, ballots, start, stop, place, power)
        leader = likeliest(tables, candidates)
        best, top = tables.codes[leader], tables.chances[leader]
        if not candidates or top < ballot.sure:
            return
        leave_one_out = chance_of(tables, candidates, rest, ballot.code)
        candidates, rest = believe(tables, ballots, start, stop, PEOPLE, 1.0)
        right = chance_of(tables, candidates, rest, ballot.code)
    if ballot.learn:
        worker.counts[0] += right * worker.odds / (worker.odds + guess)
        worker.counts[1] += 1
    ballot.judged, ballot.right, ballot.leave_one_out = True, right, leave_one_out
    ballot.certainty, ballot.expected = top, settings.accuracy * top * top
    ballot.typical = settings.accuracy * leave_one_out + (1 - settings.accuracy) * guess
    ballot.consensus = best


@compiled_in_place
def judge_cases(tables: OneCoinTables, ballots: Records, ends: Ints, found: Floats) -> None:
    """Fill `found`, (2, case), with the peers' chance of each vote's class, and their best."""
    for case in range(len(ends) - 1):
        start, stop, voices = ends[case] + 1, ends[case + 1], 0.0
        for place in range(start, stop):
            voices += ballots[place].share
        power = cooling_of_one(tables.settings.temperature, voices)
        candidates, rest = believe(tables, ballots, start, stop, EVERYONE, power)
        found[0, case] = chance_of(tables, candidates, rest, ballots[start - 1].code)
        found[1, case] = tables.codes[likeliest(tables, candidates)]


live.register(OneCoinTables, habit, weigh)
