"""Fit a batch's votes, which were only recorded, and do for them what the live loop would have."""

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.core.api.outputs import WorkerStatus
from streamer.core.fit.view import View
from streamer.core.fit.window import KEPT
from streamer.core.ledger.entries import Worker
from streamer.core.ledger.table import floats, ints, whole
from streamer.core.parts import Parts
from streamer.core.steps.in_force import index_truth
from streamer.core.steps.recording import find_habits
from streamer.core.steps.refitting import refit
from streamer.core.steps.settling import settle
from streamer.core.steps.weighing import live_of

_FEW_CASES = 64  # they decide most, at a fraction of the cost; the rest get a full test
_ROUNDS = 5
_WORTH_A_FIT = 0.01  # of the votes


def catch_up(parts: Parts) -> None:
    """Fit each view, and again without the workers who seem to ignore the items."""
    ledger, beliefs, habits = parts.ledger, parts.beliefs, whole(parts.evidence.bets.habit)
    parts.is_batch = parts.alerts.muted = False
    ledger.tally.events += 1
    for cell, _ in ledger.known_answers():
        index_truth(parts, cell)  # a pair's members were not known when it came
        parts.agenda.weigh(cell, now=True)
    votes = {view: ledger.present(ledger.rows_of_view(view.index)) for view in beliefs.views}
    for view, rows in votes.items():
        new, view.keeps_all = rows[np.isnan(habits[rows])], True
        habits[new] = _habits(parts, view, new)
        beliefs.review(view, view.skills)
        if len(rows) > 2 * KEPT:  # the latest votes show most of them, which saves a whole fit
            view.findings.frozen_before = int(rows[-KEPT])
            refit(parts, view)
            view.findings.frozen_before = view.findings.searched_at = 0
    for round_ in range(_ROUNDS):
        doubted = [each.index for each in ledger.worker_named.values() if _is_doubted(parts, each)]
        share = whole(ledger.voters.labels)[doubted].sum() / max(ledger.tally.labels, 1)
        if round_ and share <= _WORTH_A_FIT:
            break
        ledger.set_aside(doubted)
        for view in beliefs.views:
            refit(parts, view)
    for rows in votes.values():
        _note_judged(parts, rows)
    parts.alerts.muted = True  # so that no ban test runs
    whole(beliefs.scores.bias_at)[:] = 0
    for worker in ledger.worker_named.values():
        parts.agenda.look_at(worker.index)
    settle(parts)


def run_ban_tests(parts: Parts) -> None:
    """After `catch_up`, test the workers on watch, and raise the alerts on biases and gold."""
    parts.is_batch = parts.alerts.muted = False
    whole(parts.beliefs.scores.bias_at)[:] = 0
    parts.agenda.doubted = dict.fromkeys(parts.ledger.register.gold)
    e_values, workers = parts.evidence.e_values.rows, parts.ledger.worker_named.values()
    before = e_values.copy()
    for cases in (_FEW_CASES, parts.ban_test.max_cases):
        parts.ban_test.max_cases = cases
        for index in (worker.index for worker in workers if not e_values["proven"][worker.index]):
            if parts.statuses.of(index) in (WorkerStatus.WATCH, WorkerStatus.BIASED):
                e_values[index] = before[index]
                parts.agenda.look_at(index)
        settle(parts)


def _is_doubted(parts: Parts, worker: Worker) -> bool:
    """Say whether a live job would test a worker, and no bias or shared source explains them."""
    ledger, beliefs, evidence, index = parts.ledger, parts.beliefs, parts.evidence, worker.index
    if evidence.e_values.wealth[index] < evidence.thresholds.proof or ledger.voters.banned[index]:
        return False
    if worker.trusted or ledger.policy.bans.shadow or beliefs.sources.by_worker.source[index]:
        return False
    return not any(
        not beliefs.views[skill.view].findings.agreed or beliefs.look_for_bias(skill)
        for skill in beliefs.present_skills(index)
    )


def _habits(parts: Parts, view: View, rows: Ints) -> Floats:
    """Return each vote's log chance under its worker's habits, as they were when it came."""
    table, habits = parts.beliefs.judgements, np.zeros(len(rows))
    slots = ints(parts.beliefs.scores.slot, ints(table.skill, rows))
    answers = ints(table.code, rows), floats(table.number, rows)
    find_habits(live_of(parts, view), slots, *answers, habits)
    return habits


def _note_judged(parts: Parts, rows: Ints) -> None:
    """Note the votes that a fit has judged."""
    judgements, scores = parts.beliefs.judgements, parts.beliefs.scores
    rows = rows[(whole(judgements.weight)[rows] > 0) & ~whole(judgements.followed)[rows]]
    whole(judgements.followed)[rows] = True
    cells = ints(parts.ledger.votes.cell, rows)
    whole(judgements.consensus)[rows] = whole(parts.consensus.results.crowd)[cells]
    followed = np.bincount(ints(judgements.skill, rows), minlength=len(scores.rows))
    whole(scores.followed)[:] += followed.astype(np.int32)
    whole(scores.review_at)[:] += followed.astype(np.int32)
