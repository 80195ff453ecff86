"""Build the alert feeds from a TOML file and from flags. No error quotes a URL or a secret."""

import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx
import msgspec

from streamer.core.api.outputs import AlertKind
from streamer.sinks.alertmanager import AlertmanagerFeed
from streamer.sinks.base import Sink
from streamer.sinks.feed import FeedSettings, FeedType
from streamer.sinks.slack import SlackFeed
from streamer.sinks.webhook import WebhookFeed
from streamer.store.base import OUTPUT_TOPICS

MAX_FEEDS = 100  # each has a thread and a queue

_FEEDS: dict[FeedType, Callable[[str, FeedSettings], Sink]] = {
    "webhook": WebhookFeed,
    "slack": SlackFeed,
    "alertmanager": AlertmanagerFeed,
}
_CHOICES = {
    "type": f"type must be one of {', '.join(_FEEDS)}",
    "kinds": f"kinds must be among {', '.join(AlertKind)}",
}


def load_feeds(
    file: Path | None = None,
    *,
    webhook: str | None = None,
    webhook_secret: str | None = None,
    slack: str | None = None,
    alertmanager: str | None = None,
) -> list[Sink]:
    """Return the file's feeds and one for each URL given, or raise ValueError with the cause."""
    tables = _read(file) if file else {}
    if webhook_secret and not webhook:
        raise ValueError("--webhook-secret needs --webhook")
    for name, url in {"webhook": webhook, "slack": slack, "alertmanager": alertmanager}.items():
        if not url:
            continue
        if name in tables:
            raise ValueError(f"{file} has a feed named {name}, and so has --{name}; rename it")
        secret = {"secret": webhook_secret} if name == "webhook" else {}
        tables[name] = {"type": name, "url": url, **secret}
    if len(tables) > MAX_FEEDS:
        raise ValueError(f"there are {len(tables)} feeds; the limit is {MAX_FEEDS}")
    return [_feed(name, table) for name, table in tables.items()]


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ValueError(f"cannot read {file}: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"{file} is not TOML: {error}") from None


def _feed(name: str, table: object) -> Sink:
    if name == OUTPUT_TOPICS or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ValueError("a feed's name is up to 64 letters, digits, - and _, and is not kafka")
    if not isinstance(table, dict):
        raise ValueError(f"feed {name}: put each feed's settings under a [name] line")
    try:
        fields = {key: _expanded(value) for key, value in table.items()}
        settings = msgspec.convert(fields, FeedSettings)
        _check(settings)
        return _FEEDS[settings.type](name, settings)
    except ValueError as error:
        cause = str(error).replace("$.", "")
        if cause.startswith("Invalid enum value"):  # it quotes the value, and gives no choices
            cause = _CHOICES["type" if cause.endswith("`type`") else "kinds"]
        raise ValueError(f"feed {name}: {cause}") from None


def _expanded(value: object) -> object:
    """Replace "env:NAME" with that variable, so that the file need hold no secret."""
    if not isinstance(value, str):
        return value
    if found := re.fullmatch(r"env:(\w+)", value):
        value = os.environ.get(found[1], "")
        if not value:
            raise ValueError(f"the variable {found[1]} is not set")
    return value.strip()  # a mounted secret often ends with a line break


def _check(settings: FeedSettings) -> None:
    try:
        url = httpx.URL(settings.url)
        host = url.raw_host.decode().encode("idna")  # as the resolver will
        usable = url.scheme in ("http", "https") and host and (url.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable:
        raise ValueError("url must be an http:// or https:// address")
    if settings.secret is not None and settings.type != "webhook":
        raise ValueError("only a webhook takes a secret")
    if settings.token is not None and not re.fullmatch(r"[!-~]+", settings.token):
        raise ValueError("token must be ASCII with no spaces")
