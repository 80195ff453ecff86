"""Weigh one cell's classes, in compiled code. This runs for every label, and in every refit.

    log P(t | votes) = log π(t) + Σ share · log P(label | t, worker) + a constant

The true class t ranges over the cell's *candidates*. A likelihood registers the five steps that
are declared here, and has `ClassTables` as the field `shared` of its own tables.
"""

from math import exp, inf, nan
from typing import Annotated, Any, NamedTuple

from streamer.arrays import Floats, Records
from streamer.core.compiled import compiled_in_place
from streamer.core.kinds import live
from streamer.core.kinds.ballots import INDEPENDENT, MODELS, NEVER
from streamer.core.kinds.correlation import HIDDEN_VOTES, compiled_discount
from streamer.core.kinds.habits import observe
from streamer.core.ledger.table import Flag, Float64, Int32, Row, Table, Vector

ALL, PEOPLE, PEERS = range(3)  # whose votes a candidate's chance is from; gold stands for PEERS

# Of the crowd's correlation, for peers who judge a label. They need only predict another label,
# which shares the errors that a confidence must allow for.
PEERS_PART = 0.3
_TIED = 1e-9  # log odds


class CandidateRows(Table):
    """Scratch: one row for each class that the cell in hand may be."""

    code: Int32
    rank: Int32  # in the order that breaks ties
    is_named: Flag  # it may be published; else it may stand for "any other class"
    log_prior: Float64
    first_vote: Float64  # log odds that it gains once, if any vote speaks for it
    log_likelihood: Float64  # of the ballot in hand
    evidence: Float64  # from all counted votes
    chance: Annotated[Vector, ("f8", 3)]  # by ALL, PEOPLE and PEERS


class ClassSettings(Row):
    """What compiled code needs of the crowd."""

    classes: int  # with only one, a second stands for "anything else"
    correlation: float
    accuracy: float
    discounts_prior: bool  # see `_confidence`


class ClassTables(NamedTuple):
    """What every likelihood's tables have."""

    settings: Any
    habits: Records
    commonness: Floats  # (class,) its share of a typical worker's labels
    candidates: Records
    by_group: Floats  # scratch: (group, candidate) the evidence from each source


@live.step
def list_candidates(tables: Any, ballots: Records, count: int, gold: float) -> int:
    """Fill the candidates' first fields, and return their number. Gold and all labels are there."""
    raise NotImplementedError


@live.step
def set_log_likelihoods(tables: Any, ballot: Any, size: int) -> None:
    """Set each candidate's `log_likelihood` of a ballot, up to a constant."""
    raise NotImplementedError


@live.step
def may_mean(tables: Any, ballot: Any, truth: int) -> bool:
    """Say whether a ballot's worker is proven to give its label for this other class."""
    raise NotImplementedError


@live.step
def chance_if_typical(tables: Any, ballot: Any, size: int, own: int) -> float:
    """Return the chance of a ballot from a typical worker, by PEERS. `own` is its candidate."""
    raise NotImplementedError


@live.step
def learn(tables: Any, ballot: Any, size: int, own: int, by: int) -> None:
    """Add a ballot to its worker's counts, given the candidates' chances by PEOPLE or PEERS."""
    raise NotImplementedError


@compiled_in_place
def habit(tables: Any, slot: int, code: int, number: float) -> float:
    """See `live.habit`."""
    return observe(tables.shared.habits[slot], code, tables.shared.commonness[code])


@compiled_in_place
def weigh(
    tables: Any, ballots: Records, count: int, groups: int, voices: int, gold: float, _: bool
) -> live.Found:
    """See `live.weigh`."""
    rows, settings = tables.shared.candidates, tables.shared.settings
    size = list_candidates(tables, ballots, count, gold)
    believe(tables, ballots, count, groups, size)
    for place in range(count):
        if ballots[place].sure < NEVER:
            _judge(tables, ballots[place], size, gold)
    best, second, rest = _best(tables, ballots, count, voices, size), -1, 0.0
    for at in range(size):
        if at != best:
            rest += rows[at].chance[ALL]
            if rows[at].is_named and (second < 0 or _is_ahead(rows[at], rows[second])):
                second = at
    against, prior = rest / (rows[best].chance[ALL] + 1e-300), 1.0
    if second >= 0 and not settings.discounts_prior:
        prior = exp(rows[second].log_prior - rows[best].log_prior)
    confidence = _confidence(against, prior, settings.correlation, voices)
    if second < 0:
        return float(rows[best].code), confidence, 0.0, nan, 0.0, nan
    also = (1 - confidence) * rows[second].chance[ALL] / (rest + 1e-300)
    return float(rows[best].code), confidence, 0.0, float(rows[second].code), also, nan


@compiled_in_place
def _confidence(against: float, prior: float, correlation: float, voices: int) -> float:
    """Return the confidence in a class with these odds against, were the votes independent.

    `prior` is the part of the odds that is not from the votes. Discounting that too would inflate a
    rare class. But one that leads keeps some of its lead, so that more votes for it still show.
    """
    power = compiled_discount(correlation, voices + HIDDEN_VOTES)
    discounted = min(prior * (against / prior) ** power, against ** (power / 2))
    return float(1 / (1 + max(discounted, against)))


@compiled_in_place
def believe(tables: Any, ballots: Records, count: int, groups: int, size: int) -> None:
    """Add up the counted ballots' evidence, and set the chances by ALL and by PEOPLE."""
    rows, by_group, has_models = tables.shared.candidates, tables.shared.by_group, False
    for at in range(size):
        rows[at].evidence = 0.0
        for group in range(groups):
            by_group[group, at] = 0.0
    for place in range(count):
        ballot = ballots[place]
        if ballot.counted:
            has_models |= ballot.group == MODELS
            set_log_likelihoods(tables, ballot, size)
            for at in range(size):
                by_group[ballot.group, at] += ballot.share * rows[at].log_likelihood
                rows[at].evidence += ballot.share * rows[at].log_likelihood
    for at in range(size):
        rows[at].chance[ALL] = _log_odds(rows[at], rows[at].evidence, 1.0)
    _normalise(rows, size, ALL)
    for at in range(size):
        by_people = _log_odds(rows[at], rows[at].evidence - by_group[MODELS, at], 1.0)
        rows[at].chance[PEOPLE] = by_people if has_models else rows[at].chance[ALL]
    if has_models:
        _normalise(rows, size, PEOPLE)


@compiled_in_place
def _log_odds(row: Any, evidence: float, power: float) -> float:
    return float(row.log_prior + power * (evidence + row.first_vote * (evidence > _TIED)))


@compiled_in_place
def _normalise(rows: Records, size: int, by: int) -> None:
    """Turn the candidates' log odds into chances, in place."""
    top, total = -inf, 0.0
    for at in range(size):
        top = max(top, rows[at].chance[by])
    for at in range(size):
        rows[at].chance[by] = exp(rows[at].chance[by] - top)
        total += rows[at].chance[by]
    for at in range(size):
        rows[at].chance[by] /= total


@compiled_in_place
def _is_ahead(row: Any, other: Any) -> bool:
    lead = _log_odds(row, row.evidence, 1.0) - _log_odds(other, other.evidence, 1.0)
    return bool(lead > _TIED or (lead > -_TIED and row.rank < other.rank))


@compiled_in_place
def has_people(ballots: Records, count: int) -> bool:
    """Say whether a person's vote counts. If so, models only choose among people's answers."""
    people = False
    for place in range(count):
        people |= ballots[place].counted and ballots[place].group != MODELS
    return people


@compiled_in_place
def _best(tables: Any, ballots: Records, count: int, voices: int, size: int) -> int:
    """Return the likeliest candidate that a vote stands for. Uncounted votes break ties."""
    rows, people = tables.shared.candidates, has_people(ballots, count)
    best, top, most_uncounted = 0, -inf, 0
    for at in range(size):
        row = rows[at]
        odds = _log_odds(row, row.evidence, 1.0) if voices else 0.0
        if odds < top - _TIED or (voices and not row.is_named):
            continue
        is_backed, uncounted = not voices, 0
        for place in range(count):
            ballot = ballots[place]
            if not ballot.counted:
                uncounted += ballot.code == row.code
            elif not (is_backed or (people and ballot.group == MODELS)):
                is_backed = ballot.code == row.code or may_mean(tables, ballot, row.code)
        wins_tie = (uncounted, -row.rank) > (most_uncounted, -rows[best].rank)
        if is_backed and (odds > top + _TIED or wins_tie):
            best, top, most_uncounted = at, odds, uncounted
    return best


@compiled_in_place
def _judge(tables: Any, ballot: Any, size: int, gold: float) -> None:
    """After `believe`, judge a ballot by gold, or by its peers if they are sure enough."""
    rows, settings = tables.shared.candidates, tables.shared.settings
    if gold == gold:
        for at in range(size):
            rows[at].chance[PEERS] = rows[at].code == gold
    else:
        _leave_out(tables, ballot, size)
    best, top, own, alike = 0, -1.0, 0, 0.0
    for at in range(size):
        own, chance = at if rows[at].code == ballot.code else own, rows[at].chance[PEERS]
        if rows[at].code < settings.classes:
            alike += chance * chance
            best, top = (at, chance) if chance > top else (best, top)
    if top < ballot.sure:
        return
    by, accuracy, classes = PEERS if gold == gold else PEOPLE, settings.accuracy, settings.classes
    if ballot.learn:
        learn(tables, ballot, size, own, by)
    ballot.judged, ballot.consensus = True, rows[best].code
    ballot.right, ballot.leave_one_out = rows[own].chance[by], rows[own].chance[PEERS]
    ballot.certainty = (top * classes - 1) / (classes - 1)
    ballot.expected = accuracy * alike + (1 - accuracy) * (1 - alike) / (classes - 1)
    ballot.typical = chance_if_typical(tables, ballot, size, own)


@compiled_in_place
def _leave_out(tables: Any, ballot: Any, size: int) -> None:
    """Set the chances by PEERS: without the evidence of a ballot's own source, or of the models."""
    rows, by_group = tables.shared.candidates, tables.shared.by_group
    power = compiled_discount(PEERS_PART * tables.shared.settings.correlation, ballot.peers)
    is_alone = ballot.group == INDEPENDENT and ballot.counted
    if is_alone:
        set_log_likelihoods(tables, ballot, size)
    for at in range(size):
        evidence = rows[at].evidence - by_group[MODELS, at]
        if is_alone:
            evidence -= ballot.share * rows[at].log_likelihood
        elif ballot.group > MODELS:
            evidence -= by_group[ballot.group, at]
        rows[at].chance[PEERS] = _log_odds(rows[at], evidence, power)
    _normalise(rows, size, PEERS)
