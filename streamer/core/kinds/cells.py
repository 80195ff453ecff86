"""Many cells' ballots in one table, so that a refit and a ban test can run a kind's live steps."""

from collections.abc import Sequence
from math import nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamer.arrays import Bools, Floats, Ints, Records
from streamer.core.compiled import compiled_in_place
from streamer.core.kinds import live
from streamer.core.kinds.alternatives import Cases
from streamer.core.kinds.ballots import INDEPENDENT, MAX_GROUPS, NEVER, Ballots, group_ballots
from streamer.core.kinds.base import CellVerdict
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.skill import Ballot, slots_of

_GIVEN = ["code", "number", "slot", "share", "source", "counted", "sure"]
_FIELDS = len(CellVerdict._fields)


class CellBallots(NamedTuple):
    """Cell c has `ballots[starts[c] : starts[c + 1]]`, newest first."""

    ballots: Records
    starts: Ints  # (cell + 1,)
    gold: Floats  # (cell,)


def of_window(window: Window) -> CellBallots:
    """Return a window's votes. `row` is a vote's place in it.

    Those of its own that gold or peers can judge are to be judged and learned.
    """
    ends = np.bincount(window.cell).cumsum()
    cells = CellBallots(np.zeros(ends[-1], Ballots.blank.dtype), np.append(0, ends), window.gold)
    answers = slots_of(window.skills)[window.skill], window.code, window.number
    flags = window.is_counted, window.is_judged
    _deal(cells.ballots, ends, window.cell, window.own, answers, window.share, window.source, flags)
    return cells


@compiled_in_place
def _deal(
    ballots: Records,
    ends: Ints,
    cell: Ints,
    own: int,
    answers: tuple[Ints, Ints, Floats],
    share: Floats,
    source: Ints,
    flags: tuple[Bools, Bools],
) -> None:
    """Fill each cell from its end, oldest vote first: a counting sort."""
    (slot, code, number), (counted, judged) = answers, flags
    for age in range(len(cell)):
        vote = (age + own) % len(cell)
        ends[cell[vote]] -= 1
        ballot = ballots[ends[cell[vote]]]
        ballot.row, ballot.slot = vote, slot[vote]
        ballot.code, ballot.number = code[vote], number[vote]
        ballot.share, ballot.source, ballot.counted = share[vote], source[vote], counted[vote]
        ballot.learn = judged[vote] and vote < own
        ballot.sure, ballot.typical = 0.0 if ballot.learn else NEVER, nan


def of_cases(cases: Cases) -> CellBallots:
    """Return a cell for each case. Its first ballot is the one to judge, and does not count."""
    ballots, own = cases.ballots.copy(), cases.ends[:-1]
    ballots["sure"], ballots["learn"], ballots["judged"] = NEVER, False, False
    for name, value in (("counted", False), ("source", INDEPENDENT), ("sure", 0.0)):
        ballots[name][own] = value
    return CellBallots(ballots, cases.ends.astype(np.intp), cases.gold.astype(np.float64))


def of_one_cell(ballots: Sequence[Ballot]) -> CellBallots:
    """Return one cell's ballots, none of which is to be judged."""
    table = np.zeros(len(ballots), Ballots.blank.dtype)
    table[_GIVEN] = [
        (each.code, each.number, each.skill.slot, each.share, each.source, each.counted, NEVER)
        for each in ballots
    ]
    return CellBallots(table, np.array([0, len(table)]), np.array([nan]))


def weigh_cells(model: Any, cells: CellBallots) -> Floats:
    """Run `live.weigh` on each cell, with nothing learned. Return (field, cell) CellVerdicts."""
    verdicts = np.empty((_FIELDS, len(cells.gold)))
    _weigh_each(model, cells, verdicts, np.zeros((MAX_GROUPS, 2), np.intp))
    return verdicts


@live.for_any_model
def _weigh_each(model: Any, cells: CellBallots, verdicts: Floats, scratch: Ints) -> None:
    for cell in range(len(cells.gold)):
        ballots = cells.ballots[cells.starts[cell] : cells.starts[cell + 1]]
        for ballot in ballots:
            ballot.learn = False
        groups, voices, _ = group_ballots(ballots, len(ballots), scratch)
        verdict = live.weigh(model, ballots, len(ballots), groups, voices, cells.gold[cell], True)
        for field in range(_FIELDS):
            verdicts[field, cell] = verdict[field]


def judge_cases(model: Any, cases: Cases) -> Records:
    """Return each case's own ballot, as its gold or its peers judge it."""
    weigh_cells(model, cells := of_cases(cases))
    judged: Records = cells.ballots[cells.starts[:-1]]
    return judged


def fit_of(window: Window, cells: CellBallots, verdicts: Floats) -> Fit:
    """Return what weighing a window's cells has found."""
    judged = np.empty((3, len(cells.ballots)))
    rows = cells.ballots["row"].astype(np.intp)
    for column, name in zip(judged, ("right", "certainty", "typical"), strict=True):
        column[rows] = cells.ballots[name]
    return Fit(*verdicts, *judged[:, : window.own])


def plain_verdicts(values: ArrayLike, confidences: ArrayLike) -> Floats:
    """Return (field, cell) CellVerdicts that have no interval, runner-up or score."""
    return np.array(np.broadcast_arrays(values, confidences, *CellVerdict._field_defaults.values()))
