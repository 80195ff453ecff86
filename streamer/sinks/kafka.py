"""The four output topics."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any
from zlib import crc32

from kafka import KafkaAdminClient, KafkaProducer
from kafka.admin import ConfigResource
from kafka.errors import (
    InvalidConfigurationError,
    InvalidRequestError,
    KafkaError,
    PolicyViolationError,
    TopicAlreadyExistsError,
)

from streamer.sinks.base import DeliveryReceipt, OpenAlerts, Unavailable
from streamer.store.base import OUTPUT_TOPICS, Message, Topic

MAX_RECORD_BYTES = 16 * 2**20  # a worker's record grows with classes and views
BATCH_BYTES = 256 * 1024
TIMEOUT_MS = 60_000

_COMPACTED = {Topic.CONSENSUS, Topic.WORKERS}
_LIMIT = "max.message.bytes"
_USUAL_LIMIT = {"value": 2**20}  # for a client that may not read a topic's settings
_LIMITS_TO_TRY = (MAX_RECORD_BYTES, 8 * 2**20)  # managed brokers cap it; then their own default
_FRAMING_BYTES = 128

logger = logging.getLogger(__name__)


class KafkaSink:
    """Produces every output at least once, and in order for each key."""

    name = OUTPUT_TOPICS
    max_batches = 8

    def __init__(self, client: Mapping[str, Any], prefix: str, partitions: int) -> None:
        """`client` holds kafka-python's connection arguments; new topics get `partitions`."""
        self._client = client
        self._names = {topic: f"{prefix}.{topic}" for topic in Topic}
        self._partitions = partitions
        self._room: dict[Topic, int] = {}  # bytes of key and value that a record may have
        self._producer: Any = None

    def maintain(self, open_alerts: OpenAlerts) -> None:
        """Connect before there is anything to send, so that readers find their topics."""
        with self._connected():
            pass

    def deliver(self, messages: Sequence[Message]) -> DeliveryReceipt:
        with self._connected() as producer:
            results = list(self._produce(producer, messages))
            producer.flush()  # ends when each record has arrived, or has run out of time
            for result in results:
                if not result.succeeded():
                    result.get(TIMEOUT_MS / 1000)
        return DeliveryReceipt(len(results), dropped=len(messages) - len(results))

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            with suppress(KafkaError):
                producer.close()  # with a timeout, it would raise and go on sending what it holds

    def _produce(self, producer: Any, messages: Sequence[Message]) -> Iterator[Any]:
        routes = {
            topic: (name, len(producer.partitions_for(name)), self._room[topic])
            for topic, name in self._names.items()
        }
        for message in messages:
            name, partitions, room = routes[message.topic]
            key = message.key or b""
            size = len(key) + len(message.value or b"")
            if size > room:
                logger.error(
                    "left a record of %d bytes out of %s; raise its %s", size, name, _LIMIT
                )
                continue
            # CRC32 is librdkafka's rule. The client's own, murmur2, is computed in Python.
            yield producer.send(name, message.value, message.key, None, crc32(key) % partitions)

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        try:
            if self._producer is None:
                self._connect()
            yield self._producer
        except (KafkaError, OSError) as error:
            self.close()  # the next try starts afresh, and makes again a topic that was deleted
            raise Unavailable(str(error) or type(error).__name__) from None

    def _connect(self) -> None:
        with closing(KafkaAdminClient(**self._client)) as admin:
            self._create_topics(admin)
            self._room = self._read_room(admin)
        self._producer = KafkaProducer(
            **self._client,
            allow_auto_create_topics=False,  # the broker would not make them compacted
            batch_size=min(BATCH_BYTES, *self._room.values()),
            compression_type="lz4",
            linger_ms=1_000,  # each delivery ends with a flush
            max_request_size=MAX_RECORD_BYTES,
            delivery_timeout_ms=TIMEOUT_MS,
            reconnect_backoff_max_ms=2_000,
            metrics_enabled=False,
        )

    def _create_topics(self, admin: Any) -> None:
        present = admin.list_topics()
        for topic, name in self._names.items():
            if name not in present:
                with suppress(TopicAlreadyExistsError):  # another replica was first
                    self._create(admin, name, "compact" if topic in _COMPACTED else "delete")
                admin.wait_for_topics([name])

    def _create(self, admin: Any, name: str, policy: str) -> None:
        def create(limit: dict[str, str]) -> None:
            configs = {"cleanup.policy": policy} | limit
            admin.create_topics({name: {"num_partitions": self._partitions, "configs": configs}})

        for size in _LIMITS_TO_TRY:
            with suppress(PolicyViolationError, InvalidConfigurationError, InvalidRequestError):
                return create({_LIMIT: str(size)})
        return create({})

    def _read_room(self, admin: Any) -> dict[Topic, int]:
        """Learn the limits first: when the broker refuses one record, the client loses others."""
        wanted = [ConfigResource("TOPIC", name) for name in self._names.values()]
        found = admin.describe_configs(wanted, config_filter="all")["topic"]
        limits = {t: found[name].get(_LIMIT, _USUAL_LIMIT) for t, name in self._names.items()}
        return {
            topic: min(int(limit["value"]), MAX_RECORD_BYTES) - _FRAMING_BYTES
            for topic, limit in limits.items()
        }
