"""A drop in accuracy across the crowd: a broken task, new instructions or a harder batch.

Established workers are compared with their own past, each counting once. Newcomers are left out and
even the better half must have fallen, so neither a wave of spammers nor a minority who turn bad
together passes for a crowd-wide drop and holds its own bans.
"""

from typing import Annotated, Any

import numpy as np

from streamer.core.compiled import compiled_in_place
from streamer.core.ledger.table import Float64, Int32, Row, Table, Vector

_WINDOW = 96  # blocks of judgements
_CHECK_EVERY = 16
_SETTLING_BLOCKS = 128  # a young model's scores move though nobody has changed
_MIN_WORKERS = 4
_MIN_DROP, _RECOVERED_WITHIN = 0.1, 0.03
_STANDARD_ERRORS = 4.5
_OWN_BLOCKS = 3  # a worker has a past to be compared with after this many
_OWN_MEMORY = 64  # blocks


class Pasts(Table):
    """One row for each worker."""

    blocks: Int32
    right: Float64


class CrowdDrift(Row):
    """The crowd's latest blocks, in a ring."""

    dropped: bool
    due: bool  # their mean has moved enough for `turn` to be tried
    blocks: int
    worker: Annotated[Vector, ("i4", _WINDOW)]
    usual: Annotated[Vector, ("f8", _WINDOW)]
    right: Annotated[Vector, ("f8", _WINDOW)]

    def turn(self) -> tuple[float, float, int] | None:
        """Begin or end a drop. If so, return the usual and present accuracy, and the workers."""
        self.due = False
        _, worker = np.unique(self.worker, return_inverse=True)
        changes = np.sort(np.bincount(worker, self.right - self.usual) / np.bincount(worker))
        if not self.dropped and not _is_broad_drop(changes):
            return None
        self.dropped = not self.dropped
        return float(self.usual.mean()), float(self.right.mean()), len(changes)


@compiled_in_place
def add_block(crowd: Any, past: Any, worker: int, right: float) -> None:
    """Take the accuracy of one block of a worker's judgements."""
    if past.blocks >= _OWN_BLOCKS:
        place = crowd.blocks % _WINDOW
        crowd.worker[place], crowd.usual[place], crowd.right[place] = worker, past.right, right
        crowd.blocks += 1
        if crowd.blocks >= _SETTLING_BLOCKS and not crowd.blocks % _CHECK_EVERY:
            change = 0.0
            for place in range(_WINDOW):
                change += (crowd.right[place] - crowd.usual[place]) / _WINDOW
            crowd.due = change >= -_RECOVERED_WITHIN if crowd.dropped else change <= -_MIN_DROP
    past.blocks += 1
    slowly = past.blocks > _OWN_MEMORY or (crowd.dropped and past.blocks > _OWN_BLOCKS)
    past.right += (right - past.right) / (_OWN_MEMORY if slowly else past.blocks)


def _is_broad_drop(changes: Vector) -> bool:
    """Say whether these sorted changes, one a worker, show that most workers have fallen."""
    better_half = changes[len(changes) // 2 :]
    if len(changes) < _MIN_WORKERS or better_half[0] > -_MIN_DROP or better_half.sum() >= 0:
        return False
    return bool(changes.mean() < -_STANDARD_ERRORS * changes.std(ddof=1) / len(changes) ** 0.5)
