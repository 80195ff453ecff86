"""The tables of what is believed, and the compiled steps that use them for each label."""

from math import nan
from typing import Annotated, Any, NamedTuple

import numpy as np

from streamer.arrays import Floats, Ints, Records
from streamer.core.compiled import compiled, compiled_in_place, unchecked
from streamer.core.fit.sources import share_out
from streamer.core.kinds.ballots import INDEPENDENT, NEVER
from streamer.core.ledger.table import Flag, Float32, Float64, Int32, Row, Table, Vector
from streamer.core.ledger.votes import LedgerArrays

CROWDED = 32  # a cell with more votes than this is not weighed for every label
FIRST_REFIT = 20  # labels
MIN_WEIGHT = 1e-6
LIFTED_CLASSES = 128

_SURE = 0.8  # two peers judge a label once they are this sure of the item


class Judgements(Table):
    """One row for each vote: how its model reads it, and what gold or peers made of it."""

    skill: Int32
    code: Int32
    number: Float64
    consensus: Float64  # the others' best value when it was judged
    right: Float32  # chance that it is right
    weight: Float32  # how sure that is; 0 until judged
    scored: Flag  # gold or peers have judged it live, and not just at a refit
    learned: Flag  # it is in its skill's counts
    on_gold: Flag
    followed: Flag  # the monitors have seen it


class SkillScores(Table):
    """One row for each skill."""

    BLANK = {"review_at": 2, "bias_at": 12}

    slot: Int32
    labels: Int32
    right: Float64  # soft counts, weighted by how sure each judgement is
    wrong: Float64
    followed: Int32
    review_at: Int32  # the value of `followed` at which its weights are rebuilt
    bias_at: Int32  # and at which a bias is looked for


class Totals(Table):
    """One row for each worker, over all their skills."""

    right: Float64
    wrong: Float64
    scored: Int32
    unsent: Flag  # the record has changed since it was last published


class Truths(Table):
    """One row for each cell. Values are the model's, or NaN."""

    BLANK = {"gold": nan, "ruling": nan}

    gold: Float64  # only if it is in force; or a random ruling
    ruling: Float64
    has_gold: Flag  # in force or not
    open_before: Int32  # after a rejection, it is open until it has a vote from this row on
    suffices: Flag  # a proven worker's label finishes it: see `single_labels`
    unanimous: Flag  # two or more votes count, and all are the same
    unweighed: Int32  # changes since a crowded cell was last weighed


class Members(Table):
    """One row for each worker, in one view."""

    BLANK = {"skill": -1}

    skill: Int32  # the present era's


class ViewRow(Row):
    """What compiled code needs of a view."""

    BLANK = {"refit_at": FIRST_REFIT, "peers_wanted": 4, "ceiling": 1.0, "overlap_share": -1.0}
    BLANK |= {"slope": 1.0}

    index: int
    labels: int
    arrived: int  # votes ever
    refit_at: int
    peers_wanted: int  # a label is judged once it has this many, however unsure they are
    ceiling: float  # on confidence: a crowd at chance knows no more than a blind guess
    stop_confidence: float  # from the policy
    subjective: bool
    share_variance: float  # at which such an item is finished
    has_score: bool
    by_number: bool  # a vote's value is its number, and not its code
    min_labels: int
    max_labels: int
    gain: float  # from the model's CrowdParameters
    correlation: float
    shift: float  # see `calibration`
    slope: float
    learns_gold: bool  # False while some is set aside: it then waits for the next refit
    pace: float  # the gain of any label that is bought, the worst workers' too
    vote: float  # and what one that is right adds
    overlap_share: float  # from the policy; under 0 if it has none
    overlap_drawn: float  # the share of new items that wait for a second label
    prior_right: float  # a Beta prior on a worker's accuracy; 0 while single labels are the model's
    prior_wrong: float
    has_classes: bool
    class_lift: Annotated[Vector, ("f4", LIFTED_CLASSES)]  # by code, in log odds


class BeliefArrays(NamedTuple):
    """The beliefs, as compiled code takes them."""

    judgements: Records
    scores: Records
    totals: Records
    truths: Records
    by_worker: Records
    strengths: Records
    ballots: Records  # scratch
    groups: Ints


@compiled_in_place
def gather_ballots(
    facts: LedgerArrays, beliefs: BeliefArrays, cell: int, at_most: int, peers_wanted: int
) -> tuple[int, int, int, bool]:
    """Fill the ballots with a cell's latest votes, newest first, and say which are to be judged.

    Return how many there are, and then what `share_out` does.
    """
    count, row = 0, facts.cells[cell].newest
    while row >= 0 and count < at_most:
        vote, judgement = facts.votes[row], beliefs.judgements[row]
        if not (vote.gone or vote.outdated):
            ballot = beliefs.ballots[count]
            ballot.row = row
            ballot.skill = judgement.skill
            ballot.slot = beliefs.scores[judgement.skill].slot
            ballot.code, ballot.number = judgement.code, judgement.number
            source = beliefs.by_worker[vote.worker].source
            ballot.source = INDEPENDENT if beliefs.strengths[source].is_viewpoint else source
            ballot.counted = not (facts.voters[vote.worker].banned or vote.rejected)
            ballot.learn, ballot.judged = not judgement.learned, judgement.scored
            count += 1
        row = vote.previous
    groups, voices, models_only = share_out(
        beliefs.ballots, count, beliefs.strengths, beliefs.groups
    )
    gold = beliefs.truths[cell].gold
    for place in range(count):
        ballot = beliefs.ballots[place]
        ballot.sure = NEVER
        if not ballot.judged and (gold == gold or ballot.peers >= peers_wanted):
            ballot.sure = 0.0
        elif not ballot.judged and ballot.peers >= 2:
            ballot.sure = _SURE
        ballot.judged = False
    return count, groups, voices, models_only


@compiled_in_place
def is_unanimous(ballots: Records, count: int, by_number: bool) -> bool:
    """Say whether two or more of the ballots count, and all of those are the same."""
    counted, first = 0, 0.0
    for place in range(count):
        if ballots[place].counted:
            value = ballots[place].number if by_number else float(ballots[place].code)
            if counted and value != first:
                return False
            counted, first = counted + 1, value
    return counted > 1


@compiled_in_place
def set_judgement(
    beliefs: BeliefArrays, row: int, worker: int, right: float, weight: float
) -> None:
    """Replace what a vote adds to its worker's soft counts. A weight of 0 takes it away."""
    judgement, total = beliefs.judgements[row], beliefs.totals[worker]
    score, before = beliefs.scores[judgement.skill], float(judgement.weight)
    credit = -before * judgement.right
    judgement.right, judgement.weight = right, weight
    credit += float(judgement.weight) * judgement.right
    debit = judgement.weight - before - credit
    score.right += credit
    score.wrong += debit
    total.right += credit
    total.wrong += debit
    total.scored += int(weight > 0) - int(before > 0)
    total.unsent = True


@compiled_in_place
def set_judgements(
    beliefs: BeliefArrays, votes: Records, rows: Ints, right: Floats, weight: Floats
) -> None:
    """Replace the judgements of many votes, which a refit has learned from."""
    for place, row in enumerate(rows):
        set_judgement(beliefs, row, votes[row].worker, right[place], weight[place])
        beliefs.judgements[row].learned |= weight[place] > 0


@unchecked
@compiled
def latest_followed(
    facts: LedgerArrays, judgements: Records, worker: int, skill: int, count: int, reach: int
) -> Ints:
    """Return up to `count` of a skill's followed rows, in order, from a worker's last `reach`."""
    rows, found, row = np.empty(count, np.intp), 0, facts.voters[worker].newest
    while row >= 0 and found < count and reach:
        if (
            judgements[row].skill == skill
            and judgements[row].followed
            and not facts.votes[row].gone
        ):
            found += 1
            rows[count - found] = row
        row, reach = facts.votes[row].earlier, reach - 1
    return rows[count - found :]


@compiled_in_place
def enter_vote(
    beliefs: BeliefArrays, view: Any, row: int, worker: int, skill: int, label: Any
) -> None:
    """Give a new vote its skill and its answer."""
    judgement = beliefs.judgements[row]
    judgement.skill, judgement.code, judgement.number = skill, label.code, label.number
    beliefs.scores[skill].labels += 1
    beliefs.totals[worker].unsent = True
    view.labels += 1
    view.arrived += 1


@compiled_in_place
def is_due(score: Any) -> bool:
    """Say whether a skill has had enough labels for its next review or look for bias."""
    return bool(score.followed >= min(score.review_at, score.bias_at))


@unchecked
@compiled
def due_among(scores: Records, skills: Ints) -> Ints:
    """Return those of the skills that are due."""
    return np.array([skill for skill in skills if is_due(scores[skill])], np.intp)
