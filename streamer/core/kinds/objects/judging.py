"""Judge each vote by gold or by its peers, for the worker's record and for the ban test.

The ban test needs a label's likelihood from a typical worker and from the worker's habits. Both are
given relative to one reference: the same number of marks, put down with the item ignored. A habit
is then only a distribution of the number of marks, and a thousand marks do not underflow.
"""

from math import exp, inf, lgamma, log
from typing import Any

from streamer.arrays import Records
from streamer.core.compiled import compiled_in_place, unchecked
from streamer.core.kinds.ballots import INDEPENDENT, NEVER
from streamer.core.kinds.objects.consensus import unseen_objects
from streamer.core.kinds.objects.layout import GOLD, CellLayout
from streamer.core.kinds.objects.matching import TAGS, is_right
from streamer.core.kinds.objects.parameters import (
    ParameterArrays,
    class_rates,
    expit,
    with_odds_times,
)

# A worker is more thorough on some items than on others: factors on the odds of finding an object,
# and their chances. Without this mixture, one hurried page of text would outweigh many good ones.
_DILIGENCE = ((0.03, 0.03), (0.22, 0.17), (1.0, 0.55), (4.5, 0.25))
_LARGEST_LOG = 60.0


@unchecked
@compiled_in_place
def judge(params: ParameterArrays, layout: CellLayout, ballots: Records) -> bool:
    """After `infer` without models, judge the ballots that ask for it. Say whether any could be."""
    any_judged = False
    for panel in layout.panels:
        for place, vote in enumerate(layout.votes[panel.first_vote : panel.end_vote]):
            if vote.ballot != GOLD and ballots[vote.ballot].sure < NEVER:
                ballot = ballots[vote.ballot]
                _score(params, layout, panel, place, ballot)
                ballot.judged = panel.has_gold or ballot.certainty >= ballot.sure
                any_judged |= ballot.judged
    return any_judged


@compiled_in_place
def _score(
    params: ParameterArrays, layout: CellLayout, panel: Any, place: int, ballot: Any
) -> None:
    """Set a vote's expected F1, with and without its own evidence, and how sure its peers are."""
    votes, crowd = layout.votes[panel.first_vote : panel.end_vote], params.crowd
    vote, peers = votes[place], 0.0
    for at, other in enumerate(votes):
        peers += other.weight * _is_peer(votes, at, place)
    vote.all_miss = 0.0 if panel.has_gold else (1 - crowd.found / crowd.real) ** peers
    vote.expected = vote.extra = 0.0
    objects = hits = hits_by_peers = doubt = 0.0
    empty = empty_by_peers = 1.0 * (vote.size == 0)  # the chance that both it and the truth are
    for index in range(panel.first_cluster, panel.end_cluster):
        cluster = layout.clusters[index]
        responses = layout.responses[cluster.first_response : cluster.first_response + len(votes)]
        own = responses[place]
        if panel.has_gold:
            own.has_peer = cluster.in_gold
            own.real = real = 1.0 * cluster.in_gold
        else:
            log_odds, own.has_peer = cluster.log_odds, False
            for at, response in enumerate(responses):
                if not _is_peer(votes, at, place):
                    log_odds -= response.evidence
                elif response.mark >= 0 and votes[at].weight > 0:
                    own.has_peer = True
            own.real = expit(log_odds) * own.has_peer
            is_seen = own.has_peer or (own.mark >= 0 and vote.weight > 0)
            real = expit(log_odds + own.evidence) * is_seen
        truth = layout.marks[cluster.first_mark] if cluster.in_gold else layout.objects[index]
        if own.mark >= 0 and is_right(layout.marks[own.mark], truth, params.hyper.scale):
            hits, hits_by_peers = hits + real, hits_by_peers + own.real
        objects, vote.expected = objects + real, vote.expected + own.real
        empty, empty_by_peers = empty * (1 - real), empty_by_peers * (1 - own.real)
        vote.extra += own.mark >= 0 and not own.has_peer
        doubt += 2 * own.real * (1 - own.real)
    ballot.right = _f1(hits, vote.size + objects, empty)
    ballot.leave_one_out = _f1(hits_by_peers, vote.size + vote.expected, empty_by_peers)
    ballot.certainty = (1 - vote.all_miss) * max(1 - doubt / (1 + vote.expected), 0.1)


@compiled_in_place
def _is_peer(votes: Records, one: int, other: int) -> bool:
    """Say whether two votes are of different sources. Models have no weight here."""
    source = votes[one].source
    return bool(one != other and (source == INDEPENDENT or source != votes[other].source))


@compiled_in_place
def _f1(hits: float, marks: float, both_empty: float) -> float:
    return min((2 * hits + both_empty) / max(marks + both_empty, 1e-9), 1.0)


@unchecked
@compiled_in_place
def set_likelihoods(params: ParameterArrays, layout: CellLayout, ballots: Records) -> None:
    """After `judge`, set `typical`: each label's likelihood from a typical worker."""
    for panel in layout.panels:
        clusters = layout.clusters[panel.first_cluster : panel.end_cluster]
        for place, vote in enumerate(layout.votes[panel.first_vote : panel.end_vote]):
            if vote.ballot == GOLD or not ballots[vote.ballot].judged:
                continue
            responses = layout.responses[place:]
            total, covered = _log_ratio_on_known(params, clusters, responses)
            # The number of extra marks is geometric, and they fall where the others have none.
            mean = params.hyper.extra * (1 + vote.expected)
            mean += unseen_objects(vote.all_miss, vote.expected, params.hyper.density)
            total += vote.extra * log(mean / (1 + mean) / max(1 - covered, 0.25)) - log(1 + mean)
            total += lgamma(vote.extra + 1) - lgamma(vote.size + 1.0)
            ballots[vote.ballot].typical = exp(min(max(total, -_LARGEST_LOG), _LARGEST_LOG))


@compiled_in_place
def _log_ratio_on_known(
    params: ParameterArrays, clusters: Records, responses: Records
) -> tuple[float, float]:
    """Return a vote's log likelihood ratio on the clusters that gold or its peers have.

    Also return the chance that a mark made with the item ignored falls on one of them.
    """
    covered, total = 0.0, -inf
    for cluster in clusters:
        if responses[cluster.first_response].has_peer:
            covered += _chance_rate(params, cluster.code)
    for factor, share in _DILIGENCE:
        part = log(share)
        for cluster in clusters:
            own = responses[cluster.first_response]
            if own.has_peer:
                recall, false_rate, _ = class_rates(params.crowd, params.classes, cluster.code)
                finds = with_odds_times(recall, factor)
                marks = own.real * finds + (1 - own.real) * false_rate
                by_chance = _chance_rate(params, cluster.code) / max(covered, 1.0)
                part += log(marks / by_chance if own.mark >= 0 else 1 - marks)
        total = max(total, part) + log(1 + exp(-abs(total - part)))
    return total, covered


@compiled_in_place
def _chance_rate(params: ParameterArrays, code: int) -> float:
    """Return the chance that a mark made with the item ignored falls on an object of a class."""
    if params.hyper.scale != TAGS:
        return float(params.hyper.chance_rate)
    counts, crowd = params.classes[min(code, len(params.classes) - 1)], params.crowd
    marks = crowd.found + crowd.false_positives + params.hyper.classes
    return float((counts.found + counts.false_positives + 1) / marks)
