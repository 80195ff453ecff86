"""Pages of a list that is held in memory, forwards and backwards."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import Depends, HTTPException, Query

from streamer.web.lookup import Cursor, Limit
from streamer.web.replies import Listing

T = TypeVar("T")


@dataclass(frozen=True)
class PageWindow:
    """Which page of a list is wanted: the first, or the one on either side of a cursor."""

    after: Cursor = None
    before: Annotated[str | None, Query(description="The `previous` of the page after.")] = None
    limit: Limit = 100

    def __post_init__(self) -> None:
        if self.after and self.before:
            raise HTTPException(422, "give only one of after and before")


Paged = Annotated[PageWindow, Depends()]


def sorted_page(
    rows: Iterable[T],
    key: Callable[[T], Any],
    kind: Any,
    window: PageWindow,
    descending: bool = False,
) -> Listing[T]:
    """Sort by a unique key of the given type. A cursor is a key, so rows may come and go."""
    ordered = sorted(rows, key=key)
    low, high = (window.before, window.after) if descending else (window.after, window.before)
    if low:
        start = bisect_right(ordered, _read(low, kind), key=key)
        stop = start + window.limit
    elif high or descending:
        stop = bisect_left(ordered, _read(high, kind), key=key) if high else len(ordered)
        start = max(stop - window.limit, 0)
    else:
        start, stop = 0, window.limit
    page = ordered[start:stop]
    lower = _cursor(key(page[0])) if page and start else None
    higher = _cursor(key(page[-1])) if page and stop < len(ordered) else None
    if descending:
        return Listing(page[::-1], lower, higher, len(ordered))
    return Listing(page, higher, lower, len(ordered))


def ranked_page(rows: Sequence[T], window: PageWindow) -> Listing[T]:
    """Keep the rows' own order. A cursor is a position."""
    found = sorted_page(range(len(rows)), int, int, window)
    return Listing([rows[at] for at in found.rows], found.next, found.previous, found.total)


def _cursor(key: object) -> str:
    return msgspec.json.encode(key).decode()


def _read(cursor: str, kind: Any) -> Any:
    try:
        return msgspec.json.decode(cursor, type=kind)
    except (msgspec.DecodeError, RecursionError):
        wrong = "after and before take the `next` and `previous` of a page in the same order"
        raise HTTPException(422, wrong) from None
