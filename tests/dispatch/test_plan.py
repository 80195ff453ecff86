"""The plan, against what finishing then takes."""

import pytest

from streamer import Gold, Item, Label, Project, Retract
from tests.routing.jobs import Job, plan_and_finish


@pytest.mark.parametrize(("classes", "accuracy"), [(2, 0.7), (2, 0.85), (4, 0.95), (10, 0.75)])
def test_the_plan_is_near_what_jobs_take_to_their_end(classes, accuracy):
    jobs = (Job(seed, 400, [accuracy] * 30, classes) for seed in range(5))
    runs = [plan_and_finish(job.offers()) for job in jobs]
    planned, took = sum(plan.labels for plan, _ in runs), sum(took for _, took in runs)
    assert planned == pytest.approx(took, rel=0.25)
    assert sum(plan.labels_low <= took <= plan.labels_high for plan, took in runs) >= 4


def test_the_plan_covers_the_items_that_have_no_label_yet():
    job = Job(0, 200, [0.85] * 20)
    project = job.run(20)
    assert project.summary().plan.labels_high == 0
    project.apply_many(Item(f"new-{n}") for n in range(1_000))
    plan = project.summary().plan
    assert (plan.items, plan.unlabelled, plan.labels) == (1_000, 1_000, 5 * job.bought())
    assert 2_000 <= plan.labels_low < plan.labels < plan.labels_high


def test_each_unlabelled_item_is_counted_once_whatever_the_order():
    project = Project()
    steps = [
        (Label("early", "w", "cat"), 0),
        (Item("a"), 1),
        (Item("a", priority=1), 1),
        (Item("early"), 1),
        (Item("b"), 2),
        (Item("c"), 3),
        (Label("a", "w", None), 3),
        (Label("a", "v", "cat"), 2),
        (Label("a", "v", "big", view="size"), 2),
        (Gold("b", "cat"), 1),
        (Retract(item="a"), 1),
        (Retract(item="c"), 0),
    ]
    for event, unlabelled in steps:
        project.apply(event)
        assert project.summary().plan.unlabelled == unlabelled
        assert Project.restore(project.snapshot()).summary() == project.summary()


def test_a_fixed_overlap_leaves_no_doubt():
    project = Project(policy={"stopping": {"min_labels": 3, "max_labels": 3}})
    project.apply_many(Item(str(n)) for n in range(10))
    plan = project.summary().plan
    assert plan.labels_low == plan.labels == plan.labels_high == 30
