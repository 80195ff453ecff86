"""Choose each panel's objects, and say how sure each of them is, and the whole answer."""

from math import exp, inf, log
from typing import Any

import numpy as np

from streamer.arrays import Floats, Ints, Records
from streamer.core.compiled import compiled, compiled_in_place, unchecked
from streamer.core.kinds.base import RIGHT
from streamer.core.kinds.correlation import compiled_discount
from streamer.core.kinds.objects.layout import CellLayout
from streamer.core.kinds.objects.matching import SPANS, TAGS, WIDTH, X, is_right
from streamer.core.kinds.objects.parameters import ParameterArrays, expit

CORRELATION = (0.03, 0.1, 0.1)  # of errors, by scale

# By scale. Tags are judged one by one. Outlines are judged by F1, which an object raises if its
# chance is over half of that F1.
_KEPT_FROM = (0.5, 0.4, 0.4)
_DENSITY_PRIOR = 2.0  # objects
# Where an item draws errors from single workers, others are made by all of them, and no vote shows
# those: the beta-factor model of common-cause failure. In real crowds they are about half as many
# as one worker's visible errors. The factor falls to 0 as the dispersion falls to 1.
_BETA_FACTOR, _FULL_DISPERSION = 0.5, 1.25


@unchecked
@compiled_in_place
def choose(params: ParameterArrays, layout: CellLayout) -> None:
    """After `infer`, set which clusters are kept, their chances, and each panel's confidence."""
    hyper = params.hyper
    for panel in layout.panels:
        votes = layout.votes[panel.first_vote : panel.end_vote]
        clusters = layout.clusters[panel.first_cluster : panel.end_cluster]
        objects = layout.objects[panel.first_cluster : panel.end_cluster]
        for index, cluster in enumerate(clusters):
            if hyper.subjective:
                _set_share(layout.responses[cluster.first_response :], votes, cluster)
            else:
                _set_chance(params, panel, cluster)
            truth = layout.marks[cluster.first_mark]
            cluster.is_right = cluster.in_gold and is_right(objects[index], truth, hyper.scale)
        if hyper.scale == SPANS and not _has_nested_spans(layout.marks, votes):
            _suppress_overlaps(clusters, objects)
        if hyper.subjective:
            panel.confidence = _share_who_agree(layout.responses, votes, clusters)
        else:
            beta = _BETA_FACTOR * min(max(hyper.dispersion - 1, 0) / (_FULL_DISPERSION - 1), 1)
            shared = beta * _visible_errors(layout, panel, hyper.scale)
            panel.confidence = min(_chance_of_answer(params, votes, clusters, shared), 1 - 1e-6)
        panel.confidence *= panel.voters > 0


@compiled_in_place
def _set_chance(params: ParameterArrays, panel: Any, cluster: Any) -> None:
    hyper, crowd, finders = params.hyper, params.crowd, cluster.finders
    real = expit(cluster.log_odds * compiled_discount(CORRELATION[hyper.scale], panel.voters))
    if hyper.scale != TAGS:
        # Stray marks seldom coincide. Where they do, the crowd sees faint things and disagrees on
        # whether they count, which only gold can say. Such a thing has up to an even chance.
        stray = (1 - crowd.false_positives / crowd.decoys) ** (2 * finders * (finders + 1))
        real = max(real, (1 - stray) / 2)
    cluster.raw_log_odds = _logit(real * cluster.outline_chance)
    cluster.chance = expit(hyper.object_shift + hyper.object_slope * cluster.raw_log_odds)
    cluster.chance *= finders > 0
    cluster.is_kept = cluster.real > _KEPT_FROM[hyper.scale] or cluster.chance > 0.5


@compiled_in_place
def _visible_errors(layout: CellLayout, panel: Any, scale: int) -> float:
    """Return the mean number of objects on which a vote differs from the consensus."""
    errors = total = 0.0
    for place, vote in enumerate(layout.votes[panel.first_vote : panel.end_vote]):
        total += vote.weight
        for index in range(panel.first_cluster, panel.end_cluster):
            cluster = layout.clusters[index]
            mark = layout.responses[cluster.first_response + place].mark
            if mark >= 0 and cluster.is_kept:
                is_wrong = not is_right(layout.marks[mark], layout.objects[index], scale)
            else:
                is_wrong = mark >= 0 or cluster.is_kept
            errors += vote.weight * is_wrong
    return errors / total if total else 0.0


@compiled_in_place
def _chance_of_answer(
    params: ParameterArrays, votes: Records, clusters: Records, shared: float
) -> float:
    """Return the chance of an F1 that counts as right. All votes make `shared` errors."""
    all_miss, seen, kept, errors, flawless = 1.0, 0.0, 0, 0.0, 1.0
    for vote in votes:
        if vote.weight > 0:
            all_miss *= (1 - params.rates[vote.slot].recall) ** vote.weight
    for cluster in clusters:
        wrong = 1 - cluster.chance if cluster.is_kept else cluster.chance
        seen, kept = seen + cluster.real, kept + cluster.is_kept
        errors, flawless = errors + wrong, flawless * (1 - wrong)
    unseen = shared + unseen_objects(all_miss, seen, params.hyper.density)
    allowed = int(kept * 2 * (1 - RIGHT) + 1e-9)
    if not allowed:
        return flawless * exp(-unseen)
    total = term = exp(-errors - unseen)  # the Poisson distribution function
    for count in range(1, allowed + 1):
        term *= (errors + unseen) / count
        total += term
    return total


@compiled_in_place
def unseen_objects(all_miss: float, seen: float, density: float) -> float:
    """Return how many objects are expected to have escaped every vote (gamma-Poisson).

    `all_miss` is the chance that one would, `seen` how many did not, and `density` the mean number.
    """
    return all_miss * (seen + _DENSITY_PRIOR) / (1 - all_miss + _DENSITY_PRIOR / density)


@compiled_in_place
def _set_share(responses: Records, votes: Records, cluster: Any) -> None:
    """In a subjective view, keep what most people mark, with the smoothed share who do."""
    marked = total = 0.0
    for place, vote in enumerate(votes):
        marked, total = marked + vote.weight * (responses[place].mark >= 0), total + vote.weight
    cluster.chance, cluster.is_kept = (marked + 0.5) / (total + 1), 2 * marked > total


@compiled_in_place
def _share_who_agree(responses: Records, votes: Records, clusters: Records) -> float:
    """Return the smoothed share of votes that mark just the kept clusters."""
    agreeing = total = 0.0
    for place, vote in enumerate(votes):
        agrees = True
        for cluster in clusters:
            agrees &= (responses[cluster.first_response + place].mark >= 0) == cluster.is_kept
        agreeing, total = agreeing + vote.weight * agrees, total + vote.weight
    return (agreeing + 0.5) / (total + 1)


@compiled_in_place
def _has_nested_spans(marks: Floats, votes: Records) -> bool:
    for vote in votes:
        for mark in range(vote.first_mark + 1, vote.first_mark + vote.size):  # they are sorted
            if vote.weight > 0 and marks[mark, X] < marks[mark - 1, X] + marks[mark - 1, WIDTH]:
                return True
    return False


@compiled_in_place
def _suppress_overlaps(clusters: Records, spans: Floats) -> None:
    """Of kept spans that overlap, keep the likeliest: non-maximum suppression."""
    for cluster in clusters:
        cluster.is_candidate, cluster.is_kept = cluster.is_kept, False
    start = end = 0.0  # of the span that was last kept
    while True:
        best, top = -1, -inf
        for index, cluster in enumerate(clusters):
            if cluster.is_candidate:
                if spans[index, X] < end and start < spans[index, X] + spans[index, WIDTH]:
                    cluster.is_candidate = False
                elif cluster.log_odds > top:
                    best, top = index, cluster.log_odds
        if best < 0:
            return
        clusters[best].is_kept, clusters[best].is_candidate = True, False
        start, end = spans[best, X], spans[best, X] + spans[best, WIDTH]


@compiled_in_place
def _logit(chance: float) -> float:
    chance = min(max(chance, 1e-6), 1 - 1e-6)
    return log(chance / (1 - chance))


@unchecked
@compiled
def objects_by_cell(layout: CellLayout, only_kept: bool) -> tuple[Floats, Ints, Floats]:
    """Return the cells' objects and chances, (object, 6), where each cell's end, and confidences.

    They are those of the consensus, or else all that a vote with a weight has marked.
    """
    cells = layout.panels[-1].cell + 1
    found, count, cell = np.empty((len(layout.clusters), 6)), 0, -1
    ends, confidences = np.empty(cells, np.intp), np.empty(cells)
    for panel in layout.panels:
        if panel.cell > cell:
            for index in range(panel.first_cluster, panel.end_cluster):
                cluster = layout.clusters[index]
                if cluster.is_kept if only_kept else cluster.finders > 0:
                    for column in range(5):
                        found[count, column] = layout.objects[index, column]
                    found[count, 5] = cluster.chance
                    count += 1
            cell = panel.cell
            ends[cell], confidences[cell] = count, panel.confidence
    return found[:count], ends, confidences
