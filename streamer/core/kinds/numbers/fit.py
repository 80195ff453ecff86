"""Fit each worker's offset and noise, and the items' values, together.

A label is the item's value, plus the worker's offset, plus noise. A worker's counts are how many
labels, the sum of their errors, and the sum of their expected squared errors. Models are measured
against the people, and move nothing here.
"""

import numpy as np
from msgspec import Struct

from streamer.arrays import Bools, Floats, sums
from streamer.core.kinds.fitting import Window
from streamer.core.kinds.outliers import winsorised

_ITERATIONS = 12
_OFFSET_PRIOR = 12.0  # pseudo-labels that say a worker has no offset
_NOISE_PRIOR = 48.0  # and that their noise is the crowd's
_ANCHORING = 20, 32  # more gold items off one way than the other: from no say in the level, to all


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
