"""One row a label: item, worker, label and whatever else is known."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

import numpy as np

from streamer.core.api.columns import Coded, Labels
from streamer.core.api.events import Event, Label
from streamer.core.api.fields import BadEvent
from streamer.formats.coded import checked_names, column_of, together
from streamer.formats.columns import SHARED
from streamer.formats.dates import epochs
from streamer.formats.gather import has_objects
from streamer.formats.grid import Grid
from streamer.formats.layouts.base import Layout, text_at
from streamer.formats.layouts.object_columns import ShapeColumns, TagColumns
from streamer.formats.reading import BLOCK_ROWS, BadFile, Block, blocks_of
from streamer.formats.roles import LabelRoles
from streamer.formats.table import Cells

_REMEMBERED = 4_096  # labels that differ in their answer or in a shared field
_NO_COLUMN: list[tuple[int | None, str]] = [(None, "")]  # spans and boxes need no class


class Long(Layout):
    """With several label columns, each is a view."""

    kind = "a table with one label a row"

    def assign_columns(self) -> int:
        columns, options = self.columns, self.options
        self._shape = ShapeColumns(self.table, columns, options, self.values)
        self._roles = roles = LabelRoles(columns, options, self.values, self.table.good_rows)
        answers, self._at = roles.answers, roles.at
        is_tags = self.values.policy.scale == "tags"
        candidates = answers if is_tags and answers else [] if answers else columns.free()
        self._tags = tags = TagColumns(self.table, columns, candidates)
        if tags and not is_tags and not self._shape:
            raise BadFile(f"{columns.missing('label')}. Or, {tags.hint()}")
        if answers and tags.at != answers:
            tags.at = []
        if tags.at:
            answers.clear()
            columns.roles.update(dict.fromkeys(tags.at, "tags"))
        roles.settle(self, self.table.source, has_answers=bool(self._shape or tags))
        self._inputs = roles.inputs
        self._answers = [(at, columns.names[at] if len(answers) > 1 else "") for at in answers]
        if len(answers) > 1 and "view" in self._at:
            raise BadFile(f"{columns.file} has a view column, so give --label only once")
        return max([self._at.get(role, 0) for role in ("item", "worker", "view")] + answers)

    def events(self, cells: Cells) -> Sequence[Event]:
        fields: dict[str, Any] = {role: cells[at].strip() for role, at in self._at.items()}
        fields |= self._roles.named
        fields["time"] = self.dates.read(fields.get("time"))
        fields["seconds"] = self.values.seconds(fields.get("seconds"))
        fields["project"] = fields.get("project") or self.project
        pairs, labels = self._roles.pairs, []
        for at, view in self._answers or _NO_COLUMN:
            view = fields.get("view", view)
            if self._shape or at is None:
                tags = self._tags
                answer = (
                    tags.answer(cells) if tags else self._shape.answer(cells, text_at(cells, at))
                )
            else:
                is_spans = self.values.policy.scale_of(view) == "spans"
                answer = self.values.answer(cells[at], view, self._inputs.text(cells) * is_spans)
            own = fields | {"view": view, "label": answer}
            labels.append(Label(**(pairs.applied(own, cells) if pairs else own)))
        return self._inputs.before(labels, cells) if self._inputs else labels

    def start_pass(self) -> None:
        super().start_pass()
        self._inputs.seen.clear()

    def blocks(self) -> Iterator[Block]:
        """Read the largest files a column at a time, and row by row only where something is odd."""
        has_more = self.named or self._roles.pairs or (self._inputs and self.table.shows_items)
        if len(self._answers) != 1 or has_more or has_objects(self.values):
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
        shared = [role for role in SHARED if role in at]
        cells, codes = together(
            [column(self._answers[0][0] or 0), *(column(at[r]) for r in shared)]
        )
        likes = list(map(self._like, cells))
        for field in ("label", *shared):
            if len(set(values := column_of(likes, field))) > 1 or field == "label":
                own[field] = Coded(values, codes)
        return Labels(likes[0], own)

    def _label_like(self, cells: tuple[str, ...]) -> Label:
        roles = (role for role in SHARED if role in self._at)
        fields: dict[str, Any] = dict(zip(roles, map(str.strip, cells[1:]), strict=True))
        fields["project"] = fields.get("project") or self.project
        return Label("-", "-", self.values.answer(cells[0], fields.get("view", "")), **fields)
