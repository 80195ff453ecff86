"""Alerts as CloudEvents 1.0 in structured mode, signed as Standard Webhooks are."""

import base64
from collections.abc import Sequence
from datetime import UTC, datetime
from urllib.parse import quote

import msgspec
from standardwebhooks import Webhook

from streamer.core.api.outputs import Alert
from streamer.sinks.feed import AlertFeed, FeedSettings
from streamer.sinks.post import rfc3339

MIN_KEY_BYTES = 24


class WebhookFeed(AlertFeed):
    """Posts one alert a request. A resend has the same id and body, and a new timestamp."""

    def __init__(self, name: str, settings: FeedSettings) -> None:
        self._signer = Webhook(_key_of(settings.secret or ""))
        super().__init__(name, settings)

    def _send(self, alerts: Sequence[Alert]) -> None:
        for alert in alerts:
            body, now = _cloud_event(alert), datetime.now(UTC)
            # A header takes only ASCII, and a dot separates the parts that are signed.
            message_id = quote(alert.id, safe=":").replace(".", "%2E")
            headers = {
                "content-type": "application/cloudevents+json; charset=utf-8",
                "webhook-id": message_id,
                "webhook-timestamp": str(int(now.timestamp())),
                "webhook-signature": self._signer.sign(message_id, now, body),
            }
            self._endpoint.post(body, headers)


def _cloud_event(alert: Alert) -> bytes:
    when = {} if alert.time is None else {"time": rfc3339(alert.time)}
    return msgspec.json.encode(
        {
            "specversion": "1.0",
            "id": alert.id,
            "source": f"/streamer/projects/{quote(alert.project, safe='')}",
            "type": f"streamer.alert.{alert.kind}.{alert.state}",
            **when,
            "datacontenttype": "application/json",
            "data": alert,
        }
    )


def _key_of(secret: str) -> bytes:
    """Decode strictly: the library skips what is not base64, which can leave a very short key."""
    text = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < MIN_KEY_BYTES:
        raise ValueError(
            f"a webhook needs a secret of at least {MIN_KEY_BYTES} bytes in base64; "
            'make one with: echo "whsec_$(openssl rand -base64 32)"'
        )
    return key
