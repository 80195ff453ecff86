"""Ban, hold and lift: what follows from a trial, or from a person's decision."""

from bisect import bisect_left
from typing import Any

import numpy as np

from streamer.core.alerts import Subject
from streamer.core.api.events import Override
from streamer.core.api.outputs import AlertKind, Decision, Hold
from streamer.core.scoring import reweigh
from streamer.core.state import State
from streamer.core.table import EXCUSED, GONE, WITHDRAWN, whole
from streamer.core.workers import gold_record
from streamer.core.workers.betting import FIRST_STAKE
from streamer.core.workers.charges import Charge, example_items
from streamer.core.workers.trial import try_worker
from streamer.core.workers.worker import ENGINE, Worker

WAITING: tuple[Hold, ...] = ("shadow", "ban_limit")  # proven, and waiting for a person
_LIMIT = Subject(AlertKind.BAN_LIMIT)
_MAX_HISTORY = 200
_HOLDS: dict[Hold, str] = {
    "shadow": "Not banned, since the policy only reports.",
    "ban_limit": "The ban waits for a person, since the ban limit was passed.",
    "no_agreement": "Out of step with a crowd that itself agrees no more than chance.",
    "crowd_drift": "The ban is held while accuracy is down across the crowd.",
}


def consider(state: State, worker: Worker) -> None:
    """Try a worker if a score has reached the bar, and act on the outcome."""
    under_floor = worker.floor is not None and worker.floor.wealth >= state.proof
    if worker.trusted or worker.by_person:
        return
    if worker.banned or worker.held in WAITING:
        if under_floor and Subject(AlertKind.GOLD_FAILED, worker.name) not in state.alerts.open:
            _alert(state, worker, try_worker(state, worker, spam=False).charges, worker.held)
        return
    spam = worker.wealth >= state.proof and worker.scored >= worker.retrial_at
    if under_floor or spam:
        outcome = try_worker(state, worker, spam)
        if outcome.charges:
            _convict(state, worker, outcome.charges)
        else:
            _hold(state, worker, "no_agreement" if outcome.unheard else None)
    elif worker.held and worker.wealth < state.proof:
        _hold(state, worker, None)


def reconsider(state: State, worker: Worker, why: str) -> None:
    """Lift an automatic ban or hold that no longer has the evidence, because of `why`."""
    if worker.by_person or not (worker.banned or worker.held in WAITING):
        return
    if not try_worker(state, worker).charges:
        _lift(state, worker, ENGINE, f"The evidence no longer stands: {why}.")


def release(state: State) -> None:
    """Act on the proven cases that were waiting, after the rules for bans have changed."""
    if not _past_limit(state):
        state.alerts.resolve(_LIMIT, "The policy's ban limit is no longer passed.")
    for worker in state.worker_named.values():
        if worker.held in WAITING and worker.held != _hold_in_force(state):
            if charges := try_worker(state, worker).charges:
                _convict(state, worker, charges)
            else:
                _lift(state, worker, ENGINE, "The evidence does not meet the new policy.")


def override(state: State, worker: Worker, order: Override) -> None:
    """Carry out a person's decision. It stands until a person changes it."""
    worker.trusted = order.action == "trust"
    if order.action == "ban":
        _record(state, worker, "ban", order.by, order.reason, time=order.time)
        worker.by_person = True
        _ban(state, worker, order.reason)
    else:
        rows = np.array(worker.rows, dtype=np.intp)
        whole(state.votes.flags)[rows] |= EXCUSED
        whole(state.votes.bet)[rows] = 0
        worker.wealth, worker.retrial_at = FIRST_STAKE, 0
        gold_record.recount(state, worker)
        _lift(state, worker, order.by, order.reason, order)
    check_limit(state)


def check_limit(state: State) -> None:
    """Resolve `ban_limit` once the wave has passed and nobody is left waiting."""
    if (
        _LIMIT in state.alerts.open
        and not _past_limit(state)
        and not any(worker.held == "ban_limit" for worker in state.worker_named.values())
    ):
        state.alerts.resolve(_LIMIT, "Bans are back under the limit, and none is waiting.")


def _convict(state: State, worker: Worker, charges: list[Charge]) -> None:
    _, reason, evidence = charges[0]
    hold = "crowd_drift" if state.crowd.drift.dropped else _hold_in_force(state)
    if hold != "crowd_drift":
        _alert(state, worker, charges, hold)
    if hold:
        _hold(state, worker, hold, reason, evidence)
        return
    _record(state, worker, "ban", ENGINE, reason, evidence)
    _ban(state, worker, reason)
    state.tally.recent_bans.append(len(state.votes.cell))
    if counts := _past_limit(state):
        bans, active = counts
        reason = (
            f"{bans:,} of the {active:,} workers who were active in the last "
            f"{state.policy.bans.limit_window:,} labels have been banned. "
            "Further bans wait for a person."
        )
        state.alerts.fire(_LIMIT, reason, {"bans": bans, "active_workers": active})


def _alert(state: State, worker: Worker, charges: list[Charge], hold: Hold | None) -> None:
    for kind, reason, evidence in charges:
        reason += example_items(evidence)
        if hold:
            reason, evidence = f"{reason} {_HOLDS[hold]}", evidence | {"held": hold}
        state.alerts.fire(Subject(kind, worker.name), reason, {"labels": worker.labels} | evidence)


def _hold_in_force(state: State) -> Hold | None:
    if state.policy.bans.shadow:
        return "shadow"
    return "ban_limit" if _LIMIT in state.alerts.open else None


def _past_limit(state: State) -> tuple[int, int] | None:
    """Return the window's bans and active workers, if the bans are past the limit."""
    rule, recent = state.policy.bans, state.tally.recent_bans
    since = len(state.votes.cell) - rule.limit_window
    del recent[: bisect_left(recent, since)]
    if len(recent) < rule.limit_count:
        return None
    active = sum(bool(w.rows) and w.rows[-1] >= since for w in state.worker_named.values())
    active = max(active, len(recent))
    return (len(recent), active) if len(recent) > rule.limit_share * active else None


def _hold(
    state: State,
    worker: Worker,
    hold: Hold | None,
    charge: str = "",
    evidence: dict[str, Any] | None = None,
) -> None:
    if hold != worker.held:
        worker.held, worker.reason = hold, f"{charge} {_HOLDS[hold]}".strip() if hold else ""
        if hold and charge:
            _record(state, worker, "hold", ENGINE, worker.reason, evidence)
        state.touch(worker, publish=True)


def _ban(state: State, worker: Worker, reason: str) -> None:
    worker.held, worker.reason = None, reason
    if worker.banned_at is None:
        worker.banned_at = worker.labels
    _set_banned(state, worker, True)


def _lift(
    state: State, worker: Worker, by: str, reason: str, order: Override | None = None
) -> None:
    action = "trust" if worker.trusted else "unban"
    _record(state, worker, action, by, reason, time=order.time if order else None)
    for kind in (AlertKind.SPAM, AlertKind.GOLD_FAILED):
        state.alerts.resolve(Subject(kind, worker.name), f"Lifted by {by}. {reason}")
    worker.held, worker.reason, worker.by_person = None, "", False
    _set_banned(state, worker, False)


def _set_banned(state: State, worker: Worker, banned: bool) -> None:
    """Withdraw or restore a worker's votes, and weigh their cells again."""
    state.touch(worker, publish=True)
    if banned == worker.banned:
        return
    worker.banned, flags = banned, state.votes.flags
    for row in worker.rows:
        flags[row] = flags[row] | WITHDRAWN if banned else flags[row] & ~WITHDRAWN
    for row in worker.rows:
        if not flags[row] & GONE:
            reweigh(state, state.votes.cell[row])


def _record(
    state: State,
    worker: Worker,
    action: Any,
    by: str,
    reason: str,
    evidence: dict[str, Any] | None = None,
    time: float | None = None,
) -> None:
    decision = Decision(
        action=action,
        by=by,
        reason=reason,
        event=state.tally.events,
        labels=worker.labels,
        time=state.tally.clock if time is None else time,
        evidence=evidence or {},
    )
    worker.history.append(decision)
    del worker.history[1 : 1 - _MAX_HISTORY]  # the first decision always stays
