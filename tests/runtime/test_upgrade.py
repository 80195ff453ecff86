"""Stores that release c3a9a9e left, after a clean stop or a kill, under today's service."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import msgspec
import pytest
import zstandard

from streamer.core.api.events import Label
from streamer.runtime import hosted, shard
from streamer.runtime.settings import Settings
from streamer.store.base import FORMAT, all_consensus
from tests.runtime import results
from tests.runtime.crowds import crowd
from tests.runtime.deployment import Deployment
from tests.runtime.process import ENVIRONMENT, flags_of
from tests.store.dump import restore_keys
from tests.store.write_flipped import HARD, ITEMS, history, truth
from tests.store.write_format import SAMPLES


@pytest.fixture(params=["stopped", "killed"])
def sample(request):
    return lambda name: zstandard.decompress(
        (SAMPLES / "1" / f"{request.param}.{name}.zst").read_bytes()
    )


@pytest.fixture(params=["sqlite", "redis"])
def old(request, sample, tmp_path):
    settings = Settings(db=tmp_path / "streamer.db")
    settings.db.write_bytes(sample("sqlite"))
    if request.param == "redis":
        settings = replace(settings, redis=request.getfixturevalue("redis_url"))
        restore_keys(settings.redis, msgspec.msgpack.decode(sample("redis.msgpack")))
    with Deployment(settings) as deployment:
        yield deployment


def accuracy(store):
    rows = [row for row in all_consensus(store, "birds") if int(row.item) >= HARD]
    return sum(row.label == truth(int(row.item)) for row in rows) / len(rows)


def marker(deployment):
    if deployment.settings.redis:
        return int(deployment.redis.get("streamer:format"))
    with closing(sqlite3.connect(deployment.settings.db)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def facts(store):
    rows = all_consensus(store, "birds")
    workers = store.workers_by_name("birds")
    return {
        "items": {row.item: (row.labels, row.gold and row.label) for row in rows},
        "workers": {w.worker: (w.labels, w.status == "banned", w.trusted) for w in workers},
        "policy": store.summary("birds").policy,
    }


def test_a_flipped_project_comes_right_with_no_new_event_and_keeps_its_facts(old):
    store = old.store
    before, alerts = facts(store), store.alerts("birds", limit=999)
    decisions = {w.worker: w.history for w in store.workers_by_name("birds")}
    assert accuracy(store) < 0.1
    assert before["workers"]["w1"][1] and before["workers"]["w2"][2] and alerts
    pipeline = old.pipeline()
    assert marker(old) == 1  # opening alone leaves the way back open
    pipeline.drain()
    assert marker(old) == FORMAT
    assert accuracy(store) > 0.98
    assert facts(store) == before
    now = store.alerts("birds", limit=999)
    assert now[: len(alerts)] == alerts
    assert len({alert.id for alert in now}) == len(now)
    for worker in store.workers_by_name("birds"):
        assert worker.history[: len(decisions[worker.worker])] == decisions[worker.worker]

    engine = hosted.restore("birds", store.saved("birds"))
    assert not engine.rebuilt
    assert set(engine.consensus()) == set(all_consensus(store, "birds"))
    assert engine.alerts() == store.open_alerts("birds")

    late = [Label(30, "new", "wren", id="early", project="birds")]
    old.send([*late, Label(21, "new", "wren", project="birds")])
    pipeline.drain()
    assert facts(store)["items"] == before["items"]  # what was retracted stays so


def test_a_new_model_version_refits_a_project_that_has_only_a_tail(either, monkeypatch):
    with monkeypatch.context() as earlier:
        for module in (hosted, shard):
            earlier.setattr(module, "MODEL", hosted.MODEL - 1 if module is hosted else -1)
        earlier.setattr(hosted, "MIN_TAIL_S", 1e9)
        earlier.setattr(hosted, "MAX_TAIL_S", 1e9)
        earlier.setattr(hosted, "_SHORT_TAIL_S", 1e9)
        either.send(crowd(items=100))
        with closing(either.pipeline()) as pipeline:
            pipeline.drain()
    before = results.stored(either.store, "pets")
    assert not either.store.saved("pets").pages
    either.pipeline().drain()
    saved, after = either.store.saved("pets"), results.stored(either.store, "pets")
    assert saved.pages and not saved.tail
    assert set(hosted.restore("pets", saved).consensus()) == set(after["consensus"].values())
    assert after["history"][: len(before["history"])] == before["history"]
    assert after["summary"].workers["banned"] == before["summary"].workers["banned"] > 0


@pytest.mark.parametrize("sample", ["killed"], indirect=True)
def test_the_service_on_kafka_takes_hard_gold_into_the_released_store(
    kafka, redis_url, sample, tmp_path
):
    prefix = tmp_path.name[-20:] + "-upgrade"
    settings = Settings(kafka=kafka.bootstrap, redis=redis_url, prefix=prefix, partitions=1)
    keys = msgspec.msgpack.decode(sample("redis.msgpack"))
    restore_keys(redis_url, {prefix.encode() + k[len("streamer") :]: v for k, v in keys.items()})
    gold = tmp_path / "gold.csv"
    gold.write_text("item,truth\n" + "".join(f"{n},{truth(n)}\n" for n in range(HARD)))
    labels = tmp_path / "labels.csv"
    rows = (f"{n},w{w},{truth(n)}\n" for n in range(ITEMS, ITEMS + 20) for w in range(3, 8))
    labels.write_text("item,worker,label\n" + "".join(rows))
    with Deployment(settings) as full:
        # The sample was read from a file, so give it a topic with the same events.
        full.send([event for part in history() for event in part])
        notes = json.loads(full.redis.hget(f"{prefix}:{{0}}:shard", "state"))
        full.redis.hset(f"{prefix}:{{0}}:shard", "state", json.dumps(notes | {"log": ""}))
        assert accuracy(full.store) < 0.1
        full.process().start()
        send = ["send", labels, "--gold", gold, "--project", "birds", "--refresh"]
        command = [sys.executable, "-m", "streamer", *send, *flags_of(settings)]
        subprocess.run(command, env=ENVIRONMENT, check=True)
        full.catch_up()
        stored = {(r.item, r.view): (r.label, r.status) for r in all_consensus(full.store, "birds")}
        assert len(stored) == ITEMS + 20 - 1
        assert all(label == truth(int(item)) for (item, _), (label, _) in stored.items())
        assert results.published(full.read_topic)["birds"]["consensus"] == stored
