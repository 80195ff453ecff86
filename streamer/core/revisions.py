"""A second word on a vote: the same again, a change of mind, or a skip.

The later time wins, or else the later arrival. A vote keeps its row, so it is evidence only once.
"""

from math import isnan, nan

from streamer.core.api.events import Label
from streamer.core.classes import admit
from streamer.core.kinds.codebook import Answer
from streamer.core.scoring import reweigh, unscore
from streamer.core.state import State, Version
from streamer.core.table import GONE

_MAX_VERSIONS = 8


def row_of(state: State, cell: int | None, worker: str) -> int | None:
    """Return a worker's row in a cell, if they have a vote there now."""
    found, votes = state.worker_named.get(worker), state.votes
    if cell is None or found is None:
        return None
    if cell in state.crowded:
        row = state.crowded[cell].get(found.index)
    else:
        rows = votes.chain(state.cells.newest[cell])
        row = next((row for row in rows if votes.worker[row] == found.index), None)
    return None if row is None or votes.flags[row] & GONE else row


def revise(state: State, row: int, label: Label, text: str, answer: Answer) -> None:
    """Apply a label from a worker who already has a row in its cell."""
    votes, overtaken = state.votes, state.register.overtaken
    view, time = state.view_of(votes.cell[row]), label.time
    gone, own_id = votes.flags[row] & GONE, votes.ids[row]
    if not gone:
        known = next((each for each in overtaken.get(row, ()) if each.id == label.id), None)
        if known and (known.label, known.time) == (text, time):
            return
        if time is not None and time < votes.time[row]:
            if label.id not in (None, own_id) and not (known and (known.time or 0) > time):
                _keep(state, row, Version(label.id or "", text, time))
            return
        if own_id is not None and label.id not in (None, own_id):
            then = None if isnan(votes.time[row]) else votes.time[row]
            _keep(state, row, Version(own_id, view.label_of(votes, row), then))
        if answer == (votes.code[row], votes.number[row]):
            set_source(state, row, label.id or own_id, votes.time[row] if time is None else time)
            return
    state.tally.events += 1
    if time is not None:
        state.tally.clock = max(time, state.tally.clock or time)
    admit(state, view.name, text, answer)
    set_source(state, row, label.id, nan if time is None else time)
    votes.seconds[row] = label.seconds or 0.0
    restate(state, row, answer)


def restate(state: State, row: int, answer: Answer) -> None:
    """Give a row another answer, bringing it back if it was gone."""
    votes = state.votes
    unscore(state, row)
    if answer != (votes.code[row], votes.number[row]):
        votes.code[row], votes.number[row] = answer
        votes.habit[row] = nan  # it was the old answer's chance
    if votes.flags[row] & GONE:
        votes.flags[row] &= ~GONE
        _count(state, row, 1)
    reweigh(state, votes.cell[row], now=votes.cell[row] in state.register.gold)


def remove(state: State, row: int) -> None:
    """Take a vote away, with the versions that it had overtaken."""
    votes = state.votes
    state.register.overtaken.pop(row, None)
    unscore(state, row)
    votes.flags[row] |= GONE
    votes.ids[row] = None
    _count(state, row, -1)
    skill, view = state.skills[votes.skill[row]], state.view_of(votes.cell[row])
    if not skill.labels:  # no refit will come to correct its counts
        skill.counts, skill.frozen, skill.recent, skill.lean_at = [], [], [], 0
        view.model.review([skill])
    reweigh(state, votes.cell[row])


def skip(state: State, label: Label) -> None:
    """Count a skip. It takes a vote back only if it has the vote's id or is known to be later."""
    votes, time = state.votes, label.time
    skipped, key = state.register.skipped.get(label.worker, {}), (label.item, label.view)
    row = row_of(state, state.cell_of(*key), label.worker)
    undoes = row is not None and (
        (time is not None and time > votes.time[row])
        or (
            label.id is not None and label.id == votes.ids[row] and not _is_before(time, row, state)
        )
    )
    if key in skipped and (time or 0.0) <= skipped[key] and not undoes:
        return
    state.tally.events += 1
    state.tally.skips += key not in skipped
    skipped[key] = max(time or 0.0, skipped.get(key, 0.0))
    state.register.skipped[label.worker] = skipped
    if worker := state.worker_named.get(label.worker):
        state.touch(worker)  # the item may be the gold that was to be served
    if row is not None and undoes:
        remove(state, row)


def was_skipped_later(state: State, label: Label) -> bool:
    """Say whether the worker is known to have skipped this item after giving this label."""
    skipped = state.register.skipped.get(label.worker)
    if skipped is None or label.time is None:
        return False
    return skipped.get((label.item, label.view), 0.0) > label.time


def _is_before(time: float | None, row: int, state: State) -> bool:
    return time is not None and time < state.votes.time[row]


def _count(state: State, row: int, change: int) -> None:
    cell, skill = state.votes.cell[row], state.skills[state.votes.skill[row]]
    state.cells.labels[cell] += change
    state.view_of(cell).facts.labels += change
    state.tally.labels += change
    state.workers[skill.worker].labels += change
    skill.labels += change


def _keep(state: State, row: int, version: Version) -> None:
    others = [each for each in state.register.overtaken.get(row, ()) if each.id != version.id]
    versions = sorted([*others, version], key=lambda each: each.time or 0.0)
    state.register.overtaken[row] = versions[-_MAX_VERSIONS:]


def set_source(state: State, row: int, label_id: str | None, time: float) -> None:
    """Set a row's id and time, which decide what a later word on it does."""
    state.votes.ids[row], state.votes.time[row] = label_id, time
    if versions := state.register.overtaken.get(row):
        versions[:] = [each for each in versions if each.id != label_id]
    if label_id is not None and row not in (rows := state.rows_by_id.get(label_id, ())):
        state.rows_by_id[label_id] = (*rows, row)
