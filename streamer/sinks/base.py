"""What the relay needs from a destination."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from msgspec import Struct

from streamer.core.api.outputs import Alert
from streamer.store.base import Message

OpenAlerts = Callable[[], Iterable[Alert]]


class Unavailable(Exception):
    """The destination may take the messages later. The reason holds no secret."""

    def __init__(self, reason: str, retry_after_s: float = 0.0) -> None:
        super().__init__(reason)
        self.retry_after_s = retry_after_s


class Misdirected(Unavailable):
    """The address or its credentials are wrong, so skipping this alert would skip them all."""


class Refused(Exception):
    """The receiver will never take these alerts. The reason holds no secret."""


class DeliveryReceipt(Struct, frozen=True):
    """What became of a delivery's messages. Those that a filter left out are in neither count."""

    sent: int
    dropped: int = 0


class Sink(Protocol):
    """A destination. One thread uses it, so any call may block."""

    name: str  # names its queue in the store, and is shown in logs and metrics
    max_batches: int  # in one delivery

    def maintain(self, open_alerts: OpenAlerts) -> None:
        """Do what is due whether or not messages wait. Called at least once a second when idle."""

    def deliver(self, messages: Sequence[Message]) -> DeliveryReceipt:
        """Return once the destination has the messages, or raise Unavailable or Refused."""

    def close(self) -> None:
        """Release connections."""
