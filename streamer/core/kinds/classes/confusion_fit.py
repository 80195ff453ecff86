"""Fit confusion matrices and items' classes together, by expectation and maximisation.

Every fit starts again from the votes, since one that continues from the last locks in the mistakes
made while items had few labels. One that starts from gold is as bad: a single gold item that the
crowd fails makes everyone look inverted. See `overturn` for when that start is believed.

Each vote is weighed by what its worker did on other items, so that no label confirms itself.

While fitting, an item's prior is the mix of classes that its workers meet. With one prior for all,
a team whose batch is mostly one class would be taken for a team that always gives that class.

Models' votes are no evidence here, so that people are never measured against them.
"""

from math import exp, log
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from streamer.arrays import Floats, sums
from streamer.core.compiled import compiled
from streamer.core.kinds.classes import overturn
from streamer.core.kinds.classes.model import Residuals
from streamer.core.kinds.classes.pattern import Pattern
from streamer.core.kinds.fitting import Window

Index = NDArray[np.uint32]
_LEAST = 1e-7  # chance of any label
_TINY = 1e-200

_ITERATIONS = 12
_MIX_PRIOR = 5.0  # pseudo-items that say a worker gets the same mix of classes as everyone
_CONVERGED = 5e-4  # mean change of an item's probabilities


class VoteArrays(NamedTuple):
    """Some votes, as columns. The compiled steps' tables have one row for each true class."""

    cell: Index
    skill: Index
    slot: Index  # skill * classes + label
    share: Floats  # multiplies the vote's log evidence; 0 if it does not count
    judged: Floats  # 1 if the vote goes into its worker's counts, else 0


@compiled
def chances_of(
    arrays: VoteArrays, padded: Floats, rows: Floats, posterior: Floats, out: Floats
) -> None:
    """Set each vote's chance under each class, with the vote left out of its worker's counts."""
    cell, skill, slot, _, judged = arrays
    for truth in range(len(posterior)):
        said, given, chance, row = padded[truth], rows[truth], posterior[truth], out[truth]
        for vote in range(len(cell)):
            own = chance[cell[vote]] * judged[vote]
            row[vote] = max((said[slot[vote]] - own) / (given[skill[vote]] - own), _LEAST)


@compiled
def expect(arrays: VoteArrays, chances: Floats, prior: Floats, fixed: Floats) -> Floats:
    """Return each cell's class chances, from its prior odds, fixed log evidence and votes.

    Chances are multiplied, which is several times faster than adding their logarithms. A product
    that nears underflow is moved into a logarithm that is kept beside it.
    """
    cell, share = arrays.cell, arrays.share
    odds, logs = prior.copy(), fixed.copy()
    for truth in range(len(odds)):
        product, rest, chance = odds[truth], logs[truth], chances[truth]
        for vote in range(len(cell)):
            at = cell[vote]
            if share[vote] == 1 and product[at] > _TINY:
                product[at] *= chance[vote]
            elif share[vote] > 0:
                rest[at] += share[vote] * log(chance[vote])
    for at in range(odds.shape[1]):
        top, total = logs[0, at], 0.0
        for truth in range(1, len(odds)):
            top = max(top, logs[truth, at])
        for truth in range(len(odds)):
            if logs[truth, at] < top:
                odds[truth, at] *= exp(logs[truth, at] - top)
            total += odds[truth, at]
        scale = 1 / total
        for truth in range(len(odds)):
            odds[truth, at] *= scale
    return odds


@compiled
def add_up(sums: Floats, into: Index, values: Floats, taken: Index, weight: Floats) -> Floats:
    """Add weighted columns of `values` to columns of `sums`, and return it."""
    for truth in range(len(sums)):
        total, value = sums[truth], values[truth]
        for n in range(len(into)):
            total[into[n]] += weight[n] * value[taken[n]]
    return sums


class ConfusionFit(Struct):
    """The end of a fit."""

    counts: Floats  # (skill, truth, label), with the frozen totals
    leaving: Floats  # the part of the counts from votes that leave the window
    base: Floats  # (truth, label)
    prior: Floats  # (class,)
    evidence: Floats  # (class, cell) log probability by the people, up to a constant
    held_out: Floats  # (class, own vote) its log likelihood
    residuals: Residuals
    is_anchored: bool  # it started from gold


def fit_confusion(window: Window, pattern: Pattern, frozen: Floats, known: Floats) -> ConfusionFit:
    """Fit the window. `known` holds each skill's matrix so far, to weigh the older votes."""
    fitted, whole = _fit(window, pattern, frozen, known, from_gold=False), window.with_all_gold()
    stakes = overturn.stakes(whole, fitted.evidence)
    if overturn.is_possible(whole, stakes, fitted.evidence):
        other = _fit(whole, pattern, frozen, known, from_gold=True)
        if overturn.is_proven(whole, stakes, fitted.evidence, other.evidence):
            return other
    return fitted


def _fit(
    window: Window, pattern: Pattern, frozen: Floats, known: Floats, *, from_gold: bool
) -> ConfusionFit:
    size, skills, own, cells = pattern.size, len(window.skills), window.own, window.cells
    hints = np.array([(skill.skill_hint, skill.bias_hint) for skill in window.skills])
    is_peer, typical = window.is_peer, ~window.left_out
    voted = (np.bincount(window.cell[is_peer], minlength=cells) > 0) * 1.0
    indexes = np.array([window.cell, window.skill, window.skill * size + window.code], np.uint32)
    columns: list[Any] = [*indexes, is_peer * window.share, window.is_judged * 1.0]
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
        found = add_up(
            np.zeros((size, skills * size)), votes.slot, posterior, votes.cell, votes.judged
        )
        return np.ascontiguousarray(found.reshape(size, skills, size).transpose(1, 0, 2))

    posterior, local, ones = np.zeros((size, cells)), np.ones((size, cells)), np.ones(size)
    posterior[:, golden] = gold * from_gold
    counts, chances = frozen + tally(arrays), np.empty((size, own))
    for _ in range(_ITERATIONS):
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
        mix = np.einsum("stl->ts", counts, order="C") + _MIX_PRIOR * prior[:, None]
        local[:] = 1e-3 * prior[:, None]  # for cells with no counted vote
        add_up(local, arrays.cell, mix / (ones @ mix), arrays.skill, arrays.share)
    held_out, evidence = np.log(chances, out=chances), fixed + np.log(prior)[:, None]
    add_up(evidence, arrays.cell, held_out, np.arange(own, dtype=np.uint32), arrays.share)
    residuals = _residuals(arrays, np.einsum("stt->ts", padded) / given, posterior)
    return ConfusionFit(
        counts, tally(leaving), base, prior, evidence, held_out, residuals, from_gold
    )


def _residuals(arrays: VoteArrays, accuracy: Floats, posterior: Floats) -> Residuals:
    """Take the (truth, skill) chances of a right label."""
    size, lone = len(accuracy), (arrays.share == 1) * 1.0
    by_slot = (np.eye(size)[:, None, :] - accuracy[:, :, None]).reshape(size, -1)
    total, squares = (
        add_up(np.zeros(posterior.shape), arrays.cell, each, arrays.slot, lone)
        for each in (by_slot, by_slot**2)
    )
    votes = sums(arrays.cell.astype(np.intp), lone, posterior.shape[1])
    return Residuals(posterior, total, squares, votes)


def _by_truth(matrices: Floats) -> Floats:
    """Return (skill, truth, label) as (truth, slot)."""
    return np.ascontiguousarray(matrices.transpose(1, 0, 2)).reshape(matrices.shape[1], -1)


def with_own_mix(likelihood: Floats, prior: Floats, since: int) -> Floats:
    """Return a worker's (case, class) chances, under the mix of classes of those from `since` on.

    Their habits learn that a batch is mostly one class, so the peers must be allowed to.
    """
    mix = prior
    for _ in range(_ITERATIONS):
        truth: Floats = likelihood * mix
        truth /= truth.sum(axis=1, keepdims=True)
        mix = (truth[since:].sum(axis=0) + _MIX_PRIOR * prior) / (len(truth) - since + _MIX_PRIOR)
    return truth
