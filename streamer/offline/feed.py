"""A run's events in order: the policy, the items, the gold, the labels, then the rulings.

`replay`, `backtest` and `send` all take their events from here, so the same files give the same
alerts in each.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import NamedTuple, cast

from msgspec.structs import replace

from streamer.core.api.columns import Labels
from streamer.core.api.events import (
    DEFAULT_PROJECT,
    DeclareView,
    Event,
    Gold,
    Item,
    Label,
    Refresh,
    Reject,
    Ruling,
    SetPolicy,
    UpdatePolicy,
)
from streamer.core.api.fields import BadEvent, shown
from streamer.formats import files
from streamer.formats.coded import distinct
from streamer.formats.files import EventFile, FilePath, Opening, Paths
from streamer.formats.reading import (
    BLOCK_ROWS,
    BadFile,
    Block,
    Options,
    blocks_of,
    listed,
)
from streamer.formats.replacements import Replaced
from streamer.offline.bad_rows import BadRows, printable
from streamer.offline.classes import SeenClasses
from streamer.offline.names import Key, Names

_Row = tuple[int, Gold | Ruling | Reject | Item]

_LOOK_AHEAD = 2_000  # rows that show the project and the views
_BATCH = 4_096  # events; the engine has a cost for each batch
_HOPELESS = 2_000  # bad rows, with hardly a good one among them
_FEW_REPLACED = 20  # labels; so few never stop a run
_WHY_REPLACED = (
    "if each row is one of several tags, add --scale tags; if the rows answer different questions, "
    "name their column with --view; if each file is another worker's, add --worker ''"
)


class _Kept(NamedTuple):
    """The good rows of a file that goes with the labels."""

    file: EventFile
    rows: list[_Row]


class Feed:
    """Reading it records the bad rows, and raises BadFile if a file is mostly bad."""

    def __init__(self, file: EventFile, options: Options, bad_rows: BadRows) -> None:
        self.file, self.options, self.bad_rows = file, options, bad_rows
        self.name = printable(file.name)
        self.gold: dict[Key, str] = {}
        self.rulings: dict[Key, str] = {}
        ahead = [event for _, event in islice(file.rows(), _LOOK_AHEAD)]
        named = (event.project for event in ahead if not isinstance(event, BadEvent))
        self.project = options.project or next(named, DEFAULT_PROJECT)
        self.classes = SeenClasses(options.policy)
        self._names, self._replaced = Names(), Replaced(0, 0, 0)
        if ahead and isinstance(ahead[0], SetPolicy) and ahead[0].project == self.project:
            self.classes.follow(ahead[0].policy)  # it holds for the gold and the truth too
        for view in file.declared:
            self._note(view)
        self.classes.answers.update(e.view for e in ahead if isinstance(e, Label) and e.label)
        self._views = {event.view for event in ahead if isinstance(event, Label)}
        self._views.update(view for e in ahead if isinstance(e, Item) for view in e.views)
        self._before: list[_Kept] = []
        self._after: list[_Kept] = []
        self._own_items: set[str] = set()  # from an items file, which an export must not replace
        self._doubts: list[str] = []
        self._reading = file
        self._places: Sequence[int] = ()  # of the latest batch
        self._at = self._good = self._bad = 0
        self._first_bad: list[str] = []
        self._other_projects: Counter[str] = Counter()

    def add_items(self, path: FilePath) -> None:
        """Read a file of items, which go first."""
        self._before.insert(0, kept := self._keep(files.open_items, path))
        self._own_items.update(item.item for _, item in kept.rows)

    def add_gold(self, path: FilePath) -> None:
        """Read a gold file, whose answers go before the labels."""
        self._before.append(self._keep(files.open_answers, path))

    def add_rulings(self, path: FilePath) -> None:
        """Read a file of rulings, which follow the labels and a refresh, as an expert would."""
        self._after.append(self._keep(files.open_rulings, path))

    def read_truth(self, path: FilePath) -> dict[Key, str]:
        """Return a truth file's answers, which never become events."""
        rows = self._keep(files.open_answers, path).rows
        return {(e.item, e.view): e.label for _, e in rows if isinstance(e, Gold) and e.label}

    def events(self) -> Iterator[Event]:
        """Yield the events. With a project in the options, those of others are left out."""
        for batch in self.batches():
            for self._at, event in enumerate(batch):
                yield event

    def batches(self) -> Iterator[Sequence[Event]]:
        """Yield the same events, many at a time. A change of policy ends its batch."""
        if self.options.policy is not None:
            yield [SetPolicy(self.options.policy, project=self.project)]
        if self.file.declared:
            yield list(self.file.declared)
        for kept in self._before:
            yield from self._batches(kept.file, blocks_of(iter(kept.rows)))
        yield from self._batches(self.file, self.file.blocks())
        self._check_replaced()
        for kept in self._after:
            yield [Refresh(project=self.project)]
            yield from self._batches(kept.file, blocks_of(iter(kept.rows)))

    def reject(self, error: BadEvent, at: int | None = None) -> None:
        """Record that an event was refused: the latest, or the one `at` in the latest batch."""
        if not self._places:
            raise BadFile(str(error))  # the policy, without which nothing would be as meant
        self._good -= 1
        self._add_bad(self._places[self._at if at is None else at], error)

    def how_read(self) -> list[str]:
        """Say how the label file was read."""
        lines = self.file.describe()
        if others := self._other_projects:
            lines.append(f"left out: {others.total():,} events of the projects {listed(others)}")
        if self._replaced.changed:
            lines.append(self._replacing(self._replaced.changed))
        return list(map(printable, lines))

    def warnings(self) -> list[str]:
        """Return what was read in a way that may not have been meant."""
        names = self._names.warnings(self.classes.policy)
        found = *self.file.warnings(), *self._doubts, *names, *self.classes.warnings()
        return list(map(printable, found))

    def _replacing(self, count: int) -> str:
        total = self._replaced.labels
        return f"{count:,} of {total:,} labels replace another answer by their worker to their item"

    def _check_replaced(self) -> None:
        """Warn if many labels replace others, and stop if a third do so with no later time."""
        self._replaced = labels, changed, unexplained = self._names.replacements.count()
        if self.options.revisions:
            return
        if unexplained >= max(_FEW_REPLACED, labels / 3):
            raise BadFile(
                f"{self.file.name}: {self._replacing(unexplained)}; {_WHY_REPLACED}; "
                "if only the last should count, add --revisions"
            )
        if 20 * unexplained > labels or 3 * changed > labels:
            self._doubts.append(
                f"{self._replacing(changed)}, and only the last counts; {_WHY_REPLACED}"
            )

    def _batches(self, file: EventFile, blocks: Iterator[Block]) -> Iterator[Sequence[Event]]:
        self._begin(file)
        for places, batch in self._checked(blocks):
            if batch:
                self._places = places
                self._good += len(batch)
                yield batch
        self._end()

    def _checked(self, blocks: Iterator[Block]) -> Iterator[tuple[Sequence[int], Sequence[Event]]]:
        """Join blocks, and cut them at bad rows, so that refused rows are listed in order."""
        kept: list[int] = []
        batch: list[Event] = []
        for places, events in blocks:
            if self._are_good_labels(events):
                self._names.add(events)
                if isinstance(events, Labels) and len(events) >= BLOCK_ROWS:
                    yield from ((kept, batch), (places, events))
                    kept, batch = [], []
                    continue
                kept += places
                batch += cast(Sequence[Label], events)
            elif events is not self.file.declared:
                self._names.add([e for e in events if getattr(e, "project", None) == self.project])
                for place, event in zip(places, events, strict=True):
                    try:
                        if not isinstance(event, BadEvent) and self._is_wanted(event):
                            kept.append(place)
                            batch.append(event)
                    except BadEvent as error:
                        event = error
                    if isinstance(event, BadEvent | SetPolicy | UpdatePolicy):
                        yield kept, batch
                        kept, batch = [], []
                    if isinstance(event, BadEvent):
                        self._add_bad(place, event)
            if len(batch) >= _BATCH:
                yield kept, batch
                kept, batch = [], []
        yield kept, batch

    def _are_good_labels(self, events: Sequence[Event | BadEvent]) -> bool:
        if not isinstance(events, Labels) and set(map(type, events)) != {Label}:
            return False
        labels = cast(Sequence[Label], events)
        if set(distinct(labels, "project")) != {self.project}:
            return False
        try:
            for view, answer in distinct(labels, "view", "label"):
                self.classes.add(view, answer)
        except BadEvent:
            return False
        return True

    def _is_wanted(self, event: Event) -> bool:
        if event.project == self.project:
            if isinstance(event, Item) and self._reading is self.file:
                return event.item not in self._own_items
            self._note(event)
        elif self.options.project is not None:
            self._other_projects[event.project] += 1
            return False
        return True

    def _note(self, event: Event) -> None:
        if isinstance(event, Label):
            self.classes.add(event.view, event.label)
        elif isinstance(event, SetPolicy):
            self.classes.follow(event.policy)
        elif isinstance(event, DeclareView | UpdatePolicy):
            self.classes.follow(event.applied_to(self.classes.policy))
        elif isinstance(event, Gold | Ruling):
            known = self.gold if isinstance(event, Gold) else self.rulings
            self.classes.add_known(event)
            if event.label is None:
                known.pop((event.item, event.view), None)
            else:
                known[event.item, event.view] = event.label

    def _keep(self, opener: Callable[[Paths, Options], Opening], path: FilePath) -> _Kept:
        # A format's own scales hold for these answers too; --sheet was for the labels.
        options = replace(self.options, project=self.project, policy=self.classes.policy, sheet=())
        rows: list[_Row] = []
        with opener(path, options) as file:
            self._begin(file)
            for place, event in file.rows():
                if isinstance(event, BadEvent):
                    self._add_bad(place, event)
                elif (
                    isinstance(event, Gold | Ruling | Reject | Item)
                    and event.project == self.project
                ):
                    rows.append((place, event))
                    self._good += 1
            self._doubts += (f"{file.name}: {warning}" for warning in file.warnings())
        rows = list(self._allowed(self._in_views(file.name, rows)))
        self._end()
        return _Kept(file, rows)

    def _in_views(self, name: str, rows: list[_Row]) -> list[_Row]:
        """Give the labels' views to a file that names none."""
        views = sorted(self._views)
        if not rows or not views or "" in views:
            return rows
        if isinstance(rows[0][1], Item):
            return [(at, replace(e, views=cast(Item, e).views or tuple(views))) for at, e in rows]
        if any(getattr(event, "view", "") for _, event in rows):
            return rows
        if len(views) > 1:
            raise BadFile(f"{name} needs a view column: the labels are in {listed(views)}")
        return [(place, replace(event, view=views[0])) for place, event in rows]

    def _allowed(self, rows: list[_Row]) -> Iterator[_Row]:
        for place, event in rows:
            try:
                if isinstance(event, Gold | Ruling):
                    self.classes.add_known(event)
            except BadEvent as error:
                self._good -= 1
                self._add_bad(place, error)
            else:
                yield place, event

    def _begin(self, file: EventFile) -> None:
        self._reading, self._good, self._bad, self._first_bad = file, 0, 0, []

    def _add_bad(self, place: int, error: BadEvent) -> None:
        file = self._reading
        row = self.bad_rows.add(*file.locate(place), error)
        self._bad += 1
        if len(self._first_bad) < 3:
            own = f"{row.unit} {row.place}: {row.reason}"
            self._first_bad.append(own if row.file == file.name else str(row))
        # An export's bad rows all come first, so only their total tells.
        if self._bad >= _HOPELESS and self._good * 100 < self._bad and not file.is_sorted:
            self._end()

    def _end(self) -> None:
        name, good, bad = self._reading.name, self._good, self._bad
        self._places = ()
        if bad > good:
            first = "; ".join([*self._first_bad, *self.classes.free_text()])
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
    paths: Paths | None,
    options: Options | None = None,
    gold: FilePath | None = None,
    *,
    items: FilePath | None = None,
    rulings: FilePath | None = None,
) -> Iterator[Feed]:
    """Open a run's files. Raise BadFile if one cannot be read in just one way.

    Without labels, the first of the items, the gold and the rulings is the feed's `file`.
    """
    options = options or Options()
    if paths:
        opening = files.open_labels(paths, options)
    elif items is not None:
        opening, items = files.open_items(items, options), None
    elif gold is not None:
        opening, gold = files.open_answers(gold, options), None
    elif rulings is not None:
        opening, rulings = files.open_rulings(rulings, options), None
    else:
        raise BadFile("name a file of labels, or give --items, --gold or --rulings")
    with opening as file, closing(BadRows()) as bad_rows:
        feed = Feed(file, options, bad_rows)
        for path, add in (
            (items, feed.add_items),
            (gold, feed.add_gold),
            (rulings, feed.add_rulings),
        ):
            if path is not None:
                add(path)
        yield feed
