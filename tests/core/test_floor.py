from itertools import product
from math import isfinite, prod
from random import Random
from statistics import median

import pytest

from streamer.core.evidence.floor import FloorTest


def results_to_reach(wealth, floor, accuracies, random):
    test = FloorTest(floor)
    for accuracy in accuracies:
        test.update(random.random() < accuracy)
        if test.wealth >= wealth:
            return test.results
    return None


@pytest.mark.parametrize("floor", [0.05, 0.5, 0.8, 0.99])
def test_the_bet_is_fair_at_the_floor(floor):
    expected = sum(
        prod(floor if right else 1 - floor for right in results)
        * FloorTest.replay(floor, results).wealth
        for results in product([True, False], repeat=8)
    )
    assert expected == pytest.approx(1)


def test_workers_at_the_floor_fail_no_more_often_than_alpha():
    random = Random(1)
    failed = sum(bool(results_to_reach(10, 0.8, [0.8] * 200, random)) for _ in range(600))
    assert 0 < failed <= 60


@pytest.mark.parametrize(
    ("good_results", "accuracy", "within"),
    [(0, 0.5, 35), (0, 0.0, 6), (0, 0.7, 260), (300, 0.5, 70)],
)
def test_a_worker_under_the_floor_is_proven_so(good_results, accuracy, within):
    random = Random(2)
    accuracies = [0.92] * good_results + [accuracy] * 3000
    needed = [results_to_reach(200, 0.8, accuracies, random) - good_results for _ in range(41)]
    assert median(needed) <= within


def test_wealth_stays_a_number():
    assert isfinite(FloorTest.replay(0.999, [False] * 5000).wealth)
