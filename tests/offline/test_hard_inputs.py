"""Label files of shapes that tend to break an aggregator, each through `streamer replay`."""

import cProfile
import random
import subprocess
import sys

import pytest

from streamer import Label, Project
from streamer.core.api.limits import MAX_CLASSES

REPLAY = "replay labels.csv --out out"
# A process starts with its parent's peak memory, so a small one goes between.
PEAK = """import resource, subprocess, sys
subprocess.check_call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def write(desk, rows, header="item,worker,label"):
    desk.write("labels.csv", "\n".join([header, *(",".join(map(str, row)) for row in rows)]))


def replay(desk, rows, flags="", **header):
    write(desk, rows, **header)
    desk.run(f"{REPLAY} {flags}")
    return desk.rows("consensus.csv"), desk.rows("workers.csv")


def careful(items, workers=6, classes="ABC"):
    """Rows from workers who are right nine times in ten."""
    chance = random.Random(0)
    return [
        (item, worker, truth if chance.random() < 0.9 else chance.choice(classes))
        for item, truth in enumerate(chance.choices(classes, k=items))
        for worker in range(workers)
    ]


def test_a_tie_is_even_in_both_orders_and_counts_against_nobody(desk):
    votes, labels = [("i", "u", "A"), ("i", "v", "B")], set()
    for rows in (votes, votes[::-1]):
        [item], workers = replay(desk, rows)
        labels.add(item["label"])
        assert float(item["confidence"]) == pytest.approx(0.5, abs=1e-3)
        assert {(row["status"], float(row["risk"])) for row in workers} == {("new", 0)}
        assert workers[0]["accuracy"] == workers[1]["accuracy"]
    assert len(labels) == 1


def test_ids_that_are_numbers_give_the_result_of_ids_that_are_text(desk):
    rows = careful(40)
    found = []
    for prefix in ("", "t"):
        items, workers = replay(desk, [(f"{prefix}{i}", f"{prefix}{w}", a) for i, w, a in rows])
        found.append([list(row.values())[1:] for row in (*items, *workers)])
    assert found[0] == found[1]


def test_a_label_that_nobody_else_saw_is_no_evidence(desk):
    items, workers = replay(desk, [*careful(40), ("lonely", "once", "A")])
    assert (items[-1]["label"], items[-1]["status"]) == ("A", "open")
    assert [workers[-1][name] for name in ("worker", "status", "scored")] == ["once", "new", "0"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_crowd_that_only_ever_gives_one_class_raises_no_alert(desk):
    items, _ = replay(desk, [(item, worker, "A") for item in range(50) for worker in "uvw"])
    assert {row["label"] for row in items} == {"A"}
    assert all(0.5 < float(row["confidence"]) <= 1 for row in items)
    assert desk.alerts() == []


def test_a_declared_class_stays_though_it_never_wins_and_can_win_late(desk):
    rows = [*careful(100, classes="AB"), *((item, "stray", "D") for item in range(3))]
    rows += [("late", worker, "C") for worker in range(6)]
    items, _ = replay(desk, rows, "--classes A,B,C,D")
    assert items[-1]["label"] == "C"
    assert "D" not in {row["label"] for row in items}
    assert desk.json("summary.json")["project"]["views"][""]["classes"] == list("ABCD")


def test_a_thousand_classes_and_a_thousand_workers_fit_in_a_gigabyte(desk):
    chance = random.Random(0)
    rows = [
        (item, worker, item % 1_000 if chance.random() < 0.8 else chance.randrange(1_000))
        for item in range(4_000)
        for worker in chance.sample(range(1_000), 5)
    ]
    write(desk, rows)
    command = [sys.executable, "-c", PEAK, sys.executable, "-m", "streamer", *REPLAY.split()]
    peak = int(subprocess.check_output(command).split()[-1])
    assert peak * (1 if sys.platform == "darwin" else 1024) < 1e9
    items = desk.rows("consensus.csv")
    assert sum(int(row["label"]) == int(row["item"]) % 1_000 for row in items) > 0.95 * 4_000


def test_a_class_past_the_limit_is_refused_with_the_limit(desk):
    write(desk, [(number, "w", f"c{number}") for number in range(MAX_CLASSES + 1)])
    assert f"the limit is {MAX_CLASSES:,}" in desk.run(REPLAY)
    assert [row["line"] for row in desk.rows("rejected.csv")] == [str(MAX_CLASSES + 2)]


def test_one_item_with_30_000_votes_stays_finite_at_a_flat_cost():
    project, calls = Project(), []
    for first in range(0, 30_000, 1_000):
        labels = [Label("i", str(w), "AAB"[w % 3]) for w in range(first, first + 1_000)]
        if first not in (2_000, 29_000):
            project.apply_many(labels, alerts_only=True)
            continue
        with cProfile.Profile() as profile:
            for label in labels:
                project.apply(label)
        calls.append(sum(entry.callcount for entry in profile.getstats()))
    row = project.item("i")
    assert (row.label, row.labels) == ("A", 30_000)
    assert 0.5 < row.confidence <= 1
    assert calls[1] < 3 * calls[0]


@pytest.mark.parametrize("seconds", [20, 0, ""], ids=["doubled", "zero", "missing"])
def test_a_good_worker_s_times_ban_nobody_and_missing_is_not_fast(desk, seconds):
    rows = [(*row, seconds if row[1] == 0 else 10) for row in careful(150)]
    _, workers = replay(desk, rows, header="item,worker,label,seconds")
    assert {(row["status"], row["banned_at"]) for row in workers} == {("ok", "")}
    assert seconds == 0 or desk.alerts() == []
