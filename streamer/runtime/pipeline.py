"""The consumer loop: from the log, through each partition's shard, into the store."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from streamer.core.api.events import Refresh
from streamer.log.base import Log, LogError, Record
from streamer.runtime.messages import Destinations
from streamer.runtime.metrics import Metrics
from streamer.runtime.ownership import Ownership
from streamer.runtime.settings import MAX_BATCH, REFRESH_AFTER_S, UNLOAD_AFTER_S
from streamer.store.base import Outbox, Store, StoreError

_MIN_BATCH = 1_000
_MAX_BATCH_BYTES = 64 << 20
_BATCH_S = 3.0  # under a backlog, batches grow until the engine takes this long over one
_PACE_S = 0.02  # a trickle of events shares commits, rather than paying for one each
_WAIT_S = 0.1
_JOIN_WAIT_S = 1.0  # the Kafka client repeats a join that ends between two polls
_CHECK_S = 1.0
_STALLED_S = 300.0

logger = logging.getLogger(__name__)


class Pipeline:
    """One member of the consumer group.

    It outlasts outages of the log and the store. It raises LogMismatch or UnusableStore when going
    on would give wrong results. One thread drives it; any may call `outboxes`, `projects`,
    `live` and `ready`.
    """

    def __init__(
        self,
        log: Log,
        store: Store,
        *,
        destinations: Destinations | None = None,
        metrics: Metrics | None = None,
        refresh_after_s: float = REFRESH_AFTER_S,
        unload_after_s: float = UNLOAD_AFTER_S,
        max_batch: int = MAX_BATCH,
        accept_gap: bool = False,
        on_queued: Callable[[], object] = lambda: None,
    ) -> None:
        self.metrics = metrics or Metrics()
        self._log = log
        self._store = store
        self._reader = log.reader()
        self._owned = Ownership(self._reader, store, destinations or {}, self.metrics, accept_gap)
        self._refresh_after_s = refresh_after_s
        self._unload_after_s = unload_after_s
        self._max_batch = max_batch
        self._on_queued = on_queued
        self._batch = min(max_batch, 10 * _MIN_BATCH)
        self._stepped_at = time.monotonic()
        self._checked_at = 0.0
        self._joined = False
        self._closed = False
        self._trouble: str | None = None
        self.metrics.follow_ready(self.ready)

    def step(self, wait_s: float = _WAIT_S) -> int:
        """Read, apply and commit one batch, and return how many records it had."""
        self._stepped_at = time.monotonic()
        try:
            if self._trouble:
                self._check()
            if (assigned := self._reader.assigned()) is not None:
                self._owned.follow(assigned)
                self._joined = True
            batch = self._gather(_JOIN_WAIT_S if assigned is None else wait_s)
            if time.monotonic() - self._checked_at >= _CHECK_S:
                self._check()
        except (LogError, StoreError) as error:
            self._stumble(error)
            return 0
        return self._process(batch)

    def drain(self) -> None:
        """Step until this member's partitions hold nothing more."""
        while self.step(0.01) or not self._is_drained():
            pass

    def run(self, stop: threading.Event) -> None:
        """Step until told to stop."""
        while not stop.is_set():
            self.step()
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

    def _gather(self, wait_s: float) -> dict[int, list[Record]]:
        batch: dict[int, list[Record]] = {}
        room, size = self._batch, 0
        while room > 0 and size < _MAX_BATCH_BYTES and (polled := self._reader.poll(room, wait_s)):
            for partition, records in polled.items():
                batch.setdefault(partition, []).extend(records)
                room -= len(records)
                size += sum(len(record.value or b"") for record in records)
            if sum(map(self._reader.lag, batch)) < _MIN_BATCH:
                break
        return batch

    def _process(self, batch: dict[int, list[Record]]) -> int:
        engine_s, count = 0.0, 0
        # Small ones first, so that a flood elsewhere delays them least.
        for partition in sorted(batch, key=lambda partition: len(batch[partition])):
            if partition in self._reader.started():
                with self._owned.guarding(partition):
                    engine_s += self._owned.shards[partition].process(batch[partition])
                    self._owned.troubles.pop(partition, None)
                    count += len(batch[partition])
                self._on_queued()
        if count >= _MIN_BATCH:
            # Writing is left out: it follows the workers, so a smaller batch would save little.
            fitting = int(count * _BATCH_S / max(engine_s, 1e-3))
            self._batch = min(self._max_batch, max(_MIN_BATCH, fitting))
        if self._refresh_after_s:
            self._refresh_quiet()
        return count

    def _refresh_quiet(self) -> None:
        for partition, shard in list(self._owned.shards.items()):
            # Behind a backlog, a project only seems quiet.
            if self._reader.lag(partition) < _MIN_BATCH:
                with self._owned.guarding(partition):
                    if quiet := shard.take_quiet(self._refresh_after_s):
                        self._log.append(Refresh(project=name) for name in quiet)

    def _check(self) -> None:
        """Notice, even when no events come, a log that was replaced or a store that lost data."""
        self._checked_at = time.monotonic()
        identity = self._reader.identity()
        assigned = self._reader.assigned() or set()
        self._reader.bounds(assigned)
        for partition in assigned:
            shard, lag = self._owned.shards.get(partition), self._reader.lag(partition)
            if shard is None:
                self.metrics.partition(partition, lag)
                continue
            shard.check_log(identity)
            shard.tenants.unload(self._unload_after_s)
            in_memory, resting = len(shard.tenants.hosted), shard.tenants.resting()
            self.metrics.partition(partition, lag, in_memory, resting)
            with self._owned.guarding(partition):
                shard.lease.verify()
                if not lag:
                    self._owned.troubles.pop(partition, None)
        self._report()
        if not assigned:
            self._store.position(0)  # a member on standby still serves readers
        if self._trouble:
            logger.info("working again")
        self._trouble = None

    def _report(self) -> None:
        self._reader.report({n: shard.lease.next_offset for n, shard in self._owned.shards.items()})

    def _stumble(self, error: Exception) -> None:
        if self._trouble != str(error):
            logger.warning("waiting: %s", error)
        self._trouble = str(error)
        # What was polled is dropped, so each partition goes back to its stored position.
        for partition in self._reader.started():
            self._reader.pause(partition)
        time.sleep(_CHECK_S / 2)

    def _is_drained(self) -> bool:
        assigned = self._reader.assigned()
        if assigned is None or assigned != self._reader.started():
            return False
        self._reader.bounds(assigned)
        return not any(map(self._reader.lag, assigned))
