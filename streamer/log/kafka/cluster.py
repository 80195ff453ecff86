"""Connections to Kafka, and the topics that the log needs."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.admin import ConfigResource
from kafka.errors import (
    KafkaError,
    KafkaTimeoutError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)

from streamer.log.base import LogError, LogMismatch

TIMEOUT_MS = 10_000
_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
# The client gives one error for all of these.
_NO_CONTACT = "no broker accepted a connection; check the address, and the TLS and SASL settings"

logger = logging.getLogger(__name__)


class Cluster:
    """Makes clients that share one set of connection settings."""

    def __init__(self, client: dict[str, Any]) -> None:
        self.hosts = ",".join(client["bootstrap_servers"])
        self._client: dict[str, Any] = {
            "bootstrap_timeout_ms": TIMEOUT_MS,
            "request_timeout_ms": TIMEOUT_MS,
            "reconnect_backoff_max_ms": 1_000,
            "metadata_max_age_ms": 5_000,  # how soon added partitions are noticed
        } | client

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turn the client's errors into LogError."""
        try:
            yield
        except KafkaError as error:
            cause = _NO_CONTACT if "Unable to bootstrap" in str(error) else error
            raise LogError(f"Kafka at {self.hosts}: {cause}") from error

    def check_credentials(self) -> None:
        """Raise LogError if there are none to log in with. The client would not say so."""
        if provider := self._client.get("sasl_oauth_token_provider"):
            with self.errors():
                provider.token()
        if self._client.get("sasl_mechanism") == "AWS_MSK_IAM":
            _check_aws()

    def admin(self) -> KafkaAdminClient:
        """Return a new admin client."""
        return KafkaAdminClient(**self._client)

    def sender(self, delivery_timeout_ms: int) -> "Sender":
        """Return a sender that keeps order, and waits for every in-sync replica."""
        return Sender(lambda: self._producer(delivery_timeout_ms))

    def _producer(self, delivery_timeout_ms: int) -> KafkaProducer:
        return KafkaProducer(
            **self._client,
            acks="all",
            enable_idempotence=True,
            allow_auto_create_topics=False,
            compression_type="lz4",
            batch_size=1 << 17,
            linger_ms=5,
            max_block_ms=TIMEOUT_MS,
            delivery_timeout_ms=delivery_timeout_ms,
            metrics_enabled=False,
        )

    def consumer(self, **config: object) -> KafkaConsumer:
        """Return a consumer that never moves or commits its position by itself."""
        return KafkaConsumer(
            **self._client,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            allow_auto_create_topics=False,
            fetch_max_wait_ms=100,
            metrics_enabled=False,
            **config,
        )


class Sender:
    """A producer that connects at first use, and again after an error, since most are for good."""

    def __init__(self, connect: Callable[[], KafkaProducer]) -> None:
        self._connect = connect
        self._producer: KafkaProducer | None = None
        self._lock = threading.Lock()

    def send(self, records: Iterable[tuple[Any, ...]]) -> list[Any]:
        """Wait for records, given as KafkaProducer.send takes them, and say where each landed."""
        with self._lock:
            producer = self._producer = self._producer or self._connect()
        try:
            futures = [producer.send(*record) for record in records]
            return [future.get(2 * TIMEOUT_MS / 1000) for future in futures]
        except KafkaTimeoutError:
            raise  # it may still be sending, and a second producer could overtake it
        except KafkaError:
            self._discard(producer)
            raise

    def close(self) -> None:
        """Close without waiting long. Whoever sent what is still unsent has had an error."""
        if self._producer:
            self._discard(self._producer)

    def _discard(self, producer: KafkaProducer) -> None:
        with self._lock:
            is_current = self._producer is producer
            if is_current:
                self._producer = None
        if is_current:
            with suppress(KafkaError):
                producer.close(1)


def _check_aws() -> None:
    try:
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.session import Session
    except ImportError:
        raise LogError("AWS_MSK_IAM needs a package: pip install botocore") from None
    try:
        session = Session()
        if not session.get_config_variable("region"):
            raise LogError("AWS_MSK_IAM needs the cluster's region: set AWS_DEFAULT_REGION")
        if not (credentials := session.get_credentials()):
            raise LogError(
                "AWS_MSK_IAM found no credentials in the environment, a profile or a role"
            )
        credentials.get_frozen_credentials()
    except (BotoCoreError, ClientError) as error:
        raise LogError(f"AWS_MSK_IAM: {error}") from None


def describe(admin: KafkaAdminClient, topic: str) -> tuple[str, int]:
    """Return a topic's id and how many partitions it has."""
    [found] = admin.describe_topics([topic])
    if found["error_code"] == UnknownTopicOrPartitionError.errno:
        raise LogMismatch(
            f"topic {topic} was deleted. Restore it, or start again from an empty store."
        )
    if found["error_code"]:
        raise for_code(found["error_code"])(topic)
    return str(found["topic_id"]), len(found["partitions"])


def ensure_topic(admin: KafkaAdminClient, topic: str, partitions: int) -> None:
    """Create the topic, with unlimited retention, unless it is there."""
    if topic not in admin.list_topics():
        with suppress(TopicAlreadyExistsError):
            admin.create_topics({topic: {"num_partitions": partitions, "configs": _FOR_EVER}})
    admin.wait_for_topics([topic], TIMEOUT_MS)


def check_keeping(admin: KafkaAdminClient, topic: str, homes_topic: str) -> None:
    """Refuse a compacted log, and warn of a topic that drops records, if its settings show."""
    losses = {
        topic: "the store cannot be rebuilt once events expire",
        homes_topic: "projects may lose their homes when partitions are added",
    }
    for name, loss in losses.items():
        found = admin.describe_configs([ConfigResource("TOPIC", name)], config_filter="all")
        values = {key: config["value"] for key, config in found["topic"][name].items()}
        if not values:
            logger.warning("cannot check the retention of topic %s; allow DescribeConfigs", name)
        if name == topic and "compact" in values.get("cleanup.policy", ""):
            raise LogMismatch(
                f"topic {topic} is compacted, so Kafka would keep one event of each project. "
                "Set its cleanup.policy to delete."
            )
        for key, wanted in _FOR_EVER.items():
            if (value := values.get(key, wanted)) != wanted:
                logger.warning(
                    "topic %s has %s=%s; set it to %s, or %s", name, key, value, wanted, loss
                )
