"""Label Studio's CSV export."""

import re
from itertools import islice
from typing import ClassVar

import msgspec

from streamer.core.api.fields import BadEvent, answer_of, shown
from streamer.formats.columns import Columns
from streamer.formats.label_studio import QUESTION_TYPES, is_edited, label_id
from streamer.formats.layouts.base import text_at
from streamer.formats.layouts.export import Export
from streamer.formats.reading import BadFile, listed
from streamer.formats.table import Cells

_SAMPLE_ROWS = 5_000
_REPEATS_THAT_TELL = 50  # second annotations; a column that never differs in so many is data
_PATH = re.compile(r"/|\w+://")
_REGION = re.compile(r'\[?\{.*"(start|x|points|rle)":', re.DOTALL)
# Such as [{"rating": 4}] or {"choices": ["a", "b"]}.
_STRUCTURED = re.compile(rf'\[?\{{\s*"({"|".join(QUESTION_TYPES)})"\s*:')


class LabelStudio(Export):
    """The task's data and the answers stand side by side, so they are told apart by their cells."""

    kind = "a Label Studio export"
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

    def find_answers(self) -> list[int]:
        rows = list(islice(self.table.good_rows(), _SAMPLE_ROWS))
        tasks = [self.item_of(cells) for cells in rows]
        repeats = len(tasks) - len(set(tasks))
        sure, maybe, unanimous = [], [], []
        for at in self.columns.free():
            cells = [text_at(row, at) for row in rows]
            distinct = set(cells) - {""}
            if self.columns.keys[at] == "agreement" or not distinct:
                continue
            if any(map(_REGION.match, distinct)) or all(map(_PATH.match, distinct)):
                continue
            # A task's data is the same in all its rows; answers are not.
            varies = len(set(zip(tasks, cells, strict=True))) > len(set(tasks))
            few = len(distinct) <= max(len(set(tasks)) / 2, min(10, len(rows) / 2))
            if any(map(_STRUCTURED.match, distinct)) or (varies and (few or len(rows) < 10)):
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
            f"answers ({listed(names)}); name each with --label, or export as JSON"
        )

    def id_of(self, cells: Cells) -> str | None:
        own_id = text_at(cells, self.at["id"])
        return label_id(own_id) if own_id else None

    def answers_of(self, cells: Cells) -> dict[str, str | None]:
        answers = super().answers_of(cells)
        created, updated = (
            self.dates.read(text_at(cells, self.at[r])) for r in ("started", "time")
        )
        if is_edited(created, updated) or not any(answers.values()):
            return answers
        return {view: answer for view, answer in answers.items() if answer is not None}

    def answer_of(self, cell: str, view: str) -> str | None:
        if _REGION.match(cell):
            self.left_out["spans and boxes"] += 1
            return None
        if not _STRUCTURED.match(cell):
            return super().answer_of(cell, view)
        try:
            value = msgspec.json.decode(cell)
        except (ValueError, RecursionError):
            raise BadEvent(f"the answer {shown(cell)} is not valid JSON") from None
        fields = value[0] if isinstance(value, list) else value
        return answer_of("label", next(fields[kind] for kind in QUESTION_TYPES if kind in fields))
