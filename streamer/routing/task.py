"""What a worker is handed."""

from msgspec import Struct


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
