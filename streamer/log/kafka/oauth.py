"""Tokens for SASL/OAUTHBEARER. The client asks for one at each login. No error holds a secret."""

import threading
import time
from pathlib import Path
from urllib.parse import quote_plus

import httpx
import msgspec
from kafka.errors import SaslAuthenticationFailedError
from kafka.net.sasl.oauth import AbstractTokenProvider

_TIMEOUT_S = 5.0
_USED_SHARE = 0.5  # of a token's life, after which it is renewed


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60.0


class _Provider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, extensions: dict[str, str]) -> None:
        self._extensions = extensions

    def extensions(self) -> dict[str, str]:
        return self._extensions


class TokenFile(_Provider):
    """A token that another program keeps fresh."""

    def __init__(self, path: Path, extensions: dict[str, str]) -> None:
        super().__init__(extensions)
        self._path = path

    def token(self) -> str:
        try:
            return self._path.read_text(errors="replace").strip()
        except OSError as error:
            cause = f"cannot read --kafka-token-file {self._path}: {error.strerror}"
            raise SaslAuthenticationFailedError(cause) from None


class ClientCredentials(_Provider):
    """Tokens from an identity provider, by the grant of RFC 6749, section 4.4."""

    def __init__(
        self, url: str, client: str, secret: str, scope: str | None, extensions: dict[str, str]
    ) -> None:
        super().__init__(extensions)
        self._url = url
        self._login = quote_plus(client), quote_plus(secret)  # section 2.3.1
        self._form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
        self._token, self._renew_at = "", 0.0
        self._lock = threading.Lock()  # each client has a thread of its own

    def token(self) -> str:
        with self._lock:
            if (now := time.monotonic()) >= self._renew_at:
                grant = self._ask()
                self._token = grant.access_token
                self._renew_at = now + _USED_SHARE * grant.expires_in
            return self._token

    def _ask(self) -> _Grant:
        try:
            reply = httpx.post(self._url, data=self._form, auth=self._login, timeout=_TIMEOUT_S)
            return msgspec.json.decode(reply.content, type=_Grant, strict=False)
        except httpx.HTTPError as error:
            cause = f"does not answer ({type(error).__name__})"
        except msgspec.DecodeError:
            cause = f"answered HTTP {reply.status_code} and no token; check the user and password"
        raise SaslAuthenticationFailedError(f"--kafka-oauth-url {cause}")
