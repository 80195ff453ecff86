"""The methods that drop spammers and correct biased workers."""

import numpy as np
import pytest
from msgspec.structs import replace

from streamer.methods import METHODS, itsc_td, srdf, swf_td
from streamer.methods.diagnostics import spammer_score
from streamer.methods.screening import bias_patterns, grade_width
from tests.methods.crowds import crowd, panel

TRUTH = np.array([1, 2, 2, 3, 2, 1, 2, 4, 3, 2], dtype=float)  # section 4.3.1.1, counted from 0
STEP_HIGH = [2, 3, 3, 4, 3, 2, 2, 4, 4, 3]
ALL_TOP = [4] * 10


def test_itsc_td_corrects_the_papers_biased_worker_and_drops_its_spammer():
    votes = panel([STEP_HIGH, ALL_TOP, TRUTH, TRUTH - 1])
    screening = itsc_td.screen(votes, TRUTH)
    assert screening.offset.tolist() == [1, 0, 0, -1]
    assert screening.excluded.tolist() == [False, True, False, False]
    assert np.mean(screening.corrected(votes).value[:10] == TRUTH) == 0.8


@pytest.mark.parametrize(
    ("high", "low", "offset"),
    [(6, 0, 1), (5, 0, 0), (7, 1, 1), (5, 1, 0), (1, 7, -1), (5, 5, 0)],
)
def test_itsc_td_corrects_once_equation_4_21_passes_a_half(high, low, offset):
    # Of ten labels: 7/12 * 7/8 = 0.51, 6/12 * 6/7 = 0.43, 9/12 * 8/10 = 0.6, 7/12 * 6/8 = 0.44.
    labels = [3] * high + [1] * low + [2] * (10 - high - low)
    assert itsc_td.screen(panel([labels]), np.full(10, 2.0)).offset == [offset]


def test_itsc_td_leaves_a_worker_whose_many_errors_fall_almost_evenly():
    assert itsc_td.screen(panel([[3] * 550 + [1] * 450]), np.full(1000, 2.0)).offset == [0]


def test_nobody_is_a_spammer_on_three_grades():
    assert not itsc_td.screen(panel([[2] * 9], classes=3), np.zeros(9)).excluded.any()


def test_a_bias_pattern_is_a_mean_difference_beyond_its_deviation():
    # Means 1.5, -1.5, 0.75 and 5; deviations 1.12, 1.12, 1.92 and 0, the last from three labels.
    votes = panel([[0, 1, 2, 3], [0, -1, -2, -3], [-2, 0, 2, 3], [5, 5, 5]], "numeric")
    assert bias_patterns(votes, votes.value).tolist() == [True, True, False, False]


def test_a_typing_slip_does_not_stretch_the_grades():
    assert grade_width(panel([[50, 100] * 100 + [9000]], "numeric")) == 10


@pytest.mark.parametrize(("scale", "unit"), [("ordinal", 1), ("numeric", 10)])
def test_srdf_tells_the_papers_kinds_of_worker_apart(scale, unit):
    workers = {
        "proper": TRUTH,
        "biased": STEP_HIGH,
        "random": [4, 0, 3, 0, 1, 4, 2, 1, 0, 4],
        "uniform": [2] * 10,  # right half the time, and its RandomSep is only 0.8
        "sloppy": [0, 3, 1, 2, 3, 1, 2, 3, 4, 2],
    }
    screening = srdf.screen(panel(np.array([*workers.values()]) * unit, scale), TRUTH * unit)
    assert screening.excluded.tolist() == [False, False, True, True, True]
    assert screening.offset.tolist() == [0, unit, 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "scale"),
    [("itsc-td", "ordinal"), ("srdf", "ordinal"), ("srdf", "numeric"), ("multi-view", "numeric")],
)
def test_an_item_seen_only_by_a_biased_worker_is_corrected(name, scale):
    truth = [0, 1, 2, 3, 1, 3, 0, 2] * 3
    found = METHODS[name].fit(panel([truth] * 4 + [[label + 1 for label in [*truth, 2]]], scale))
    assert found.value == pytest.approx([*truth, 2], abs=0.25)
    assert not found.excluded.any()


@pytest.mark.parametrize("name", ["itsc-td", "srdf", "swf-td"])
def test_an_item_seen_only_by_a_spammer_has_their_label_and_no_confidence(name):
    found = METHODS[name].fit(panel([TRUTH, TRUTH, TRUTH, [*ALL_TOP, 4]]))
    assert found.excluded.tolist() == [False, False, False, True]
    assert (found.value[-1], found.confidence[-1], found.weight[-1]) == (4, 0, 0)


def test_the_filters_spammer_score_is_the_one_in_a_workers_record():
    votes, truth = crowd("ordinal", items=40)
    confusions = [{} for _ in range(votes.workers)]
    for item, worker, label in zip(votes.item, votes.worker, votes.value, strict=True):
        row = confusions[worker].setdefault(truth[item], {})
        row[label] = row.get(label, 0) + 1
    assert swf_td.judge(votes, truth)[0] == pytest.approx([*map(spammer_score, confusions)])


def test_the_diagonal_attribute_is_nearness_on_grades_and_accuracy_on_names():
    answers = [STEP_HIGH, ALL_TOP, TRUTH]
    assert swf_td.judge(panel(answers), TRUTH)[1].tolist() == [True, False, True]
    assert swf_td.judge(panel(answers, "nominal"), TRUTH)[1].tolist() == [False, False, True]


@pytest.mark.parametrize("gold_share", [0.5, 0.9])
def test_gold_lets_swf_td_find_the_few_honest_workers(gold_share):
    votes, truth = crowd("ordinal", items=1500, workers=20, spammers=15)
    taught = int(gold_share * votes.items)
    gold = np.where(np.arange(votes.items) < taught, truth, np.nan)
    found = METHODS["swf-td"].fit(replace(votes, gold=gold))
    assert found.excluded.tolist() == [True] * 15 + [False] * 5
    plain = METHODS["truth-discovery"].fit(votes)
    assert np.mean((found.value == truth)[taught:]) > np.mean((plain.value == truth)[taught:])


def test_gold_chooses_the_threshold():
    # Five workers share a habit that scores (5 - 17/5) / 4 = 0.4: only the top threshold drops it.
    truth, habit = [0, 1, 2, 3, 4] * 8, [0, 0, 0, 0, 4] * 8
    votes = panel([habit] * 5 + [truth], gold=dict(enumerate(truth[:35])))
    assert swf_td.judge(votes, np.array(truth))[0] == pytest.approx([0.4] * 5 + [1])
    found = METHODS["swf-td"].fit(votes)
    assert found.excluded.tolist() == [True] * 5 + [False]
    assert found.value.tolist() == truth
