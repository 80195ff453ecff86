"""Fit confusion matrices and items' classes together, by expectation and maximisation.

Every fit starts again from the votes, since one that continues from the last locks in the mistakes
made while items had few labels. One that starts from gold is as bad: a single gold item that the
crowd fails makes everyone look inverted. See `overturn` for when that start is believed.

Each vote is weighed by what its worker did on other items, so that no one vouches for themselves.

While fitting, an item's prior is the mix of classes that its workers meet. With one prior for all,
a team whose batch is mostly one class would be taken for a team that always gives that class.
"""

import numpy as np
from msgspec import Struct

from streamer.arrays import Bools, Floats, Ints
from streamer.core.kinds.base import Window
from streamer.core.kinds.classes import overturn
from streamer.core.kinds.classes.calibration import coincidence
from streamer.core.kinds.classes.pattern import Pattern

ITERATIONS = 12
MIX_PRIOR = 5.0  # pseudo-items that say a worker gets the same mix of classes as everyone
_PROVEN_SIGMAS = 2.0
_BEHIND = 1e-3  # in log odds
_CONVERGED = 5e-4  # mean change of an item's probabilities


class Fitted(Struct):
    """The end of a fit."""

    counts: Floats  # (skill, truth, label), with the frozen totals
    leaving: Floats  # the part of the counts from votes that leave the window
    base: Floats  # (truth, label)
    prior: Floats  # (class,)
    evidence: Floats  # (class, cell) log probability, up to a constant
    messages: Floats  # (class, own vote) what each vote added to the evidence
    moments: Floats  # see `calibration.coincidence`


def fit_confusion(window: Window, pattern: Pattern, frozen: Floats, known: Floats) -> Fitted:
    """Fit the window. `known` holds each skill's matrix so far, to weigh the older votes."""
    fitted = _fit(window, pattern, frozen, known, from_gold=False)
    stakes = overturn.stakes(window, fitted.evidence)
    if overturn.is_possible(window, stakes, fitted.evidence):
        other = _fit(window, pattern, frozen, known, from_gold=True)
        if overturn.is_proven(window, stakes, fitted.evidence, other.evidence):
            fitted = other
    _keep_to_votes(window, fitted)
    return fitted


def proven_slips(counts: Floats) -> Bools:
    """Return where a worker is known to give this label, more than the truth: (..., truth, label).

    Only such a bias lets a vote stand for a class that it does not name.
    """
    right = np.diagonal(counts, axis1=-2, axis2=-1)[..., None]
    proven: Bools = counts - right >= _PROVEN_SIGMAS * np.sqrt(counts + right + 1)
    return proven


def _keep_to_votes(window: Window, fitted: Fitted) -> None:
    """Put each class that no vote stands for just behind the best one that a vote does."""
    evidence, standing = fitted.evidence, window.standing
    cell, skill, code = window.cell[standing], window.skill[standing], window.code[standing]
    backed = np.zeros(evidence.shape, dtype=np.bool_)
    backed[code, cell] = True
    vote, truth = np.nonzero(proven_slips(fitted.counts)[skill, :, code])
    backed[truth, cell[vote]] = True
    best = np.where(backed, evidence, -np.inf).max(axis=0)
    np.minimum(evidence, best - _BEHIND, out=evidence, where=~backed & backed.any(axis=0))


def _fit(
    window: Window, pattern: Pattern, frozen: Floats, known: Floats, *, from_gold: bool
) -> Fitted:
    size, skills, own = pattern.size, len(window.skills), window.own
    hints = np.array([(skill.edge_hint, skill.lean_hint) for skill in window.skills])
    older = own + np.flatnonzero(window.standing[own:])
    said = np.log(known[window.skill[older], :, window.code[older]]).T
    fixed = _sums(window.cell[older], said, window.cells)

    cell, skill, standing = window.cell[:own], window.skill[:own], window.standing[:own]
    slot = skill * size + window.code[:own]
    golden = np.flatnonzero(~np.isnan(window.gold))
    gold = np.eye(size)[:, window.gold[golden].astype(np.intp)]
    voters = np.bincount(window.cell[window.standing], minlength=window.cells)
    voted = voters > 0
    # A lone label says nothing of its worker: their items may just be unlike the others.
    judged = (voters[cell] > standing) | ~np.isnan(window.gold[cell])

    def tally(shares: Floats, votes: slice = slice(None)) -> Floats:
        counts = _sums(slot[votes], shares[:, votes], skills * size)
        return counts.reshape(size, skills, size).transpose(1, 0, 2)

    posterior = np.zeros((size, window.cells))
    posterior[:, golden] = gold * from_gold
    shares = posterior.take(cell, axis=1) * judged  # (class, vote)
    counts = frozen + tally(shares)
    local = np.ones((size, 1))
    for _ in range(ITERATIONS):
        base = pattern.base(counts[~window.banned])
        padded = pattern.padded(counts, base, hints)
        messages = padded.transpose(1, 0, 2).reshape(size, -1).take(slot, axis=1) - shares
        messages /= padded.sum(axis=2).T.take(skill, axis=1) - shares
        np.log(np.maximum(messages, 1e-7, out=messages), out=messages)
        messages *= standing
        evidence = _sums(cell, messages, window.cells) + fixed
        before, posterior = posterior, softmax(evidence + np.log(local))
        posterior[:, golden] = gold
        shares = posterior.take(cell, axis=1) * judged
        counts = frozen + tally(shares)
        prior = (posterior @ voted + 5) / (voted.sum() + 5 * size)
        mix = counts.sum(axis=2).T + MIX_PRIOR * prior[:, None]
        mix /= mix.sum(axis=0)
        local = _sums(cell, mix.take(skill, axis=1) * standing, window.cells)
        local += 1e-3 * prior[:, None]  # for cells with no standing vote
        if np.abs(posterior - before).sum(axis=0).mean() < _CONVERGED:
            break
    evidence += np.log(prior)[:, None]
    leaving = tally(shares, slice(window.leaving))
    accuracy = padded.diagonal(axis1=1, axis2=2) / padded.sum(axis=2)
    votes, moments = np.bincount(cell[standing], minlength=window.cells), np.zeros(2)
    for truth in range(size):
        surprise = ((window.code[:own] == truth) - accuracy[:, truth].take(skill)) * standing
        total, squares = _sums(cell, np.array([surprise, surprise**2]), window.cells)
        moments += coincidence(total, squares, votes, posterior[truth])
    return Fitted(counts, leaving, base, prior, evidence, messages, moments)


def softmax(evidence: Floats) -> Floats:
    """Return probabilities from (class, n) log evidence."""
    odds: Floats = np.exp(evidence - evidence.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds


def _sums(index: Ints, values: Floats, length: int) -> Floats:
    return np.array([np.bincount(index, row, length) for row in values], dtype=np.float64)
