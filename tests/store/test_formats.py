"""Stores that earlier versions wrote open whole, and take further labels."""

import json
from contextlib import closing
from dataclasses import replace

import msgspec
import pytest
import zstandard

from streamer.core.api.events import Label, Refresh
from streamer.runtime.hosted import Hosted
from streamer.runtime.pipeline import Pipeline
from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_log
from streamer.store.base import FORMAT
from tests.store.dump import restore_keys
from tests.store.write_format import SAMPLES, seen


@pytest.fixture(params=range(1, FORMAT + 1))
def sample(request):
    folder = SAMPLES / str(request.param)
    return lambda name: zstandard.decompress((folder / f"{name}.zst").read_bytes())


@pytest.fixture(params=["sqlite", "redis"])
def settings(request, sample, tmp_path):
    settings = Settings(db=tmp_path / "streamer.db")
    settings.db.write_bytes(sample("sqlite"))
    if request.param == "redis":
        settings = replace(settings, redis=request.getfixturevalue("redis_url"))
        restore_keys(settings.redis, msgspec.msgpack.decode(sample("redis.msgpack")))
    return settings


def as_known_then(now, then):
    """Leave out the fields that records have gained since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_known_then(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_known_then, now, then))
    return now


def test_readers_see_all_that_they_saw(store, sample):
    then = json.loads(sample("seen.json"))
    assert all(then.values())
    for row in (row for project in then["projects"].values() for row in project["consensus"]):
        if row.get("object_confidences") == []:  # the record of format 2 left them out
            del row["object_confidences"]
    assert as_known_then(seen(store), then) == then


def test_the_engine_gets_back_every_label(store, sample):
    lease = store.take(0)
    for name, then in json.loads(sample("seen.json"))["projects"].items():
        saved = lease.load(name)
        assert saved.pages and saved.tail
        engine = Hosted.load(name, saved, store).engine
        assert {w.worker: (w.labels, w.gold_right) for w in engine.workers()} == {
            worker: (w["labels"], w["gold_right"]) for worker, w in then["workers"].items()
        }
        assert {(row.item, row.view): row.labels for row in engine.consensus()} == {
            (row["item"], row["view"]): row["labels"] for row in then["consensus"]
        }
        assert engine.is_banned("w01") or name != "nominal"


def test_the_service_goes_on_from_there(settings, store):
    before = {name: store.summary(name).labels for name in store.projects()}
    answers = {"tags": ["cat"], "spans": [], "boxes": [], "pair": "a", "ranking": ["a", "b"]}
    with closing(open_log(settings)) as log:
        for name in before:
            sides = {"left": "a", "right": "b"} if name == "pair" else {}
            label = Label("new", "newcomer", answers.get(name, "2"), project=name, **sides)
            log.append([label, Refresh(project=name)])
        with closing(Pipeline(log, store, refresh_after_s=0)) as pipeline:
            pipeline.drain()
    assert {name: store.summary(name).labels - 1 for name in before} == before
