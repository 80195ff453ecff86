"""Who is calling: a bearer token, or the cookie that the page gets in exchange for one."""

import hmac
import time
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from streamer.web.settings import Role

COOKIE = "streamer_session"
SESSION_S = 12 * 3600

_bearer = HTTPBearer(
    scheme_name="token",
    description="The send, read or admin token. A service that has no tokens asks for none.",
    auto_error=False,
)
router = APIRouter(include_in_schema=False)


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _session(token: str, expires: str) -> str:
    """The cookie is signed with the token, so any replica honours it and none can leak it."""
    return f"{expires}.{hmac.new(token.encode(), expires.encode(), 'sha256').hexdigest()}"


async def _role_of(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Role | None:
    tokens: dict[Role, str] = request.app.state.tokens
    if not tokens:
        return "admin"
    cookie = request.cookies.get(COOKIE, "")
    expires = cookie.partition(".")[0]
    for role, token in tokens.items():
        if bearer:
            if _same(bearer.credentials, token):
                return role
        elif _same(cookie, _session(token, expires)) and time.time() < int(expires):
            return role
    return None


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
async def sign_in(request: Request, response: Response, caller: Caller) -> None:
    """Exchange the read or admin token for a cookie."""
    if "authorization" not in request.headers:
        caller = None  # or a cookie could renew itself for ever
    allow(caller, "read")
    if token := request.app.state.tokens.get(caller):
        response.set_cookie(
            COOKIE,
            _session(token, str(int(time.time()) + SESSION_S)),
            max_age=SESSION_S,
            httponly=True,
            secure=request.headers.get("origin", "").startswith("https:"),
        )


@router.delete("/session", status_code=204)
async def sign_out(response: Response) -> None:
    """Drop the cookie."""
    response.delete_cookie(COOKIE)
