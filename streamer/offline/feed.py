"""A run's events in order: the policy, the gold, then the label file.

`replay`, `backtest` and `send` all take their events from here, so the same files give the same
alerts in each.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice

from msgspec.structs import replace

from streamer.core.api.events import DEFAULT_PROJECT, Event, Gold, Label, SetPolicy
from streamer.core.api.fields import BadEvent, shown
from streamer.formats.files import EventFile, FilePath, open_answers, open_labels
from streamer.formats.reading import BadFile, Options, listed
from streamer.offline.bad_rows import BadRows, printable
from streamer.offline.classes import Classes

Key = tuple[str, str]  # item, view

_LOOK_AHEAD = 2_000  # rows that show the project and the views
_HOPELESS = 2_000  # bad rows, with hardly a good one among them


class Feed:
    """Reading it records the bad rows, and raises BadFile if a file is mostly bad."""

    def __init__(self, file: EventFile, options: Options, bad_rows: BadRows) -> None:
        self.file, self.options, self.bad_rows = file, options, bad_rows
        self.name = printable(file.name)
        self.gold: dict[Key, str] = {}
        ahead = [event for _, event in islice(file.rows(), _LOOK_AHEAD)]
        named = (event.project for event in ahead if not isinstance(event, BadEvent))
        self.project = options.project or next(named, DEFAULT_PROJECT)
        self.classes = Classes(options.policy)
        if ahead and isinstance(ahead[0], SetPolicy) and ahead[0].project == self.project:
            self.classes.follow(ahead[0].policy)  # it holds for the gold and the truth too
        self._views = {event.view for event in ahead if isinstance(event, Label)}
        self._gold_rows: list[tuple[int, Gold]] = []
        self._gold_file = self._reading = file
        self._place = self._good = self._bad = 0
        self._first_bad: list[str] = []
        self._other_projects: Counter[str] = Counter()

    def add_gold(self, path: FilePath) -> None:
        """Read a gold file, whose answers go before the labels."""
        self._gold_file, self._gold_rows = self._read_answers(path)

    def read_truth(self, path: FilePath) -> dict[Key, str]:
        """Return a truth file's answers, which never become events."""
        _, rows = self._read_answers(path)
        return {(gold.item, gold.view): gold.label for _, gold in rows if gold.label is not None}

    def events(self) -> Iterator[Event]:
        """Yield the events. With a project in the options, those of others are left out."""
        if self.options.policy is not None:
            yield SetPolicy(self.options.policy, project=self.project)
        if self._gold_rows:
            self._begin(self._gold_file)
            for place, gold in self._gold_rows:
                self._place = place
                self._good += 1
                self._note(gold)
                yield gold
            self._end()
        self._begin(self.file)
        only, own, check = self.options.project, self.project, self.classes.add
        for place, event in self.file.rows():
            self._place = place
            if isinstance(event, BadEvent):
                self._add_bad(event)
                continue
            if event.project == own:
                try:
                    if not isinstance(event, Label):
                        self._note(event)
                    elif event.label is not None:
                        check(event.view, event.label)
                except BadEvent as error:
                    self._add_bad(error)
                    continue
            elif only is not None:
                self._other_projects[event.project] += 1
                continue
            self._good += 1
            yield event
        self._end()

    def reject(self, error: BadEvent) -> None:
        """Record that the latest event was refused."""
        if not self._place:
            raise BadFile(str(error))  # the policy, without which nothing would be as meant
        self._good -= 1
        self._add_bad(error)

    def how_read(self) -> list[str]:
        """Say how the label file was read."""
        lines = self.file.describe()
        if others := self._other_projects:
            lines.append(f"left out: {others.total():,} events of the projects {listed(others)}")
        return list(map(printable, lines))

    def _read_answers(self, path: FilePath) -> tuple[EventFile, list[tuple[int, Gold]]]:
        options = replace(self.options, project=self.project)
        rows = []
        with open_answers(path, options) as file:
            self._begin(file)
            for self._place, event in file.rows():
                if isinstance(event, BadEvent):
                    self._add_bad(event)
                elif isinstance(event, Gold) and event.project == self.project:
                    self._good += 1
                    rows.append((self._place, event))
        if self._views and "" not in self._views and not any(gold.view for _, gold in rows):
            if len(self._views) > 1:
                views = listed(sorted(self._views))
                raise BadFile(f"{file.name} needs a view column: the labels are in {views}")
            rows = [(place, replace(gold, view=min(self._views))) for place, gold in rows]
        return file, list(self._allowed(rows))

    def _allowed(self, rows: list[tuple[int, Gold]]) -> Iterator[tuple[int, Gold]]:
        for self._place, gold in rows:
            try:
                if gold.label is not None:
                    self.classes.add(gold.view, gold.label)
            except BadEvent as error:
                self.reject(error)
            else:
                yield self._place, gold
        self._end()

    def _note(self, event: Event) -> None:
        if isinstance(event, SetPolicy):
            self.classes.follow(event.policy)
        elif isinstance(event, Gold) and event.label is None:
            self.gold.pop((event.item, event.view), None)
        elif isinstance(event, Gold) and event.label is not None:
            self.classes.add(event.view, event.label)
            self.gold[event.item, event.view] = event.label

    def _begin(self, file: EventFile) -> None:
        self._reading, self._good, self._bad, self._first_bad = file, 0, 0, []

    def _add_bad(self, error: BadEvent) -> None:
        file = self._reading
        row = self.bad_rows.add(file.name, file.unit, self._place, error)
        self._bad += 1
        if len(self._first_bad) < 3:
            self._first_bad.append(f"{row.unit} {row.place}: {row.reason}")
        # An export's bad rows all come first, so only their total tells.
        if self._bad >= _HOPELESS and self._good * 100 < self._bad and not file.is_sorted:
            self._end()

    def _end(self) -> None:
        name, good, bad = self._reading.name, self._good, self._bad
        self._place = 0
        if bad > good:
            first = "; ".join(self._first_bad)
            raise BadFile(f"{name} is mostly bad ({bad:,} of {bad + good:,} rows read): {first}")
        if not good and self._other_projects:
            found = listed(self._other_projects)
            raise BadFile(f"{name} has nothing for project {shown(self.project)} (found: {found})")
        if not good:
            raise BadFile(
                f"{name} has no rows with an answer ({'; '.join(self._reading.describe())})"
            )


@contextmanager
def open_feed(
    path: FilePath, options: Options | None = None, gold: FilePath | None = None
) -> Iterator[Feed]:
    """Open a run's files. Raise BadFile if one cannot be read in just one way."""
    options = options or Options()
    with open_labels(path, options) as file, closing(BadRows()) as bad_rows:
        feed = Feed(file, options, bad_rows)
        if gold is not None:
            feed.add_gold(gold)
        yield feed
