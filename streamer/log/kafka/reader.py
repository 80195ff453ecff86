"""Consuming the input topic as a member of a group."""

import re
import threading
from collections.abc import Collection, Generator, Iterable, Mapping
from contextlib import closing, suppress
from typing import Any

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition
from kafka.errors import (
    InvalidSessionTimeoutError,
    KafkaError,
    LeaderNotAvailableError,
    OffsetOutOfRangeError,
)
from msgspec.structs import replace

from streamer.core.api.fields import BadEvent
from streamer.log.base import Forward, LogMismatch, Place, Positions, Record
from streamer.log.kafka.cluster import Cluster, describe
from streamer.log.kafka.homes import Homes
from streamer.log.kafka.schema_registry import MAGIC, SchemaRegistry

ORIGIN_HEADER = "streamer-origin"
TIME_HEADER = "streamer-origin-time"  # a topic may overwrite a record's own timestamp
_ORIGIN = re.compile(rb"(\d{1,9}):(\d{1,18})")
# A forward that expired could leave a gap behind a later one, which its home would never fill.
_NEVER_MS = 2**31 - 1
_FETCH_BYTES = 1 << 18  # per partition; small enough that a flood takes turns with the rest
_SCAN_RECORDS = 2_000


class KafkaReader(ConsumerRebalanceListener):  # type: ignore[misc]
    """A Reader. The group decides who reads a partition; the caller decides from where."""

    def __init__(
        self,
        cluster: Cluster,
        topic: str,
        homes_topic: str,
        group: str,
        session_s: int,
        registry: SchemaRegistry,
    ) -> None:
        self.name = f"topic {topic}"
        self._cluster = cluster
        self._topic = topic
        self._registry = registry
        self._lock = threading.Lock()  # rebalances arrive on the client's I/O thread
        self._assigned: set[int] | None = None
        self._started: set[int] = set()
        self._full: set[int] = set()  # started, and paused for now
        self._session_s = session_s
        self._positions: Positions = {}
        self._ends: Positions = {}
        self._reported: Positions = {}
        self._admin = cluster.admin()
        self._sender = cluster.sender(delivery_timeout_ms=_NEVER_MS)
        self._homes = Homes(cluster, self._admin, self._sender, topic, homes_topic)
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

    def poll(
        self, limit: int, wait_s: float, full: Collection[int] = ()
    ) -> dict[int, list[Record]]:
        with self._cluster.errors():
            self._hold_back(set(full))
            try:
                polled = self._consumer.poll(wait_s * 1000, limit)
            except OffsetOutOfRangeError as error:
                for held in error.args[0]:
                    self.pause(held.partition)
                return {}
            except InvalidSessionTimeoutError:
                raise LogMismatch(
                    f"the broker refuses --kafka-session {self._session_s}. Choose one between its "
                    "group.min.session.timeout.ms and group.max.session.timeout.ms."
                ) from None
            with self._lock:
                started = [self._held(partition) for partition in self._started]
            for held in started:
                self._note_progress(held)
        return {held.partition: self._records(polled[held]) for held in started if held in polled}

    def scan(self, partition: int, end: int) -> Generator[list[Record], None, None]:
        held = self._held(partition)
        with self._cluster.errors(), closing(self._cluster.consumer()) as consumer:
            consumer.assign([held])
            consumer.seek(held, 0)
            while (consumer.position(held, 0) or 0) < end:
                polled = consumer.poll(50, _SCAN_RECORDS).get(held, ())
                yield self._records([record for record in polled if record.offset < end])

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
                self._full.discard(partition)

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
            self._sender.send(map(self._forwarding, records))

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
        self._sender.close()
        self._admin.close()
        self._registry.close()

    def _held(self, partition: int) -> TopicPartition:
        return TopicPartition(self._topic, partition)

    def _hold_back(self, full: set[int]) -> None:
        with self._lock:
            for partition in (full ^ self._full) & self._started:
                change = self._consumer.pause if partition in full else self._consumer.resume
                change(self._held(partition))
            self._full = full

    def _note_progress(self, held: TopicPartition) -> None:
        # The client's position also passes the markers that transactions leave.
        if (position := self._consumer.position(held, 0)) is not None:
            self._positions[held.partition] = position
        end = self._consumer.highwater(held) or 0
        self._ends[held.partition] = max(end, self._ends.get(held.partition, 0))

    def _forwarding(self, record: Forward) -> tuple[object, ...]:
        headers = [(ORIGIN_HEADER, b"%d:%d" % (record.origin.partition, record.origin.offset))]
        if record.appended_at is not None:
            headers.append((TIME_HEADER, b"%d" % round(record.appended_at * 1000)))
        return self._topic, record.value, record.project.encode(), headers, record.home

    def _records(self, polled: list[Any]) -> list[Record]:
        records = [
            _with_headers(r) if r.headers else Record(r.offset, r.value, r.timestamp / 1000)
            for r in polled
        ]
        return [self._unframed(r) if r.value and r.value[:1] == MAGIC else r for r in records]

    def _unframed(self, record: Record) -> Record:
        try:
            return replace(record, value=self._registry.to_json(record.value or b""))
        except BadEvent as error:
            return replace(record, fault=str(error))


def _with_headers(polled: Any) -> Record:
    headers, sent_ms, origin = dict(polled.headers), polled.timestamp, None
    if found := _ORIGIN.fullmatch(headers.get(ORIGIN_HEADER) or b""):
        origin = Place(int(found[1]), int(found[2]))
        if (given := headers.get(TIME_HEADER) or b"").isdigit() and len(given) < 18:
            sent_ms = int(given)
    return Record(polled.offset, polled.value, sent_ms / 1000, origin)
