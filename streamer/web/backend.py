"""What the routes need from the rest of the service."""

from collections.abc import Callable
from dataclasses import dataclass

from streamer.log.base import Log
from streamer.store.base import Store


@dataclass(frozen=True)
class Backend:
    """The routes append to the log and read the store, so any replica answers for any project."""

    log: Log
    store: Store
    metrics: Callable[[], tuple[bytes, str]]  # the body and its content type
    live: Callable[[], bool]
    ready: Callable[[], bool]  # the consumer has started
