"""What the platforms' tables share: a row is one worker's answers to one task."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from streamer.core.api.events import Event, Gold, Label
from streamer.formats.columns import Columns, key_of
from streamer.formats.layouts.base import Layout, text_at
from streamer.formats.reading import BadFile
from streamer.formats.table import Cells


class Export(Layout):
    """A platform names its columns in `usual`; the user's flags come before those names."""

    is_export = True
    marks: ClassVar[tuple[str, ...]]  # columns that together only this platform has
    usual: ClassVar[dict[str, tuple[str, ...]]]
    answer_prefix = ""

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
        for role in ("item", "worker", "time", "started", "seconds", "topic", "id"):
            flag = getattr(self.options, role, None)
            usual = self.usual.get(role, ())
            self.at[role] = columns.take(role, *usual) if flag is None else columns.find(role, flag)
        chosen = [
            columns.named("label", name if columns.has(name) else self.answer_prefix + name)
            for name in self.options.label
        ]
        chosen = chosen or self.find_answers()
        self.answers = dict(sorted((self._view_of(at), at) for at in chosen))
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
        return max(self.at["item"] or 0, self.at["worker"] or 0)

    def events(self, cells: Cells) -> Sequence[Event]:
        item, worker = self.item_of(cells), text_at(cells, self.at["worker"])
        started = self.dates.read(text_at(cells, self.at["started"]))
        time = self.dates.read(text_at(cells, self.at["time"]))
        seconds = self.values.seconds(text_at(cells, self.at["seconds"]))
        if self.at["seconds"] is None and started and time and time >= started:
            seconds = (time - started) / self.tasks_timed(cells)
        events: list[Event] = [
            Gold(item, answer, view, project=self.project)
            for view, at in self.gold.items()
            if (answer := self.gold_of(cells, at, view)) is not None
        ]
        rest = time or started, seconds, text_at(cells, self.at["topic"]), self.id_of(cells)
        for view, answer in self.answers_of(cells).items():
            events.append(Label(item, worker, answer, view, *rest, project=self.project))
        return events

    def item_of(self, cells: Cells) -> str:
        """Return the row's item."""
        return text_at(cells, self.at["item"])

    def id_of(self, cells: Cells) -> str | None:
        """Return the id by which the row's labels can be retracted."""
        return None

    def tasks_timed(self, cells: Cells) -> int:
        """Return how many tasks share the row's start and end."""
        return 1

    def answers_of(self, cells: Cells) -> dict[str, str | None]:
        """Return the row's answer in each view."""
        return {view: self.answer_of(cells[at], view) for view, at in self.answers.items()}

    def answer_of(self, cell: str, view: str) -> str | None:
        """Return the class in an answer cell."""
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

    def _view_of(self, at: int) -> str:
        has_prefix = self.answer_prefix and at in self.prefixed(self.answer_prefix)
        return self.columns.names[at][len(self.answer_prefix) if has_prefix else 0 :]
