"""The work that an event still owes. Any step may add to it; `steps.settle` works it off."""

from typing import Any, NamedTuple

from streamer.arrays import Records
from streamer.core.compiled import compiled_in_place
from streamer.core.ledger.table import Flag, Int32, Row, Table


class Queued(Row):
    """How much compiled code has left for Python."""

    workers: int  # in the column `worker`
    golds: int  # in the column `gold`
    gold_turned: bool  # the last vote's worker is now due for gold, or no longer is


class PendingRows(Table):
    """One row for each worker. The two queues can be no longer than that."""

    queued: Flag
    changed: Flag  # enough for a store to want the record again
    worker: Int32  # a queue of workers to look at
    gold: Int32  # a queue of rows that gold has just judged, all in one cell


class PendingWork(NamedTuple):
    """The agenda, as compiled code takes it."""

    queued: Any
    notes: Records


@compiled_in_place
def note_worker(pending: PendingWork, worker: int) -> None:
    """Have a worker looked at before the event ends."""
    if not pending.notes[worker].queued:
        pending.notes[worker].queued = True
        pending.notes[pending.queued.workers].worker = worker
        pending.queued.workers += 1


class Agenda:
    """Empty between events, but for what has changed since a store last asked."""

    def __init__(self) -> None:
        self.queued, self.notes = Queued(), PendingRows()
        self.cells: dict[int, bool] = {}  # to weigh again, and whether even if crowded
        self.doubted: dict[int, None] = {}  # gold cells to check
        self.appeals: dict[int, str] = {}  # workers whose ban may no longer stand, and why
        self.workers: dict[int, bool] = {}  # to look at, and whether to publish them
        self.changed_gold = False
        self.offered_gold: dict[int, str | None] = {}  # by worker, as a store last had it

    def arrays(self) -> PendingWork:
        """Return the queues for compiled code."""
        return PendingWork(self.queued.record, self.notes.rows)

    def look_at(self, worker: int, publish: bool = False) -> None:
        """Have a worker looked at before the event ends."""
        self.workers[worker] = publish or self.workers.get(worker, False)

    def weigh(self, cell: int, now: bool = False) -> None:
        """Have a cell weighed again. A crowded one waits for more changes, unless `now`."""
        self.cells[cell] = now or self.cells.get(cell, False)

    def collect(self) -> list[int]:
        """Take over the queued workers, and return the rows that gold has judged."""
        queued, notes = self.queued, self.notes
        for place in range(queued.workers):
            worker = notes.worker[place]
            notes.queued[worker] = False
            self.workers.setdefault(worker, False)
        rows = [notes.gold[place] for place in range(queued.golds)]
        queued.workers = queued.golds = 0
        return rows
