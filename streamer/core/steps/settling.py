"""Finish what an event has set in motion, and carry out a refresh."""

from collections import Counter

import numpy as np

from streamer.core.checks.withheld_gold import report_withheld_gold
from streamer.core.dispatch.plan import report_budget
from streamer.core.fit.refit import is_stale
from streamer.core.ledger.entries import Worker
from streamer.core.ledger.table import whole
from streamer.core.monitors import warnings
from streamer.core.parts import Parts
from streamer.core.reports.workers import record_of
from streamer.core.steps import qualifying
from streamer.core.steps.known_answers import check_gold
from streamer.core.steps.refitting import refit
from streamer.core.steps.weighing import reweigh, take_back

_REFRESH_ROUNDS = 3  # a refit may ban, and a ban calls for a refit
_NOTICED_WITHIN = 600.0  # summed weight of judgements, from a crowd's drop to its detection
_LONGEST_LOOK = 50_000  # votes
_SHARE_OF_ERA = 0.5  # of the busiest view's labels
_MAX_ERAS = 16  # in one view


def settle(parts: Parts) -> None:
    """Work off the agenda, until nothing more follows."""
    agenda, workers = parts.agenda, parts.ledger.workers
    while not parts.is_batch:
        if agenda.cells:
            cells, agenda.cells = agenda.cells, {}
            reweigh(parts, cells)
        elif parts.monitors.crowd.due:
            _check_crowd(parts)
        elif agenda.doubted:
            check_gold(parts, agenda.doubted.popitem()[0])
        elif agenda.appeals:
            index, why = agenda.appeals.popitem()
            parts.bans.reconsider(workers[index], why)
        elif agenda.workers:
            for index in list(agenda.workers):
                _look_at(parts, workers[index])
        else:
            break
    if (affordable := parts.consensus.counts.affordable) >= 0:
        report_budget(parts.alerts, parts.ledger.tally.tasks, affordable)


def refresh(parts: Parts) -> None:
    """Refit the views that have changed, and publish every worker who has."""
    beliefs = parts.beliefs
    reweigh(parts, dict.fromkeys(np.flatnonzero(whole(beliefs.truths.unweighed)).tolist(), True))
    for _ in range(_REFRESH_ROUNDS):
        for view in filter(is_stale, beliefs.views):
            refit(parts, view)
        settle(parts)
    for view in beliefs.views:  # text may have come after its labels
        parts.learner.update(view)
    report_withheld_gold(parts.alerts, parts.ledger)
    parts.bans.check_limit()
    for worker in np.flatnonzero(whole(beliefs.totals.unsent)).tolist():
        for skill in beliefs.present_skills(worker):
            beliefs.scores.bias_at[skill.index] = 0
        parts.agenda.look_at(worker, publish=True)


def _check_crowd(parts: Parts) -> None:
    """If a crowd-wide drop has begun, excuse the labels that were given before it was noticed."""
    if parts.alerts.muted:
        parts.monitors.crowd.due = False
    elif warnings.report_crowd_shift(parts.alerts, parts.monitors):
        votes = parts.ledger.tally.votes
        latest = whole(parts.beliefs.judgements.weight)[:votes][-_LONGEST_LOOK:][::-1]
        since = votes - int(np.searchsorted(latest.cumsum(dtype=np.float64), _NOTICED_WITHIN))
        for worker in parts.evidence.excuse(np.arange(since, votes)):
            parts.agenda.appeals[worker] = "accuracy fell across the whole crowd"
            parts.agenda.look_at(worker)


def _look_at(parts: Parts, worker: Worker) -> None:
    """Do whatever is due for a worker on the agenda, and take them off it."""
    beliefs, alerts, index = parts.beliefs, parts.alerts, worker.index
    if not worker.name:  # erased, though their blank rows remain
        del parts.agenda.workers[index]
        return
    if parts.monitors.drifts.shifted[index]:
        judged = warnings.report_shift(alerts, parts.monitors, worker)
        if not worker.banned:
            _start_era(parts, index, judged)
    qualifying.follow(parts, worker)
    parts.bans.consider(worker, beliefs.totals.scored[index])
    for skill in beliefs.present_skills(index) if worker.banned else beliefs.due_skills(index):
        followed = beliefs.scores.followed[skill.index]
        if followed >= beliefs.scores.bias_at[skill.index] or (skill.bias and worker.banned):
            warnings.report_bias(alerts, beliefs, worker, skill)
        if followed >= beliefs.scores.review_at[skill.index]:
            beliefs.review(beliefs.views[skill.view], [skill])
    if parts.monitors.speeds.compared[index]:
        warnings.report_speed(alerts, parts.monitors, worker)

    publish = (
        parts.agenda.workers.pop(index)
        | parts.statuses.update(worker)
        | parts.scheduler.show(index)
    )
    beliefs.totals.unsent[index], parts.agenda.notes.changed[index] = not publish, True
    if publish and not parts.consensus.quiet:
        parts.out.append(record_of(parts, worker))


def _start_era(parts: Parts, worker: int, judged: int) -> None:
    """Weigh a worker's last `judged` labels, and those to come, apart from the earlier ones."""
    ledger, beliefs = parts.ledger, parts.beliefs
    present = {skill.view: skill for skill in beliefs.present_skills(worker)}
    if len(beliefs.eras[worker]) >= _MAX_ERAS * len(present):
        return
    rows = ledger.rows_by(worker)
    since = whole(beliefs.judgements.followed)[rows][::-1].cumsum().searchsorted(judged) + 1
    views = {
        row: ledger.cells.view[ledger.votes.cell[row]]
        for row in ledger.present(rows[-since:]).tolist()
    }
    # A view with only a few of these labels keeps what it knew of the worker.
    by_view = Counter(views.values())
    least = max(by_view.values(), default=0) * _SHARE_OF_ERA
    eras = {view: beliefs.succeed(present[view]) for view in by_view if by_view[view] >= least}
    moved = [row for row, view in views.items() if view in eras]
    for row in moved:
        take_back(parts, row)
        beliefs.move(row, eras[views[row]])
    reweigh(parts, {ledger.votes.cell[row]: True for row in moved})
    for view, skill in eras.items():
        beliefs.review(beliefs.views[view], [skill])
    reweigh(parts, {ledger.votes.cell[row]: False for row in moved})
