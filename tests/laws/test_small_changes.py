"""A small and honest change to a job never moves its accuracy by much."""

from functools import cache
from random import Random
from statistics import fmean

import pytest

from streamer import Gold, Label, Project, Refresh

ITEMS = 240
JOBS = [(1, 2), (2, 3), (3, 5), (4, 30)]  # seed and classes; 30 takes the many-class model


def answer(random, truth, accuracy, classes):
    right = random.random() < accuracy
    return truth if right else (truth + random.randrange(1, classes)) % classes


@cache
def job(seed, classes):
    """Return shuffled labels and the truths. One item in eight misleads most workers."""
    random = Random(seed)
    skills = {f"w{n}": random.uniform(0.7, 0.9) for n in range(12)}
    truths = {f"i{n}": random.randrange(classes) for n in range(ITEMS)}
    labels = []
    for item, truth in truths.items():
        seeming = answer(random, truth, 0.875, classes)
        for worker in random.sample(sorted(skills), 5):
            labels.append(
                Label(item, worker, f"c{answer(random, seeming, skills[worker], classes)}")
            )
    random.shuffle(labels)
    return labels, {item: f"c{truth}" for item, truth in truths.items()}


def run(events, **policy):
    project = Project(policy=policy)
    assert not project.apply_many([*events, Refresh()], alerts_only=True).refused
    return project


@cache
def plain(seed, classes):
    return run(job(seed, classes)[0])


def banned(project):
    return {record.worker for record in project.workers() if record.status == "banned"}


def against_gold(project):
    return [alert for alert in project.alerts() if alert.kind == "crowd_against_gold"]


def accuracy(project, truths, without=()):
    rest = [item for item in truths if item not in without]
    return sum(project.item(item).label == truths[item] for item in rest) / len(rest)


def mistakes(seed, classes, count):
    """Return gold for the first items that the crowd has wrong."""
    truths, before = job(seed, classes)[1], plain(seed, classes)
    wrong = [item for item in truths if before.item(item).label != truths[item]]
    return [Gold(item, truths[item]) for item in wrong[:count]]


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("count", [1, 5, 20])
@pytest.mark.parametrize(("seed", "classes"), JOBS)
def test_correct_gold_on_the_crowds_mistakes_leaves_the_rest_alone(seed, classes, count, late):
    (labels, truths), before = job(seed, classes), plain(seed, classes)
    gold = mistakes(seed, classes, count)
    chosen = {each.item for each in gold}
    after = run([*labels, *gold] if late else [*gold, *labels])
    assert accuracy(after, truths, chosen) >= accuracy(before, truths, chosen) - 0.03
    assert banned(after) <= banned(before)


@pytest.mark.parametrize("rebuild", [False, True])
@pytest.mark.parametrize(("seed", "classes"), JOBS)
def test_nor_does_that_gold_turn_them_after_a_restart(seed, classes, rebuild):
    (labels, truths), gold = job(seed, classes), mistakes(seed, classes, 5)
    pages = run([*gold, *labels[:900]]).snapshot()
    after, chosen = Project.restore(pages, rebuild=rebuild), {each.item for each in gold}
    after.apply_many([*labels[900:], Refresh()])
    assert accuracy(after, truths, chosen) >= accuracy(plain(seed, classes), truths, chosen) - 0.03


@pytest.mark.parametrize("method", ["default", "dawid-skene", "glad", "swf-td", "truth-discovery"])
@pytest.mark.parametrize(("seed", "classes"), JOBS[:2])
def test_a_job_that_opens_with_hard_gold_is_right_from_its_first_items(seed, classes, method):
    (labels, truths), gold = job(seed, classes), mistakes(seed, classes, 20)
    chosen = {each.item for each in gold}
    first = [item for item in truths if item not in chosen][:30]
    found = []
    for known in ([], gold):
        project = run([*known, *(each for each in labels if each.item in chosen)], method=method)
        live = 0
        for item in first:
            project.apply_many(each for each in labels if each.item == item)
            live += project.item(item).label == truths[item]
        project.apply(Refresh())
        found.append((live, sum(project.item(item).label == truths[item] for item in first)))
    assert all(after >= before - 3 for before, after in zip(*found, strict=True))


def test_workers_who_all_start_on_hard_gold_are_not_banned():
    random = Random(3)
    labels = [
        Label(item, f"w{worker}", answer(random, item % 2, 0.15 if item < 18 else 0.9, 2))
        for item in range(120)
        for worker in random.sample(range(12), 12 if item < 18 else 4)
    ]
    project = run([*(Gold(item, item % 2) for item in range(18)), *labels])
    assert not any(record.banned_at for record in project.workers())
    assert accuracy(project, {item: str(item % 2) for item in range(18, 120)}) > 0.9


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize(("count", "corrected"), [(5, False), (40, True)])
def test_only_dozens_of_gold_items_overturn_a_crowd(count, corrected, late):
    random = Random(5)
    truths = {f"i{n}": str(random.randrange(2)) for n in range(600)}
    labels = [
        Label(item, f"w{worker}", str(answer(random, int(truth), 0.1, 2)))
        for item, truth in truths.items()
        for worker in random.sample(range(15), 5)
    ]
    chosen = random.sample(sorted(truths), count)
    gold = [Gold(item, truths[item]) for item in chosen]
    project = Project()  # late gold is the last event: no label or refresh brings a refit
    project.apply_many([*labels, *gold] if late else [*gold, *labels], alerts_only=True)
    found = accuracy(project, truths, chosen)
    assert found > 0.95 if corrected else found < 0.05
    assert bool(against_gold(project)) != corrected


def test_a_crowd_against_its_gold_is_reported_with_the_items_until_fair_gold_clears_it():
    (labels, truths), gold = job(*JOBS[0]), mistakes(*JOBS[0], 5)
    project = run([*labels, *gold])
    (alert,) = against_gold(project)
    assert set(alert.evidence["items"]) == {each.item for each in gold}
    assert "differs from gold on 5 of 5 items" in alert.reason
    assert "Check those answers" in alert.reason
    project.apply_many([*(Gold(item, truths[item]) for item in list(truths)[-40:]), Refresh()])
    assert not against_gold(project)


@pytest.mark.parametrize(("seed", "classes"), JOBS)
def test_gold_picked_at_random_raises_no_conflict(seed, classes):
    labels, truths = job(seed, classes)
    gold = [Gold(item, truths[item]) for item in list(truths)[::8]]
    outputs = Project().apply_many([*gold, *labels, Refresh()], alerts_only=True).outputs
    assert "crowd_against_gold" not in {alert.kind for alert in outputs}


@pytest.mark.parametrize("seed", [1, 2])
def test_ample_gold_corrects_a_crowd_that_mostly_grades_too_high(seed):
    random = Random(seed)
    truths = dict(enumerate(random.choices(range(1, 6), (1, 3, 3, 3, 1), k=1_000)))
    steps = [(1, 26, 73)] * 21 + [(12, 76, 12)] * 9  # a step down, none, and a step up
    labels = [
        Label(item, worker, min(max(truth + random.choices((-1, 0, 1), steps[worker])[0], 1), 5))
        for item, truth in truths.items()
        for worker in random.sample(range(30), 6)
    ]
    project = run([*(Gold(item, truths[item]) for item in range(80)), *labels], scale="ordinal")
    assert accuracy(project, {item: str(truths[item]) for item in range(80, 1_000)}) > 0.93


def rated(seed):
    """Return labels and truths on numbers. One item in eight looks far higher than it is."""
    random = Random(seed)
    truths = [random.uniform(0, 60) for _ in range(ITEMS)]
    labels = [
        Label(item, f"w{worker}", round(random.gauss(truth + 25 * (item % 8 == 0), 3), 1))
        for item, truth in enumerate(truths)
        for worker in random.sample(range(12), 5)
    ]
    return labels, truths


def error(project, truths, items):
    return fmean(abs(float(project.item(item).label) - truths[item]) for item in items)


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("count", [1, 5, 20])
def test_gold_on_misleading_items_does_not_shift_a_scale_of_numbers(count, late):
    labels, truths = rated(1)
    gold = [Gold(item, truths[item]) for item in range(0, 8 * count, 8)]
    project = run([*labels, *gold] if late else [*gold, *labels], scale="numeric")
    assert error(project, truths, range(1, ITEMS, 2)) < 1.4  # the mean of five errs by 1.07
    assert {alert.kind for alert in project.alerts()} == (
        {"crowd_against_gold"} if count > 1 else set()
    )


@pytest.mark.parametrize(("count", "corrected"), [(8, False), (40, True)])
def test_dozens_of_gold_items_do_shift_it(count, corrected):
    labels, seeming = rated(2)
    truths = [each - 15 for each in seeming]
    gold = [Gold(item, truths[item]) for item in range(1, 4 * count, 4)]
    project = run([*gold, *labels], scale="numeric")
    assert (error(project, truths, range(3, ITEMS, 4)) < 1.5) == corrected
    assert bool(against_gold(project)) != corrected


@pytest.mark.parametrize(("seed", "classes"), JOBS)
def test_one_more_honest_worker_does_no_harm(seed, classes):
    (labels, truths), random = job(seed, classes), Random(seed + 100)
    more = [
        Label(item, "extra", f"c{answer(random, int(truth[1:]), 0.8, classes)}")
        for item, truth in truths.items()
    ]
    assert accuracy(run([*labels, *more]), truths) >= accuracy(plain(seed, classes), truths) - 0.02


@pytest.mark.parametrize(("seed", "classes"), JOBS)
def test_the_names_of_the_classes_do_not_matter(seed, classes):
    labels, truths = job(seed, classes)
    names = {f"c{n}": f"name {99 - n}" for n in range(classes)}
    renamed = run(Label(each.item, each.worker, names[each.label]) for each in labels)
    found = accuracy(renamed, {item: names[truth] for item, truth in truths.items()})
    assert found == pytest.approx(accuracy(plain(seed, classes), truths), abs=0.01)


@pytest.mark.parametrize(("seed", "classes"), JOBS)
def test_the_order_of_the_rows_does_not_matter(seed, classes):
    labels, truths = job(seed, classes)
    found = accuracy(run(sorted(labels, key=lambda each: each.item)), truths)
    assert found == pytest.approx(accuracy(plain(seed, classes), truths), abs=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_without_a_proven_bias_the_answer_is_one_that_somebody_gave(seed):
    random = Random(seed)
    labels = [
        Label(item, f"w{worker}", f"c{answer(random, truth, 0.5, 6)}")
        for item, truth in enumerate(random.choices(range(6), (12, 1, 1, 1, 1, 1), k=60))
        for worker in random.sample(range(10), 2)
    ]
    project = run(labels)
    for item in range(60):
        assert project.item(item).label in {e.label for e in labels if str(e.item) == str(item)}
