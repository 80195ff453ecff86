"""Look at a worker whose evidence has moved: act on it, set their status, and publish them."""

from itertools import islice

from streamer.core import roster
from streamer.core.api.outputs import WorkerStatus
from streamer.core.state import State
from streamer.core.workers import bans, record, warnings
from streamer.core.workers.worker import Worker

_EVIDENCE_FOR_OK = 5.0  # summed weight of verdicts
_WATCH_FROM, _WATCH_UNTIL = 0.5, 0.25  # risk
_CURVE_POINTS = 40
_CURVE_LABELS = 50  # judged ones behind each point
_CURVE_REACH = 1_000  # labels searched for them


def look_at(state: State, worker: Worker) -> None:
    """Do whatever is due for a worker who is in `state.unsettled`, and take them out of it."""
    if shift := state.shifts.pop(worker.index, None):
        warnings.follow_shift(state, worker, shift)
    bans.consider(state, worker)
    for index in worker.skills.values():
        skill = state.skills[index]
        if skill.counted >= skill.lean_at or (skill.bias and worker.banned):
            warnings.check_bias(state, worker, skill)
        if skill.counted >= skill.review_at:
            roster.review(state, state.views[skill.view], [skill])
    if worker.timeline.speeding.compared:
        warnings.check_speed(state, worker)
    if worker.scored >= worker.curve_at:
        _extend_curve(state, worker)

    status = _status_of(state, worker)
    gold_due = worker.timeline.gold_due and bool(state.servable)
    publish = state.unsettled.pop(worker.index) or gold_due != worker.gold_due
    worker.gold_due = gold_due
    if status != worker.status:
        state.statuses[worker.status] -= 1
        state.statuses[status] += 1
        worker.status, publish = status, True
    if publish:
        worker.unsent = False
        state.out.append(record.record_of(state, worker))


def _status_of(state: State, worker: Worker) -> WorkerStatus:
    if worker.banned:
        return WorkerStatus.BANNED
    if worker.held:
        return WorkerStatus.WATCH
    for index in worker.skills.values():
        if state.skills[index].bias:
            return WorkerStatus.BIASED
    if worker.trusted:
        return WorkerStatus.OK
    bar = _WATCH_UNTIL if worker.status == WorkerStatus.WATCH else _WATCH_FROM
    if record.risk(state, worker) >= bar:
        return WorkerStatus.WATCH
    # Refits move the weights a little, so one who has left `new` needs less to stay out.
    needed = _EVIDENCE_FOR_OK if worker.status == WorkerStatus.NEW else _EVIDENCE_FOR_OK / 2
    return WorkerStatus.OK if sum(record.counts_of(state, worker)) >= needed else WorkerStatus.NEW


def _extend_curve(state: State, worker: Worker) -> None:
    weights, rights = state.votes.weight, state.votes.right
    right = total = 0.0
    wanted = _CURVE_LABELS
    for row in islice(reversed(worker.rows), _CURVE_REACH):
        if weight := weights[row]:
            right += weight * rights[row]
            total += weight
            wanted -= 1
            if not wanted:
                break
    if worker.curve and worker.curve[-1][0] >= worker.labels:
        worker.curve = [point for point in worker.curve if point[0] < worker.labels]
    worker.curve.append((worker.labels, *record.posterior(right, total - right)))
    if len(worker.curve) > _CURVE_POINTS:
        del worker.curve[1::2]
        worker.curve_step *= 2
    worker.curve_at = worker.scored + max(worker.curve_step, min(worker.scored // 4, _CURVE_LABELS))
