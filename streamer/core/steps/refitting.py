"""Refit a view, and bring its cells and its workers' evidence up to date."""

import numpy as np

from streamer.core.fit.refit import fit_view
from streamer.core.fit.view import View
from streamer.core.ledger.table import whole
from streamer.core.monitors.agreement import report_agreement
from streamer.core.parts import Parts

_FEW_WORKERS = 250  # in a larger crowd, only those whom a refit moves noticeably are stored again


def refit(parts: Parts, view: View) -> None:
    """Refit one view. Its workers are looked at when the event ends."""
    unsent = whole(parts.beliefs.totals.unsent)
    was_unsent = unsent.copy()
    if (found := fit_view(parts.ledger, parts.beliefs, view)) is None:
        return
    gathered, fit, weight = found
    report_agreement(parts.alerts, view)
    parts.board.post_fit(view, gathered, fit)
    workers = np.unique([skill.worker for skill in gathered.window.skills])
    parts.evidence.rebet(gathered.rows[: gathered.window.own], fit.typical, weight, workers)
    for worker in parts.statuses.unsettled(workers).tolist():
        parts.agenda.look_at(worker)
    moved = parts.statuses.take_moved(workers) if len(workers) > _FEW_WORKERS else workers
    unsent[:] = was_unsent
    unsent[moved] = whole(parts.agenda.notes.changed)[moved] = True
