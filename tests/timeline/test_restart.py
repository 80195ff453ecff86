from math import isfinite, log
from random import Random

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st
from streamer.core.timeline import CrowdTimeline, WorkerTimeline

from streamer.core.api.policy import Policy

WORKERS = 6


def stored(crowd, workers):
    return msgspec.msgpack.encode([crowd.state(), [worker.state() for worker in workers]])


def restored(data):
    crowd_state, worker_states = msgspec.msgpack.decode(data)
    crowd = CrowdTimeline.from_state(crowd_state, Policy())
    return crowd, [WorkerTimeline.from_state(state, crowd) for state in worker_states]


def story(restart_every, labels=9000):
    """Return all that is said of a crowd that falls and recovers, and of one worker who does."""
    random, crowd = Random(1), CrowdTimeline(Policy())
    workers = [WorkerTimeline(crowd) for _ in range(WORKERS)]
    said = []
    for event in range(labels):
        if event % restart_every == 0:
            crowd, workers = restored(stored(crowd, workers))
        number = random.randrange(WORKERS)
        worker = workers[number]
        falls = 6500 < event < 7500 or (number == 0 and 2000 < event < 4000)
        right = random.random() < (0.5 if falls else 0.92)
        gold = worker.gold_due
        seconds = random.uniform(1, 4) if falls else random.choice([None, 0.0, 20.0, 35.0])
        token = worker.labelled(random.randrange(3), event // 70, log(seconds) if seconds else None)
        if seconds:
            worker.speeding.update(log(seconds) - 3.2)
        shift = None
        if gold:
            shift = worker.scored(token, float(right), 1.0, True, 0.9)
        elif number < WORKERS - 1:
            shift = worker.scored(token, 0.97 if right else 0.1, random.uniform(0.7, 1), False, 0.9)
        due = worker.plan_gold(f"w{number}", event, gold, 0.0)
        said.append((shift, crowd.drift.dropped, worker.speeding.active, due, worker.forecast()))
    return said, stored(crowd, workers)


def test_restarts_change_nothing():
    said, end = story(restart_every=10**9)
    assert all(any(column) for column in zip(*said, strict=True))
    assert story(restart_every=7) == (said, end)


def test_a_workers_state_stays_small():
    _, workers = restored(story(restart_every=10**9, labels=20_000)[1])
    assert max(len(msgspec.msgpack.encode(worker.state())) for worker in workers) < 3500


shares = st.floats(0, 1)
steps = st.tuples(
    st.integers(0, 2**40),
    st.none() | st.floats(0, 1e9),
    st.none() | st.floats(-745, 21),
    st.tuples(shares, shares, st.booleans(), shares),
    st.integers(1, 60),
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(steps, max_size=25))
def test_any_history_leaves_a_chance_and_a_small_token(history):
    worker = WorkerTimeline(CrowdTimeline(Policy()))
    for code, seconds, peer_log_seconds, (right, weight, gold, expected), times in history:
        for event in range(times):
            token = worker.labelled(code, code, log(seconds) if seconds else None)
            if seconds and peer_log_seconds is not None:
                worker.speeding.update(log(seconds) - peer_log_seconds)
            worker.scored(token, right, weight, gold, expected)
            worker.plan_gold("w", event, gold, weight)
            assert 0 <= token < 2**24
        assert 0 <= worker.forecast() <= 1
        assert isfinite(worker.speeding.ratio)
