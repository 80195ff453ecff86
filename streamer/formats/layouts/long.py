"""One row a label: item, worker, label and whatever else is known."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, cast

import numpy as np

from streamer.core.api.columns import Coded, Labels
from streamer.core.api.events import Event, Label
from streamer.core.api.fields import BadEvent
from streamer.formats.coded import checked_names, column_of, together
from streamer.formats.columns import OPTIONAL
from streamer.formats.dates import epochs
from streamer.formats.from_name import role_in_name
from streamer.formats.gather import has_objects
from streamer.formats.grid import Grid
from streamer.formats.inputs import Inputs
from streamer.formats.layouts.base import Layout, text_at
from streamer.formats.layouts.shape_columns import ShapeColumns
from streamer.formats.pairs import PAIR_HINT, find_sides, pair_name, winner_of
from streamer.formats.reading import BLOCK_ROWS, BadFile, Block, blocks_of
from streamer.formats.table import Cells

_SHARED = ("view", "topic", "project", "worker_kind", "worker_group")  # these have few values
_REMEMBERED = 4_096  # labels that differ in their answer or in those
_NO_COLUMN: list[tuple[int | None, str]] = [(None, "")]  # spans and boxes need no class


class Long(Layout):
    """With several label columns, each is a view."""

    kind = "a table with one label a row"

    def assign_columns(self) -> int:
        columns, options = self.columns, self.options
        answers = list(dict.fromkeys(columns.named("label", name) for name in options.label))
        self._sides = find_sides(columns, options, self.values)
        self._shape = ShapeColumns(self.table, columns, options, self.values)
        roles = ("item", "worker", *(() if answers else ("label",)), *OPTIONAL)
        self._at = found = columns.assign(options, (), roles)
        if "label" in found:
            answers = [found["label"]]
        if not self._sides and columns.has("left", "right"):
            if "item" not in found:
                raise BadFile(f"{columns.missing('item')}. Or, {PAIR_HINT}")
            self.doubts.append(PAIR_HINT)
        self._inputs = Inputs(columns)
        missing = [r for r in ("item", "worker") if r not in found]
        if self._sides and "item" in missing:
            missing.remove("item")
        if not answers and not self._shape:
            raise columns.missing([*missing, "label"][0])
        self._named = role_in_name(self.table.source, columns, missing, self._keys(), self.values)
        self.named = "".join(self._named)
        self._answers = [(at, columns.names[at] if len(answers) > 1 else "") for at in answers]
        if len(answers) > 1 and "view" in found:
            raise BadFile(f"{columns.file} has a view column, so give --label only once")
        return max([found.get(role, 0) for role in ("item", "worker", "view")] + answers)

    def events(self, cells: Cells) -> Sequence[Event]:
        text = {role: cells[at].strip() for role, at in self._at.items()} | self._named
        time = self.dates.read(text.get("time"))
        seconds = self.values.seconds(text.get("seconds"))
        left, right = (text_at(cells, at) for at in self._sides or (None, None))
        labels = []
        for at, view in self._answers or _NO_COLUMN:
            view = text.get("view", view)
            if self._shape or at is None:
                answer = self._shape.answer(cells, text_at(cells, at))
            else:
                answer = self.values.answer(cells[at], view)
            if self._sides and left and right:
                answer = winner_of(answer, left, right, [self.table.names[s] for s in self._sides])
            label = Label(
                text.get("item", pair_name(left, right)),
                text["worker"],
                answer,
                view,
                time,
                seconds,
                text.get("topic", ""),
                worker_kind=cast(Any, text.get("worker_kind")),
                worker_group=text.get("worker_group"),
                left=left or None,
                right=right or None,
                project=text.get("project") or self.project,
            )
            labels.append(label)
        return self._inputs.before(labels, cells) if self._inputs else labels

    def start_pass(self) -> None:
        super().start_pass()
        self._inputs.seen.clear()

    def blocks(self) -> Iterator[Block]:
        """Read the largest files a column at a time, and row by row only where something is odd."""
        is_plain = len(self._answers) == 1 and not (self._sides or self._named or self._inputs)
        if not is_plain or has_objects(self.values):
            yield from super().blocks()
            return
        self.start_pass()
        self._like = lru_cache(_REMEMBERED)(self._label_like)
        for lines, rows in self.table.blocks(self.needed):
            yield from self._blocks_in(lines, rows)

    def _blocks_in(self, lines: Sequence[int], rows: Sequence[Any]) -> Iterator[Block]:
        """Yield rows as Labels. Around an odd one, try again with fewer."""
        try:
            is_whole = isinstance(rows, Grid) or set(map(type, rows)) == {list}
            labels = self._labels(rows) if is_whole else None
        except BadEvent:
            labels = None
        if labels:
            yield lines, labels
        elif len(rows) <= BLOCK_ROWS:
            yield from blocks_of(self.rows_of(zip(lines, rows, strict=True)))
        else:
            for start in range(0, len(rows), step := max(len(rows) // 16, BLOCK_ROWS)):
                yield from self._blocks_in(lines[start : start + step], rows[start : start + step])

    def _labels(self, rows: Sequence[Any]) -> Labels:
        """Return what `events` would. Building a Label checks it, so few are built."""
        grid, at, own = rows if isinstance(rows, Grid) else None, self._at, {}

        def column(place: int) -> Coded:
            return grid.column(place) if grid else Coded.of(map(itemgetter(place), rows))

        for role in ("item", "worker"):
            names, codes = column(at[role])
            own[role] = Coded(checked_names(role, list(map(str.strip, names))), codes)
        if grid and "time" in at and (times := epochs(grid.numbers(at["time"]))) is not None:
            own["time"] = Coded(times, np.arange(len(rows)))
        readers = {"time": self.dates.of_column, "seconds": self.values.seconds_in_column}
        for role in readers.keys() & at.keys() - own.keys():
            cells, codes = column(at[role])
            own[role] = Coded(np.array(readers[role](cells), np.float64), codes)
        shared = [role for role in _SHARED if role in at]
        cells, codes = together(
            [column(self._answers[0][0] or 0), *(column(at[r]) for r in shared)]
        )
        likes = list(map(self._like, cells))
        for field in ("label", *shared):
            if len(set(values := column_of(likes, field))) > 1 or field == "label":
                own[field] = Coded(values, codes)
        return Labels(likes[0], own)

    def _label_like(self, cells: tuple[str, ...]) -> Label:
        roles = (role for role in _SHARED if role in self._at)
        fields: dict[str, Any] = dict(zip(roles, map(str.strip, cells[1:]), strict=True))
        fields["project"] = fields.get("project") or self.project
        return Label("-", "-", self.values.answer(cells[0], fields.get("view", "")), **fields)

    def _keys(self) -> Iterator[tuple[str, ...]]:
        """Start a pass over what tells one vote from another."""
        at = [self._at[role] for role in ("item", "worker", "view") if role in self._at]
        at += self._sides or ()
        return (tuple(cells[column] for column in at) for cells in self.table.good_rows())
