"""Which partitions this process owns, and what happens when one of them fails."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from streamer.log.base import Log, LogError, LogReader
from streamer.runtime.messages import Destinations
from streamer.runtime.metrics import Metrics
from streamer.runtime.shard import Shard
from streamer.store.base import Fenced, Lease, Store, StoreError

# Long enough for a member that was frozen to hear that its partitions have moved.
_RETRY_S = 1.0

logger = logging.getLogger(__name__)


class Ownership:
    """Keeps a shard for each partition that the reader is assigned."""

    def __init__(
        self,
        log: Log,
        reader: LogReader,
        store: Store,
        destinations: Destinations,
        metrics: Metrics,
        accept_gap: bool,
    ) -> None:
        self.shards: dict[int, Shard] = {}
        # These outlast a failed shard: emptying its outbox may be what a full store needs.
        self.leases: dict[int, Lease] = {}
        self.projects: dict[int, set[str]] = {}
        self.troubles: dict[int, str] = {}
        self._log = log
        self._reader = reader
        self._store = store
        self._destinations = destinations
        self._metrics = metrics
        self._accept_gap = accept_gap
        self._retry_at: dict[int, float] = {}

    def follow(self, assigned: set[int]) -> None:
        """Let go of partitions that have left, and start those that are not being read."""
        for partition in (self.leases.keys() | self.troubles.keys()) - assigned:
            self.release(partition)
        for partition in sorted(assigned - self._reader.started()):
            if time.monotonic() >= self._retry_at.get(partition, 0):
                with self.guarding(partition):
                    self._start(partition)
                if partition not in self.shards:
                    return  # in an outage, each would wait out its own time-out

    def release(self, partition: int) -> None:
        """Forget a partition."""
        for held in (self.shards, self.leases, self.troubles, self._retry_at):
            held.pop(partition, None)
        for name in self.projects.pop(partition, ()):
            self._metrics.drop_project(name)
        self._metrics.drop_partition(partition)
        logger.info("released partition %d", partition)

    @contextmanager
    def guarding(self, partition: int) -> Iterator[None]:
        """Turn a failure of the log or the store into a fresh start for the partition."""
        try:
            yield
        except (LogError, StoreError) as error:
            # A failed commit may have landed, so memory cannot be trusted.
            if self.shards.pop(partition, None):
                self._metrics.commit_failed()
            self._reader.pause(partition)
            self._retry_at[partition] = time.monotonic() + _RETRY_S
            if self.troubles.get(partition) != str(error):
                logger.warning("partition %d will start again: %s", partition, error)
            self.troubles[partition] = str(error)
        except BaseException:
            self.shards.pop(partition, None)
            raise

    def _start(self, partition: int) -> None:
        if shard := self.shards.get(partition):
            try:
                shard.lease.verify()  # nobody else had it during the rebalance
            except Fenced:
                shard = None
        if shard is None:
            lease = self._store.take(partition)
            shard = Shard(
                lease, self._store, self._log, self._reader, self._destinations, self._metrics
            )
            for name in self.projects.get(partition, set()) - shard.projects:
                self._metrics.drop_project(name)
            self.shards[partition], self.leases[partition] = shard, lease
            self.projects[partition] = shard.projects
            for summary in filter(None, map(self._store.summary, shard.projects)):
                self._metrics.project(summary)
            if partition not in self.troubles:
                logger.info("took partition %d at offset %d", partition, lease.next_offset)
        shard.start(self._accept_gap)
