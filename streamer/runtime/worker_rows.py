"""Which workers' rows a commit writes.

A row costs ten times what a label does, and nearly every label changes one. So under a lasting
load, a row in which only the figures have moved waits its turn. A verdict never waits.
"""

import time
from collections.abc import Iterable
from itertools import islice

from streamer.core.api.outputs import Changes, Output, WorkerRecord
from streamer.core.project import Project

BURST = 5_000  # rows that need not wait, after a pause
_PER_S = 100
_PER_COMMIT = 20  # at least
_PER_IDLE_TURN = 1_000


class WorkerRows:
    """The workers of one project whose stored rows are behind, longest first."""

    def __init__(self) -> None:
        self.behind: dict[str, None] = {}
        self._allowance, self._allowed_at = float(BURST), time.monotonic()

    def take(
        self, engine: Project, changes: Changes, outputs: Iterable[Output], *, idle: bool
    ) -> list[WorkerRecord]:
        """Return the rows to write now. A turn that is `idle` has no events, and catches up."""
        behind, rows = self.behind, changes.workers
        behind.update(dict.fromkeys(changes.postponed))
        for row in rows:
            behind.pop(row.worker, None)
        published = (o.worker for o in outputs if type(o) is WorkerRecord and o.worker in behind)
        names = dict.fromkeys(published)
        names |= dict.fromkeys(islice(behind, _PER_IDLE_TURN if idle else self._spend(len(behind))))
        for name in names:
            del behind[name]
        return rows + [row for name in names if (row := engine.worker(name))]

    def _spend(self, wanted: int) -> int:
        now = time.monotonic()
        allowance = min(BURST, self._allowance + _PER_S * (now - self._allowed_at))
        count = min(wanted, max(_PER_COMMIT, int(allowance)))
        self._allowance, self._allowed_at = max(0.0, allowance - count), now
        return count
