"""Label Studio's CSV export."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, ClassVar

import msgspec
from msgspec.structs import replace

from streamer.core.api.events import DeclareView, Event, Gold, Label
from streamer.core.api.fields import BadEvent, shown
from streamer.formats.columns import Columns
from streamer.formats.label_studio.annotations import AnnotatedTask
from streamer.formats.label_studio.json_export import (
    check_sides,
    left_out,
    reading_for,
    scales_of,
    several_choices,
)
from streamer.formats.label_studio.questions import Question
from streamer.formats.label_studio.results import ALIASES, is_region
from streamer.formats.layouts.base import text_at
from streamer.formats.layouts.export import PlatformLayout
from streamer.formats.reading import BadFile, Row, listed
from streamer.formats.screening import is_comment
from streamer.formats.table import Cells

_SAMPLE_ROWS = 5_000
_REPEATS_THAT_TELL = 50  # second annotations; a column that never differs in so many is data
_PATH = re.compile(r"/|\w+://")
_PATHS = re.compile(r'\["(/|\w+://)')
_OBJECTS = re.compile(r'\[?\{\s*"')  # such as [{"rating": 4}] or {"choices": ["a", "b"]}
# A cell does not give its result's type, but one of its keys does.
_TYPES = {"selected": "pairwise"} | {
    kind: kind for kind in ("choices", "rating", "number", "taxonomy", "labels", "rectanglelabels")
}
_TYPES |= {kind: kind for kind in ("hypertextlabels", "ranker")}


class LabelStudio(PlatformLayout):
    """The task's data and the answers stand side by side, so they are told apart by their cells."""

    kind = "a Label Studio export"
    has_own_ids = True
    marks = ("id", "annotator", "lead_time")
    usual: ClassVar = {
        "item": ("id",),
        "worker": ("annotator",),
        "time": ("updated_at", "created_at"),
        "started": ("created_at",),
        "seconds": ("lead_time",),
        "id": ("annotation_id",),
    }

    @classmethod
    def fits(cls, columns: Columns) -> bool:
        return super().fits(columns) and (columns.has("annotation_id") or not columns.has("item"))

    def assign_columns(self) -> int:
        self._sample = list(islice(self.table.good_rows(), _SAMPLE_ROWS))
        needed = super().assign_columns()
        self._types = {view: self._type_in(at) for view, at in self.answers.items()}
        questions = {view: Question(kind) for view, kind in self._types.items()}
        self._reading = reading_for(self.options, questions)
        self._reading.notes = self.notes
        self.scales = scales_of(self._reading)
        names = [self.columns.names[at] for at in self._data]
        check_sides(self.columns.file, self.options, questions, names)
        has_images = any(_PATHS.match(row[at]) for row in self._sample for at in self._data)
        if has_images and "boxes" in self.scales.values():
            raise BadFile(
                f"{self.columns.file} does not say which of a task's images a box is on; "
                "export as JSON"
            )
        self._names_differ = self._check_names()
        return needed

    def find_pairs(self) -> None:
        """A Pairwise question finds its own members."""

    def find_answers(self) -> list[int]:
        rows = self._sample
        tasks = [self.item_of(cells) for cells in rows]
        repeats = len(tasks) - len(set(tasks))
        sure, maybe, unanimous = [], [], []
        for at in self.columns.free():
            cells = [text_at(row, at) for row in rows]
            distinct = set(cells) - {""}
            if self.columns.keys[at] in ("agreement", "history") or not distinct:
                continue
            if any(map(_OBJECTS.match, distinct)):
                if any(_type_of(value) for cell in distinct for value in _values_in(cell)):
                    sure.append(at)
                continue
            if all(_PATH.match(cell) or _PATHS.match(cell) for cell in distinct):
                continue
            # A task's data is the same in all its rows; answers are not.
            varies = len(set(zip(tasks, cells, strict=True))) > len(set(tasks))
            few = len(distinct) <= max(len(set(tasks)) / 2, min(10, len(rows) / 2))
            name = self.columns.names[at]
            is_text = self.values.policy.scale_of(name) == "text"
            is_seldom = not few or 2 * cells.count("") > len(cells)
            if varies and is_seldom and is_comment(name) and name not in self.values.policy.views:
                continue
            if varies and (few or len(rows) < 10 or is_text):
                sure.append(at)
            elif varies or ((few or len(rows) < 10) and repeats < _REPEATS_THAT_TELL):
                maybe.append(at)  # free text, or data that looks like classes
            elif few:
                unanimous.append(at)
        if sure and not maybe:
            return sure
        maybe += unanimous
        if len(sure + maybe) == 1:
            return maybe
        names = [self.columns.names[at] for at in sure + maybe or self.columns.free()]
        raise BadFile(
            f"{self.columns.file} is a Label Studio export that does not show which columns are "
            f"answers ({listed(names)}); name each with --label, or export as JSON. "
            "For free text, add --scale text"
        )

    def find_inputs(self) -> list[int]:
        tasks = [self.item_of(cells) for cells in self._sample]
        self._data = [
            at
            for at in self.columns.free()
            if self.columns.keys[at] not in ("agreement", "history")
            and not any(_OBJECTS.match(row[at]) for row in self._sample)
            and len(set(zip(tasks, (row[at] for row in self._sample), strict=True)))
            == len(set(tasks))
        ]
        return self._data

    def rows(self) -> Iterator[Row]:
        yield from super().rows()
        self.doubts = [*self._names_differ, *several_choices(self._reading.several)]

    def events(self, cells: Cells) -> Sequence[Event | BadEvent]:
        at, dates = self.at, self.dates
        annotation = {
            "id": text_at(cells, at["id"]) or None,
            "completed_by": text_at(cells, at["worker"]),
            "created_at": dates.read(text_at(cells, at["started"])),
            "updated_at": dates.read(text_at(cells, at["time"])),
            "lead_time": self.values.seconds(text_at(cells, at["seconds"])),
            "result": [
                r for view, at in self.answers.items() for r in self._results(view, cells[at])
            ],
        }
        data = {self.columns.names[place]: cells[place] for place in self._data}
        reading, task = self._reading, AnnotatedTask(self.item_of(cells), data=data)
        reading.out_of_scope.clear()
        found = reading.events(annotation, task, edited=not annotation["result"])
        self.notes.left_out.update(left_out(reading))
        events: list[Event | BadEvent] = []
        for event in found:
            if isinstance(event, Label):
                # Under names of the user's choosing, two files' equal ids are not one annotation.
                created = None if self.options.worker or self.options.item else event.id_created
                event = replace(event, topic=text_at(cells, at["topic"]), id_created=created)
            if not isinstance(event, Gold | DeclareView):
                events.append(event)
        return events

    def _results(self, view: str, cell: str) -> list[dict[str, Any]]:
        if not _OBJECTS.match(cell):
            if cell.startswith('["'):
                raise BadEvent(
                    f"{shown(cell)} holds an answer for each of several images or regions, and "
                    "does not say for which; export as JSON"
                )
            answer = self.values.answer(cell, view)
            if answer and self._types[view] == "textarea":
                return [{"from_name": view, "type": "textarea", "value": {"text": answer}}]
            values = [{"choices": [answer]}] if answer else []
        elif not (values := _values_in(cell)):
            raise BadEvent(f"the answer {shown(cell)} is not valid JSON")
        return [
            {"from_name": view, "type": _type_of(value) or "other", "value": value}
            | {key: value.get(key) for key in ("original_width", "original_height")}
            for value in values
        ]

    def _type_in(self, at: int) -> str:
        values = (value for row in self.table.good_rows() for value in _values_in(row[at]))
        policy, view = self.values.policy, self.columns.names[at]
        cells = [text_at(row, at) for row in self._sample]
        is_typed = view in self.options.label or view in policy.views or _is_typed(cells)
        plain = "textarea" if policy.scale_of(view) == "text" and is_typed else "choices"
        first = next(filter(_type_of, values), None)
        if first is None:
            return plain
        return (
            "rectanglelabels"
            if "width" in first
            else ALIASES.get(kind := _type_of(first) or "", kind)
        )

    def _check_names(self) -> list[str]:
        """Warn a service's user where the file does not name things as the webhook does."""
        named = {"annotators": ("worker", "e-mail address"), "tasks": ("item", "their data's id")}
        return [
            f"the file names {what} by {how}, and Label Studio's webhook by number. Annotations "
            "that both bring count once, but the others keep this file's names; to avoid that, "
            "send the JSON export, or use `streamer sync label-studio`"
            for what, (role, how) in named.items()
            if self.options.is_for_service
            and not getattr(self.options, role)
            and any(not (text_at(row, self.at[role]) or "0").isdecimal() for row in self._sample)
        ]


def _is_typed(cells: list[str]) -> bool:
    return 4 * len(set(cells)) > len(cells)


def _values_in(cell: str) -> list[dict[str, Any]]:
    """Return the objects in a cell of JSON; none if it holds anything else."""
    try:
        found = msgspec.json.decode(cell) if _OBJECTS.match(cell) else []
    except (ValueError, RecursionError):
        return []
    values = found if isinstance(found, list) else [found]
    return values if all(isinstance(value, dict) for value in values) else []


def _type_of(value: dict[str, Any]) -> str | None:
    kind = next((kind for key, kind in _TYPES.items() if key in value), None)
    if kind in ("labels", "hypertextlabels"):
        is_text = type(value.get("start")) is int and "channel" not in value
        return kind if is_text or "globalOffsets" in value or "width" in value else None
    return None if kind != "rectanglelabels" and is_region(value) else kind
