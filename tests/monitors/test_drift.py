from random import Random
from statistics import median

import pytest

from tests.monitors.watched import Shift, Watched, new_crowd


def shifts(accuracies, random, expected=None):
    worker = Watched(new_crowd())
    found = []
    for at, accuracy in enumerate(accuracies):
        right = float(random.random() < accuracy)
        if shift := worker.scored(0, right, 1.0, False, expected[at] if expected else 0.9):
            found.append((at + 1, shift))
    return found


def test_a_fall_is_found_soon_with_its_rates_and_its_start():
    random = Random(1)
    found = [shifts([0.9] * 200 + [0.65] * 300, random)[:1] for _ in range(60)]
    found = [own[0] for own in found if own]
    assert len(found) >= 58
    assert all(shift.drop for _, shift in found)
    assert median(at - 200 for at, _ in found) <= 80
    assert median(abs(at - shift.ago - 200) for at, shift in found) <= 12
    assert median(shift.before for _, shift in found) == pytest.approx(0.9, abs=0.03)
    assert median(shift.after for _, shift in found) == pytest.approx(0.6, abs=0.1)


@pytest.mark.parametrize("accuracy", [0.55, 0.9, 0.99])
def test_steady_workers_are_seldom_flagged(accuracy):
    random = Random(2)
    assert sum(bool(shifts([accuracy] * 1000, random)) for _ in range(200)) <= 4


@pytest.mark.parametrize("bad_labels", [40, 400])
def test_a_drop_ends_in_a_recovery(bad_labels):
    random = Random(3)
    accuracies = [0.9] * 900 + [0.45] * bad_labels + [0.9] * 400
    stories = [[shift.drop for _, shift in shifts(accuracies, random)] for _ in range(30)]
    assert stories.count([True, False]) >= 27


def test_harder_items_are_not_the_workers_drift():
    accuracies = [0.9] * 300 + [0.6] * 300
    assert not shifts(accuracies, Random(4), expected=accuracies)


def test_a_change_in_what_is_expected_is_not_the_workers_drift():
    assert not shifts([0.9] * 600, Random(5), expected=[0.6] * 300 + [0.95] * 300)


def crowd_story(accuracy_of, workers, rounds, seed=1):
    """Return the crowd's flips as (round, shift), and how many drops workers had of their own."""
    random = Random(seed)
    crowd = new_crowd()
    watched = [Watched(crowd) for _ in range(workers)]
    flips, own_drops = [], 0
    for turn in range(rounds):
        for number, worker in enumerate(watched):
            accuracy = accuracy_of(number, turn)
            if accuracy is None:
                continue
            shift = worker.scored(0, float(random.random() < accuracy), 1.0, False, 0.9)
            own_drops += bool(shift and shift.drop)
            if (drift := crowd.monitors.crowd).due and (found := drift.turn()):
                flips.append((turn, Shift(drift.dropped, *found)))
    return flips, own_drops


@pytest.mark.parametrize("workers", [8, 30, 200])
def test_a_drop_across_the_crowd_is_one_drop_and_one_recovery(workers):
    flips, own_drops = crowd_story(lambda _, turn: 0.6 if 150 <= turn < 300 else 0.9, workers, 450)
    (began, drop), (ended, recovery) = flips
    assert 150 < began < 180
    assert 300 < ended < 360
    assert drop.drop and drop.before > drop.after + 0.1
    assert not recovery.drop
    assert own_drops <= 1 + workers // 50


@pytest.mark.parametrize(
    "accuracy_of",
    [
        lambda number, turn: 0.55 + number / 100,
        lambda number, turn: 0.25 if turn > 150 and number < 12 else 0.9,
        lambda number, turn: 0.9 if number < 12 else 0.5 if turn > 150 else None,
        lambda number, turn: 0.6 + min(turn, 100) * 0.003,
    ],
    ids=["steady", "a minority turns", "spammers arrive", "scores rise"],
)
def test_these_are_not_a_drop_across_the_crowd(accuracy_of):
    for seed in range(3):
        assert crowd_story(accuracy_of, 40, 500, seed)[0] == []


def test_a_lasting_drop_becomes_the_crowds_new_level():
    flips, own_drops = crowd_story(lambda _, turn: 0.9 if turn < 100 else 0.65, 20, 1500)
    assert [shift.drop for _, shift in flips] == [True, False]
    assert flips[1][0] > 300
    assert own_drops <= 1
