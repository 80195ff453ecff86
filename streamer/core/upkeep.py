"""Finish what an event has set in motion, and carry out a refresh."""

from streamer.core.crowd_checks import note_crowd_shift
from streamer.core.gold import check_gold
from streamer.core.refit import audit, refit
from streamer.core.scoring import reweigh
from streamer.core.state import State
from streamer.core.workers import bans
from streamer.core.workers.status import look_at

_REFRESH_ROUNDS = 3  # a refit may ban, and a ban calls for a refit


def settle(state: State) -> None:
    """Check doubted gold and look at each unsettled worker, until nothing more follows."""
    while True:
        if state.crowd.drift.dropped != state.tally.crowd_dropped:
            excused = [state.workers[index] for index in note_crowd_shift(state)]
            audit(state, excused)
            for worker in excused:
                bans.reconsider(state, worker, "accuracy fell across the whole crowd")
        elif state.doubted:
            check_gold(state, state.doubted.popitem()[0])
        elif state.unsettled:
            for index in list(state.unsettled):
                look_at(state, state.workers[index])
        else:
            return


def refresh(state: State) -> None:
    """Refit the views that have changed, and publish every worker who has."""
    state.tally.events += 1
    for cell in list(state.register.unweighed):
        reweigh(state, cell, now=True)
    for _ in range(_REFRESH_ROUNDS):
        for view in state.views:
            if view.facts.stale:
                refit(state, view)
        settle(state)
    bans.check_limit(state)
    for worker in state.worker_named.values():
        if worker.unsent:
            for index in worker.skills.values():
                state.skills[index].lean_at = 0
            state.touch(worker, publish=True)
