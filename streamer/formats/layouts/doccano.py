"""doccano's CSV export, which has a file for each user."""

from collections.abc import Sequence

from streamer.core.api.events import Event, Label
from streamer.formats.answers import AnswerReader
from streamer.formats.columns import Columns, can_name
from streamer.formats.inputs import item_event
from streamer.formats.layouts.base import Layout, text_at
from streamer.formats.table import Cells


class DoccanoTable(Layout):
    """Each file lists every example, so an empty label is one that its user did not reach."""

    kind = "a doccano export"
    is_export = True

    @classmethod
    def fits(cls, columns: Columns, *, is_one_of_many: bool) -> bool:
        """Say whether a header is this platform's."""
        is_own = columns.has("id", "label") and (columns.has("text") or columns.has("data"))
        has_worker = any(can_name("worker", name) for name in columns.names)
        return is_own and not has_worker and (is_one_of_many or "Comments" in columns.names)

    def assign_columns(self) -> int:
        self.named = "worker"
        self._item = self.columns.named("item", self.options.item or "id")
        self._label = self.columns.named("label", (*self.options.label, "label")[0])
        self._text = self.columns.take("shown to experts", "text", "data")
        self._answers = AnswerReader(self, self.values, ())
        return self._item

    def events(self, cells: Cells) -> Sequence[Event]:
        item, cell = text_at(cells, self._item), text_at(cells, self._label)
        is_joined = self.options.split is None and "#" in cell.strip("#")
        answer = self._answers.any(cell.split("#") if is_joined else cell, "")
        if answer is None:
            self.notes.left_out["examples without a label"] += 1
            return ()
        label = Label(item, self.table.source.own_name, answer, project=self.project)
        about = item_event(item, {"text": text_at(cells, self._text)}, self.project, [""])
        return [about, label] if about else [label]
