"""Many cells' ballots in one table, so that a refit and a ban test can run a kind's live steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamer.arrays import Floats, Ints, Records
from streamer.core.kinds.alternatives import Cases
from streamer.core.kinds.ballots import INDEPENDENT, NEVER, Ballots
from streamer.core.kinds.fitting import Window
from streamer.core.kinds.skill import Ballot

_GIVEN = ["code", "number", "slot", "share", "source", "counted", "sure"]


class CellBallots(NamedTuple):
    """Cell c has `ballots[starts[c] : starts[c + 1]]`, newest first. `group` is not set."""

    ballots: Records
    starts: Ints  # (cell + 1,)
    gold: Floats  # (cell,)


def of_window(window: Window) -> CellBallots:
    """Return a window's votes. `row` is a vote's place in it, and `learn` marks the judgeable."""
    count = len(window.cell)
    order = np.lexsort((-np.arange(count), window.cell))
    ballots, own = np.zeros(count, Ballots.blank.dtype), order < window.own
    slots = np.array([skill.slot for skill in window.skills])[window.skill]
    judgeable = (window.peers > 0) | ~np.isnan(window.gold[window.cell])
    columns = {"slot": slots, "code": window.code, "number": window.number, "share": window.share}
    for name, column in (columns | {"source": window.source, "counted": window.is_counted}).items():
        ballots[name] = column[order]
    ballots["row"], ballots["learn"] = order, judgeable[order] & own
    ballots["sure"] = np.where(own, 0.0, NEVER)
    return CellBallots(ballots, np.append(0, np.bincount(window.cell).cumsum()), window.gold)


def table_of(ballots: Sequence[Ballot]) -> Records:
    """Return ballots as rows, none of which is to be judged."""
    table = np.zeros(len(ballots), Ballots.blank.dtype)
    table[_GIVEN] = [
        (each.code, each.number, each.skill.slot, each.share, each.source, each.counted, NEVER)
        for each in ballots
    ]
    return table


def of_cases(cases: Cases) -> CellBallots:
    """Return a cell for each case. Its first ballot is the one to judge, and does not count."""
    ballots, own = cases.ballots.copy(), cases.ends[:-1]
    ballots["sure"], ballots["learn"], ballots["judged"] = NEVER, False, False
    for name, value in (("counted", False), ("source", INDEPENDENT), ("sure", 0.0)):
        ballots[name][own] = value
    return CellBallots(ballots, cases.ends.astype(np.intp), cases.gold.astype(np.float64))


def judged_column(cells: CellBallots, name: str, window: Window) -> Floats:
    """Return a field of the ballots from `of_window`, for the window's own votes in their order."""
    column = np.empty(len(cells.ballots))
    column[cells.ballots["row"]] = cells.ballots[name]
    return column[: window.own]
