"""One row an item, one column a worker."""

import re
from collections import Counter, deque
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from streamer.core.api.events import Event, Label
from streamer.core.api.fields import BadEvent, name_of, shown
from streamer.core.api.limits import MAX_ITEM_CHARS
from streamer.formats.columns import can_name, key_of
from streamer.formats.layouts.base import Layout, text_at
from streamer.formats.reading import BadFile, listed
from streamer.formats.table import Cells

_SAMPLE_CELLS = 200_000
_NUMBERED = re.compile(r"(.+?)(\d+|[a-z])")
_SUMMARIES = {"total", "totals", "grandtotal", "sum", "mean", "average", "avg", "median"}
_NOT_WORKERS = _SUMMARIES | {"majority", "majorityvote", "consensus", "final", "finallabel"}
_NOT_WORKERS |= {"agreement", "note", "notes", "comment", "comments", "remark", "remarks"}
_SUMMARY_ROWS = 3


class Wide(Layout):
    """An empty cell is an item that the worker was not given, so it is not even a skip."""

    kind = "a table with one column a worker"
    answer_roles = ("worker",)

    def assign_columns(self) -> int:
        columns, options = self.columns, self.options
        workers = [columns.named("worker", name) for name in options.label]
        # A row is one item, so "id" and "text" name it equally well.
        names = (name for name in columns.names if can_name("item", name))
        if options.item is None:
            options = replace(options, item=next(names, None))
        found = columns.assign(options, (), ("item", "view", "topic"))
        if "item" not in found and (0 in columns.roles or (columns.names[0] and not options.wide)):
            raise columns.missing("item")
        self._item, self._view = found.get("item", 0), found.get("view")
        self._topic = found.get("topic")
        columns.roles[self._item] = "item"
        self._workers = workers or self._find_workers()
        columns.roles.update(dict.fromkeys(self._workers, "worker"))
        called = Counter(columns.names[at] for at in self._workers)
        if twice := [name for name, count in called.items() if count > 1]:
            raise BadFile(f"{columns.file} has two columns called {twice[0]!r}; rename one")
        return self._item

    def events(self, cells: Cells) -> Sequence[Event]:
        item = name_of("item", text_at(cells, self._item), MAX_ITEM_CHARS)
        if key_of(item) in _SUMMARIES and item in self._last_items:
            raise BadEvent(f"{shown(item)} sums up the rows above; if it is an item, move it up")
        view, topic = text_at(cells, self._view), text_at(cells, self._topic)
        names = self.columns.names
        return [
            Label(item, names[at], answer, view, topic=topic, project=self.project)
            for at in self._workers
            if cells[at] and (answer := self.values.answer(cells[at], view)) is not None
        ]

    @cached_property
    def _last_items(self) -> set[str]:
        last = deque(self.table.good_rows(), _SUMMARY_ROWS)
        return {text_at(cells, self._item) for cells in last}

    def _find_workers(self) -> list[int]:
        columns = self.columns
        others = [
            at
            for at in columns.free()
            if columns.keys[at] not in _NOT_WORKERS
            and not any(can_name(role, columns.names[at]) for role in ("truth", "item", "time"))
        ]
        if self.options.wide and others:
            return others
        numbered = [
            at
            for at in others
            if (name := _NUMBERED.fullmatch(columns.keys[at])) and can_name("worker", name[1])
        ]
        workers = numbered if len(numbered) > 1 else others
        rows = list(islice(self.table.good_rows(), _SAMPLE_CELLS // len(columns.names)))
        items = {(cells[self._item], text_at(cells, self._view)) for cells in rows}
        # In a table of one label a row the items come again and again.
        if len(workers) < 2 or len(items) < 0.9 * len(rows):
            raise columns.missing("worker")
        answers = {at: Counter(filter(None, (text_at(row, at) for row in rows))) for at in workers}
        givers = Counter(answer for own in answers.values() for answer in own)
        unlike = [
            columns.names[at]
            for at, own in answers.items()
            if 2 * sum(count for answer, count in own.items() if givers[answer] > 1) < own.total()
        ]
        has_pairs = any(columns.keys[at].startswith(("label", "answer")) for at in others)
        if unlike and (workers is others or has_pairs):
            raise BadFile(
                f"{columns.missing('worker')}. If each worker has a column, add --wide and name "
                f"those columns with --label: the answers in {listed(unlike)} are unlike the rest"
            )
        return workers
