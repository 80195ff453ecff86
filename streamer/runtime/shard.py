"""One owned partition: its records go through the engine and into atomic commits."""

import time
from collections import defaultdict
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from streamer.core.api.events import DeleteProject, Erase, Event
from streamer.core.api.fields import BadEvent
from streamer.core.api.outputs import Output
from streamer.formats.wire import decode_event
from streamer.log.base import Forward, LogMismatch, Place, Reader, Record
from streamer.runtime.messages import Destinations, parcels_of
from streamer.runtime.metrics import Metrics
from streamer.runtime.tenants import Entry, Outcome, Tenants
from streamer.store.base import Commit, Lease, Rejected

_SHOWN_BYTES = 2_000  # of a rejected record
_LATENCY_SAMPLES = 1_000  # per batch
_QUIET_PER_REFIT = 20  # idle refreshes take at most a twentieth of the time

Read = tuple[Event | BadEvent, Record]


class Notes(Struct):
    """What an owner leaves for the next."""

    log: str = ""  # the identity of the log that the position belongs to
    forwarded: dict[int, int] = {}  # the last offset that has arrived from each other partition
    unrefreshed: set[str] = set()  # projects that have changed since their last refresh


class Shard:
    """After any exception its memory may be ahead of the store: drop it and take the partition."""

    def __init__(
        self, lease: Lease, reader: Reader, destinations: Destinations, metrics: Metrics
    ) -> None:
        self.lease = lease
        self.tenants = Tenants(lease, metrics)
        self.projects = set(lease.projects())
        self._reader = reader
        self._destinations = destinations
        self._metrics = metrics
        self._notes = msgspec.json.decode(lease.state, type=Notes) if lease.state else Notes()
        # When each project last changed, and how long its last refit took.
        self._changed = dict.fromkeys(self._notes.unrefreshed, (time.monotonic(), 0.0))

    def check_log(self, identity: str) -> None:
        """Raise LogMismatch unless this is the log that the partition was read from."""
        if self._notes.log not in ("", identity):
            raise LogMismatch(
                f"{self._reader.name} is not the log that the store was built from: it was deleted "
                "and made again, or the settings name another one. Point streamer at the right "
                "log, or start from an empty store."
            )
        self._notes.log = identity

    def start(self, accept_gap: bool) -> None:
        """Have the reader go on from the stored position, or raise LogMismatch."""
        partition, position = self.lease.partition, self.lease.next_offset
        self.check_log(self._reader.identity())
        first, end = self._reader.bounds([partition])[partition]
        where = f"partition {partition} of {self._reader.name}"
        if position > end:
            raise LogMismatch(
                f"{where} ends at offset {end:,}, but the store has read up to {position:,}: the "
                "log has lost events. Restore the log, or rebuild from it into an empty store."
            )
        if position < first and not accept_gap:
            raise LogMismatch(
                f"{where} starts at offset {first:,}, but the store needs offset {position:,} "
                "next: the events between were deleted, probably by retention. Restore a newer "
                "backup of the store, or go on without them with --accept-gap."
            )
        if position < first:
            self.lease.commit(Commit(next_offset=first, state=self._state()))
        self._reader.seek(partition, self.lease.next_offset)

    def process(self, records: list[Record]) -> float:
        """Apply and commit records that follow the stored position. Return the engine's seconds."""
        engine_s = 0.0
        for batch in _batches(records):
            # 1. Send strays home first: once the commit lands, they are never read again.
            own, unreadable, forwarded = self._route(batch)
            # 2. Apply.
            outcomes = {name: self.tenants.apply(name, entries) for name, entries in own.items()}
            # 3. Store state, position and outbox together.
            commit = self._commit_of(outcomes, unreadable, batch[-1][1].offset + 1)
            started = time.perf_counter()
            self.lease.commit(commit)
            # 4. Count only what has landed.
            elapsed_s, rejected = time.perf_counter() - started, len(commit.rejected)
            self._metrics.committed(
                elapsed_s, events=len(batch), rejected=rejected, forwarded=forwarded
            )
            for name, outcome in outcomes.items():
                self._count(name, outcome, own[name])
                engine_s += outcome.engine_s
        return engine_s

    def take_quiet(self, quiet_s: float) -> list[str]:
        """Return, once each, the projects that changed and then went quiet."""
        now = time.monotonic()
        quiet = [
            name
            for name, (changed_at, refit_s) in self._changed.items()
            if now - changed_at >= max(quiet_s, _QUIET_PER_REFIT * refit_s)
        ]
        for name in quiet:
            del self._changed[name]
        return quiet

    def checkpoint(self) -> None:
        """Snapshot the projects in memory, so that the next owner has no tail to replay."""
        for hosted in self.tenants.hosted.values():
            if hosted.head.tail_events:
                commit = Commit(next_offset=self.lease.next_offset, state=self._state())
                commit.projects.append(hosted.checkpoint())
                self.lease.commit(commit)

    def _route(self, batch: list[Read]) -> tuple[dict[str, list[Entry]], list[Rejected], int]:
        here, arrived = self.lease.partition, self._notes.forwarded
        own: dict[str, list[Entry]] = defaultdict(list)
        unreadable = []
        for event, record in batch:
            if origin := record.origin:
                if origin.offset <= arrived.get(origin.partition, -1):
                    continue  # forwarded again after a crash or during a rebuild
                arrived[origin.partition] = origin.offset
            if isinstance(event, BadEvent):
                unreadable.append(self._rejected(record, str(event), None))
            else:
                own[event.project].append((event, record))
        homes = self._reader.homes(own.keys())
        strays = [
            Forward(name, homes[name], record.value or b"", Place(here, record.offset))
            for name in list(own)
            if homes[name] != here
            for _, record in own.pop(name)
        ]
        if strays:
            # In the log's order, because a home takes any earlier origin for a repeat.
            self._reader.forward(sorted(strays, key=lambda stray: stray.origin.offset))
        return own, unreadable, len(strays)

    def _commit_of(
        self, outcomes: dict[str, Outcome], rejected: list[Rejected], next_offset: int
    ) -> Commit:
        outputs: list[Output | Rejected] = []
        for name, outcome in outcomes.items():
            outputs += outcome.outputs
            rejected += [self._rejected(record, why, name) for record, why in outcome.rejected]
            if outcome.unrefreshed:
                self._notes.unrefreshed.add(name)
                self._changed[name] = time.monotonic(), self.tenants.hosted[name].refit_s
            elif outcome.unrefreshed is not None:
                self._notes.unrefreshed.discard(name)
                self._changed.pop(name, None)
        rejected.sort(key=lambda record: (record.partition, record.offset))
        return Commit(
            next_offset=next_offset,
            state=self._state(),
            projects=[outcome.write for outcome in outcomes.values() if outcome.write],
            rejected=rejected,
            outbox=parcels_of(outputs + rejected, self._destinations),
        )

    def _rejected(self, record: Record, reason: str, project: str | None) -> Rejected:
        place, value = record.origin or Place(self.lease.partition, record.offset), record.value
        return Rejected(
            reason=reason,
            partition=place.partition,
            offset=place.offset,
            project=project,
            value=None if value is None else value[:_SHOWN_BYTES].decode(errors="replace"),
            time=record.appended_at,
        )

    def _state(self) -> bytes:
        return msgspec.json.encode(self._notes)

    def _count(self, name: str, outcome: Outcome, entries: list[Entry]) -> None:
        if outcome.write and outcome.write.summary:
            self.projects.add(name)
            alerts = [alert for _, alert in outcome.write.alerts]
            self._metrics.project(outcome.write.summary, outcome.labels, alerts)
        elif outcome.write:
            self.projects.discard(name)
            self._metrics.drop_project(name)
        if outcome.labels:
            now, sample = time.time(), entries[:: len(entries) // _LATENCY_SAMPLES + 1]
            self._metrics.verdicts(max(0.0, now - record.appended_at) for _, record in sample)


def _batches(records: list[Record]) -> Iterator[list[Read]]:
    """Decode the records. An erasure or a deletion gets a commit of its own.

    That way it removes all that came before it and nothing that came after.
    """
    batch: list[Read] = []
    for record in records:
        try:
            event = decode_event(record.value)
        except BadEvent as error:
            batch.append((error.with_traceback(None), record))
            continue
        if type(event) is Erase or type(event) is DeleteProject:
            if batch:
                yield batch
            yield [(event, record)]
            batch = []
        else:
            batch.append((event, record))
    if batch:
        yield batch
