"""The plan, against what finishing then takes."""

import pytest

from streamer import Gold, Item, Label, Project, Retract
from tests.opinions.raters import rate, yes_above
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


def test_the_plan_allows_for_items_on_which_people_err_together():
    raters = {f"r{n}": yes_above(0.4 + n / 20) for n in range(20)}
    offers = {}
    for label in rate(raters, items=600, overlap=12, noise=1.0)[0]:
        offers.setdefault(label.item, []).append(label)
    plan, took = plan_and_finish(offers)
    assert plan.labels_low <= took <= plan.labels_high < 5 * plan.labels_low


def test_a_fixed_panel_is_told_what_it_can_finish():
    project = Project(policy={"stopping": {"min_labels": 3, "max_labels": 3}})
    project.apply_many(Item(str(n)) for n in range(1_000))
    project.apply_many(Label(n, worker, n % 2) for n in range(5) for worker in "ab")
    plan = project.summary().plan
    assert (plan.labels, plan.present_labels, plan.new_workers) == (2_990, 1_990, 1)
    project.apply(Label(0, "c", 0))
    plan = project.summary().plan
    assert (plan.labels, plan.present_labels, plan.new_workers) == (2_989, 2_989, 0)


def test_with_an_overlap_share_an_item_is_planned_at_about_one_label():
    project = Project(policy={"stopping": {"overlap_share": 0.1}})
    project.apply_many(Item(str(n)) for n in range(1_000))
    assert 1_000 <= project.summary().plan.labels <= 1_300
