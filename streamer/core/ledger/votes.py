"""The tables of votes, cells and workers, and the compiled steps that add and find a vote.

A cell is one item in one view. A vote is one worker's answer in one cell; it keeps its row for
good, through changes and retractions. Each cell's votes are chained from the newest, and so are
each worker's.
"""

from math import nan
from typing import Any, NamedTuple

import numpy as np

from streamer.arrays import Ints, Records
from streamer.core.compiled import compiled, compiled_in_place
from streamer.core.ledger.table import Flag, Float32, Float64, Int32, Row, Table


class Tally(Row):
    """Numbers that only events move."""

    BLANK = {"clock": nan}

    events: int
    votes: int  # rows in use
    labels: int  # votes that are not gone
    tasks: int  # ever bought; a worker's labels in all of an item's views are one
    skips: int
    clock: float  # the time that the stream has reached
    last_time: float  # of the latest label that had one


class VoteRows(Table):
    """One row for each vote, in order of arrival."""

    cell: Int32
    worker: Int32
    said: Int32  # its place among the ledger's raw labels
    previous: Int32  # the cell's vote before this one, or -1
    earlier: Int32  # the worker's
    time: Float64  # NaN if unknown
    seconds: Float32  # 0 if unknown
    topic: Int32
    gone: Flag  # retracted or erased
    excused: Flag  # no evidence against its worker: a person or a crowd-wide drop set it aside
    guideline: Int32  # the number of the version that it followed; 0 if none was named
    rejected: Flag  # by a reviewer, so it does not count
    outdated: Flag  # its cell has an answer under a later guideline that concerns it


class Cells(Table):
    """One row for each item and view."""

    BLANK = {"newest": -1, "views": 1}

    view: Int32
    sibling: Int32  # the same item's next cell, in a ring
    views: Int32  # the item's cells that have had a vote
    newest: Int32
    arrived: Int32  # votes ever
    labels: Int32  # votes that are not gone


class Voters(Table):
    """One row for each worker."""

    BLANK = {"newest": -1}

    newest: Int32
    arrived: Int32
    labels: Int32
    banned: Flag


class LedgerArrays(NamedTuple):
    """The ledger, as compiled code takes it."""

    tally: Any
    votes: Records
    cells: Records
    voters: Records
    lookup: Records  # rows by cell and worker, as an open hash table; -1 is free


_LONGEST_LEAP_S = 30 * 86_400.0


@compiled_in_place
def find_vote(votes: Records, index: Records, cell: int, worker: int) -> int:
    """Return a worker's row in a cell, gone or not, or -1."""
    return int(index[_slot(votes, index, cell, worker)])


@compiled_in_place
def _slot(votes: Records, index: Records, cell: int, worker: int) -> int:
    mask = len(index) - 1
    slot = ((cell * 2_654_435_761 + worker * 40_503) * 2_246_822_519 >> 16) & mask
    while index[slot] >= 0:
        if votes[index[slot]].cell == cell and votes[index[slot]].worker == worker:
            break
        slot = (slot + 1) & mask
    return slot


@compiled_in_place
def index_votes(votes: Records, index: Records, count: int) -> None:
    """Fill an empty index."""
    for row in range(count):
        index[_slot(votes, index, votes[row].cell, votes[row].worker)] = row


@compiled_in_place
def add_vote(facts: LedgerArrays, label: Any, excused: bool) -> int:
    """Add a worker's first vote in a cell, and return its row."""
    tally, cell, voter = facts.tally, facts.cells[label.cell], facts.voters[label.worker]
    row: int = tally.votes
    vote = facts.votes[row]
    vote.cell, vote.worker, vote.said = label.cell, label.worker, label.said
    vote.time, vote.seconds, vote.topic = label.time, label.seconds, label.topic
    vote.previous, vote.earlier, vote.excused = cell.newest, voter.newest, excused
    vote.guideline, vote.rejected, vote.outdated = label.guideline, label.rejected, label.outdated
    facts.lookup[_slot(facts.votes, facts.lookup, label.cell, label.worker)] = row
    cell.newest = voter.newest = row
    cell.arrived += 1
    cell.labels += 1
    voter.arrived += 1
    voter.labels += 1
    tally.events += 1
    tally.votes += 1
    tally.labels += 1
    tally.tasks += _is_new_task(facts, label.cell, label.worker)
    pass_time(tally, label.time)
    return row


@compiled_in_place
def _is_new_task(facts: LedgerArrays, cell: int, worker: int) -> bool:
    """Say whether the worker has no vote in the item's other views, and count those in use."""
    cells, is_new, sibling = facts.cells, True, facts.cells[cell].sibling
    while sibling != cell:
        if cells[sibling].arrived:
            is_new &= find_vote(facts.votes, facts.lookup, sibling, worker) < 0
            if cells[cell].arrived == 1:
                cells[sibling].views += 1
                cells[cell].views += 1
        sibling = cells[sibling].sibling
    return is_new


@compiled_in_place
def pass_time(tally: Any, time: float) -> None:
    """Move the clock. It takes a leap of over a month, either way, only when two labels agree."""
    if time != time:
        return
    if abs(time - tally.clock) <= _LONGEST_LEAP_S:
        tally.clock = max(tally.clock, time)
    elif tally.clock != tally.clock or abs(time - tally.last_time) <= _LONGEST_LEAP_S:
        tally.clock = time
    tally.last_time = time


@compiled
def cell_rows(votes: Records, newest: int, count: int) -> Ints:
    """Return a cell's last `count` rows, oldest first. It must have that many."""
    rows = np.empty(count, np.intp)
    for place in range(count - 1, -1, -1):
        rows[place], newest = newest, votes[newest].previous
    return rows


@compiled
def worker_rows(votes: Records, newest: int, count: int) -> Ints:
    """Return a worker's last `count` rows, oldest first. They must have that many."""
    rows = np.empty(count, np.intp)
    for place in range(count - 1, -1, -1):
        rows[place], newest = newest, votes[newest].earlier
    return rows
