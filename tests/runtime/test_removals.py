"""What is removed stays removed, and nothing else goes with it."""

import time

from streamer.core.api.events import DeleteProject, Erase, Gold, Label, Refresh, Retract
from streamer.formats.wire import encode_event
from streamer.runtime.rebuild_request import ask
from tests.runtime.crowds import crowd, cut
from tests.store.dump import stored_bytes


def send_astray(full, events, homes):
    producer = full.producer()
    for event in events:
        elsewhere = (homes[event.project] + 1) % 4
        producer.send(full.topic, encode_event(event), partition=elsewhere).get(30)
    time.sleep(0.005)  # the log's clock has milliseconds


def test_a_removal_covers_what_it_overtakes_and_not_what_is_sent_later(full):
    homes = {name: next(iter(full.log.append([Refresh(project=name)]))) for name in ("a", "b")}
    labels = [Label(item, w, "cat", project="a") for item in "xy" for w in ("gone", "w1", "w2")]
    send_astray(full, [*labels, Gold("y", "dog", project="a"), Label(1, 1, 1, project="b")], homes)
    removals = [Erase("gone", project="a"), Retract(item="x", worker="w1", project="a")]
    full.log.append([*removals, Gold("y", None, project="a"), DeleteProject(project="b")])
    time.sleep(0.005)
    send_astray(full, [Label("z", "gone", "cat", project="a")], homes)

    def check():
        full.catch_up()
        workers = {w.worker: w.labels for w in full.store.workers_by_name("a")}
        assert workers == {"gone": 1, "w1": 1, "w2": 2}
        assert not full.store.item("a", "y").gold
        assert full.store.projects() == ["a"]

    with full.service():
        check()
        assert [rejected.value for rejected in full.store.rejected()] == [None] * 5
        ask(full.store, "a", 60)
        check()
        full.redis.flushall()
        check()


def test_an_erasure_takes_its_own_rejected_records_from_every_partition(full):
    producer = full.producer()

    def bad(worker, end=b'"label": {}}'):
        return b'{"project": "pets", "item": "i", "worker": "%s", %s' % (worker, end)

    kept = [bad(b"w12"), bad(b"w17", b"cut short")]
    with full.service():
        for n, value in enumerate([*kept, bad(b"w1"), bad(rb"\u0077\u0031"), bad(b"w1", b"cut")]):
            producer.send(full.topic, value, partition=n % 4).get(30)
        full.catch_up()
        assert len(full.store.rejected()) == 5
        full.send([Erase("w1", project="pets")])
        full.catch_up()
    assert {rejected.value.encode() for rejected in full.store.rejected()} == set(kept)


def test_a_deleted_project_leaves_no_name_and_repeats_no_alert_id(either):
    events = crowd("unwanted", items=150)
    with either.service():
        either.send(events)
        either.catch_up()
        earlier = {alert.id for alert in either.store.alerts("unwanted")}
        either.send([DeleteProject(project="unwanted"), Refresh(project="unwanted")])
        either.catch_up()
        assert b"unwanted" not in stored_bytes(either.settings)
    for part in cut(events, 2):
        either.send(part)
        with either.service():
            either.catch_up()
    either.check()
    assert earlier and earlier.isdisjoint(alert.id for alert in either.store.alerts("unwanted"))


def test_removals_in_one_commit_take_only_what_came_before_them(either):
    first, second, third = cut(crowd(items=300), 3)
    erasures = [Erase(f"w{n:02}", project="pets") for n in range(10)]
    either.send([*first, DeleteProject(project="pets"), *second, *erasures, *third])
    either.pipeline().drain()
    either.check_store()
