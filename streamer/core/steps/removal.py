"""Retract labels, erase a worker, and announce the end of a project."""

from contextlib import suppress
from math import nan

from streamer.core.api.events import Retract
from streamer.core.api.fields import BadEvent
from streamer.core.api.outputs import ProjectDeleted, WorkerErased
from streamer.core.kinds.ballots import INDEPENDENT
from streamer.core.ledger.entries import RawLabel
from streamer.core.parts import Parts
from streamer.core.steps import revisions
from streamer.core.steps.known_answers import withdraw_gold, withdraw_ruling
from streamer.core.steps.refitting import refit
from streamer.core.steps.roster import admit, show_models
from streamer.core.steps.weighing import reweigh


def retract(parts: Parts, order: Retract) -> None:
    """Apply a retraction. One that finds nothing new changes nothing."""
    ledger = parts.ledger
    if order.id is not None:
        _retract_id(parts, order.id)
    elif order.item is not None and order.worker is None:
        _remove_item(parts, order.item, order.view)
    elif order.item is not None and order.worker is not None:
        name = ledger.final_name(order.worker)
        found = [ledger.row_of(cell, name) for cell in ledger.cells_of(order.item, order.view)]
        rows = [row for row in found if row is not None]
        ledger.tally.events += bool(rows)
        for row in rows:
            revisions.remove(parts, row)


def erase(parts: Parts, name: str) -> None:
    """Forget a worker. Their rows stay as blanks, since other rows are chained through them."""
    ledger = parts.ledger
    ledger.register.skipped.pop(name, None)
    ledger.register.skip_ids.pop(name, None)
    if worker := ledger.worker_named.get(name):
        for row in ledger.present(ledger.rows_by(worker.index)).tolist():
            revisions.remove(parts, row)
        cells, parts.agenda.cells = parts.agenda.cells, {}
        reweigh(parts, cells)
        was_tied = parts.beliefs.sources.by_worker.source[worker.index] != INDEPENDENT
        for part in (parts.beliefs, parts.evidence, parts.statuses, parts.monitors):
            part.erase(worker.index)
        parts.scheduler.waits.clear(worker.index)
        ledger.erase(worker)
        parts.alerts.forget(name)
        parts.bans.check_limit()
        if was_tied:  # the rest of their bloc get an alert that does not name them
            show_models(parts)
            for view in parts.beliefs.views:
                refit(parts, view)
    parts.out.append(WorkerErased(ledger.name, name))


def announce_deletion(parts: Parts) -> None:
    """Publish the removal of every item and worker, and then of the project."""
    ledger = parts.ledger
    for cell in range(len(ledger.items)):
        parts.consensus.clear(cell)
    parts.out += [WorkerErased(ledger.name, name) for name in ledger.worker_named]
    parts.out.append(ProjectDeleted(ledger.name))


def _retract_id(parts: Parts, label_id: str) -> None:
    ledger = parts.ledger
    if label_id in ledger.register.retracted:
        return
    ledger.tally.events += 1
    ledger.register.retracted[label_id] = None
    for row in sorted(ledger.rows_by_id.pop(label_id, ())):
        if ledger.ids[row] == label_id and not _reinstate(parts, row):
            revisions.remove(parts, row)


def _reinstate(parts: Parts, row: int) -> bool:
    """Bring back the latest version that a retracted vote had overtaken, if one is left."""
    ledger = parts.ledger
    view = ledger.place_of(ledger.votes.cell[row])[1]
    for version in reversed(ledger.register.overtaken.get(row, ())):
        raw_label = RawLabel(version.label, ledger.raw_label_of(row).pair)
        with suppress(BadEvent):  # the policy has since dropped its class
            answer = parts.beliefs.read(view, raw_label)
            if answer is not None and version.id not in ledger.register.retracted:
                admit(parts, view, raw_label, answer)
                ledger.set_source(row, version.id, nan if version.time is None else version.time)
                revisions.restate(parts, row, raw_label, answer)
                return True
    return False


def _remove_item(parts: Parts, item: str, view: str | None) -> None:
    """Remove an item for good or, given a view, just its present labels there."""
    ledger, register = parts.ledger, parts.ledger.register
    if item in register.removed:
        return
    ledger.tally.events += 1
    if view is None:
        register.removed[item] = None
        parts.unlabelled.note(item, listed=False)
        ledger.catalogue.pop(item, None)
        ledger.systems.pop(item, None)
    for cell in ledger.cells_of(item, view):
        for row in ledger.rows_in(cell).tolist():
            revisions.remove(parts, row)
        if view is None and cell in register.gold:
            withdraw_gold(parts, cell)
        if view is None and cell in register.rulings:
            withdraw_ruling(parts, cell)
