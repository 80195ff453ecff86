"""Alerts to Prometheus Alertmanager, which forgets those that are not sent again."""

import logging
import time
from collections.abc import Sequence
from typing import Any

import httpx
import msgspec

from streamer.core.api.outputs import Alert
from streamer.sinks.base import OpenAlerts, Refused
from streamer.sinks.feed import AlertFeed
from streamer.sinks.post import rfc3339

RESEND_S = 30.0
LIFETIME_S = 600.0  # outlasts a restart or a rebalance
API_PATH = "/api/v2/alerts"
_BACKDATED_S = 2.0  # more than a Date header leaves out

logger = logging.getLogger(__name__)


class AlertmanagerFeed(AlertFeed):
    """Keeps the store's open alerts firing, and ends each when it resolves."""

    max_batches = 64
    _resend_at = 0.0

    def maintain(self, open_alerts: OpenAlerts) -> None:
        if time.monotonic() < self._resend_at:
            return
        alerts = self._wanted(open_alerts())
        for start in range(0, len(alerts), self.max_batches):
            try:
                self._send(alerts[start : start + self.max_batches])
            except Refused as refusal:
                # Alertmanager keeps the valid ones, and each refusal was kept when first sent.
                logger.warning("%s refused open alerts: %s", self.name, refusal)
        if alerts:  # else look again soon: partitions arrive some time after a start
            self._resend_at = time.monotonic() + RESEND_S
        else:
            self._resend_at = time.monotonic() + RESEND_S / 10

    def _address(self, url: str) -> str:
        base = httpx.URL(url)
        return str(base.copy_with(path=base.path.rstrip("/").removesuffix(API_PATH) + API_PATH))

    def _send(self, alerts: Sequence[Alert]) -> None:
        # Alertmanager ignores an end that is not yet past by its own clock.
        now = time.time() - _BACKDATED_S
        theirs = self._post(alerts, now)
        ended = [alert for alert in alerts if alert.state == "resolved"]
        if ended and theirs is not None and theirs < now:
            self._post(ended, theirs)

    def _post(self, alerts: Sequence[Alert], now: float) -> float | None:
        return self._endpoint.post(msgspec.json.encode([_postable(each, now) for each in alerts]))


def _postable(alert: Alert, now: float) -> dict[str, Any]:
    """Labels are the identity. With the id among them, an ending never ends a later alert."""
    labels = {
        "alertname": f"streamer_{alert.kind}",
        "alert_id": alert.resolves or alert.id,
        "kind": alert.kind,
        "project": alert.project,
        "worker": alert.worker,
        "view": alert.view,
        "item": alert.item,
        "bloc": alert.evidence.get("bloc"),
    }
    return {
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": {
            "summary": alert.reason,
            "evidence": msgspec.json.encode(alert.evidence).decode(),
        },
        "startsAt": rfc3339(now),  # Alertmanager keeps the earliest
        "endsAt": rfc3339(now + LIFETIME_S if alert.state == "firing" else now),
    }
