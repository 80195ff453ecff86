"""Sort a file's events by time, on disk once they outgrow a small cache."""

import math
import sqlite3
from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from streamer.core.api.events import Event, Gold, Item, Label
from streamer.core.api.fields import BadEvent
from streamer.formats.reading import BadFile, Row

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Event | bytes).decode


class TimeOrder:
    """Bad rows, items and gold come first. Equal times keep their order in the file."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._database = sqlite3.connect("")  # a temporary file, gone when it is closed
        self._done = 0
        self._dropped: set[str] = set()
        try:
            self._database.execute(
                "CREATE TABLE rows (time REAL, place INTEGER, view TEXT, event BLOB)"
            )
            insert = "INSERT INTO rows VALUES (?, ?, ?, ?)"
            self._count = self._database.executemany(insert, _keyed(rows)).rowcount
        except sqlite3.OperationalError as error:
            self.close()
            raise BadFile(
                f"cannot sort the file on disk: {error}; point TMPDIR elsewhere"
            ) from None
        except BaseException:
            self.close()
            raise

    def drop(self, views: Iterable[str]) -> None:
        """Leave some views out of every later pass."""
        self._dropped.update(views)

    def rows(self) -> Iterator[Row]:
        """Start a pass over the sorted rows."""
        found = self._database.execute("SELECT place, view, event FROM rows ORDER BY time, rowid")
        for self._done, (place, view, packed) in enumerate(found, 1):
            if view in self._dropped:
                continue
            event = _decode(packed)
            if isinstance(event, Item) and self._dropped.intersection(event.views):
                event = replace(
                    event, views=tuple(v for v in event.views if v not in self._dropped)
                )
                if not event.views:
                    continue
            yield place, BadEvent(event.decode()) if isinstance(event, bytes) else event

    def share_read(self) -> float:
        """Return how far the pass under way has come, from 0 to 1."""
        return self._done / max(self._count, 1)

    def close(self) -> None:
        """Delete the sorted copy."""
        self._database.close()


def _keyed(rows: Iterable[Row]) -> Iterator[tuple[float, int, str | None, bytes]]:
    time = 0.0  # a label with no time stays beside the one before it
    gold: dict[tuple[str, str], str | None] = {}  # exports repeat it on every row of its item
    items: set[str] = set()
    for place, event in rows:
        if isinstance(event, Label):
            time = time if event.time is None else event.time
            yield time, place, event.view, _encode(event)
            continue
        if isinstance(event, BadEvent):
            view = getattr(event, "view", "").encode(errors="replace").decode() or None
            yield -math.inf, place, view, _encode(str(event).encode(errors="backslashreplace"))
            continue
        if isinstance(event, Item):
            if event.item in items:
                continue
            items.add(event.item)
        elif isinstance(event, Gold) and event.claim is None:
            if gold.get((event.item, event.view)) == event.label:
                continue
            gold[event.item, event.view] = event.label
        yield -math.inf, place, getattr(event, "view", None), _encode(event)
