"""Who is calling: a bearer token, or the session that the page gets in exchange for one."""

import hmac
import secrets
import time
import zlib
from collections.abc import Iterator
from typing import Annotated, Any, cast

from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from streamer.web.settings import Role

COOKIE = "streamer_session"
KEY_HEADER = "X-Streamer-Key"
SESSION_S = 12 * 3600

_AT_ONCE_S = 0.001  # the shortest time for which a store keeps a claim
_MAX_COOKIES = 8

_bearer = HTTPBearer(
    scheme_name="token",
    description="The send, read or admin token. A service that has no tokens asks for none.",
    auto_error=False,
)
router = APIRouter(include_in_schema=False)


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _signed(token: str, purpose: str, session: str) -> str:
    return hmac.new(token.encode(), f"{purpose}:{session}".encode(), "sha256").hexdigest()


def _entry(token: str, session: str) -> str:
    """The store holds only this, so it cannot leak a cookie, and a new token ends every session."""
    return "session:" + _signed(token, "entry", session)


def sessions_of(request: Request) -> dict[str, str]:
    """Return the session cookies by name. Services on other ports of this host have theirs too."""
    found = [each for each in request.cookies.items() if each[0].startswith(COOKIE)]
    return dict(found[-_MAX_COOKIES:])


def _live_sessions(request: Request) -> Iterator[tuple[str, str, Role]]:
    """Yield the cookie's name, the session and the role of each session that this service has."""
    state = request.app.state
    for cookie, value in sessions_of(request).items():
        role, _, session = value.partition(".")
        token = state.tokens.get(role)
        if token and state.backend.store.claimed(_entry(token, session)):
            yield cookie, session, cast(Role, role)


def _role_by_cookie(request: Request) -> Role | None:
    # A browser sends cookies to every port of a host. It keeps the key to this one origin, so a
    # program on another port cannot decide anything with the cookie that it is sent.
    key, tokens = request.headers.get(KEY_HEADER, ""), request.app.state.tokens
    for _, session, role in _live_sessions(request):
        if request.method == "GET" or _same(key, _signed(tokens[role], "key", session)):
            return role
    return None


async def _role_of(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Role | None:
    tokens: dict[Role, str] = request.app.state.tokens
    if not tokens:
        return "admin"
    if bearer:
        return next((role for role in tokens if _same(bearer.credentials, tokens[role])), None)
    return await run_sync(_role_by_cookie, request) if sessions_of(request) else None


Caller = Annotated[Role | None, Depends(_role_of)]


def allow(caller: Role | None, needed: Role) -> None:
    """Raise 401 or 403 unless the caller holds the needed role. The admin holds them all."""
    if caller is None:
        raise HTTPException(
            401,
            f"this needs the {needed} token, sent as 'Authorization: Bearer TOKEN'",
            {"WWW-Authenticate": "Bearer"},
        )
    if caller not in (needed, "admin"):
        raise HTTPException(403, f"this needs the {needed} token, not the {caller} token")


def needs(role: Role) -> Any:
    """Return a route dependency that lets only this role through."""

    async def check(caller: Caller) -> None:
        allow(caller, role)

    return Depends(check)


@router.post("/session", status_code=204)
def sign_in(request: Request, response: Response, caller: Caller) -> None:
    """Exchange the read or admin token for a cookie, and the key that must go with a decision."""
    if "authorization" not in request.headers:
        allow(None, "read")  # or a cookie could renew itself for ever
    if caller is None:
        wrong = "That is not one of this service's tokens. Check that all of it was copied."
        raise HTTPException(401, wrong, {"WWW-Authenticate": "Bearer"})
    if caller == "send":
        raise HTTPException(403, "That is the send token. Sign in with the read or admin token.")
    if token := request.app.state.tokens.get(caller):
        sign_out(request, response)
        session, origin = secrets.token_urlsafe(24), request.headers.get("origin", "")
        request.app.state.backend.store.claim(_entry(token, session), caller, SESSION_S)
        response.headers[KEY_HEADER] = _signed(token, "key", session)
        response.set_cookie(
            f"{COOKIE}_{zlib.crc32(origin.encode()):08x}",  # so that each port has its own
            f"{caller}.{session}",
            max_age=SESSION_S,
            httponly=True,
            secure=origin.startswith("https:"),
        )


@router.delete("/session", status_code=204)
def sign_out(request: Request, response: Response) -> None:
    """End the session on every replica."""
    state = request.app.state
    for cookie, session, role in _live_sessions(request):
        state.backend.store.claim(_entry(state.tokens[role], session), role, _AT_ONCE_S)
        time.sleep(2 * _AT_ONCE_S)
        response.delete_cookie(cookie)
