from math import log
from random import Random

import pytest
from scipy.special import expit
from scipy.stats import binomtest

from streamer.methods.temporal.boosting import BoostedRegression, NoisyLog
from streamer.methods.temporal.jung_lease import (
    ORACLE,
    VARIANTS,
    GoldFeatures,
    PaperForecast,
    SoftLabels,
)


def test_gold_is_spent_as_the_paper_says():
    assert VARIANTS["INIT"].gold_positions(15, 135) == set(range(15))
    assert VARIANTS["PER"].gold_positions(15, 135) == {*range(10), 34, 59, 84, 109, 134}
    assert ORACLE.gold_positions(15, 135) == set(range(135))


@pytest.mark.parametrize("name", VARIANTS)
def test_every_variant_spends_its_gold_exactly(name):
    for gold in range(1, 70):
        positions = VARIANTS[name].gold_positions(gold, 61)
        assert len(positions) == min(gold, 61)
        assert positions <= set(range(61))


@pytest.mark.parametrize("name", VARIANTS)
def test_every_variant_tells_a_good_worker_from_a_bad_one(name):
    variant, random = VARIANTS[name], Random(1)
    gold_at = variant.gold_positions(40, 100)
    good, bad = PaperForecast(variant.soft_labels), PaperForecast(variant.soft_labels)
    for position in range(100):
        for model, accuracy in (good, 0.95), (bad, 0.2):
            right = random.random() < accuracy
            model.learn(random.randrange(2), right if position in gold_at else None)
    assert bad.predict() < 0.5 < good.predict()


def test_the_lower_bound_is_clopper_and_pearsons():
    for right, checked in (0, 5), (8, 10), (10, 10):
        exact = binomtest(right, checked).proportion_ci(0.95, "exact").low
        assert GoldFeatures(right, checked).lower_bound() == pytest.approx(exact)


def test_soft_labels_pull_towards_the_lower_bound_and_less_when_discounted():
    forecasts = {}
    for soft_labels in SoftLabels:
        model = PaperForecast(soft_labels)
        for right in [True, True, False, True, True] * 2 + [None] * 60:
            model.learn(0, right)
        forecasts[soft_labels.value] = model.predict()
    assert forecasts["LB"] < forecasts["LB+GD"] < forecasts["none"]
    assert forecasts["LB"] < forecasts["MD"]


@pytest.mark.parametrize("observed", [True, False])
def test_the_gradient_is_that_of_the_label_noise_likelihood(observed):
    loss = NoisyLog()
    loss.counts = [[8.0, 2.0], [1.0, 9.0]]

    def minus_log_likelihood(logit):
        said_right = 0.2 * (1 - expit(logit)) + 0.9 * expit(logit)
        return -log(said_right if observed else 1 - said_right)

    slope = (minus_log_likelihood(0.7 + 1e-6) - minus_log_likelihood(0.7 - 1e-6)) / 2e-6
    assert loss.gradient(observed, 0.7) == pytest.approx(slope)


def test_boosting_honours_instance_weights():
    boosted, features = BoostedRegression(), {"base": 1.0}
    for _ in range(100):
        boosted.learn(features, True, 0.9)
        boosted.learn(features, False, 0.1)
    assert boosted.predict(features) > 0.7
    before = boosted.predict(features)
    boosted.learn(features, False, 0.0)
    assert boosted.predict(features) == before
