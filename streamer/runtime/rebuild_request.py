"""How `streamer rebuild` asks a partition's owner, who alone may write: through the store."""

import time
from uuid import uuid4

from streamer.store.base import Store

_REQUEST = "rebuild"  # a claim, held by "TICKET PROJECT" for as long as the command waits
_TTL_S = 30.0
_DONE = "done"


class CannotRebuild(Exception):
    """The project stays as it was. The message says why."""


def ask(store: Store, project: str, patience_s: float) -> None:
    """Return once the service has rebuilt a project, or raise CannotRebuild.

    `patience_s` is for the service to begin.
    """
    if not store.summary(project) and all(held.project != project for held in store.held()):
        raise CannotRebuild(f"there is no project {project!r}")
    ticket = uuid4().hex
    request, deadline = f"{ticket} {project}", time.monotonic() + patience_s
    try:
        while not (reply := store.claimed(f"{_REQUEST}:{ticket}")):
            if store.claim(_REQUEST, request, _TTL_S) != request:
                raise CannotRebuild("another rebuild is under way; try again when it has ended")
            if store.claimed(f"{_REQUEST}:{ticket}:begun"):
                deadline = time.monotonic() + patience_s
            elif time.monotonic() > deadline:
                raise CannotRebuild("no service took the request; is `streamer run` running?")
            time.sleep(0.2)
    finally:
        store.claim(_REQUEST, request, 0)
    if reply != _DONE:
        raise CannotRebuild(reply)


def asked(store: Store) -> tuple[str, str] | None:
    """Return the ticket and the project of a request that has no answer yet."""
    ticket, _, project = (store.claimed(_REQUEST) or "").partition(" ")
    return (ticket, project) if ticket and not store.claimed(f"{_REQUEST}:{ticket}") else None


def report_progress(store: Store, ticket: str) -> None:
    """Tell whoever asked to keep waiting."""
    store.claim(f"{_REQUEST}:{ticket}:begun", "yes", _TTL_S)


def answer(store: Store, ticket: str, error: str | None) -> None:
    """Tell whoever asked how it ended."""
    store.claim(f"{_REQUEST}:{ticket}", error or _DONE, 2 * _TTL_S)
