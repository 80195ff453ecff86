"""The four output topics."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any
from zlib import crc32

from kafka import KafkaAdminClient, KafkaProducer
from kafka.errors import KafkaError, MessageSizeTooLargeError, TopicAlreadyExistsError

from streamer.sinks.base import OpenAlerts, Receipt, Unavailable
from streamer.store.base import Message, Topic

MAX_RECORD_BYTES = 16 * 2**20  # a worker's record grows with classes and views
TIMEOUT_S = 30

_COMPACTED = {Topic.CONSENSUS, Topic.WORKERS}

logger = logging.getLogger(__name__)


class KafkaSink:
    """Produces every output at least once, and in order for each key."""

    name = "kafka"
    topics = frozenset(Topic)
    max_parcels = 8

    def __init__(self, client: Mapping[str, Any], prefix: str, partitions: int) -> None:
        """`client` holds kafka-python's connection arguments; new topics get `partitions`."""
        self._client = client
        self._names = {topic: f"{prefix}.{topic}" for topic in Topic}
        self._partitions = partitions
        self._producer: Any = None

    def tend(self, open_alerts: OpenAlerts) -> None:
        """Connect before there is anything to send, so that readers find their topics."""
        with self._connected():
            pass

    def deliver(self, messages: Sequence[Message]) -> Receipt:
        with self._connected() as producer:
            results = self._produce(producer, messages)
            producer.flush()  # ends when each record has arrived, or has run out of time
            for result in results:
                if not result.succeeded():
                    with suppress(MessageSizeTooLargeError):
                        result.get(TIMEOUT_S)
        sent = sum(result.succeeded() for result in results)
        if sent < len(messages):
            logger.error(
                "Kafka dropped %d records that are too large; raise the topics' max.message.bytes",
                len(messages) - sent,
            )
        return Receipt(sent, len(messages) - sent)

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            # With a timeout, the client would raise and go on sending what it holds.
            producer.close()

    def _produce(self, producer: Any, messages: Sequence[Message]) -> list[Any]:
        counts = {topic: len(producer.partitions_for(name)) for topic, name in self._names.items()}
        results = []
        for message in messages:
            key = message.key
            # CRC32 is librdkafka's rule. The client's own, murmur2, is computed in Python.
            partition = crc32(key or b"") % counts[message.topic]
            try:
                results.append(
                    producer.send(self._names[message.topic], message.value, key, None, partition)
                )
            except MessageSizeTooLargeError:
                continue
        return results

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        try:
            if self._producer is None:
                self._create_topics()
                self._producer = KafkaProducer(
                    **self._client,
                    allow_auto_create_topics=False,  # the broker would not make them compacted
                    batch_size=256 * 1024,
                    linger_ms=1_000,  # each delivery ends with a flush
                    max_request_size=MAX_RECORD_BYTES,
                    max_block_ms=TIMEOUT_S * 1000,
                    delivery_timeout_ms=2 * TIMEOUT_S * 1000,
                    reconnect_backoff_max_ms=2_000,
                    metrics_enabled=False,
                )
            yield self._producer
        except (KafkaError, OSError) as error:
            self.close()  # the next try starts afresh, and makes again a topic that was deleted
            raise Unavailable(str(error) or type(error).__name__) from None

    def _create_topics(self) -> None:
        with closing(KafkaAdminClient(**self._client)) as admin:
            present = admin.list_topics()
            for topic, name in self._names.items():
                if name in present:
                    continue
                configs = {
                    "cleanup.policy": "compact" if topic in _COMPACTED else "delete",
                    "max.message.bytes": str(MAX_RECORD_BYTES),
                }
                wanted = {name: {"num_partitions": self._partitions, "configs": configs}}
                with suppress(TopicAlreadyExistsError):  # another replica was first
                    admin.create_topics(wanted, wait_for_metadata=True)
