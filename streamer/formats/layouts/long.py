"""One row a label: item, worker, label and whatever else is known."""

from collections.abc import Sequence

from streamer.core.api.events import Event, Label
from streamer.formats.columns import OPTIONAL, REQUIRED
from streamer.formats.layouts.base import Layout
from streamer.formats.reading import BadFile
from streamer.formats.table import Cells


class Long(Layout):
    """With several label columns, each is a view."""

    kind = "a table with one label a row"

    def assign_columns(self) -> int:
        columns, options = self.columns, self.options
        answers = [columns.named("label", name) for name in options.label]
        found = columns.assign(options, REQUIRED[:2] if answers else REQUIRED, OPTIONAL)
        self._item, self._worker = found["item"], found["worker"]
        self._view, self._time, self._seconds, self._topic, self._project = map(found.get, OPTIONAL)
        answers = list(dict.fromkeys(answers)) or [found["label"]]
        self._answers = [(at, columns.names[at] if len(answers) > 1 else "") for at in answers]
        if len(answers) > 1 and self._view is not None:
            raise BadFile(f"{columns.file} has a view column, so give --label only once")
        return max(self._item, self._worker, self._view or 0, *answers)

    def events(self, cells: Cells) -> Sequence[Event]:
        # Written out flat, because this runs for every row of the largest files.
        item, worker = cells[self._item].strip(), cells[self._worker].strip()
        time = None if self._time is None else self.dates.read(cells[self._time])
        seconds = None if self._seconds is None else self.values.seconds(cells[self._seconds])
        topic = "" if self._topic is None else cells[self._topic].strip()
        project = (self._project is not None and cells[self._project].strip()) or self.project
        labels = []
        for at, view in self._answers:
            if self._view is not None:
                view = cells[self._view].strip()
            answer = self.values.answer(cells[at], view)
            labels.append(Label(item, worker, answer, view, time, seconds, topic, project=project))
        return labels
