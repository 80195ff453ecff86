"""One project through Kafka and Redis: a backlog, then takeovers, then a steady flow."""

import json
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from benchmarks.speed import latency
from benchmarks.speed.figures import Figure
from benchmarks.speed.stack import Consumer, Stack, delivered
from benchmarks.speed.workload import events, take_labels
from streamer.core.api.events import Event
from tests.servers import KafkaBroker, RedisServer


def measure(labels: int) -> Iterator[Figure]:
    with KafkaBroker() as broker, RedisServer() as redis:
        stack, source = Stack(broker, redis, partitions=1), events()
        with Consumer(stack.settings) as consumer:
            yield from _backlog(stack, consumer, take_labels(source, labels), labels)
            consumer.stop()
            yield _takeover(stack, consumer, source, f"{labels:,} labels after a shutdown")
            tail = labels // 50  # fewer than bring the next snapshot
            stack.applied_at(stack.release(islice(source, tail))[0])
            delivered(consumer)
            consumer.kill()
            yield _takeover(stack, consumer, source, "them after a crash, with 2% more to replay")
            yield from latency.measure(stack, consumer, source, seconds=40)


def _backlog(
    stack: Stack, consumer: Consumer, backlog: Iterator[Event], labels: int
) -> Iterator[Figure]:
    empty_bytes, idle_mb = stack.redis.info("memory")["used_memory"], consumer.peak_mb()
    ends, released_at = stack.release(backlog)
    before, redis_before_s = consumer.totals(), stack.redis_cpu_s()
    stack.applied_at(ends)
    done_at, after = delivered(consumer)
    if after["streamer_labels_total"] != labels:
        raise RuntimeError(f"{after['streamer_labels_total']:,.0f} of {labels:,} labels were used")
    redis_us = (stack.redis_cpu_s() - redis_before_s) / labels * 1e6
    own_us = (after - before)["process_cpu_seconds_total"] / labels * 1e6
    outputs, peak_mb = after["streamer_delivered_total"] / labels, consumer.peak_mb()
    memory = stack.redis.info("memory")
    kept, most = ((memory[n] - empty_bytes) / labels for n in ("used_memory", "used_memory_peak"))
    log_bytes = stack.disk_bytes("labels") / labels
    out_bytes = stack.disk_bytes("consensus", "workers", "alerts") / labels
    rate, peer = labels / (done_at - released_at), _bare_loop(stack, sum(ends.values()))
    yield Figure(
        f"Kafka to Redis to Kafka, {labels:,} labels",
        f"{rate / peer['rate']:.1%} of the bare loop "
        f"({rate:,.0f} and {peer['rate']:,.0f} a second)",
        "at least 30%",
        rate >= 0.3 * peer["rate"],
    )
    yield Figure(
        "CPU per label in that run",
        f"{own_us:.1f} µs (the bare loop {peer['cpu_us']:.1f} µs), and {redis_us:.1f} µs in Redis",
    )
    yield Figure("Consumer memory", f"{peak_mb:,.0f} MB at its peak, {idle_mb:.0f} MB when empty")
    yield Figure(
        "Redis bytes per label", f"{kept:.0f} ({most:.0f} at the peak)", "under 150", kept < 150
    )
    yield Figure(
        "Kafka bytes per label",
        f"{log_bytes:.0f} in the log, and {out_bytes:.0f} in {outputs:.2f} output records",
    )


def _bare_loop(stack: Stack, records: int) -> dict[str, float]:
    arguments = ("bare_loop", stack.broker.bootstrap, stack.topic("labels"), str(records))
    command = [sys.executable, "-m", "benchmarks.speed.peers", *arguments]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def _takeover(stack: Stack, consumer: Consumer, source: Iterator[Event], what: str) -> Figure:
    """Time a new process from its assignment to the commit of a label that was waiting."""
    ends, _ = stack.release(take_labels(source, 1))
    with ThreadPoolExecutor(1) as pool:
        applied_at = pool.submit(stack.applied_at, ends)
        consumer.start()
    seconds = applied_at.result() - consumer.assigned_at()
    return Figure(f"Taking over {what}", f"{seconds:.2f} s", "under 5 s", seconds < 5)
