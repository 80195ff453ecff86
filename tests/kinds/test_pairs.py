from itertools import combinations
from random import Random
from statistics import fmean

import pytest

from streamer import BadEvent, Gold, Label, Project, Refresh, Retract, SetPolicy
from tests.kinds.jobs import finished, named, project_of


def votes_on(random, winners_first, accuracy=0.9, overlap=3):
    labels = []
    for item, pair in enumerate(winners_first):
        for worker in random.sample(range(10), overlap):
            left, right = random.sample(pair, 2)
            label = pair[random.random() > accuracy]
            labels.append(Label(item, worker, label, left=left, right=right))
    return labels


def accuracy(project, winners_first):
    return fmean(project.item(n).label == pair[0] for n, pair in enumerate(winners_first))


def test_other_pairs_outweigh_one_vote_where_a_ranking_explains_them():
    pairs = list(combinations("abcdefghijklmn", 2))
    project = project_of("pair", votes_on(Random(1), pairs))
    project.apply(Label("new", 1, "m", left="m", right="b"))
    assert project.item("new").label == "b" and project.item("new").runner_up == "m"
    assert [rank.name for rank in project.ranking()][::13] == ["a", "n"]


@pytest.mark.parametrize("shape", ["no ranking", "no shared member", "always the same two"])
def test_each_pair_gets_its_own_answer(shape):
    random = Random(2)
    pairs = {
        "no ranking": list(combinations("abcdefghijklmnopq", 2)),
        "no shared member": [(f"a{n}", f"b{n}") for n in range(136)],
        "always the same two": [("a", "b")] * 136,
    }[shape]
    pairs = [random.sample(pair, 2) for pair in pairs]
    assert accuracy(project_of("pair", votes_on(random, pairs)), pairs) > 0.93


def test_a_tie_is_an_answer_in_any_case():
    votes = [Label(1, n, tie, left="a", right="b") for n, tie in enumerate(["tie", "Tie", "TIE"])]
    project = project_of("pair", votes)
    assert project.item(1).label == "tie"
    assert sum(project.chances(1).values()) == pytest.approx(1, abs=1e-3)
    assert [rank.score for rank in project.ranking()] == [0, 0]


def test_between_systems_a_pairs_own_votes_come_first():
    random = Random(5)
    pairs = [("strong", "weak")[:: 1 if random.random() < 0.97 else -1] for _ in range(200)]
    project = project_of("pair", votes_on(random, pairs))
    for item, labels in ("one", ["weak"]), ("two", ["weak", "weak"]), ("level", ["tie", "tie"]):
        for worker, label in enumerate(labels):
            project.apply(Label(item, worker, label, left="strong", right="weak"))
        assert project.item(item).label == labels[0]
    assert project.item("two").confidence > 0.8
    project.apply(Label("lone", 1, "tie", left="strong", right="weak"))
    assert project.item("lone").label == "tie" and project.item("lone").confidence > 0.15


def test_the_winner_may_be_a_side_unless_a_member_has_that_name():
    votes = [
        Label(1, "ann", "Right", left="a", right="b"),
        Label(1, "bob", "left", left="b", right="a"),
    ]
    project = project_of("pair", [*votes, Label(2, "ann", "left", left="right", right="left")])
    assert [vote.label for vote in project.votes()] == ["b", "b", "left"]


@pytest.mark.parametrize(("second", "answer"), [("right", "a"), ("left", "tie"), ("tie", "tie")])
def test_a_winner_must_win_in_both_orders(second, answer):
    orders = [
        Label(1, "ann", "left", left="a", right="b"),
        Label(1, "ann", second, left="b", right="a"),
    ]
    project = project_of("pair", orders)
    assert project.item(1).label == answer
    assert Project.restore(project.snapshot(), rebuild=True).item(1).label == answer


def test_a_worker_who_calls_close_pairs_ties_is_no_spammer():
    random, labels = Random(6), []
    for item in range(500):
        gap = random.gauss(0, 1)
        for worker in random.sample(range(8), 4):
            seen = random.gauss(gap, 0.3)
            label = "tie" if abs(seen) < 0.7 * (worker < 2) else "left" if seen > 0 else "right"
            labels.append(Label(item, worker, label, left=f"a{item}", right=f"b{item}"))
    assert not any(each.banned_at or each.held for each in project_of("pair", labels).workers())


def test_models_change_nothing_in_peoples_records():
    random = Random(7)
    pairs = [sorted(random.sample("abcdefghijkl", 2)) for _ in range(150)]
    people = votes_on(random, pairs)
    models = [
        Label(item, name, pair[1], left=pair[0], right=pair[1], worker_kind="model")
        for item, pair in enumerate(pairs * 2)
        for name in ("m1", "m2")
    ]
    alone, mixed = project_of("pair", people), project_of("pair", models + people)
    for worker in alone.workers():
        assert mixed.worker(worker.worker).accuracy == pytest.approx(worker.accuracy, abs=1e-3)


def test_a_member_whose_votes_are_retracted_leaves_the_ranking():
    project = project_of("pair", votes_on(Random(1), ["ab", "bc"]))
    project.apply_many([Retract(item="1"), Refresh()])
    assert {rank.name for rank in project.ranking()} == {"a", "b"}
    project.apply_many([Retract(item="0"), Refresh()])
    assert project.ranking() == []


def test_a_spammer_and_a_lean_are_described_by_side():
    project = finished("pair")
    (constant,), (biased,) = named("pair", "constant"), named("pair", "biased")
    assert (
        " one " in project.worker(constant).reason
        and "chose the" in project.worker(constant).reason
    )
    record = project.worker(biased).views[""]
    assert "favours the left" in record.bias and record.offset_low > 0


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"label": "c", "left": "a", "right": "b"}, "'c' is not in the pair"),
        ({"label": "a", "left": "a", "right": "c"}, "compares 'a' with 'b'"),
        ({"item": 2, "label": "a", "left": "a", "right": "a"}, "must differ"),
        ({"item": 2, "label": "a", "left": "a", "right": "tie"}, "must differ"),
        ({"label": "a", "left": "a"}, "left and right"),
        ({"label": "a"}, "left and right"),
    ],
)
def test_a_bad_pair_is_refused_with_its_cause(fields, cause):
    project = project_of("pair", [Label(1, "ann", "a", left="a", right="b")])
    before = project.snapshot()
    with pytest.raises(BadEvent, match=cause):
        project.apply({"item": 1, "worker": "bob", **fields})
    assert project.snapshot() == before
    project.apply(Label(1, "bob", "a", left="b", right="a"))
    assert project.item(1).labels == 2


def test_early_gold_that_is_not_in_the_pair_marks_nobody_wrong():
    project = project_of("pair", [Gold(1, "z")])
    project.apply(Label(1, "ann", "a", left="a", right="b"))
    (alert,) = project.alerts()
    assert alert.kind == "suspect_gold" and "not in its pair" in alert.reason
    assert (project.item(1).label, project.worker("ann").gold_wrong) == ("a", 0)
    project.apply(Gold(1, "b"))
    assert (project.alerts(), project.worker("ann").gold_wrong) == ([], 1)


def test_labels_without_pairs_cannot_be_put_on_the_pair_scale():
    with pytest.raises(BadEvent, match="left and right"):
        project_of("nominal", [Label(1, "ann", "a")]).apply(SetPolicy({"scale": "pair"}))


def test_nobody_is_banned_because_the_better_one_is_mostly_on_the_left():
    random, labels = Random(4), []
    for item in range(600):
        pair, better = (f"a{item}", f"b{item}"), random.random() > 0.9
        for worker in random.sample(range(6), 3):
            label = pair[better ^ (random.random() > 0.88)]
            labels.append(Label(item, worker, label, left=pair[0], right=pair[1]))
    assert not any(each.banned_at or each.held for each in project_of("pair", labels).workers())


def test_in_a_subjective_view_the_answer_is_what_most_people_said():
    pairs = list(combinations("abcdefghijklmn", 2))
    project = project_of("pair", votes_on(Random(1), pairs), subjective=True)
    project.apply_many([Label("new", n, "mmb"[n], left="m", right="b") for n in range(3)])
    assert project.item("new").label == "m"
    assert project.item("new").confidence == pytest.approx((2 + 1 / 3) / 4, abs=1e-3)
