"""From sending a label to reading its alert, under a steady flow."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event as Signal

import numpy as np
from kafka import KafkaConsumer, TopicPartition
from msgspec.structs import replace

from benchmarks.speed.figures import Figure
from benchmarks.speed.stack import Consumer, Stack, delivered
from benchmarks.speed.workload import OVERLAP, take_labels
from streamer.core.api.events import Event, Label
from streamer.formats.wire import encode_event
from streamer.log.base import Positions

RATE = 1_000  # labels a second
_TICK_S = 0.005  # the sender wakes no more often, to leave the CPU to what is measured
_HURRIED_LABELS = 15  # from each hurried newcomer: a few more than an alert takes


def measure(
    stack: Stack, consumer: Consumer, source: Iterator[Event], seconds: int
) -> Iterator[Figure]:
    flow = list(_with_hurried(take_labels(source, RATE * seconds)))
    delivered(consumer)
    before, buckets_before, done = consumer.totals(), _refit_buckets(consumer), Signal()
    redis_before_s = stack.redis_cpu_s()
    with closing(_reader(stack)) as reader, ThreadPoolExecutor(1) as pool:
        watching = pool.submit(_delays, reader, done)
        try:
            stack.applied_at(_send(stack, flow))
            used = delivered(consumer)[1] - before
        finally:
            done.set()
    delays = watching.result()
    alerts, bare = delays[stack.topic("alerts")], delays[stack.topic("labels")]
    median_s, p99_s = np.quantile(alerts, [0.5, 0.99])
    yield Figure(
        f"Label to alert at {RATE:,} labels a second, p99",
        f"{p99_s:.2f} s (Kafka alone {np.quantile(bare, 0.99):.2f} s); "
        f"median {median_s:.2f} s and longest {max(alerts):.2f} s of {len(alerts):,} alerts",
        "within 4 times the median",
        p99_s <= 4 * median_s,
    )
    if refits := used["streamer_refit_seconds_count"]:
        buckets = _refit_buckets(consumer) - buckets_before
        yield Figure(
            f"Refit pauses in those {seconds} s",
            f"{refits:.0f}, of {used['streamer_refit_seconds_sum'] / refits:.2f} s on average; "
            f"the longest under {min(s for s, count in buckets.items() if count == refits):g} s",
        )
    micros = 1e6 / (RATE * seconds)
    own_us = used["process_cpu_seconds_total"] * micros
    yield Figure(
        "CPU per label at that rate",
        f"{own_us:.0f} µs, and {(stack.redis_cpu_s() - redis_before_s) * micros:.0f} µs in Redis",
        "under 250 µs",
        own_us < 250,
    )


def _with_hurried(events: Iterator[Event]) -> Iterator[Event]:
    """Give each item's last label to a newcomer who is far too fast, to make alerts frequent."""
    seen: Counter[str] = Counter()
    hurried = 0
    for event in events:
        if type(event) is Label:
            seen[event.item] += 1
            if seen[event.item] == OVERLAP:
                event = replace(event, worker=f"hurried-{hurried // _HURRIED_LABELS}", seconds=1.0)
                hurried += 1
        yield event


def _send(stack: Stack, flow: list[Event]) -> Positions:
    """Stamp each label with the time that it is due, so that a late send counts as delay.

    An alert carries the time of the label that raised it.
    """
    topic, key = stack.topic("labels"), flow[0].project.encode()
    with closing(stack.producer()) as producer:
        producer.partitions_for(topic)
        due = time.time()
        for event in flow:
            if type(event) is Label:
                due += 1 / RATE
                event = replace(event, time=due)
                if (early_s := due - time.time()) > 0:
                    time.sleep(max(early_s, _TICK_S))
            sent = producer.send(topic, encode_event(event), key, partition=0)
        return {0: sent.get().offset + 1}


def _reader(stack: Stack) -> KafkaConsumer:
    reader = KafkaConsumer(bootstrap_servers=stack.broker.bootstrap, metrics_enabled=False)
    partitions = [TopicPartition(stack.topic(name), 0) for name in ("labels", "alerts")]
    reader.assign(partitions)
    for partition, end in reader.end_offsets(partitions).items():
        reader.seek(partition, end)
    return reader


def _delays(reader: KafkaConsumer, done: Signal) -> dict[str, list[float]]:
    """Return by topic how old each record's time was when it was read."""
    delays: dict[str, list[float]] = {}
    since = time.time()  # an alert from the refresh that ended a backlog has an older time
    while not done.is_set():
        for partition, records in reader.poll(100).items():
            now, times = time.time(), (json.loads(r.value).get("time") or 0 for r in records)
            delays.setdefault(partition.topic, []).extend(now - at for at in times if at > since)
    return delays


def _refit_buckets(consumer: Consumer) -> Counter[float]:
    buckets = (s for s in consumer.samples() if s.name == "streamer_refit_seconds_bucket")
    return Counter({float(bucket.labels["le"]): bucket.value for bucket in buckets})
