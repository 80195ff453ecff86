"""Decide whether gold shows that the crowd as a whole has its classes wrong.

People choose hard items as gold, so a crowd that fails some is usually still right elsewhere. A
crowd that has swapped two classes fails dozens, also those that it is surest of, and one other
reading of its labels puts them all right. Where most of much gold is passed there is no such risk,
and a fit that starts from it need only do as well: it undoes a common lean much further.

Evidence is (class, cell), without the cell's own gold.
"""

import numpy as np

from streamer.arrays import Bools, Floats
from streamer.core.kinds.fitting import Window

_ENOUGH = 20.0  # gold items of ordinary difficulty that the other reading must put right
_FAILED_SHARE = 0.25  # below this the crowd is not wrong as a whole
_UNFAIR_SIGMAS = 3.0


def stakes(window: Window, evidence: Floats) -> Floats:
    """Return what each cell's gold counts for: 0 on the least sure cell, 2 on the surest.

    Gold that is plainly harder than the other items counts only in the surer half.
    """
    voted, tested, stake = window.voices > 0, _tested(window), np.zeros(window.cells)
    if tested.sum() < _ENOUGH / 2:
        return stake
    second, first = np.sort(evidence, axis=0)[-2:]
    lead = (first - second) / np.maximum(window.voices, 1)  # gold is often served many times
    leads = np.sort(lead[voted])
    below, upto = (np.searchsorted(leads, lead[tested], side) for side in ("left", "right"))
    rank = (below + upto) / len(leads)
    if (1 - rank.mean()) * np.sqrt(3 * len(rank)) > _UNFAIR_SIGMAS:
        rank = np.maximum(rank - 1, 0) / max(len(rank) / (2 * _ENOUGH), 1)
    stake[tested] = rank
    return stake


def is_possible(window: Window, stake: Floats, evidence: Floats) -> bool:
    """Say whether the crowd fails enough gold for another reading to be worth fitting."""
    passed, tested = _passed(window, evidence), _tested(window)
    if _is_mostly_passed(passed, tested):
        return bool(window.is_outvoted.sum() >= _FAILED_SHARE * tested.sum())
    return bool(stake @ ~passed >= max(_ENOUGH, _FAILED_SHARE * stake.sum()))


def is_proven(window: Window, stake: Floats, evidence: Floats, other: Floats) -> bool:
    """Say whether the other reading does so much better on gold that it must be believed."""
    passed, tested = _passed(window, evidence), _tested(window)
    gained = (_passed(window, other) * 1.0 - passed) * tested
    if _is_mostly_passed(passed, tested):
        return bool(gained.sum() >= 0)
    return bool(stake @ gained >= _ENOUGH and gained.sum() > _ENOUGH)


def _is_mostly_passed(passed: Bools, tested: Bools) -> bool:
    return bool((passed & tested).sum() >= max(2 * _ENOUGH, 2 * (tested & ~passed).sum()))


def _tested(window: Window) -> Bools:
    tested: Bools = (window.voices > 0) & ~np.isnan(window.gold)
    return tested


def _passed(window: Window, evidence: Floats) -> Bools:
    passed: Bools = evidence.argmax(axis=0) == window.gold
    return passed
