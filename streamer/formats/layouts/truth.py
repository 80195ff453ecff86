"""Known answers: item, truth and perhaps a view."""

from collections.abc import Sequence

from streamer.core.api.events import Event, Gold
from streamer.formats.layouts.base import Layout, text_at
from streamer.formats.reading import BadFile
from streamer.formats.table import Cells


class Truth(Layout):
    """The item and view columns may have the names that the label file's flags gave."""

    kind = "a table with one known answer a row"

    def assign_columns(self) -> int:
        columns, options = self.columns, self.options
        self._view = columns.take("view", *filter(None, [options.view]))
        item = columns.take("item", *filter(None, [options.item]))
        self._item = columns.find("item") if item is None else item
        self._view = columns.find("view") if self._view is None else self._view
        truth = columns.find("truth")
        if truth is None:
            truth = columns.take("truth", *options.label)
        if self._item is None or truth is None:
            raise BadFile(
                f"{columns.file} needs the columns item and truth, and view if there are "
                f"several ({columns.found()})"
            )
        if columns.keys[truth] in ("label", "answer") and columns.find("worker") is not None:
            raise BadFile(f"{columns.file} has a worker column: it holds labels, not the truth")
        self._truth = truth
        return max(self._item, self._truth, self._view or 0)

    def events(self, cells: Cells) -> Sequence[Event]:
        view = text_at(cells, self._view)
        answer = self.values.answer(cells[self._truth], view)
        gold = Gold(text_at(cells, self._item), answer, view, project=self.project)
        return () if gold.label is None else (gold,)
