"""What the platforms' tables share: a row is one worker's answers to one task."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar

from msgspec.structs import replace

from streamer.core.api.events import Event, Gold, Label
from streamer.core.api.fields import BadEvent
from streamer.formats.answers import AnswerReader
from streamer.formats.columns import Columns, key_of
from streamer.formats.inputs import item_event
from streamer.formats.layouts.base import Layout, text_at
from streamer.formats.lists import nested_in
from streamer.formats.pairs import PairColumns
from streamer.formats.reading import BadFile
from streamer.formats.screening import BadAnswer, fault_of
from streamer.formats.table import Cells

_AMOUNT = re.compile(r"[$€£]?\s*([0-9]{0,9}[.,]?[0-9]{1,20})\s*[$€£]?")


class PlatformLayout(Layout):
    """A platform names its columns in `usual`; the user's flags come before those names."""

    is_export = True
    marks: ClassVar[tuple[str, ...]]  # columns that together only this platform has
    usual: ClassVar[dict[str, tuple[str, ...]]]
    answer_prefix = input_prefix = ""
    has_pages = False  # times and rewards belong to a page of tasks, and each gets an equal share

    @classmethod
    def fits(cls, columns: Columns) -> bool:
        """Say whether a header is this platform's."""
        return columns.has(*cls.marks)

    @abstractmethod
    def find_answers(self) -> list[int]:
        """Return the columns that hold answers, when the user has named none."""

    def gold_name(self, view: str) -> str | None:
        """Return the name of the column that would hold a view's gold."""
        return None

    def assign_columns(self) -> int:
        columns = self.columns
        self.at: dict[str, int | None] = {}
        for role in (
            "item",
            "worker",
            "time",
            "started",
            "seconds",
            "topic",
            "system",
            "team",
            "id",
            "page",
            "reward",
        ):
            flag = getattr(self.options, role, None)
            flag = flag or None if role == "worker" else flag  # files rename their workers later
            usual = self.usual.get(role, ())
            self.at[role] = columns.take(role, *usual) if flag is None else columns.find(role, flag)
        self.nested = AnswerReader(self, self.values, ())
        self.pairs = self.find_pairs()
        chosen = self.choose_answers()
        self.answers = dict(sorted((self._without_prefix(at), at) for at in chosen))
        if not self.answers:
            raise columns.missing("label")
        if len(self.answers) < len(set(chosen)):
            raise BadFile(f"{columns.file} has two answer columns of one name; rename one")
        columns.roles.update(dict.fromkeys(self.answers.values(), "label"))
        self.gold = {
            view: at
            for view in self.answers
            if (name := self.gold_name(view)) and (at := columns.take("gold", name)) is not None
        }
        self._inputs = {self._without_prefix(at): at for at in self.find_inputs()}
        for at in self._inputs.values():
            columns.roles.setdefault(at, "shown to experts")
        rows = self.table.good_rows() if self.has_pages else ()
        self._page_sizes = Counter(map(self._page_of, rows))
        self._shown: set[str] = set()
        return max(self.at["item"] or 0, self.at["worker"] or 0)

    def choose_answers(self) -> list[int]:
        """Return the columns that the user named, or else those that hold answers."""
        columns = self.columns
        return [
            columns.named("label", name if columns.has(name) else self.answer_prefix + name)
            for name in self.options.label
        ] or [at for at in self.find_answers() if columns.roles.get(at) != "ignored"]

    def find_pairs(self) -> PairColumns | None:
        """Find a pair's members among the inputs, whose prefix the flags may have or not."""
        columns, options = self.columns, self.options
        answers = self.prefixed(self.answer_prefix) if self.answer_prefix else []
        bare = [self._without_prefix(at) * (at not in answers) for at in range(len(columns.names))]
        flags = {side: getattr(options, side) for side in ("left", "right")}
        flags |= {s: bare[at] for s, flag in flags.items() if flag for at in columns.called(flag)}
        pairs = PairColumns(Columns(columns.file, bare), replace(options, **flags), self.values)
        if pairs:
            columns.roles.update(zip(pairs.sides, ("left", "right"), strict=True))
            pairs.tell_apart(self.table.good_rows, self.item_of)
        return pairs

    def size_of(self, cells: Cells) -> object:
        """Return whatever has the `width` and `height` of the row's image."""
        return None

    def find_inputs(self) -> list[int]:
        """Return the columns that say what the worker was shown."""
        return self.prefixed(self.input_prefix) if self.input_prefix else []

    def start_pass(self) -> None:
        super().start_pass()
        self._shown.clear()
        self.paid = self.tasks_paid = 0.0

    def events(self, cells: Cells) -> Sequence[Event | BadEvent]:
        item, worker = self.item_of(cells), text_at(cells, self.at["worker"])
        started = self.dates.read(text_at(cells, self.at["started"]))
        time = self.dates.read(text_at(cells, self.at["time"]))
        seconds = self.values.seconds(text_at(cells, self.at["seconds"]))
        page = self._page_of(cells)
        tasks = self._page_sizes.get(page, 1) if page[1] else 1
        if self.at["seconds"] is None and started and time and time >= started:
            seconds = (time - started) / tasks
        fields: dict[str, Any] = {
            r: text_at(cells, self.at[r]) for r in ("topic", "system", "team")
        }
        fields |= {"worker": worker, "time": time or started, "seconds": seconds}

        def placed(answer: str | None, view: str) -> dict[str, Any]:
            own = fields | {"item": item, "label": answer, "view": view, "project": self.project}
            return self.pairs.applied(own, cells) if self.pairs else own

        events: list[Event | BadEvent] = []
        for view, at in self.gold.items():
            if (answer := self.gold_of(cells, at, view)) is not None:
                gold = placed(answer, view)
                events.append(Gold(gold["item"], gold["label"], view, project=self.project))
        answers = self.answers_of(cells)
        for view, answer in answers.items():
            try:
                own = placed(answer, view)
            except BadEvent as error:
                events.append(BadAnswer(view, error))
            else:
                events.append(fault_of(own["label"], view) or Label(**own))
        item = placed(None, "")["item"] if self.pairs else item
        if not any(answers.values()):
            return events
        if reward := _AMOUNT.fullmatch(text_at(cells, self.at["reward"])):
            self.paid += float(reward[1].replace(",", ".")) / tasks
            self.tasks_paid += 1
        if item not in self._shown:
            self._shown.add(item)
            inputs = {name: cells[at] for name, at in self._inputs.items()}
            views = (view for view, answer in answers.items() if answer)
            about: dict[str, Any] = self.pairs.texts(cells) if self.pairs else {}
            about["size"] = self.size_of(cells)
            events[:0] = filter(None, [item_event(item, inputs, self.project, views, **about)])
        return events

    def item_of(self, cells: Cells) -> str:
        """Return the row's item."""
        return text_at(cells, self.at["item"])

    def answers_of(self, cells: Cells) -> dict[str, str | None]:
        """Return the row's answer in each view."""
        return {view: self.answer_of(cells[at], view) for view, at in self.answers.items()}

    def answer_of(self, cell: str, view: str) -> str | None:
        """Return the answer in a cell. Objects in it show their own scale."""
        nested = nested_in(cell.strip())
        if isinstance(nested, dict) or (nested and isinstance(nested[0], dict)):
            return self.nested.any(nested, view)
        return self.values.answer(cell, view)

    def gold_of(self, cells: Cells, at: int, view: str) -> str | None:
        """Return the class in a gold cell."""
        return self.answer_of(cells[at], view)

    def prefixed(self, prefix: str) -> list[int]:
        """Return the columns whose names begin with a word and a separator, in any case."""
        word = key_of(prefix)
        return [
            at
            for at, name in enumerate(self.columns.names)
            if name.casefold().startswith(word) and not name[len(word) :][:1].isalnum()
        ]

    def _page_of(self, cells: Cells) -> tuple[str, str]:
        page = text_at(cells, self.at["page"]) or text_at(cells, self.at["started"])
        return text_at(cells, self.at["worker"]), page

    def _without_prefix(self, at: int) -> str:
        name = self.columns.names[at]
        prefixes = filter(None, (self.answer_prefix, self.input_prefix))
        return next((name[len(p) :] for p in prefixes if at in self.prefixed(p)), name)
