"""Which workers' rows a commit writes.

A row costs ten times what a label does, and nearly every label changes one. So under a lasting
load, a row in which only the figures have moved waits its turn. A status never waits.
"""

import time
from collections.abc import Iterable
from itertools import islice

from streamer.core.api.outputs import Changes, Output, WorkerErased, WorkerRecord
from streamer.core.project import Project

BURST = 5_000  # rows that need not wait, after a pause
_PER_S = 100
_FEW = 25  # rows that never wait
_PER_IDLE_TURN = 1_000
_FLOOD = 1_000  # events; the gold on offer is then out of date anyway


class WorkerRows:
    """The workers of one project whose stored rows are behind, longest first."""

    def __init__(self, behind: Iterable[str] = ()) -> None:
        self.behind = dict.fromkeys(behind)
        self._allowance, self._allowed_at = float(BURST), time.monotonic()

    def take(self, engine: Project, events: int, outputs: list[Output], backlog: int) -> Changes:
        """Return the rows to write after so many events. A turn with none catches up.

        `backlog` is how many events still wait.
        """
        now, behind = time.monotonic(), self.behind
        self._allowance = min(BURST, self._allowance + _PER_S * (now - self._allowed_at))
        self._allowed_at = now
        published = {o.worker: o for o in outputs if type(o) is WorkerRecord}
        allowed = int(self._allowance) if events else _PER_IDLE_TURN
        is_flooded = events + backlog >= _FLOOD and len(behind) > max(allowed, _FEW)
        if is_flooded:
            changes = Changes([], engine.take_changed_consensus())  # the engine keeps its marks
        else:
            changes = engine.take_changes(postpone=True)
        behind.update(dict.fromkeys(changes.postponed))
        for row in changes.workers:
            behind.pop(row.worker, None)
            published.pop(row.worker, None)
        names = dict.fromkeys(islice(behind, allowed) if len(behind) > _FEW else behind)
        self._allowance = max(0.0, self._allowance - len(names))
        if is_flooded and WorkerErased not in map(type, outputs):
            # The record that was published last has the present status, and is already built.
            changes.workers.extend(row for name, row in published.items() if name not in names)
            behind.update(dict.fromkeys(published))
        else:
            names.update(dict.fromkeys(published))
        for name in names:
            behind.pop(name, None)
            if record := engine.worker(name):
                changes.workers.append(record)
        return changes
