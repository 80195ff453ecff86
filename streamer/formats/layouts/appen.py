"""Appen's full report, formerly CrowdFlower's and Figure Eight's."""

from itertools import islice
from typing import ClassVar

from streamer.formats.columns import Columns
from streamer.formats.layouts.base import text_at
from streamer.formats.layouts.export import PlatformLayout
from streamer.formats.reading import ALL_COLUMNS, BadFile, listed
from streamer.formats.table import Cells

_SAMPLE_ROWS = 2_000


class Appen(PlatformLayout):
    """Nothing tells an answer column from an input, so the user names it."""

    kind = "an Appen report"
    marks = ("_unit_id", "_worker_id")
    usual: ClassVar = {
        "item": ("_unit_id",),
        "worker": ("_worker_id",),
        "time": ("_created_at",),
        "started": ("_started_at",),
    }
    date_order = "mdy"
    has_pages = True

    @classmethod
    def fits(cls, columns: Columns) -> bool:
        # Without its underscores "unit_id, worker_id" is anybody's header.
        return super().fits(columns) and any(name.startswith("_") for name in columns.names)

    def assign_columns(self) -> int:
        self._is_golden = self.columns.take("gold", "_golden")
        return super().assign_columns()

    def find_answers(self) -> list[int]:
        names = [name for name in self.columns.names if name and not name.startswith("_")]
        raise BadFile(
            f"{self.columns.file} is an Appen report, which does not mark its answers; "
            f"name their column with --label (found: {listed(names, ALL_COLUMNS)})"
        )

    def find_inputs(self) -> list[int]:
        """Return the columns that are the same in all of a unit's rows, gold apart."""
        rows = list(islice(self.table.good_rows(), _SAMPLE_ROWS))
        units = list(map(self.item_of, rows))
        return [
            at
            for at in self.columns.free()
            if not (name := self.columns.names[at]).startswith("_")
            and not name.endswith(("_gold", "_gold_reason"))
            and len(set(zip(units, (cells[at] for cells in rows), strict=True))) == len(set(units))
        ]

    def gold_name(self, view: str) -> str:
        return f"{view}_gold"

    def answer_of(self, cell: str, view: str) -> str | None:
        choices = cell.splitlines()
        if choices[1:] and self.values.policy.scale_of(view) not in ("text", "ranking"):
            return self.values.choices(choices, view)
        return super().answer_of(cell, view)

    def gold_of(self, cells: Cells, at: int, view: str) -> str | None:
        if text_at(cells, self._is_golden).casefold() in ("false", "0"):
            return None
        if len(cells[at].strip().splitlines()) > 1:
            # It may mean "any of these", and then a right answer would count as wrong.
            self.notes.left_out["gold cells that list several answers"] += 1
            return None
        return super().gold_of(cells, at, view)
