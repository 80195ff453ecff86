"""One owned partition: its records go through the engine and into atomic commits."""

import logging
import time

import msgspec

from streamer.core.api.outputs import Alert, Output
from streamer.core.snapshot import MODEL
from streamer.log.base import Forward, Log, LogError, LogMismatch, LogReader, Place, Record
from streamer.runtime.backlog import Backlog, PartitionState
from streamer.runtime.messages import Destinations, batches_of
from streamer.runtime.metrics import Metrics
from streamer.runtime.rebuild import Rebuild
from streamer.runtime.rebuild_request import answer, report_progress
from streamer.runtime.tenants import Tenants
from streamer.runtime.turn import OVERTAKEN, Outcome
from streamer.store.base import Commit, Lease, Rejected, Store, StoreError, project_digest
from streamer.store.erasure import is_removed, removals

_SHOWN_BYTES = 2_000  # of a rejected record
_LATENCY_SAMPLES = 1_000  # per turn
_QUIET_PER_REFIT = 20  # idle refreshes take at most a twentieth of the time
_PROJECTS_PER_COMMIT = 200  # a commit blocks Redis while it runs
_PURGE_RETRY_S = 10.0
_FEW_EVENTS = 2_000  # a project that gets more at once is served with those that are behind

logger = logging.getLogger(__name__)


class Shard:
    """After any exception its memory may be ahead of the store: drop it and take the partition."""

    def __init__(
        self,
        lease: Lease,
        store: Store,
        log: Log,
        reader: LogReader,
        destinations: Destinations,
        metrics: Metrics,
    ) -> None:
        self.lease = lease
        self.projects = set(lease.projects())
        self._notes = notes = msgspec.json.decode(lease.state or b"{}", type=PartitionState)
        self.backlog = Backlog(lease.next_offset, notes)
        self.tenants = Tenants(lease, store, notes.failures, metrics)
        self._store = store
        self._log = log
        self._reader = reader
        self._destinations = destinations
        self._metrics = metrics
        # When each project last changed, and how long its last refit took.
        self._changed = dict.fromkeys(notes.unrefreshed, (time.monotonic(), 0.0))
        self._outdated = set(self.projects) if notes.model != MODEL else set()
        self._behind = self._outdated | set(self.tenants.holding.projects)  # wait for a later turn
        for name in sorted(self._behind):
            self.backlog.add(name)
        self._unreadable: list[Rejected] = []
        self._forwarded = self._passed = 0  # records since the last commit that are in no queue
        self._rebuild: Rebuild | None = None
        self._purge_at = 0.0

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
        """Have the reader go on from what has been read, or raise LogMismatch."""
        partition, position = self.lease.partition, self.backlog.cursor
        self.check_log(self._reader.identity())
        first, end = self._reader.bounds([partition])[partition]
        where, read = f"partition {partition} of {self._reader.name}", self._notes.read_offset
        if max(position, read) > end:
            raise LogMismatch(
                f"{where} ends at offset {end:,}, but the store has read up to "
                f"{max(position, read):,}: the log has lost events. Restore the log, or rebuild "
                "from it into an empty store."
            )
        if position < first and not accept_gap:
            raise LogMismatch(
                f"{where} starts at offset {first:,}, but the store needs offset {position:,} "
                "next: the events between were deleted, probably by retention. Restore a newer "
                "backup of the store, or go on without them with --accept-gap."
            )
        if position < first:
            self.backlog.cursor = first
            self._commit({})
        self._reader.seek(partition, self.backlog.cursor)

    def accept(self, records: list[Record]) -> None:
        """Queue the records that follow those read so far, and send strays home."""
        here = self.lease.partition
        events, unreadable = self.backlog.read(records)
        self._unreadable += [self._rejected(record, why, None) for record, why in unreadable]
        homes = self._reader.homes(events.keys())
        strays = [
            Forward(name, homes[name], r.value or b"", Place(here, r.offset), r.appended_at)
            for name in list(events)
            if homes[name] != here
            for _, r in events.pop(name)
        ]
        if strays:
            # At once, since after the next commit they are never read again. In the log's order,
            # because a home takes any earlier origin for a repeat.
            self._reader.forward(sorted(strays, key=lambda stray: stray.origin.offset))
        for name, entries in events.items():
            self.backlog.add(name, entries)
            if len(entries) > _FEW_EVENTS:
                self._behind.add(name)
        self._forwarded += len(strays)
        self._passed += len(records) - sum(map(len, events.values()))

    def is_busy(self) -> bool:
        """Say whether anything waits for a turn or a commit."""
        return bool(self.backlog.queues or self._passed or self._rebuild)

    def serve(self, behind: bool, turn_s: float, limit: int) -> int:
        """Give turns for about so long, commit, and return how many records that dealt with.

        The projects that are `behind` used up their last turn. They are served apart, so that the
        others' commit does not wait for them.
        """
        backlog, outcomes = self.backlog, {}
        names = [name for name in backlog.queues if (name in self._behind) == behind]
        deadline = time.monotonic() + turn_s
        for left, name in zip(range(len(names), 0, -1), names[:_PROJECTS_PER_COMMIT], strict=False):
            until = time.monotonic() + (deadline - time.monotonic()) / left
            outcomes[name] = outcome = self._turn(name, until, limit)
            limit -= len(outcome.taken)
            if limit <= 0 or time.monotonic() >= deadline:
                break
        count = self._commit(outcomes) if outcomes or (behind and self._passed) else 0
        if behind and self._rebuild:
            self._go_on(self._rebuild, turn_s)
        return count

    def purge(self) -> None:
        """Clear the last traces of committed removals, in at most half of the time.

        Until then the project's position stays before them, so nobody is told that they are done.
        """
        started, unpurged = time.monotonic(), self._notes.unpurged
        if not unpurged or started < self._purge_at:
            return
        try:
            self._log.purge([offset for offsets in unpurged.values() for offset in offsets])
        except LogError as error:
            logger.warning("what was erased is not yet cleared from the file: %s", error)
            self._purge_at = time.monotonic() + _PURGE_RETRY_S
            return
        self._purge_at = 2 * time.monotonic() - started
        unpurged.clear()
        self._commit({})

    def is_purged(self) -> bool:
        """Say whether `purge` has nothing to do."""
        return not self._notes.unpurged

    def catch_up_rows(self, quiet_s: float) -> None:
        """Give a turn to each project that has rows to write, and no events for so long."""
        for name in self._notes.rows_behind - self.backlog.queues.keys():
            if time.monotonic() - self._changed.get(name, (0.0,))[0] >= quiet_s:
                self.backlog.add(name)
                self._behind.add(name)

    def take_quiet(self, quiet_s: float) -> list[str]:
        """Return, once each, the projects that changed and then went quiet."""
        now = time.monotonic()
        quiet = [
            name
            for name, (changed_at, refit_s) in self._changed.items()
            if now - changed_at >= max(quiet_s, _QUIET_PER_REFIT * refit_s)
            and name not in self.backlog.queues
        ]
        for name in quiet:
            del self._changed[name]
        return quiet

    def checkpoint(self) -> None:
        """Snapshot the projects with a long tail, so that the next owner has little to replay."""
        for runner in self.tenants.running.values():
            if runner.hosted.is_worth_a_snapshot():
                commit = Commit(next_offset=self.lease.next_offset, state=self.lease.state)
                commit.projects.append(runner.hosted.checkpoint())
                self.lease.commit(commit)

    def rebuild(self, ticket: str, name: str) -> None:
        """Begin to make a project afresh from the log, if it is at home here."""
        holding, partition = self.tenants.holding, self.lease.partition
        if self._rebuild or not (name in self.projects or name in holding.projects):
            return
        if self.backlog.cursor < self._notes.read_offset:
            return  # it is not yet known where its next event is
        if first := self._reader.bounds([partition])[partition][0]:
            cause = f"the log has lost its first {first:,} events; restore a backup of the store"
            return answer(self._store, ticket, cause)
        self.tenants.hold(name, "it is being rebuilt from the log", self._next_of(name))
        self.backlog.add(name)
        scan = self._reader.scan(partition, holding.projects[name].first_offset)
        self._rebuild = Rebuild(ticket, name, partition, scan)

    def _go_on(self, rebuild: Rebuild, turn_s: float) -> None:
        name, error, outcomes = rebuild.name, None, {}
        report_progress(self._store, rebuild.ticket)
        try:
            if name not in self.tenants.holding.projects:
                error = "the project was deleted meanwhile"
            elif rebuild.advance(turn_s):
                outcomes[name] = self.tenants.resume(name, rebuild.runner, rebuild.marks)
            else:
                return
        except (LogError, StoreError):
            raise
        except Exception as cause:
            logger.exception("project %r could not be rebuilt", name)
            error = f"the engine failed ({type(cause).__name__}); the service's log has the cause"
            self.tenants.hold(name, f"in a rebuild {error}", 0, retry=True)
            self.backlog.add(name)
        self._commit(outcomes)
        self._rebuild = None
        answer(self._store, rebuild.ticket, error)

    def _next_of(self, name: str) -> int:
        queue = self.backlog.queues.get(name)
        return queue[0][1].offset if queue else self.backlog.cursor

    def _turn(self, name: str, until: float, limit: int) -> Outcome:
        def is_over(taken: int) -> bool:
            return taken >= limit or time.monotonic() >= until

        queue = self.backlog.queues[name]
        outcome = self.tenants.serve(name, queue, is_over, limit, self._next_of(name))
        self._outdated.discard(name)
        if self.backlog.had_turn(name):
            self._behind.add(name)
        else:
            self._behind.discard(name)
        return outcome

    def _commit(self, outcomes: dict[str, Outcome]) -> int:
        """Store state, position and outbox together, and then count what has landed."""
        for name, outcome in outcomes.items():
            # The removal itself stays in the log until it is committed, so a crash repeats this.
            for offset, workers in () if self._log.remains else outcome.removals:
                self._log.redact(name, workers, offset)
                self._notes.unpurged.setdefault(project_digest(name), []).append(offset)
        commit, rejected = self._commit_of(outcomes)
        started = time.perf_counter()
        self.lease.commit(commit)
        events = self._passed + sum(len(outcome.taken) for outcome in outcomes.values())
        self._metrics.committed(
            time.perf_counter() - started,
            events=events,
            rejected=rejected,
            forwarded=self._forwarded,
        )
        self._forwarded = self._passed = 0
        for name, outcome in outcomes.items():
            self._count(name, outcome)
        return events

    def _commit_of(self, outcomes: dict[str, Outcome]) -> tuple[Commit, int]:
        notes, commit = self._notes, Commit(next_offset=0, state=b"")
        rejected, self._unreadable = self._unreadable, []
        outputs: list[Output | Rejected] = []
        alerts: list[Alert] = []
        for name, outcome in outcomes.items():
            outputs += outcome.outputs
            commit.marks |= outcome.marks
            if outcome.write:
                commit.projects.append(outcome.write)
                new = {output.id for output in outcome.outputs if type(output) is Alert}
                alerts += (alert for _, alert in outcome.write.alerts if alert.id in new)
            runner = self.tenants.running.get(name)
            for record, why in outcome.rejected:
                is_gone = why == OVERTAKEN and not runner
                rejected.append(self._rejected(record, why, None if is_gone else name))
            is_behind = runner and runner.hosted.head.rows_behind
            (notes.rows_behind.add if is_behind else notes.rows_behind.discard)(name)
            if outcome.unrefreshed:
                notes.unrefreshed.add(name)
                self._changed[name] = time.monotonic(), runner.refit_s if runner else 0.0
            elif outcome.unrefreshed is not None:
                notes.unrefreshed.discard(name)
                self._changed.pop(name, None)
        rejected.sort(key=lambda record: (record.partition, record.offset))
        removing = removals(commit.projects)
        commit.rejected = [r for r in rejected if not (removing and is_removed(r, removing))]
        commit.outbox = batches_of(outputs + rejected, alerts, self._destinations)
        notes.held = {n: held.first_offset for n, held in self.tenants.holding.projects.items()}
        if not self._outdated:
            notes.model = MODEL
        commit.next_offset = self.backlog.note(notes)
        commit.state = msgspec.json.encode(notes)
        return commit, len(rejected)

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

    def _count(self, name: str, outcome: Outcome) -> None:
        write = outcome.write
        if write and write.deleted:
            self.projects.discard(name)
            self._metrics.drop_project(name)
        if write and write.summary:
            self.projects.add(name)
            alerts = [] if write.emptied else [alert for _, alert in write.alerts]
            self._metrics.project(write.summary, outcome.labels, alerts)
        if outcome.teams is not None:
            self._metrics.teams(name, outcome.teams)
        for seconds in outcome.refits_s:
            self._metrics.refit(seconds)
        if outcome.labels:
            now, sample = time.time(), outcome.taken[:: len(outcome.taken) // _LATENCY_SAMPLES + 1]
            self._metrics.verdicts(now - record.appended_at for _, record in sample)
