"""The procedures in docs/operations.md."""

import subprocess
from contextlib import closing
from dataclasses import replace

from tests.runtime.crowds import crowd, cut
from tests.runtime.deployment import Deployment
from tests.servers import RedisServer, program


def test_a_restored_backup_is_read_on_from_its_position(full, redis_server):
    first, second = cut(crowd(items=100), 2)
    with closing(RedisServer("--appendonly", "no")) as spare:
        with full.service():
            full.send(first)
            full.catch_up()
            backup = ["-p", str(redis_server.port), "--rdb", spare.folder / "dump.rdb"]
            subprocess.run([program("redis-cli"), *backup], capture_output=True, check=True)
            full.send(second)
            full.catch_up()
        with Deployment(replace(full.settings, redis=spare.start().url)) as restored:
            assert restored.applied() == len(first)
            restored.expect(first + second)
            with restored.service():
                restored.check()


def test_a_second_store_is_built_beside_the_first(full, redis_cluster):
    first, second = cut(crowd(items=100), 2)
    settings = replace(full.settings, redis=redis_cluster.url, group=f"{full.settings.prefix}-new")
    with full.service(), Deployment(settings) as rebuilt:
        full.send(first)
        full.catch_up()
        with rebuilt.service():
            full.send(second)
            full.catch_up()
            rebuilt.expect(first + second)
            rebuilt.check()
        full.check()
