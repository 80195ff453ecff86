"""Labels are compared only within a version of the guidelines, and the newer one decides."""

from random import Random

import pytest

from streamer import Gold, Guideline, Label, Refresh, Retract
from tests.reviewing.jobs import CLASSES, answer, restarted, run

CHANGE = Guideline("v2", "A fox is now a dog.", classes=("fox", "dog"))
WORKERS = [f"w{n}" for n in range(8)]


def labelled(seed, items, follows_v2=(), named=True):
    random, labels = Random(seed), []
    for item in items:
        for worker in random.sample(WORKERS, 5):
            truth = CLASSES[item % 5]
            truth = "dog" if truth == "fox" and worker in follows_v2 else truth
            version = ("v2" if worker in follows_v2 else "v1") if named else None
            labels.append(Label(item, worker, answer(random, truth, 0.95), guideline=version))
    return labels


def test_the_first_to_follow_a_change_decide_their_items_and_get_no_alert():
    early = WORKERS[:2]
    project = run(*labelled(1, range(300)), CHANGE, *labelled(2, range(300, 900), early))
    assert {(each.kind, each.worker) for each in project.alerts()} == {
        ("old_guideline", worker) for worker in WORKERS[2:]
    }
    foxes = [str(item) for item in range(302, 900, 5)]
    seen = [item for item in foxes if any(each.worker in early for each in project.votes(item))]
    for each in (project, restarted(project, rebuild=True)):
        assert sum(each.item(item).label == "dog" for item in seen) > 0.9 * len(seen)
    project.apply(Label("new", "w5", "cat", guideline="v2"))
    assert "w5" not in {each.worker for each in project.alerts()}


def test_relabel_lists_what_the_change_concerns_until_it_is_done_again():
    labels = [Label(n, w, CLASSES[n % 5], view) for n in range(5) for w in "ab" for view in "xy"]
    project = run(*labels, Guideline("v2", classes=("fox",), views=("x",)))
    assert [(each.item, each.view, each.changed_in) for each in project.relabel()] == [
        ("2", "x", "v2")
    ]
    project.apply(Label("2", "c", "dog", "x", id="again"))
    assert not project.relabel() and project.item("2", "x").label == "dog"
    assert [each.counted for each in project.votes("2", "x")] == [False, False, True]
    project.apply(Retract(id="again"))
    assert project.item("2", "x").label == "fox" and len(project.relabel()) == 1


@pytest.mark.parametrize("confirmed", [False, True])
def test_earlier_gold_neither_tests_nor_is_served_until_it_is_confirmed(confirmed):
    events = [Gold("g", "fox"), Label("g", "old", "fox"), CHANGE, *[Gold("g", "fox")] * confirmed]
    project = run(*events, gold={"schedule": "initial"})
    assert project.gold_for("new") == ("g" if confirmed else None)
    project.apply_many([Label("g", "new", "dog"), Refresh()])
    assert project.worker("new").gold_wrong == confirmed and project.worker("old").gold_right == 1
    assert project.item("g").label == ("fox" if confirmed else "dog")


def test_a_worker_who_gives_the_old_answers_is_named_without_saying_so():
    before = [Label(n, w, "fox" if n % 2 else "cat") for n in range(40) for w in "ab"]
    after = [
        Label(n, w, "cat" if not n % 2 else "fox" if w == "stale" else "dog")
        for n in range(40)
        for w in ("c", "d", "e", "stale")
    ]
    named = [each for each in run(*before, CHANGE, *after).alerts() if each.kind == "old_guideline"]
    assert [each.worker for each in named] == ["stale"]


def test_labels_may_name_a_version_before_its_event_comes():
    old = [Label("1", worker, "fox", guideline="v1") for worker in "ab"]
    project = run(*old, Label("1", "c", "dog", guideline="v2"))
    assert project.item("1").label == "fox"
    project.apply(CHANGE)
    assert project.item("1").label == "dog"
