"""Retract labels, erase a worker, and announce the end of a project."""

from contextlib import suppress
from itertools import chain
from math import nan
from typing import Any

from msgspec.structs import replace

from streamer.core.api.events import Retract
from streamer.core.api.fields import BadEvent, without_names
from streamer.core.api.outputs import ProjectDeleted, WorkerErased
from streamer.core.fit.view import View
from streamer.core.kinds.ballots import INDEPENDENT
from streamer.core.ledger.entries import RawLabel
from streamer.core.ledger.table import whole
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
    """Forget a worker under all their spellings, also in the policy and in what people wrote."""
    ledger, policy, final = parts.ledger, parts.ledger.policy, parts.ledger.final_name(name)
    ledger.tally.events += 1
    others = (other for other, each in policy.merge.workers.items() if each == final)
    names = list(dict.fromkeys([name, final, *others]))
    for spelling in names:
        forget(parts, spelling)
    merged = {other: each for other, each in policy.merge.workers.items() if each != final}
    roles = {each: role for each, role in policy.workers.items() if each not in names}
    ledger.policy = replace(policy, workers=roles, merge=replace(policy.merge, workers=merged))
    _remove_mentions(parts, names)


def _remove_mentions(parts: Parts, names: list[str]) -> None:
    register = parts.ledger.register

    def cleared(record: Any, *fields: str) -> Any:
        texts = {field: without_names(getattr(record, field), names) for field in fields}
        return replace(record, **texts)

    for ruled in register.rulings.values():
        ruled.ruling = cleared(ruled.ruling, "by", "reason")
    for rulings in register.removed_rulings.values():
        rulings[:] = [cleared(each, "by", "reason") for each in rulings]
    for rejection in chain.from_iterable(register.rejections.values()):
        rejection.reject = cleared(rejection.reject, "by", "reason")
    for gold in register.gold.values():
        gold.by = without_names(gold.by, names)
    register.guidelines[:] = [cleared(each, "note") for each in register.guidelines]
    for subject, alert in parts.alerts.open.items():
        parts.alerts.open[subject] = alert = cleared(alert, "reason")
        if "by" in alert.evidence:
            by = without_names(alert.evidence["by"], names)
            parts.alerts.open[subject] = replace(alert, evidence=alert.evidence | {"by": by})
    for worker in parts.ledger.worker_named.values():
        before = worker.history, worker.ban
        worker.history = [cleared(each, "by", "reason") for each in worker.history]
        worker.ban = cleared(worker.ban, "reason", "message")
        if before != (worker.history, worker.ban):
            worker.undo = None
            parts.agenda.look_at(worker.index, publish=True)


def forget(parts: Parts, name: str) -> None:
    """Forget one name. Their rows stay as blanks, since other rows are chained through them."""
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
        parts.learner.reset()
        for view in parts.beliefs.views:
            view.known.clear()
            _erase_unused_answers(parts, view)
        parts.alerts.forget(name)
        parts.bans.check_limit()
        if was_tied:  # the rest of their bloc get an alert that does not name them
            show_models(parts)
            for view in parts.beliefs.views:
                refit(parts, view)
    parts.out.append(WorkerErased(ledger.name, name))


def _erase_unused_answers(parts: Parts, view: View) -> None:
    """Have a codebook of free text keep only what a vote, a result or a known answer still uses."""
    if retain := getattr(view.book, "retain", None):
        ledger, truths, results = parts.ledger, parts.beliefs.truths, parts.consensus.results
        cells = list(ledger.cell_named[view.index].values())
        columns = results.value, results.crowd, truths.gold, truths.ruling
        votes = parts.beliefs.values_of(view, ledger.present(ledger.rows_of_view(view.index)))
        retain({*votes.tolist(), *chain(*(whole(each)[cells].tolist() for each in columns))})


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
        if ledger.ids[row] != label_id:
            _drop_other_order(parts, row, label_id)
        elif not _reinstate(parts, row):
            revisions.remove(parts, row)


def _drop_other_order(parts: Parts, row: int, label_id: str) -> None:
    """Take back a worker's earlier answer to the other order of a pair, if it had this id."""
    ledger, raw_label = parts.ledger, parts.ledger.raw_label_of(row)
    versions = ledger.register.overtaken.get(row, ())
    if raw_label.swapped and (label_id, raw_label.swapped[0]) in (
        (v.id, v.label) for v in versions
    ):
        raw_label = raw_label._replace(swapped=None)
        view = ledger.place_of(ledger.votes.cell[row])[1]
        if (answer := parts.beliefs.read(view, raw_label)) is not None:
            admit(parts, view, raw_label, answer)
            revisions.restate(parts, row, raw_label, answer)


def _reinstate(parts: Parts, row: int) -> bool:
    """Bring back the latest version that a retracted vote had overtaken, if one is left."""
    ledger = parts.ledger
    view = ledger.place_of(ledger.votes.cell[row])[1]
    for version in reversed(ledger.register.overtaken.get(row, ())):
        raw_label = RawLabel(version.label, (now := ledger.raw_label_of(row)).pair)
        if now.pair and now.swapped and now.swapped[0] == version.label:
            raw_label = RawLabel(version.label, now.pair[::-1], now.swapped[1])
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
            register.removed_rulings.setdefault(item, []).append(register.rulings[cell].ruling)
            withdraw_ruling(parts, cell)
