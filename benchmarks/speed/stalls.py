"""What one project's habits cost the service, and the projects beside it."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from random import Random

from fastapi import HTTPException

from benchmarks.speed.figures import Figure
from benchmarks.speed.stack import Consumer, Stack
from benchmarks.speed.workload import events, take_labels
from streamer.core.api.events import Erase, Event, Item, Label, Refresh, SetPolicy
from streamer.log.base import Log
from streamer.runtime.hosted import restore
from streamer.runtime.pipeline import Pipeline
from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_log, open_store
from streamer.simulate.crowd import simulate
from streamer.store.base import Store
from streamer.web.api.body import JSON, MAX_BODY_BYTES, decode_batch
from tests.servers import KafkaBroker, RedisServer, wait_until


def measure(labels: int) -> Iterator[Figure]:
    yield _a_body_of_zeros()
    with RedisServer() as redis:
        yield _load_after_a_trickle(redis)
        yield _many_projects(redis, (480, 750, min(labels // 10, 10_000)))
        yield _refresh_of_a_large_crowd(redis)
        yield from _steps_through_boxes(redis)
        with KafkaBroker() as broker:
            yield from _neighbours(Stack(broker, redis, partitions=2))


@contextmanager
def _opened(redis: RedisServer) -> Iterator[tuple[Log, Store]]:
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(db=Path(folder, "db"), redis=redis.url, prefix=Path(folder).name)
        with closing(open_log(settings)) as log, closing(open_store(settings)) as store:
            yield log, store


def _cpu_s(log: Log, pipeline: Pipeline, sent: Sequence[Event]) -> float:
    log.append(sent)
    started = time.process_time()
    pipeline.drain()
    return time.process_time() - started


def _a_body_of_zeros() -> Figure:
    body, started = b"[" + b"0," * (MAX_BODY_BYTES // 2 - 2) + b"0]", time.process_time()
    with suppress(HTTPException):
        decode_batch(body, JSON, "default")
    return Figure("Refusing 16 MB of `[0,0,…]`", f"{time.process_time() - started:.2f} s of CPU")


def _load_after_a_trickle(redis: RedisServer) -> Figure:
    source = events()
    with (
        _opened(redis) as (log, store),
        closing(Pipeline(log, store, refresh_after_s=0)) as pipeline,
    ):
        _cpu_s(log, pipeline, list(take_labels(source, 30_000)))
        longest_s = 0.0
        for _ in range(10):  # the tail may be of any length, so look at several
            trickle = [e for _ in range(50) for e in (*take_labels(source, 1), Refresh())]
            _cpu_s(log, pipeline, trickle)
            started = time.process_time()
            restore("default", store.saved("default")).apply(Label("one", "more", "cat"))
            longest_s = max(longest_s, time.process_time() - started)
    work = "Loading 30,000 labels that 500 more followed, each with a refresh"
    return Figure(work, f"at most {longest_s:.2f} s of CPU", "under 1 s", longest_s < 1)


def _many_projects(redis: RedisServer, counts: Sequence[int]) -> Figure:
    costs_ms = []
    for count in counts:
        with (
            _opened(redis) as (log, store),
            closing(Pipeline(log, store, refresh_after_s=0)) as pipeline,
        ):
            for worker in ("w1", "w2"):  # the first round makes the projects
                turn = [Label("i", worker, "cat", project=f"p{n}") for n in range(count)]
                spent_s = _cpu_s(log, pipeline, turn)
        costs_ms.append(1000 * spent_s / count)
    measured = ", ".join(f"{ms:.2f} ms with {n:,}" for ms, n in zip(costs_ms, counts, strict=True))
    work = "CPU per label, in turn over small projects"
    return Figure(work, measured, "flat", max(costs_ms) < 1.5 * costs_ms[0])


def _refresh_of_a_large_crowd(redis: RedisServer) -> Figure:
    *earlier, last = simulate(1, items=20_000, workers=10_000).events
    with (
        _opened(redis) as (log, store),
        closing(Pipeline(log, store, refresh_after_s=0)) as pipeline,
        redis.client() as client,
    ):
        _cpu_s(log, pipeline, [*earlier[:-10], Refresh()])
        spent_s, before = [], client.info()["total_net_input_bytes"]
        for label in (*earlier[-9:], last):
            spent_s.append(_cpu_s(log, pipeline, [label, Refresh()]))
        written_mb = (client.info()["total_net_input_bytes"] - before) / 1e6 / len(spent_s)
    mean_s = sum(spent_s) / len(spent_s)
    return Figure(
        "One label and a refresh with 10,000 workers, the mean of ten",
        f"{mean_s:.2f} s of CPU, and {written_mb:.2f} MB written",
        "0.2 s and 0.96 MB",
        mean_s <= 0.2 and written_mb <= 0.96,
    )


def _steps_through_boxes(redis: RedisServer) -> Iterator[Figure]:
    """A neighbour's label and a SIGTERM each wait for the end of one step."""
    random = Random(1)

    def boxes(count: int, apart: int) -> list[dict[str, float]]:
        sides = (
            (apart * n + 9 * random.random(), 9 * random.random(), 50, 50) for n in range(count)
        )
        return [dict(zip(("x", "y", "width", "height"), each, strict=True)) for each in sides]

    loads = {
        "4,000 labels of 12 boxes": [Label(n // 5, n % 41, boxes(12, 99)) for n in range(4_000)],
        "12 labels of 2,000 overlapping boxes": [Label(0, n, boxes(2_000, 0)) for n in range(12)],
    }
    for name, labels in loads.items():
        with (
            _opened(redis) as (log, store),
            closing(Pipeline(log, store, refresh_after_s=0)) as pipeline,
        ):
            first = [SetPolicy({"scale": "boxes"}), Label("first", "w", boxes(1, 0)), Refresh()]
            _cpu_s(log, pipeline, first)  # loads the kind's code
            [end] = log.append([*map(Item, range(10_000)), *labels]).values()
            longest_s = 0.0
            while store.position(0) < end:
                started = time.process_time()
                pipeline.step()
                longest_s = max(longest_s, time.process_time() - started)
            refused = store.rejected_total()
        measured = f"{longest_s:.2f} s of CPU; {refused:,} labels refused"
        work = f"The longest step through 10,000 items and then {name}"
        yield Figure(work, measured, "under 1 s", longest_s < 1)


def _neighbours(stack: Stack) -> Iterator[Figure]:
    quiet = {stack.home(f"quiet-{n}") == stack.home("default"): f"quiet-{n}" for n in range(20)}
    loads: dict[str, list[Event]] = {
        "40 policy changes": [SetPolicy({"bans": {"attention": 0.5 + n / 100}}) for n in range(40)],
        "900 erasures": [Erase(f"w{n}") for n in range(900)],
        "10,000 new workers": [Label(f"n{n // 5}", f"new-{n}", "cat") for n in range(10_000)],
    }
    with ExitStack() as own:
        own.enter_context(Consumer(stack.settings))
        log = own.enter_context(closing(open_log(stack.settings)))
        store = own.enter_context(closing(open_store(stack.settings)))

        def wait_s(project: str) -> float:
            started = time.monotonic()
            [(home, end)] = log.append([Label(str(started), "w", "cat", project=project)]).items()
            while store.position(home, project) < end:
                time.sleep(0.005)
            return time.monotonic() - started

        stack.applied_at(log.append(take_labels(events(), 30_000)))
        wait_until(lambda: max(map(wait_s, quiet.values())) < 0.5, "a quiet start")
        for name, load in loads.items():
            [(home, end)], beside, apart = log.append(load).items(), [], []
            while not beside or store.position(home) < end:
                beside.append(wait_s(quiet[True]))
                apart.append(wait_s(quiet[False]))
            yield Figure(
                f"Another project's longest wait during {name}",
                f"{max(apart):.2f} s on another partition, {max(beside):.2f} s on the same",
                "1 s and one refit",
                max(beside + apart) < 1,
            )
