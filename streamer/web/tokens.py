"""Tokens: who holds each one, with which role, and for which projects."""

import logging
import os
import threading
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

from streamer.core.api.fields import shown
from streamer.core.api.limits import MAX_NAME_CHARS
from streamer.web.wording import ENGINE

Role = Literal["send", "read", "review", "admin"]

MIN_TOKEN_CHARS = 16

_INCLUDES: dict[Role, tuple[Role, ...]] = {
    "send": ("send",),
    "read": ("read",),
    "review": ("review", "read"),
    "admin": get_args(Role),
}

_logger = logging.getLogger(__name__)


class Grant(Struct, frozen=True):
    """What one token allows. The tokens of the three variables have no name."""

    role: Role
    token: str = ""
    name: str = ""
    projects: tuple[str, ...] | None = None  # None is all of them

    def __repr__(self) -> str:
        return f"Grant({self.role!r}, name={self.name!r}, projects={self.projects!r})"

    def may(self, role: Role) -> bool:
        """Say whether its role includes another."""
        return role in _INCLUDES[self.role]

    def covers(self, project: str | None) -> bool:
        """Say whether it reaches a project. What belongs to no project needs all of them."""
        return self.projects is None or project in self.projects


def is_token(text: str) -> bool:
    """Say whether the text can travel in an Authorization header as it is."""
    return text.isascii() and text.isprintable() and " " not in text


def check_tokens(grants: Sequence[Grant]) -> None:
    """Raise ValueError, which never shows a token, if one is weak or is given twice."""
    owners: dict[str, str] = {}
    for grant in grants:
        owner = f"the token of {shown(grant.name)}" if grant.name else f"the {grant.role} token"
        if len(grant.token) < MIN_TOKEN_CHARS or not is_token(grant.token):
            raise ValueError(
                f"{owner} must be at least {MIN_TOKEN_CHARS} ASCII characters with no spaces or "
                "line ends; make one with `openssl rand -hex 16`"
            )
        if owners.setdefault(grant.token, owner) != owner:
            raise ValueError(f"{owners[grant.token]} and {owner} must differ")


def read_tokens(path: Path, beside: Sequence[Grant] = ()) -> list[Grant]:
    """Return a file's grants, or raise ValueError. No token may equal one of those `beside` it."""
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
        grants = [_grant(name, table) for name, table in tables.items()]
        check_tokens([*beside, *grants])
    except OSError as error:
        raise ValueError(f"cannot read the tokens in {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text") from None
    except tomllib.TOMLDecodeError as error:  # its message may quote a token; its place cannot
        place = str(error).rpartition(" (")[2]
        raise ValueError(f"{path} is not valid TOML ({place}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return grants


def _grant(name: str, table: object) -> Grant:
    if not isinstance(table, dict):
        raise ValueError("each token goes in a table of its own, under a line such as [checker]")
    if not name.strip() or len(name) > MAX_NAME_CHARS or name == ENGINE:
        raise ValueError(f"a name has 1 to {MAX_NAME_CHARS} characters, and is not {ENGINE!r}")
    if set(table) - {"token", "role", "projects"}:
        raise ValueError(
            f"{shown(name)} may have only token, role and projects; quote a name that has a dot"
        )
    token, role, projects = table.get("token"), table.get("role"), table.get("projects")
    if not isinstance(token, str):
        raise ValueError(f"{shown(name)} needs a token, in quotes")
    if role not in get_args(Role):
        raise ValueError(f"the role of {shown(name)} must be send, read, review or admin")
    if projects is None:
        return Grant(role, token, name)  # type: ignore[arg-type]
    if not isinstance(projects, list) or not all(isinstance(each, str) for each in projects):
        raise ValueError(f'the projects of {shown(name)} must be a list, such as ["pets"]')
    return Grant(role, token, name, tuple(sorted(set(projects))))  # type: ignore[arg-type]


class Tokens:
    """The grants in force: the variables', and a file's as it is now. Any thread may use it."""

    def __init__(self, fixed: Sequence[Grant], path: Path | None) -> None:
        self.required = bool(fixed or path)  # so a file that is emptied opens nothing
        self._fixed, self._path = list(fixed), path
        self._named: list[Grant] = []
        self._version: object = ()
        self._lock = threading.Lock()

    def current(self) -> list[Grant]:
        """Return every grant, after reading the file again if it has changed."""
        if self._path and (version := _version_of(self._path)) != self._version:
            with self._lock:
                if version != self._version:
                    self._named, self._version = self._reread(self._path), version
        return self._fixed + self._named

    def _reread(self, path: Path) -> list[Grant]:
        try:
            return read_tokens(path, self._fixed)
        except ValueError as error:
            _logger.error("%s. Until it is mended, only removals take effect", error)
        # A typing mistake must neither lock the whole team out nor keep a revoked token alive.
        try:
            lines = path.read_text("utf-8", "replace").splitlines()
        except OSError:
            return []
        text = "\n".join(line for line in lines if not line.lstrip().startswith("#"))
        return [g for g in self._named if f'"{g.token}"' in text or f"'{g.token}'" in text]


def _version_of(path: Path) -> object:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
