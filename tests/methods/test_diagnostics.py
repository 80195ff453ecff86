"""The measures of one worker, against values worked out by hand or by another route."""

import math
import random

import numpy as np
import pytest
from scipy import integrate, stats

from streamer.methods.diagnostics import bias_score, random_sep, spammer_score, uniform_sep
from streamer.methods.spam_kind import spam_kind


def window(labels, truths):
    return list(zip(labels, truths, strict=True))


def sparse(matrix):
    return {t: {k: n for k, n in enumerate(row) if n} for t, row in enumerate(matrix)}


def test_random_sep_is_the_mean_squared_error_in_steps():
    assert random_sep([(3, 5), (4, 4), (2, 1)], "ordinal") == pytest.approx((4 + 0 + 1) / 3)
    assert random_sep([(3, 5), (4, 4), (2, 1)], "nominal") == pytest.approx(2 / 3)
    assert random_sep([(80, 75), (90, 80), (85, 90)], "numeric", step=10) == pytest.approx(0.5)
    assert random_sep([], "ordinal") == 0


def test_uniform_sep_of_an_alternating_worker():
    # All but the third label are wrong. 34 comes 3 times with 5 errors, 43 twice with 3,
    # 343 twice with 4 and 434 twice with 5.
    pairs = window([3, 4, 3, 4, 3, 4], [1, 2, 3, 5, 1, 2])
    expected = (4 * 4 * 5 + 4 * 1 * 3 + 9 * 1 * 4 + 9 * 1 * 5) / (15 * 6 * 2)
    assert uniform_sep(pairs, "ordinal") == pytest.approx(expected)
    numbers = [(10 * label + place, 10 * truth + 5) for place, (label, truth) in enumerate(pairs)]
    assert uniform_sep(numbers, "numeric", step=10) == pytest.approx(expected)


def test_a_pattern_that_is_true_is_not_uniform_spam():
    assert uniform_sep(window([2, 3] * 5, [2, 3] * 5), "ordinal") == 0
    assert uniform_sep([], "ordinal") == 0


def test_uniform_sep_does_not_grow_with_the_window():
    expected = (4 * 8**2 * 18 + 9 * 7**2 * 24) / 300
    assert uniform_sep([(1, 2)] * 500, "nominal") == pytest.approx(expected)


def test_spammer_score_is_the_distance_from_the_nearest_matrix_of_equal_rows():
    counts = np.array([[7, 3, 0], [6, 12, 2], [0, 1, 4]])
    rows = counts / counts.sum(axis=1, keepdims=True)
    distance = np.linalg.norm(rows - rows.mean(axis=0)) ** 2  # Equation 6.2
    assert spammer_score(sparse(counts)) == pytest.approx(distance / 2)


@pytest.mark.parametrize(
    ("matrix", "score"),
    [
        ([[4, 3, 3], [8, 6, 6], [0.4, 0.3, 0.3]], 0),
        (np.eye(4), 1),
        ([[0, 5], [9, 0]], 1),
        ([[9, 1], [3, 7]], (0.9 + 0.7 - 1) ** 2),
        ([[5, 0, 0], [0, 0, 0], [0, 0, 2]], 1),
        ([[5, 1], [0, 0]], None),
    ],
)
def test_spammer_score_of_known_workers(matrix, score):
    assert spammer_score(sparse(matrix)) == pytest.approx(score)


@pytest.mark.parametrize(("high", "low"), [(0, 0), (1, 0), (5, 1), (0, 12), (30, 30), (2.5, 0.25)])
def test_bias_score_is_equation_4_19_by_quadrature(high, low):
    def weighted(chance):
        gain = math.log(2) - stats.bernoulli.entropy(chance)
        return stats.beta.pdf(chance, high + 1, low + 1) * gain

    assert bias_score(high + 1, low + 1) == pytest.approx(integrate.quad(weighted, 0, 1)[0], 1e-6)


def test_equation_4_20_as_printed_is_not_the_expectation_that_it_claims():
    assert bias_score(1, 1) == pytest.approx(math.log(2) - 0.5)  # printed: 0/0
    assert bias_score(2, 1) == pytest.approx(math.log(2) - 0.5)  # printed: log 2, from one error


def answer(kind, place, truth, draw, rng):
    if kind == "sleeper":
        kind = "honest" if place < 40 else "constant"
    return {
        "honest": truth,
        "coin": draw(),
        "constant": 1,
        "nearly constant": 1 if rng.random() < 0.95 else draw(),
        "cycle": (0, 1, 1)[place % 3],
        "careless": truth if rng.random() < 0.55 else draw(),
    }[kind]


@pytest.mark.parametrize(
    ("scale", "classes"), [("nominal", 2), ("nominal", 10), ("ordinal", 5), ("numeric", 0)]
)
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("coin", "random"),
        ("constant", "uniform"),
        ("nearly constant", "uniform"),
        ("cycle", "uniform"),
        ("sleeper", "uniform"),
        ("careless", "sloppy"),
    ],
)
def test_spammers_are_named_by_kind(scale, classes, kind, name):
    rng = random.Random(0)

    def draw():
        return rng.randrange(classes) if classes else rng.uniform(0, 100)

    named = 0
    for _ in range(100):
        truths = [draw() for _ in range(60)]
        labels = [answer(kind, place, truth, draw, rng) for place, truth in enumerate(truths)]
        named += spam_kind(window(labels, truths), scale) == name
    assert named >= 88


def test_following_a_lopsided_truth_badly_is_sloppy_not_uniform():
    rng = random.Random(1)
    truths = [int(rng.random() < 0.2) for _ in range(100)]
    labels = [truth if rng.random() < 0.6 else 0 for truth in truths]
    assert spam_kind(window(labels, truths), "nominal") == "sloppy"


def test_a_slider_left_near_the_middle_is_uniform():
    pairs = [(50 + (place * 7 % 13) / 10, place * 37 % 100) for place in range(13)]
    assert spam_kind(pairs, "numeric") == "uniform"


@pytest.mark.parametrize("scale", ["nominal", "ordinal", "numeric"])
def test_a_short_or_flat_window_still_gets_a_name(scale):
    assert spam_kind([], scale) == "random"
    assert spam_kind([(0, 0), (2, 0), (1, 0), (3, 0)], scale) == "random"
