"""What a worker is handed."""

from typing import Any

from msgspec import Struct

from streamer.core.api.events import Item


class Task(Struct, frozen=True):
    """A worker's next item. Without one, `reason` says why, in words that the worker may see."""

    allowed: bool  # false while the worker is banned
    reason: str = ""
    item: str | None = None
    text: str | None = None
    url: str | None = None
    views: tuple[str, ...] = ()
    topic: str | None = None
    expires: float | None = None  # when the reservation ends, in seconds since 1970
    retry: bool = False  # there is no item, but the labels in flight may yet lead to one
    file: str | None = None
    left: str | None = None  # a pair's members, and their two answers
    right: str | None = None
    left_text: str | None = None
    right_text: str | None = None
    texts: dict[str, str] = {}  # the answers to rank, by name
    guideline: str | None = None  # the version in force, to be sent back with the label


_SHOWN = (
    "text",
    "url",
    "views",
    "topic",
    "file",
    "left",
    "right",
    "left_text",
    "right_text",
    "texts",
)


def shown_of(about: Item) -> dict[str, Any]:
    """Return the fields of a Task that an item fills. Its `system` is kept from the rater."""
    return {name: value for name in _SHOWN if (value := getattr(about, name))}
