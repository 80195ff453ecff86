"""Several consumers, and events that land on the wrong partition."""

from collections import Counter
from itertools import cycle

from streamer.core.api.events import Label, Refresh
from streamer.formats.wire import encode_event
from tests.runtime.crowds import crowd, cut, mixed
from tests.servers import wait_until


def test_a_second_consumer_joins_and_leaves(full):
    parts = cut(mixed(), 5)
    with full.service() as first:
        full.send(parts[0])
        full.wait_for(1)
        full.send(parts[1])
        with full.service() as second:
            wait_until(second.pipeline.projects, "the second consumer to get projects")
            full.send(parts[2])
            full.catch_up()
            shares = first.pipeline.projects(), second.pipeline.projects()
            assert all(shares)
            assert sorted(shares[0] + shares[1]) == sorted(full.sent)
            full.send(parts[3])
        full.send(parts[4])
        full.check()


def test_a_frozen_owner_wakes_after_its_partitions_moved(full):
    first, second, third = cut(mixed(), 3)
    full.send(first + second)
    sleeper = full.process("--max-batch", 20).start()
    full.wait_for(len(first) // 4)
    sleeper.freeze()
    with full.service():
        full.catch_up()
        sleeper.thaw()
        wait_until(lambda: sleeper.partitions() == 2, "the sleeper to rejoin")
        full.send(third)
        full.check()
    assert sleeper.stop() == 0


def test_a_second_process_on_sqlite_stands_by_and_takes_over(small):
    first, second = cut(crowd(), 2)
    owner, standby = small.pipeline(), small.pipeline()
    small.send(first)
    standby.drain()
    assert standby.ready()
    assert small.applied() == 0
    owner.drain()
    owner.close()
    small.send(second)
    with standby.running():
        small.check()


def test_unkeyed_events_lose_no_vote_and_a_rebuild_applies_none_twice(full):
    events, refresh = [e for e in crowd() if type(e) is Label], Refresh(project="pets")
    producer = full.producer()
    for event, partition in zip(events, cycle(range(4))):
        producer.send(full.topic, encode_event(event), partition=partition)
    producer.flush()
    with full.service() as service:
        full.catch_up()
        full.log.append([refresh])
        full.catch_up()
        forwarded = service.pipeline.metrics.registry.get_sample_value("streamer_forwarded_total")
    assert forwarded >= len(events) * 3 // 4
    assert full.store.summary("pets").labels == len(events)

    # Forwards from different partitions arrive in any order, so the log itself is the reference.
    full.expect(full.at_home("pets"))
    assert Counter(full.sent["pets"]) == Counter([*events, refresh])
    full.check()
    full.redis.flushall()
    with full.service():
        full.check()


def test_added_partitions_lose_no_vote(full):
    first, second = cut(mixed(), 2)
    with full.service() as service:
        full.send(first)
        full.catch_up()
        full.admin.create_partitions({full.topic: 7})
        wait_until(lambda: len(service.pipeline.outboxes()) == 7, "the added partitions")
        producer = full.producer()
        for event in second:
            producer.send(full.topic, encode_event(event), event.project.encode())
        producer.flush()
        full.expect(second)
        full.check()
        assert service.pipeline.metrics.registry.get_sample_value("streamer_forwarded_total")
