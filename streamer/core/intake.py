"""Take in a label: a new vote, a change to one, a repeat or a skip."""

from math import log, nan

from streamer.core import revisions, roster
from streamer.core.api.events import Label
from streamer.core.classes import admit
from streamer.core.kinds.codebook import Answer
from streamer.core.refit import refit
from streamer.core.scoring import reweigh, score_on_gold, weigh
from streamer.core.state import CROWDED, State
from streamer.core.table import EXCUSED, GONE, SCORED, SILENT, WITHDRAWN
from streamer.core.view import View
from streamer.core.workers.betting import stake_at
from streamer.core.workers.record import risk
from streamer.core.workers.worker import Worker

_CODES_PER_VIEW = 8_192


def take_label(state: State, label: Label) -> None:
    """Apply a label event, or raise BadEvent before anything has changed."""
    register, text = state.register, label.label
    if label.id in register.retracted or label.item in register.removed:
        return
    if text is None:
        revisions.skip(state, label)
        return
    view = state.view_named.get(label.view)
    answer = view.book.answers.get(text) if view else None
    is_known = answer is not None
    if answer is None:
        answer = roster.read_answer(state, label.view, text)
    if register.skipped and revisions.was_skipped_later(state, label):
        return

    worker = state.worker_named.get(label.worker)
    cell = view.cells.get(label.item) if view else None
    standing: list[int] = []
    muted: list[int] = []
    if cell is not None:
        row = _walk(state, cell, worker.index if worker else -1, standing, muted)
        if row >= 0:
            revisions.revise(state, row, label, text, answer)
            return

    state.tally.events += 1
    if view is None or not is_known:
        view = admit(state, label.view, text, answer)
    if worker is None:
        worker = roster.add_worker(state, label.worker)
    if cell is None:
        cell = roster.add_cell(state, view, label.item)
    row = _append(state, view, cell, worker, label, answer)
    if cell in state.crowded:
        state.crowded[cell][worker.index] = row
        reweigh(state, cell)
        if cell in view.truths and not state.votes.flags[row] & SCORED:
            score_on_gold(state, view, cell, row)
    else:
        (muted if worker.banned else standing).append(row)
        weigh(state, view, cell, standing, muted)
    if register.gold:
        _plan_gold(state, view, cell, worker)
    if view.facts.arrived >= view.facts.refit_at:
        refit(state, view)


def _walk(state: State, cell: int, worker: int, standing: list[int], muted: list[int]) -> int:
    """Return the worker's row in a cell, or -1 after sorting its votes into the two lists."""
    if cell in state.crowded:
        return state.crowded[cell].get(worker, -1)
    votes = state.votes
    voter, flags, previous = votes.worker, votes.flags, votes.previous
    row, gone = state.cells.newest[cell], 0
    while row >= 0:
        if voter[row] == worker:
            return row
        if not flags[row] & SILENT:
            standing.append(row)
        elif flags[row] & GONE:
            gone += 1
        else:
            muted.append(row)
        row = previous[row]
    if len(standing) + len(muted) + gone >= CROWDED:
        state.crowded[cell] = {voter[row]: row for row in votes.chain(state.cells.newest[cell])}
    return -1


def _append(
    state: State, view: View, cell: int, worker: Worker, label: Label, answer: Answer
) -> int:
    votes, cells, facts, tally = state.votes, state.cells, view.facts, state.tally
    index = worker.skills.get(view.index)
    skill = roster.add_skill(state, worker, view) if index is None else state.skills[index]
    row, time, seconds, topic = len(votes.ids), label.time, label.seconds, 0
    if label.topic:
        topics = state.register.topics
        topic = topics.setdefault(label.topic, len(topics) + 1)
    if time is not None and (tally.clock is None or time > tally.clock):
        tally.clock = time
    if label.id is not None:
        state.rows_by_id[label.id] = (*state.rows_by_id.get(label.id, ()), row)
    code, number = answer
    habit_code = view.index * _CODES_PER_VIEW + (hash(number) % 8_191 if view.numeric else code)
    log_seconds = log(seconds) if seconds else None  # zero is a tool's way of saying it has none
    token = worker.timeline.labelled(habit_code, topic, log_seconds)
    if log_seconds is not None:
        _time(state, cell, worker, log_seconds)

    votes.cell.append(cell)
    votes.worker.append(worker.index)
    votes.skill.append(skill.index)
    votes.previous.append(cells.newest[cell])
    votes.code.append(code)
    votes.number.append(number)
    votes.flags.append(WITHDRAWN * worker.banned | EXCUSED * tally.crowd_dropped)
    votes.time.append(nan if time is None else time)
    votes.seconds.append(seconds or 0.0)
    votes.topic.append(topic)
    votes.token.append(token)
    votes.habit.append(view.model.habit(skill, answer))
    votes.bet.append(0.0)
    votes.right.append(0.0)
    votes.weight.append(0.0)
    votes.ids.append(label.id)

    cells.newest[cell] = row
    cells.labels[cell] += 1
    facts.rows.append(row)
    facts.labels += 1
    facts.arrived += 1
    facts.stale = worker.unsent = True
    tally.labels += 1
    skill.labels += 1
    worker.labels += 1
    worker.wealth += stake_at(len(worker.rows))
    worker.rows.append(row)
    state.changed_workers.add(worker.index)
    return row


def _time(state: State, cell: int, worker: Worker, log_seconds: float) -> None:
    """Compare a time on task with those of the cell's earlier votes."""
    cells, votes = state.cells, state.votes
    if timed := cells.timed[cell]:
        gap = log_seconds - cells.log_seconds[cell] / timed
        if worker.timeline.speeding.update(gap):
            state.touch(worker)
        if timed == 1 and not worker.banned:
            # The fastest tend to come first, and had nobody to be compared with.
            row = cells.newest[cell]
            first = state.workers[votes.worker[row]]
            if votes.seconds[row] and not first.banned and first.timeline.speeding.update(-gap):
                state.touch(first)
    if not worker.banned:
        cells.timed[cell] = timed + 1
        cells.log_seconds[cell] += log_seconds


def _plan_gold(state: State, view: View, cell: int, worker: Worker) -> None:
    was_gold = cell in state.register.gold
    if was_gold and cell not in view.truths:
        state.doubted[cell] = None
    if state.servable and not worker.banned:
        timeline, event = worker.timeline, state.tally.events
        at_risk = risk(state, worker) if worker.wealth > 1 or worker.floor or worker.held else 0.0
        if timeline.plan_gold(worker.name, event, was_gold, at_risk) != worker.gold_due:
            state.touch(worker)
