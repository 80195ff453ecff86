"""Open a file of labels or of known answers, whatever its format."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from streamer.formats.columns import likeness
from streamer.formats.json_in import is_array, is_json, records
from streamer.formats.json_labels import JsonFile, choose_records
from streamer.formats.layouts.choose import choose_layout
from streamer.formats.layouts.truth import Truth
from streamer.formats.reading import Options, Reader, Row
from streamer.formats.source import Source, open_source
from streamer.formats.table import Table
from streamer.formats.time_order import TimeOrder

FilePath = str | os.PathLike[str]


class EventFile:
    """An open file. It can be read any number of times, and is never held in memory."""

    def __init__(self, source: Source, reader: Reader, order: TimeOrder | None = None) -> None:
        self.name, self.unit, self.is_sorted = source.name, reader.unit, order is not None
        self._source, self._reader, self._order = source, reader, order

    def rows(self) -> Iterator[Row]:
        """Yield each event or bad row with its place: in time order for an export."""
        return (self._order or self._reader).rows()

    def share_read(self) -> float:
        """Return how far the pass under way has come, from 0 to 1."""
        return (self._order or self._source).share_read()

    def describe(self) -> list[str]:
        """Say how the file is read, and what in it is out of scope."""
        kind, *lines = self._reader.describe()
        if not self._source.encoding.startswith("utf-8"):
            kind += f", in {self._source.encoding}"
        left_out = [f"left out: {n:,} {what}" for what, n in self._reader.left_out.items()]
        return [kind + (", put in time order" if self._order else ""), *lines, *left_out]


@contextmanager
def open_labels(path: FilePath, options: Options | None = None) -> Iterator[EventFile]:
    """Open a file of labels, or "-" for standard input. Raise BadFile if it has no one reading."""
    options = options or Options()
    with open_source(path, options.encoding) as source, ExitStack() as stack:
        reader: Reader
        if is_json(source):
            reader = choose_records(_json_file(source), options)
        else:
            reader = choose_layout(source, options)
        order = stack.enter_context(closing(TimeOrder(reader.rows()))) if reader.is_export else None
        yield EventFile(source, reader, order)


@contextmanager
def open_answers(path: FilePath, options: Options | None = None) -> Iterator[EventFile]:
    """Open a gold or truth file, whose events are all Gold."""
    options = options or Options()
    with open_source(path, options.encoding) as source:
        if is_json(source):
            yield EventFile(source, choose_records(_json_file(source), options, is_truth=True))
        else:
            # With no worker column, two kinds of column are all that this header can name.
            table = Table(source, lambda names: likeness(names, options) * 3 // 2)
            yield EventFile(source, Truth(table, options))


def _json_file(source: Source) -> JsonFile:
    return JsonFile(source.name, "record" if is_array(source) else "line", lambda: records(source))
