"""Retract labels, erase a worker, and announce the end of a project."""

from contextlib import suppress
from math import nan

from streamer.core import revisions
from streamer.core.api.events import Retract
from streamer.core.api.fields import BadEvent
from streamer.core.api.outputs import ProjectDeleted, WorkerErased
from streamer.core.board import clear
from streamer.core.classes import admit
from streamer.core.gold import withdraw_gold
from streamer.core.state import State
from streamer.core.table import GONE
from streamer.core.timeline import WorkerTimeline
from streamer.core.workers.bans import check_limit
from streamer.core.workers.skill import Skill
from streamer.core.workers.worker import Rows, Worker


def retract(state: State, order: Retract) -> None:
    """Apply a retraction. One that finds nothing new changes nothing."""
    if order.id is not None:
        _retract_id(state, order.id)
    elif order.item is not None and order.worker is None:
        _remove_item(state, order.item, order.view)
    elif order.item is not None and order.worker is not None:
        cells = _cells_of(state, order.item, order.view)
        found = [revisions.row_of(state, cell, order.worker) for cell in cells]
        rows = [row for row in found if row is not None]
        state.tally.events += bool(rows)
        for row in rows:
            revisions.remove(state, row)


def erase(state: State, name: str) -> None:
    """Forget a worker. Their rows stay as blanks, since other rows are chained through them."""
    state.tally.events += 1
    state.register.skipped.pop(name, None)
    if worker := state.worker_named.get(name):
        votes = state.votes
        for row in worker.rows:
            if not votes.flags[row] & GONE:
                revisions.remove(state, row)
            votes.time[row] = votes.habit[row] = nan
            votes.number[row] = votes.seconds[row] = votes.right[row] = 0.0
            votes.code[row] = votes.topic[row] = votes.token[row] = 0
        for index in worker.eras:
            state.skills[index] = Skill(index, worker.index, state.skills[index].view)
        state.workers[worker.index] = Worker(worker.index, "", WorkerTimeline(state.crowd), Rows())
        del state.worker_named[name]
        state.statuses[worker.status] -= 1
        state.unsettled.pop(worker.index, None)
        state.alerts.forget(name)
        check_limit(state)
    state.out.append(WorkerErased(state.name, name))


def announce_deletion(state: State) -> None:
    """Publish the removal of every item and worker, and then of the project."""
    for cell in range(len(state.cells.items)):
        clear(state, cell)
    state.out += [WorkerErased(state.name, name) for name in state.worker_named]
    state.out.append(ProjectDeleted(state.name))


def _cells_of(state: State, item: str, view: str | None) -> list[int]:
    views = [each for each in state.views if view in (None, each.name)]
    return [each.cells[item] for each in views if item in each.cells]


def _retract_id(state: State, label_id: str) -> None:
    if label_id in state.register.retracted:
        return
    state.tally.events += 1
    state.register.retracted[label_id] = None
    for row in sorted(state.rows_by_id.pop(label_id, ())):
        if state.votes.ids[row] == label_id and not _reinstate(state, row):
            revisions.remove(state, row)


def _reinstate(state: State, row: int) -> bool:
    """Bring back the latest version that a retracted vote had overtaken, if one is left."""
    view = state.view_of(state.votes.cell[row])
    for version in reversed(state.register.overtaken.get(row, ())):
        if version.id not in state.register.retracted:
            with suppress(BadEvent):  # the policy has since dropped its class
                answer = view.book.read(version.label)
                admit(state, view.name, version.label, answer)
                time = nan if version.time is None else version.time
                revisions.set_source(state, row, version.id, time)
                revisions.restate(state, row, answer)
                return True
    return False


def _remove_item(state: State, item: str, view: str | None) -> None:
    """Remove an item for good or, given a view, just its present labels there."""
    if item in state.register.removed:
        return
    state.tally.events += 1
    if view is None:
        state.register.removed[item] = None
    for cell in _cells_of(state, item, view):
        for row in state.votes.chain(state.cells.newest[cell]):
            if not state.votes.flags[row] & GONE:
                revisions.remove(state, row)
        if view is None and cell in state.register.gold:
            withdraw_gold(state, cell)
