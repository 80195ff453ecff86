"""Toloka's assignments file."""

from collections import Counter
from hashlib import sha256
from typing import ClassVar

from streamer.core.api.limits import MAX_ITEM_CHARS
from streamer.formats.layouts.base import text_at
from streamer.formats.layouts.export import Export
from streamer.formats.table import Cells


class Toloka(Export):
    """Times belong to a page of tasks, so each task gets an equal share of the page's seconds."""

    kind = "a Toloka export"
    marks = ("ASSIGNMENT:worker_id",)
    usual: ClassVar = {
        "item": ("ASSIGNMENT:task_id",),
        "worker": ("ASSIGNMENT:worker_id",),
        "time": ("ASSIGNMENT:submitted",),
        "started": ("ASSIGNMENT:started",),
    }
    answer_prefix = "OUTPUT:"

    def assign_columns(self) -> int:
        last = super().assign_columns()
        self._inputs = self.prefixed("INPUT:") if self.at["item"] is None else []
        if self.at["item"] is None and not self._inputs:
            raise self.columns.missing("item")
        self.columns.roles.update(dict.fromkeys(self._inputs, "item"))
        self._page = self.columns.take("page", "ASSIGNMENT:assignment_id")
        self._page_sizes = Counter(map(self._page_of, self.table.good_rows()))
        return last

    def find_answers(self) -> list[int]:
        return self.prefixed(self.answer_prefix)

    def gold_name(self, view: str) -> str:
        return f"GOLDEN:{view}"

    def item_of(self, cells: Cells) -> str:
        if not self._inputs:
            return super().item_of(cells)
        inputs = [text_at(cells, at) for at in self._inputs]
        item = " | ".join(inputs) if any(inputs) else ""
        if len(item) <= MAX_ITEM_CHARS:
            return item
        return f"{item[:200]}... {sha256(item.encode(errors='replace')).hexdigest()[:32]}"

    def tasks_timed(self, cells: Cells) -> int:
        return self._page_sizes[self._page_of(cells)] or 1

    def _page_of(self, cells: Cells) -> tuple[str, str]:
        page = text_at(cells, self._page) or text_at(cells, self.at["started"])
        return text_at(cells, self.at["worker"]), page
