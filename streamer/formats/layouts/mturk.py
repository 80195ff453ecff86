"""Mechanical Turk's batch results."""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

from streamer.core.api.limits import MAX_CLASS_CHARS
from streamer.formats.answers import FORM_SIZE, AnswerReader, form_size
from streamer.formats.columns import Columns, key_of
from streamer.formats.layouts.export import PlatformLayout
from streamer.formats.lists import nested_in
from streamer.formats.reading import Row
from streamer.formats.table import Cells

_FORM = "taskAnswers"
_LISTS = ("boundingBoxes", "entities", "labels")  # a form's field that has a column of its own


class MTurk(PlatformLayout):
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
    has_comments = has_hidden_fields = True

    @classmethod
    def fits(cls, columns: Columns) -> bool:
        has_answers = any(key.startswith("answer") and key != "answer" for key in columns.keys)
        return has_answers and super().fits(columns)

    def choose_answers(self) -> list[int]:
        self._size = {
            key_of(name).partition(key_of(FORM_SIZE))[2]: at
            for at, name in enumerate(self.columns.names)
            if key_of(FORM_SIZE) in key_of(name)
        }
        self.columns.roles.update(dict.fromkeys(self._size.values(), "the image's size"))
        form = self.columns.take("label", self.answer_prefix + _FORM)
        if form is None:
            return super().choose_answers()
        return [form] if self._form.chosen else self.find_answers()

    def find_answers(self) -> list[int]:
        return [at for at in self.prefixed(self.answer_prefix) if at not in self._size.values()]

    def size_of(self, cells: Cells) -> object:
        if _FORM in self.answers:
            return form_size(nested_in(cells[self.answers[_FORM]].strip()))
        return {side: cells[at] for side, at in self._size.items()}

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
                answers.update(self._form.of_form(nested_in(text) or text))
        return answers

    def answer_of(self, cell: str, view: str) -> str | None:
        nested = nested_in(cell.strip())
        if isinstance(nested, list) and (field := view.rpartition(".")[2]) in _LISTS:
            return self.nested.of_field({field: nested}, view)
        if nested == {}:  # a box that was left empty
            return None
        is_text = self.values.policy.scale_of(view) in ("text", "ranking")
        if (
            nested is None and "|" in cell and not is_text and len(cell) <= MAX_CLASS_CHARS
        ):  # ticked boxes
            return self.values.choices(cell.split("|"), view)
        return super().answer_of(cell, view)

    @cached_property
    def _form(self) -> AnswerReader:
        chosen = tuple(name for name in self.options.label if not name.endswith(_FORM))
        return AnswerReader(self, self.values, chosen)
