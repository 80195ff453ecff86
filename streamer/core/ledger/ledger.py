"""The only writer of a project's votes, cells and workers."""

from collections.abc import Iterator, Sequence
from itertools import filterfalse
from math import nan
from sys import intern

import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Bools, Ints
from streamer.core.api.outputs import Qualification
from streamer.core.api.policy import Policy, WorkerKind
from streamer.core.ledger.ban_state import BanState
from streamer.core.ledger.entries import Catalogue, Pair, RawLabel, Register, RejectedVote, Worker
from streamer.core.ledger.table import whole
from streamer.core.ledger.votes import (
    Cells,
    LedgerArrays,
    Tally,
    VoteRows,
    Voters,
    cell_rows,
    find_vote,
    index_votes,
    worker_rows,
)

_ALL = 2**31


class Ledger:
    """What people said and decided. Views, cells, workers and votes are numbered from 0."""

    def __init__(self, name: str, policy: Policy) -> None:
        self.name, self.policy = intern(name), policy  # or a stored default would not be left out
        self.tally, self.register = Tally(), Register()
        self.votes, self.cells, self.voters = VoteRows(), Cells(), Voters()
        self.views: list[str] = []
        self.items: list[str] = []  # by cell
        self.ids: list[str | None] = []  # by row
        self.raw_labels: list[RawLabel] = []
        self.workers: list[Worker] = []
        self.catalogue: Catalogue = {}
        self.systems: dict[str, str] = {}  # by item: what produced it
        self.reindex()

    def reindex(self) -> None:
        """Build the ways of looking things up, which are not stored."""
        self.view_named = {name: index for index, name in enumerate(self.views)}
        self.worker_named = {worker.name: worker for worker in self.workers if worker.name}
        self.cell_named: list[dict[str, int]] = [{} for _ in self.views]  # by view, then item
        for cell, item in enumerate(self.items):
            self.cell_named[self.cells.view[cell]][item] = cell
        self.rows_by_id: dict[str, tuple[int, ...]] = {}
        for row, label_id in enumerate(self.ids):
            if label_id is not None:
                self.set_id(row, label_id)
        self._places = {raw_label: place for place, raw_label in enumerate(self.raw_labels)}
        # By view: how many votes have been scanned, and its rows among them.
        self._rows_by_view: dict[int, tuple[int, NDArray[np.int32]]] = {}
        self._index_votes()

    def reserve(self, votes: int) -> None:
        """Make room for this many votes in all."""
        if self.votes.reserve(votes):
            self._index_votes()

    def _index_votes(self) -> None:
        self._index = np.full(2 << len(self.votes.rows).bit_length(), -1, np.int32)
        if self.tally.votes:
            index_votes(self.votes.rows, self._index, self.tally.votes)

    def arrays(self) -> LedgerArrays:
        """Return the tables for compiled code. They are good until one grows."""
        tables = self.votes.rows, self.cells.rows, self.voters.rows
        return LedgerArrays(self.tally.record, *tables, self._index)

    @property
    def clock(self) -> float | None:
        """The time that the stream has reached, if any label has given one."""
        clock = self.tally.clock
        return clock if clock == clock else None

    def cell_of(self, item: str, view: str) -> int | None:
        """Return an item's cell in a view, if it has one."""
        index = self.view_named.get(view)
        return None if index is None else self.cell_named[index].get(item)

    def cells_of(self, item: str, view: str | None = None) -> list[int]:
        """Return an item's cells: in one view, or in all."""
        views = zip(self.views, self.cell_named, strict=True)
        return [cells[item] for name, cells in views if view in (None, name) and item in cells]

    def place_of(self, cell: int) -> tuple[str, str]:
        """Return a cell's item and view."""
        return self.items[cell], self.views[self.cells.view[cell]]

    def find(self, cell: int, worker: int) -> int:
        """Return a worker's row in a cell, gone or not, or -1."""
        return find_vote(self.votes.rows, self._index, cell, worker)

    def any_row_of(self, cell: int | None, worker: str) -> int | None:
        """Return a worker's row in a cell, gone or not, if they have one."""
        found = self.worker_named.get(worker)
        row = -1 if cell is None or found is None else self.find(cell, found.index)
        return None if row < 0 else row

    def row_of(self, cell: int | None, worker: str) -> int | None:
        """Return a worker's row in a cell, if they have a vote there now."""
        row = self.any_row_of(cell, worker)
        return None if row is None or self.votes.gone[row] else row

    def final_name(self, worker: str) -> str:
        """Return the name under which the policy counts a worker."""
        return self.policy.merge.workers.get(worker, worker)

    def rows_in(self, cell: int, at_most: int = _ALL) -> Ints:
        """Return those of a cell's latest rows that are not gone, oldest first."""
        count = min(self.cells.arrived[cell], at_most)
        rows = cell_rows(self.votes.rows, self.cells.newest[cell], count)
        return rows if self.cells.labels[cell] == self.cells.arrived[cell] else self.present(rows)

    def rows_by(self, worker: int, at_most: int = _ALL) -> Ints:
        """Return a worker's latest rows, gone or not, oldest first."""
        count = min(self.voters.arrived[worker], at_most)
        return worker_rows(self.votes.rows, self.voters.newest[worker], count)

    def rows_of_view(self, view: int, start: int = 0) -> Ints:
        """Return a view's rows from `start` on, gone or not."""
        if len(self.views) == 1:
            return np.arange(start, self.tally.votes)
        scanned, rows = self._rows_by_view.get(view, (0, np.zeros(0, np.int32)))
        cells = whole(self.votes.cell)[scanned : self.tally.votes]
        new = scanned + np.flatnonzero(whole(self.cells.view)[cells] == view)
        rows = np.append(rows, new.astype(np.int32))
        self._rows_by_view[view] = self.tally.votes, rows
        return rows[rows.searchsorted(start) :].astype(np.intp)

    def present(self, rows: Ints) -> Ints:
        """Return those of the rows that are not gone."""
        kept: Ints = rows[~whole(self.votes.gone)[rows]]
        return kept

    def current(self, rows: Ints) -> Ints:
        """Return those of the rows that are neither gone nor outdated."""
        kept: Ints = rows[~(whole(self.votes.gone)[rows] | whole(self.votes.outdated)[rows])]
        return kept

    def is_counted(self, rows: Ints) -> Bools:
        """Return whether each vote counts: it is not rejected, outdated or a banned worker's."""
        votes = self.votes
        banned = whole(self.voters.banned)[whole(votes.worker)[rows]]
        counted: Bools = ~(banned | whole(votes.rejected)[rows] | whole(votes.outdated)[rows])
        return counted

    def has_failed_check(self, row: int) -> bool:
        """Say whether a vote was rejected in a random check. It may have changed since."""
        return any(each.reject.random for each in self.register.rejections.get(row, ()))

    def raw_label_of(self, row: int) -> RawLabel:
        """Return a vote's label as it was given."""
        return self.raw_labels[self.votes.said[row]]

    def pair_of(self, cell: int | None) -> Pair | None:
        """Return the pair that a cell's latest vote was shown, if any."""
        row = -1 if cell is None else self.cells.newest[cell]
        while row >= 0 and self.votes.gone[row]:
            row = self.votes.previous[row]
        return self.raw_label_of(row).pair if row >= 0 else None

    def first_pair_of(self, item: str, cell: int | None) -> Pair | None:
        """Return an item's pair in the order of its announcement, or else of its first vote."""
        if (about := self.catalogue.get(item)) and about.left:
            return about.left, about.right
        if cell is None or not self.pair_of(cell):
            return None
        return self.raw_label_of(int(self.rows_in(cell)[0])).pair

    def known_answers(self) -> Iterator[tuple[int, str]]:
        """Yield each gold answer and each ruling, with its cell."""
        yield from ((cell, gold.label) for cell, gold in self.register.gold.items())
        yield from ((cell, each.ruling.label or "") for cell, each in self.register.rulings.items())

    def role_of(self, worker: Worker) -> tuple[WorkerKind, str | None]:
        """Return a worker's kind and group: the policy's word, or else their labels'."""
        if said := self.policy.workers.get(worker.name):
            return said.kind or worker.kind, said.group or worker.group
        return worker.kind, worker.group

    def qualification_of(self, worker: Worker) -> Qualification | None:
        """Return where a worker stands with the policy's test of newcomers, if it applies."""
        if self.policy.qualify is None or self.role_of(worker)[0] == "model":
            return None
        return worker.qualification or "testing"

    def add_view(self, name: str) -> int:
        """Add a view."""
        self.view_named[name] = len(self.views)
        self.views.append(name)
        self.cell_named.append({})
        return len(self.views) - 1

    def add_cell(self, view: int, item: str) -> int:
        """Add an item to a view."""
        cell, cells = len(self.items), self.cells
        cells.reserve(cell + 1)
        cells.view[cell], cells.sibling[cell] = view, cell
        siblings = (named[item] for named in self.cell_named if item in named)
        if len(self.views) > 1 and (sibling := next(siblings, None)) is not None:
            cells.sibling[cell], cells.sibling[sibling] = cells.sibling[sibling], cell
        self.items.append(item)
        self.cell_named[view][item] = cell
        return cell

    def add_cells(self, view: int, items: Sequence[str]) -> list[int]:
        """Return the cells of many items, adding those that the view lacks."""
        named, start = self.cell_named[view], len(self.items)
        new = list(filterfalse(named.__contains__, dict.fromkeys(items)))
        if len(self.views) > 1:
            for item in new:
                self.add_cell(view, item)
        else:
            stop = start + len(new)
            self.cells.reserve(stop)
            whole(self.cells.sibling)[start:stop] = np.arange(start, stop)
            self.items += new
            named.update(zip(new, range(start, stop), strict=True))
        return list(map(named.__getitem__, items))

    def add_worker(self, name: str) -> Worker:
        """Add a worker."""
        return self.append_worker(Worker(len(self.workers), name))

    def append_worker(self, worker: Worker) -> Worker:
        """Add the worker who has the next number."""
        self.workers.append(worker)
        self.voters.reserve(len(self.workers))
        if worker.name:
            self.worker_named[worker.name] = worker
        return worker

    def add_raw_label(self, raw_label: RawLabel) -> int:
        """Return a raw label's place, adding it if it is new."""
        place = self._places.setdefault(raw_label, len(self.raw_labels))
        if place == len(self.raw_labels):
            self.raw_labels.append(raw_label)
        return place

    def add_topic(self, topic: str) -> int:
        """Return a topic's number, adding it if it is new. No topic is 0."""
        topics = self.register.topics
        return topics.setdefault(topic, len(topics) + 1) if topic else 0

    def name_votes(self, ids: list[str | None]) -> None:
        """Set the sources' names for the votes that compiled code has just added."""
        first = len(self.ids)
        self.ids += ids
        if any(ids):
            for row, label_id in enumerate(ids, first):
                self.set_id(row, label_id)

    def set_id(self, row: int, label_id: str | None) -> None:
        """Set the source's name for a vote."""
        self.ids[row] = label_id
        if label_id is not None and row not in (rows := self.rows_by_id.get(label_id, ())):
            self.rows_by_id[label_id] = (*rows, row)

    def set_source(self, row: int, label_id: str | None, time: float) -> None:
        """Set a vote's id and time, which decide what a later word on it does."""
        self.votes.time[row] = time
        self.set_id(row, label_id)
        if versions := self.register.overtaken.get(row):
            versions[:] = [each for each in versions if each.id != label_id]

    def restate(self, row: int, raw_label: RawLabel, seconds: float | None = None) -> None:
        """Give a vote another label, and perhaps another time on task."""
        self.votes.said[row] = self.add_raw_label(raw_label)
        if seconds is not None:
            self.votes.seconds[row] = seconds

    def set_gone(self, row: int, gone: bool) -> None:
        """Take a vote away, with the versions that it had overtaken, or bring it back."""
        change = -1 if gone else 1
        self.votes.gone[row] = gone
        self.cells.labels[self.votes.cell[row]] += change
        self.voters.labels[self.votes.worker[row]] += change
        self.tally.labels += change
        if gone:
            self.register.overtaken.pop(row, None)
            self.register.rejections.pop(row, None)
            self.votes.rejected[row] = self.votes.outdated[row] = False
            self.ids[row] = None

    def set_rejections(self, row: int, rejections: list[RejectedVote], *, stands: bool) -> None:
        """Replace a vote's rejections, and say whether the last is of its present answer."""
        self.votes.rejected[row] = stands
        self.register.rejections.pop(row, None)
        if rejections:
            self.register.rejections[row] = rejections

    def excuse(self, rows: Ints) -> None:
        """Set votes aside as evidence against their workers."""
        whole(self.votes.excused)[rows] = True

    def set_ban(self, worker: Worker, ban: BanState) -> None:
        """Change a worker's state, which may withdraw or restore their votes."""
        worker.ban = ban
        self.voters.banned[worker.index] = worker.banned

    def set_aside(self, workers: list[int]) -> None:
        """Withdraw workers' votes without a ban. Only a batch does, and it is never stored."""
        whole(self.voters.banned)[workers] = True

    def erase(self, worker: Worker) -> None:
        """Forget a worker whose votes are gone. The rows stay, since others are chained to them."""
        rows, votes = self.rows_by(worker.index), self.votes
        said = np.unique(whole(votes.said)[rows])
        whole(votes.time)[rows] = nan
        for column in (votes.said, votes.seconds, votes.topic, votes.guideline):
            whole(column)[rows] = 0
        in_use = whole(votes.said)[self.present(np.arange(self.tally.votes))]
        for place in np.setdiff1d(said, in_use).tolist():  # free text may be personal
            self._places.pop(self.raw_labels[place], None)
            self.raw_labels[place] = RawLabel("")
        self.set_ban(worker, BanState())
        self.workers[worker.index] = Worker(worker.index, "")
        del self.worker_named[worker.name]
