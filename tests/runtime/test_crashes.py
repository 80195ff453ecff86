"""However its process ends, the service goes on as if it never had."""

import random
import time

import pytest

from streamer.runtime.hosted import Hosted
from tests.runtime.crowds import SCALES, cut, evenly, mixed, other_kinds


def test_a_killed_service_resumes_from_a_snapshot_and_a_tail_on_every_scale(either):
    first, second, third = cut(evenly(mixed(), other_kinds(items=12)), 3)
    service = either.process("--max-batch", 50)
    either.send(first)
    service.start()
    either.catch_up()
    assert service.stop() == 0
    either.send(second)
    service.launch()
    either.wait_for(len(first) + len(second) // 2)
    service.kill()
    assert any(saved.pages and saved.tail for saved in map(either.saved, either.sent))
    either.send(third)
    service.start()
    either.check()
    assert all(either.store.alerts(name) for name in SCALES)


@pytest.mark.timeout(3_600)
def test_kills_at_random_moments_change_nothing(full, request):
    kills, seed = request.config.getoption("kills"), random.randrange(2**32)
    print(f"seed {seed}")
    chance, service, sent = random.Random(seed), full.process("--max-batch", 100), 0
    for part in cut(mixed(items=50 * kills), kills):
        before = full.applied()
        full.send(part)
        sent += len(part)
        service.launch()
        full.wait_for(chance.randrange(before, sent))
        time.sleep(chance.uniform(0, 0.05))
        service.kill()
    service.start()
    full.check()


def test_sigterm_leaves_no_long_tail_no_outbox_and_no_member(full):
    full.send(mixed(items=100))
    service = full.process().start()
    full.wait_for(sum(full.ends().values()))
    assert service.stop() == 0
    assert "Traceback" not in service.log_text()
    assert not any(
        Hosted.load(n, full.saved(n), full.store).is_worth_a_snapshot() for n in full.sent
    )
    assert not full.redis.keys("*:outbox:*")
    group = full.settings.prefix
    assert full.admin.describe_groups([group])[group]["members"] == []
    reported = full.admin.list_group_offsets(group)[group]
    assert {held.partition: at.offset for held, at in reported.items()} == full.ends()
    full.check()
