"""What the platforms' JSON exports share: a record is some workers' answers on one item."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import msgspec

from streamer.core.api.events import DEFAULT_PROJECT, Event, Label
from streamer.core.api.fields import NOTHING, BadEvent
from streamer.formats.answers import AnswerReader
from streamer.formats.cells import Values
from streamer.formats.columns import Columns
from streamer.formats.dates import Dates
from streamer.formats.inputs import item_event
from streamer.formats.json_in import Fields, JsonFile
from streamer.formats.pairs import PairColumns
from streamer.formats.reading import Options, Reader, Row
from streamer.formats.screening import fault_of

Shape = TypeVar("Shape")


class Given(NamedTuple):
    """One worker's answer, as the platform has it."""

    worker: Any
    view: str
    answer: str | None
    time: object = None
    seconds: object = None


class Platform(Reader):
    """`roles` says in the platform's own words what the item, the worker and the views are."""

    is_export = True
    kind: str
    roles: str

    def __init__(self, source: JsonFile, options: Options) -> None:
        super().__init__()
        self.source, self.options, self.unit = source, options, source.unit
        self.project = options.project or DEFAULT_PROJECT
        self.own_name = source.file.own_name if source.file else source.name
        self._values = Values(source.name, options, tuple, tuple, self.notes)
        self._dates = Dates(source.name, options.dates, tuple, self.notes)
        self.answers = AnswerReader(self, self._values, options.label)
        self._pairs: PairColumns | None = None
        if options.left or options.right:
            self._fields = list({key: 0 for one in source.sample() for key in self.inputs_of(one)})
            self._pairs = PairColumns(Columns(source.name, self._fields), options, self._values)

    @classmethod
    def fits(cls, record: Fields, source: JsonFile) -> bool:
        """Say whether a record is this platform's."""
        return False

    @abstractmethod
    def item_of(self, record: Fields) -> Any:
        """Return the name of a record's item."""

    @abstractmethod
    def given(self, record: Fields) -> Iterable[Given]:
        """Return a record's answers, or raise BadEvent."""

    def inputs_of(self, record: Fields) -> Mapping[str, object]:
        """Return what the workers were shown."""
        return {}

    def shown_in(self, record: Fields) -> dict[str, Any]:
        """Return `item_event`'s other arguments, where the answers show them."""
        return {}

    def size_of(self, record: Fields) -> object:
        """Return whatever has the `width` and `height` of a record's image, in pixels."""
        return record

    def describe(self) -> list[str]:
        return [self.kind, self.roles]

    def rows(self) -> Iterator[Row]:
        self.notes.clear()
        for place, record in self.source.records():
            self.notes.place = place
            try:
                events = [record] if isinstance(record, BadEvent) else self._events(record)
            except BadEvent as error:
                events = [error]
            yield from ((place, event) for event in events)
        self.answers.check_chosen(self.source.name)

    def _events(self, record: Fields) -> list[Event | BadEvent]:
        item: Any = record.get(self.options.item) if self.options.item else self.item_of(record)
        sides = list(map(self.inputs_of(record).get, self._fields)) if self._pairs else []
        events: list[Event | BadEvent] = []
        for worker, view, answer, time, seconds in self.given(record):
            fields = {"item": item, "worker": worker, "label": answer, "view": view}
            fields |= {"time": self._dates.read(time), "seconds": self._values.seconds(seconds)}
            try:
                fields = self._pairs.applied(fields, sides) if self._pairs else fields
                events.append(fault_of(answer, view) or Label(**fields, project=self.project))
            except BadEvent as error:
                events.append(error)
        labels = [e for e in events if isinstance(e, Label) and e.label is not None]
        labels = [x for x in labels if x.label != NOTHING or x.view in self.scales]
        if labels:
            more = self.shown_in(record)
            more |= self._pairs.texts(sides) if self._pairs else {}
            about = item_event(
                labels[0].item,
                self.inputs_of(record),
                self.project,
                (label.view for label in labels),
                size=self.size_of(record),
                **more,
            )
            events[:0] = filter(None, [about])
        return events


def shaped(value: object, shape: type[Shape]) -> Shape:
    """Return a value as the shape that the platform gives it, or raise BadEvent."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise BadEvent(str(error).replace("$.", "")) from None
    except UnicodeError:
        raise BadEvent("the record is not valid Unicode") from None
