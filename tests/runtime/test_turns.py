"""Projects take turns, also within a partition, and may be left at different offsets."""

import random
import time
from collections import deque
from itertools import cycle

import msgspec
import pytest

from streamer.core.api.events import Erase, Item, Label, Refresh, SetPolicy
from streamer.core.api.outputs import WorkerRecord
from streamer.core.project import Project
from streamer.formats.wire import encode_event
from streamer.log.base import Record
from streamer.runtime import pipeline as loop
from streamer.runtime import worker_rows
from streamer.runtime.hosted import MAX_TAIL_S, Head
from streamer.runtime.turn import Slicer
from streamer.simulate.crowd import simulate
from tests.runtime.crowds import crowd, cut, interleaved, mixed
from tests.runtime.results import total, undisturbed
from tests.servers import wait_until

COSTLY = {
    "erasures": [Erase(f"w{n}", project="pets") for n in range(50)],
    "policies": [SetPolicy({"cost": {"price": n + 1}}, project="pets") for n in range(50)],
    "newcomers": [Label(n // 5, f"new-{n}", "cat", project="pets") for n in range(3_000)],
}


@pytest.fixture
def slow(monkeypatch):
    """Make each event but a label or gold take a tenth of a second."""
    apply_many = Project.apply_many

    def slowly(project, events, **options):
        time.sleep(0.1 * sum(type(event) in (Erase, SetPolicy, Refresh) for event in events))
        return apply_many(project, events, **options)

    monkeypatch.setattr(Project, "apply_many", slowly)


@pytest.mark.parametrize("work", COSTLY)
def test_a_neighbour_does_not_wait_for_costly_events_that_came_first(small, slow, work):
    small.send(COSTLY[work])
    [end] = small.log.append([Label("i", "w", "cat", project="quiet")]).values()
    pipeline = small.pipeline()
    wait_until(lambda: pipeline.step() and small.store.summary("quiet"), "the neighbour's turn")
    assert small.store.position(0, "quiet") == end
    assert small.store.position(0, "pets") < end - 1


def test_a_slice_ends_by_time_whatever_came_before_it():
    def cost_s(event):
        if type(event) is Item or event.view == "cheap":
            return 1e-6
        return 0.5 if len(event.label) > 1_000 else 0.001

    events = [Item(n) for n in range(10_000)]
    events += [Label(n, "w", "cat", "cheap") for n in range(10_000)]
    events += [Label(n, "w", "boxes", "dear") for n in range(500)]
    events += [Label(n, "w", [{"label": "box"}] * 2_000, "cheap!") for n in range(12)]
    queue = deque((event, Record(n, encode_event(event), 0)) for n, event in enumerate(events))
    slicer, slices = Slicer(), []
    while queue:
        slices.append([cost_s(event) for event, _ in slicer.take(queue, 50_000)])
        slicer.learn(sum(slices[-1]))
    assert all(sum(costs) - max(costs) < 0.1 for costs in slices)
    assert max(map(len, slices)) > 4_000


def test_a_crash_while_projects_are_at_different_offsets_changes_nothing(small, monkeypatch):
    monkeypatch.setattr(loop, "_FRESH_S", 0)
    monkeypatch.setattr(loop, "_BEHIND_S", 0)
    events, chance, uneven = mixed(items=40), random.Random(1), 0
    small.send(events)
    while small.applied() < len(events):
        pipeline = small.pipeline(max_batch=chance.choice([150, 400, 5_000]))
        for _ in range(chance.randint(1, 4)):
            pipeline.step(0)
        uneven += len({small.store.position(0, name) for name in small.sent}) > 1
        small.store.take(0)  # so that it leaves no snapshot
        pipeline.close()
    small.check_store()
    assert uneven


def test_a_new_owner_applies_once_the_forwards_that_were_still_queued(full, monkeypatch):
    monkeypatch.setattr(loop, "_FRESH_S", 0)
    monkeypatch.setattr(loop, "_BEHIND_S", 0)
    labels = [event for event in crowd(items=200) if type(event) is Label]
    producer = full.producer()
    for event, partition in zip(labels, cycle(range(4))):
        producer.send(full.topic, encode_event(event), partition=partition)
    producer.flush()
    pipeline = full.pipeline()
    while pipeline.step() or full.applied() < sum(full.ends().values()):
        for partition in range(4):
            if full.store.position(partition) < full.store.position(partition, "none"):
                full.store.take(partition)
    full.expect(full.at_home("pets"))
    assert len(full.sent["pets"]) == len(labels)
    full.check_store()


def test_a_tail_is_bounded_by_its_cost(small, slow):
    labels = [Label(n, "w", "cat", project="pets") for n in range(40)]
    small.send(interleaved(labels, [Refresh(project="pets")] * 40))
    small.pipeline().drain()
    head = msgspec.msgpack.decode(small.store.saved("pets").head, type=Head)
    assert 0.1 * (head.tail_events // 2) <= head.tail_s < MAX_TAIL_S


def test_projects_leave_memory_when_they_take_too_much_of_it(small, monkeypatch):
    monkeypatch.setattr("streamer.runtime.pipeline._CHECK_S", 0)  # or the gauge may be from midway
    pipeline = small.pipeline(memory_mb=1)
    for worker in ("w1", "w2"):
        small.send([Label("i", worker, "cat", project=f"p{n}") for n in range(100)])
        pipeline.drain()
        wait_until(
            lambda: pipeline.step() or 0 < total(pipeline, "streamer_projects_in_memory") < 50,
            "most projects to leave",
        )
    assert total(pipeline, "streamer_load_seconds_count") > 50
    small.check_store()


def test_a_flood_does_not_bring_back_the_row_of_an_erased_worker(monkeypatch):
    monkeypatch.setattr(worker_rows, "BURST", 0)
    monkeypatch.setattr(worker_rows, "_PER_S", 0)
    engine, events = Project(), simulate(1, items=300, workers=40).events
    outputs = engine.apply_many(events).outputs
    gone, kept, *_ = dict.fromkeys(o.worker for o in outputs if type(o) is WorkerRecord)
    outputs += engine.apply(Erase(gone))
    rows = worker_rows.WorkerRows(engine.worker_names())
    written = {row.worker for row in rows.take(engine, len(events), outputs, 0).workers}
    assert kept in written
    assert gone not in written


@pytest.mark.parametrize(("flood", "crashes"), [(False, False), (True, False), (True, True)])
def test_under_load_figures_wait_but_verdicts_do_not(small, monkeypatch, flood, crashes):
    monkeypatch.setattr(worker_rows, "_FLOOD", 1 if flood else 1e9)
    monkeypatch.setattr(worker_rows, "_PER_S", 0)
    monkeypatch.setattr(worker_rows, "_FEW", 0)
    monkeypatch.setattr(worker_rows, "BURST", 0)
    monkeypatch.setattr(loop, "_PAUSE_S", 1e9)
    events, pipeline = simulate(1, items=200, workers=30, gold_share=0.1).events, small.pipeline()
    for part in cut(events, 8):
        small.send(part)
        while small.applied() < len(small.sent["default"]):
            pipeline.step(0)
    expected = list(undisturbed("default", events).engine.workers())
    stored = [small.store.worker("default", each.worker) for each in expected]
    assert [w.status for w in stored] == [w.status for w in expected]
    assert flood or [w.gold_item for w in stored] == [w.gold_item for w in expected]
    assert [w.labels for w in stored] != [w.labels for w in expected]
    if crashes:
        small.store.take(0)
        pipeline.close()
        pipeline = small.pipeline()
    pipeline.drain()
    small.check_store()
