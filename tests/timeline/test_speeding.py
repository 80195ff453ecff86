from math import log
from random import Random

import pytest

from streamer.core.policy import Policy
from streamer.core.timeline import CrowdTimeline, WorkerTimeline

PEERS = log(30)


def flags(times, peers=PEERS):
    worker = WorkerTimeline(CrowdTimeline(Policy()))
    raised = []
    for seconds in times:
        worker.labelled(0, 0, seconds, peers)
        raised.append(worker.speeding.active)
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


def test_one_long_break_does_not_end_speeding():
    assert flags([3] * 40 + [86_400])[-1]
