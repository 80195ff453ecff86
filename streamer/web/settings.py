"""Where the service listens, and who may call it."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Literal

Role = Literal["send", "read", "admin"]

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8642
MIN_TOKEN_CHARS = 16

_HOST = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)*(:[0-9]{1,5})?", re.IGNORECASE | re.ASCII)


def is_loopback(host: str) -> bool:
    """Say whether a name or address can only mean this machine."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_token(text: str) -> bool:
    """Say whether the text can travel in an Authorization header as it is."""
    return text.isascii() and text.isprintable() and " " not in text


@dataclass(frozen=True)
class WebSettings:
    """The address and the tokens. Raises ValueError if together they would be unsafe."""

    host: str = DEFAULT_HOST
    port: int = DEFAULT_PORT
    send_token: str | None = field(default=None, repr=False)
    read_token: str | None = field(default=None, repr=False)
    admin_token: str | None = field(default=None, repr=False)
    image_hosts: tuple[str, ...] = ()  # the page shows an item's picture only from these

    def __post_init__(self) -> None:
        tokens = self.tokens
        if not 0 <= self.port <= 65_535:
            raise ValueError(f"the port must be between 0 and 65535, not {self.port}")
        if not tokens and not is_loopback(self.host):
            raise ValueError(
                f"other machines can reach {self.host!r}, so it needs a token: set "
                "STREAMER_ADMIN_TOKEN, STREAMER_READ_TOKEN and STREAMER_SEND_TOKEN"
            )
        for role, token in tokens.items():
            if len(token) < MIN_TOKEN_CHARS or not is_token(token):
                raise ValueError(
                    f"the {role} token must be at least {MIN_TOKEN_CHARS} ASCII characters with "
                    "no spaces or line ends; make one with `openssl rand -hex 16`"
                )
        if len(set(tokens.values())) < len(tokens):
            raise ValueError("the send, read and admin tokens must differ")
        for host in self.image_hosts:
            if not _HOST.fullmatch(host):
                raise ValueError(
                    f"an image host is a name with an optional port, such as img.example.com or "
                    f"localhost:9000, not {host!r}"
                )

    @property
    def tokens(self) -> dict[Role, str]:
        """The tokens that are set. With none, every caller on this machine may do everything."""
        given: dict[Role, str | None] = {
            "send": self.send_token,
            "read": self.read_token,
            "admin": self.admin_token,
        }
        return {role: token for role, token in given.items() if token}
