import json
from contextlib import closing
from threading import Event
from uuid import uuid4

import msgspec
import pytest
from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import PolicyViolationError

from streamer.core.api.outputs import Consensus, ItemStatus
from streamer.sinks.base import DeliveryReceipt
from streamer.sinks.kafka import MAX_RECORD_BYTES, KafkaSink
from streamer.store.base import Message, Topic
from tests.servers import wait_until

PARTITIONS = 3


class Topics:
    """A sink with topics of its own, and a reader of them."""

    def __init__(self, broker):
        self.client = {"bootstrap_servers": broker.bootstrap}
        self.prefix = uuid4().hex
        self.sink = KafkaSink(self.client, self.prefix, PARTITIONS)

    def read(self, topic):
        """Return each key's values, in order."""
        with closing(KafkaConsumer(**self.client, auto_offset_reset="earliest")) as consumer:
            name = f"{self.prefix}.{topic}"
            parts = [TopicPartition(name, n) for n in consumer.partitions_for_topic(name)]
            consumer.assign(parts)
            left, found = sum(consumer.end_offsets(parts).values()), {}
            while left:
                for records in consumer.poll(1_000).values():
                    left -= len(records)
                    for record in records:
                        found.setdefault(record.key, []).append(record.value)
            return found

    def create(self, topic, **configs):
        with closing(KafkaAdminClient(**self.client)) as admin:
            wanted = {f"{self.prefix}.{topic}": {"num_partitions": 1, "configs": configs}}
            admin.create_topics(wanted, wait_for_metadata=True)


@pytest.fixture
def topics(kafka):
    made = Topics(kafka)
    with closing(made.sink):
        yield made


def worker(name, value):
    return Message(Topic.WORKERS, json.dumps(["pets", name]).encode(), value)


def test_missing_topics_are_created_and_those_of_state_are_compacted(topics):
    topics.sink.maintain(list)
    with closing(KafkaAdminClient(**topics.client)) as admin:
        names = {f"{topics.prefix}.{topic}": topic for topic in Topic}
        found = admin.describe_configs([ConfigResource("TOPIC", name) for name in names])["topic"]
    policies = {topic: found[name]["cleanup.policy"]["value"] for name, topic in names.items()}
    assert policies == {
        "alerts": "delete",
        "consensus": "compact",
        "workers": "compact",
        "rejected": "delete",
    }


@pytest.mark.parametrize("allowed", [8 * 2**20, 2 * 2**20])
def test_topics_are_created_within_a_managed_broker_s_limit(topics, monkeypatch, allowed):
    create = KafkaAdminClient.create_topics

    def with_policy(admin, wanted):
        if any(int(t["configs"].get("max.message.bytes", 0)) > allowed for t in wanted.values()):
            raise PolicyViolationError
        return create(admin, wanted)

    monkeypatch.setattr(KafkaAdminClient, "create_topics", with_policy)
    assert topics.sink.deliver([worker("w", b"1" * (allowed // 4))]) == DeliveryReceipt(1)


def test_each_key_keeps_its_order_up_to_its_tombstone(topics):
    values = [b"1", b"2", b"3", None]
    messages = [worker(f"w{n}", value) for value in values for n in range(500)]
    others = [Message(Topic.ALERTS, b"pets", b"a"), Message(Topic.REJECTED, None, b"r")]
    assert topics.sink.deliver(messages + others * 2) == DeliveryReceipt(2_004)
    assert topics.read("workers") == {message.key: values for message in messages}
    assert topics.read("alerts") == {b"pets": [b"a", b"a"]}
    assert topics.read("rejected") == {None: [b"r", b"r"]}


@pytest.mark.parametrize(("limit", "size"), [(10**6, 10**6), (10**8, MAX_RECORD_BYTES)])
def test_a_record_too_large_for_its_topic_holds_up_no_other(topics, limit, size):
    topics.create("workers", **{"max.message.bytes": str(limit)})
    messages = [worker("a", b"1"), worker("huge", bytes(size)), worker("b", b"2")]
    assert topics.sink.deliver(messages) == DeliveryReceipt(sent=2, dropped=1)
    assert topics.sink.deliver([worker("b", b"3")]) == DeliveryReceipt(sent=1)
    assert list(topics.read("workers").values()) == [[b"1"], [b"2", b"3"]]


def test_a_large_record_fits_a_topic_that_the_sink_made(topics):
    assert topics.sink.deliver([worker("wide", bytes(5_000_000))]) == DeliveryReceipt(1)


def test_a_topic_with_a_small_limit_still_gets_every_small_record(topics):
    topics.create("workers", **{"max.message.bytes": "20000"})
    messages = [worker(f"w{n}", bytes(200)) for n in range(2_000)]
    assert topics.sink.deliver(messages) == DeliveryReceipt(2_000)
    assert len(topics.read("workers")) == 2_000


def test_nothing_is_lost_while_the_broker_is_down(topics, shard, kafka):
    with shard.relaying([topics.sink]):
        shard.commit({"kafka": [[worker("w", b"1")]]})
        wait_until(lambda: shard.depth("kafka") == 0, "the first record")
        kafka.kill()
        try:
            shard.commit({"kafka": [[worker("w", b"2")], [worker("w", b"3")]]})
            assert shard.depth("kafka") == 2
        finally:
            kafka.start()
        wait_until(lambda: shard.depth("kafka") == 0, "the rest", timeout_s=180)
    [values] = topics.read("workers").values()
    assert list(dict.fromkeys(values)) == [b"1", b"2", b"3"] and values[-1] == b"3"


def test_an_owner_that_wakes_late_leaves_no_stale_value(topics, shard, monkeypatch):
    def answer(item, label):
        row = Consensus("pets", item, "", label, 0.9, 3, ItemStatus.SETTLED)
        key = msgspec.json.encode(["pets", item, ""])
        return row, Message(Topic.CONSENSUS, key, msgspec.json.encode(row))

    frozen, thawed, deliver = Event(), Event(), topics.sink.deliver

    def late(messages):
        frozen.set()
        thawed.wait(60)
        return deliver(messages)

    monkeypatch.setattr(topics.sink, "deliver", late)
    (_, cat), (dog_row, dog), (_, gone) = answer("x", "cat"), answer("x", "dog"), answer("y", "cat")
    with shard.relaying([topics.sink]):
        shard.commit({"kafka": [[cat, gone]]})
        assert frozen.wait(60)
        shard.lease = shard.store.take(0)
        shard.commit(consensus=[dog_row])
        shard.lease.acknowledge("kafka", 2)
        thawed.set()
        shard.relay.stop(timeout_s=60)
    assert topics.read("consensus") == {
        cat.key: [cat.value, dog.value],
        gone.key: [gone.value, None],
    }
