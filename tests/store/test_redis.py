"""What is particular to Redis."""

import json
import subprocess

import pytest

from streamer.store.base import StoreError, UnusableStore
from streamer.store.redis.store import RedisStore
from tests.servers import free_port, program
from tests.store.samples import commit, message, worker, write


def cli(server, *words):
    command = [program("redis-cli"), "-c", "-p", str(server.port), *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def test_a_worker_and_a_ban_are_one_command_each(redis_server):
    lease = RedisStore(redis_server.url, "streamer").take(5)
    commit(lease, write(workers=[worker("w17", "banned"), worker("w18")]))
    lines = cli(redis_server, "HGETALL", "streamer:worker:pets:w17")
    fields = dict(zip(lines[::2], lines[1::2], strict=True))
    assert (fields["status"], fields["alpha"], fields["gold_right"]) == ("banned", "6.5", "2")
    assert json.loads(fields["views"])[""]["confusion"] == {"cat": {"dog": 1.5}}
    assert cli(redis_server, "SMISMEMBER", "streamer:banned:pets", "w17", "w18") == ["1", "0"]
    commit(lease, write(workers=[worker("w17")]))
    assert cli(redis_server, "SISMEMBER", "streamer:banned:pets", "w17") == ["0"]


def test_on_a_cluster_keys_carry_the_home_partition(redis_cluster):
    store, node = RedisStore(redis_cluster.url, "tagged"), redis_cluster.nodes[0]
    commit(store.take(5), write(workers=[worker("w17", "banned")]))
    assert cli(node, "HGET", "tagged:homes", "pets") == ["5"]
    assert cli(node, "SISMEMBER", "tagged:{5}:banned:pets", "w17") == ["1"]


@pytest.mark.parametrize("lost", ["homes", "partitions"])
def test_owners_restore_a_lost_list(redis_cluster, lost):
    store = RedisStore(redis_cluster.url, f"lost-{lost}")
    lease = store.take(5)
    commit(lease, write(workers=[worker("w17")]))
    assert cli(redis_cluster.nodes[0], "DEL", f"lost-{lost}:{lost}") == ["1"]
    lease.verify()
    assert store.projects() == ["pets"]
    assert store.worker("pets", "w17") == worker("w17")


def test_a_full_server_refuses_a_whole_commit_but_lets_the_outbox_empty(redis_server):
    store = RedisStore(redis_server.url, "streamer")
    lease = store.take(0)
    commit(lease, write(workers=[worker("w")]), outbox={"kafka": [[message(1)]]})
    redis_server.client().config_set("maxmemory", 1)
    with pytest.raises(StoreError, match="maxmemory"):
        commit(lease, write(erased=["w"]))
    assert store.worker("pets", "w") == worker("w")
    lease = store.take(0)
    [batch] = lease.pending("kafka", 9)
    lease.acknowledge("kafka", batch.cursor)
    assert store.take(0).depth() == {"kafka": 0}


def test_a_server_that_evicts_is_refused(redis_server):
    redis_server.client().config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    with pytest.raises(UnusableStore, match="noeviction"):
        RedisStore(redis_server.url, "streamer").take(0)


@pytest.mark.parametrize(
    "url", ["redis://:hunter2@127.0.0.1:{}", "redis://user:hunter2", "hunter2"]
)
def test_an_error_never_shows_the_password(url):
    with pytest.raises((StoreError, UnusableStore)) as caught:
        RedisStore(url.format(free_port()), "streamer")
    assert "hunter2" not in str(caught.value)
