"""Redis and the broker fail under a running service, which ends as if they had not."""

import os
import signal
from dataclasses import replace

import httpx
import pytest

from streamer.formats.wire import encode_event
from streamer.runtime.settings import Settings
from tests.runtime.crowds import cut, mixed
from tests.runtime.deployment import Deployment
from tests.servers import KafkaCluster, LossyProxy, RedisServer, wait_until
from tests.servers.process import PLAIN_HTTP


@pytest.fixture(scope="module")
def thirds():
    return cut(mixed(items=90), 3)


def status(service, path):
    return httpx.get(service.url + path, timeout=60, **PLAIN_HTTP).status_code


def test_redis_restarts(full, redis_server, thirds):
    with full.service() as service:
        full.send(thirds[0])
        full.wait_for(1)
        redis_server.stop()
        full.send(thirds[1])
        wait_until(lambda: not service.pipeline.ready(), "the ready check to fail")
        assert (status(service, "/health/live"), status(service, "/health/ready")) == (200, 503)
        redis_server.start()
        full.send(thirds[2])
        full.check()
        wait_until(service.pipeline.ready, "the ready check to pass")


@pytest.mark.parametrize("more_comes", [True, False], ids=["busy", "idle"])
def test_redis_loses_its_last_seconds(full, redis_server, thirds, more_comes):
    with full.service():
        full.send(thirds[0])
        full.catch_up()
        [journal] = redis_server.folder.glob("appendonlydir/*.incr.aof")
        early = journal.stat().st_size
        full.send(thirds[1] if more_comes else thirds[1] + thirds[2])
        full.catch_up()
        redis_server.kill()
        os.truncate(journal, (early + journal.stat().st_size) // 2)
        redis_server.start()
        if more_comes:
            full.send(thirds[2])
        full.check()


def test_redis_is_flushed(full, thirds):
    with full.service():
        full.send(thirds[0] + thirds[1])
        full.wait_for(len(thirds[0]))
        full.redis.flushall()
        full.send(thirds[2])
        full.check()


def test_redis_runs_out_of_memory(full, thirds):
    with full.service() as service:
        full.send(thirds[0])
        full.catch_up()
        full.redis.config_set("maxmemory", full.redis.info("memory")["used_memory"] // 2)
        full.send(thirds[1])
        wait_until(lambda: not service.pipeline.ready(), "the ready check to fail")
        assert full.applied() == len(thirds[0])
        assert full.store.projects() == sorted(full.sent)
        full.redis.config_set("maxmemory", 0)
        full.send(thirds[2])
        full.check()


def test_a_commit_lands_but_its_reply_is_lost(full, redis_server, thirds):
    with (
        LossyProxy(redis_server) as proxy,
        full.service(replace(full.settings, redis=f"redis://127.0.0.1:{proxy.port}")),
    ):
        full.send(thirds[0])
        full.catch_up()
        for part in thirds[1:]:
            proxy.lose_reply_to(b"next_offset")
            full.send(part)
            full.catch_up()
        full.check()
        assert proxy.lost == [b":1\r\n"] * 2


def test_the_broker_restarts(full, kafka, thirds):
    with full.service(max_batch=20) as service:
        full.send(thirds[0] + thirds[1])
        full.wait_for(1)
        try:
            kafka.stop()
            wait_until(lambda: not service.pipeline.ready(), "the ready check to fail")
            assert status(service, "/health/ready") == 200
            assert status(service, "/v1/check?project=nominal&worker=w01") == 200
        finally:
            kafka.start()
        full.send(thirds[2])
        full.check()
        wait_until(service.pipeline.ready, "the ready check to pass")


def test_the_api_s_successor_serves_through_an_outage(full, kafka, redis_server, thirds):
    def replace_api():
        pid = service.api_pid()
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: service.api_pid() != pid and service.answers("live"), "the successor")

    full.send(thirds[0])
    service, lookup = full.process().start(), "/v1/check?project=nominal&worker=w01"
    full.catch_up()
    kafka.freeze()
    redis_server.stop()
    try:
        replace_api()
        assert status(service, lookup) == 503
        redis_server.start()
        assert status(service, lookup) == 200
    finally:
        kafka.thaw()
    label = {"item": "i", "worker": "w", "label": "cat"}
    assert httpx.post(
        f"{service.url}/v1/events", json=label, timeout=60, trust_env=False
    ).is_success


def test_a_cluster_node_loses_its_data(full, redis_cluster, thirds):
    with Deployment(replace(full.settings, redis=redis_cluster.url)) as cluster, cluster.service():
        for node, part in zip(redis_cluster.nodes, thirds, strict=True):
            cluster.send(part)
            cluster.catch_up()
            with node.client() as client:
                client.flushall()
            wait_until(lambda: len(cluster.store.projects()) == len(cluster.sent), "the projects")
            wait_until(lambda: all(map(cluster.store.summary, cluster.sent)), "their homes")
        cluster.check()


def test_redis_fails_over_to_a_replica_that_is_behind(full, redis_server, thirds):
    with (
        RedisServer("--replicaof", "127.0.0.1", redis_server.port) as replica,
        LossyProxy(redis_server) as address,
        redis_server.client() as old,
        replica.client() as new,
    ):
        old.config_set("repl-diskless-sync-delay", 0)
        with full.service(replace(full.settings, redis=f"redis://127.0.0.1:{address.port}")):
            full.send(thirds[0])
            full.catch_up()
            wait_until(lambda: new.info()["master_link_status"] == "up", "the replica")
            new.replicaof("NO", "ONE")
            full.send(thirds[1])  # the old primary still takes these
            full.catch_up()
            address.target = "127.0.0.1", replica.port  # open connections stay with the old one
            new.config_set("repl-diskless-sync-delay", 0)
            old.replicaof(*address.target)
            full.send(thirds[2])
            with Deployment(replace(full.settings, redis=replica.url)) as promoted:
                promoted.expect([event for part in thirds for event in part])
                promoted.check()


def test_one_of_three_brokers_is_killed_while_it_leads_under_load(redis_url):
    parts = cut(mixed(items=90), 6)
    with (
        KafkaCluster() as cluster,
        Deployment(Settings(kafka=cluster.bootstrap, redis=redis_url, partitions=4)) as three,
        three.service(max_batch=20),
    ):
        three.send(parts[0])
        three.wait_for(1)
        [home] = three.log.append(parts[1][:1])
        three.expect(parts[1][:1])
        [topic] = three.admin.describe_topics([three.topic])
        [leader] = (p["leader_id"] for p in topic["partitions"] if p["partition_index"] == home)
        three.send(parts[1][1:] + parts[2] + parts[3])
        cluster.nodes[leader].kill()
        # A producer such as a user's, which outwaits the election.
        producer = three.producer()
        sent = [producer.send(three.topic, encode_event(e), e.project.encode()) for e in parts[4]]
        assert all(future.get(120) for future in sent)
        three.expect(parts[4])
        three.send(parts[5])
        three.check()
