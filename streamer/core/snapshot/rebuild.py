"""Derive all beliefs again from the facts, by taking the votes that stand through the engine.

Alerts are muted, and no ban test runs: an upgrade neither lifts a ban nor repeats an alert.
"""

from collections.abc import Iterable
from contextlib import suppress
from copy import copy

import numpy as np

from streamer.arrays import Ints, Records
from streamer.core.api.fields import BadEvent
from streamer.core.api.outputs import Alert, AlertKind, WorkerRecord, WorkerStatus
from streamer.core.evidence.bans import ENGINE, REMOVED
from streamer.core.fit.view import View
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.registry import answer_anyway
from streamer.core.ledger.alerts import Subject
from streamer.core.ledger.ban_state import BanState, WorkerState
from streamer.core.ledger.entries import RawLabel, Worker
from streamer.core.ledger.guidelines import changes_seen
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import ints, whole
from streamer.core.monitors.agreement import report_agreement
from streamer.core.monitors.blocs import report_blocs
from streamer.core.monitors.copying import report_copying
from streamer.core.parts import Parts
from streamer.core.snapshot.versions import MODEL
from streamer.core.steps import loop, roster
from streamer.core.steps.in_force import index_truth
from streamer.core.steps.intake import take_inbox
from streamer.core.steps.known_answers import rejudge
from streamer.core.steps.settling import refresh, settle
from streamer.core.steps.weighing import take_back

_AT_ONCE = 65_536  # votes


def rebuild(old: Ledger) -> Parts:
    """Return a project with these facts. It stays muted until `resume`."""
    rows, ledger = old.present(np.arange(old.tally.votes)), Ledger(old.name, old.policy)
    ledger.register = copy(old.register)
    ledger.catalogue = old.catalogue
    ledger.raw_labels = old.raw_labels
    ledger.systems, ledger.register.rejections = old.systems, {}  # until the rows are renumbered
    ledger.reindex()
    parts = mute(Parts(ledger))
    _add_names(parts, old)
    inbox = _inbox(parts, old, rows)
    for start in range(0, len(rows), _AT_ONCE):
        take_inbox(parts, inbox[start : start + _AT_ONCE])
    ledger.ids = [old.ids[row] for row in rows.tolist()]
    ledger.reindex()
    ledger.register.rejections = old.register.rejections
    ledger.register.renumber_rows(rows)
    for worker in ledger.workers:
        _renumber_rows(worker, rows)
    for row in ledger.register.rejections:
        take_back(parts, row)
        parts.beliefs.follow_rejections(ledger.votes.cell[row])
        parts.agenda.weigh(ledger.votes.cell[row], now=True)
    for name in ("events", "skips", "clock", "last_time"):
        setattr(ledger.tally, name, getattr(old.tally, name))
    ledger.tally.tasks = max(ledger.tally.tasks, old.tally.tasks)
    for cell, _ in ledger.known_answers():
        parts.agenda.weigh(cell, now=True)
    _judge_outdated(parts)
    settle(parts)
    return parts


def _judge_outdated(parts: Parts) -> None:
    """Give back the results on gold and random checks from before the guidelines changed."""
    ledger, beliefs, register = parts.ledger, parts.beliefs, parts.ledger.register
    checks = {c: (x, x.ruling.label or "") for c, x in register.rulings.items() if x.ruling.random}
    gold = {cell: (x, x.label) for cell, x in register.gold.items() if not x.suspect}
    seen, votes = changes_seen(register), ledger.votes
    for cell, (known, label) in (checks | gold).items():
        for row in ledger.rows_in(cell).tolist() if known.outdated else ():
            if seen[votes.guideline[row]] == seen[known.guideline] and not ledger.has_failed_check(
                row
            ):
                truth = beliefs.known_value(cell, label)
                beliefs.judge(row, beliefs.view_of(cell).matches(beliefs.value_of(row), truth))
                parts.evidence.add_gold_result(row)


def _renumber_rows(worker: Worker, kept: Ints) -> None:
    worker.tested_from = int(kept.searchsorted(worker.tested_from))
    if undo := worker.undo:
        stays = np.isin(undo.excused, kept)
        undo.excused = kept.searchsorted(np.array(undo.excused)[stays]).tolist()
        undo.factors = np.array(undo.factors)[stays].tolist()
        undo.tested_from = int(kept.searchsorted(undo.tested_from))


def mute(parts: Parts) -> Parts:
    """Let a project take events whose alerts and bans are already on record."""
    parts.alerts.muted = parts.consensus.quiet = True
    return parts


def finish(parts: Parts) -> None:
    """Refit a muted project on all its votes, and mark every record as changed."""
    for view in parts.beliefs.views:
        view.findings.stale = True
    refresh(parts)
    settle(parts)
    parts.out.clear()
    whole(parts.agenda.notes.changed)[: len(parts.ledger.workers)] = True
    whole(parts.consensus.marks.changed)[: len(parts.ledger.items)] = True


def adopt(parts: Parts, records: Iterable[WorkerRecord], alerts: Iterable[Alert]) -> None:
    """Take a store's decisions and open alerts as the facts, since its events gave none again."""
    for record in records:
        if (worker := parts.ledger.worker_named.get(record.worker)) is None:
            continue
        if record.qualification != "testing":
            worker.qualification = record.qualification
        worker.history = list(record.history)
        worker.decisions = max(record.decisions, len(record.history))
        parts.bans.put_in_force(worker, _ban_state(record))
    parts.alerts.reopen(alerts)
    for cell, gold in parts.ledger.register.gold.items():
        item, view = parts.ledger.place_of(cell)
        if gold.suspect != (Subject(AlertKind.SUSPECT_GOLD, None, view, item) in parts.alerts.open):
            gold.suspect = not gold.suspect
            rejudge(parts, cell, "suspect" if gold.suspect else "trusted again")
    settle(parts)
    finish(parts)


def _ban_state(record: WorkerRecord) -> BanState:
    reason, message, history = record.reason, record.message, record.history
    if record.status == WorkerStatus.BANNED:
        undone = {at - 1 for at, each in enumerate(history) if each.action == "undo"}
        bans = [x for at, x in enumerate(history) if x.action == "ban" and at not in undone]
        if bans and bans[-1].by != ENGINE:
            state, message = WorkerState.BANNED_BY_PERSON, message or REMOVED
        else:
            state, message = WorkerState.BANNED, message or reason
    elif record.held:
        state = WorkerState.HELD
    else:
        state, reason = WorkerState.TRUSTED if record.trusted else WorkerState.ACTIVE, ""
    return BanState(state, record.held, reason, message, record.banned_at)


def resume(parts: Parts) -> None:
    """Unmute a project, bring its alerts into line with its beliefs, and publish every record."""
    alerts, beliefs = parts.alerts, parts.beliefs
    alerts.muted, alerts.epoch = False, (MODEL,)
    parts.monitors.crowd.dropped = Subject(AlertKind.DRIFT) in alerts.open
    if not parts.consensus.quiet:
        parts.out += parts.consensus.records(np.arange(len(parts.ledger.items)))
    for view in beliefs.views:
        report_agreement(alerts, view)
        report_copying(alerts, parts.ledger, beliefs, view)
    report_blocs(alerts, parts.ledger, beliefs)
    whole(beliefs.scores.bias_at)[: len(beliefs.skills)] = 0
    for worker in parts.ledger.worker_named.values():
        parts.agenda.look_at(worker.index, publish=True)
    parts.agenda.doubted = dict.fromkeys(parts.ledger.register.gold)
    settle(parts)
    alerts.epoch = ()


def _add_names(parts: Parts, old: Ledger) -> None:
    """Add the views, cells and workers under their old numbers, with the bans that are in force."""
    ledger = parts.ledger
    for name in old.views:
        roster.view_for(parts, name)
    for cell, item in enumerate(old.items):
        ledger.add_cell(old.cells.view[cell], item)
    for worker in old.workers:
        roster.enrol(parts, ledger.append_worker(worker))
        parts.scheduler.apply_prior(worker)
        parts.bans.put_in_force(worker, worker.ban)
        if not worker.name:
            parts.statuses.erase(worker.index)


def _inbox(parts: Parts, old: Ledger, rows: Ints) -> Records:
    """Read every label, gold answer and ruling into its codebook, and return the votes."""
    views, inbox = parts.beliefs.views, np.zeros(len(rows), loop.INBOX)
    for name in set(loop.INBOX.names or ()).intersection(old.votes.fields):
        inbox[name] = old.votes.rows[name][rows]
    inbox["view"] = ints(old.cells.view, inbox["cell"])
    keys, first, place = np.unique(
        inbox["said"].astype(np.intp) * len(views) + inbox["view"], True, True
    )
    answers = np.zeros((len(keys), 2))
    for at in first.argsort().tolist():
        said, index = divmod(int(keys[at]), len(views))
        answers[at] = _read(parts, views[index], old.raw_labels[said])
    inbox["code"], inbox["number"] = answers[place].T
    for cell, text in old.known_answers():
        _read(parts, parts.beliefs.view_of(cell), RawLabel(text))
    for view in views:
        view.build_model(old.policy)
    for cell, _ in old.known_answers():
        index_truth(parts, cell, old.pair_of(cell))
    return inbox


def _read(parts: Parts, view: View, raw_label: RawLabel) -> Answer:
    """Return a stored label's answer. A class that today's rules would refuse is kept."""
    answer = None
    with suppress(BadEvent):
        answer = parts.beliefs.read(view.name, raw_label)
    if (answer := answer or answer_anyway(view.book)) is None:
        return Answer(0, 0.0)
    view.book.add(parts.beliefs.merged(raw_label), answer)
    return answer
