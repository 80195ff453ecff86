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
_OBJECTS_PRIOR, _ANSWERS_PRIOR = (4.0, 20.0), (1.5, 20.0)  # precisions of a curve's shift and slope


class Curve(Struct, frozen=True):
    """A correction of log odds."""

    shift: float = 0.0
    slope: float = 1.0

    def chance(self, log_odds: Floats) -> Floats:
        """Return the corrected chances."""
        found: Floats = expit(self.shift + self.slope * log_odds)
        return found


class Calibration(Struct, frozen=True):
    """What gold has shown of the model's chances. Only gold shows what every worker misses."""

    objects: Curve = Curve()
    answers: Curve = Curve()


class Chosen(NamedTuple):
    """The consensus of every cell of a layout."""

    kept: Bools  # (cluster,)
    raw: Floats  # log odds that the object is real and rightly outlined, before calibration
    chance: Floats
    raw_answer: Floats  # (cell,) the same for the whole answer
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
    chance = calibration.objects.chance(raw) * marked
    kept = (presence.chance > _KEPT_FROM[scale]) | (chance > 0.5)
    if scale == "spans":
        _drop_rivals(layout, outlines.edges, presence.log_odds, kept)
    wrong = np.where(kept, 1 - chance, chance)
    flawless = np.exp(sums(home, np.log1p(-np.minimum(wrong, 1 - 1e-9)), cells) - unseen)
    allowed = np.floor(sums(home, kept, cells) * 2 * (1 - RIGHT) + 1e-9)
    errors = sums(home, wrong, cells) + unseen
    whole = logit(np.clip(np.where(allowed > 0, pdtr(allowed, errors), flawless), 1e-6, 1 - 1e-6))
    return Chosen(kept, raw, chance, whole, calibration.answers.chance(whole))


def unseen_objects(blind: Floats, seen: Floats, density: float) -> Floats:
    """Return how many objects are expected to have escaped every vote.

    `blind` is the chance that one would, `seen` how many did not, and `density` the mean number.
    """
    found: Floats = blind * (seen + _DENSITY_PRIOR) / (1 - blind + _DENSITY_PRIOR / density)
    return found


def objects_curve(layout: Layout, chosen: Chosen, outlines: Outlines) -> Curve:
    """Fit a curve to whether the objects on gold cells are right."""
    used = layout.has_gold[layout.home] & (layout.finders > 0)
    right = layout.hits(outlines.edges, outlines.classes)[layout.founder] & layout.in_gold
    # Objects in one item share its difficulty, so a full one counts for less than their number.
    weight = sums(layout.home, used, layout.cells)[layout.home[used]] ** -0.5
    return _fitted(chosen.raw[used], right[used], weight, _OBJECTS_PRIOR)


def answers_curve(layout: Layout, chosen: Chosen, outlines: Outlines) -> Curve:
    """Fit a curve to whether the whole answers on gold cells are right."""
    used, home, cells = layout.has_gold & (layout.voters > 0), layout.home, layout.cells
    hit = layout.hits(outlines.edges, outlines.classes)[layout.founder] & layout.in_gold
    marks = sums(home, chosen.kept * 1.0 + layout.in_gold, cells)
    right = 2 * sums(home, hit & chosen.kept, cells) >= RIGHT * marks
    return _fitted(chosen.raw_answer[used], right[used], np.ones(used.sum()), _ANSWERS_PRIOR)


def _fitted(raw: Floats, right: Bools, weight: Floats, prior: tuple[float, float]) -> Curve:
    design, start = np.stack([np.ones(len(raw)), raw], axis=1), np.array([0, 1.0])
    curve, bound = start, design.T @ (design * weight[:, None]) / 4 + np.diag(prior)
    for _ in range(60):  # a bound on the curvature, unlike the curvature, never overshoots
        slope = design.T @ (weight * (right - expit(design @ curve)))
        curve = curve + np.linalg.solve(bound, slope - prior * (curve - start))
    return Curve(float(curve[0]), max(float(curve[1]), 0.1))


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
