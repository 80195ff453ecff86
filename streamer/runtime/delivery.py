"""Carry one destination's messages from the outbox, and retry until they arrive."""

import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from threading import Event

import msgspec

from streamer.core.api.outputs import Alert
from streamer.runtime.metrics import Metrics
from streamer.sinks.base import Misdirected, OpenAlerts, Refused, Sink, Unavailable
from streamer.store.base import (
    Fenced,
    Message,
    Outbox,
    OutboxBatch,
    Refusal,
    Store,
    StoreError,
    Topic,
)

IDLE_S = 1.0
FIRST_PAUSE_S = 0.5
MAX_PAUSE_S = 60.0
MAX_RETRY_AFTER_S = 3_600.0

Outboxes = Callable[[], Sequence[Outbox]]

logger = logging.getLogger(__name__)


def pause_s(failures: int, retry_after_s: float) -> float:
    """Return the wait after so many failures in a row: doubling, jittered, never under the ask."""
    backoff = min(FIRST_PAUSE_S * 2.0 ** min(failures - 1, 32), MAX_PAUSE_S)
    asked = min(retry_after_s, MAX_RETRY_AFTER_S) if retry_after_s > 0 else 0.0
    return max(backoff * random.uniform(0.75, 1), asked)


class DeliveryLoop:
    """One sink's loop. A message leaves the outbox only when delivered, or kept as refused."""

    def __init__(self, sink: Sink, store: Store, metrics: Metrics) -> None:
        self._sink = sink
        self._store = store
        self._metrics = metrics
        self._woken = Event()
        self._finishing = Event()
        self._deadline = math.inf
        self._failures = 0  # in a row
        self._misdirected = False
        # By partition, the acknowledgement that a failing store must take before more is sent.
        self._unacknowledged: dict[int, Callable[[], None]] = {}

    def wake(self) -> None:
        self._woken.set()

    def finish(self, deadline: float) -> None:
        """End the loop once nothing waits, a delivery fails, or the monotonic deadline passes."""
        self._deadline = deadline
        self._finishing.set()
        self._woken.set()

    def run(self, outboxes: Outboxes, open_alerts: OpenAlerts) -> None:
        with closing(self._sink):
            while time.monotonic() < self._deadline:
                self._woken.clear()
                last_round = self._finishing.is_set()
                try:
                    busy = self._round(outboxes(), open_alerts)
                except Exception as error:
                    if self._finishing.wait(self._failed(error)):
                        return
                    continue
                if self._failures:
                    logger.info("%s takes deliveries again", self._sink.name)
                    self._failures, self._misdirected = 0, False
                if not busy:
                    if last_round:
                        return
                    self._woken.wait(IDLE_S)

    def _round(self, outboxes: Sequence[Outbox], open_alerts: OpenAlerts) -> bool:
        """Make one delivery from each partition, and say whether more may be waiting."""
        busy = False
        # The consumer reports a failing store, and other partitions may be well.
        for partition in list(self._unacknowledged):
            with suppress(StoreError):
                self._acknowledge(partition)
        for outbox in outboxes:
            if outbox.partition in self._unacknowledged:
                continue
            with suppress(StoreError):
                batches = outbox.pending(self._sink.name, self._sink.max_batches)
                if batches:
                    self._deliver(outbox, batches)
                busy |= len(batches) == self._sink.max_batches
        with suppress(StoreError):
            self._sink.maintain(open_alerts)
        return busy

    def _deliver(self, outbox: Outbox, batches: Sequence[OutboxBatch]) -> None:
        name, cursor = self._sink.name, batches[-1].cursor
        messages = [message for batch in batches for message in batch.messages]
        try:
            receipt = self._sink.deliver(messages)
        except Misdirected as error:
            if not self._misdirected:
                reason = f"{error}; held, and retried until the feed's URL and secret are right"
                first = next(message for message in messages if message.value)  # or it was erased
                outbox.refuse(cursor - len(messages), self._refusal(first, reason))
                self._misdirected = True
            raise
        except Refused as error:
            if len(batches) > 1:  # find the one that it objects to
                for batch in batches:
                    self._deliver(outbox, [batch])
                return
            logger.warning("%s refused an alert: %s", name, error)
            self._metrics.delivery_dropped(name, 1)
            settle = partial(outbox.refuse, cursor, self._refusal(messages[0], str(error)))
        else:
            self._metrics.delivered(name, receipt.sent)
            self._metrics.delivery_dropped(name, receipt.dropped)
            settle = partial(outbox.acknowledge, name, cursor)
        self._unacknowledged[outbox.partition] = partial(self._settle, settle, messages)
        self._acknowledge(outbox.partition)

    def _acknowledge(self, partition: int) -> None:
        self._unacknowledged[partition]()
        del self._unacknowledged[partition]

    def _settle(self, settle: Callable[[], None], sent: Sequence[Message]) -> None:
        try:
            settle()
        except Fenced:
            # The next owner may have published newer values, which this delivery overwrote.
            if current := current_messages(self._store, sent):
                self._sink.deliver(current)

    def _refusal(self, message: Message, reason: str) -> Refusal:
        alert = msgspec.json.decode(message.value or b"", type=Alert)
        return Refusal(destination=self._sink.name, reason=reason, time=time.time(), alert=alert)

    def _failed(self, error: Exception) -> float:
        """Report a failure, and return how long to wait."""
        self._failures += 1
        self._metrics.delivery_failed(self._sink.name)
        if isinstance(error, Unavailable):
            cause, wait_s = str(error), pause_s(self._failures, error.retry_after_s)
        else:  # only its kind: an unforeseen error's text may quote a secret
            cause, wait_s = f"unexpected {type(error).__name__}", pause_s(self._failures, 0)
        logger.warning(
            "cannot deliver to %s (%s); next try in %.1f s", self._sink.name, cause, wait_s
        )
        return wait_s


def current_messages(store: Store, sent: Sequence[Message]) -> list[Message]:
    """Return the store's present value, or a tombstone, for each item and worker in `sent`."""
    readers: dict[Topic, Callable[..., object]] = {
        Topic.CONSENSUS: store.item,
        Topic.WORKERS: store.worker,
    }
    keys = dict.fromkeys((m.topic, m.key) for m in sent if m.key and m.topic in readers)
    current = []
    for topic, key in keys:
        row = readers[topic](*msgspec.json.decode(key))
        current.append(Message(topic, key, None if row is None else msgspec.json.encode(row)))
    return current
