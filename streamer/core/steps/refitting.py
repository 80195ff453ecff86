"""Refit a view, and bring its cells and its workers' evidence up to date."""

import numpy as np

from streamer.core.dispatch.single_labels import refit_singles
from streamer.core.fit.blocs import is_search_due
from streamer.core.fit.refit import fit_view
from streamer.core.fit.view import View
from streamer.core.ledger.table import ints, whole
from streamer.core.monitors.agreement import report_agreement, report_opinions
from streamer.core.monitors.blocs import report_blocs
from streamer.core.monitors.copying import report_copying
from streamer.core.monitors.gold import report_conflict
from streamer.core.monitors.guidelines import report_old_answers
from streamer.core.parts import Parts
from streamer.core.steps.weighing import keep_failed_checks

_FEW_WORKERS = 250  # in a larger crowd, only those whom a refit moves noticeably are stored again
_MORE_KNOWN = 1.1
_MISSED, _MISSED_SHARE = 3, 0.2  # new gold that the crowd has wrong: at least, and of all known
_MANY_RETIED = 0.03  # of a window's votes: the monitors' baseline is then out of date


def refit(parts: Parts, view: View) -> None:
    """Refit one view. Its workers are looked at when the event ends."""
    if parts.is_batch:
        return
    unsent = whole(parts.beliefs.totals.unsent)
    was_unsent = unsent.copy()
    ledger, beliefs, searching = parts.ledger, parts.beliefs, is_search_due(view)
    by_worker = whole(beliefs.sources.by_worker.source).copy()
    findings = beliefs.sources.named.findings
    if (found := fit_view(ledger, beliefs, view, searching)) is None:
        return
    gathered, fit, weight = found
    report_agreement(parts.alerts, view)
    report_opinions(parts.alerts, ledger, beliefs, view)
    if view.findings.subjective_at_fit != view.row.subjective:
        view.findings.subjective_at_fit = view.row.subjective
        for skill in view.skills:  # a bias is now a leaning, or the reverse
            beliefs.scores.bias_at[skill.index] = 0
            parts.agenda.look_at(skill.worker, publish=bool(skill.bias))
    report_conflict(parts.alerts, ledger, beliefs, view, gathered, fit)
    if searching:
        report_copying(parts.alerts, ledger, beliefs, view)
    keep_failed_checks(parts, gathered, fit, weight)
    refit_singles(ledger, beliefs, parts.evidence.arrays(), view, gathered, fit)
    parts.consensus.post_fit(view, gathered, fit)
    parts.learner.update(view)
    report_old_answers(parts.alerts, ledger, beliefs, view, gathered.cells, fit.value)
    workers = np.unique([skill.worker for skill in gathered.window.skills])
    parts.evidence.rebet(gathered.rows[: gathered.window.own], fit.typical, weight, workers)
    for worker in parts.statuses.unsettled(workers).tolist():
        parts.agenda.look_at(worker)
    moved = parts.statuses.take_moved(workers) if len(workers) > _FEW_WORKERS else workers
    unsent[:] = was_unsent
    unsent[moved] = whole(parts.agenda.notes.changed)[moved] = True
    retied = np.flatnonzero(by_worker != whole(beliefs.sources.by_worker.source)).tolist()
    for worker in retied:
        cells = ints(ledger.votes.cell, ledger.present(ledger.rows_by(worker)))
        for cell in np.setdiff1d(cells, gathered.cells).tolist():
            parts.agenda.weigh(cell)
        parts.agenda.look_at(worker, publish=True)
    if retied:
        parts.monitors.restart(retied, np.isin(gathered.workers, retied).mean() > _MANY_RETIED)
    if retied or findings != beliefs.sources.named.findings:
        parts.bans.follow_blocs()
        parts.agenda.doubted |= {
            c: None for c, gold in ledger.register.gold.items() if gold.suspect
        }
    report_blocs(parts.alerts, ledger, beliefs)


def refit_on_failed_gold(parts: Parts, cell: int) -> None:
    """Refit once enough gold contradicts the crowd, since no more labels may come to do so."""
    view, crowd = parts.beliefs.view_of(cell), parts.consensus.results.crowd[cell]
    findings, gold = view.findings, view.gold.get(cell)
    if gold is not None and parts.ledger.cells.labels[cell] and crowd == crowd:
        findings.missed_since_fit += not view.matches(crowd, gold)
        if findings.missed_since_fit >= max(_MISSED, _MISSED_SHARE * findings.known_at_fit):
            refit(parts, view)


def refit_on_bloc_evidence(parts: Parts, cell: int) -> None:
    """Refit if a new gold answer or ruling may show whether a bloc is right. Many wait for more."""
    ledger, view, sources = parts.ledger, parts.beliefs.view_of(cell), parts.beliefs.sources
    known = len(ledger.register.gold) + len(ledger.register.rulings)
    if known > _MORE_KNOWN * view.findings.known_at_fit and (undecided := sources.undecided()):
        workers = ints(ledger.votes.worker, ledger.rows_in(cell))
        if np.isin(ints(sources.by_worker.source, workers), undecided).any():
            refit(parts, view)
