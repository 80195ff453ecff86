"""Consuming the input topic as a member of a group."""

import re
import threading
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, LeaderNotAvailableError, OffsetOutOfRangeError

from streamer.log.base import Forward, Place, Positions, Record
from streamer.log.kafka.cluster import Cluster, close_producer, describe, settle
from streamer.log.kafka.homes import Homes

ORIGIN_HEADER = "streamer-origin"
_ORIGIN = re.compile(rb"(\d{1,9}):(\d{1,18})")
# A forward that expired could leave a gap behind a later one, which its home would never fill.
_NEVER_MS = 2**31 - 1
_FETCH_BYTES = 1 << 18  # per partition; small enough that a flood takes turns with the rest


class KafkaReader(ConsumerRebalanceListener):  # type: ignore[misc]
    """A Reader. The group decides who reads a partition; the caller decides from where."""

    def __init__(
        self, cluster: Cluster, topic: str, homes_topic: str, group: str, session_s: int
    ) -> None:
        self.name = f"topic {topic}"
        self._cluster = cluster
        self._topic = topic
        self._lock = threading.Lock()  # rebalances arrive on the client's I/O thread
        self._assigned: set[int] | None = None
        self._started: set[int] = set()
        self._positions: Positions = {}
        self._ends: Positions = {}
        self._reported: Positions = {}
        self._admin = cluster.admin()
        self._producer = cluster.producer(delivery_timeout_ms=_NEVER_MS)
        self._homes = Homes(cluster, self._admin, self._producer, topic, homes_topic)
        self._consumer = cluster.consumer(
            group_id=group,
            session_timeout_ms=session_s * 1000,
            heartbeat_interval_ms=min(1000, session_s * 250),
            max_partition_fetch_bytes=_FETCH_BYTES,
        )
        self._consumer.subscribe([topic], listener=self)

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        with self._lock:
            self._assigned, self._started = None, set()

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        with self._lock:
            for held in assigned:
                self._consumer.pause(held)
                self._consumer.seek(held, 0)  # or the client would look for a position itself
            self._assigned, self._started = {held.partition for held in assigned}, set()

    def poll(self, limit: int, wait_s: float) -> dict[int, list[Record]]:
        with self._cluster.errors():
            try:
                polled = self._consumer.poll(wait_s * 1000, limit)
            except OffsetOutOfRangeError as error:
                for held in error.args[0]:
                    self.pause(held.partition)
                return {}
            with self._lock:
                started = [self._held(partition) for partition in self._started]
            for held in started:
                self._note_progress(held)
        return {held.partition: _records(polled[held]) for held in started if held in polled}

    def assigned(self) -> set[int] | None:
        return self._assigned

    def started(self) -> set[int]:
        with self._lock:
            return set(self._started)

    def identity(self) -> str:
        with self._cluster.errors():
            return describe(self._admin, self._topic)[0]

    def bounds(self, partitions: Collection[int]) -> dict[int, tuple[int, int]]:
        wanted = [self._held(partition) for partition in partitions]
        with self._cluster.errors():
            try:
                firsts = self._consumer.beginning_offsets(wanted)
                ends = self._consumer.end_offsets(wanted)
            except KeyError as error:  # how the client says that one of several has no leader
                if len(wanted) == 1:
                    raise LeaderNotAvailableError(str(wanted[0])) from None
                return self.bounds(set(partitions) - {error.args[0].partition})
        self._ends |= {held.partition: end for held, end in ends.items()}
        return {held.partition: (firsts[held], ends[held]) for held in wanted}

    def seek(self, partition: int, next_offset: int) -> None:
        with self._lock:
            if partition in (self._assigned or ()):
                self._consumer.seek(self._held(partition), next_offset)
                self._consumer.resume(self._held(partition))
                self._positions[partition] = next_offset
                self._started.add(partition)

    def pause(self, partition: int) -> None:
        with self._lock:
            if partition in self._started:
                self._consumer.pause(self._held(partition))
                self._started.remove(partition)

    def lag(self, partition: int) -> int:
        return max(0, self._ends.get(partition, 0) - self._positions.get(partition, 0))

    def homes(self, projects: Collection[str]) -> Mapping[str, int]:
        with self._cluster.errors():
            return self._homes.find(projects)

    def forward(self, records: Iterable[Forward]) -> None:
        with self._cluster.errors():
            settle([self._send(record) for record in records])

    def report(self, positions: Positions) -> None:
        moved = {
            self._held(partition): OffsetAndMetadata(offset, "", -1)
            for partition, offset in positions.items()
            if partition in self._started and self._reported.get(partition) != offset
        }
        if moved:
            with suppress(KafkaError):
                self._consumer.commit(moved, timeout_ms=500)
                self._reported |= {held.partition: at.offset for held, at in moved.items()}

    def close(self) -> None:
        with suppress(KafkaError):
            self._consumer.close(autocommit=False, timeout_ms=2_000)
        self._homes.close()
        close_producer(self._producer)
        self._admin.close()

    def _held(self, partition: int) -> TopicPartition:
        return TopicPartition(self._topic, partition)

    def _note_progress(self, held: TopicPartition) -> None:
        # The client's position also passes the markers that transactions leave.
        if (position := self._consumer.position(held, 0)) is not None:
            self._positions[held.partition] = position
        end = self._consumer.highwater(held) or 0
        self._ends[held.partition] = max(end, self._ends.get(held.partition, 0))

    def _send(self, record: Forward) -> object:
        origin = ORIGIN_HEADER, b"%d:%d" % (record.origin.partition, record.origin.offset)
        key = record.project.encode()
        return self._producer.send(self._topic, record.value, key, [origin], record.home)


def _records(polled: list[Any]) -> list[Record]:
    return [
        Record(r.offset, r.value, r.timestamp / 1000, _origin(r.headers) if r.headers else None)
        for r in polled
    ]


def _origin(headers: list[tuple[str, bytes | None]]) -> Place | None:
    found = _ORIGIN.fullmatch(dict(headers).get(ORIGIN_HEADER) or b"")
    return Place(int(found[1]), int(found[2])) if found else None
