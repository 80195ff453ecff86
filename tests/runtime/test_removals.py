"""What is removed stays removed, and nothing else goes with it."""

import json
import re
import sqlite3
import subprocess
import time
from contextlib import closing
from itertools import cycle

import pytest
from msgspec.structs import replace

from streamer.core.api.events import (
    DeleteProject,
    Dropped,
    Erase,
    Gold,
    Label,
    Override,
    Prior,
    Refresh,
    Retract,
    Ruling,
    SetPolicy,
    UpdatePolicy,
)
from streamer.formats.wire import encode_event
from streamer.runtime import shard
from streamer.runtime.rebuild_request import ask
from streamer.store.sqlite.lease import SqliteLease
from tests.runtime.crowds import crowd, cut, interleaved
from tests.servers import wait_until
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


def traces(deployment):
    """Return all that is stored, unpacked, and every byte of the SQLite files."""
    files = deployment.settings.db.parent.glob("streamer.db*")
    # Closing a file that this process has locked would end its locks.
    raw = subprocess.run(["cat", *files], capture_output=True, check=True).stdout
    return stored_bytes(deployment.settings) + raw


def named_everywhere():
    """Return a job in which a worker, who has two spellings, is named in every way."""
    own = {"project": "pets"}
    policy = {"workers": {"Zoltan": {"group": "g"}}, "merge": {"workers": {"Z. Kovacs": "Zoltan"}}}
    spelling = cycle(["Zoltan", "Z. Kovacs"])
    job = [
        replace(event, worker=next(spelling)) if getattr(event, "worker", "") == "w03" else event
        for event in crowd(items=150)
    ]
    item = next(event.item for event in job if type(event) is Label)
    return [
        SetPolicy(policy | {"cost": {"price": 2}}, **own),
        UpdatePolicy({"workers": {"Zoltan": {"kind": "person"}}}, **own),
        UpdatePolicy({"workers": {"Zoltan": {}}, "method": "no such"}, **own),
        Prior("Zoltan", 0.9, 10, **own),
        *job,
        Ruling(item, "cat", by="ann", reason="Zoltan misread it", **own),
        Override("Zoltan", "ban", "ann", "cheats", **own),
        Override("w04", "ban", "ann", "the same person as Zoltan", **own),
        Dropped("line 3: Zoltan has no label", **own),
    ]


def test_an_erased_worker_is_in_no_byte_of_the_sqlite_file(small):
    neighbour = [Label("i", "Zoltana", "cat", project="pets"), Label("i", "w03", "a", project="b")]
    small.log.append([*named_everywhere(), *neighbour])
    pipeline = small.pipeline(destinations=["feed"])
    pipeline.drain()
    assert re.search(rb"Zoltan\b", stored_bytes(small.settings))
    small.log.append([Erase("Z. Kovacs", project="pets"), Erase("w03", project="pets")])
    pipeline.drain()
    assert not re.findall(rb"(?:Zoltan\b|Kovacs).{0,40}", traces(small))
    assert small.store.worker("pets", "Zoltana") and small.store.worker("b", "w03")
    before = small.store.summary("pets")
    pipeline.close()
    with small.service():
        ask(small.store, "pets", 60)
    after = small.store.summary("pets")
    assert (after.policy, after.rulings, after.policy.cost.price) == (before.policy, 1, 2)
    assert small.store.worker("pets", "w04").status == "banned"
    assert not small.store.worker("pets", "Zoltan")


def test_an_erased_worker_is_in_no_key_of_redis_and_no_waiting_alert(full):
    full.log.append(named_everywhere())
    pipeline = full.pipeline(destinations=["feed"])
    pipeline.drain()
    full.log.append([Erase("Zoltan", project="pets")])
    pipeline.drain()
    assert not re.findall(rb"(?:Zoltan|Kovacs).{0,40}", stored_bytes(full.settings))
    batches = [batch for box in pipeline.outboxes() for batch in box.pending("feed", 999)]
    waiting = [json.loads(m.value)["id"] for batch in batches for m in batch.messages if m.value]
    assert waiting == [alert.id for alert in full.store.alerts("pets", limit=999)] != []
    assert full.topic in full.log.remains


@pytest.mark.parametrize("name", ["unwanted", "default"])
def test_a_deleted_project_is_in_no_byte_of_the_sqlite_file(small, name):
    gone = [Label(f"secret-{n // 3}", f"Zoltan{n % 9}", "cat", project=name) for n in range(900)]
    small.send(interleaved(gone, crowd(items=50)))
    pipeline = small.pipeline(destinations=["feed"])
    pipeline.drain()
    small.send([Override("Zoltan1", "ban", "a", "b", project=name), DeleteProject(project=name)])
    pipeline.drain()
    assert not re.findall(rb"Zoltan|secret|unwanted", traces(small))
    pipeline.close()
    with small.service():
        ask(small.store, "pets", 60)
    small.check_store()
    assert not small.store.rejected()


@pytest.mark.parametrize("step", ["commit", "purge"])
def test_an_erasure_that_a_crash_cuts_short_is_finished_and_not_yet_reported(
    small, monkeypatch, step
):
    def crash(*_):
        raise KeyboardInterrupt

    small.log.append(named_everywhere())
    pipeline = small.pipeline()
    pipeline.drain()
    [end] = small.log.append([Erase("Zoltan", project="pets")]).values()
    with monkeypatch.context() as broken, pytest.raises(KeyboardInterrupt):
        broken.setattr(SqliteLease if step == "commit" else small.log, step, crash)
        pipeline.drain()
    pipeline.close()
    assert small.store.position(0, "pets") < end
    small.pipeline().drain()
    assert small.store.position(0, "pets") == end
    assert not re.findall(rb"Zoltan|Kovacs", traces(small))


def test_an_erasure_is_not_reported_while_a_reader_keeps_the_old_pages(small, monkeypatch):
    monkeypatch.setattr(shard, "_PURGE_RETRY_S", 0)
    small.send([Label("i", "Zoltan", "cat")])
    pipeline = small.pipeline()
    pipeline.drain()
    with closing(sqlite3.connect(small.settings.db, isolation_level=None)) as other:
        other.execute("BEGIN").execute("SELECT * FROM events").fetchall()
        small.send([Erase("Zoltan"), Label("i", "w", "cat", project="other")])
        wait_until(lambda: pipeline.step() and small.store.summary("other"), "the neighbour")
        assert (small.store.position(0, "default"), small.store.position(0, "other")) == (1, 3)
    pipeline.drain()
    assert b"Zoltan" not in traces(small)
