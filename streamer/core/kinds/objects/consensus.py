"""Choose each cell's objects, and say how sure each of them is, and the whole answer."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.special import expit, logit, pdtr

from streamer.arrays import Bools, Floats, sums
from streamer.core.kinds.base import RIGHT
from streamer.core.kinds.objects.layout import Layout
from streamer.core.kinds.objects.outlines import Outlines
from streamer.core.kinds.objects.presence import Presence

# Tags are judged one by one. Outlines are judged by F1, which an object raises if its chance is
# over half of that F1.
_KEPT_FROM = {"tags": 0.5, "spans": 0.4, "boxes": 0.4}
HEAT = {"tags": 0.03, "spans": 0.1, "boxes": 0.1}  # how far each further vote repeats the others
_DENSITY_PRIOR = 2.0  # objects
_GOLD_PRIOR = np.array([4.0, 20.0])  # precision of the prior on a calibration's shift and slope


class Calibration(Struct, frozen=True):
    """What gold has shown of the model's chances."""

    shift: float = 0.0  # of an object's log odds
    slope: float = 1.0
    unseen: float = 1.0  # objects that nobody marked, over those expected


class Chosen(NamedTuple):
    """The consensus of every cell of a layout."""

    kept: Bools  # (cluster,)
    raw: Floats  # log odds that the object is real and rightly outlined, before calibration
    chance: Floats
    unseen: Floats  # (cell,) objects that nobody marked, before calibration
    confidence: Floats


def choose(
    layout: Layout,
    presence: Presence,
    outlines: Outlines,
    scale: str,
    least: Floats | float,
    unseen: Floats,
    calibration: Calibration,
) -> Chosen:
    """Return the consensus. `least` is from `borderline`, and `unseen` from `unseen_objects`."""
    home, cells, marked = layout.home, layout.cells, layout.finders > 0
    cooled = presence.log_odds / (1 + HEAT[scale] * np.maximum(layout.voters - 1, 0))[home]
    real = np.maximum(expit(cooled), least) * marked
    raw = logit(np.clip(real * outlines.chance, 1e-6, 1 - 1e-6))
    chance = expit(calibration.shift + calibration.slope * raw) * marked
    kept = (presence.chance > _KEPT_FROM[scale]) | (chance > 0.5)
    if scale == "spans":
        _drop_rivals(layout, outlines.edges, presence.log_odds, kept)
    wrong = np.where(kept, 1 - chance, chance)
    missing = unseen * calibration.unseen
    flawless = np.exp(sums(home, np.log1p(-np.minimum(wrong, 1 - 1e-9)), cells) - missing)
    allowed = np.floor(sums(home, kept, cells) * 2 * (1 - RIGHT) + 1e-9)
    errors = sums(home, wrong, cells) + missing
    confidence = np.where(allowed > 0, pdtr(allowed, errors), flawless)
    return Chosen(kept, raw, chance, unseen, confidence)


def unseen_objects(blind: Floats, seen: Floats, density: float) -> Floats:
    """Return how many objects are expected to have escaped every vote.

    `blind` is the chance that one would, `seen` how many did not, and `density` the mean number.
    """
    found: Floats = blind * (seen + _DENSITY_PRIOR) / (1 - blind + _DENSITY_PRIOR / density)
    return found


def calibrate(layout: Layout, chosen: Chosen, right: Bools) -> Calibration:
    """Fit a logistic curve to whether the objects on gold cells were `right`, as (cluster,)."""
    tested = layout.has_gold & (layout.voters > 0)
    used = tested[layout.home] & (layout.finders > 0)
    if not tested.any():
        return Calibration()
    # Objects in one item share its difficulty, so a full one counts for less than their number.
    weight = sums(layout.home, used, layout.cells)[layout.home[used]] ** -0.5
    design, start = np.stack([np.ones(len(weight)), chosen.raw[used]], axis=1), np.array([0, 1.0])
    curve, bound = start, design.T @ (design * weight[:, None]) / 4 + np.diag(_GOLD_PRIOR)
    for _ in range(60):  # a bound on the curvature, unlike the curvature, never overshoots
        slope = design.T @ (weight * (right[used] - expit(design @ curve)))
        curve = curve + np.linalg.solve(bound, slope - _GOLD_PRIOR * (curve - start))
    escaped = (tested[layout.home] & layout.in_gold & (layout.finders == 0)).sum()
    unseen = (escaped + 3) / (chosen.unseen[tested].sum() + 3)
    return Calibration(float(curve[0]), max(float(curve[1]), 0.1), float(unseen))


def _drop_rivals(layout: Layout, edges: Floats, log_odds: Floats, kept: Bools) -> None:
    """Of spans that overlap keep the likeliest, unless some vote on the item has nested spans."""
    order = np.flatnonzero(kept)
    order = order[np.lexsort((edges[order, 0], layout.home[order]))]
    home = layout.home[order]
    clash = (home[1:] == home[:-1]) & (edges[order[1:], 0] < edges[order[:-1], 2])
    if not clash.any():
        return
    vote = layout.vote  # a label's spans are sorted
    nested = (vote[1:] == vote[:-1]) & (layout.edges[1:, 0] < layout.edges[:-1, 2])
    nested &= layout.weight[vote[1:]] > 0
    for cell in np.setdiff1d(home[1:][clash], layout.cell[vote[1:][nested]]):
        spans = order[slice(*np.searchsorted(home, (cell, cell + 1)))]
        for span in spans[np.argsort(-log_odds[spans], kind="stable")]:
            if kept[span]:
                rival = (edges[spans, 0] < edges[span, 2]) & (edges[span, 0] < edges[spans, 2])
                kept[spans[rival & (spans != span)]] = False
