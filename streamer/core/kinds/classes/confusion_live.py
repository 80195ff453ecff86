"""Weigh one cell's votes by confusion matrices, in compiled code. This runs for every label."""

from math import exp, inf, nan
from typing import Any, NamedTuple

from streamer.arrays import Bools, Floats, Ints, Records
from streamer.core.compiled import compiled_in_place
from streamer.core.kinds import live
from streamer.core.kinds.ballots import INDEPENDENT, MODELS, NEVER
from streamer.core.kinds.classes.calibration import cooling_of_one, tempered_one
from streamer.core.kinds.classes.habits import predict
from streamer.core.kinds.classes.shares import Opinions, find_shares, mean_grade, most_said
from streamer.core.ledger.table import Float64, Int32, Row, Table

_TIED = 1e-9  # log odds


class Habits(Table):
    """One row for each skill."""

    BLANK = {"by_frequency": 0.6, "by_pattern": 0.1}

    seen: Float64
    by_frequency: Float64
    by_pattern: Float64
    last: Int32  # class
    last_but_one: Int32


class ConfusionSettings(Row):
    """What compiled code needs of the crowd."""

    known: int  # classes; with only one, a second stands for "anything else"
    temperature: float
    design_effect: float
    accuracy: float
    learns_gold: bool
    ordered: bool
    subjective: bool


class ConfusionTables(NamedTuple):
    """One view's model. A skill's place in the first group is its slot."""

    counts: Floats  # (skill, truth, label) soft counts
    logs: Floats  # (skill, label, truth) log chance of the label
    slips: Bools  # (skill, label, truth) the worker is proven to give this label for that truth
    reading: Ints  # (skill, truth)
    given: Floats  # (skill, label) how often
    successors: Records  # (skill, last but one, last) the class that followed them
    habits: Records

    settings: Any
    log_prior: Floats  # (truth,)
    commonness: Floats  # (label,) its share of a typical worker's labels
    typical: Floats  # (label, truth)
    opinions: Opinions
    order: Ints  # the codes, in the order that breaks ties

    evidence: Floats  # scratch: (group, truth), log odds from each source
    whole: Floats  # (truth,) from all
    posterior: Floats
    by_people: Floats  # the posterior without the models
    others: Floats
    votes: Floats  # (label,)
    shares: Floats


@compiled_in_place
def habit(tables: ConfusionTables, slot: int, code: int, number: float) -> float:
    """Return the log chance that a skill's habits gave this class, then learn from it."""
    own, given = tables.habits[slot], tables.given
    successor = tables.successors[slot, own.last_but_one, own.last]
    chance, own.by_frequency, own.by_pattern = predict(
        code,
        1 / tables.commonness[code],
        given[slot, code],
        own.seen,
        successor,
        own.by_frequency,
        own.by_pattern,
    )
    given[slot, code] += 1
    own.seen += 1
    tables.successors[slot, own.last_but_one, own.last] = code
    own.last_but_one, own.last = own.last, code
    return chance


@compiled_in_place
def weigh(
    tables: ConfusionTables,
    ballots: Records,
    count: int,
    groups: int,
    voices: int,
    gold: float,
    _: bool,
) -> live.Found:
    """See `live.weigh`."""
    believe(tables, ballots, count, groups)
    best, confidence, second, also = decide(tables, ballots, count, voices)
    for place in range(count):
        if ballots[place].sure < NEVER:
            judge(tables, ballots[place], gold)
    settings, shares, score, margin = tables.settings, tables.shares, nan, 0.0
    if settings.ordered or settings.subjective:
        _count_votes(tables.votes, ballots, count)
        find_shares(tables.opinions, settings.known, tables.votes, shares)
    if settings.ordered:
        score, margin = mean_grade(tables.opinions, tables.votes, shares)
    if settings.subjective and voices:
        top, next_ = most_said(settings.known, tables.votes, shares)
        if next_ < 0:
            return float(top), shares[top], margin, nan, 0.0, score
        return float(top), shares[top], margin, float(next_), shares[next_], score
    return float(best), confidence, margin, float(second), also, score


live.register(ConfusionTables, habit, weigh)


@compiled_in_place
def _count_votes(votes: Floats, ballots: Records, count: int) -> None:
    """Do `shares.votes_by_class` for one cell."""
    votes[:], people = 0.0, _has_people(ballots, count)
    for place in range(count):
        if ballots[place].counted and not (people and ballots[place].group == MODELS):
            votes[ballots[place].code] += ballots[place].share


@compiled_in_place
def _has_people(ballots: Records, count: int) -> bool:
    people = False
    for place in range(count):
        people |= ballots[place].counted and ballots[place].group != MODELS
    return people


@compiled_in_place
def believe(tables: ConfusionTables, ballots: Records, count: int, groups: int) -> None:
    """Add up the counted ballots' evidence, by source and in all, and set the posterior."""
    size = len(tables.whole)
    for truth in range(size):
        tables.whole[truth] = tables.log_prior[truth]
        for group in range(groups):
            tables.evidence[group, truth] = 0.0
    for place in range(count):
        ballot = ballots[place]
        if ballot.counted:
            for truth in range(size):
                said = ballot.share * tables.logs[ballot.slot, ballot.code, truth]
                tables.evidence[ballot.group, truth] += said
                tables.whole[truth] += said
    for truth in range(size):
        tables.posterior[truth] = tables.whole[truth]
    _to_chances(tables.posterior)


@compiled_in_place
def _to_chances(logs: Floats) -> int:
    """Turn log odds into chances, in place, and return the likeliest class."""
    best, total = 0, 0.0
    for truth in range(len(logs)):
        if logs[truth] > logs[best]:
            best = truth
    top = logs[best]
    for truth in range(len(logs)):
        logs[truth] = exp(logs[truth] - top)
        total += logs[truth]
    for truth in range(len(logs)):
        logs[truth] /= total
    return best


@compiled_in_place
def decide(
    tables: ConfusionTables, ballots: Records, count: int, voices: int
) -> tuple[float, float, float, float]:
    """After `believe`, return the best class and the runner-up, each with its confidence."""
    best = _best(tables, ballots, count, voices)
    second, rest = -1, 0.0
    for truth in tables.order:
        if truth != best:
            rest += tables.posterior[truth]
            if truth < tables.settings.known and (
                second < 0 or tables.whole[truth] > tables.whole[second]
            ):
                second = truth
    against = rest / (tables.posterior[best] + 1e-300)
    prior = exp(tables.log_prior[second] - tables.log_prior[best]) if second >= 0 else 1.0
    confidence = tempered_one(against, tables.settings.design_effect, voices, prior)
    if second < 0:
        return best, confidence, nan, 0.0
    return best, confidence, second, (1 - confidence) * tables.posterior[second] / (rest + 1e-300)


@compiled_in_place
def _best(tables: ConfusionTables, ballots: Records, count: int, voices: int) -> int:
    """Return the likeliest class that a vote or a proven bias backs. Banned votes break ties."""
    best, top, most_uncounted, people = 0, -inf, -1, _has_people(ballots, count)
    for truth in tables.order:
        odds = tables.whole[truth] if voices else 0.0
        if truth >= tables.settings.known or odds < top - _TIED:
            continue
        is_backed, uncounted = not voices, 0
        for place in range(count):
            ballot = ballots[place]
            if ballot.counted and not (people and ballot.group == MODELS):
                is_backed |= ballot.code == truth or tables.slips[ballot.slot, ballot.code, truth]
            elif not ballot.counted:
                uncounted += ballot.code == truth
        if is_backed and (odds > top + _TIED or uncounted > most_uncounted):
            best, top, most_uncounted = truth, odds, uncounted
    return best


@compiled_in_place
def judge(tables: ConfusionTables, ballot: Any, gold: float) -> None:
    """After `believe`, judge a ballot by gold, or by its peers if they are sure enough."""
    size = len(tables.whole)
    code = ballot.code
    others = tables.others
    accuracy = tables.settings.accuracy
    on_gold, power = gold == gold, cooling_of_one(tables.settings.temperature, ballot.peers)
    for truth in range(size):
        if on_gold:
            others[truth] = 0.0 if truth == gold else -inf
        else:
            said = tables.whole[truth] - tables.log_prior[truth] - _left_out(tables, ballot, truth)
            others[truth] = tables.log_prior[truth] + power * said
    best = _to_chances(others)
    if others[best] < ballot.sure:
        return
    posterior = others if on_gold else tables.posterior
    if not on_gold and tables.evidence[MODELS, 0] != 0:
        posterior = tables.by_people
        for truth in range(size):
            posterior[truth] = tables.whole[truth] - tables.evidence[MODELS, truth]
        _to_chances(posterior)
    alike = typical = 0.0
    for truth in range(size):
        alike += others[truth] * others[truth]
        typical += others[truth] * tables.typical[code, tables.reading[ballot.slot, truth]]
        if ballot.learn and (tables.settings.learns_gold or not on_gold):
            tables.counts[ballot.slot, truth, code] += posterior[truth]
    ballot.judged, ballot.right, ballot.leave_one_out = True, posterior[code], others[code]
    ballot.certainty = (others[best] * size - 1) / (size - 1)
    ballot.expected = accuracy * alike + (1 - accuracy) * (1 - alike) / (size - 1)
    ballot.typical, ballot.consensus = typical, best


@compiled_in_place
def _left_out(tables: ConfusionTables, ballot: Any, truth: int) -> float:
    """Return the evidence that may not judge a ballot: its own source's, and the models'."""
    left: float = tables.evidence[MODELS, truth]
    if ballot.group == INDEPENDENT and ballot.counted:
        left += ballot.share * tables.logs[ballot.slot, ballot.code, truth]
    elif ballot.group > MODELS:
        left += tables.evidence[ballot.group, truth]
    return left
