"""What is particular to Kafka."""

from dataclasses import replace
from uuid import uuid4

import pytest
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource

from streamer.log.base import Forward, LogMismatch, Place
from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_log
from tests.log.reading import join, labels, read
from tests.servers import wait_until

PROJECTS = [f"project-{n}" for n in range(12)]


@pytest.fixture
def settings(kafka):
    return Settings(kafka=kafka.bootstrap, prefix=uuid4().hex, partitions=3)


@pytest.fixture
def admin(kafka, own):
    return own(KafkaAdminClient(bootstrap_servers=kafka.bootstrap))


def test_the_input_topic_is_created_with_unlimited_retention(settings, log, admin):
    topic = f"{settings.prefix}.labels"
    configs = admin.describe_configs([ConfigResource("topic", topic)])["topic"][topic]
    assert configs["retention.ms"]["value"] == configs["retention.bytes"]["value"] == "-1"
    assert len(admin.describe_topics([topic])[0]["partitions"]) == 3


def test_a_topic_that_would_lose_events_is_warned_of_or_refused(settings, admin, own, caplog):
    def reader_of(prefix, configs):
        admin.create_topics({f"{prefix}.labels": {"num_partitions": 1, "configs": configs}})
        return own(own(open_log(replace(settings, prefix=prefix))).reader())

    reader_of(uuid4().hex, {"retention.ms": "-1"})
    assert "retention" not in caplog.text
    reader_of(uuid4().hex, {})
    assert "has retention.ms=604800000" in caplog.text
    with pytest.raises(LogMismatch, match="is compacted"):
        reader_of(uuid4().hex, {"cleanup.policy": "compact"})


def test_a_home_is_where_keyed_events_land_and_outlasts_added_partitions(settings, log, admin, own):
    landed = {name: next(iter(log.append(labels(1, name)))) for name in PROJECTS}
    assert own(log.reader()).homes(PROJECTS) == landed
    admin.create_partitions({f"{settings.prefix}.labels": 7})
    later = own(own(open_log(replace(settings, group="other"))).reader())
    wait_until(lambda: len(join(later).assigned()) == 7, "the added partitions")
    homes = later.homes([*PROJECTS, *(f"new-{n}" for n in range(12))])
    assert {name: homes[name] for name in PROJECTS} == landed
    assert max(homes.values()) > 2


def test_a_partition_without_a_leader_does_not_hide_the_others(log, own):
    assert own(log.reader()).bounds([0, 1, 99]) == {0: (0, 0), 1: (0, 0)}


def test_a_forward_carries_its_origin(log, own):
    reader = join(own(log.reader()))
    reader.forward([Forward("pets", 2, b"as it came", Place(1, 2**40), 12.345)])
    reader.seek(2, 0)
    [record] = read(reader, 1, partition=2)
    assert (record.value, record.origin) == (b"as it came", Place(1, 2**40))
    assert record.appended_at == 12.345


def test_a_homes_topic_that_expires_is_warned_of(settings, log, admin, own, caplog):
    admin.create_topics({f"{settings.prefix}.homes": {"num_partitions": 1}})
    own(log.reader())
    assert f"{settings.prefix}.homes has retention.ms=604800000" in caplog.text


def test_an_aborted_transaction_is_never_read_and_leaves_no_lag(settings, log, own):
    producer = own(KafkaProducer(bootstrap_servers=settings.kafka, transactional_id=uuid4().hex))
    producer.init_transactions()
    for value, end in ((b"no", producer.abort_transaction), (b"yes", producer.commit_transaction)):
        producer.begin_transaction()
        producer.send(f"{settings.prefix}.labels", value, partition=0).get(30)
        end()
    reader = join(own(log.reader()))
    reader.seek(0, 0)
    assert [(record.offset, record.value) for record in read(reader, 1)] == [(2, b"yes")]
    wait_until(lambda: not reader.poll(9, 0.2) and reader.lag(0) == 0, "no lag")


def test_lag_tools_see_the_reported_position(settings, log, admin, own):
    reader = join(own(log.reader()))
    reader.seek(1, 0)

    def reported():
        reader.report({1: 42})
        return admin.list_group_offsets(settings.prefix)[settings.prefix]

    offsets = wait_until(reported, "the offset")
    assert offsets[TopicPartition(f"{settings.prefix}.labels", 1)].offset == 42
