"""Qualification, rework, second labels, relabelling and the sample of systems, as tasks."""

import random
from collections import Counter

import pytest

from streamer import Gold, Item, Label, Override, Project, Refresh, Task
from streamer.core.api.events import Guideline, Reject, UpdatePolicy
from streamer.routing import choice
from tests.routing.test_choice import drain, project_of

QUALIFY = {"qualify": {"gold": 5, "accuracy": 0.8}, "gold": {"schedule": "off"}}


def gold(count):
    return [Gold(f"g{n}", "cat") for n in range(count)]


def test_a_newcomer_gets_gold_until_they_pass_and_only_then_work():
    project = project_of("a", *gold(12), policy=QUALIFY)
    assert [item[0] for item in drain(project, "w")] == [*"ggggg", "a"]
    assert "a" in drain(project, "model", worker_kind="model")[:2]


def test_one_who_fails_is_told_so_and_may_be_given_another_try_on_other_gold():
    project = project_of("a", *gold(12), Label("g0", "other", "dog"), policy=QUALIFY)
    failed = drain(project, "w", "dog")
    assert failed and "a" not in failed
    for each in (project, Project.restore(project.snapshot())):
        assert not each.next_task("w").allowed and "did not pass" in each.next_task("w").reason
    project.apply(Override("w", "retry", "lead", "Has read the guidelines now."))
    again = drain(project, "w")
    assert [item[0] for item in again] == [*"ggggg", "a"] and not set(again) & set(failed)


def test_asking_for_more_gives_a_newcomer_neither_work_nor_spare_tests():
    project = project_of("a", *gold(12), policy=QUALIFY)
    tasks = [project.next_task("w", more=True) for _ in range(6)]
    assert [task.item[0] for task in tasks[:5]] == [*"ggggg"]
    assert tasks[5] == Task(True, choice.MARKING, retry=True)


def test_a_newcomer_who_skips_or_runs_out_of_gold_gets_no_work():
    project = project_of("a", *gold(3), policy=QUALIFY)
    for worker, label in (("w", "cat"), ("v", None)):
        assert sorted(drain(project, worker, label)) == ["g0", "g1", "g2"]
        assert project.next_task(worker) == Task(True, choice.NO_TEST)


def test_a_rejected_item_goes_to_someone_else_and_an_undo_takes_it_back():
    policy = {"stopping": {"min_labels": 1, "confidence": 0.6}}
    project = project_of("a", policy=policy, warm=True)
    assert [drain(project, worker, "dog") for worker in ("w0", "w1")] == [["a"], []]
    project.apply(Reject("a", "w0", reason="Not a dog."))
    assert [project.next_task(worker).item for worker in ("w0", "w1", "w2")] == [None, "a", None]
    project.apply(Reject("a", "w0", withdraw=True))
    assert project.next_task("w1") == Task(True, choice.FINISHED)


def test_with_an_overlap_share_only_a_newcomers_label_gets_a_second():
    policy = {"stopping": {"overlap_share": 0, "confidence": 0.8}}
    project = project_of("a", policy=policy, warm=True)
    assert [project.next_task(worker).item for worker in ("w0", "w1")] == ["a", None]
    assert [drain(project, worker, "dog") for worker in ("w0", "w1")] == [["a"], []]
    project.apply(Item("b"))
    assert [drain(project, worker, "dog") for worker in ("new", "w1", "w2")] == [["b"], ["b"], []]


@pytest.mark.parametrize("restart", [False, True])
def test_relabelling_hands_out_what_a_guideline_concerns_to_its_earlier_workers_too(restart):
    votes = [Label(item, w, item) for item in ("cat", "dog") for w in ("w0", "w1", "w2")]
    project = project_of("cat", "dog", *votes, warm=True)
    assert project.next_task("w3").item is None
    project.apply(Guideline("v2", classes=["dog"]))
    assert project.next_task("w3").item is None
    project.apply(UpdatePolicy({"routing": {"relabel": True}}))
    project = Project.restore(project.snapshot()) if restart else project
    assert [drain(project, worker, "owl") for worker in ("w0", "w1")] == [["dog"], ["dog"]]
    assert (project.item("dog").label, project.next_task("w0").item) == ("owl", None)
    assert "dog" not in [row.item for row in project.relabel()]


def test_a_worker_who_relabels_with_the_same_answer_finishes_the_item():
    policy = {"routing": {"relabel": True}}
    votes = [Label("a", worker, "dog") for worker in ("w0", "w1")]
    project = project_of("a", *votes, policy=policy, warm=True)
    project.next_task("w2")
    project.apply(Guideline("v2"))
    version = project.next_task("w0").guideline
    done = [drain(project, w, "dog", guideline=version) for w in ("w0", "w1", "w2")]
    assert done == [["a"], ["a"], []]
    assert project.relabel("a") == []


def test_people_rate_a_random_sample_and_more_of_the_systems_that_are_close():
    chance, means = random.Random(0), {"best": 9.0, "close": 5.1, "closer": 5.0, "worst": 1.0}
    grades = {f"{s}-{n:03}": chance.gauss(means[s], 1) for s in means for n in range(200)}
    items = [Item(name, system=name.partition("-")[0]) for name in grades]
    project = project_of(*items, policy={"scale": "numeric", "stopping": {"overlap_share": 0}})
    project.apply_many(Label(i, "judge", grades[i], worker_kind="model") for i in list(grades)[::2])
    rated = []
    for now in range(400):
        item = project.next_task(worker := f"w{now % 5}", now=now).item
        project.apply(Label(item, worker, round(grades[item] + chance.gauss(0, 0.3), 2)))
        rated.append(item)
    project.apply(Refresh())
    counts = Counter(item.partition("-")[0] for item in set(rated))
    assert min(counts["close"], counts["closer"]) > 1.5 * max(counts["best"], counts["worst"]) > 0
    numbers = [int(item[-3:]) for item in set(rated)]
    assert 85 < sum(numbers) / len(numbers) < 115
    assert 0.4 < sum(number % 2 for number in numbers) / len(numbers) < 0.6
