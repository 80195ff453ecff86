"""The confidence in an item that rests on one person's word, and when that word is enough.

A model weighs votes against each other, and is cautious about one that stands alone. Where random
checks or second labels show how often such labels are right, the engine uses that instead:

    logit(confidence) = logit(the worker's accuracy) + lift(the class given)

The accuracy is the mean of a Beta posterior whose prior is fitted to the crowd by moments. The lift
is how much more often that class is right than the accuracies of those who give it predict.
"""

from math import exp, log
from typing import Any

import numpy as np

from streamer.arrays import Floats, Ints, sums
from streamer.core.compiled import compiled_in_place
from streamer.core.evidence.betting import EvidenceArrays
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.tables import LIFTED_CLASSES, BeliefArrays
from streamer.core.fit.view import View
from streamer.core.fit.window import IndexedWindow
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.fitting import Fit
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, ints, whole
from streamer.core.ledger.votes import LedgerArrays

_LEAST_JUDGED = 20  # labels in the view, by checks or with `overlap_share` by anything
_PRIOR_LABELS = 2.0, 50.0  # the fewest and the most that the crowd's prior may count for
_PROVEN = 5.0  # summed weight of a worker's judgements
# A label is in doubt past the policy's risk, 1 - confidence. That is scaled up for a crowd that
# errs more often than this, so by default to twice the crowd's rate.
_USUAL_RISK = 0.04
_SUSPECTED = 3.0  # an e-value that puts a worker in doubt
_LIFT_VARIANCE = 0.01, 0.5  # the least and the most in the normal prior on a lift
_FEW_VOTES = 4
_GOLDEN = 0.6180339887498949


@compiled_in_place
def weigh_single(
    facts: LedgerArrays,
    beliefs: BeliefArrays,
    evidence: EvidenceArrays,
    view: Any,
    cell: int,
    value: float,
    confidence: float,
) -> float:
    """Return a cell's confidence, given its model's, and note whether its label suffices."""
    truth = beliefs.truths[cell]
    truth.suffices = False
    if not view.prior_right or facts.cells[cell].labels > _FEW_VOTES:
        return confidence
    usual = view.prior_right / (view.prior_right + view.prior_wrong)
    enough = 1 - max(1 - usual, _USUAL_RISK) * (1 - view.stop_confidence) / _USUAL_RISK
    people = others = 0
    said, best, is_proven, row = -1, 0.0, False, facts.cells[cell].newest
    while row >= 0:
        vote, judgement = facts.votes[row], beliefs.judgements[row]
        row = vote.previous
        if vote.gone or vote.outdated or vote.rejected or facts.voters[vote.worker].banned:
            continue
        differs = view.has_classes and value != judgement.code and value != judgement.number
        if differs or (said >= 0 and vote.said != said):
            return confidence
        said = vote.said
        if beliefs.by_worker[vote.worker].source == MODELS:
            others += 1
            continue
        score = beliefs.scores[judgement.skill]
        right, wrong = max(score.right, 0.0), max(score.wrong, 0.0)
        odds = log((right + view.prior_right) / (wrong + view.prior_wrong))
        if view.has_classes and judgement.code < LIFTED_CLASSES:
            odds += view.class_lift[judgement.code]
        chance, people = 1 / (1 + exp(-odds)), people + 1
        best = max(best, chance)
        is_clear = evidence.e_values[vote.worker].wealth < _SUSPECTED
        is_proven |= is_clear and right + wrong >= _PROVEN and chance >= enough
    if is_proven and view.overlap_share >= 0:
        truth.suffices = people > 1 or _lot(facts, cell) >= view.overlap_drawn
    return best if people == 1 and not others else max(best, confidence)


@compiled_in_place
def _lot(facts: LedgerArrays, cell: int) -> float:
    """Return a number that spreads items evenly from 0 to 1, and that an item's views share."""
    first, sibling = cell, facts.cells[cell].sibling
    while sibling != cell:
        first, sibling = min(first, sibling), facts.cells[sibling].sibling
    return first * _GOLDEN % 1.0


@compiled_in_place
def _weigh_each(
    facts: LedgerArrays,
    beliefs: BeliefArrays,
    evidence: EvidenceArrays,
    view: Any,
    cells: Ints,
    found: Floats,
) -> None:
    """Take each cell's value and confidence in `found`; give its confidence and lot there."""
    for at, cell in enumerate(cells):
        found[1, at] = weigh_single(
            facts, beliefs, evidence, view, cell, found[0, at], found[1, at]
        )
        found[0, at] = _lot(facts, cell)


def refit_singles(
    ledger: Ledger,
    beliefs: Beliefs,
    evidence: EvidenceArrays,
    view: View,
    gathered: IndexedWindow,
    fit: Fit,
) -> None:
    """Fit the prior and the lifts to a view's judged votes, and apply them to its fit."""
    row, cells, rows = view.row, gathered.cells, gathered.rows[: gathered.window.own]
    was_on, row.prior_right = row.prior_right, 0.0
    if row.overlap_share >= 0 or ledger.register.rulings or ledger.register.rejections:
        _fit_prior(ledger, beliefs, view, rows[~gathered.window.is_model[: len(rows)]])
    if not (was_on or row.prior_right):
        return
    row.overlap_drawn, found = 0.0, np.array([fit.value, fit.confidence])
    _weigh_each(ledger.arrays(), beliefs.arrays(), evidence, row.record, cells, found)
    lot, confidence = found
    fit.runner_up_confidence *= (1 - confidence) / np.maximum(1 - fit.confidence, 1e-9)
    fit.confidence = confidence
    # Draw as many items for a second label as the share lacks, and new ones at the share itself.
    suffices, is_single = whole(beliefs.truths.suffices), gathered.shares.voices < 2
    is_single |= np.bincount(gathered.window.cell, ~gathered.window.is_model) < 2
    lacking = round(row.overlap_share * suffices[cells].sum() - suffices[cells[~is_single]].sum())
    waiting = np.flatnonzero(suffices[cells] & is_single & (lot < row.overlap_share))
    suffices[cells[waiting[np.argsort(lot[waiting], kind="stable")[: max(lacking, 0)]]]] = False
    row.overlap_drawn = max(row.overlap_share, 0.0)


def _fit_prior(ledger: Ledger, beliefs: Beliefs, view: View, rows: Ints) -> None:
    row, table = view.row, beliefs.judgements
    rows = rows[whole(table.weight)[rows] > 0]
    rows = rows[~whole(ledger.voters.banned)[ints(ledger.votes.worker, rows)]]
    is_check = (
        whole(table.on_gold)[rows] & ~whole(beliefs.truths.has_gold)[ints(ledger.votes.cell, rows)]
    )
    if (len(rows) if row.overlap_share >= 0 else is_check.sum()) < _LEAST_JUDGED:
        return
    weight, right = floats(table.weight, rows), floats(table.right, rows)
    skill = np.unique(ints(table.skill, rows), return_inverse=True)[1]
    labels, hits = sums(skill, weight), sums(skill, weight * right)
    mean = (hits.sum() + 1) / (labels.sum() + 2)
    # The one-way ANOVA estimate of the share of the variance that lies between workers.
    between = np.sum((hits - mean * labels) ** 2 / labels) / (mean * (1 - mean))
    room = labels.sum() - np.sum(labels**2) / labels.sum() - (len(labels) - 1)
    correlation = (between - (len(labels) - 1)) / room if room > 0 else 1.0
    strength = float(np.clip(1 / max(correlation, 1e-3) - 1, *_PRIOR_LABELS))
    row.prior_right, row.prior_wrong = mean * strength, (1 - mean) * strength
    row.has_classes = bool(view.classes())
    if row.has_classes:
        # One Newton step from no lift, with each vote left out of its worker's accuracy.
        expected = (hits[skill] - weight * right + row.prior_right) / (
            labels[skill] - weight + strength
        )
        code, size = ints(table.code, rows), LIFTED_CLASSES
        slope = sums(code, weight * (right - expected), size)[:size]
        curve = sums(code, weight * expected * (1 - expected), size)[:size]
        variance = np.sum(slope**2 - curve) / max(np.sum(curve**2), 1e-9)  # of the true lifts
        row.class_lift[:] = slope / (curve + 1 / np.clip(variance, *_LIFT_VARIANCE))
