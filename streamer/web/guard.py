"""Keep other sites that are open in the same browser from reading or acting."""

from collections.abc import Sequence

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streamer.web.settings import is_loopback

_CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; img-src 'self'"
)
_RESPONSE_HEADERS = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Refuse requests made on another site's behalf, and mark every response as private."""

    def __init__(self, app: ASGIApp, has_tokens: bool, image_hosts: Sequence[str] = ()) -> None:
        self._app = app
        self._has_tokens = has_tokens
        hosts = "".join(f" http://{host} https://{host}" for host in image_hosts)
        media = f"{hosts}; media-src 'self'{hosts}"
        self._headers = _RESPONSE_HEADERS | {"Content-Security-Policy": _CONTENT_POLICY + media}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        reason = self._refusal(scope)
        app = JSONResponse({"error": reason}, 403) if reason else self._app
        await app(scope, receive, send_marked)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        # A site can point its own name at 127.0.0.1, and then counts as the same origin. It
        # holds no token, so the name only matters while there are none.
        if not (self._has_tokens or scope["path"].startswith("/health/") or _is_local(headers)):
            return "without tokens, streamer answers only as localhost or 127.0.0.1"
        if _is_foreign(headers) and not _is_link(scope["method"], headers):
            return "requests from other sites are refused"
        return None


def _is_local(headers: Headers) -> bool:
    host = headers.get("host", "")
    return is_loopback(host[1:].partition("]")[0] if host[:1] == "[" else host.partition(":")[0])


def _is_foreign(headers: Headers) -> bool:
    # Sec-Fetch-Site stays right behind a proxy that rewrites Host, but plain HTTP may lack it.
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _is_link(method: str, headers: Headers) -> bool:
    """A link followed from elsewhere, such as a chat message, shows the other site nothing."""
    return method == "GET" and headers.get("sec-fetch-dest") == "document"
