"""A real broker, a real Redis, and `streamer run` processes between them."""

import os
import re
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from datetime import datetime

import httpx
from kafka import KafkaProducer
from kafka.partitioner import murmur2
from prometheus_client.parser import text_string_to_metric_families

from streamer.core.api.events import Event
from streamer.formats.wire import encode_event
from streamer.log.base import Positions
from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_log, open_store
from tests.runtime.progress import wait_until_applied
from tests.servers import KafkaBroker, RedisServer, Server

PATIENCE_S = 3_600
_QUIET_S = 2.5  # longer than the outbox's gauge takes to follow


class Consumer(Server):
    """One `streamer run`, with its default settings."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._http = httpx.Client(base_url=f"http://127.0.0.1:{self.port}", trust_env=False)

    def command(self) -> list[object]:
        given = self._settings
        return [
            *(sys.executable, "-m", "streamer", "run", "--port", self.port),
            *("--kafka", given.kafka, "--redis", given.redis),
            *("--prefix", given.prefix, "--partitions", given.partitions),
        ]

    def is_ready(self) -> bool:
        try:
            return self._http.get("/health/ready").is_success
        except httpx.TransportError:
            return False

    def samples(self) -> list:
        """Return what /metrics holds."""
        text = self._http.get("/metrics", timeout=60).raise_for_status().text
        return [each for family in text_string_to_metric_families(text) for each in family.samples]

    def totals(self) -> Counter[str]:
        """Return each metric, summed over its series."""
        totals: Counter[str] = Counter()
        for sample in self.samples():
            totals[sample.name] += sample.value
        return totals

    def partitions(self) -> int:
        """Return how many partitions it owns."""
        return sum(sample.name == "streamer_lag_events" for sample in self.samples())

    def assigned_at(self) -> float:
        """Return when it last took a partition, in epoch seconds."""
        stamp = re.findall(r"^(\S+ \S+) INFO took partition", self.log_text(), re.MULTILINE)[-1]
        return datetime.fromisoformat(stamp).timestamp()

    def peak_mb(self) -> float:
        """Return the most memory that the process has held."""
        with open(f"/proc/{self._process.pid}/status") as status:
            return int(re.findall(r"VmHWM:\s*(\d+)", status.read())[0]) * 1024 / 1e6


class Stack:
    """Fresh topics on a shared broker, and an empty Redis."""

    def __init__(self, broker: KafkaBroker, redis: RedisServer, partitions: int) -> None:
        self.broker = broker
        self.redis = redis.client()
        self.settings = Settings(
            kafka=broker.bootstrap,
            redis=redis.url,
            prefix=f"s{uuid.uuid4().hex[:7]}",
            partitions=partitions,
        )
        open_log(self.settings).close()

    def topic(self, name: str) -> str:
        return f"{self.settings.prefix}.{name}"

    def home(self, project: str) -> int:
        """Return the partition that Kafka's own producers would choose."""
        return (murmur2(project.encode()) & 0x7FFFFFFF) % self.settings.partitions

    def producer(self, **config: object) -> KafkaProducer:
        return KafkaProducer(
            bootstrap_servers=self.broker.bootstrap,
            compression_type="lz4",
            batch_size=1 << 17,
            linger_ms=5,
            metrics_enabled=False,
            **config,
        )

    def release(self, events: Iterable[Event]) -> tuple[Positions, float]:
        """Append events in one transaction, so that consumers see none until they see all.

        Sending then takes no CPU from what is measured. Return the ends, and when they appeared.
        """
        config = {"transactional_id": uuid.uuid4().hex, "transaction_timeout_ms": 900_000}
        topic, homes, last = self.topic("labels"), {}, {}
        with closing(self.producer(**config)) as producer:
            producer.init_transactions()
            producer.begin_transaction()
            for event in events:
                if event.project not in homes:
                    homes[event.project] = self.home(event.project)
                home, key = homes[event.project], event.project.encode()
                last[home] = producer.send(topic, encode_event(event), key, partition=home)
            producer.flush()
            released_at = time.time()
            producer.commit_transaction()
            return {home: sent.get().offset + 1 for home, sent in last.items()}, released_at

    def applied_at(self, ends: Positions) -> float:
        """Wait until Redis reflects the log up to these offsets, and return the time."""
        with closing(open_store(self.settings)) as store:
            if not wait_until_applied(store, ends, PATIENCE_S):
                raise TimeoutError(f"the store did not reach {ends}")
            return time.time()

    def redis_cpu_s(self) -> float:
        """Return the CPU that Redis has used, with the children that rewrite its file."""
        used = self.redis.info("cpu")
        return sum(used[f"used_cpu_{m}{c}"] for m in ("sys", "user") for c in ("", "_children"))

    def disk_bytes(self, *topics: str) -> int:
        """Return the size of these topics on the broker, before any compaction."""
        data = self.broker.folder / "data"
        files = (file for name in topics for file in data.glob(f"{self.topic(name)}-*/*.log"))
        return sum(map(os.path.getsize, files))


def delivered(*consumers: Consumer) -> tuple[float, Counter[str]]:
    """Wait until the outboxes are empty. Return when they came to be, and the totals then."""
    at, then, deadline = 0.0, None, time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        totals: Counter[str] = Counter()
        for consumer in consumers:
            totals.update(consumer.totals())
        if then is None or totals["streamer_delivered_total"] != then["streamer_delivered_total"]:
            at, then = time.time(), totals
        elif time.time() - at > _QUIET_S and not totals["streamer_outbox_depth"]:
            return at, then
        time.sleep(0.1)
    raise TimeoutError("the outbox did not empty")
