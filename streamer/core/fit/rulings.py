"""Move a refit's answers as far as the view's rulings say."""

from math import nan

import numpy as np
from scipy.special import expit

from streamer.arrays import Bools, Ints
from streamer.core.api.fields import BadEvent
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.candidates import Candidates, contest_of, lead_of
from streamer.core.fit.view import View
from streamer.core.fit.window import IndexedWindow
from streamer.core.kinds.fitting import Fit
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats

_FIRST_STEP = 10  # rulings


def is_refit_due(rulings: int) -> bool:
    """Say whether a project with this many rulings should learn from them now.

    >>> [count for count in range(1, 200) if is_refit_due(count)]
    [10, 20, 30, 40, 50, 60, 70, 80, 100, 120, 140, 160]
    """
    return rulings % (_FIRST_STEP << (rulings // (8 * _FIRST_STEP)).bit_length()) == 0


def apply_rulings(
    ledger: Ledger, beliefs: Beliefs, view: View, found: IndexedWindow, fit: Fit
) -> None:
    """Shift confidence between each cell's answer and its runner-up, which may change places."""
    second, also = fit.runner_up, fit.runner_up_confidence
    if not ledger.register.rulings or not view.classes() or np.isnan(second).all():
        return
    rulings = floats(beliefs.truths.ruling, found.cells)
    ruled, window = np.flatnonzero(~np.isnan(rulings)), found.window
    if not len(ruled) or not window.is_counted.any():
        return
    votes = (
        window.cell[window.is_counted],
        found.workers[window.is_counted],
        window.code[window.is_counted],
    )
    contest = contest_of(votes, fit.value, second, fit.confidence, also)
    corrects = corrections(ledger, beliefs, found.cells[ruled])
    before = contest.lead
    if (even := fit.even_confidence) is not None:
        # The published confidence is lower for a rare class, whose answers would all turn first.
        before = lead_of(even, also * (1 - even) / np.maximum(1 - fit.confidence, 1e-300))
    leads = Candidates(contest).leads(before, ruled, rulings[ruled].astype(np.intp), corrects)
    turned, both = leads < 0, fit.confidence + also
    published = np.where(turned, -leads, np.maximum(contest.lead + leads - before, 0))
    fit.confidence = np.where(leads != before, both * expit(published), fit.confidence)
    fit.runner_up_confidence = both - fit.confidence
    fit.value[turned], second[turned] = second[turned], fit.value[turned]


def value_before(beliefs: Beliefs, cell: int, before: str) -> float:
    """Return the value of a ruled cell's earlier answer; NaN if the policy no longer allows it."""
    try:
        return beliefs.known_value(cell, before)
    except BadEvent:
        return nan


def corrections(ledger: Ledger, beliefs: Beliefs, cells: Ints) -> Bools:
    """Return for each ruled cell whether its ruling changed the answer that the expert saw."""
    shown = ((cell, ledger.register.rulings[cell].before) for cell in cells.tolist())
    return np.array(
        [
            before is not None
            and value_before(beliefs, cell, before) != beliefs.truths.ruling[cell]
            for cell, before in shown
        ],
        np.bool_,
    )
