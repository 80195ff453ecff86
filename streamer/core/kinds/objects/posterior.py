"""Which clusters are real objects, and the counts that follow (the E step).

Each cluster is real or a decoy, and each vote marks it or not: a two-class Dawid-Skene model. Only
clusters that someone marked are seen, so the counts are scaled up by the chance of being seen
(Horvitz-Thompson). Without that, a lone mark looks like a decoy and every recall looks too high.

`rows` is, for each response, the row of its worker's counts on the cluster's class.
"""

from math import log
from typing import Any

from streamer.arrays import Floats, Ints, Records
from streamer.core.compiled import compiled_in_place, unchecked
from streamer.core.kinds.objects.layout import GOLD, CellLayout, set_weights
from streamer.core.kinds.objects.matching import BOXES, CLASS, TAGS, WIDTH, is_right
from streamer.core.kinds.objects.outlines import edge_of, merge
from streamer.core.kinds.objects.parameters import (
    ParameterArrays,
    class_rates,
    expit,
    rates_on_class,
)


@unchecked
@compiled_in_place
def infer(
    params: ParameterArrays,
    layout: CellLayout,
    ballots: Records,
    rows: Ints,
    with_models: bool,
    with_outlines: bool,
) -> None:
    """Set each cluster's chance of being real, and perhaps its object. Gold is not applied."""
    for panel in layout.panels:
        votes = layout.votes[panel.first_vote : panel.end_vote]
        panel.voters = set_weights(votes, ballots, with_models)
        for index in range(panel.first_cluster, panel.end_cluster):
            cluster = layout.clusters[index]
            first = cluster.first_response
            responses = layout.responses[first : first + len(votes)]
            usual, usual_false, odds = class_rates(params.crowd, params.classes, cluster.code)
            cluster.log_odds, cluster.finders = log(odds), 0
            cluster.unseen_real = cluster.unseen_decoy = 1.0
            cluster.mean_finders = cluster.finders_variance = 0.0
            for place, vote in enumerate(votes):
                response, weight = responses[place], vote.weight
                response.evidence = 0.0
                if weight > 0:
                    rates, counts = params.rates[vote.slot], params.by_class[rows[first + place]]
                    recall, false = rates_on_class(params.crowd, rates, counts, usual, usual_false)
                    ratio = recall / false if response.mark >= 0 else (1 - recall) / (1 - false)
                    response.evidence = weight * log(ratio)
                    cluster.log_odds += response.evidence
                    cluster.finders += response.mark >= 0
                    cluster.mean_finders += recall
                    cluster.finders_variance += recall * (1 - recall)
                    cluster.unseen_real *= 1 - recall if weight == 1 else (1 - recall) ** weight
                    cluster.unseen_decoy *= 1 - false if weight == 1 else (1 - false) ** weight
            cluster.real = expit(cluster.log_odds) * (cluster.finders > 0)
            if with_outlines:
                merge(params, votes, responses, layout.marks, cluster, layout.objects[index])


@unchecked
@compiled_in_place
def learn(
    params: ParameterArrays, layout: CellLayout, ballots: Records, rows: Ints, with_outlines: bool
) -> None:
    """After `infer`, add to the workers' counts the ballots that are judged and to be learned."""
    for panel in layout.panels:
        for index in range(panel.first_cluster, panel.end_cluster):
            cluster = layout.clusters[index]
            real = 1.0 * cluster.in_gold if panel.has_gold else cluster.real
            reals = 1.0 if cluster.in_gold else real / max(1 - cluster.unseen_real, 0.02)
            decoys = (cluster.finders > 0) * (1 - real) / max(1 - cluster.unseen_decoy, 1e-3)
            truth = layout.marks[cluster.first_mark] if cluster.in_gold else layout.objects[index]
            for place, vote in enumerate(layout.votes[panel.first_vote : panel.end_vote]):
                ballot, response = ballots[vote.ballot], cluster.first_response + place
                if vote.ballot == GOLD or not (ballot.judged and ballot.learn):
                    continue
                own, mark = params.counts[vote.slot], layout.responses[response].mark
                on_class = params.by_class[rows[response]]
                found, false = real * (mark >= 0), (1 - real) * (mark >= 0)
                own.real += reals
                on_class.real += reals
                own.found += found
                on_class.found += found
                own.decoys += max(decoys, false)
                on_class.decoys += max(decoys, false)
                own.false_positives += false
                on_class.false_positives += false
                has_peer = cluster.in_gold or cluster.finders > (vote.weight > 0)
                if with_outlines and mark >= 0 and has_peer and params.hyper.scale != TAGS:
                    rates, scale = params.rates[vote.slot], params.hyper.scale
                    _count_outline(own, rates, layout.marks[mark], truth, scale, real)
                    own.variance += real * cluster.variance * (not cluster.in_gold)


@compiled_in_place
def _count_outline(
    counts: Any, rates: Any, mark: Floats, truth: Floats, scale: int, weight: float
) -> None:
    counts.outlined += weight
    counts.right += weight * is_right(mark, truth, scale)
    counts.same_class += weight * (mark[CLASS] == truth[CLASS])
    for side in range(4):
        gap = edge_of(mark, side) - edge_of(truth, side)
        if scale == BOXES:
            gap /= truth[WIDTH + side % 2]
            counts.variance += weight * (gap - rates.shift[side]) ** 2 / 4
        counts.shift[side] += weight * gap
        counts.square[side] += weight * gap * gap
        counts.early[side] += weight * (gap < 0)
        counts.late[side] += weight * (gap > 0)
