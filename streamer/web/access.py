"""Who is calling, and what they may do: a bearer token, or the page's session in its place."""

import hmac
import secrets
import time
import zlib
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.fields import BadEvent, shown
from streamer.web.tokens import Grant, Role, Tokens

COOKIE = "streamer_session"
KEY_HEADER = "X-Streamer-Key"
SESSION_S = 12 * 3600
ANYONE = Grant("admin")  # every caller of a service that has no tokens

_AT_ONCE_S = 0.001  # the shortest time for which a store keeps a claim
_MAX_COOKIES = 8

_bearer = HTTPBearer(
    scheme_name="token",
    description="A send, read, review or admin token. A service without tokens asks for none.",
    auto_error=False,
)
router = APIRouter(include_in_schema=False)


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _signed(grant: Grant, purpose: str, session: str) -> str:
    """The whole grant is the key, so any change to it ends its sessions."""
    key = msgspec.json.encode(grant)
    return hmac.new(key, f"{purpose}:{session}".encode(), "sha256").hexdigest()


def _entry(grant: Grant, session: str) -> str:
    """The store holds only this, so it cannot leak a cookie."""
    return "session:" + _signed(grant, "entry", session)


def _handle(grant: Grant) -> str:
    """What a cookie calls its grant. It is no secret."""
    return f"{zlib.crc32(f'{grant.role} {grant.name}'.encode()):08x}"


def sessions_of(request: Request) -> dict[str, str]:
    """Return the session cookies by name. Services on other ports of this host have theirs too."""
    found = [each for each in request.cookies.items() if each[0].startswith(COOKIE)]
    return dict(found[-_MAX_COOKIES:])


def _live_sessions(request: Request) -> Iterator[tuple[str, str, Grant]]:
    """Yield the cookie's name, the session and the grant of each session that this service has."""
    state = request.app.state
    grants: list[Grant] = state.tokens.current()
    for cookie, value in sessions_of(request).items():
        handle, _, session = value.partition(".")
        for grant in grants:
            if _handle(grant) == handle and state.backend.store.claimed(_entry(grant, session)):
                yield cookie, session, grant


def _by_cookie(request: Request) -> Grant | None:
    # A browser sends cookies to every port of a host. It keeps the key to this one origin, so a
    # program on another port cannot decide anything with the cookie that it is sent.
    key = request.headers.get(KEY_HEADER, "")
    for _, session, grant in _live_sessions(request):
        if request.method == "GET" or _same(key, _signed(grant, "key", session)):
            return grant
    return None


async def _identify(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Grant | None:
    tokens: Tokens = request.app.state.tokens
    if not tokens.required:
        return ANYONE
    if bearer:
        return next((g for g in tokens.current() if _same(bearer.credentials, g.token)), None)
    return await run_sync(_by_cookie, request) if sessions_of(request) else None


async def _caller(request: Request, found: Annotated[Grant | None, Depends(_identify)]) -> Grant:
    if found is None:
        message = "this needs a token, sent as 'Authorization: Bearer TOKEN'"
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    request.state.caller = found  # for the pages, and for the list of refused posts
    return found


Caller = Annotated[Grant, Depends(_caller)]


def allow(caller: Grant, *roles: Role) -> None:
    """Raise 403 unless the caller holds one of the roles."""
    if not any(map(caller.may, roles)):
        raise HTTPException(403, f"this needs the {roles[0]} token, not a {caller.role} token")


def allow_project(caller: Grant, project: str, *, reading: bool = True) -> None:
    """Refuse a project that is not the caller's, in the same words whether or not it exists."""
    if caller.covers(project):
        return
    if reading:
        raise HTTPException(404, f"there is no project {shown(project)} for this token")
    raise HTTPException(403, f"this token is not for project {shown(project)}")


def needs(*roles: Role, any_project: bool = False) -> Any:
    """Return a route dependency that admits these roles, to the project that the query names.

    A route with `any_project` need not be given one, and itself keeps to the caller's projects.
    """

    async def check(request: Request, caller: Caller) -> None:
        allow(caller, *roles)
        project = request.query_params.get("project")
        if project or not any_project:
            allow_project(caller, project or DEFAULT_PROJECT, reading=request.method == "GET")

    return Depends(check)


def signer(caller: Grant, typed: str) -> str:
    """Return whom a decision is recorded under: the token's name, or else the name given."""
    if not (caller.name or typed.strip()):
        raise BadEvent("by is missing or blank; say who decides")
    return caller.name or typed


def is_still_valid(request: Request, caller: Grant) -> bool:
    """Say whether a caller who was admitted earlier would be admitted now. It may block."""
    tokens: Tokens = request.app.state.tokens
    if not tokens.required or "authorization" in request.headers:
        return caller is ANYONE or caller in tokens.current()
    return _by_cookie(request) == caller


@router.post("/session", status_code=204)
def sign_in(
    request: Request, response: Response, caller: Annotated[Grant | None, Depends(_identify)]
) -> None:
    """Exchange a token that may read for a cookie, and the key that must go with a decision."""
    # Without the header, a cookie could renew itself for ever.
    if caller is None or not request.headers.get("authorization", "").lower().startswith("bearer "):
        wrong = "That is not one of this service's tokens. Check that all of it was copied."
        raise HTTPException(401, wrong, {"WWW-Authenticate": "Bearer"})
    if not caller.may("read"):
        raise HTTPException(403, "That is the send token. Sign in with one that may read.")
    if caller is not ANYONE:
        sign_out(request, response)
        session, origin = secrets.token_urlsafe(24), request.headers.get("origin", "")
        request.app.state.backend.store.claim(_entry(caller, session), caller.role, SESSION_S)
        response.headers[KEY_HEADER] = _signed(caller, "key", session)
        response.set_cookie(
            f"{COOKIE}_{zlib.crc32(origin.encode()):08x}",  # so that each port has its own
            f"{_handle(caller)}.{session}",
            max_age=SESSION_S,
            httponly=True,
            secure=origin.startswith("https:"),
        )


@router.delete("/session", status_code=204)
def sign_out(request: Request, response: Response) -> None:
    """End the session on every replica."""
    for cookie, session, grant in _live_sessions(request):
        request.app.state.backend.store.claim(_entry(grant, session), grant.role, _AT_ONCE_S)
        time.sleep(2 * _AT_ONCE_S)
        response.delete_cookie(cookie)
