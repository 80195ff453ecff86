"""Group votes' marks into clusters, in flat arrays that serve one cell or a whole refit.

A *panel* is the votes of a cell that are weighed together: all of them, unless there are very
many. A *cluster* is the marks of a panel that are taken to be of one object, at most one from each
vote. A *response* is what one vote says of one cluster: a mark, or none.
"""

from typing import Any, NamedTuple

import numpy as np

from streamer.arrays import Floats, Ints, Records
from streamer.core.api.limits import MAX_CLASSES
from streamer.core.compiled import compiled, compiled_in_place
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.objects.matching import CLASS, match
from streamer.core.ledger.table import Flag, Float64, Int32, Table

KEYS_PER_SLOT = MAX_CLASSES + 1
GOLD = -1  # the ballot of the vote that stands for a cell's gold

_PANEL_SIZE = 40  # people's votes that count; work and memory grow with its square


class Panels(Table):
    """A cell's first panel gives its consensus."""

    cell: Int32
    first_vote: Int32
    end_vote: Int32
    first_cluster: Int32
    end_cluster: Int32
    has_gold: Flag  # as its first vote
    voters: Int32  # votes with a weight
    confidence: Float64  # that the whole consensus is right


class ObjectVotes(Table):
    """In each panel: gold, people and then models, each with those that count first, by age."""

    ballot: Int32
    slot: Int32
    source: Int32
    first_mark: Int32
    size: Int32
    weight: Float64  # in the present inference; 0 for gold and for votes that do not count
    choice: Float64  # scratch, in a vote on an edge or a class
    support: Float64
    expected: Float64  # objects that its peers see
    extra: Float64  # its marks that they lack
    all_miss: Float64  # the chance that all of them miss an object


class Clusters(Table):
    """Each has a row of `Layout.objects` too."""

    first_response: Int32  # one for each vote of its panel
    first_mark: Int32
    in_gold: Flag  # if so, that is its first mark
    code: Int32  # gold's class, or people's commonest
    finders: Int32  # votes with a weight that marked it
    log_odds: Float64  # that it is real, by the votes
    real: Float64  # the same as a chance; 0 without a finder
    unseen_real: Float64  # the chance that nobody would mark a real one like it
    unseen_decoy: Float64
    mean_finders: Float64  # of a real one like it, if votes err independently
    finders_variance: Float64
    outline_chance: Float64  # that its outline and class are right, if it is real
    variance: Float64  # of a box's edges, in shares of its size
    raw_log_odds: Float64  # that it is real and rightly outlined, before calibration on gold
    chance: Float64  # the same after
    is_candidate: Flag
    is_kept: Flag  # in the consensus
    is_right: Flag  # by gold


class Responses(Table):
    """By cluster, and then by vote."""

    mark: Int32  # or -1
    has_peer: Flag  # gold has the cluster, or one of the vote's peers marked it
    evidence: Float64  # its part of the cluster's log odds
    real: Float64  # the chance that the cluster is real, by gold or the vote's peers


class CellLayout(NamedTuple):
    """Some cells' votes. Inference fills in the fields that depend on the parameters."""

    panels: Records
    votes: Records
    clusters: Records
    responses: Records
    marks: Floats  # (mark, 5)
    objects: Floats  # (cluster, 5) the merged marks
    keys: Ints  # (response,) slot * KEYS_PER_SLOT + class


_PANEL, _VOTE = Panels.blank.dtype, ObjectVotes.blank.dtype
_CLUSTER, _RESPONSE = Clusters.blank.dtype, Responses.blank.dtype


@compiled
def lay_out(ballots: Records, cells: Ints, marks: Floats, starts: Ints, scale: int) -> CellLayout:
    """Lay out Ballots that are in order of their cells, newest first.

    `marks` and `starts` have a set for each ballot, and then each cell's gold. `cells` is
    (2, cell + 1): a cell's first ballot, and the code of its gold or -1.
    """
    panels, votes = _deal(ballots, cells[0], cells[1], starts)
    total = 0
    for vote in votes:
        total += vote.size
    cluster_of, objects = np.empty(total, np.intp), np.empty((total, 5))
    members, done, count, size = np.zeros(total), 0, 0, 0
    for panel in panels:
        first = panel.first_cluster = count
        for vote in votes[panel.first_vote : panel.end_vote]:
            own = marks[vote.first_mark : vote.first_mark + vote.size]
            moves = vote.ballot == GOLD or ballots[vote.ballot].counted
            for mark, found in enumerate(match(own, objects[first:count], scale)):
                cluster = cluster_of[done] = count if found < 0 else first + found
                count = count + (found < 0)
                done = done + 1
                members[cluster] = members[cluster] + moves
                for column in range(5):  # later votes are matched with the mean outline so far
                    if found < 0:
                        objects[cluster, column] = own[mark, column]
                    elif moves and column != CLASS:
                        step = own[mark, column] - objects[cluster, column]
                        objects[cluster, column] += step / members[cluster]
        panel.end_cluster = count
        size += (count - first) * (panel.end_vote - panel.first_vote)
    clusters, responses = np.zeros(count, _CLUSTER), np.zeros(size, _RESPONSE)
    keys = np.zeros(size, np.intp)
    layout = CellLayout(panels, votes, clusters, responses, marks, objects[:count], keys)
    _link(layout, ballots, cluster_of)
    return layout


@compiled
def _deal(ballots: Records, cell_starts: Ints, gold: Ints, starts: Ints) -> tuple[Records, Records]:
    """Deal each cell's ballots into panels. Models come last, so they move no person's cluster."""
    cells, order = len(cell_starts) - 1, np.empty(len(ballots), np.intp)
    hands, placed, panel_count, golds = np.empty(cells, np.intp), 0, 0, 0
    for cell in range(cells):
        first, end, people = cell_starts[cell], cell_starts[cell + 1], 0
        for tier in range(4):
            for at in range(end - 1, first - 1, -1):
                if 2 * (ballots[at].source == MODELS) + 1 - ballots[at].counted == tier:
                    order[placed] = at
                    placed += 1
            people = people or placed - first
        hands[cell] = (people + _PANEL_SIZE - 1) // _PANEL_SIZE
        panel_count, golds = panel_count + hands[cell], golds + hands[cell] * (gold[cell] >= 0)
    panels, votes = np.zeros(panel_count, _PANEL), np.zeros(len(ballots) + golds, _VOTE)
    panel_count = placed = 0
    for cell in range(cells):
        for hand in range(hands[cell]):
            panel = panels[panel_count]
            panel.cell, panel.first_vote, panel.has_gold = cell, placed, gold[cell] >= 0
            if panel.has_gold:
                vote, at = votes[placed], len(ballots) + cell
                vote.ballot = GOLD
                vote.first_mark = starts[at]
                vote.size = starts[at + 1] - starts[at]
                placed += 1
            for rank in range(cell_starts[cell] + hand, cell_starts[cell + 1], hands[cell]):
                vote, at = votes[placed], order[rank]
                vote.ballot = at
                vote.first_mark = starts[at]
                vote.size = starts[at + 1] - starts[at]
                vote.slot, vote.source = ballots[at].slot, ballots[at].source
                placed += 1
            panel.end_vote, panel_count = placed, panel_count + 1
    return panels, votes


@compiled_in_place
def _link(layout: CellLayout, ballots: Records, cluster_of: Ints) -> None:
    """Fill in the responses and the classes. `cluster_of` has each vote's marks in turn."""
    done = size = 0
    for panel in layout.panels:
        votes = layout.votes[panel.first_vote : panel.end_vote]
        clusters = layout.clusters[panel.first_cluster : panel.end_cluster]
        for cluster in clusters:
            cluster.first_response, cluster.first_mark = size, -1
            for response in layout.responses[size : size + len(votes)]:
                response.mark = -1
            size += len(votes)
        for place, vote in enumerate(votes):
            for mark in range(vote.first_mark, vote.first_mark + vote.size):
                cluster = layout.clusters[cluster_of[done]]
                layout.responses[cluster.first_response + place].mark = mark
                if cluster.first_mark < 0:
                    cluster.first_mark, cluster.in_gold = mark, vote.ballot == GOLD
                done += 1
        set_weights(votes, ballots, False)
        for cluster in clusters:
            cluster.code = _commonest_class(layout, votes, cluster)
            for place, vote in enumerate(votes):
                key = vote.slot * KEYS_PER_SLOT + cluster.code
                layout.keys[cluster.first_response + place] = key


@compiled_in_place
def _commonest_class(layout: CellLayout, votes: Records, cluster: Any) -> int:
    best, most = layout.marks[cluster.first_mark, CLASS], 0.0
    responses = layout.responses[cluster.first_response : cluster.first_response + len(votes)]
    for response in responses:
        if response.mark >= 0 and not cluster.in_gold:
            code, support = layout.marks[response.mark, CLASS], 0.0
            for place, other in enumerate(responses):
                if other.mark >= 0 and layout.marks[other.mark, CLASS] == code:
                    support += votes[place].weight
            if support > most:
                best, most = code, support
    return int(best)


@compiled_in_place
def set_weights(votes: Records, ballots: Records, with_models: bool) -> int:
    """Weigh votes by their ballots' shares, and return how many have a weight."""
    voters = 0
    for vote in votes:
        vote.weight = 0.0
        if vote.ballot != GOLD and (with_models or vote.source != MODELS):
            vote.weight = ballots[vote.ballot].share * ballots[vote.ballot].counted
        voters += vote.weight > 0
    return voters
