"""Call a running service over HTTP."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
import msgspec

from streamer.core.api.outputs import Alert
from streamer.web.replies import Listing, Problem
from streamer.web.settings import is_loopback
from streamer.web.tokens import is_token

_TIMEOUT = httpx.Timeout(60.0, connect=5.0)
_RECONNECT_S = 1.0


class ApiError(Exception):
    """The service refused. The message says why, and holds no secret."""


class Unreachable(ApiError):
    """The service did not answer, or cannot for now."""


class Connection:
    """A connection to the API. Query parameters that are None are left out."""

    def __init__(self, url: str, token: str | None = None) -> None:
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL:
            raise ApiError("--url must look like http://HOST:PORT") from None
        if token and not is_token(token):
            raise ApiError("the token holds a space or a character that no token has")
        self._place = address.netloc.decode()
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=_TIMEOUT,
            trust_env=not is_loopback(address.host),  # a proxy cannot reach this machine
        )

    def close(self) -> None:
        """Release the connection."""
        self._http.close()

    @contextmanager
    def open(
        self, method: str, path: str, body: object = None, **query: Any
    ) -> Iterator[httpx.Response]:
        """Yield a successful response whose body has not been read."""
        try:
            with self._http.stream(
                method,
                f"v1/{path}",
                params={name: value for name, value in query.items() if value is not None},
                content=None if body is None else msgspec.json.encode(body),
                headers={"Content-Type": "application/json"},
            ) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx.TransportError as error:
            raise Unreachable(
                f"no answer from {self._place} ({error}); start `streamer run`, or give --url"
            ) from None

    def call(self, method: str, path: str, kind: Any, body: object = None, /, **query: Any) -> Any:
        """Return the answer as the given type."""
        with self.open(method, path, body, **query) as response:
            try:
                return msgspec.json.decode(response.read(), type=kind)
            except (msgspec.DecodeError, UnicodeDecodeError):
                raise ApiError(f"{self._place} did not answer as streamer does") from None

    def rows(self, path: str, kind: Any, limit: int | None, **query: Any) -> list[Any]:
        """Return up to `limit` rows of a paged list whose pages are of the given type."""
        return self.listing(path, kind, limit, **query).rows

    def listing(self, path: str, kind: Any, limit: int | None, **query: Any) -> Listing[Any]:
        """Return those rows as one page, with the total if the list has one."""
        rows: list[Any] = []
        after, total = None, 0
        while size := 1_000 if limit is None else min(1_000, limit - len(rows)):
            page = self.call("GET", path, kind, after=after, limit=size, **query)
            rows += page.rows
            after, total = page.next, getattr(page, "total", 0)
            if after is None:
                break
        return Listing(rows, after, None, total)

    def follow(self, project: str, after: str | None) -> Iterator[Alert | Unreachable]:
        """Yield alerts for ever, resuming where the stream broke. Each outage is yielded once."""
        connected = True
        while True:
            try:
                with self.open("GET", "alerts/stream", project=project, after=after) as response:
                    connected = True
                    for frame in _frames(response):
                        if "data" in frame:
                            yield msgspec.json.decode(frame["data"], type=Alert)
                        after = frame.get("id", after)
            except Unreachable as outage:
                if connected:
                    yield outage
                connected = False
            time.sleep(_RECONNECT_S)

    def _refusal(self, response: httpx.Response) -> ApiError:
        status = response.status_code
        try:
            message = msgspec.json.decode(response.read(), type=Problem).error
        except (msgspec.DecodeError, UnicodeDecodeError):
            message = f"{self._place} answered {status} {response.reason_phrase}"
        if status == 401:
            message = "the token is missing or wrong; set STREAMER_TOKEN, or give --token"
        return Unreachable(message) if status >= 500 else ApiError(message)


def _frames(response: httpx.Response) -> Iterator[dict[str, str]]:
    # httpx's iter_lines also breaks at Unicode separators, which a worker's name may hold.
    rest = ""
    for chunk in response.iter_text():
        *frames, rest = (rest + chunk).split("\n\n")
        for frame in frames:
            yield dict(line.partition(": ")[::2] for line in frame.split("\n"))
