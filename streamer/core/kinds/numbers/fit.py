"""Fit each worker's offset and noise, and the items' values, together.

A label is the item's value, plus the worker's offset, plus noise. A worker's counts are how many
labels, the sum of their errors, and the sum of their expected squared errors. Models are measured
against the people, and move nothing here.

The workers' own noise shrinks with more labels. Two things widen an item's interval: labels that
scatter more than its workers' usually do, and an error that the whole crowd shares, which only
known answers show.
"""

from math import inf

import numpy as np
from msgspec import Struct
from scipy import special

from streamer.arrays import Bools, Floats, Ints, sums
from streamer.core.kinds.fitting import Window
from streamer.core.kinds.outliers import winsorised

_ITERATIONS = 12
_OFFSET_PRIOR = 12.0  # pseudo-labels that say a worker has no offset
_NOISE_PRIOR = 48.0  # and that their noise is the crowd's
_ANCHORING = 20, 32  # more gold items off one way than the other: from no say in the level, to all


_NO_ERROR = 2.0  # known answers that say the crowd shares no error
_LEVEL_ERROR = 1.57  # the variance of a median, over that of a mean
_PILE = 3  # items with a label at the lowest or highest number, which is then an end


class GaussianFit(Struct):
    """The end of a fit."""

    counts: Floats  # (3, skill), with the frozen totals
    leaving: Floats  # the part of the counts from votes that leave the window
    noise: float  # a typical worker's standard deviation
    offset: Floats  # (skill,)
    precision: Floats
    weight: Floats  # (cell,) the people's summed precision
    total: Floats  # summed precision times corrected label
    is_anchored: bool  # as in a Fit


def estimates(counts: Floats, noise: float, hints: Floats) -> tuple[Floats, Floats]:
    """Return the shrunk offset and precision of workers with (3, n) counts and (2, n) hints."""
    labels, errors, squares = counts
    mean = errors / np.maximum(labels, 1)
    scatter = np.maximum(squares - errors * mean, 0)
    usual = noise**2 * np.exp(-hints[0])
    # An offset that the labels show beyond doubt is taken whole, however few they are.
    doubt = (scatter + 2 * usual) / (labels + 1)
    prior = _OFFSET_PRIOR / (1 + (labels * mean**2 / doubt / 12) ** 2)
    offset = (errors + prior * hints[1] * noise) / (labels + prior)
    scatter = scatter + labels * (mean - offset) ** 2
    precision = (labels + _NOISE_PRIOR) / (scatter + _NOISE_PRIOR * usual)
    return offset, precision


def fit_numbers(window: Window, frozen: Floats, floor: float, reach: float) -> GaussianFit:
    """Fit the window. No noise is taken to be under `floor`, and no error over `reach`."""
    cell, skill, label, own = window.cell, window.skill, window.number, window.own
    skills, is_peer = len(window.skills), window.is_peer
    hints = np.array([(each.skill_hint, each.bias_hint) for each in window.skills]).T
    noise, typical = _first_noise(window, is_peer, floor), ~window.left_out
    trust, gold = _trust_in_gold(window), window.all_gold[cell]
    anchors = np.flatnonzero(~np.isnan(gold) & is_peer)
    golden = ~np.isnan(gold if trust == 1 else window.gold[cell])
    judged = golden | ((np.bincount(cell, is_peer)[cell] > is_peer) & (window.peers > 0))

    def tally(error: Floats, doubt: Floats, votes: int) -> Floats:
        parts = (judged, judged * error, judged * (error**2 + doubt))
        return np.array([np.bincount(skill[:votes], part[:votes], skills) for part in parts])

    def pool(offset: Floats, precision: Floats) -> tuple[Floats, Floats]:
        weights = precision[skill] * is_peer * window.share
        return sums(cell, weights), sums(cell, weights * (label - offset[skill]))

    offset, precision = np.zeros(skills), np.full(skills, noise**-2)
    for _ in range(_ITERATIONS):
        weight, total = pool(offset, precision)
        doubt = (
            np.where(golden, 0, 1 / np.maximum(weight, 1e-300)[cell]) * judged * ~window.is_model
        )
        value = (total / np.maximum(weight, 1e-300))[cell]
        error = (label - np.where(golden, gold, value)).clip(-reach, reach)
        # Peers fix offsets only relative to each other. Gold sets the level; without it, the
        # middle worker is taken to be right.
        counts = frozen + tally(error, doubt, own)
        active = typical & (counts[0] > 0)
        if active.any():
            level = _median(counts[1, active] / counts[0, active], np.sqrt(counts[0, active]))
            level *= counts[0, active].mean() / (counts[0, active].mean() + _OFFSET_PRIOR)
            if trust:
                level += trust * (np.median((gold - value)[anchors]) - level)
            error = error - level * ~golden
            counts = frozen + tally(error, doubt, own)
            labels, errors, squares = counts[:, active]
            scatter = (np.maximum(squares - errors**2 / labels, 0) + noise**2) / labels
            noise = max(float(np.sqrt(_median(scatter, labels))), floor)
        offset, precision = estimates(counts, noise, hints)
    leaving = tally(error, doubt, window.leaving)
    return GaussianFit(
        counts, leaving, noise, offset, precision, *pool(offset, precision), trust == 1
    )


def _trust_in_gold(window: Window) -> float:
    """Return how far gold sets the crowd's level: it takes dozens that are missed the same way."""
    is_peer = window.is_peer
    votes = sums(window.cell, is_peer)
    mean = sums(window.cell, is_peer * window.number) / np.maximum(votes, 1)
    gap = np.nan_to_num(window.all_gold - mean) * (votes > 0)
    return float(np.interp(abs(np.sign(gap).sum()), _ANCHORING, (0, 1)))


def _first_noise(window: Window, is_peer: Bools, floor: float) -> float:
    cell, label = window.cell[is_peer], window.number[is_peer]
    size = np.bincount(cell)
    freedom = len(cell) - np.count_nonzero(size)
    if not freedom:
        return max(float(winsorised(window.number[~window.is_model]).std()) / 2, floor)
    gaps = label - np.bincount(cell, label)[cell] / size[cell]
    return max(float(np.sqrt((gaps**2).sum() / freedom)), floor)


def _median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values, kind="stable")
    below = np.cumsum(weights[order]) - weights[order] / 2
    return float(np.interp(weights.sum() / 2, below, values[order]))


def unevenness(scatter: Floats, labels: Floats) -> float:
    """Return how much more the items' scatters vary than chi-squares do; 0 if not at all."""
    scatter, freedom = scatter[labels > 1], labels[labels > 1] - 1
    if not scatter.any():
        return 0.0
    scatter = scatter * freedom.sum() / scatter.sum()
    return max(float((scatter**2).sum() / (freedom * (freedom + 2)).sum() - 1) / 2, 0.0)


def shared_error(excess: Floats, gold: Bools) -> tuple[float, float]:
    """Return the variance of the whole crowd's error, and half of its 95% interval.

    `excess` is each known answer's squared gap less its own variance.
    Experts may send only their corrections, so rulings widen the interval and do no more.
    """
    known, spent = max(len(excess), 1), int(gold.any())  # gold has already set the crowd's level
    variance = max(excess.sum(), 0) / max(known - spent, 1) * (1 + spent * _LEVEL_ERROR / known)
    wider = special.stdtrit(known + _NO_ERROR, 0.975)  # a few answers may have been lucky
    shared = max(excess[gold].sum(), 0) / (gold.sum() + _NO_ERROR)
    return float(shared), float(wider * variance**0.5)


def ends_of(cell: Ints, number: Floats, known: Floats) -> tuple[float, float]:
    """Return the ends of the scale: where labels pile up, or 0 if nothing is negative."""
    both = np.concatenate([number, known[~np.isnan(known)]])
    least, most = (
        float(end) if len(np.unique(cell[number == end])) >= _PILE else beyond
        for end, beyond in ((both.min(), -inf), (both.max(), inf))
    )
    return max(least, 0.0) if both.min() >= 0 else least, most
