"""The way of one new vote. Whatever is rare or slow is left on the agenda.

The engine's steps are compiled. Between them come the two of the view's kind: see `kinds.live`.
"""

from math import nan
from typing import Any, NamedTuple

import numpy as np

from streamer.arrays import Records
from streamer.core.compiled import compiled_in_place, unchecked
from streamer.core.dispatch import gold_schedule, results
from streamer.core.dispatch.results import ConsensusArrays
from streamer.core.dispatch.single_labels import weigh_single
from streamer.core.evidence import betting
from streamer.core.evidence.betting import EvidenceArrays
from streamer.core.fit.agenda import PendingWork, note_worker
from streamer.core.fit.calibration import calibrated
from streamer.core.fit.tables import (
    CROWDED,
    MIN_WEIGHT,
    BeliefArrays,
    enter_vote,
    gather_ballots,
    is_due,
    is_unanimous,
    set_judgement,
)
from streamer.core.kinds import live
from streamer.core.kinds.ballots import MODELS
from streamer.core.ledger.votes import LedgerArrays, add_vote, find_vote
from streamer.core.monitors import curve, forecast
from streamer.core.monitors.speeding import time_vote
from streamer.core.monitors.status import may_change
from streamer.core.monitors.watch import MonitorArrays, follow

ALL = 2**31  # of a cell's votes
NO_VERDICT = nan, 0.0, 0.0, nan, 0.0, nan

# A cell's ballots: their count, groups and voices, its gold, whether all of its votes are among
# them, and whether only models speak.
Gathered = tuple[int, int, int, float, bool, bool]

_CHANGES_PER_WEIGHING = 16  # a crowded cell is weighed when one part in this many has changed


INBOX = np.dtype(  # labels whose names have been looked up
    [(name, "i4") for name in ("view", "cell", "worker", "said", "code")]
    + [("number", "f8"), ("time", "f8"), ("seconds", "f4"), ("topic", "i4"), ("guideline", "i4")]
    + [(name, "?") for name in ("excused", "rejected", "outdated")],
    align=True,
)


class Arrays(NamedTuple):
    """All the parts' tables."""

    facts: LedgerArrays
    beliefs: BeliefArrays
    evidence: EvidenceArrays
    monitors: MonitorArrays
    posts: ConsensusArrays
    pending: PendingWork
    statuses: Records
    waits: Records
    account: Any
    quiet: bool  # the caller wants no records


@live.for_any_model
def take_labels(
    model: Any, arrays: Arrays, view: Any, members: Records, inbox: Records, start: int
) -> int:
    """Take new votes in one view until Python is needed. Return the place of the first one left."""
    for place in range(start, len(inbox)):
        slot, code, number, cell = begin(arrays, view, members, inbox, place)
        if slot < 0:
            return place
        habit, verdict = live.habit(model, slot, code, number), NO_VERDICT
        if cell[0]:
            ballots = arrays.beliefs.ballots
            verdict = live.weigh(model, ballots, cell[0], cell[1], cell[2], cell[3], cell[4])
        if finish(arrays, view, inbox, place, habit, cell, verdict):
            return place + 1
    return len(inbox)


@live.for_any_model
def weigh_again(model: Any, arrays: Arrays, view: Any, index: int) -> None:
    """Post the consensus of a cell whose votes have changed, and judge those that now can be."""
    cell, verdict = gather(arrays, view, index, ALL), NO_VERDICT
    if cell[0]:
        ballots = arrays.beliefs.ballots
        verdict = live.weigh(model, ballots, cell[0], cell[1], cell[2], cell[3], True)
    enter_verdict(arrays, view, index, cell, verdict)


@unchecked
@compiled_in_place
def begin(
    arrays: Arrays, view: Any, members: Records, inbox: Records, place: int
) -> tuple[int, int, float, Gathered]:
    """Add a vote and gather its cell. Return its skill's slot, or -1 if Python must take it."""
    facts, monitors, label = arrays.facts, arrays.monitors, inbox[place]
    worker, skill = label.worker, members[label.worker].skill
    is_new = find_vote(facts.votes, facts.lookup, label.cell, worker) < 0
    if label["view"] != view.index or skill < 0 or not is_new:
        return -1, 0, 0.0, (0, 0, 0, nan, False, False)
    row = add_vote(facts, label, label.excused or monitors.crowd.dropped)
    enter_vote(arrays.beliefs, view, row, worker, skill, label)
    answer = np.int64(label.said) << 8 | label["view"]
    monitors.tokens[row].token = forecast.note_label(
        monitors.forecasts[worker], answer, label.topic, label.seconds
    )
    if label.seconds and arrays.beliefs.by_worker[worker].source != MODELS:
        time_vote(facts, monitors.speeds, monitors.paces, arrays.pending, row)
    arrays.pending.notes[worker].changed = True
    cell = gather(arrays, view, label.cell, votes_to_weigh(arrays.posts, label.cell))
    return arrays.beliefs.scores[skill].slot, label.code, label.number, cell


@unchecked
@compiled_in_place
def finish(
    arrays: Arrays,
    view: Any,
    inbox: Records,
    place: int,
    habit: float,
    cell: Gathered,
    verdict: live.Found,
) -> bool:
    """Put up the new vote's stake and enter what its kind found. Say whether Python is needed."""
    facts, label = arrays.facts, inbox[place]
    position = facts.voters[label.worker].arrived - 1
    betting.stake(arrays.evidence, facts.tally.votes - 1, label.worker, position, habit)
    enter_verdict(arrays, view, label.cell, cell, verdict)
    return conclude(arrays, view, label)


@compiled_in_place
def votes_to_weigh(posts: ConsensusArrays, cell: int) -> int:
    """After a change to a cell, return ALL, or for a crowded one that can wait, 1 on gold or 0."""
    truth, labels = posts.truths[cell], posts.cells[cell].labels
    truth.unweighed += 1
    if labels <= CROWDED or truth.unweighed * _CHANGES_PER_WEIGHING >= labels:
        return ALL
    results.count(posts, cell, -1)
    results.count(posts, cell, 1)
    return int(truth.gold == truth.gold)


@unchecked
@compiled_in_place
def gather(arrays: Arrays, view: Any, index: int, at_most: int) -> Gathered:
    """Fill the ballots with a cell's latest votes."""
    count, groups, voices, models_only = gather_ballots(
        arrays.facts, arrays.beliefs, index, at_most, view.peers_wanted
    )
    gold = arrays.beliefs.truths[index].gold
    for place in range(count if gold == gold and not view.learns_gold else 0):
        arrays.beliefs.ballots[place].learn = False
    return count, groups, voices, gold, at_most == ALL, models_only


@unchecked
@compiled_in_place
def enter_verdict(
    arrays: Arrays, view: Any, index: int, cell: Gathered, verdict: live.Found
) -> None:
    """Post a cell's consensus if all its votes were weighed, and enter the judged ones."""
    count, _, voices, gold, is_whole, models_only = cell
    if is_whole:
        truth = arrays.beliefs.truths[index]
        truth.unweighed = 0
        truth.unanimous = is_unanimous(arrays.beliefs.ballots, count, view.by_number)
        value, confidence, margin, second, also, score = verdict
        confidence, also = calibrated(view, confidence, also)
        sure = weigh_single(
            arrays.facts, arrays.beliefs, arrays.evidence, view, index, value, confidence
        )
        also *= 1.0 if sure == confidence else (1 - sure) / max(1 - confidence, 1e-9)
        verdict = value, sure, margin, second, also, score
        results.post(arrays.posts, view, index, verdict, voices, models_only)
    enter_judgements(arrays, count, gold == gold)


@compiled_in_place
def enter_judgements(arrays: Arrays, count: int, on_gold: bool) -> None:
    """Enter the judged ballots in their workers' counts, betting scores and monitors."""
    beliefs, pending, monitors = arrays.beliefs, arrays.pending, arrays.monitors
    for place in range(count - 1, -1, -1):
        ballot = beliefs.ballots[place]
        if not ballot.judged:
            continue
        row, worker = ballot.row, arrays.facts.votes[ballot.row].worker
        judgement, score = beliefs.judgements[row], beliefs.scores[ballot.skill]
        ballot.certainty = max(ballot.certainty, MIN_WEIGHT)
        set_judgement(beliefs, row, worker, ballot.right, ballot.certainty)
        judgement.scored, judgement.learned, judgement.on_gold = True, True, on_gold
        judgement.consensus = ballot.consensus
        betting.settle_bet(arrays.evidence, arrays.facts, row, ballot.typical)
        due = on_gold and arrays.account.floor > 0
        if not judgement.followed:
            judgement.followed = True
            score.followed += 1
            due |= follow(monitors, worker, monitors.tokens[row].token, ballot, on_gold)
            labels = arrays.facts.voters[worker].labels
            curve.note(monitors.curves[worker], ballot.right, ballot.certainty, labels)
            if on_gold:
                expects = forecast.predict(monitors.forecasts[worker])
                gold_schedule.weigh_result(
                    arrays.waits[worker],
                    arrays.account,
                    ballot.leave_one_out,
                    ballot.expected,
                    expects,
                )
        if on_gold:
            pending.notes[pending.queued.golds].gold = row
            pending.queued.golds += 1
        due |= is_due(score)
        total, evidence = beliefs.totals[worker], arrays.evidence
        due |= may_change(
            arrays.statuses[worker], total, evidence.e_values[worker], evidence.thresholds
        )
        pending.notes[worker].changed = True
        if due:
            note_worker(pending, worker)


@compiled_in_place
def conclude(arrays: Arrays, view: Any, label: Any) -> bool:
    """Plan the worker's next gold, and say whether the label has left work for Python."""
    facts = arrays.facts
    account = arrays.account
    queued = arrays.pending.queued
    worker = label.worker
    was_gold = arrays.beliefs.truths[label.cell].has_gold
    if account.servable and not facts.voters[worker].banned:
        own, record = arrays.waits[worker], arrays.monitors.forecasts[worker]
        risk = betting.risk_of(arrays.evidence.e_values[worker], arrays.evidence.thresholds.proof)
        has_peers = (record.scored - record.golds) * 2 > record.labels
        gold_schedule.plan(own, account, facts.tally.events, was_gold, risk, has_peers)
        if gold_schedule.is_due(own, account) != own.shown:
            own.shown, queued.gold_turned = not own.shown, not arrays.quiet
    pending = was_gold or queued.gold_turned or queued.workers > 0 or arrays.monitors.crowd.due
    return bool(
        pending
        or queued.golds > 0
        or view.arrived >= view.refit_at
        or facts.tally.tasks == arrays.posts.counts.affordable
    )
