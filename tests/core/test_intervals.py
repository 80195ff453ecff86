"""A number's 95% interval, against the truth."""

from random import Random
from statistics import fmean

import pytest

from streamer import Gold, Label, Project, Refresh, Ruling


def rated(seed, noise=lambda random: 5, shared=0, items=400):
    """Return labels on a scale of 0 to 100, and the truths."""
    random, labels, truths = Random(seed), [], []
    for item in range(items):
        truths.append(random.uniform(0, 100))
        seen, sd = random.gauss(truths[-1], shared), noise(random)
        for worker in random.sample(range(20), 6):
            labels.append(Label(item, worker, min(max(round(random.gauss(seen, sd)), 0), 100)))
    return labels, truths


def rows_of(events, **policy):
    project = Project(policy={"scale": "numeric"} | policy)
    project.apply_many([*events, Refresh()])
    return [row for row in project.consensus() if not (row.gold or row.ruled)]


def coverage(rows, truths):
    return fmean(row.low <= truths[int(row.item)] <= row.high for row in rows)


@pytest.mark.parametrize("scale", ["numeric", "ordinal"])
def test_it_covers_the_truth_and_stays_on_the_scale(scale):
    labels, truths = rated(1)
    rows = rows_of(labels, scale=scale)
    assert coverage(rows, truths) == pytest.approx(0.95, abs=0.035)
    assert all(0 <= row.low <= float(row.label) <= row.high <= 100 for row in rows)


def test_items_whose_labels_scatter_get_wider_intervals():
    kinds = []

    def noise(random):
        kinds.append(random.random() < 0.25)
        return 12 if kinds[-1] else 3

    labels, truths = rated(1, noise)
    hard = [row for row in rows_of(labels) if kinds[int(row.item)]]
    assert coverage(hard, truths) > 0.8  # a half, at the easy items' width


@pytest.mark.parametrize("known", [Gold, lambda item, truth: Ruling(item, truth, by="expert")])
def test_known_answers_measure_the_error_that_the_crowd_shares(known):
    covered = []
    for seed in range(5):
        labels, truths = rated(seed, shared=8, items=150)
        answers = [known(item, truths[item]) for item in range(15)]
        covered.append(coverage(rows_of([*labels, *answers]), truths))
    assert coverage(rows_of(labels), truths) < 0.5
    assert fmean(covered) == pytest.approx(0.95, abs=0.04)


def test_a_number_past_the_ends_seen_so_far_is_kept():
    later = [Label(f"at {n}", worker, n) for n in (-40, 150) for worker in range(3)]
    project = Project(policy={"scale": "numeric"})
    project.apply_many([*rated(1)[0], Refresh(), *later])
    assert all(project.item(f"at {n}").low < n < project.item(f"at {n}").high for n in (-40, 150))
