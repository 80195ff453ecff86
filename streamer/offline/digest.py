"""The few rows of a project that a report shows, picked while the whole is written elsewhere."""

from bisect import insort
from collections import deque
from collections.abc import Iterator
from heapq import nsmallest

from streamer.core.api.outputs import Consensus, ItemStatus, WorkerRecord, WorkerStatus
from streamer.core.project import Project
from streamer.store.rows import rank_of

MAX_ROWS = 1_000


class Digest:
    """Up to MAX_ROWS workers of each status, riskiest first, and the least sure disputed items.

    Building a record is dear, so `all_workers` and `all_items` share their one pass with a writer.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self._workers: dict[WorkerStatus, list[WorkerRecord]] | None = None
        self._disputed: list[Consensus] | None = None
        self._open: list[Consensus] = []

    def all_workers(self) -> Iterator[WorkerRecord]:
        """Yield every worker, as the project does."""
        kept: dict[WorkerStatus, list[WorkerRecord]] = {status: [] for status in WorkerStatus}
        for record in self.project.workers():
            insort(kept[record.status], record, key=_place)
            del kept[record.status][MAX_ROWS:]
            yield record
        self._workers = kept

    def all_items(self) -> Iterator[Consensus]:
        """Yield every consensus, as the project does."""
        kept: list[Consensus] = []
        self._open = []
        for row in self.project.consensus():
            if row.status is ItemStatus.OPEN:
                self._open.append(row)
            elif row.status is ItemStatus.DISPUTED:
                insort(kept, row, key=lambda each: each.confidence)
                del kept[MAX_ROWS:]
            yield row
        self._disputed = kept

    def workers(self, status: WorkerStatus | None = None) -> list[WorkerRecord]:
        """Return the riskiest workers of one status, or of all."""
        if self._workers is None:
            deque(self.all_workers(), 0)
        kept = self._workers or {}
        if status:
            return kept[status]
        return nsmallest(MAX_ROWS, (each for own in kept.values() for each in own), key=_place)

    def disputed(self) -> list[Consensus]:
        """Return the disputed items, least sure first."""
        if self._disputed is None:
            deque(self.all_items(), 0)
        return self._disputed or []

    def open_items(self) -> list[Consensus]:
        """Return all the items that need more labels."""
        self.disputed()
        return self._open


def _place(record: WorkerRecord) -> tuple[float, str]:
    return rank_of(record), record.worker
