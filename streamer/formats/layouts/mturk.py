"""Mechanical Turk's batch results."""

from typing import ClassVar

from streamer.core.api.fields import answer_of
from streamer.formats.columns import Columns
from streamer.formats.layouts.export import Export


class MTurk(Export):
    """Each Answer.* column is a view. Ticked boxes share a cell, split by bars."""

    kind = "an MTurk batch"
    marks = ("HITId", "WorkerId")
    usual: ClassVar = {
        "item": ("HITId",),
        "worker": ("WorkerId",),
        "time": ("SubmitTime",),
        "seconds": ("WorkTimeInSeconds",),
    }
    answer_prefix = "Answer."

    @classmethod
    def fits(cls, columns: Columns) -> bool:
        has_answers = any(key.startswith("answer") and key != "answer" for key in columns.keys)
        return has_answers and super().fits(columns)

    def find_answers(self) -> list[int]:
        return self.prefixed(self.answer_prefix)

    def answer_of(self, cell: str, view: str) -> str | None:
        return answer_of("label", cell.split("|")) if "|" in cell else super().answer_of(cell, view)
