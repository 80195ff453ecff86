"""The consumer loop: from the log, through each partition's shard, into the store."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache

from streamer.core.api.events import Refresh
from streamer.core.warm_up import warm_up
from streamer.log.base import Log, LogError
from streamer.runtime import rebuild_request
from streamer.runtime.messages import Destinations
from streamer.runtime.metrics import Metrics
from streamer.runtime.ownership import Ownership
from streamer.runtime.settings import MAX_BATCH, MEMORY_MB, REFRESH_AFTER_S, UNLOAD_AFTER_S
from streamer.store.base import Outbox, Store, StoreError

_BACKLOG = 1_000  # records
# One step reads, serves the projects that have just had events, and then those that are behind.
# Its length is what a quiet project may wait, apart from one refit.
_READ_S = 0.15
_FRESH_S = 0.1
_BEHIND_S = 0.25
_POLL_RECORDS = 5_000
_PACE_S = 0.06  # a trickle of events shares commits, rather than paying for one each
_PAUSE_S = 0.5  # without events, after which a project writes the rows that have waited
_WAIT_S = 0.1
_JOIN_WAIT_S = 1.0  # the Kafka client repeats a join that ends between two polls
_CHECK_S = 1.0
_STALLED_S = 300.0
_warm_up_once = cache(warm_up)

logger = logging.getLogger(__name__)


class Pipeline:
    """One member of the consumer group.

    It outlasts outages of the log and the store. It raises LogMismatch or UnusableStore when going
    on would give wrong results. One thread drives it; any may call `outboxes`, `projects`,
    `live`, `ready` and `has_joined`.
    """

    def __init__(
        self,
        log: Log,
        store: Store,
        *,
        destinations: Destinations = (),
        metrics: Metrics | None = None,
        refresh_after_s: float = REFRESH_AFTER_S,
        unload_after_s: float = UNLOAD_AFTER_S,
        memory_mb: float = MEMORY_MB,
        max_batch: int = MAX_BATCH,
        accept_gap: bool = False,
        on_queued: Callable[[], object] = lambda: None,
    ) -> None:
        _warm_up_once()  # before joining, so that no partition waits for it
        self.metrics = metrics or Metrics()
        self._log = log
        self._store = store
        self._reader = log.reader()
        self._owned = Ownership(log, self._reader, store, destinations, self.metrics, accept_gap)
        self._refresh_after_s = refresh_after_s
        self._unload_after_s = unload_after_s
        self._max_batch = max_batch
        self._on_queued = on_queued
        self._memory_bytes = memory_mb * 1e6
        self._stepped_at = time.monotonic()
        self._checked_at = 0.0
        self._joined = False
        self._closed = False
        self._trouble: str | None = None
        self.metrics.follow_ready(self.ready)

    def step(self, wait_s: float = _WAIT_S) -> int:
        """Read, apply and commit for a moment, and return how many records that dealt with."""
        self._stepped_at = time.monotonic()
        try:
            if self._trouble:
                self._check()
            if (assigned := self._reader.assigned()) is not None:
                self._owned.follow(assigned)
                self._joined |= bool(self._owned.shards) or not assigned
            self._read(_JOIN_WAIT_S if assigned is None else 0 if self._is_busy() else wait_s)
            if time.monotonic() - self._checked_at >= _CHECK_S:
                self._check()
        except (LogError, StoreError) as error:
            self._wait_out(error)
            return 0
        return self._serve()

    def drain(self) -> None:
        """Step until this member's partitions hold nothing more."""
        while self.step(0.01) or not self._is_drained():
            pass

    def run(self, stop: threading.Event) -> None:
        """Step until told to stop."""
        while not stop.is_set():
            self.step()
            if not self._is_busy():
                time.sleep(max(0.0, self._stepped_at + _PACE_S - time.monotonic()))

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run on another thread, and close on leaving. What ended the run early is raised then."""
        stop = threading.Event()
        with ThreadPoolExecutor(1, "pipeline") as pool:
            run = pool.submit(self.run, stop)
            try:
                yield
            finally:
                stop.set()
                with closing(self):
                    run.result()

    def close(self) -> None:
        """Snapshot what is in memory, and leave the group."""
        if self._closed:
            return
        self._closed = True
        for partition, shard in list(self._owned.shards.items()):
            with self._owned.guarding(partition):
                shard.checkpoint()
            if partition in self._owned.troubles:
                break  # the tails will do
        self._report()
        self._reader.close()

    def outboxes(self) -> list[Outbox]:
        """Return the outboxes of the partitions that this member owns."""
        return list(self._owned.leases.values())

    def projects(self) -> list[str]:
        """Return the projects whose home this member owns."""
        return sorted(set().union(*list(self._owned.projects.values())))

    def live(self) -> bool:
        """Say whether the loop is turning. It does so through outages too."""
        return time.monotonic() - self._stepped_at < _STALLED_S

    def ready(self) -> bool:
        """Say whether this member has joined the group, and the log and the store both work."""
        return self._joined and not self._trouble and not self._owned.troubles

    def has_joined(self) -> bool:
        """Say whether this member has ever joined the group, and taken a partition if given any."""
        return self._joined

    def _is_busy(self) -> bool:
        started = self._reader.started()
        return any(shard.is_busy() for n, shard in self._owned.shards.items() if n in started)

    def _read(self, wait_s: float) -> None:
        shards, room = self._owned.shards, self._max_batch
        deadline = time.monotonic() + _READ_S
        while room > 0:
            full = [partition for partition, shard in shards.items() if shard.backlog.is_full()]
            polled = self._reader.poll(min(room, _POLL_RECORDS), wait_s, full)
            for partition, records in polled.items():
                room -= len(records)
                if partition in self._reader.started():
                    with self._owned.guarding(partition):
                        shards[partition].accept(records)
            if sum(map(self._reader.lag, polled)) < _BACKLOG or time.monotonic() >= deadline:
                break
            wait_s = _READ_S / 4  # for the next fetch

    def _serve(self) -> int:
        count, shards = 0, self._owned.shards
        for shard in shards.values():
            shard.catch_up_rows(_PAUSE_S)
        for behind, turn_s in ((False, _FRESH_S), (True, _BEHIND_S)):
            busy = [n for n in sorted(self._reader.started()) if shards[n].is_busy()]
            for partition in busy:
                with self._owned.guarding(partition):
                    served = shards[partition].serve(behind, turn_s / len(busy), self._max_batch)
                    if served:
                        self._owned.troubles.pop(partition, None)
                        self._on_queued()
                    count += served
        for partition, shard in list(shards.items()):
            with self._owned.guarding(partition):
                shard.purge()
        if self._refresh_after_s:
            self._refresh_quiet()
        return count

    def _refresh_quiet(self) -> None:
        for partition, shard in list(self._owned.shards.items()):
            # Behind a backlog, a project only seems quiet.
            if self._reader.lag(partition) < _BACKLOG:
                with self._owned.guarding(partition):
                    if quiet := shard.take_quiet(self._refresh_after_s):
                        self._log.append(Refresh(project=name) for name in quiet)

    def _check(self) -> None:
        """Notice, even when no events come, a log that was replaced or a store that lost data."""
        self._checked_at = time.monotonic()
        identity = self._reader.identity()
        assigned = self._reader.assigned() or set()
        self._reader.bounds(assigned)
        self._unload()
        request = rebuild_request.asked(self._store)  # on standby, also a check of the store
        for partition in assigned:
            shard, lag = self._owned.shards.get(partition), self._reader.lag(partition)
            if shard is None:
                self.metrics.partition(partition, lag)
                continue
            shard.check_log(identity)
            lag += sum(map(len, shard.backlog.queues.values()))
            held = shard.tenants.holding.projects.values()
            self.metrics.partition(partition, lag, len(shard.tenants.running), held)
            with self._owned.guarding(partition):
                shard.lease.verify()
                if request:
                    shard.rebuild(*request)
                if not lag:
                    self._owned.troubles.pop(partition, None)
        self._report()
        if self._trouble:
            logger.info("working again")
        self._trouble = None

    def _unload(self) -> None:
        """Let go of idle projects, and then of the least recently used until the rest fit."""
        loaded = [
            (runner.hosted.used_at, runner.hosted.size, name, shard)
            for shard in self._owned.shards.values()
            for name, runner in shard.tenants.running.items()
        ]
        loaded.sort(key=lambda each: each[0])
        excess = sum(each[1] for each in loaded) - self._memory_bytes
        for used_at, size, name, shard in loaded:
            idle_s = time.monotonic() - used_at
            if idle_s < self._unload_after_s and (excess <= 0 or name == loaded[-1][2]):
                break
            if name not in shard.backlog.queues:
                del shard.tenants.running[name]  # the store has all of its state
                excess -= size

    def _report(self) -> None:
        self._reader.report({n: shard.lease.next_offset for n, shard in self._owned.shards.items()})

    def _wait_out(self, error: Exception) -> None:
        if self._trouble != str(error):
            logger.warning("waiting: %s", error)
        self._trouble = str(error)
        # What was polled may have been dropped, so each partition goes back to what it has read.
        for partition in self._reader.started():
            self._reader.pause(partition)
        time.sleep(_CHECK_S / 2)

    def _is_drained(self) -> bool:
        assigned = self._reader.assigned()
        for shard in self._owned.shards.values():
            shard.catch_up_rows(0)
        if assigned is None or assigned != self._reader.started() or self._is_busy():
            return False
        if not all(shard.is_purged() for shard in self._owned.shards.values()):
            return False
        self._reader.bounds(assigned)
        return not any(map(self._reader.lag, assigned))
