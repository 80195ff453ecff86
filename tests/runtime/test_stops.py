"""Where going on would give wrong results, the service stops and says why."""

import sqlite3
from contextlib import closing

import pytest
from kafka import TopicPartition

from streamer.core import snapshot
from streamer.log.base import LogMismatch
from streamer.runtime.wiring import open_log
from streamer.store.base import FORMAT, UnusableStore
from tests.runtime.crowds import crowd, cut
from tests.servers import wait_until


def consume(deployment, events):
    deployment.send(events)
    with closing(deployment.pipeline()) as pipeline:
        pipeline.drain()


def test_a_retention_gap_stops_the_service_until_it_is_accepted(full):
    first, lost, last = cut(crowd(items=60), 3)
    consume(full, first)
    [(home, end)] = full.log.append(lost).items()
    full.admin.delete_records({TopicPartition(full.topic, home): end})
    full.send(last)
    message = full.process().last_words()
    assert f"starts at offset {end}, but the store needs offset {len(first)}" in message
    assert "--accept-gap" in message
    assert full.applied() == len(first)
    full.pipeline(accept_gap=True).drain()
    full.check_store()


def test_a_recreated_topic_stops_the_service(full):
    events = crowd(items=20)
    consume(full, events[:10])
    full.admin.delete_topics([full.topic])
    wait_until(lambda: full.topic not in full.admin.list_topics(), "the topic to go")
    with closing(open_log(full.settings)) as log:
        log.append(events)  # so that the stored position is within its range
    assert "is not the log that the store was built from" in full.process().last_words()
    assert full.applied() == 10


def test_a_topic_deleted_under_a_running_service_stops_it(full):
    full.send(crowd(items=20))
    pipeline = full.pipeline()
    pipeline.drain()
    full.admin.delete_topics([full.topic])
    with pytest.raises(LogMismatch, match="was deleted"):
        wait_until(pipeline.step, "the service to stop")


def test_a_log_that_lost_its_end_stops_the_service(small):
    consume(small, crowd(items=20))
    with closing(sqlite3.connect(small.settings.db)) as db, db:
        db.execute("DELETE FROM events WHERE position >= 50")
    with pytest.raises(LogMismatch, match="ends at offset 50, but the store has read up to"):
        small.pipeline().drain()


def test_a_newer_store_stops_the_service(full):
    full.redis.set(f"{full.settings.prefix}:format", FORMAT + 1)
    assert "written by a newer streamer" in full.process().last_words()


def test_a_newer_snapshot_stops_the_service(small, monkeypatch):
    first, second = cut(crowd(items=20), 2)
    with monkeypatch.context() as later:
        later.setattr(snapshot, "FORMAT", snapshot.FORMAT + 1)
        consume(small, first)
    with pytest.raises(UnusableStore, match=r"project 'pets'.*upgrade streamer"):
        consume(small, second)
    assert small.applied() == len(first)
