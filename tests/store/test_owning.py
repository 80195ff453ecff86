"""Leases, commits and the outbox, on SQLite, Redis and Redis Cluster."""

import sqlite3
from contextlib import closing
from copy import copy

import pytest
import redis

from streamer.store.base import FORMAT, Fenced, Message, OutboxBatch, Saved, Topic, UnusableStore
from tests.store.dump import stored_bytes
from tests.store.samples import alert, commit, message, refusal, rejected, worker, write


def test_the_next_owner_finds_what_was_committed(store, connect):
    lease = store.take(2)
    assert (lease.next_offset, lease.state, lease.load("pets")) == (0, b"", None)
    commit(lease, write(tail=b"\0\xff"))
    commit(lease, write(head=b"newer", tail=b"second"))
    successor = connect().take(2)
    assert (successor.next_offset, successor.state, store.position(2)) == (2, b"{}", 2)
    assert successor.load("pets") == Saved(b"newer", {}, [b"\0\xff", b"second"])
    assert successor.projects() == ["pets"]


def test_a_snapshot_changes_only_its_pages_and_empties_the_tail(store):
    lease = store.take(0)
    commit(lease, write(pages={"same": b"1", "changed": b"2", "dropped": b"3"}))
    commit(lease, write(tail=b"chunk"))
    commit(lease, write(pages={"changed": b"4", "dropped": None}))
    assert lease.load("pets") == Saved(b"head", {"same": b"1", "changed": b"4"}, [])


def test_an_owner_that_was_replaced_changes_nothing(settings, store, connect):
    old = store.take(0)
    commit(old, write(), outbox={"hook": [[message(1)]]})
    new = connect().take(0)
    before = stored_bytes(settings)
    for attempt in (
        lambda: commit(old, write(workers=[worker("w")]), rejected=[rejected(1)]),
        lambda: old.pending("hook", 1),
        lambda: old.acknowledge("hook", 1),
        lambda: old.refuse(1, refusal(alert("a"))),
        lambda: old.load("pets"),
        old.verify,
    ):
        with pytest.raises(Fenced):
            attempt()
    assert stored_bytes(settings) == before
    new.verify()


def test_a_commit_that_landed_unheard_cannot_land_twice(store):
    lease = store.take(0)
    unheard = copy(lease)  # as if the reply had been lost
    commit(lease, write(tail=b"once"))
    with pytest.raises(Fenced):
        commit(unheard, write(tail=b"once"))
    assert store.take(0).load("pets").tail == [b"once"]


def test_partitions_have_owners_of_their_own(store):
    first, second = store.take(0), store.take(1)
    commit(first)
    commit(second)
    commit(second)
    assert (store.position(0), store.position(1)) == (1, 2)


def test_each_destination_has_its_own_cursor(store):
    lease, tombstone = store.take(0), Message(Topic.WORKERS, b"key", None)
    commit(lease, outbox={"kafka": [[message(1), tombstone]], "hook": [[message(1)]]})
    commit(lease, outbox={"kafka": [[message(2)], [message(3)]]})
    assert lease.pending("kafka", 2) == [
        OutboxBatch(2, [message(1), tombstone]),
        OutboxBatch(3, [message(2)]),
    ]
    lease.acknowledge("kafka", 3)
    for owner in (lambda: lease, lambda: store.take(0)):
        outbox = owner()
        assert outbox.depth() == {"kafka": 1, "hook": 1}
        assert outbox.pending("kafka", 9) == [OutboxBatch(4, [message(3)])]
        assert outbox.pending("hook", 9) == [OutboxBatch(1, [message(1)])]
        assert outbox.pending("unknown", 9) == []


def test_what_is_acknowledged_leaves_the_store(settings, store):
    lease = store.take(0)
    commit(lease, outbox={"hook": [[message(987654321012)]]})
    assert b"987654321012" in stored_bytes(settings)
    lease.acknowledge("hook", 1)
    assert b"987654321012" not in stored_bytes(settings)


def test_a_refusal_is_kept_and_never_moves_a_cursor_back(store):
    lease = store.take(0)
    commit(lease, outbox={"hook": [[message(1)], [message(2)]]})
    first, second = refusal(alert("a"), 1.0), refusal(alert("b", project="cars"), 2.0)
    lease.refuse(1, first)
    lease.refuse(0, second)
    assert store.take(0).depth() == {"hook": 1}
    assert store.refused() == [second, first]
    assert store.refused("pets") == [first]


def test_a_store_from_a_newer_version_is_refused(settings, store, connect):
    if settings.redis:
        kind = redis.RedisCluster if store._server.is_cluster else redis.Redis
        kind.from_url(settings.redis).set(f"{settings.prefix}:format", FORMAT + 1)
    else:
        with closing(sqlite3.connect(settings.db)) as db:
            db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    for attempt in (connect, lambda: store.take(0)):
        with pytest.raises(UnusableStore, match="newer streamer"):
            attempt()
