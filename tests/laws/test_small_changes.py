"""A small and honest change to a job never moves its accuracy by much."""

from functools import cache
from random import Random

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


def run(events):
    project = Project()
    for event in [*events, Refresh()]:
        project.apply(event)
    return project


@cache
def plain(seed, classes):
    return run(job(seed, classes)[0])


def banned(project):
    return {record.worker for record in project.workers() if record.status == "banned"}


def accuracy(project, truths, without=()):
    rest = [item for item in truths if item not in without]
    return sum(project.item(item).label == truths[item] for item in rest) / len(rest)


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("count", [1, 5, 20])
@pytest.mark.parametrize(("seed", "classes"), JOBS)
def test_correct_gold_on_the_crowds_mistakes_leaves_the_rest_alone(seed, classes, count, late):
    (labels, truths), before = job(seed, classes), plain(seed, classes)
    chosen = [item for item in truths if before.item(item).label != truths[item]][:count]
    gold = [Gold(item, truths[item]) for item in chosen]
    after = run([*labels, *gold] if late else [*gold, *labels])
    assert accuracy(after, truths, chosen) >= accuracy(before, truths, chosen) - 0.03
    assert banned(after) <= banned(before)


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
    found = accuracy(run([*labels, *gold] if late else [*gold, *labels]), truths, chosen)
    assert found > 0.95 if corrected else found < 0.05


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
