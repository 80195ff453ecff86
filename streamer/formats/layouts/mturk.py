"""Mechanical Turk's batch results."""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

from streamer.formats.answers import Answers
from streamer.formats.columns import Columns, key_of
from streamer.formats.crowd_forms import form_answers
from streamer.formats.layouts.export import Export
from streamer.formats.lists import nested_in
from streamer.formats.reading import Row
from streamer.formats.table import Cells

_FORM = "taskAnswers"
_LISTS = ("boundingBoxes", "entities", "labels")  # a form's field that has a column of its own


class MTurk(Export):
    """Each Answer.* column is a view, or each field in Answer.taskAnswers."""

    kind = "an MTurk batch"
    marks = ("HITId", "WorkerId")
    usual: ClassVar = {
        "item": ("HITId",),
        "worker": ("WorkerId",),
        "time": ("SubmitTime",),
        "seconds": ("WorkTimeInSeconds",),
        "reward": ("Reward",),
    }
    answer_prefix, input_prefix = "Answer.", "Input."

    @classmethod
    def fits(cls, columns: Columns) -> bool:
        has_answers = any(key.startswith("answer") and key != "answer" for key in columns.keys)
        return has_answers and super().fits(columns)

    def choose_answers(self) -> list[int]:
        form = self.columns.take("label", self.answer_prefix + _FORM)
        if form is None:
            return super().choose_answers()
        return [form] if self._form.chosen else self.find_answers()

    def find_answers(self) -> list[int]:
        return self.prefixed(self.answer_prefix)

    def rows(self) -> Iterator[Row]:
        yield from super().rows()
        if _FORM in self.answers:
            self._form.check_chosen(self.columns.file)

    def answers_of(self, cells: Cells) -> dict[str, str | None]:
        answers = {}
        for view, at in self.answers.items():
            if key_of(view) != key_of(_FORM):
                answers[view] = self.answer_of(cells[at], view)
            elif text := cells[at].strip():
                answers.update(form_answers(nested_in(text) or text, self._form))
        return answers

    def answer_of(self, cell: str, view: str) -> str | None:
        nested = nested_in(cell.strip())
        if isinstance(nested, list) and (field := view.rpartition(".")[2]) in _LISTS:
            return dict(form_answers({view: {field: nested}}, Answers(self, self.values, ())))[view]
        if nested is None and "|" in cell:  # ticked boxes
            return self.values.choices(cell.split("|"), view)
        return super().answer_of(cell, view)

    @cached_property
    def _form(self) -> Answers:
        chosen = tuple(name for name in self.options.label if not name.endswith(_FORM))
        return Answers(self, self.values, chosen)
