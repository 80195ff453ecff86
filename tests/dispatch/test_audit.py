"""The audit's sample and interval."""

import numpy as np
import pytest

from streamer.core.dispatch.audit import accuracy_of, draw_order


def audits(items, accuracy, sampled, skip=lambda right, random: np.zeros(len(right), bool)):
    """Yield the true accuracy of what is delivered after an audit, and the audit's word on it."""
    random = np.random.default_rng(items + sampled)
    for _ in range(600):
        right = random.permutation(items) < accuracy * items
        skipped = skip(right[:sampled], random)
        ruled = right[:sampled][~skipped]
        found = accuracy_of(items, items - len(ruled), int(skipped.sum()), ruled)
        yield round((right.sum() + (~ruled).sum()) / items, 4), found


@pytest.mark.parametrize(("items", "sampled"), [(2_000, 20), (2_000, 100), (130, 100)])
@pytest.mark.parametrize("accuracy", [0.6, 0.9, 0.99])
def test_the_interval_covers_the_truth_and_is_not_idly_wide(items, sampled, accuracy):
    runs = list(audits(items, accuracy, sampled))
    assert np.mean([found.low <= true <= found.high for true, found in runs]) >= 0.94
    assert np.mean([found.accuracy - true for true, found in runs]) == pytest.approx(0, abs=0.015)
    widest = 4 * np.sqrt(accuracy * (1 - accuracy) / sampled) + 3 / sampled
    assert np.mean([found.high - found.low for _, found in runs]) < widest


@pytest.mark.parametrize("skipped", [True, False])
def test_it_still_covers_when_the_expert_skips_by_the_answer(skipped):
    runs = audits(2_000, 0.8, 100, lambda right, r: (right == skipped) & (r.random(100) < 0.8))
    assert np.mean([found.low <= true <= found.high for true, found in runs]) >= 0.94


def test_corrections_alone_give_no_estimate():
    assert accuracy_of(1_000, 990, 90, np.zeros(10, bool)).accuracy is None


def test_with_every_item_ruled_nothing_is_in_doubt():
    found = accuracy_of(5, 0, 0, np.array([True, False]))
    assert (found.low, found.accuracy, found.high) == (1, 1, 1)


def test_the_draw_ignores_the_items_order_and_is_spread_over_them():
    items = np.array([f"i{n}" for n in range(4_000)])
    order = draw_order("p", "", items)
    assert list(items[order]) == list(items[::-1][draw_order("p", "", items[::-1])])
    assert np.bincount(order[:400] // 1_000) == pytest.approx([100] * 4, abs=30)
