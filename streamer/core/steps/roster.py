"""Add views, classes, cells and workers, and keep a view's model in step with its classes."""

import numpy as np

from streamer.core.api.events import Label, Prior
from streamer.core.evidence.evidence import GoldRecord
from streamer.core.fit.tables import FIRST_REFIT
from streamer.core.fit.view import View
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.optional import Tabled
from streamer.core.ledger.entries import RawLabel, Worker
from streamer.core.parts import Parts
from streamer.core.steps.refitting import refit
from streamer.core.steps.weighing import reweigh


def view_for(parts: Parts, name: str) -> View:
    """Return the view of that name, adding it if it is new."""
    if view := parts.beliefs.view_named(name):
        return view
    parts.ledger.add_view(name)
    parts.consensus.recount()
    view = parts.beliefs.add_view(name)
    view.members.reserve(len(parts.beliefs.totals.rows))
    return view


def cell_for(parts: Parts, view: View, item: str) -> int:
    """Return an item's cell in a view, adding it if it is new."""
    cell = parts.ledger.cell_named[view.index].get(item)
    if cell is None:
        cell = parts.ledger.add_cell(view.index, item)
        parts.reserve()
    return cell


def worker_for(parts: Parts, name: str) -> Worker:
    """Return a worker, adding them if they are new. Their record is then published."""
    if (worker := parts.ledger.worker_named.get(name)) is None:
        worker = parts.ledger.add_worker(name)
        enrol(parts, worker)
    return worker


def enrol(parts: Parts, worker: Worker) -> None:
    """Give the ledger's newest worker a row in every part."""
    parts.reserve()
    parts.beliefs.eras.append([])
    parts.evidence.gold.append(GoldRecord())
    parts.evidence.retest(worker.index)
    parts.monitors.enrol(worker.index)
    parts.scheduler.enrol([worker])
    parts.beliefs.sources.declare(worker.index, *parts.ledger.role_of(worker))
    parts.agenda.look_at(worker.index, publish=True)
    if parts.ledger.role_of(worker)[0] == "model":
        show_models(parts)


def show_models(parts: Parts) -> None:
    """Publish the models' records while one more or fewer decides whether they are a bloc."""
    if len(models := parts.beliefs.sources.models()) <= 2:
        for model in models:
            parts.agenda.look_at(model, publish=True)


def set_role(parts: Parts, worker: Worker, label: Label) -> None:
    """Take what a label says of its worker's kind, group and team."""
    kind, group = label.worker_kind, label.worker_group
    if label.team not in (None, worker.team):
        worker.team = label.team
        parts.agenda.look_at(worker.index, publish=True)
    if (kind or worker.kind, group or worker.group) != (worker.kind, worker.group):
        worker.kind, worker.group = kind or worker.kind, group or worker.group
        follow_role(parts, worker)


def follow_role(parts: Parts, worker: Worker) -> None:
    """Count a worker's votes as their kind and group call for."""
    ledger = parts.ledger
    parts.agenda.look_at(worker.index, publish=True)
    if parts.beliefs.sources.declare(worker.index, *ledger.role_of(worker)):
        show_models(parts)
        if worker.banned or worker.ban.hold:
            parts.bans.follow_blocs()
        for row in ledger.present(ledger.rows_by(worker.index)).tolist():
            parts.agenda.weigh(ledger.votes.cell[row])


def set_prior(parts: Parts, name: str, prior: Prior) -> None:
    """Take what is known of a worker from elsewhere."""
    known = parts.ledger.worker_named.get(name)
    if known and known.prior == prior:
        return
    parts.ledger.tally.events += 1
    worker = worker_for(parts, name)
    worker.prior = prior
    parts.scheduler.apply_prior(worker)
    for skill in parts.beliefs.present_skills(worker.index):
        parts.beliefs.review(parts.beliefs.views[skill.view], [skill])
    parts.agenda.look_at(worker.index, publish=True)


def admit(parts: Parts, view_name: str, raw_label: RawLabel, answer: Answer) -> View:
    """Return the view of an answer that has been read, making room for its class if it is new."""
    view = view_for(parts, view_name)
    if not view.book.add(parts.beliefs.merged(raw_label), answer):
        return view
    if view.outgrew_model():
        start_over(parts, view)
    elif isinstance(view.model, Tabled):
        parts.beliefs.rebuild_model(view)
        for skill in view.skills:
            parts.agenda.look_at(skill.worker)
    else:
        return view
    if view.row.arrived >= FIRST_REFIT:
        refit(parts, view)
    return view


def start_over(parts: Parts, view: View, keep_evidence: bool = False) -> None:
    """Forget what a view's model had learned, build the one that suits it now, and weigh again."""
    ledger, cells = parts.ledger, list(parts.ledger.cell_named[view.index].values())
    parts.beliefs.rebuild_model(view, afresh=True)
    parts.learner.reset()
    if not keep_evidence:
        parts.evidence.forget_habits(ledger.rows_of_view(view.index))
    parts.consensus.void(np.array(cells, np.intp))
    for cell in cells:
        if cell in ledger.register.gold or cell in ledger.register.rulings:
            parts.beliefs.set_truth(cell)
    for skill in view.skills:
        parts.agenda.look_at(skill.worker)
    reweigh(parts, dict.fromkeys(cells, True))
