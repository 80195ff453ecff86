"""Projects share a consumer without harming each other."""

import gc
from secrets import token_hex

from streamer.core.api.events import DeleteProject, Erase, Label, Refresh
from streamer.core.project import Project
from streamer.log.base import Record
from streamer.runtime.hosted import Hosted
from tests.runtime.crowds import crowd, cut, interleaved, many_views, mixed
from tests.runtime.results import total
from tests.servers import wait_until
from tests.store.dump import stored_bytes


def test_a_flood_does_not_hold_back_another_partition(full):
    # Partitions take turns by compressed bytes, so the flood must not shrink to a single turn.
    flood = [Label(token_hex(200), n % 50, "cat", project="nominal") for n in range(20_000)]
    [busy] = full.log.append(flood)
    pipeline = full.pipeline(max_batch=500)
    wait_until(pipeline.step, "the flood to begin")
    quiet = crowd("numeric", items=20)
    full.send(quiet)
    [home] = (n for n, end in full.ends().items() if end == len(quiet))
    while full.store.position(home) < len(quiet):
        pipeline.step()
    assert full.store.position(busy) < len(flood) / 2
    full.check_store()


def test_idle_projects_leave_memory_and_come_back_whole(either):
    def in_memory():
        pipeline.step()
        return total(pipeline, "streamer_projects_in_memory")

    pipeline = either.pipeline(unload_after_s=1)
    for part in cut(mixed(items=150), 2):
        assert not in_memory()
        either.send(part)
        pipeline.drain()
        wait_until(in_memory, "the projects to be counted")
        wait_until(lambda: not in_memory(), "the projects to leave")
    either.check_store()
    assert total(pipeline, "streamer_load_seconds_count") >= len(either.sent)


def test_a_project_is_freed_without_the_cycle_collector():
    def use():
        hosted = Hosted(Project("views"))
        hosted.apply([(event, Record(0, b"", 0)) for event in many_views()])
        hosted.write()

    use()  # what loads on first use may have cycles
    gc.collect()
    gc.disable()
    try:
        use()
        assert gc.collect() == 0
    finally:
        gc.enable()


def test_a_quiet_project_is_refreshed_once_even_across_a_restart(small):
    small.send(crowd(items=100)[:-1])
    first = small.pipeline()
    first.drain()
    first.close()
    second = small.pipeline(refresh_after_s=0.001)
    wait_until(second.step, "the refresh")
    assert [second.step(0.01) for _ in range(10)] == [0] * 10
    small.expect([Refresh(project="pets")])
    small.check_store()


def test_an_erasure_and_a_deletion_survive_a_rebuild(full):
    first, second = cut(crowd("pets"), 2)
    with full.service():
        full.send(first + crowd("unwanted", items=100))
        full.catch_up()
        name = full.store.workers("pets")[0].worker
        assert any(alert.worker == name for alert in full.store.alerts("pets"))
        full.send([Erase(name, project="pets"), DeleteProject(project="unwanted")])
        full.send([event for event in second if getattr(event, "worker", None) != name])
        for rebuilt in (False, True):
            if rebuilt:
                full.redis.flushall()
            full.check()
            assert full.store.projects() == ["pets"]
            assert full.store.worker("pets", name) is None


def test_an_erased_name_is_nowhere_in_the_store(either):
    events = crowd(items=100)
    rare = [Label(n, "ada.lovelace", "cat", id=f"ada-{n}", project="pets") for n in range(200)]
    pipeline = either.pipeline()
    either.send(interleaved(events, rare))
    pipeline.drain()
    assert b"ada.lovelace" in stored_bytes(either.settings)
    either.send([Erase("ada.lovelace", project="pets")])
    pipeline.drain()
    assert b"ada.lovelace" not in stored_bytes(either.settings)
    either.check_store()
