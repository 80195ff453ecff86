"""Which partition each project lives on.

A home is the partition that the project's name hashed to when it was first seen. It is recorded in
a topic of its own rather than in the store, so a rebuild after partitions were added finds the
same homes, and so the same order of events.
"""

import time
from collections.abc import Collection, Mapping
from contextlib import suppress

import msgspec
from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import KafkaTimeoutError
from kafka.partitioner import murmur2

from streamer.log.kafka.cluster import TIMEOUT_MS, Cluster, Sender, describe


class HomeClaim(msgspec.Struct):
    """The first claim for a project holds."""

    log: str  # the input topic's id; claims on an earlier topic of that name are void
    project: str
    partition: int


class Homes:
    """A cache of the claims."""

    def __init__(
        self,
        cluster: Cluster,
        admin: KafkaAdminClient,
        sender: Sender,
        input_topic: str,
        topic: str,
    ) -> None:
        self._admin = admin
        self._sender = sender
        self._input_topic = input_topic
        self._log, _ = describe(admin, input_topic)
        self._claims = TopicPartition(topic, 0)
        self._known: dict[str, int] = {}
        self._consumer = cluster.consumer()
        self._consumer.assign([self._claims])
        self._consumer.seek_to_beginning()

    def find(self, projects: Collection[str]) -> Mapping[str, int]:
        """Return the homes, claiming one for each project that has none."""
        if any(name not in self._known for name in projects):
            self._catch_up()
        if new := [name for name in projects if name not in self._known]:
            _, partitions = describe(self._admin, self._input_topic)
            self._sender.send(self._claim(name, partitions) for name in new)
            self._catch_up()  # another member may have claimed first
        return self._known

    def close(self) -> None:
        """Release the connection."""
        self._consumer.close(autocommit=False, timeout_ms=1_000)

    def _claim(self, project: str, partitions: int) -> tuple[object, ...]:
        key = project.encode()
        claim = HomeClaim(self._log, project, (murmur2(key) & 0x7FFFFFFF) % partitions)
        return self._claims.topic, msgspec.json.encode(claim), key, None, 0

    def _catch_up(self) -> None:
        end = self._consumer.end_offsets([self._claims])[self._claims]
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while (self._consumer.position(self._claims, TIMEOUT_MS) or 0) < end:
            if time.monotonic() > deadline:
                raise KafkaTimeoutError(f"reading {self._claims.topic}")
            for record in self._consumer.poll(100, 10_000).get(self._claims, ()):
                with suppress(msgspec.DecodeError):
                    claim = msgspec.json.decode(record.value or b"", type=HomeClaim)
                    if claim.log == self._log:
                        self._known.setdefault(claim.project, claim.partition)
