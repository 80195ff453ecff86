"""Drain the outbox into the sinks, each on its own thread, so that one stalls no other."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from threading import Event, Thread

from streamer.core.api.outputs import Alert
from streamer.runtime.delivery import IDLE_S, DeliveryLoop, Outboxes
from streamer.runtime.metrics import Metrics
from streamer.sinks.base import Sink
from streamer.store.base import Store, StoreError


class Relay:
    """Delivers what the owned partitions have queued, at least once and in order."""

    def __init__(self, sinks: Sequence[Sink], store: Store, metrics: Metrics) -> None:
        self.destinations = [sink.name for sink in sinks]
        self._loops = [DeliveryLoop(sink, store, metrics) for sink in sinks]
        self._store = store
        self._metrics = metrics
        self._stopping = Event()
        self._threads: list[Thread] = []

    def start(self, outboxes: Outboxes, projects: Callable[[], Sequence[str]]) -> None:
        """Begin. The arguments give the partitions and projects that this process owns now."""

        def open_alerts() -> Iterator[Alert]:
            for project in projects():
                yield from self._store.open_alerts(project)

        self._threads = [
            Thread(target=loop.run, args=(outboxes, open_alerts), name=f"relay-{name}")
            for name, loop in zip(self.destinations, self._loops, strict=True)
        ]
        if self._loops:
            self._threads.append(Thread(target=self._gauge, args=(outboxes,), name="relay"))
        for thread in self._threads:
            thread.daemon = True  # a hung receiver must not keep the process alive
            thread.start()

    def wake(self) -> None:
        """Say that something was queued. A sink that is backing off is not hurried."""
        for loop in self._loops:
            loop.wake()

    def stop(self, timeout_s: float = 5.0) -> None:
        """Deliver what can be in the time given. The rest stays in the store."""
        deadline = time.monotonic() + timeout_s
        self._stopping.set()
        for loop in self._loops:
            loop.finish(deadline)
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def _gauge(self, outboxes: Outboxes) -> None:
        """Report depths from here, since they matter most while a loop is stuck."""
        while not self._stopping.wait(IDLE_S):
            for outbox in outboxes():
                with suppress(StoreError):
                    depth = outbox.depth()
                    for name in self.destinations:
                        self._metrics.outbox(outbox.partition, name, depth.get(name, 0))
