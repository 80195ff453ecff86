"""Let rulings choose between ways of weighing the same votes.

Votes alone cannot say whether a rare class is under-called, or which of two camps of workers reads
the task rightly. So each candidate is a direction in which an item's log-odds, of its answer
against its runner-up, may be wrong. A logistic regression on the rulings says how far to go along
each, from a prior that says nowhere, and the items that nobody looked at move too.
"""

from math import nan
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from streamer.arrays import Bools, Floats, Ints, sums
from streamer.core.api.fields import BadEvent
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.view import View
from streamer.core.fit.window import IndexedWindow
from streamer.core.kinds.correlation import HIDDEN_VOTES, discount
from streamer.core.kinds.fitting import Fit
from streamer.core.kinds.logistic import regress
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats

_FIRST_STEP = 10  # rulings

NAMES = ("Trusting one camp of workers more", "Weighing workers alike", "Another mix of classes")

_PRIOR = np.array([0.5, 0.3])  # how far the first two may move a close item, in log-odds
_CLASS_PRIOR = 0.2
_SHARPNESS_PRIOR = 0.5
_TILTED_CLASSES = 20  # the commonest
_CAMP_VOTES = 131_072  # the latest
_CAMP_ROUNDS = 30
_THIN = 10  # votes, under which a worker's camp is mostly noise
_USUAL_CORRELATION = 0.25  # of errors, so that a further vote adds less and less
_NEIGHBOURS = 7  # on each side of a ruling, in the queue's order
_CORRECTIONS_PER_CONFIRMATION = 3
_WHOLE_HEAD, _LEAST_HEAD = 0.8, 8
_LEAST_LEAD = 1e-3
_FINEST = 1e-4  # of a published confidence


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
    top_two = top_two_of(votes, fit.value, second, fit.confidence, also)
    corrects = corrections(ledger, beliefs, found.cells[ruled])
    before = top_two.lead
    if (even := fit.even_confidence) is not None:
        # The published confidence is lower for a rare class, whose answers would all turn first.
        before = lead_of(even, also * (1 - even) / np.maximum(1 - fit.confidence, 1e-300))
    leads = Reweightings(top_two).leads(before, ruled, rulings[ruled].astype(np.intp), corrects)
    turned, both = leads < 0, fit.confidence + also
    published = np.where(turned, -leads, np.maximum(top_two.lead + leads - before, 0))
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


class TopTwo(NamedTuple):
    """Counted votes, and the two answers that lead in each cell."""

    cell: Ints  # (vote,)
    worker: Ints
    code: Ints
    best: Ints  # (cell,)
    second: Ints  # -1 if there is none
    lead: Floats  # log-odds of `best` against `second`


def top_two_of(
    votes: tuple[Ints, Ints, Ints], best: Floats, second: Floats, sure: Floats, also: Floats
) -> TopTwo:
    """Return the TopTwo of (cell, worker, code) votes, from two answers and their confidences."""
    codes = (np.nan_to_num(each, nan=-1).astype(np.intp) for each in (best, second))
    return TopTwo(*votes, next(codes), next(codes), lead_of(sure, also))


def lead_of(sure: Floats, also: Floats) -> Floats:
    """Return the log-odds of an answer against its runner-up, from their confidences."""
    lead: Floats = np.log((np.maximum(sure, also) + _FINEST) / (also + _FINEST))
    return lead


class Reweightings:
    """The directions in which the cells' leads may be wrong."""

    def __init__(self, top_two: TopTwo) -> None:
        cell, worker, code, best, second, lead = self._top_two = top_two
        side = (code == best[cell]) * 1.0 - (code == second[cell])
        self._contested = np.bincount(cell[side < 0], minlength=len(best)) > 0
        close = np.exp(-np.abs(lead)) * (second >= 0)
        self._close = close = close / max(close.sum(), 1e-300)
        each = discount(_USUAL_CORRELATION, np.bincount(cell, minlength=len(best)) + HIDDEN_VOTES)
        camp = np.bincount(cell, side * _camps(top_two)[worker], len(best)) * each
        majority = np.bincount(cell, side, len(best)) * each
        majority -= lead * np.sum(close * majority * lead) / max(np.sum(close * lead**2), 1e-9)
        moves = np.stack([camp, majority], axis=1)
        moves *= _PRIOR / np.sqrt(close @ moves**2 + 1e-9)
        common = np.argsort(-np.bincount(best), kind="stable")[:_TILTED_CLASSES]
        tilts = _CLASS_PRIOR * ((best[:, None] == common) * 1.0 - (second[:, None] == common))
        self._moves: Floats = np.hstack([moves, tilts]) * (second >= 0)[:, None]  # (cell, way)

    def worth(self) -> Floats:
        """Return how much a ruling on each cell would teach about the cells that are close."""
        moves, sure = self._moves, expit(self._top_two.lead)
        doubt = sure * (1 - sure)
        shared = ((moves @ ((moves.T * self._close) @ moves)) * moves).sum(axis=1)
        found: Floats = doubt * shared / (1 + doubt * (moves**2).sum(axis=1))
        return found * self._contested

    def rivals(self) -> Ints:
        """Return for each cell a place in NAMES that plausibly gives the runner-up, or -1."""
        moves = self._moves
        reach = np.stack([np.abs(moves[:, 0]), -moves[:, 1], np.abs(moves[:, 2:]).sum(axis=1)])
        turned = self._contested & (2 * np.sqrt((moves**2).sum(axis=1)) > self._top_two.lead)
        return np.where(turned, reach.argmax(axis=0), -1)

    def leads(self, before: Floats, ruled: Ints, ruling: Ints, corrects: Bools) -> Floats:
        """Move every cell's lead, given rulings and whether each changed the answer then shown.

        A runner-up that nobody gave never takes the lead.
        """
        top_two = self._top_two
        place = np.empty(len(top_two.lead), np.intp)
        place[np.lexsort((-self.worth(), self.rivals() < 0))] = np.arange(len(place))
        won, lost = ruling == top_two.best[ruled], ruling == top_two.second[ruled]
        weight = fairness(place[ruled], corrects) * (won | lost)
        lead = before[ruled]
        # Confidence is cautious on purpose. That its answers hold up must not read as a direction.
        sharper = _SHARPNESS_PRIOR * lead[:, None]
        steps = regress(np.hstack([sharper, self._moves[ruled]]), lead, won, weight)
        sharpness = max(1 + _SHARPNESS_PRIOR * steps[0], 1.0)
        found = before + self._moves @ steps[1:] / sharpness
        least = np.minimum(before, _LEAST_LEAD)
        return np.where(self._contested, found, np.maximum(found, least))


def fairness(place: Ints, corrects: Bools) -> Floats:
    """Return how far each ruling may count, from 0 to 1, given its place in the queue.

    People often send only their corrections, which all count against the answers in force whatever
    their merit. So a correction counts only beside confirmations from the same part of the queue.
    The exception is a head of the queue that is ruled on almost whole: little was passed over.
    """
    order = np.argsort(place, kind="stable")
    wrong, nth = corrects[order], np.arange(len(order))
    low, high = np.maximum(nth - _NEIGHBOURS, 0), np.minimum(nth + _NEIGHBOURS + 1, len(nth))
    so_far = np.append(0, wrong.cumsum())
    corrections = so_far[high] - so_far[low]
    allowed = _CORRECTIONS_PER_CONFIRMATION * (high - low - corrections)
    weight = np.where(wrong, np.minimum(allowed / np.maximum(corrections, 1), 1.0), 1.0)
    whole = np.flatnonzero((nth + 1 >= _WHOLE_HEAD * (place[order] + 1)) & (nth + 1 >= _LEAST_HEAD))
    if len(whole):
        weight[: whole[-1] + 1] = 1.0
    found: Floats = weight[np.argsort(order)]
    return found


def _camps(top_two: TopTwo) -> Floats:
    """Return each worker's side in the main way that workers differ from their items' majorities.

    It is the leading eigenvector of the votes' residuals, found by power iteration.
    """
    workers = int(top_two.worker.max(initial=0)) + 1
    cell, worker, code = (each[-_CAMP_VOTES:] for each in top_two[:3])
    width = int(code.max(initial=0)) + 1
    keys, answer = np.unique(cell * width + code, return_inverse=True)
    home = keys // width  # (answer,) its cell
    share = np.bincount(answer) / np.bincount(cell)[home]
    scale = 1 / np.sqrt(np.bincount(worker, minlength=workers) + _THIN)
    side: Floats = np.cos(1.7 * np.arange(workers))  # any start that follows no pattern
    for _ in range(_CAMP_ROUNDS):
        pull = sums(answer, (side * scale)[worker])
        pull = pull - share * np.bincount(home, pull)[home]
        pull = pull - np.bincount(home, share * pull)[home]
        side = scale * np.bincount(worker, pull[answer], workers)
        side /= max(float(np.sqrt(np.sum(side**2))), 1e-12)
    return side
