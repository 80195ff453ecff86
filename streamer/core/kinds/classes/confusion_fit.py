"""Fit confusion matrices and items' classes together, by expectation and maximisation.

Every fit starts again from the votes, since one that continues from the last locks in the mistakes
made while items had few labels. One that starts from gold is as bad: a single gold item that the
crowd fails makes everyone look inverted. See `overturn` for when that start is believed.

Each vote is weighed by what its worker did on other items, so that no label confirms itself.

While fitting, an item's prior is the mix of classes that its workers meet. With one prior for all,
a team whose batch is mostly one class would be taken for a team that always gives that class.

Models' votes join the evidence only at the end, so that people are never measured against them.
"""

from typing import Any

import numpy as np
from msgspec import Struct

from streamer.arrays import Bools, Floats
from streamer.core.kinds.classes import overturn
from streamer.core.kinds.classes.confusion_steps import (
    VoteArrays,
    add_up,
    chances_of,
    expect,
    surprises,
)
from streamer.core.kinds.classes.pattern import Pattern
from streamer.core.kinds.fitting import Window

ITERATIONS = 12
MIX_PRIOR = 5.0  # pseudo-items that say a worker gets the same mix of classes as everyone
_PROVEN_SIGMAS = 2.0
_BEHIND = 1e-3  # in log odds
_CONVERGED = 5e-4  # mean change of an item's probabilities


class ConfusionFit(Struct):
    """The end of a fit."""

    counts: Floats  # (skill, truth, label), with the frozen totals
    leaving: Floats  # the part of the counts from votes that leave the window
    base: Floats  # (truth, label)
    prior: Floats  # (class,)
    evidence: Floats  # (class, cell) log probability, up to a constant
    by_models: Floats | None  # what their votes add to it
    messages: Floats  # (class, own vote) what each vote added to the evidence
    moments: Floats  # see `calibration.coincidence`
    set_aside: Bools | None = None  # as in a Fit


def fit_confusion(window: Window, pattern: Pattern, frozen: Floats, known: Floats) -> ConfusionFit:
    """Fit the window. `known` holds each skill's matrix so far, to weigh the older votes."""
    aside = overturn.set_aside(window, pattern.size)
    fitted = _fit(window.without_gold(aside), pattern, frozen, known, from_gold=False)
    fitted.set_aside = aside
    stakes = overturn.stakes(window, fitted.evidence)
    if overturn.is_possible(window, stakes, fitted.evidence):
        other = _fit(window, pattern, frozen, known, from_gold=True)
        if overturn.is_proven(window, stakes, fitted.evidence, other.evidence):
            fitted = other
    _keep_to_votes(window, fitted.counts, fitted.evidence)
    return fitted


def with_models(window: Window, fitted: ConfusionFit) -> Floats:
    """Return the evidence of all votes. Models choose among people's answers, and add none."""
    if fitted.by_models is None:
        return fitted.evidence
    evidence = fitted.evidence + fitted.by_models
    _keep_to_votes(window, fitted.counts, evidence)
    return evidence


def proven_slips(counts: Floats) -> Bools:
    """Return where a worker is known to give this label, more than the truth: (..., truth, label).

    Only such a bias lets a vote stand for a class that it does not name.
    """
    right = np.diagonal(counts, axis1=-2, axis2=-1)[..., None]
    proven: Bools = counts - right >= _PROVEN_SIGMAS * np.sqrt(counts + right + 1)
    return proven


def _keep_to_votes(window: Window, counts: Floats, evidence: Floats) -> None:
    """Put each class that no vote stands for just behind the best one that a vote does."""
    standing = window.is_peer
    cell, skill, code = window.cell[standing], window.skill[standing], window.code[standing]
    backed = np.zeros(evidence.shape, dtype=np.bool_)
    backed[code, cell] = True
    slips = proven_slips(counts)
    biased = np.flatnonzero(np.asarray(slips.any(axis=1))[skill, code])
    vote, truth = np.nonzero(slips[skill[biased], :, code[biased]])
    backed[truth, cell[biased[vote]]] = True
    best = np.where(backed, evidence, -np.inf).max(axis=0)
    np.minimum(evidence, best - _BEHIND, out=evidence, where=~backed & backed.any(axis=0))


def _fit(
    window: Window, pattern: Pattern, frozen: Floats, known: Floats, *, from_gold: bool
) -> ConfusionFit:
    size, skills, own, cells = pattern.size, len(window.skills), window.own, window.cells
    hints = np.array([(skill.skill_hint, skill.bias_hint) for skill in window.skills])
    is_peer, typical = window.is_peer, ~window.left_out
    voted = (np.bincount(window.cell[is_peer], minlength=cells) > 0) * 1.0
    # A lone label says nothing of its worker: their items may just be unlike the others.
    judged = (window.peers > 0) | ~np.isnan(window.gold[window.cell])
    indexes = np.array([window.cell, window.skill, window.skill * size + window.code], np.uint32)
    columns: list[Any] = [*indexes, is_peer * window.share, judged * 1.0]
    arrays, older, leaving = (
        VoteArrays(*(column[part] for column in columns))
        for part in (slice(own), slice(own, None), slice(window.leaving))
    )
    fixed = np.zeros((size, cells))
    if len(older.cell):
        add_up(fixed, older.cell, np.log(_by_truth(known)), older.slot, older.share)
    golden = np.flatnonzero(~np.isnan(window.gold))
    gold = np.eye(size)[:, window.gold[golden].astype(np.intp)]

    def tally(votes: VoteArrays) -> Floats:
        sums = add_up(
            np.zeros((size, skills * size)), votes.slot, posterior, votes.cell, votes.judged
        )
        return np.ascontiguousarray(sums.reshape(size, skills, size).transpose(1, 0, 2))

    posterior, local, ones = np.zeros((size, cells)), np.ones((size, cells)), np.ones(size)
    posterior[:, golden] = gold * from_gold
    counts, chances = frozen + tally(arrays), np.empty((size, own))
    for _ in range(ITERATIONS):
        base = pattern.base(counts[typical])
        padded = pattern.padded(counts, base, hints)
        given = np.einsum("stl->ts", padded, order="C")
        chances_of(arrays, _by_truth(padded), given, posterior, chances)
        before, posterior = posterior, expect(arrays, chances, local, fixed)
        posterior[:, golden] = gold
        counts = frozen + tally(arrays)
        prior = (posterior @ voted + 5) / (voted.sum() + 5 * size)
        before -= posterior
        if np.abs(before, out=before).sum() < _CONVERGED * cells:
            break
        mix = np.einsum("stl->ts", counts, order="C") + MIX_PRIOR * prior[:, None]
        local[:] = 1e-3 * prior[:, None]  # for cells with no standing vote
        add_up(local, arrays.cell, mix / (ones @ mix), arrays.skill, arrays.share)
    messages = np.log(chances, out=chances)
    evidence, each = fixed + np.log(prior)[:, None], np.arange(own, dtype=np.uint32)
    by_models = None
    if (late := window.is_counted * window.is_model * window.share).any():
        by_models = add_up(np.zeros((size, cells)), arrays.cell, messages, each, late[:own])
        add_up(by_models, older.cell, np.log(_by_truth(known)), older.slot, late[own:])
    messages *= arrays.share
    add_up(evidence, arrays.cell, messages, each, np.ones(own))
    moments = surprises(arrays, np.einsum("stt->ts", padded) / given, posterior)
    return ConfusionFit(counts, tally(leaving), base, prior, evidence, by_models, messages, moments)


def _by_truth(matrices: Floats) -> Floats:
    """Return (skill, truth, label) as (truth, slot)."""
    return np.ascontiguousarray(matrices.transpose(1, 0, 2)).reshape(matrices.shape[1], -1)


def softmax(evidence: Floats) -> Floats:
    """Return probabilities from (class, n) log evidence."""
    odds: Floats = evidence - evidence.max(axis=0)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return odds
