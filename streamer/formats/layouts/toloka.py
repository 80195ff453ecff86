"""Toloka's assignments file."""

from hashlib import sha256
from typing import ClassVar

from streamer.core.api.limits import MAX_ITEM_CHARS
from streamer.formats.layouts.base import text_at
from streamer.formats.layouts.export import PlatformLayout
from streamer.formats.pairs import PairColumns
from streamer.formats.table import Cells


class Toloka(PlatformLayout):
    """Without a task's id, its inputs name the item."""

    kind = "a Toloka export"
    marks = ("ASSIGNMENT:worker_id",)
    usual: ClassVar = {
        "item": ("ASSIGNMENT:task_id",),
        "worker": ("ASSIGNMENT:worker_id",),
        "time": ("ASSIGNMENT:submitted",),
        "started": ("ASSIGNMENT:started",),
        "page": ("ASSIGNMENT:assignment_id",),
        "reward": ("ASSIGNMENT:reward",),
    }
    answer_prefix, input_prefix = "OUTPUT:", "INPUT:"
    has_pages = has_comments = has_hidden_fields = True

    def find_pairs(self) -> PairColumns | None:
        self._naming = self.find_inputs() if self.at["item"] is None else []
        if self.at["item"] is None and not self._naming:
            raise self.columns.missing("item")
        self.columns.roles.update(dict.fromkeys(self._naming, "item"))
        return super().find_pairs()

    def find_answers(self) -> list[int]:
        return self.prefixed(self.answer_prefix)

    def gold_name(self, view: str) -> str:
        return f"GOLDEN:{view}"

    def answer_of(self, cell: str, view: str) -> str | None:
        if cell.startswith('{"'):  # a list of objects may lack its brackets, and escape its commas
            cell = "[" + cell.replace("\\,", ",") + "]"
        return super().answer_of(cell, view)

    def item_of(self, cells: Cells) -> str:
        if not self._naming:
            return super().item_of(cells)
        inputs = [text_at(cells, at) for at in self._naming]
        item = " | ".join(inputs) if any(inputs) else ""
        if len(item) <= MAX_ITEM_CHARS:
            return item
        return f"{item[:200]}... {sha256(item.encode(errors='replace')).hexdigest()[:32]}"
