"""A row for each item and a column for each worker, or the other way round."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from streamer.core.api.columns import Coded, Labels
from streamer.core.api.events import Event, Label
from streamer.core.api.fields import BadEvent, label_of, name_of, shown
from streamer.core.api.limits import MAX_ITEM_CHARS
from streamer.formats.cells import UNKNOWN
from streamer.formats.coded import checked_names
from streamer.formats.columns import key_of
from streamer.formats.gather import has_objects
from streamer.formats.grid import Grid
from streamer.formats.inputs import Inputs
from streamer.formats.layouts.alike import SUMMARIES, WHOLE_FLOAT, Sample, is_number, plain
from streamer.formats.layouts.base import Layout, text_at
from streamer.formats.layouts.wide_plan import WidePlan
from streamer.formats.reading import BadFile, Block, blocks_of
from streamer.formats.table import Cells

_SUMMARY_ROWS = 3
_REPEATS_ALLOWED = 0.1  # in a table of one label a row, the items come again and again


class Wide(Layout):
    """An empty cell is an item that the worker was not given, so it is not even a skip."""

    def assign_columns(self) -> int:
        sample = Sample(self.table.good_rows(), len(self.columns.names))
        self._plan = plan = WidePlan(self.columns, sample, self.options)
        self.kind = f"a table with one column for each {plan.column_role}"
        self.doubts += plan.doubts
        self._check_repeats()
        if plan.row_role == "item":
            self._inputs = Inputs(self.columns)
        answers = sample.vocabulary(plan.answers)
        declared = set(self.values.policy.classes)
        # Among numbers, R's NA is a gap.
        self._gaps = UNKNOWN - declared if all(map(is_number, answers)) else {""}
        cells = {row[at] for row in sample.rows for at in plan.answers}
        self._has_floats = any(WHOLE_FLOAT.fullmatch(cell) for cell in cells - declared) and (
            any(map(str.isdecimal, cells)) or not any("." in answer for answer in answers)
        )
        return plan.key or int(self.options.no_header)  # a line of one cell is no row of answers

    def describe(self) -> list[str]:
        numbered = [f"{self._plan.row_role} = the row's number"] if self._plan.key is None else []
        return [*super().describe(), *numbered]

    def is_heading(self, at: int) -> bool:
        """Say whether a column's name is a worker or an item, and its cells are answers."""
        return at in self._plan.answers and not self._plan.workers_at

    def answer_cells(self) -> Iterator[str]:
        return (row[at] for row in self.table.good_rows() for at in self._plan.answers)

    def start_pass(self) -> None:
        super().start_pass()
        if self._plan.row_role == "item":
            self._inputs.seen.clear()

    def events(self, cells: Cells) -> Sequence[Event]:
        plan, own = self._plan, self._name_of(cells)
        view = text_at(cells, plan.view)
        about: dict[str, Any] = {"topic": text_at(cells, plan.topic), "project": self.project}
        about["system"] = text_at(cells, plan.system)
        labels = []
        for at in plan.answers:
            if cells[at] and (answer := self._answer(cells[at], view)) is not None:
                other = self.columns.names[at]
                if plan.workers_at:
                    other = text_at(cells, plan.workers_at[at])
                item, worker = (own, other) if plan.row_role == "item" else (other, own)
                labels.append(Label(item, worker, answer, view, **about))
        is_shown = plan.row_role == "item" and self._inputs
        return self._inputs.before(labels, cells) if is_shown else labels

    def blocks(self) -> Iterator[Block]:
        """Read a plain table a column at a time, and row by row where something is odd."""
        plan = self._plan
        is_plain = plan.row_role == "item" and plan.view is plan.topic is plan.system is None
        is_plain = is_plain and not (plan.workers_at or (self._inputs and self.table.shows_items))
        if not is_plain or plan.key is None or has_objects(self.values):
            yield from super().blocks()
            return
        self.start_pass()
        for lines, rows in self.table.blocks(self.needed):
            block = None
            with suppress(BadEvent):
                block = self._block(lines, rows, plan.key) if isinstance(rows, Grid) else None
            if block is None:
                yield from blocks_of(self.rows_of(zip(lines, rows, strict=True)))
            elif block[0]:
                yield block

    def _block(self, lines: Sequence[int], grid: Grid, key: int) -> Block | None:
        items, item_codes = grid.column(key)
        items = checked_names("item", list(map(str.strip, items)))
        if not SUMMARIES.isdisjoint(map(key_of, items[-_SUMMARY_ROWS:])):
            return None
        answers: list[str | None] = []
        found = []
        for worker, at in enumerate(self._plan.answers):
            cells, codes = grid.column(at)
            own = [label_of("label", self._answer(cell, "")) for cell in cells]
            rows = np.flatnonzero(np.array([answer is not None for answer in own])[codes])
            found.append(np.stack([rows, np.full(len(rows), worker), codes[rows] + len(answers)]))
            answers += own
        table = np.concatenate(found, axis=1)
        row, worker_codes, codes = table[:, np.argsort(table[0], kind="stable")]
        workers = checked_names("worker", [self.columns.names[at] for at in self._plan.answers])
        columns = {"item": Coded(items, item_codes[row]), "worker": Coded(workers, worker_codes)}
        labels = Labels(
            Label("-", "-", None, project=self.project), columns | {"label": Coded(answers, codes)}
        )
        return (row + lines[0]).tolist(), labels

    def _answer(self, cell: str, view: str) -> str | None:
        if (text := cell.strip()) in self._gaps:
            return None
        return self.values.answer(plain(text) if self._has_floats else text, view)

    def _name_of(self, cells: Cells) -> str:
        plan, source = self._plan, self.table.source
        if plan.key is None:
            number = str(self.notes.place - self.table.header_line)
            return f"{source.own_name}/{number}" if source.is_one_of_many else number
        name = name_of(plan.row_role, text_at(cells, plan.key), MAX_ITEM_CHARS)
        if key_of(name) in SUMMARIES and name in self._last_names:
            raise BadEvent(f"{shown(name)} sums up the rows above; if it does not, move it up")
        return name

    @cached_property
    def _last_names(self) -> set[str]:
        last = deque(self.table.good_rows(), _SUMMARY_ROWS)
        return {text_at(cells, self._plan.key) for cells in last}

    def _check_repeats(self) -> None:
        plan, role = self._plan, self._plan.row_role
        if plan.key is None:
            return
        columns = (plan.key,) if plan.view is None else (plan.key, plan.view)
        names = (tuple(map(str.strip, cells)) for cells in self.table.cells_in(*columns))
        rows = Counter(name for name in names if name[0])
        if not (repeats := rows.total() - len(rows)):
            return
        (name, *_), times = rows.most_common(1)[0]
        found = f"the {role} {shown(name)} has {times:,} rows"
        if repeats <= _REPEATS_ALLOWED * rows.total() or getattr(self.options, role):
            self.doubts.append(f"{found}; where they answer twice, the later answer counts")
        elif self.options.wide or self.options.rows:
            raise BadFile(
                f"{self.columns.file}: the {role} column repeats ({found}); with --{role}, name "
                "one that tells the rows apart, or this one to let later rows replace earlier ones"
            )
        else:
            raise self.columns.missing(plan.column_role)
