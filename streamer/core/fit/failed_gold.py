"""Gold that the crowd fails. On every kind of label it has this one treatment.

People choose hard items as gold, so a failure says more of the item than of its workers, who would
otherwise look inverted until other items outnumber it. Failed gold past the share that a fair
sample could have is therefore *set aside*: it stays its item's answer, but teaches the model
nothing and is no evidence against anyone. A model that finds one other reading of the labels, which
puts dozens of them right, takes it all back: see `Fit.is_anchored`.
"""

import numpy as np

from streamer.arrays import Bools, sums
from streamer.core.fit.view import View
from streamer.core.kinds.fitting import Window

_PER_ORDINARY, _PER_PASSED = 0.1, 0.67  # votes on failed gold that are learned from, for each other


def set_aside_failed_gold(view: View, window: Window) -> None:
    """Mark the window's outvoted gold, and take away what is past the fair share."""
    golden, is_peer = ~np.isnan(window.gold), window.is_peer
    if not (on_gold := is_peer & golden[window.cell]).any():
        return
    window.is_outvoted = failed = _outvoted(view, window, on_gold)
    votes = sums(window.cell, is_peer)
    room = votes @ (np.where(golden, _PER_PASSED, _PER_ORDINARY * (window.voices > 1)) * ~failed)
    window.gold = np.where(failed & ((votes * failed).cumsum() > room), np.nan, window.gold)


def _outvoted(view: View, window: Window, on_gold: Bools) -> Bools:
    """Return the gold cells whose commonest answer is wrong, and has more backing than gold."""
    cell, share, cells = window.cell[on_gold], window.share[on_gold], window.cells
    value = (window.number if view.model.by_number else window.code)[on_gold].astype(np.float64)
    values, code = np.unique(value, return_inverse=True)
    keys, answer = np.unique(cell * len(values) + code, return_inverse=True)
    home = keys // len(values)
    middle = (home.searchsorted(home) + home.searchsorted(home, "right")) / 2
    # Of answers that are as common, as all numbers may be, the middle one is written last.
    order = np.lexsort((-np.abs(np.arange(len(keys)) - middle), sums(answer, share)))
    rival = np.full(cells, np.nan)
    rival[home[order]] = values[keys[order] % len(values)]
    for_rival, for_gold = (view.match_all(value, each[cell]) for each in (rival, window.gold))
    is_ahead = sums(cell, share * for_rival, cells) > sums(cell, share * for_gold, cells) + 1e-9
    is_shared = (sums(cell, for_rival, cells) > 1) & (window.voices > 1)
    outvoted: Bools = is_ahead & is_shared & ~view.match_all(rival, window.gold)
    return outvoted
