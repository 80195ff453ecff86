"""Gather the votes that a refit covers: a view's latest, and older ones on the same items."""

import numpy as np
from msgspec import Struct

from streamer.arrays import Ints
from streamer.core.kinds.base import Window
from streamer.core.state import CROWDED, State
from streamer.core.table import GONE, WITHDRAWN, floats, ints, whole
from streamer.core.view import View

KEPT = 131_072  # votes that stay in the window; those before them go into frozen totals


class Gathered(Struct):
    """A window, with the way back to the project's own numbering."""

    window: Window
    rows: Ints  # (vote,)
    cells: Ints  # (cell,)


def gather(state: State, view: View) -> Gathered | None:
    """Return a view's window, and drop the votes that leave it. None if it has no votes."""
    votes = state.votes
    listed = np.array(view.facts.rows, dtype=np.intp)
    excess = max(len(listed) - KEPT, 0)
    del view.facts.rows[:excess]
    kept = whole(votes.flags)[listed] & GONE == 0
    own = listed[kept]
    if not len(own):
        return None
    rows = np.concatenate([own, _older(state, listed, own)])
    cells, cell = np.unique(ints(votes.cell, rows), return_inverse=True)
    indexes, skill = np.unique(ints(votes.skill, rows), return_inverse=True)
    skills = [state.skills[index] for index in indexes.tolist()]
    gold = np.full(len(cells), np.nan)
    if view.truths:
        golden = np.fromiter(view.truths, np.intp)
        place = np.minimum(np.searchsorted(cells, golden), len(cells) - 1)
        inside = cells[place] == golden
        gold[place[inside]] = np.fromiter(view.truths.values(), np.float64)[inside]
    window = Window(
        cell=cell,
        skill=skill,
        code=ints(votes.code, rows),
        number=floats(votes.number, rows),
        standing=whole(votes.flags)[rows] & WITHDRAWN == 0,
        own=len(own),
        leaving=int(kept[:excess].sum()),
        gold=gold,
        skills=skills,
        banned=np.array([state.workers[each.worker].banned for each in skills]),
    )
    return Gathered(window, rows, cells)


def _older(state: State, listed: Ints, own: Ints) -> Ints:
    """Return the frozen votes in the cells of `own`, up to a bound for each cell."""
    previous = ints(state.votes.previous, listed)
    hop = previous[(previous >= 0) & (previous < listed[0])]
    hop = hop[np.isin(ints(state.votes.cell, hop), ints(state.votes.cell, own))]
    found = [hop]
    while len(hop) and len(found) < CROWDED:
        hop = ints(state.votes.previous, hop)
        hop = hop[hop >= 0]
        found.append(hop)
    older = np.concatenate(found)
    kept: Ints = older[whole(state.votes.flags)[older] & GONE == 0]
    return kept
