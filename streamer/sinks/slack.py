"""Alerts as messages to a Slack incoming webhook."""

import html
import time
from collections.abc import Sequence
from typing import Any

import msgspec

from streamer.core.api.outputs import Alert
from streamer.sinks.feed import AlertFeed

GAP_S = 1.0  # Slack takes about one message a second
MAX_TEXT_CHARS = 3_000  # of one block


class SlackFeed(AlertFeed):
    """Posts the alerts that are waiting as one message, so a wave of bans is not a flood."""

    max_batches = 10
    _next_at = 0.0

    def _send(self, alerts: Sequence[Alert]) -> None:
        time.sleep(max(0.0, self._next_at - time.monotonic()))
        try:
            self._endpoint.post(msgspec.json.encode(_message(alerts)))
        finally:
            self._next_at = time.monotonic() + GAP_S


def _message(alerts: Sequence[Alert]) -> dict[str, Any]:
    """Put users' text in plain_text blocks, where Slack makes no mention, link or emphasis."""
    texts = [_text(alert) for alert in alerts]
    more = f" (and {len(texts) - 1} more)" if len(texts) > 1 else ""
    return {
        "text": texts[0] + more,  # for notifications
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
            for text in texts
        ],
    }


def _text(alert: Alert) -> str:
    state = "Resolved" if alert.state == "resolved" else "Alert"
    who = "" if alert.worker is None else f", worker {alert.worker}"
    line = f"{state}: {alert.kind} in {alert.project}{who}. {alert.reason}"
    # A line break in a name could pass for a second alert.
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    text = html.escape(line, quote=False)
    if len(text) <= MAX_TEXT_CHARS:
        return text
    head = text[: MAX_TEXT_CHARS - 1]
    return (head[: head.rfind("&")] if head.rfind("&") > head.rfind(";") else head) + "…"
