"""Weigh one pair's votes, in compiled code. This runs for every label, and in every refit.

A pair has a margin m, by which its first member is the better, with a variance of 1:

    m = sqrt(explained / 2) (s_first - s_second) + sqrt(1 - explained) e

Each member's strength s and the item's own part e are standard normal. A worker who attends sees m
with some noise. If it seems within `band` of 0, they call a tie with a chance of their own, their
`tie_rate`. Any other worker answers by their habit of side. Some pairs are plain ties, and some are
upsets, whose margin ignores the strengths. Margins are cut into bins, so a pair is in one of a few
*states*: a bin, or last of all a plain tie.
"""

from math import erfc, log, nan, sqrt
from typing import Annotated, Any, NamedTuple

import numpy as np

from streamer.arrays import Floats, Ints, Records
from streamer.core.compiled import compiled_in_place
from streamer.core.kinds import live
from streamer.core.kinds.ballots import INDEPENDENT, MODELS, NEVER
from streamer.core.kinds.habits import NO_CLASS, predict
from streamer.core.kinds.pairs.codebook import FIRST, SECOND, TIE, TIE_CODE
from streamer.core.kinds.skill import SkillTable
from streamer.core.ledger.table import Float64, Int32, Row, Table, Vector

_STEPS = np.array([0.12, 0.3, 0.55, 0.85, 1.25, 1.8])
CUTS = np.concatenate([-_STEPS[::-1], [0], _STEPS])
MIDDLES = np.convolve([-2.8, *CUTS, 2.8], [0.5, 0.5], "valid")
STATES = len(MIDDLES) + 1
WINNER = np.array([*np.where(MIDDLES > 0, FIRST, SECOND), TIE])  # by state
_UPSET = np.diff([0, *(erfc(-cut / sqrt(2)) / 2 for cut in CUTS), 1])  # by bin

# A worker's soft counts: votes that followed the pair, and votes by habit for each of three sides.
# Of the first, those that seemed close, and those called a tie for that. Then, of the answers that
# were no tie, how many there were, went left, and should have gone left.
ATTENDED, GUESSED, CLOSE, CALLED_TIE, DECIDED, WENT_LEFT, DUE_LEFT = 0, 1, 4, 5, 6, 7, 8
COLUMNS = 9

_ATTENTION_PRIOR, _HABIT_PRIOR, _TIE_PRIOR = 5.0, 3.0, 2.0  # votes
_MOST_ATTENTION = 0.995
_OWN_VOTES = 0.5  # the least share of upsets in a verdict on systems, so that its votes come first
_TINY = 1e-100


class PairSettings(Row):
    """What holds for all the pairs and workers of a view."""

    BLANK = {
        "explained": 0.6,
        "noise": 0.2,
        "band": 0.02,
        "ties": 0.05,
        "upsets": 0.01,
        "tie_rate": 0.7,
        "attention": 0.85,
        "habits": (7 / 15, 7 / 15, 1 / 15),
        "typical_attention": 0.85,
        "typical_habits": (7 / 15, 7 / 15, 1 / 15),
    }

    explained: float
    noise: float
    band: float
    ties: float  # the share of plain ties
    upsets: float
    fixed_members: bool  # they are the same things in every pair, not systems with many answers
    tie_rate: float  # of the whole crowd: each worker's prior
    attention: float
    habits: Annotated[Vector, ("f8", 3)]  # the chance of each side in a guess
    typical_attention: float  # the same without the least attentive
    typical_habits: Annotated[Vector, ("f8", 3)]
    accuracy: float  # as in the CrowdParameters
    subjective: bool


class ComparerRows(SkillTable):
    """One row for each skill."""

    BLANK = {"by_frequency": 0.6, "by_pattern": 0.1, "successors": NO_CLASS, "odds_hint": 1.0}
    HABITS = "given", "successors", "context", "by_frequency", "by_pattern"

    counts: Annotated[Vector, ("f8", COLUMNS)]
    frozen: Annotated[Vector, ("f8", COLUMNS)]  # from votes that refits no longer cover
    odds_hint: Float64  # what a prior or another view suggests, as a factor on the odds to attend

    given: Annotated[Vector, ("f8", 3)]  # the rest is for `habit`; this is by side
    successors: Annotated[Vector, ("i4", 9)]  # the side that last followed each two
    context: Int32
    by_frequency: Float64
    by_pattern: Float64


class Gaussians(Table):
    """Beliefs about strengths, in the natural parameters, which add up."""

    precision: Float64
    shift: Float64  # the precision times the mean


class PairTables(NamedTuple):
    """One view's model."""

    choices: Records
    workers: Records
    strengths: Records  # by member: the sum of its cells' messages
    messages: Records  # two rows for each pair: what one of its cells adds to each member
    settings: Any
    answers: Floats  # (2, outcome, state) the chances if they attend, at a tie rate of 0 and of 1
    verdicts: Ints  # (state,) the outcome that counts as right

    prior: Floats  # scratch: (state,)
    people: Floats  # the likelihood of their counted votes, up to a factor
    states: Floats
    outcomes: Floats  # (outcome,)
    due: Floats  # (2, outcome) `answers`, given the others


@compiled_in_place
def habit(tables: PairTables, slot: int, code: int, number: float) -> float:
    """Return the log chance that a skill's habits gave this side, then learn from it."""
    own, side = tables.workers[slot], tables.choices[code].side
    seen = own.given[0] + own.given[1] + own.given[2]
    chance, own.by_frequency, own.by_pattern = predict(
        side,
        3,
        own.given[side],
        seen,
        own.successors[own.context],
        own.by_frequency,
        own.by_pattern,
    )
    own.given[side] += 1
    own.successors[own.context] = side
    own.context = own.context % 3 * 3 + side
    return chance


@compiled_in_place
def weigh(
    tables: PairTables,
    ballots: Records,
    count: int,
    groups: int,
    voices: int,
    gold: float,
    decide: bool,
) -> live.Found:
    """See `live.weigh`. Afterwards `tables.outcomes` holds the chances behind the verdict."""
    choice = tables.choices[ballots[0].code]
    prepare(tables, ballots, count)
    for place in range(count):
        ballot = ballots[place]
        if ballot.sure < NEVER:
            leave_out(tables, ballots, count, ballot, gold)
            _judge(tables, ballot, gold)
    if tables.settings.subjective:
        _count_opinions(tables, ballots, count)
    else:
        _sum_posterior(tables, ballots, count)
    best = _best(tables, ballots, count)
    if best == TIE and tables.outcomes[TIE] < 1 / 3 and not tables.settings.subjective:
        _predict_next(tables)  # a close pair is no true tie, but its voters may well call it one
    second = (best + 1) % 3
    if tables.outcomes[(best + 2) % 3] > tables.outcomes[second]:
        second = (best + 2) % 3
    value, runner_up = _value_of(choice, best), _value_of(choice, second)
    return value, tables.outcomes[best], 0.0, runner_up, tables.outcomes[second], nan


live.register(PairTables, habit, weigh)


@compiled_in_place
def prepare(tables: PairTables, ballots: Records, count: int) -> None:
    """Set a cell's prior from the last refit, and `believe` its votes."""
    choice = tables.choices[ballots[0].code]
    own = 2 * choice.pair
    gap, doubt = gap_without(tables, choice, tables.messages[own], tables.messages[own + 1])
    set_prior(tables.settings, gap, doubt, tables.prior)
    believe(tables, ballots, count)


@compiled_in_place
def strength_without(total: Any, message: Any) -> tuple[float, float]:
    """Return the mean and variance of a member's strength, with one cell's message left out."""
    variance = 1 / (1 + max(total.precision - message.precision, 0.0))
    return (total.shift - message.shift) * variance, variance


@compiled_in_place
def gap_without(
    tables: PairTables, choice: Any, to_first: Any, to_second: Any
) -> tuple[float, float]:
    """Return the same for the difference of a pair's two strengths."""
    first, first_variance = strength_without(tables.strengths[choice.first], to_first)
    second, second_variance = strength_without(tables.strengths[choice.second], to_second)
    return first - second, first_variance + second_variance


@compiled_in_place
def standardise(settings: Any, doubt: float) -> tuple[float, float]:
    """Return the margin's standard deviation, and how many of those a unit of the gap adds."""
    width = sqrt(settings.explained * doubt / 2 + 1 - settings.explained)
    return width, sqrt(settings.explained / 2) / width


@compiled_in_place
def set_prior(settings: Any, gap: float, doubt: float, prior: Floats) -> None:
    """Set the chance of each state, before the pair's own votes."""
    (width, rate), before = standardise(settings, doubt), 0.0
    for state in range(len(CUTS)):
        below = erfc((rate * gap - CUTS[state] / width) / sqrt(2.0)) / 2
        prior[state], before = (below - before) * (1 - settings.ties), below
    prior[STATES - 2], prior[STATES - 1] = (1 - before) * (1 - settings.ties), settings.ties
    _add_upsets(settings, settings.upsets, prior)


@compiled_in_place
def _add_upsets(settings: Any, share: float, prior: Floats) -> None:
    for state in range(STATES - 1):
        prior[state] += share * (_UPSET[state] * (1 - settings.ties) - prior[state])


@compiled_in_place
def attention_of(settings: Any, worker: Any) -> float:
    """Return the chance that a worker attends to a pair."""
    counts, odds = worker.counts, settings.attention * worker.odds_hint
    usual = odds / (odds + 1 - settings.attention)
    votes = counts[ATTENDED] + counts[GUESSED] + counts[GUESSED + 1] + counts[GUESSED + 2]
    attention: float = (counts[ATTENDED] + _ATTENTION_PRIOR * usual) / (votes + _ATTENTION_PRIOR)
    return min(attention, _MOST_ATTENTION)


@compiled_in_place
def _worker_of(tables: PairTables, ballot: Any) -> tuple[float, float, float]:
    """Return a worker's attention and tie rate, and the chance that they guess a ballot's side."""
    worker, side = tables.workers[ballot.slot], tables.choices[ballot.code].side
    counts, attention = worker.counts, attention_of(tables.settings, worker)
    guesses = counts[GUESSED] + counts[GUESSED + 1] + counts[GUESSED + 2] + _HABIT_PRIOR
    habitual = (counts[GUESSED + side] + _HABIT_PRIOR * tables.settings.habits[side]) / guesses
    ties = counts[CALLED_TIE] + _TIE_PRIOR * tables.settings.tie_rate
    return attention, ties / (counts[CLOSE] + _TIE_PRIOR), (1 - attention) * habitual


@compiled_in_place
def _multiply(tables: PairTables, ballot: Any, power: float, odds: Floats) -> float:
    """Multiply the states' odds by a ballot's likelihood to a power. Return their new divisor."""
    attention, tie_rate, guess = _worker_of(tables, ballot)
    outcome, top = tables.choices[ballot.code].outcome, 0.0
    never, always = attention * (1 - tie_rate), attention * tie_rate
    for state in range(STATES):
        chance = never * tables.answers[0, outcome, state] + guess
        chance += always * tables.answers[1, outcome, state]
        odds[state] *= chance if power == 1 else 1 / chance if power == -1 else chance**power
        top = max(top, odds[state])
    scale = 1 / top
    for state in range(STATES):
        odds[state] = max(odds[state] * scale, _TINY)
    return top


@compiled_in_place
def believe(tables: PairTables, ballots: Records, count: int) -> float:
    """Set the likelihood of the people's counted votes, and return the log of its factor."""
    tables.people[:], scale, logs = 1.0, 1.0, 0.0
    for place in range(count):
        ballot = ballots[place]
        if ballot.counted and ballot.source != MODELS:
            scale *= _multiply(tables, ballot, ballot.share, tables.people)
            if scale < _TINY:
                scale, logs = 1.0, logs + log(scale)
    return logs + log(scale)


@compiled_in_place
def apply_gold(tables: PairTables, choice: Any, gold: float, odds: Floats) -> None:
    """Rule out the states that gold does not allow. NaN allows all."""
    if gold == gold:
        for state in range(STATES):
            if gold != _value_of(choice, WINNER[state]) and gold != _value_of(
                choice, tables.verdicts[state]
            ):
                odds[state] *= _TINY * _TINY


@compiled_in_place
def leave_out(tables: PairTables, ballots: Records, count: int, ballot: Any, gold: float) -> None:
    """After `believe`, set `states` and `due` from gold and the votes that may judge a ballot."""
    states = tables.states
    for state in range(STATES):
        states[state] = tables.people[state]
    if ballot.source == INDEPENDENT and ballot.counted:
        _multiply(tables, ballot, -ballot.share, states)
    elif ballot.source > MODELS:
        for place in range(count):
            if ballots[place].counted and ballots[place].source == ballot.source:
                _multiply(tables, ballots[place], -ballots[place].share, states)
    apply_gold(tables, tables.choices[ballot.code], gold, states)
    for state in range(STATES):
        states[state] *= tables.prior[state]
    _set_due(tables)


@compiled_in_place
def _set_due(tables: PairTables) -> None:
    states, total = tables.states, 0.0
    for state in range(STATES):
        total += states[state]
    for rate in range(2):
        for outcome in range(3):
            due = 0.0
            for state in range(STATES):
                due += states[state] * tables.answers[rate, outcome, state]
            tables.due[rate, outcome] = due / total


@compiled_in_place
def due_at(tables: PairTables, tie_rate: float, outcome: int) -> float:
    """After `leave_out`, return the chance of an outcome from a worker who attends."""
    due: float = (1 - tie_rate) * tables.due[0, outcome] + tie_rate * tables.due[1, outcome]
    return due


@compiled_in_place
def learn(tables: PairTables, ballot: Any, counts: Floats) -> None:
    """After `leave_out`, add a ballot to a row of soft counts."""
    choice, due = tables.choices[ballot.code], tables.due
    attention, tie_rate, guess = _worker_of(tables, ballot)
    outcome, chance = choice.outcome, attention * due_at(tables, tie_rate, choice.outcome) + guess
    counts[ATTENDED] += 1 - guess / chance
    counts[GUESSED + choice.side] += guess / chance
    close = attention * abs(due[1, outcome] - due[0, outcome]) / chance
    counts[CLOSE] += close * (tie_rate if outcome == TIE else 1 - tie_rate)
    counts[CALLED_TIE] += close * tie_rate * (outcome == TIE)
    on_left = due_at(tables, tie_rate, FIRST if choice.left == choice.first else SECOND) + 1e-9
    on_left /= 1 - due_at(tables, tie_rate, TIE) + 2e-9
    on_left = on_left if choice.orders == 1 else 0.5
    counts[DECIDED] += choice.lefts + choice.rights
    counts[WENT_LEFT] += choice.lefts
    counts[DUE_LEFT] += (choice.lefts + choice.rights) * on_left


@compiled_in_place
def _judge(tables: PairTables, ballot: Any, gold: float) -> None:
    """After `leave_out`, judge a ballot if the others are sure enough."""
    choice, settings, others = tables.choices[ballot.code], tables.settings, tables.outcomes
    _by_outcome(tables, choice, gold)
    best = 0
    for outcome in range(3):
        best = outcome if others[outcome] > others[best] else best
    ballot.certainty = min(max(2 * others[best] - 1, 0.01), 1.0)
    if (1 + ballot.certainty) / 2 < ballot.sure:
        return
    ballot.judged, ballot.consensus = True, _value_of(choice, best)
    ballot.leave_one_out, ballot.expected = others[choice.outcome], settings.accuracy
    ballot.typical = settings.typical_attention * due_at(tables, settings.tie_rate, choice.outcome)
    ballot.typical += (1 - settings.typical_attention) * settings.typical_habits[choice.side]
    _multiply(tables, ballot, 1.0, tables.states)
    _by_outcome(tables, choice, gold)
    ballot.right = tables.outcomes[choice.outcome]
    if ballot.learn:
        learn(tables, ballot, tables.workers[ballot.slot].counts)


@compiled_in_place
def _by_outcome(tables: PairTables, choice: Any, gold: float) -> None:
    """Set `outcomes` from gold, or else from the odds in `states`."""
    outcomes = tables.outcomes
    outcomes[:] = 0.0
    for state in range(STATES):
        outcomes[tables.verdicts[state]] += tables.states[state]
    for outcome in range(3 if gold == gold else 0):
        outcomes[outcome] = (_value_of(choice, outcome) == gold) + _TINY
    total = outcomes[0] + outcomes[1] + outcomes[2]
    for outcome in range(3):
        outcomes[outcome] /= total


@compiled_in_place
def _sum_posterior(tables: PairTables, ballots: Records, count: int) -> None:
    """Set `outcomes` from the prior and every counted vote, the models' too."""
    if not tables.settings.fixed_members:
        _add_upsets(tables.settings, _OWN_VOTES, tables.prior)
    for state in range(STATES):
        tables.states[state] = tables.people[state] * tables.prior[state]
    for place in range(count):
        if ballots[place].counted and ballots[place].source == MODELS:
            _multiply(tables, ballots[place], ballots[place].share, tables.states)
    _by_outcome(tables, tables.choices[ballots[0].code], nan)


@compiled_in_place
def _predict_next(tables: PairTables) -> None:
    """After `_sum_posterior`, set `outcomes` to the chances for one more worker who attends."""
    _set_due(tables)
    for outcome in range(3):
        tables.outcomes[outcome] = due_at(tables, tables.settings.tie_rate, outcome)


@compiled_in_place
def _count_opinions(tables: PairTables, ballots: Records, count: int) -> None:
    """Set `outcomes` to the smoothed shares of the people's votes, or else of the models'."""
    priority, total = _top_priority(ballots, count), 1.0
    tables.outcomes[:] = 1 / 3
    for place in range(count):
        if _priority_of(ballots[place]) == priority:
            tables.outcomes[tables.choices[ballots[place].code].outcome] += ballots[place].share
            total += ballots[place].share
    for outcome in range(3):
        tables.outcomes[outcome] /= total


@compiled_in_place
def _priority_of(ballot: Any) -> int:
    """Return 2 for a person's counted vote, 1 for a model's, and 0 for one that does not count."""
    return 0 if not ballot.counted else 1 if ballot.source == MODELS else 2


@compiled_in_place
def _top_priority(ballots: Records, count: int) -> int:
    priority = 0
    for place in range(count):
        priority = max(priority, _priority_of(ballots[place]))
    return priority


@compiled_in_place
def _best(tables: PairTables, ballots: Records, count: int) -> int:
    """Return the likeliest outcome. Only fixed members' strengths may choose one that nobody gave.

    Votes that do not count only break ties.
    """
    priority, best, top = _top_priority(ballots, count), 0, -1.0
    overrules = tables.settings.fixed_members and not tables.settings.subjective
    for outcome in range(3):
        chance, given = tables.outcomes[outcome], overrules
        for place in range(count):
            if tables.choices[ballots[place].code].outcome == outcome:
                chance, given = chance + 1e-9, given or _priority_of(ballots[place]) == priority
        if given and chance > top:
            best, top = outcome, chance
    return best


@compiled_in_place
def _value_of(choice: Any, outcome: int) -> float:
    return float(
        choice.first if outcome == FIRST else choice.second if outcome == SECOND else TIE_CODE
    )
