"""Appending to the input topic."""

from collections.abc import Collection, Iterable
from contextlib import closing
from typing import Any

from streamer.core.api.events import Event
from streamer.formats.wire import encode_event
from streamer.log.base import LogReader, Positions
from streamer.log.kafka.cluster import (
    TIMEOUT_MS,
    Cluster,
    check_keeping,
    ensure_topic,
)
from streamer.log.kafka.reader import KafkaReader
from streamer.log.kafka.schema_registry import SchemaRegistry


class KafkaLog:
    """A Log on the topic PREFIX.labels, keyed by project."""

    def __init__(
        self,
        client: dict[str, Any],
        *,
        prefix: str,
        group: str,
        partitions: int,
        session_s: int,
        registry_url: str | None,
    ) -> None:
        self._cluster = Cluster(client)
        self._prefix = prefix
        self._topic = f"{prefix}.labels"
        self._group = group
        self._registry_url = registry_url
        self._session_s = session_s
        self._partitions = partitions
        self._sender = self._cluster.sender(delivery_timeout_ms=TIMEOUT_MS * 3 // 2)
        self.remains = (
            f"Kafka still has the original events in the topic {self._topic}, until you replace "
            "it, and earlier results in the output topics, until compaction or retention removes "
            'them. See "Erasing" in the operations guide.'
        )

    def create(self) -> None:
        """Make the topic unless it is there. Before this, nothing has connected."""
        self._cluster.check_credentials()
        with self._cluster.errors(), closing(self._cluster.admin()) as admin:
            ensure_topic(admin, self._topic, self._partitions)

    def append(self, events: Iterable[Event]) -> Positions:
        records = ((self._topic, encode_event(event), event.project.encode()) for event in events)
        with self._cluster.errors():
            return {landed.partition: landed.offset + 1 for landed in self._sender.send(records)}

    def redact(self, project: str, workers: Collection[str] | None, end: int) -> None:
        """Do nothing: a topic's records cannot be changed."""

    def purge(self, offsets: Collection[int]) -> None:
        """Do nothing, for the same reason."""

    def reader(self) -> LogReader:
        with self._cluster.errors():
            homes = f"{self._prefix}.homes"
            with closing(self._cluster.admin()) as admin:
                ensure_topic(admin, homes, 1)
                check_keeping(admin, self._topic, homes)
            registry = SchemaRegistry(self._registry_url)
            return KafkaReader(
                self._cluster, self._topic, homes, self._group, self._session_s, registry
            )

    def close(self) -> None:
        self._sender.close()
