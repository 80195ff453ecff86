"""A reviewer rejects a label, or takes that back."""

from msgspec.structs import replace

from streamer.core.api.events import Reject
from streamer.core.api.fields import BadEvent, in_view, shown
from streamer.core.dispatch.stopping import OPEN, STATUS_MASK
from streamer.core.ledger.entries import RejectedVote
from streamer.core.parts import Parts
from streamer.core.steps.known_answers import refit_on_reviews
from streamer.core.steps.weighing import reweigh, take_back


def reject(parts: Parts, event: Reject) -> None:
    """Apply a rejection. One that repeats what is known changes nothing."""
    ledger, votes, name = parts.ledger, parts.ledger.votes, parts.ledger.final_name(event.worker)
    if (row := ledger.row_of(ledger.cell_of(event.item, event.view), name)) is None:
        where = f"{shown(event.item)}{in_view(event.view)}"
        raise BadEvent(f"worker {shown(name)} has no label on item {where} to reject")
    cell, earlier = votes.cell[row], ledger.register.rejections.get(row, [])
    event = replace(event, project=ledger.name, worker=name)
    had_failed = ledger.has_failed_check(row)
    if event.withdraw:
        if not votes.rejected[row]:
            return
        if event.by and (by := earlier[-1].reject.by) not in ("", event.by):
            raise BadEvent(f"the rejection has changed since you saw it: it is now {by}'s")
        ledger.set_rejections(row, earlier[:-1], stands=False)
        parts.agenda.appeals[votes.worker[row]] = f"item {shown(event.item)} is no longer rejected"
    else:
        # Sent again after the worker has answered anew, it is still about the old label.
        if votes.rejected[row] or (event.time and any(each.reject == event for each in earlier)):
            return
        results, view = parts.consensus.results, parts.beliefs.view_of(cell)
        is_delivered = results.labels[cell] == 1 or view.matches(
            parts.beliefs.value_of(row), results.crowd[cell]
        )
        is_open = results.stage[cell] & STATUS_MASK == OPEN
        label = parts.beliefs.label_of(row)
        rejection = RejectedVote(event, label, bool(is_delivered), is_open, ledger.tally.votes)
        ledger.set_rejections(row, [*earlier, rejection], stands=True)
    ledger.tally.events += 1
    if had_failed != ledger.has_failed_check(row):
        take_back(parts, row)
    parts.beliefs.follow_rejections(cell)
    reweigh(parts, {cell: True})
    if not event.withdraw and not earlier:
        refit_on_reviews(parts)
