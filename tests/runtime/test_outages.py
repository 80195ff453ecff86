"""Redis and the broker fail under a running service, which ends as if they had not."""

import os
from dataclasses import replace

import pytest

from tests.runtime.crowds import cut, mixed
from tests.runtime.deployment import Deployment
from tests.servers import LossyProxy, wait_until


@pytest.fixture(scope="module")
def thirds():
    return cut(mixed(items=200), 3)


def test_redis_restarts(full, redis_server, thirds):
    with full.service() as service:
        full.send(thirds[0])
        full.wait_for(1)
        redis_server.stop()
        full.send(thirds[1])
        wait_until(lambda: not service.pipeline.ready(), "the ready check to fail")
        assert service.pipeline.live()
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
        finally:
            kafka.start()
        full.send(thirds[2])
        full.check()
        wait_until(service.pipeline.ready, "the ready check to pass")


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
