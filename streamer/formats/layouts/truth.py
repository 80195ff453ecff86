"""Known answers: item, truth and perhaps a view. Rulings are shaped alike."""

import re
from collections.abc import Sequence

from streamer.core.api.events import AUDIT_REASON, Event, Gold, Reject, Ruling
from streamer.formats.cells import flag_of
from streamer.formats.layouts.base import Layout, text_at
from streamer.formats.layouts.object_columns import ShapeColumns, TagColumns
from streamer.formats.pairs import known_pairs
from streamer.formats.reading import BadFile, Options
from streamer.formats.table import Cells

# Our own CSV files put this before text that a spreadsheet would run.
_GUARD = re.compile(r"^'(?=[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")


class Truth(Layout):
    """The item and view columns may have the names that the label file's flags gave."""

    kind = "a table with one known answer a row"
    role = "truth"
    may_lack_answers = False

    def assign_columns(self) -> int:
        columns, options = self.columns, self.options
        self.values.skips_errors = self.values.policy.scale != "numeric"  # there, it is a bad row
        self._pairs = known_pairs(columns, options, self.values)
        self._shape = ShapeColumns(self.table, columns, options, self.values)
        self._view = columns.take("view", *filter(None, [options.view]))
        item = columns.take("item", *filter(None, [options.item]))
        self._item = columns.find("item") if item is None else item
        self._view = columns.find("view") if self._view is None else self._view
        self._truth = truth = self.find_answer()
        are_tags = truth is None and self.values.policy.scale == "tags"
        self._tags = TagColumns(self.table, columns, columns.free() if are_tags else [])
        if self._pairs:
            name = None if self._item is None else lambda cells: text_at(cells, self._item)
            self._pairs.tell_apart(self.table.good_rows, name)
        has_answers = truth is not None or self._shape or self._tags or self.may_lack_answers
        if (self._item is None and not self._pairs) or not has_answers:
            raise BadFile(
                f"{columns.file} needs the columns item and {self.role}, and view if there are "
                f"several ({columns.found()})"
            )
        is_vague = truth is not None and columns.keys[truth] in ("label", "answer")
        if is_vague and columns.find("worker") is not None:
            raise BadFile(f"{columns.file} has a worker column: it holds labels, not the truth")
        return max(self._item or 0, truth or 0, self._view or 0)

    def find_answer(self) -> int | None:
        """Give the answers their column."""
        truth = self.columns.find("truth")
        if truth is None:
            truth = self.columns.take("truth", *self.options.label)
        return self.columns.find("label") if truth is None else truth

    def events(self, cells: Cells) -> Sequence[Event]:
        item, view = text_at(cells, self._item), text_at(cells, self._view)
        if self._tags:
            answer = self._tags.answer(cells)
        elif self._shape:
            answer = self._shape.answer(cells, text_at(cells, self._truth))
        else:
            answer = None if self._truth is None else self.values.answer(cells[self._truth], view)
        if self._pairs:
            named = {} if self._item is None else {"item": item}
            pair = self._pairs.applied(named | {"view": view, "label": answer}, cells)
            item, answer = pair["item"], pair["label"]
        gold = Gold(item, answer, view, project=self.project)
        return () if gold.label is None else (gold,)


class Rulings(Truth):
    """A gold file, or the review queue with its `ruling` column filled in.

    A row whose `reject` is true rejects the label of its `worker`.
    """

    kind = "a table with one ruling a row"
    role = "ruling"

    def find_answer(self) -> int | None:
        columns = self.columns
        self._by = columns.take("by", "by", "expert", "reviewer")
        self._reason = columns.take("reason", "reason")
        self._note = columns.take("reason", "note", "comment")
        self._random = columns.take("random", "random")
        self._reject = columns.take("reject", "reject", "rejected")
        self._worker = (
            None if self._reject is None else columns.assign(Options(), ["worker"], ())["worker"]
        )
        self._is_queue = columns.has("label", "confidence")
        if (ruling := columns.take("ruling", "ruling")) is not None:
            return ruling
        if self._reject is not None:  # a label beside it is the worker's
            self.may_lack_answers = True
            return columns.take("ruling", "truth")
        truth = super().find_answer()
        if self._is_queue and truth is not None and columns.keys[truth] == "label":
            self.doubts.append(
                "every row is taken as a ruling, changed or not; "
                "to rule on only some, give their answers in a column called ruling"
            )
        return truth

    def assign_columns(self) -> int:
        super().assign_columns()
        return self._item or 0  # a spreadsheet may leave out the empty cells that end a row

    def events(self, cells: Cells) -> Sequence[Event]:
        if self._is_queue:
            cells = [_GUARD.sub("", cell) for cell in cells]
        by, reason = text_at(cells, self._by), text_at(cells, self._reason)
        if note := text_at(cells, self._note):
            reason = f"{reason}: {note}" if reason == AUDIT_REASON else note
        random = flag_of("random", text_at(cells, self._random))
        events: list[Event] = [
            Ruling(
                gold.item, gold.label, gold.view, by, reason, random=random, project=gold.project
            )
            for gold in super().events(cells)
            if isinstance(gold, Gold)
        ]
        if flag_of("reject", text_at(cells, self._reject)):
            item, worker, view = (
                text_at(cells, at) for at in (self._item, self._worker, self._view)
            )
            events.append(Reject(item, worker, view, by, reason, random, project=self.project))
        return events
