"""The replenishment plan and the overall grade."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.core.api.outputs import Plan
from streamer.methods.overall import overall_grades
from streamer.methods.replenishment import replenishment_plan

NAN = np.nan


@pytest.mark.parametrize(
    ("needs", "load", "plan"),
    [
        ({}, 6, Plan()),
        ({0: 40, 3: 0}, 6, Plan()),
        ({3: 1}, 100, Plan(items=1, labels=3, new_workers=3)),
        ({1: 10, 2: 5}, 6.9, Plan(items=15, labels=20, new_workers=4)),
        ({2: 2}, 0, Plan(items=2, labels=4, new_workers=4)),
    ],
)
def test_plans_worked_out_by_hand(needs, load, plan):
    assert replenishment_plan(needs, load) == plan


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(1, 6), max_size=30), st.integers(1, 8))
def test_the_plan_hires_as_many_as_serving_the_neediest_items_first(needs, load):
    left, hired = sorted(needs, reverse=True), 0
    while any(left):
        left = sorted([max(0, need - 1) for need in left[:load]] + left[load:], reverse=True)
        hired += 1
    assert replenishment_plan(Counter(needs), load).new_workers == hired


def test_the_sum_counts_a_missing_view_as_its_mean():
    values = np.array([[1, 4, NAN], [2, NAN, NAN], [3, 2, NAN]])
    assert overall_grades(values) == pytest.approx([5, 5, 5])
    assert overall_grades(values, np.array([9, 1, NAN])) == pytest.approx([5, 5, 5])
    assert overall_grades(np.zeros((0, 3)), np.zeros(0)).shape == (0,)


@pytest.mark.parametrize("unit", [1, 1e-6, 1e12])
def test_regression_finds_an_exact_rule_from_a_few_gold_grades(unit):
    values = np.random.default_rng(0).uniform(1, 5, (50, 3))
    truth = 2 + values @ [3, 0.5, -1]
    gold = np.where(np.arange(50) < 6, truth, NAN)
    assert overall_grades(values * unit, gold) == pytest.approx(truth, abs=1e-4)


def test_with_ample_gold_regression_is_least_squares():
    random = np.random.default_rng(1)
    values = random.uniform(1, 5, (500, 3))
    gold = values @ [3, 0.5, -1] + random.normal(0, 1, 500)
    design = np.column_stack([np.ones(500), values])
    expected = design @ np.linalg.lstsq(design, gold)[0]
    assert overall_grades(values, gold) == pytest.approx(expected, abs=0.03)


def test_scarce_gold_gives_half_the_error_of_least_squares():
    random, errors = np.random.default_rng(2), []
    for _ in range(50):
        values = random.uniform(1, 5, (200, 8))
        truth = values.mean(axis=1)
        gold = np.where(np.arange(200) < 10, truth + random.normal(0, 0.2, 200), NAN)
        design = np.column_stack([np.ones(200), values])
        plain = design @ np.linalg.lstsq(design[:10], gold[:10])[0]
        errors.append(np.abs([overall_grades(values, gold) - truth, plain - truth]).mean(axis=1))
    ours, least_squares = np.mean(errors, axis=0)
    assert ours < least_squares / 2


def test_gold_items_that_look_alike_give_their_mean_grade():
    assert overall_grades(np.ones((4, 2)), np.array([1, 2, 6, NAN])) == pytest.approx([3] * 4)


@pytest.mark.parametrize("gold_items", [3, 4, 8])
def test_the_order_of_the_items_does_not_move_the_grades(gold_items):
    """It changes only the rounding, which an ill-conditioned fit magnifies."""
    random = np.random.default_rng(3)
    values = np.column_stack([random.integers(3, size=20), random.uniform(0, 100, 20)])
    gold = np.where(
        np.arange(20) < gold_items, values @ [30, 0.1] + random.normal(0, 1e-4, 20), NAN
    )
    grades = overall_grades(values, gold)
    for order in (random.permutation(20) for _ in range(5)):
        assert overall_grades(values[order], gold[order]) == pytest.approx(grades[order], abs=1e-9)
