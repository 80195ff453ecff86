"""Open files of labels, known answers, rulings or items, whatever their format."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from itertools import chain

from streamer.core.api.events import DEFAULT_PROJECT, DeclareView
from streamer.formats.columns import can_name, likeness
from streamer.formats.json_in import is_json
from streamer.formats.layouts.choose import choose_layout, header_table
from streamer.formats.layouts.items import Items
from streamer.formats.layouts.truth import Rulings, Truth
from streamer.formats.parts import FilePath, open_parts
from streamer.formats.reading import Block, Options, Reader, Row, blocks_of
from streamer.formats.screening import QuestionScreen
from streamer.formats.several import Several
from streamer.formats.source import Origin, Source, is_xml
from streamer.formats.table import Cells, InputTable, TextTable
from streamer.formats.time_order import TimeOrder

__all__ = ["EventFile", "FilePath", "Paths"]
__all__ += ["open_answers", "open_items", "open_labels", "open_rulings", "open_table"]

Paths = FilePath | Sequence[FilePath]
Opening = AbstractContextManager["EventFile"]


class EventFile:
    """An open file, or several. It can be read any number of times, and is never held in memory."""

    def __init__(
        self, name: str, source: Origin | Several, reader: Reader, order: TimeOrder | None
    ) -> None:
        self.name, self.is_sorted = name, order is not None
        self._source, self.reader, self._order = source, reader, order
        self.declared: list[DeclareView] = []  # the views whose scale the format itself gives

    @property
    def price(self) -> float | None:
        """Return the mean reward for a task, if the export has one."""
        reader = self.reader
        return reader.paid / reader.tasks_paid if reader.paid else None

    def rows(self) -> Iterator[Row]:
        """Yield each event or bad row with its place: in time order for an export."""
        return chain.from_iterable(zip(*block, strict=True) for block in self.blocks())

    def blocks(self) -> Iterator[Block]:
        """Yield the same rows, many at a time."""
        if self.declared:
            yield [1] * len(self.declared), self.declared
        yield from blocks_of(self._order.rows()) if self._order else self.reader.blocks()

    def locate(self, place: int) -> tuple[str, str, int]:
        """Return the file that a row is in, what its places count, and the row's place there."""
        if isinstance(self._source, Several):
            return self._source.locate(place)
        return self.name, self.reader.unit, place

    def share_read(self) -> float:
        """Return how far the pass under way has come, from 0 to 1."""
        return (self._order or self._source).share_read()

    def describe(self) -> list[str]:
        """Say how the file is read, and what in it is out of scope."""
        kind, *lines = self.reader.describe()
        if isinstance(self._source, Origin) and not self._source.encoding.startswith("utf-8"):
            kind += f", in {self._source.encoding}"
        lines += (f"{view.view or 'the label'} = {view.scale}" for view in self.declared)
        lines += (f"left out: {n:,} {what}" for what, n in self.reader.notes.left_out.items() if n)
        return [kind + (", put in time order" if self._order else ""), *lines]

    def warnings(self) -> list[str]:
        """Return what the user should check, as far as the latest pass has shown."""
        return self.reader.warnings()


def open_labels(paths: Paths, options: Options | None = None) -> Opening:
    """Open files or folders, or "-" for standard input. Raise BadFile if one has no one reading."""
    return _open(paths, options or Options(), _labels)


def open_table(table: InputTable, options: Options) -> Opening:
    """Open a table of labels that is already in memory."""
    return _opened(table.source.name, table.source, choose_layout(table, options), options)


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
    with open_parts(paths, options) as parts:
        source: Source | Several
        reader: Reader
        if len(parts) == 1:
            source = Source(parts[0], options.encoding)
            name, reader = source.name, choose(source, options)
        else:
            source = reader = Several(parts, options, choose)
            name = os.fspath(paths[0]) + (f" and {len(paths) - 1:,} more" if paths[1:] else "")
        with _opened(name, source, reader, options) as file:
            yield file


@contextmanager
def _opened(
    name: str, source: Origin | Several, reader: Reader, options: Options
) -> Iterator[EventFile]:
    with ExitStack() as stack:
        order = None
        if reader.is_export:
            screen = QuestionScreen(reader, options.policy, is_chosen=bool(options.label))
            order = stack.enter_context(closing(TimeOrder(screen.watch(reader.rows()))))
            order.drop(screen.others(name))
        file = EventFile(name, source, reader, order)
        project = options.project or DEFAULT_PROJECT
        file.declared = [DeclareView(*view, project=project) for view in reader.scales.items()]
        yield file


def _labels(source: Source, options: Options) -> Reader:
    first_line = source.head.lstrip().partition("\n")[0]
    if source.document or is_xml(source) or is_json(source) or ".responses.users" in first_line:
        from streamer.formats.records import choose_reader  # a table starts sooner without these

        return choose_reader(source, options)
    return choose_layout(header_table(source, options), options)


def _answers(source: Source, options: Options, tag: str) -> Reader:
    def like_header(names: Cells) -> int:
        # With no worker column, two kinds of column are all that this header can name.
        return (likeness(names, options) + ("ruling" in names)) * 3 // 2

    if is_json(source):
        return _records(source, options, tag)
    return (Truth if tag == "gold" else Rulings)(TextTable(source, like_header), options)


def _records(source: Source, options: Options, tag: str) -> Reader:
    from streamer.formats.records import plain_records

    return plain_records(source, options, tag)


def _items(source: Source, options: Options) -> Reader:
    def like_header(names: Cells) -> int:
        return 3 * any(can_name("item", name) or name.strip() == options.item for name in names)

    if is_json(source):
        return _records(source, options, "item")
    return Items(TextTable(source, like_header, narrowest=1), options)
