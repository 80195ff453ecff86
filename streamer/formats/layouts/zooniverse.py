"""Zooniverse's classifications export."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from streamer.core.api.events import Event, Gold, Label
from streamer.core.api.fields import BadEvent, shown
from streamer.formats.answers import AnswerReader
from streamer.formats.columns import Columns
from streamer.formats.inputs import item_event
from streamer.formats.layouts.base import Layout, text_at
from streamer.formats.lists import nested_in
from streamer.formats.objects import quarter_turns, scale_shown
from streamer.formats.reading import Row
from streamer.formats.screening import fault_of
from streamer.formats.table import Cells


class Zooniverse(Layout):
    """Each task is a view. Every workflow has a T0, so with several the view is as in 7:T0."""

    kind = "a Zooniverse export"
    is_export = has_comments = True
    usual: ClassVar = {
        "item": "subject_ids",
        "worker": "user_name",  # a guest has no user_id
        "time": "created_at",
        "label": "annotations",
        "workflow": "workflow_id",
        "gold": "gold_standard",
        "seconds": "metadata",
        "shown to experts": "subject_data",
    }

    @classmethod
    def fits(cls, columns: Columns) -> bool:
        """Say whether a header is this platform's."""
        return columns.has("user_name", "annotations", "subject_ids")

    def assign_columns(self) -> int:
        flags = {"item": self.options.item, "worker": self.options.worker}
        self._at = {
            role: self.columns.named(role, flag)
            if (flag := flags.get(role))
            else self.columns.take(role, name)
            for role, name in self.usual.items()
        }
        workflows = {text_at(cells, self._at["workflow"]) for cells in self.table.good_rows()}
        self._has_several = len(workflows) > 1 or self.table.source.is_one_of_many
        chosen = tuple(name for name in self.options.label if name != "annotations")
        self._answers = AnswerReader(self, self.values, chosen)
        self._shown: set[tuple[str, str]] = set()
        self._questions: dict[str, str] = {}
        self._reworded: set[str] = set()
        return max(self._at[role] or 0 for role in ("item", "worker", "label"))

    def answer_cells(self) -> Iterator[str]:
        return iter(())

    def rows(self) -> Iterator[Row]:
        self._shown.clear()
        yield from super().rows()
        self._answers.check_chosen(self.columns.file)

    def events(self, cells: Cells) -> Sequence[Event | BadEvent]:
        text = {role: text_at(cells, at) for role, at in self._at.items()}
        item, prefix = text["item"], f"{text['workflow']}:" if self._has_several else ""
        tasks = nested_in(text["label"])
        answers = dict(self._answers_in(text["label"] if tasks is None else tasks, prefix))
        if text["gold"].casefold() == "true":
            given = ((view, answer) for view, answer in answers.items() if answer is not None)
            return [Gold(item, answer, view, project=self.project) for view, answer in given]
        time, seconds = self.dates.read(text["time"]), self._seconds(nested_in(text["seconds"]))
        events: list[Event | BadEvent] = [
            fault_of(answer, view)
            or Label(item, text["worker"], answer, view, time, seconds, project=self.project)
            for view, answer in answers.items()
        ]
        if any(answers.values()) and (item, prefix) not in self._shown:
            self._shown.add((item, prefix))
            subjects = nested_in(text["shown to experts"])
            if isinstance(subjects, dict) and isinstance(own := subjects.get(item), dict):
                # A name that starts with # or // is hidden from volunteers.
                inputs = {k: v for k, v in own.items() if not str(k).startswith(("#", "//"))}
                views = (view for view, answer in answers.items() if answer)
                events[:0] = filter(None, [item_event(item, inputs, self.project, views)])
        return events

    def _seconds(self, metadata: Any) -> float | None:
        if not isinstance(metadata, dict):
            return None
        start, end = (self.dates.read(metadata.get(key)) for key in ("started_at", "finished_at"))
        return end - start if start and end and end >= start else None

    def _answers_in(self, tasks: Any, prefix: str) -> Iterator[tuple[str, str | None]]:
        if not (isinstance(tasks, list) and all(_has(task, "task") for task in tasks)):
            raise BadEvent(f"annotations must be a JSON list of tasks, not {shown(tasks)}")
        for task in tasks:
            view, value = f"{prefix}{task['task']}", task.get("value")
            if isinstance(value, list) and value and _has(value[0], "task"):  # a combination
                yield from self._answers_in(value, prefix)
            elif not self._answers.is_wanted(view):
                continue
            elif task.get("taskType") == "text" and not self._is_text_asked(view):
                self.notes.left_out["transcriptions; to read them, add --scale text"] += 1
            else:
                self._note_question(view, task.get("task_label"))
                yield view, self._answer(value, view)

    def _is_text_asked(self, view: str) -> bool:
        return bool(self._answers.chosen) or self.values.policy.scale_of(view) == "text"

    def _answer(self, value: Any, view: str) -> str | None:
        answers = self._answers
        value = [value] if _has(value, "select_label") else value
        if not (isinstance(value, list) and value):
            return answers.any(value, view)
        if all(isinstance(choice, str) for choice in value):  # a question with several answers
            return answers.listed(value, view, "tags")
        if all(_has(entry, "choice") for entry in value):  # a survey
            self.notes.left_out["answers to a survey's further questions"] += sum(
                len(entry["answers"]) for entry in value if isinstance(entry.get("answers"), dict)
            )
            return answers.any(list(dict.fromkeys(str(one["choice"]) for one in value)), view)
        if all(_has(entry, "select_label") for entry in value):  # dropdowns, each within the last
            chosen = (entry.get("label", entry.get("value")) for entry in value)
            return answers.any(" > ".join(str(one) for one in chosen if one is not None), view)
        boxes = [
            mark
            for mark in value
            if scale_shown([mark]) == "boxes" and quarter_turns(mark.get("angle")) is not None
        ]
        self.notes.left_out["marks that are not upright rectangles"] += len(value) - len(boxes)
        return answers.listed(boxes, view, "boxes") if boxes else None

    def _note_question(self, view: str, words: object) -> None:
        if not isinstance(words, str) or view in self._reworded:
            return
        if (first := self._questions.setdefault(view, words)) != words:
            self._reworded.add(view)
            self.doubts.append(
                f"{view} asks both {shown(first)} and {shown(words)}, and counts as one question; "
                "if it is not, keep the rows of one workflow_version"
            )


def _has(value: object, key: str) -> bool:
    return isinstance(value, dict) and key in value
