"""Whether a worker is far faster than peers on the same items."""

from math import log
from typing import Any

from streamer.arrays import Records
from streamer.core.compiled import compiled_in_place
from streamer.core.fit.agenda import PendingWork, note_worker
from streamer.core.ledger.table import Flag, Float32, Float64, Int32, Table
from streamer.core.ledger.votes import LedgerArrays

_STARTS_UNDER, _ENDS_OVER = log(1 / 3), log(1 / 2)
_MAX_GAP = log(10)  # one coffee break, or one slip of the mouse, must not decide
_MIN_COMPARED = 10
_MEMORY = 20  # comparisons


class Speeds(Table):
    """One row for each worker: a running geometric mean of their time over the peers'."""

    compared: Int32
    gap: Float64  # in log seconds; negative is faster
    active: Flag


class Paces(Table):
    """One row for each cell."""

    timed: Int32  # votes that counted as they arrived, and had a time on task
    log_seconds: Float32  # their sum


@compiled_in_place
def time_vote(
    facts: LedgerArrays, speeds: Records, paces: Records, pending: PendingWork, row: int
) -> None:
    """Compare a new vote's time on task with those of the cell's earlier votes."""
    vote = facts.votes[row]
    pace, counts = paces[vote.cell], not facts.voters[vote.worker].banned
    if pace.timed:
        gap = log(vote.seconds) - pace.log_seconds / pace.timed
        if _compare(speeds[vote.worker], gap):
            note_worker(pending, vote.worker)
        first = facts.votes[vote.previous]  # the fastest tend to come first, before any peer
        if pace.timed == 1 and counts and first.seconds and not facts.voters[first.worker].banned:  # noqa: SIM102
            if _compare(speeds[first.worker], -gap):
                note_worker(pending, first.worker)
    if counts:
        pace.timed += 1
        pace.log_seconds += log(vote.seconds)


@compiled_in_place
def _compare(own: Any, gap: float) -> bool:
    """Take one label's log seconds less its peers' mean. Say whether `active` has changed."""
    own.compared += 1
    own.gap += (min(max(gap, -_MAX_GAP), _MAX_GAP) - own.gap) / min(own.compared, _MEMORY)
    was = own.active
    if own.compared >= _MIN_COMPARED:
        own.active = own.gap < (_ENDS_OVER if was else _STARTS_UNDER)
    return bool(own.active != was)
