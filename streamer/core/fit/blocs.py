"""At a refit, look for blocs in the view's window, and tie their members together."""

import numpy as np

from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.bloc_search import find_blocs
from streamer.core.fit.view import View
from streamer.core.fit.window import KEPT, IndexedWindow
from streamer.core.kinds.ballots import INDEPENDENT
from streamer.core.kinds.optional import ReducesToClasses
from streamer.core.ledger.table import floats

_FIRST_SEARCH = 100  # labels
_GROWTHS = (1_000, 0.15), (8_000, 0.4), (np.inf, 1.0)  # up to so many labels, between searches
_GROWTH_WHEN_ASKED = 0.1
_LONGEST_WAIT = 2 * KEPT  # labels


def is_search_due(view: View) -> bool:
    """Say whether the refit that is about to start should look for workers who share a source."""
    arrived, last = view.row.arrived, view.findings.searched_at
    growth = next(growth for labels, growth in _GROWTHS if last < labels)
    if arrived < view.row.refit_at:  # something asked for this refit, perhaps the end of a file
        return arrived >= _FIRST_SEARCH and arrived - last >= _GROWTH_WHEN_ASKED * min(last, KEPT)
    return arrived >= _FIRST_SEARCH and arrived - last >= min(growth * last, _LONGEST_WAIT)


def search(beliefs: Beliefs, view: View, gathered: IndexedWindow) -> None:
    """Find a view's blocs afresh, and share out the window's votes by them.

    Models and declared groups are already tied, and are left out.
    """
    sources, window = beliefs.sources, gathered.window
    free = np.isin(window.source, [INDEPENDENT, *sources.named.found])
    ruling = floats(beliefs.truths.ruling, gathered.cells)
    known = np.where(np.isnan(ruling), window.gold, ruling)
    had_some, former, groups = bool(sources.named.found), sources.found_in(view.index), []
    classes = (window.code, known) if view.classes() else None
    if isinstance(view.model, ReducesToClasses):
        classes = view.model.as_classes(window, known)
    if classes:
        votes = window.cell[free], gathered.workers[free], classes[0][free]
        groups = find_blocs(*votes, classes[1], former)
    sources.tie(view.index, groups)
    if had_some or sources.named.found:
        sources.mark_viewpoints({each.index for each in beliefs.views if each.row.subjective})
        shares = sources.shares(window.cell, gathered.workers, window.is_counted, window.cells)
        gathered.shares, window.share, window.source = shares, shares.share, shares.source
        window.peers, window.voices = shares.peers, shares.voices
