"""Carry out a person's decision about a worker, or take it back."""

import numpy as np

from streamer.core.api.events import Override
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.outputs import Alert, AlertKind
from streamer.core.evidence import betting
from streamer.core.ledger.alerts import Subject
from streamer.core.ledger.entries import EarlierState, Worker
from streamer.core.ledger.table import floats, whole
from streamer.core.parts import Parts
from streamer.core.steps.roster import worker_for

_ALERTS = AlertKind.SPAM, AlertKind.GOLD_FAILED, AlertKind.DECISION, AlertKind.NOT_QUALIFIED


def decide(parts: Parts, order: Override) -> None:
    """Apply an override, unless another decision has been made since its sender looked."""
    ledger, name = parts.ledger, parts.ledger.final_name(order.worker)
    known = ledger.worker_named.get(name)
    if order.expect not in (None, known.decisions if known else 0):
        last = f", by {known.history[-1].by}" if known and known.history else ""
        raise BadEvent(f"worker {shown(name)} has changed since you opened it{last}")
    if order.action == "undo":
        if not (known and known.undo and known.undo.decisions == known.decisions):
            raise BadEvent(f"the last decision on {shown(name)} is not a person's, or is undone")
        ledger.tally.events += 1
        _undo(parts, known, known.undo, order)
        return
    if order.action == "retry" and not (known and ledger.qualification_of(known) == "failed"):
        raise BadEvent(f"worker {shown(name)} has not failed to qualify, so has nothing to retry")
    ledger.tally.events += 1
    worker = worker_for(parts, name)
    rows = ledger.rows_by(worker.index)
    rows = rows[~whole(ledger.votes.excused)[rows]]
    before = worker.ban, worker.qualification, worker.tested_from
    factors = floats(parts.evidence.bets.factor, rows)
    alerts, wealth = _alerts_on(parts, worker), parts.evidence.e_values.wealth[worker.index]
    if order.action == "retry":
        worker.qualification, worker.tested_from = None, ledger.tally.votes
        parts.bans.record(worker, "retry", order.by, order.reason, time=order.time)
    else:
        parts.bans.override(worker, order)
    excused = whole(ledger.votes.excused)[rows]
    taken = rows[excused].tolist(), factors[excused].tolist()
    worker.undo = EarlierState(worker.decisions, *before, alerts, wealth, *taken)


def _undo(parts: Parts, worker: Worker, before: EarlierState, order: Override) -> None:
    ledger, evidence, index = parts.ledger, parts.evidence, worker.index
    has_worked = worker.history[-1].labels != ledger.voters.labels[index]
    worker.qualification, worker.tested_from = before.qualification, before.tested_from
    rows, worker.undo = np.array(before.excused, np.intp), None
    whole(ledger.votes.excused)[rows] = False
    evidence.set_factors(rows, np.array(before.factors) * ~whole(ledger.votes.gone)[rows])
    evidence.e_values.wealth[index] = before.wealth
    if has_worked:
        betting.audit(evidence.arrays(), ledger.arrays(), np.array([index]))
    evidence.retest(index)
    parts.bans.put_in_force(worker, before.ban)
    parts.bans.record(worker, "undo", order.by, order.reason, time=order.time)
    now = _alerts_on(parts, worker)
    for alert in (each for each in now if each not in before.alerts):
        subject = Subject(alert.kind, worker.name, alert.view)
        parts.alerts.resolve(subject, f"Undone by {order.by}. {order.reason}", order.time)
    for alert in (each for each in before.alerts if each not in now):
        subject = Subject(alert.kind, worker.name, alert.view)
        parts.alerts.fire(subject, alert.reason, alert.evidence, order.time)
    for skill in parts.beliefs.present_skills(index):  # a ban hid any bias, which is known again
        subject = Subject(AlertKind.BIAS, worker.name, ledger.views[skill.view])
        if bias := parts.alerts.open.get(subject):
            skill.bias, parts.beliefs.scores.bias_at[skill.index] = bias.reason, 0


def _alerts_on(parts: Parts, worker: Worker) -> list[Alert]:
    subjects = [Subject(kind, worker.name) for kind in _ALERTS]
    subjects += [Subject(AlertKind.BIAS, worker.name, view) for view in parts.ledger.views]
    return [parts.alerts.open[each] for each in subjects if each in parts.alerts.open]
