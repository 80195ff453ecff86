"""Workers who still follow an earlier version of the guidelines."""

import numpy as np

from streamer.arrays import Floats, Ints, sums
from streamer.core.api.fields import in_view, shown
from streamer.core.api.outputs import AlertKind
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.view import View
from streamer.core.ledger.alerts import AlertBook, Subject
from streamer.core.ledger.entries import Register
from streamer.core.ledger.guidelines import changes_seen
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import ints, whole

_LEAST_OLD, _OLD_SHARE = 5, 0.6  # of a worker's labels on items whose answer the change has moved
_LATEST = 20  # such labels


def report_version(alerts: AlertBook, register: Register, worker: str, version: int) -> None:
    """Raise or resolve `old_guideline`, by the version that a worker's new label names."""
    subject, in_force = Subject(AlertKind.OLD_GUIDELINE, worker), register.guidelines[-1].version
    if changes_seen(register)[version] == len(register.guidelines):
        alerts.resolve(subject, f"Their labels now follow guideline {shown(in_force)}.")
    elif subject not in alerts.open:
        followed = list(register.versions)[version - 1]
        reason = f"Labels under guideline {shown(followed)}, though {shown(in_force)} is in force."
        alerts.fire(subject, reason, {"followed": followed, "in_force": in_force})


def report_old_answers(
    alerts: AlertBook, ledger: Ledger, beliefs: Beliefs, view: View, cells: Ints, values: Floats
) -> None:
    """Do the same for workers who give the old answer where the others now give a new one."""
    if not ledger.register.guidelines:
        return
    votes, rows = ledger.votes, ledger.present(ledger.rows_of_view(view.index))
    rows = rows[np.isin(ints(votes.cell, rows), cells)]
    cell, said = cells.searchsorted(ints(votes.cell, rows)), beliefs.values_of(view, rows)
    known = whole(beliefs.truths.gold)[cells]
    values, is_old = np.where(np.isnan(known), values, known), whole(votes.outdated)[rows]
    before = np.full(len(cells), np.nan)
    before[cell[is_old]] = said[is_old]
    agrees = view.match_all(said, before[cell])
    was_agreed = 2 * sums(cell, is_old & agrees) > sums(cell, is_old)
    moved = np.flatnonzero(~is_old & (was_agreed & ~view.match_all(before, values))[cell])
    workers = ints(votes.worker, rows[moved])
    for index in np.unique(workers).tolist():
        latest, name = agrees[moved[workers == index][-_LATEST:]], ledger.workers[index].name
        subject, old = Subject(AlertKind.OLD_GUIDELINE, name, view.name), int(latest.sum())
        if old < max(_LEAST_OLD, _OLD_SHARE * len(latest)):
            alerts.resolve(subject, "Their labels now follow the new guideline.")
        elif subject not in alerts.open:
            reason = (
                f"Gave the old answer on {old} of the last {len(latest)} items{in_view(view.name)} "
                "whose answer has changed with the guidelines."
            )
            alerts.fire(subject, reason, {"old_answers": old, "items": len(latest)})
