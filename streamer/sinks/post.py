"""Post to an address that is a secret. Nothing raised or logged here holds any part of it."""

import logging
import time
from collections.abc import Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from streamer.sinks.base import Misdirected, Refused, Unavailable

TIMEOUT_S = 10.0

_TRY_LATER = {408, 425, 429}
_WRONG_ADDRESS = {401, 403, 404, 405, 407, 410}

# httpx logs each URL, and httpcore each host and reply header. Other users of them keep their logs.
_posting = ContextVar("posting", default=False)
for _name in (
    "httpx",
    "httpcore.connection",
    "httpcore.http11",
    "httpcore.proxy",
    "httpcore.socks",
):
    logging.getLogger(_name).addFilter(lambda _: not _posting.get())


class Endpoint:
    """One receiver's address, with the headers that every request to it carries."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url = url
        self._client = httpx.Client(timeout=TIMEOUT_S, headers={"user-agent": "streamer"})
        self._client.headers.update(headers)

    def post(self, body: bytes, headers: Mapping[str, str] | None = None) -> float | None:
        """Return once the receiver has accepted the body, or raise Unavailable or Refused.

        The result is the time on the receiver's clock, to the second below, if it gives one.
        """
        sent = {"content-type": "application/json", **(headers or {})}
        posting = _posting.set(True)
        try:
            # The reply's body is never read: it may be endless, and error pages quote the URL.
            with self._client.stream("POST", self._url, content=body, headers=sent) as reply:
                _check(reply)
                return _epoch_of(reply.headers.get("date", ""))
        except httpx.HTTPError as error:
            raise Unavailable(_cause(error)) from None
        finally:
            _posting.reset(posting)

    def close(self) -> None:
        self._client.close()


def rfc3339(epoch_s: float) -> str:
    """Spell a time as CloudEvents and Alertmanager want it."""
    return datetime.fromtimestamp(epoch_s, UTC).isoformat().replace("+00:00", "Z")


def _check(reply: httpx.Response) -> None:
    if reply.is_success:
        return
    status = reply.status_code
    reason = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
    if status in _WRONG_ADDRESS or reply.is_redirect:
        raise Misdirected(reason, _retry_after_s(reply))
    if reply.is_client_error and status not in _TRY_LATER:
        raise Refused(reason)
    raise Unavailable(reason, _retry_after_s(reply))


def _retry_after_s(reply: httpx.Response) -> float:
    """Read Retry-After, as seconds or as a date; 0 if it is absent or neither."""
    value: str = reply.headers.get("retry-after", "")
    try:
        return float(value)
    except ValueError:
        date = _epoch_of(value)
    return 0.0 if date is None else date - time.time()


def _epoch_of(http_date: str) -> float | None:
    try:
        date = parsedate_to_datetime(http_date)
    except (ValueError, OverflowError):
        return None
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()


def _cause(error: BaseException) -> str:
    """Name the kinds of failure, outermost and innermost. Their messages may quote the address."""
    root = error
    while inner := root.__cause__ or root.__context__:
        root = inner
    return " from ".join(dict.fromkeys(type(each).__name__ for each in (error, root)))
