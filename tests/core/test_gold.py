from random import Random

from streamer import Gold, Label, Project, Refresh
from tests.core.crowds import (
    banned,
    classes,
    coin,
    collect,
    feed,
    fired,
    guesser,
    honest,
    resolved,
    run,
)

FLOOR = {"accuracy_floor": 0.8}


def gold_of(truths):
    return [Gold(item, truth) for item, truth in enumerate(truths)]


def results(project):
    return {each.worker: (each.gold_alpha, each.gold_beta) for each in project.workers()}


def test_gold_counts_the_same_early_late_or_corrected():
    random = Random(1)
    truths = classes(random, 40)
    labels, gold = collect(random, honest(random), truths), gold_of(truths)
    expected = {name: [1, 1] for name in {label.worker for label in labels}}
    for label in labels:
        expected[label.worker][label.label != str(truths[int(label.item)])] += 1
    wrong = gold_of([1 - truth for truth in truths[:3]])
    for events in ([*gold, *labels], [*labels, *gold], [*wrong, *labels, *gold]):
        assert results(run(events)[0]) == {name: tuple(each) for name, each in expected.items()}


def test_gold_is_the_consensus_until_it_is_withdrawn():
    project = Project()
    feed(project, [Gold("item", "cat"), Label("item", "a", "dog"), Label("item", "b", "dog")])
    row = project.item("item")
    assert (row.label, row.confidence, row.gold) == ("cat", 1, True)
    project.apply(Gold("item", None))
    assert project.item("item").label == "dog"
    assert results(project) == {"a": (1, 1), "b": (1, 1)}


def test_a_worker_under_the_floor_is_banned_without_any_peers():
    random = Random(1)
    truths = classes(random, 300)
    crowd = honest(random, 4) | {"s": guesser(random)}
    project, outputs = run([*gold_of(truths), *collect(random, crowd, truths, 1)], bans=FLOOR)
    [alert] = fired(outputs, "gold_failed")
    assert banned(project) == {alert.worker} == {"s"}
    assert alert.evidence["agreed"] < 0.8 * alert.evidence["judged"]


def test_wrong_gold_becomes_suspect_and_the_ban_that_rested_on_it_is_lifted():
    random = Random(1)
    truths = classes(random, 210)
    crowd = honest(random, 12, 0.97)
    sound = [*gold_of(truths[:200]), *collect(random, crowd, truths[:200])]
    wrong = [Gold(item, 1 - truths[item]) for item in range(200, 210)]
    first = [Label(item, "early", truths[item]) for item in range(200, 210)]
    project, _ = run([*sound, *wrong, *first], bans=FLOOR)
    assert banned(project) == {"early"}

    outputs = feed(project, [*collect(random, crowd, truths[200:], 8, first=200), Refresh()])
    assert {alert.item for alert in fired(outputs, "suspect_gold")} == {g.item for g in wrong}
    assert not banned(project)
    assert project.worker("early").gold_wrong == 0
    assert project.item(200).label == str(truths[200])
    assert resolved(project.apply(Gold(200, truths[200])), "suspect_gold")


def test_due_gold_is_unseen_and_within_its_budget():
    random = Random(1)
    truths, answer = {f"g{n}": n % 2 for n in range(200)}, coin(random, 0.9)
    project, served = Project(), []
    feed(project, [Gold(item, truth) for item, truth in truths.items()])
    for task in range(4_000):
        worker = f"w{random.randrange(20)}"
        if item := project.gold_for(worker):
            served.append((worker, item))
        project.apply(Label(item or task, worker, answer(truths.get(item, task % 2), 0)))
    assert 100 < len(served) == len(set(served)) <= 0.05 * 4_000


def test_new_gold_changes_few_workers_next_item_and_the_changes_hold_those():
    project = Project(policy={"gold": {"schedule": "initial"}})
    feed(project, [Gold(f"g{n}", 0) for n in range(20)])
    feed(project, [Label(n, f"w{n}", n % 2) for n in range(400)])
    before = {record.worker: record.gold_item for record in project.take_changes().workers}
    assert len(set(before.values())) == 20

    project.apply(Gold("new", 0))
    moved = {r.worker: r.gold_item for r in project.workers() if r.gold_item != before[r.worker]}
    assert set(moved.values()) == {"new"}
    assert 8 < len(moved) < 35  # about one in 21
    assert {r.worker: r.gold_item for r in project.take_changes().workers} == moved
