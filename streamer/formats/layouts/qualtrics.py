"""A Qualtrics survey's responses: a row for each worker and a column for each item."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from streamer.core.api.events import Event, Label
from streamer.formats.columns import Columns
from streamer.formats.inputs import item_event
from streamer.formats.layouts.alike import Sample, doubts_of
from streamer.formats.layouts.base import Layout, text_at
from streamer.formats.reading import BadFile
from streamer.formats.table import Cells

_IMPORT_ID = re.compile(r'\{\s*"?ImportId"?\s*:\s*"?([^",}]*)')
_QUESTION = re.compile(r"(\d+_)?Q(ID)?\d")
_NO_ANSWER = re.compile(r"_(DO|FIRST.CLICK|LAST.CLICK|PAGE.SUBMIT|CLICK.COUNT)(_|$)", re.I)
_LOOP = re.compile(r"(\d+)_(.+)")
_NOT_REAL = {"survey preview", "survey test", "spam", "preview spam", "1", "2", "8", "9"}
_WORKERS = ("PROLIFIC_PID", "workerId", "participantId", "ExternalReference")


class Qualtrics(Layout):
    """The header's second row has the questions' words; its third, in CSV, their own ids."""

    kind = "a Qualtrics export"
    is_export = True

    @classmethod
    def fits(cls, columns: Columns) -> bool:
        """Say whether a header is this platform's."""
        has_own = columns.has("StartDate") or columns.has("EndDate")
        return columns.has("ResponseId") and (has_own or any(map(_QUESTION.match, columns.names)))

    def assign_columns(self) -> int:
        columns, options = self.columns, self.options
        self._response = columns.named("response", "ResponseId")
        top = list(islice(self.table.good_rows(), 2))
        self._header = [row for row in top if self._is_header(row, top)]
        self._words = next((r for r in self._header if not self._is_ids(r)), None)
        sample = Sample(self._responses(), len(columns.names))
        used = (name for name in _WORKERS if any(sample.values[at] for at in columns.called(name)))
        flag = options.worker
        self._worker = columns.named("worker", flag) if flag else columns.take("worker", *used)
        if self._worker is None:
            columns.roles[self._response] = "worker"
        self._time = columns.take("time", "EndDate")
        self._seconds = columns.take("seconds", "Duration (in seconds)")
        self._status = columns.take("status", "Status")
        chosen = [columns.named("item", name) for name in options.label] or self._questions(sample)
        columns.roles.update(dict.fromkeys(chosen, "item"))
        loops = {at: _LOOP.fullmatch(columns.names[at]) for at in chosen}
        # Loop and Merge asks each of its questions about each of its items.
        self._keys = {
            at: (loop[1], loop[2]) if loop else (columns.names[at], "")
            for at, loop in loops.items()
        }
        if len(set(self._keys.values())) < len(set(chosen)):
            raise BadFile(f"{columns.file} has two questions of one name; rename one")
        return self._response

    def answer_cells(self) -> Iterator[str]:
        return (row[at] for row in self._responses() for at in self._keys)

    def events(self, cells: Cells) -> Sequence[Event]:
        if cells in self._header:
            return self._items() if cells == self._words else ()
        if text_at(cells, self._status).casefold() in _NOT_REAL:
            self.notes.left_out["previews, tests and spam"] += 1
            return ()
        worker = text_at(cells, self._worker) or text_at(cells, self._response)
        answers = {
            key: answer
            for at, key in self._keys.items()
            if (answer := self.values.answer(cells[at], key[1])) is not None
        }
        time = self.dates.read(text_at(cells, self._time))
        seconds = self.values.seconds(text_at(cells, self._seconds))
        if seconds and answers:
            seconds /= len({item for item, _ in answers})
        return [
            Label(item, worker, answer, view, time, seconds, project=self.project)
            for (item, view), answer in answers.items()
        ]

    def _items(self) -> list[Event]:
        views: dict[str, list[str]] = {}
        words: dict[str, str] = {}
        for at, (item, view) in self._keys.items():
            views.setdefault(item, []).append(view)
            words.setdefault(item, text_at(self._words or [], at))
        items = (item_event(i, {"text": words[i]}, self.project, views[i]) for i in words)
        return list(filter(None, items))

    def _is_ids(self, row: Cells) -> bool:
        return bool(_IMPORT_ID.match(row[self._response].strip()))

    def _is_header(self, row: Cells, top: list[Cells]) -> bool:
        is_words = Columns("", [row[self._response]]).has("ResponseId")
        return is_words or self._is_ids(top[-1]) or self._is_ids(row)

    def _responses(self) -> Iterator[Cells]:
        return (row for row in self.table.good_rows() if row not in self._header)

    def _questions(self, sample: Sample) -> list[int]:
        columns, ids = self.columns, list(self.columns.names)
        for row in filter(self._is_ids, self._header):
            ids = [own[1] if (own := _IMPORT_ID.match(cell.strip())) else "" for cell in row]
        is_numeric = self.values.policy.scale == "numeric"
        asked = [
            at
            for at in columns.free()
            if _QUESTION.match(ids[at])
            and sample.values[at]
            and not _NO_ANSWER.search(ids[at])
            and (is_numeric or not ids[at].endswith("_TEXT"))
        ]
        found = [at for at in asked if _LOOP.fullmatch(columns.names[at])]
        odd: list[int] = []
        if not found:
            found, odd = (sample.numeric(asked), odd) if is_numeric else sample.items(asked)
        if not found:
            raise BadFile(f"{columns.missing('label')}: one for each question that is an item")
        left_out = [columns.names[at] for at in sorted({*asked} - {*found})]
        self.doubts += doubts_of("item", left_out, [columns.names[at] for at in odd])
        return found
