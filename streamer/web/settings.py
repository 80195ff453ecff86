"""Where the service listens, and who may call it."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path

from streamer.web.tokens import Grant, Role, check_tokens, read_tokens

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8642

_HOST = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)*(:[0-9]{1,5})?", re.IGNORECASE | re.ASCII)


def is_loopback(host: str) -> bool:
    """Say whether a name or address can only mean this machine."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class WebSettings:
    """The address and the tokens. Raises ValueError if together they would be unsafe."""

    host: str = DEFAULT_HOST
    port: int = DEFAULT_PORT
    send_token: str | None = field(default=None, repr=False)
    read_token: str | None = field(default=None, repr=False)
    admin_token: str | None = field(default=None, repr=False)
    image_hosts: tuple[str, ...] = ()  # the page shows pictures and plays audio only from these
    tokens_file: Path | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.port <= 65_535:
            raise ValueError(f"the port must be between 0 and 65535, not {self.port}")
        if not (self.tokens or self.tokens_file or is_loopback(self.host)):
            raise ValueError(
                f"other machines can reach {self.host!r}, so it needs a token: give --tokens, or "
                "set STREAMER_ADMIN_TOKEN, STREAMER_READ_TOKEN and STREAMER_SEND_TOKEN"
            )
        check_tokens(self.tokens)
        if self.tokens_file:
            read_tokens(self.tokens_file, self.tokens)
        for host in self.image_hosts:
            if not _HOST.fullmatch(host):
                raise ValueError(
                    f"an image host is a name with an optional port, such as img.example.com or "
                    f"localhost:9000, not {host!r}"
                )

    @property
    def tokens(self) -> list[Grant]:
        """The unnamed tokens that are set."""
        given: dict[Role, str | None] = {
            "send": self.send_token,
            "read": self.read_token,
            "admin": self.admin_token,
        }
        return [Grant(role, token) for role, token in given.items() if token]
