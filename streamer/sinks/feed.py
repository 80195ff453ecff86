"""What the alert feeds share: their settings, and the choice of alerts."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from streamer.core.api.outputs import Alert, AlertKind
from streamer.sinks.base import DeliveryReceipt, OpenAlerts
from streamer.sinks.post import Endpoint
from streamer.store.base import Message

FeedType = Literal["webhook", "slack", "alertmanager"]

_decode = msgspec.json.Decoder(Alert).decode


class FeedSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One receiver of alerts. A filter that is left out lets everything through."""

    type: FeedType
    url: str
    secret: str | None = None  # signs a webhook
    token: str | None = None  # sent as a bearer token
    projects: Annotated[frozenset[str], Meta(min_length=1)] | None = None
    kinds: Annotated[frozenset[AlertKind], Meta(min_length=1)] | None = None

    def __repr__(self) -> str:
        return f"<{self.type} feed>"


class AlertFeed(ABC):
    """A sink that posts the alerts of some projects and kinds."""

    max_batches = 1

    def __init__(self, name: str, settings: FeedSettings) -> None:
        self.name = name
        self._settings = settings
        headers = {"authorization": f"Bearer {settings.token}"} if settings.token else {}
        self._endpoint = Endpoint(self._address(settings.url), headers)

    def maintain(self, open_alerts: OpenAlerts) -> None:  # noqa: B027  # most feeds have no upkeep
        pass

    def deliver(self, messages: Sequence[Message]) -> DeliveryReceipt:
        alerts = self._wanted(_decode(message.value) for message in messages if message.value)
        if alerts:
            self._send(alerts)
        return DeliveryReceipt(len(alerts))

    def close(self) -> None:
        self._endpoint.close()

    def _address(self, url: str) -> str:
        return url

    def _wanted(self, alerts: Iterable[Alert]) -> list[Alert]:
        projects, kinds = self._settings.projects, self._settings.kinds
        return [
            alert
            for alert in alerts
            if (projects is None or alert.project in projects)
            and (kinds is None or alert.kind in kinds)
        ]

    @abstractmethod
    def _send(self, alerts: Sequence[Alert]) -> None:
        """Post the alerts, in order."""
