import json
from collections import Counter
from functools import cache
from itertools import combinations, pairwise, permutations
from random import Random
from statistics import fmean

import numpy as np
import pytest

from streamer import BadEvent, Gold, Label, Project, Ruling
from streamer.core.kinds.alternatives import OWN, Cases
from streamer.core.kinds.cells import of_one_cell
from streamer.core.kinds.skill import Ballot
from tests.kinds.jobs import project_of

SPAMMERS = {"shuffles", "sorts", "ties"}


def by_worth(seen, band=0.0):
    order = sorted(seen, key=seen.get, reverse=True)
    levels = [[order[0]]]
    for above, name in pairwise(order):
        levels[-1:] = (
            [[*levels[-1], name]] if seen[above] - seen[name] < band else [levels[-1], [name]]
        )
    return levels


@cache
def crowd():
    """Ten people of varied skill, one of whom is quick to call ties, and three who do not look."""
    random, labels, truths = Random(1), [], {}
    worth = {f"m{n}": abs(n - 4.5) * 0.7 for n in range(10)}
    for item in range(300):
        here = {name: random.gauss(worth[name], 1) for name in random.sample(list(worth), 4)}
        truths[item] = sorted(here, key=here.get, reverse=True)
        for worker in random.sample([*range(10), *sorted(SPAMMERS)], 4):
            if worker in SPAMMERS:
                label = {"shuffles": list(here), "sorts": sorted(here), "ties": [list(here)]}[
                    worker
                ]
            else:
                seen = {name: random.gauss(mean, 0.3 + worker / 10) for name, mean in here.items()}
                label = by_worth(seen, 0.7 * (worker == 2))
            labels.append(Label(item, worker, label))
    return labels, truths, project_of("ranking", labels).snapshot()


def flat(label):
    return [
        name for each in json.loads(label) for name in ([each] if isinstance(each, str) else each)
    ]


def swaps(order, truth):
    return sum(order.index(a) > order.index(b) for a, b in combinations(truth, 2))


def test_the_consensus_beats_a_borda_count_and_is_as_sure_as_it_says():
    labels, truths, pages = crowd()
    project, points = Project.restore(pages), {item: Counter() for item in truths}
    for each in labels:
        order = flat(each.label) if each.label.startswith("[") else each.label.split("|")
        points[int(each.item)].update({name: place for place, name in enumerate(order)})
    ours = [swaps(flat(project.item(item).label), truth) for item, truth in truths.items()]
    borda = sum(swaps(sorted(points[item], key=points[item].get), truths[item]) for item in truths)
    assert sum(ours) < 0.8 * borda
    sure = fmean(each.confidence for each in project.consensus())
    assert sure == pytest.approx(fmean(count == 0 for count in ours), abs=0.08)


def test_those_who_do_not_look_are_banned_and_nobody_else():
    project = Project.restore(crowd()[2])
    assert {each.worker for each in project.workers() if each.banned_at} == SPAMMERS
    assert "where a shuffle gets 50%" in project.worker("shuffles").reason
    assert "rankings ties" in project.worker("ties").reason


def test_the_chances_of_all_orders_from_a_typical_worker_add_up_to_one():
    labels = [Label(n, n, list(order)) for n, order in enumerate(permutations("abcd"))]
    view = project_of("ranking", labels)._parts.beliefs.views[0]
    peers = [Ballot(0, 0.0, skill) for skill in view.skills[:3]]
    own = view.skills[5]
    ballots = of_one_cell([x for code in range(24) for x in (Ballot(code, 0.0, own), *peers)])[0]
    cases = Cases(ballots, np.arange(25) * 4, np.full(24, np.nan))
    found = view.model.alternatives_for(own, cases, 0)
    chances = found.by_name[OWN].chances
    assert chances.sum() == pytest.approx(1, abs=0.01) and np.argmax(chances) == 0
    assert found.flat.sum() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("given", "spelled"),
    [
        (["b", "a", "c"], '["b","a","c"]'),
        (["a", "b", "c"], '["a","b","c"]'),
        ('[ "c", ["b", "a"] ]', '["c",["a","b"]]'),
        ([3, [1], 2], '["3","1","2"]'),
        (["a|b", "c"], '["a|b","c"]'),
    ],
)
def test_an_order_is_kept_as_it_was_given(given, spelled):
    project = project_of("ranking", [Label(1, name, given) for name in ("ann", "bob")])
    assert project.item(1).label == spelled


def test_two_opposite_orders_are_not_settled():
    project = project_of(
        "ranking", [Label(1, "ann", ["a", "b", "c"]), Label(1, "bob", ["c", "b", "a"])]
    )
    assert project.item(1).status == "open" and project.item(1).confidence <= 0.25


def test_a_tie_needs_most_of_the_votes():
    labels = [
        Label(item, n, [["a", "b"]] if n <= item else ["a", "b"])
        for item in (0, 1)
        for n in range(3)
    ]
    project = project_of("ranking", labels)
    assert [each.label for each in project.consensus()] == ['["a","b"]', '[["a","b"]]']


def test_workers_may_rank_different_parts_of_an_item():
    project = project_of("ranking", [Label(1, "ann", ["x", "y"]), Label(1, "bob", ["y", "z"])])
    assert project.item(1).label == '["x","y","z"]'


@pytest.mark.parametrize(
    "label", ["a", ["a", "a"], [["a"], ["b", "a"]], [["a", ["b"]]], [1.5, 2], "[a", list(range(21))]
)
def test_a_bad_ranking_is_refused_and_leaves_no_trace(label):
    project = project_of("ranking", [Label(1, "ann", ["a", "b"])])
    before = project.snapshot()
    with pytest.raises(BadEvent, match="ranking"):
        project.apply(Label(1, "bob", label))
    assert project.snapshot() == before


def test_gold_marks_a_whole_order_and_a_ruling_settles_one():
    votes = [
        Label(1, "ann", ["b", "a", "c"]),
        Label(1, "bob", ["b", "c", "a"]),
        Label(2, "ann", ["a", "b"]),
    ]
    project = project_of(
        "ranking", [Gold(1, ["b", "a", "c"]), *votes, Ruling(2, ["b", "a"], by="lead")]
    )
    assert (project.worker("ann").gold_right, project.worker("bob").gold_wrong) == (1, 1)
    assert (project.item(2).label, project.item(2).status) == ('["b","a"]', "settled")
    assert project.ranking()[0].name == "b"


def test_in_a_subjective_view_every_vote_weighs_the_same_and_strengths_say_nothing():
    for subjective in False, True:
        project = project_of("ranking", crowd()[0][:400], subjective=subjective)
        project.apply_many([Label("for", 9, ["m0", "m4"]), Label("against", 9, ["m4", "m0"])])
        assert (project.item("for").confidence == project.item("against").confidence) == subjective
        assert ({vote.weight for vote in project.votes() if vote.counted} == {1}) == subjective
