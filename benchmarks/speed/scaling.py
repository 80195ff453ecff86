"""The same two projects, read by one consumer and then by two."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, count

from benchmarks.speed.figures import Figure
from benchmarks.speed.stack import Consumer, Stack, delivered
from benchmarks.speed.workload import events, take_labels
from tests.servers import KafkaBroker, RedisServer, wait_until

_PARTITIONS = 2


def measure(labels: int) -> Iterator[Figure]:
    with KafkaBroker() as broker:
        (one_us, one_rate), (two_us, two_rate) = (_run(broker, labels, n) for n in (1, 2))
    work = f"Two projects of {labels // _PARTITIONS:,} labels"
    yield Figure(f"{work}, one consumer", f"{one_us:.1f} µs a label, {one_rate:,.0f} a second")
    yield Figure(
        f"{work}, two consumers",
        f"{two_us / one_us:.2f} times that CPU ({two_us:.1f} µs a label), {two_rate:,.0f} a second",
    )


def _run(broker: KafkaBroker, labels: int, size: int) -> tuple[float, float]:
    """Return the CPU microseconds per label of a group of this size, and its labels a second."""
    with ExitStack() as running:
        stack = Stack(broker, running.enter_context(RedisServer()), _PARTITIONS)
        group = [running.enter_context(Consumer(stack.settings)) for _ in range(size)]
        wait_until(
            lambda: all(member.partitions() == _PARTITIONS // size for member in group),
            "the consumers to share the partitions",
        )
        sources = (events(_project_at(stack, home), seed=home) for home in range(_PARTITIONS))
        backlog = chain.from_iterable(take_labels(s, labels // _PARTITIONS) for s in sources)
        ends, released_at = stack.release(backlog)
        before_s = sum(member.totals()["process_cpu_seconds_total"] for member in group)
        stack.applied_at(ends)
        done_at, after = delivered(*group)
    if after["streamer_labels_total"] != labels:
        raise RuntimeError(f"{after['streamer_labels_total']:,.0f} of {labels:,} labels were used")
    cpu_s = after["process_cpu_seconds_total"] - before_s
    return cpu_s / labels * 1e6, labels / (done_at - released_at)


def _project_at(stack: Stack, home: int) -> str:
    return next(name for n in count() if stack.home(name := f"project-{n}") == home)
