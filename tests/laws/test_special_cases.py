"""Jobs that need one of the engine's special cases, and that no other test or figure covers."""

import json
from random import Random
from statistics import fmean

import pytest

from streamer import Gold, Label
from tests.blocs.rings import ever_banned, named, noisy, run
from tests.core.crowds import accuracy, coin, collect
from tests.opinions.raters import grader, rate, scorer


def test_a_hundred_of_a_weak_crowds_mistakes_as_gold_do_not_turn_it_round():
    random = Random(1)
    truths = random.choices((0, 1), k=1_200)
    labels = collect(random, {f"w{n}": coin(random, 0.72) for n in range(20)}, truths)
    before, _ = run(labels)
    wrong = [item for item, truth in enumerate(truths) if before.item(item).label != str(truth)]
    after, _ = run([*(Gold(item, truths[item]) for item in wrong[:100]), *labels])
    assert accuracy(after, truths) >= accuracy(before, truths)


def test_the_best_workers_on_a_batch_of_one_class_among_many_are_safe():
    random, labels = Random(1), []
    for team in (0, 1):
        crowd = {f"{team}-{n}": coin(random, 0.95 if n < 4 else 0.7, 30) for n in range(7)}
        labels += collect(random, crowd, [team] * 800, overlap=3, first=800 * team)
    assert not ever_banned(run(labels, classes=[*map(str, range(30))])[0])


@pytest.mark.parametrize(
    ("seed", "size", "honest", "faithful", "guessers", "items"),
    [(1, 8, 16, 0.8, 0, 1_000), (1, 6, 12, 0.96, 14, 1_000), (2, 2, 60, 0.97, 0, 6_000)],
    ids=["that copies loosely", "among many guessers", "of two in a large crowd"],
)
def test_a_ring_is_found(seed, size, honest, faithful, guessers, items):
    random, labels = Random(seed), []
    counts = {"h": honest, "r": size, "s": guessers}
    names = [f"{prefix}{n}" for prefix, count in counts.items() for n in range(count)]
    for item in range(items):
        truth = random.randrange(3)
        ways = {"h": (truth, 0.85), "r": (noisy(random, truth, 0.55, 3), faithful)}
        for name in random.sample(names, 6):
            labels.append(Label(item, name, noisy(random, *ways.get(name[0], (truth, 1 / 3)), 3)))
    assert [bloc.members for bloc in run(labels)[0].blocs()] == [named("r", size)]


def test_a_rater_who_reads_a_scale_of_numbers_backwards_is_not_banned():
    raters = {f"w{n}": scorer() for n in range(10)} | {"backwards": scorer(slope=-10)}
    assert not ever_banned(run(rate(raters, items=200)[0], scale="numeric")[0])


def test_graders_who_read_a_scale_in_opposite_ways_are_not_at_chance():
    raters = {f"w{n}": grader(slope=1.2 if n < 6 else -1.2, top=4) for n in range(12)}
    project, _ = run(rate(raters, noise=0.2)[0], scale="ordinal")
    assert "no_agreement" not in {alert.kind for alert in project.alerts()}


def test_a_tie_on_a_close_pair_is_as_likely_as_one_more_worker_is_to_call_it():
    random, labels, is_close = Random(1), [], []
    for item in range(600):
        margin = random.gauss(0, 1)
        is_close.append(abs(random.gauss(margin, 0.3)) < 0.5)
        for worker in random.sample(range(10), random.choice([1, 3])):
            seen = random.gauss(margin, 0.3)
            label = "tie" if abs(seen) < 0.5 and random.random() < 0.4 else "ab"[seen < 0]
            labels.append(Label(item, worker, label, left="a", right="b"))
    ties = [row for row in run(labels, scale="pair")[0].consensus() if row.label == "tie"]
    due = 0.4 * fmean(is_close[int(row.item)] for row in ties)
    assert fmean(row.confidence for row in ties) == pytest.approx(due, abs=0.08)


def test_spans_overlap_in_the_consensus_only_if_someone_nests_them():
    apart, joined = ([{"start": a, "end": b} for a, b in x] for x in ([(0, 4), (5, 9)], [(0, 9)]))
    labels = [Label(1, n, each) for n, each in enumerate([apart, joined, joined, apart, joined])]
    assert json.loads(run(labels, scale="spans")[0].item(1).label) == joined
