from random import Random
from statistics import fmean

import pytest

from tests.monitors.watched import Watched, new_crowd


def judge(worker, right, *, gold=True, weight=1.0, code=0, topic=0, seconds=None):
    token = worker.labelled(code, topic, seconds)
    worker.scored(token, float(right), weight, gold, 0.8)


def newcomer():
    return Watched(new_crowd())


@pytest.mark.parametrize("gold", [True, False])
@pytest.mark.parametrize("accuracy", [0.2, 0.6, 0.95])
def test_a_steady_workers_forecast_is_their_accuracy(accuracy, gold):
    random, worker, forecasts = Random(1), newcomer(), []
    for _ in range(1000):
        judge(worker, random.random() < accuracy, gold=gold, code=random.randrange(2))
        forecasts.append(worker.forecast())
    assert fmean(abs(forecast - accuracy) for forecast in forecasts[200:]) < 0.06


def test_the_forecast_follows_a_fall():
    random, worker = Random(2), newcomer()
    for accuracy in [0.95] * 500 + [0.5] * 100:
        judge(worker, random.random() < accuracy, code=random.randrange(2))
    assert worker.forecast() < 0.68


@pytest.mark.parametrize("accuracy", [0.4, 0.95])
def test_a_newcomer_starts_from_what_the_crowd_has_taught(accuracy):
    random, crowd = Random(3), new_crowd()
    for _ in range(50):
        worker = Watched(crowd)
        for _ in range(30):
            judge(worker, random.random() < accuracy, code=random.randrange(2))
    assert Watched(crowd).forecast() == pytest.approx(accuracy, abs=0.07)


@pytest.mark.parametrize(
    ("careful", "careless"),
    [
        (lambda at: {"seconds": 30}, lambda at: {"seconds": 3}),
        (lambda at: {"code": at % 2}, lambda at: {"code": 1}),
        (lambda at: {"topic": -5}, lambda at: {"topic": at}),
    ],
    ids=["time on task", "repeated answers", "topic changes"],
)
def test_behaviour_that_went_with_errors_lowers_the_forecast_without_any_score(careful, careless):
    random, worker = Random(4), newcomer()
    for at in range(6000):
        is_careless = at // 20 % 3 == 1
        label = {"code": 0, "topic": 0, "seconds": None} | (careless if is_careless else careful)(
            at
        )
        token = worker.labelled(**label)
        if random.random() < 0.2:
            right = random.random() < (0.4 if is_careless else 0.95)
            worker.scored(token, float(right), 1.0, True, 0.8)
    before = worker.forecast()
    for at in range(7):
        worker.labelled(**careless(at))
    assert worker.forecast() < before - 0.1


def test_a_verdict_counts_by_its_certainty():
    forecasts = []
    for weight in 0.0, 0.2, 1.0:
        worker = newcomer()
        for _ in range(7):
            judge(worker, False, gold=False, weight=weight)
        forecasts.append(worker.forecast())
    assert forecasts[0] == pytest.approx(newcomer().forecast())
    assert forecasts[0] > forecasts[1] > forecasts[2]


def test_gold_outweighs_peers_who_share_the_workers_errors():
    random, worker = Random(5), newcomer()
    for at in range(2000):
        gold = at % 10 == 0
        judge(worker, random.random() < (0.55 if gold else 0.95), gold=gold, code=at % 2)
    assert worker.forecast() == pytest.approx(0.55, abs=0.12)


def test_other_workers_do_not_move_a_published_forecast():
    crowd = new_crowd()
    idle, busy = Watched(crowd), Watched(crowd)
    before = idle.forecast()
    for _ in range(100):
        judge(busy, False)
    assert idle.forecast() == before
