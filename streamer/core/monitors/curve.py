"""A worker's recent accuracy, at up to forty points in their work."""

from math import sqrt
from typing import Annotated, Any

import numpy as np

from streamer.core.compiled import compiled_in_place
from streamer.core.ledger.table import Int32, Table, Vector

Point = tuple[int, float, float, float]  # labels, accuracy then, and its 95% interval

_POINTS = 40
_LABELS = 50  # judged ones behind each point
_Z = 1.96


class Curves(Table):
    """One row for each worker."""

    BLANK = {"due_at": 5, "step": 5}

    due_at: Int32  # how many labels must have been judged before the next point
    step: Int32
    judged: Int32
    latest: Annotated[Vector, ("f4", (_LABELS, 2))]  # a ring: chance of being right, and weight
    used: Int32
    labels: Annotated[Vector, ("i4", _POINTS + 1)]
    found: Annotated[Vector, ("u2", (_POINTS + 1, 3))]  # in ten-thousandths

    def points(self, worker: int) -> tuple[Point, ...]:
        """Return a worker's curve."""
        used = self.used[worker]
        columns = np.divide(self.found[worker, :used].T, 10_000).tolist()
        return tuple(zip(self.labels[worker, :used].tolist(), *columns, strict=True))


@compiled_in_place
def note(own: Any, right: float, weight: float, labels: int) -> None:
    """Take a label's first judgement, from a worker who has given this many."""
    own.latest[own.judged % _LABELS, 0], own.latest[own.judged % _LABELS, 1] = right, weight
    own.judged += 1
    if own.judged >= own.due_at:
        _extend(own, labels)


@compiled_in_place
def _extend(own: Any, labels: int) -> None:
    """Add a point, with Wilson's interval. A full curve keeps every other one."""
    right = weight = 0.0
    for place in range(_LABELS):
        right += own.latest[place, 0] * own.latest[place, 1]
        weight += own.latest[place, 1]
    while own.used and own.labels[own.used - 1] >= labels:
        own.used -= 1
    centre = (right + _Z * _Z / 2) / (weight + _Z * _Z)
    spread = max(right * (weight - right), 0.0) / max(weight, 1e-9) + _Z * _Z / 4
    margin = _Z * sqrt(spread) / (weight + _Z * _Z)
    own.labels[own.used] = labels
    for place, value in enumerate(((right + 1) / (weight + 2), centre - margin, centre + margin)):
        own.found[own.used, place] = int(value * 10_000 + 0.5)
    own.used += 1
    if own.used > _POINTS:
        own.used, own.step = _POINTS // 2 + 1, own.step * 2
        for kept in range(own.used):
            own.labels[kept] = own.labels[2 * kept]
            for place in range(3):
                own.found[kept, place] = own.found[2 * kept, place]
    own.due_at = own.judged + max(own.step, min(own.judged // 4, _LABELS))
