from random import Random

import pytest

from streamer import Label, Project


def flags(times, peers=30, comes_first=False):
    project, raised = Project(), []
    for item, seconds in enumerate(times):
        pair = [Label(item, "peer", "a", seconds=peers), Label(item, "w", "a", seconds=seconds)]
        for label in pair[::-1] if comes_first else pair:
            project.apply(label)
        raised.append(("speeding", "w") in [(a.kind, a.worker) for a in project.alerts()])
    assert not project.is_banned("w")
    return raised


def test_speeding_starts_and_ends_once():
    random = Random(1)
    usual = [30] * 100 + [3] * 100 + [30] * 100
    raised = flags(seconds * random.lognormvariate(0, 0.5) for seconds in usual)
    flips = [at for at in range(1, 300) if raised[at] != raised[at - 1]]
    assert len(flips) == 2
    assert 100 < flips[0] < 125
    assert 200 < flips[1] < 235


@pytest.mark.parametrize(
    "times",
    [[0.0] * 50, [None] * 50, [18] * 200, [1] * 9, [30] * 20 + [1e-300] * 3 + [30] * 20],
    ids=["zero", "missing", "brisk", "too few", "slips"],
)
def test_these_times_are_not_speeding(times):
    assert not any(flags(times))


def test_nobody_is_fast_without_peers():
    assert not any(flags([0.1] * 50, peers=None))


def test_a_worker_who_always_answers_first_is_compared_too():
    assert flags([3] * 20, comes_first=True)[-1]


def test_one_long_break_does_not_end_speeding():
    assert flags([3] * 40 + [86_400])[-1]
