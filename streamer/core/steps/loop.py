"""The way of one new vote, in compiled code. Whatever is rare or slow is left on the agenda.

`take_labels` runs it for a model that compiled code can weigh. For any other, `weighing` calls the
model from Python between the same steps.
"""

from typing import Any, NamedTuple

import numpy as np

from streamer.arrays import Records
from streamer.core.compiled import compiled_in_place
from streamer.core.dispatch import gold_schedule, results
from streamer.core.dispatch.results import ConsensusArrays
from streamer.core.evidence import betting
from streamer.core.evidence.betting import EvidenceArrays
from streamer.core.fit.agenda import PendingWork, note_worker
from streamer.core.fit.tables import (
    CROWDED,
    MIN_WEIGHT,
    BeliefArrays,
    enter_vote,
    gather_ballots,
    set_judgement,
)
from streamer.core.kinds.ballots import NEVER
from streamer.core.kinds.classes import confusion_live
from streamer.core.kinds.classes.confusion_live import Tables
from streamer.core.ledger.votes import LedgerArrays, add_vote, find_vote
from streamer.core.monitors import curve, forecast
from streamer.core.monitors.speeding import time_vote
from streamer.core.monitors.status import may_change
from streamer.core.monitors.watch import MonitorArrays, follow

ALL = 2**31  # of a cell's votes

_CHANGES_PER_WEIGHING = 16  # a crowded cell is weighed when one part in this many has changed


INBOX = np.dtype(  # labels whose names have been looked up
    [(name, "i4") for name in ("view", "cell", "worker", "said", "code")]
    + [("number", "f8"), ("time", "f8"), ("seconds", "f4"), ("topic", "i4"), ("excused", "?")],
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
    standings: Records
    waits: Records
    account: Any
    quiet: bool  # the caller wants no records


@compiled_in_place
def take_labels(
    arrays: Arrays, view: Any, members: Records, tables: Tables, inbox: Records, start: int
) -> int:
    """Take new votes in one view until Python is needed. Return the place of the first one left."""
    facts = arrays.facts
    for place in range(start, len(inbox)):
        label = inbox[place]
        skill = members[label.worker].skill
        if label["view"] != view.index or skill < 0:
            return place
        if find_vote(facts.votes, facts.lookup, label.cell, label.worker) >= 0:
            return place
        habit = confusion_live.habit(tables, arrays.beliefs.scores[skill].slot, label.code)
        enter(arrays, view, label, skill, habit)
        weigh(arrays, view, tables, label.cell, votes_to_weigh(arrays.posts, label.cell))
        if conclude(arrays, view, label):
            return place + 1
    return len(inbox)


@compiled_in_place
def enter(arrays: Arrays, view: Any, label: Any, skill: int, habit: float) -> None:
    """Add a vote to the ledger, put up its stake, and let the monitors see its behaviour."""
    facts, monitors, worker = arrays.facts, arrays.monitors, label.worker
    row = add_vote(facts, label, label.excused or monitors.crowd.dropped)
    enter_vote(arrays.beliefs, view, row, worker, skill, label)
    betting.stake(arrays.evidence, row, worker, facts.voters[worker].arrived - 1, habit)
    answer = np.int64(label.said) << 8 | label["view"]
    monitors.tokens[row].token = forecast.note_label(
        monitors.forecasts[worker], answer, label.topic, label.seconds
    )
    if label.seconds:
        time_vote(facts, monitors.speeds, monitors.paces, arrays.pending, row)
    arrays.pending.notes[worker].changed = True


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


@compiled_in_place
def weigh(arrays: Arrays, view: Any, tables: Tables, cell: int, at_most: int) -> None:
    """Post a cell's consensus if ALL are weighed, and judge the votes that can now be judged."""
    ballots, gold = arrays.beliefs.ballots, arrays.beliefs.truths[cell].gold
    count, groups, voices, models_only = gather_ballots(
        arrays.facts, arrays.beliefs, cell, at_most, view.peers_wanted
    )
    confusion_live.believe(tables, ballots, count, groups)
    if at_most == ALL:
        arrays.beliefs.truths[cell].unweighed = 0
        best, confidence, second, also = confusion_live.decide(tables, ballots, count, voices)
        verdict = float(best), confidence, 0.0, second, also
        results.post(arrays.posts, view, cell, verdict, voices, models_only)
    for place in range(count):
        if ballots[place].sure < NEVER:
            confusion_live.judge(tables, ballots[place], gold)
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
        due |= score.followed >= min(score.review_at, score.bias_at)
        total, evidence = beliefs.totals[worker], arrays.evidence
        due |= may_change(
            arrays.standings[worker], total, evidence.e_values[worker], evidence.thresholds
        )
        pending.notes[worker].changed = True
        if due:
            note_worker(pending, worker)


@compiled_in_place
def conclude(arrays: Arrays, view: Any, label: Any) -> bool:
    """Plan the worker's next gold, and say whether the label has left work for Python."""
    facts, account, queued, worker = (
        arrays.facts,
        arrays.account,
        arrays.pending.queued,
        label.worker,
    )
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
        or view.arrived >= view.refit_at
        or facts.tally.tasks == arrays.posts.counts.affordable
    )
