"""Open files of labels, known answers, rulings or items, whatever their format."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from itertools import chain

from streamer.core.api.events import DEFAULT_PROJECT, DeclareView
from streamer.formats.columns import can_name, likeness
from streamer.formats.json_choose import choose_records
from streamer.formats.json_in import is_json, json_file
from streamer.formats.json_labels import Records
from streamer.formats.layouts.choose import choose_layout
from streamer.formats.layouts.items import Items
from streamer.formats.layouts.truth import Rulings, Truth
from streamer.formats.parts import FilePath, open_parts
from streamer.formats.platforms.argilla import FLAT_USERS, Argilla, flat_records
from streamer.formats.reading import Block, Options, Reader, Row, blocks_of
from streamer.formats.several import Several
from streamer.formats.source import Source
from streamer.formats.table import Cells, Table
from streamer.formats.time_order import TimeOrder

__all__ = ["EventFile", "FilePath", "Paths"]
__all__ += ["open_answers", "open_items", "open_labels", "open_rulings"]

Paths = FilePath | Sequence[FilePath]
Opening = AbstractContextManager["EventFile"]


class EventFile:
    """An open file, or several. It can be read any number of times, and is never held in memory."""

    def __init__(
        self, name: str, source: Source | Several, reader: Reader, order: TimeOrder | None
    ) -> None:
        self.name, self.is_sorted = name, order is not None
        self._source, self._reader, self._order = source, reader, order
        self.declared: list[DeclareView] = []  # the views whose scale the format itself gives

    @property
    def price(self) -> float | None:
        """Return the mean reward for a task, if the export has one."""
        reader = self._reader
        return reader.paid / reader.tasks_paid if reader.paid else None

    def rows(self) -> Iterator[Row]:
        """Yield each event or bad row with its place: in time order for an export."""
        return chain.from_iterable(zip(*block, strict=True) for block in self.blocks())

    def blocks(self) -> Iterator[Block]:
        """Yield the same rows, many at a time."""
        if self.declared:
            yield [1] * len(self.declared), self.declared
        yield from blocks_of(self._order.rows()) if self._order else self._reader.blocks()

    def locate(self, place: int) -> tuple[str, str, int]:
        """Return the file that a row is in, what its places count, and the row's place there."""
        if isinstance(self._source, Several):
            return self._source.locate(place)
        return self.name, self._reader.unit, place

    def share_read(self) -> float:
        """Return how far the pass under way has come, from 0 to 1."""
        return (self._order or self._source).share_read()

    def describe(self) -> list[str]:
        """Say how the file is read, and what in it is out of scope."""
        kind, *lines = self._reader.describe()
        if isinstance(self._source, Source) and not self._source.encoding.startswith("utf-8"):
            kind += f", in {self._source.encoding}"
        lines += (f"{view.view or 'the label'} = {view.scale}" for view in self.declared)
        lines += (f"left out: {n:,} {what}" for what, n in self._reader.left_out.items() if n)
        return [kind + (", put in time order" if self._order else ""), *lines]

    def warnings(self) -> list[str]:
        """Return what the user should check, as far as the latest pass has shown."""
        return self._reader.warnings()


def open_labels(paths: Paths, options: Options | None = None) -> Opening:
    """Open files or folders, or "-" for standard input. Raise BadFile if one has no one reading."""
    return _open(paths, options or Options(), _labels)


def open_answers(paths: Paths, options: Options | None = None) -> Opening:
    """Open a gold or truth file, whose events are all Gold."""
    return _open(paths, options or Options(), partial(_answers, tag="gold"))


def open_rulings(paths: Paths, options: Options | None = None) -> Opening:
    """Open a file shaped like gold, or a filled-in review.csv. Its events are all Rulings."""
    return _open(paths, options or Options(), partial(_answers, tag="ruling"))


def open_items(paths: Paths, options: Options | None = None) -> Opening:
    """Open a file whose events are all Items."""
    return _open(paths, options or Options(), _items)


@contextmanager
def _open(
    paths: Paths, options: Options, choose: Callable[[Source, Options], Reader]
) -> Iterator[EventFile]:
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    with open_parts(paths, options) as parts, ExitStack() as stack:
        source: Source | Several
        reader: Reader
        if len(parts) == 1:
            source = Source(parts[0], options.encoding)
            name, reader = source.name, choose(source, options)
        else:
            source = reader = Several(parts, options, choose)
            name = os.fspath(paths[0]) + (f" and {len(paths) - 1:,} more" if paths[1:] else "")
        order = stack.enter_context(closing(TimeOrder(reader.rows()))) if reader.is_export else None
        file = EventFile(name, source, reader, order)
        project = options.project or DEFAULT_PROJECT
        file.declared = [DeclareView(*view, project=project) for view in reader.scales.items()]
        yield file


def _labels(source: Source, options: Options) -> Reader:
    if is_json(source):
        return choose_records(json_file(source), options)
    if FLAT_USERS in source.head.lstrip().partition("\n")[0]:
        return Argilla(flat_records(source), options)
    return choose_layout(source, options)


def _answers(source: Source, options: Options, tag: str) -> Reader:
    def like_header(names: Cells) -> int:
        # With no worker column, two kinds of column are all that this header can name.
        return (likeness(names, options) + ("ruling" in names)) * 3 // 2

    if is_json(source):
        return Records(json_file(source), options, tag)
    return (Truth if tag == "gold" else Rulings)(Table(source, like_header), options)


def _items(source: Source, options: Options) -> Reader:
    def like_header(names: Cells) -> int:
        return 3 * any(can_name("item", name) or name.strip() == options.item for name in names)

    if is_json(source):
        return Records(json_file(source), options, "item")
    return Items(Table(source, like_header, narrowest=1), options)
