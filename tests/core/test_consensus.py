from random import Random
from statistics import fmean, median, multimode
from unittest.mock import patch

import pytest

from streamer import Gold, Label, Project, Refresh
from streamer.core.fit import window
from tests.core.crowds import (
    accuracy,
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
    turning,
)


def by_item(labels):
    found = {}
    for label in labels:
        found.setdefault(int(label.item), []).append(label.label)
    return found


def majority_accuracy(labels, truths):
    modes = {item: multimode(votes) for item, votes in by_item(labels).items()}
    return fmean((str(truths[item]) in each) / len(each) for item, each in modes.items())


def mean_confidence(project):
    return fmean(row.confidence for row in project.consensus() if not row.gold)


def grader(random, shift):
    return lambda truth, given: min(max(truth + shift + random.choice([0] * 8 + [1, -1]), 0), 4)


@pytest.mark.parametrize("size", [2, 5, 40, 1_000])
def test_it_beats_majority_vote_with_an_honest_confidence(size):
    random = Random(1)
    crowd = {f"w{n}": coin(random, 0.95 if n < 4 else 0.62, size) for n in range(12)}
    truths = classes(random, 1_200, [1] * size)
    labels = collect(random, crowd, truths, overlap=3)
    project, _ = run(labels, bans={"shadow": True})
    assert 1 - accuracy(project, truths) < 0.85 * (1 - majority_accuracy(labels, truths))
    assert mean_confidence(project) == pytest.approx(accuracy(project, truths), abs=0.04)


@pytest.mark.parametrize("size", [2, 40])
def test_errors_that_go_together_cool_the_confidence(size):
    random = Random(1)
    truths, labels = classes(random, 1_000, [1] * size), []
    for item, truth in enumerate(truths):
        ease = random.betavariate(4, 1.2)
        for worker in random.sample(range(20), 7):
            labels.append(Label(item, worker, (truth + (random.random() > ease)) % size))
    project, _ = run(labels)
    assert mean_confidence(project) == pytest.approx(accuracy(project, truths), abs=0.04)


def test_gold_cools_a_crowd_that_is_wrong_without_dissent():
    random = Random(1)
    truths = classes(random, 1_000)
    seen = [truth ^ (random.random() < 0.15) for truth in truths]
    labels = collect(random, honest(random), seen, overlap=3)
    gold = [Gold(item, truths[item]) for item in range(200)]
    assert mean_confidence(run(labels)[0]) > 0.95
    assert mean_confidence(run([*gold, *labels])[0]) < 0.9


def test_an_item_is_open_then_settled_or_disputed():
    random = Random(1)
    labels = collect(random, honest(random, accuracy=0.95), classes(random, 300))
    project, _ = run(labels, stopping={"max_labels": 4})
    outputs = feed(project, [Label("easy", f"h{n}", 1) for n in range(4)])
    assert [row.status for row in outputs if getattr(row, "item", "") == "easy"] == [
        "open",
        "settled",
    ]
    feed(project, [Label("hard", f"h{n}", n % 2) for n in range(4)])
    assert project.item("hard").status == "disputed"
    assert [project.needs_labels(item) for item in ("easy", "hard", "new")] == [False, False, True]


def test_a_late_label_counts_on_an_item_that_refits_no_longer_cover():
    random = Random(1)
    labels = collect(random, honest(random), classes(random, 400))
    with patch.object(window, "KEPT", 300):
        project, _ = run([Label("old", "h0", 0), Label("old", "h1", 0), *labels])
        feed(project, [Label("old", "h2", 1), Refresh()])
        assert project.item("old").label == "0"
        feed(project, [Label("old", "h3", 1), Label("old", "h4", 1), Refresh()])
        assert (project.item("old").label, project.item("old").labels) == ("1", 5)


def test_a_shifted_grader_is_corrected_and_cleared_when_the_bias_ends():
    random = Random(1)
    crowd = {f"h{n}": grader(random, 0) for n in range(7)}
    crowd["harsh"] = turning(grader(random, -1), grader(random, 0), 150)
    labels = collect(random, crowd, classes(random, 900, [1] * 5))
    project, outputs = run(labels[:1_000], scale="ordinal")
    [alert] = fired(outputs, "bias")
    assert (alert.worker, alert.evidence["direction"]) == ("harsh", "low")
    assert "steps too low" in project.worker("harsh").reason
    project.apply(Label("new", "harsh", 2))
    assert project.item("new").label == "3"

    assert resolved(feed(project, [*labels[1_000:], Refresh()]), "bias")
    assert project.worker("harsh").status == "ok"


def test_gold_anchors_a_scale_on_which_most_lean_one_way():
    random = Random(1)
    crowd = {f"w{n}": grader(random, int(n < 7)) for n in range(10)}
    truths = classes(random, 600, [1, 3, 3, 3, 1])
    labels = collect(random, crowd, truths)
    gold = [Gold(item, truths[item]) for item in range(0, 600, 15)]
    assert accuracy(run([*gold, *labels], scale="ordinal")[0], truths) > 0.9
    assert majority_accuracy(labels, truths) < 0.4


def test_numbers_get_offsets_intervals_and_bans():
    random = Random(1)

    def rater(offset):
        return lambda truth, given: round(random.gauss(truth + offset, 2), 1)

    crowd = {f"h{n}": rater(0) for n in range(8)} | {"high": rater(10), "low": rater(-10)}
    crowd |= {"random": guesser(random, 100), "constant": lambda truth, given: 50}
    truths = [random.uniform(0, 100) for _ in range(400)]
    labels = collect(random, crowd, truths)
    project, _ = run(labels, scale="numeric")
    assert banned(project) == {"random", "constant"}
    high = project.worker("high")
    assert high.status == "biased"
    assert high.views[""].offset == pytest.approx(10, abs=0.7)

    rows, plain = [project.item(item) for item in range(400)], by_item(labels)
    covered = fmean(row.low <= truth <= row.high for row, truth in zip(rows, truths, strict=True))
    assert covered == pytest.approx(0.95, abs=0.04)
    own = sum((float(row.label) - truth) ** 2 for row, truth in zip(rows, truths, strict=True))
    assert own < 0.3 * sum((median(map(float, plain[n])) - truths[n]) ** 2 for n in range(400))


def test_each_view_has_its_own_best_workers():
    random, project = Random(1), Project(policy={"bans": {"shadow": True}})
    for view in "ab":
        crowd = {
            f"{best}{n}": coin(random, 0.95 if best == view else 0.7, 3)
            for best in "ab"
            for n in range(5)
        }
        for label in collect(random, crowd, classes(random, 300, [1] * 3)):
            project.apply(Label(label.item, label.worker, label.label, view))
    project.apply(Refresh())
    for view, found in project.summary().views.items():
        assert {name[0] for name in found.best_workers} == {view}


def test_a_drop_is_reported_and_later_labels_weigh_less():
    random = Random(1)
    crowd = honest(random) | {"tired": turning(coin(random, 0.97), coin(random, 0.65), 300)}
    labels = collect(random, crowd, classes(random, 1_000))
    project, outputs = run([Label("early", "tired", 1), *labels], bans={"shadow": True})
    assert [alert.worker for alert in fired(outputs, "drift")] == ["tired"]
    project.apply(Label("late", "tired", 1))
    assert project.item("early").confidence > 0.88 > 0.75 > project.item("late").confidence


@pytest.mark.parametrize("slip", [850, -1e12])
@pytest.mark.parametrize("place", [3, 900])
def test_a_slip_of_the_keyboard_moves_nothing(slip, place):
    random = Random(1)
    crowd = {f"w{n}": lambda truth, given: round(random.gauss(truth, 2), 1) for n in range(10)}
    truths = [random.uniform(50, 100) for _ in range(250)]
    labels = collect(random, crowd, truths, overlap=4)
    item, worker = labels[place].item, labels[place].worker
    labels[place] = Label(item, worker, slip)
    project = Project(policy={"scale": "numeric"})
    for events in (
        labels[: place + 30],
        [*labels[place + 30 :], Label("lone", "w0", slip), Refresh()],
    ):
        feed(project, events)
        assert float(project.item(item).label) == pytest.approx(truths[int(item)], abs=3.5)
    assert project.summary().items["settled"] == 250
    assert {record.status for record in project.workers()} == {"ok"}
    assert not project.alerts()


def test_numbers_that_are_all_alike_settle():
    project, _ = run([Label(n // 3, n % 7, 5) for n in range(90)], scale="numeric")
    assert {(row.label, row.status) for row in project.consensus()} == {("5", "settled")}


def test_one_class_of_many_that_is_taken_for_another_is_reported():
    random = Random(1)
    careful = coin(random, 0.92, 6)
    crowd = honest(random, classes=6) | {"mixed": lambda truth, n: careful(max(truth, 1), n)}
    _, outputs = run(collect(random, crowd, classes(random, 700, [1] * 6)))
    assert [alert.worker for alert in fired(outputs, "bias")] == ["mixed"]
    assert "Answers '1' for '0' on" in fired(outputs, "bias")[0].reason
