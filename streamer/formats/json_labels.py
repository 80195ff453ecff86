"""Events from JSON records: the service's own events, labels under other keys, or tasks."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from streamer.core.api.events import DEFAULT_PROJECT, Event, parse_event
from streamer.core.api.fields import BadEvent
from streamer.core.api.limits import MAX_VIEWS
from streamer.formats.cells import Values
from streamer.formats.columns import OPTIONAL, REQUIRED, Columns
from streamer.formats.dates import Dates
from streamer.formats.json_in import Record
from streamer.formats.label_studio import annotation_events, questions_in
from streamer.formats.reading import BadFile, Options, Reader, Row

_SAMPLE_RECORDS = 1_000
_OTHER_EVENTS = ("gold", "retract", "policy", "override", "refresh", "erase", "delete_project")
_JSON_MIN = {"id", "annotator", "annotation_id", "lead_time"}

Fields = dict[str, Any]


class JsonFile(NamedTuple):
    """Where records come from. Each call of `records` starts a pass."""

    name: str
    unit: str
    records: Callable[[], Iterator[Record]]

    def good_records(self) -> Iterator[Fields]:
        """Yield the records that are objects, for a look ahead."""
        return (fields for _, fields in self.records() if isinstance(fields, dict))


def choose_records(source: JsonFile, options: Options, *, is_truth: bool = False) -> Reader:
    """Return the reader that fits a JSON file's first records."""
    sample = list(islice(source.good_records(), _SAMPLE_RECORDS))
    if not is_truth and any(_is_task(fields) for fields in sample):
        return Tasks(source, options)
    if not is_truth and any(fields.keys() >= _JSON_MIN for fields in sample):
        raise BadFile(
            f"{source.name} is Label Studio's JSON-MIN, which does not mark its answers; "
            "export as JSON"
        )
    return Records(source, options, sample, is_truth)


class _JsonReader:
    is_export = False

    def __init__(self, source: JsonFile, options: Options) -> None:
        self.source, self.options, self.unit = source, options, source.unit
        self.project = options.project or DEFAULT_PROJECT
        self.left_out: Counter[str] = Counter()


class Records(_JsonReader):
    """One event a record. A label's keys are matched as a table's columns are."""

    def __init__(
        self, source: JsonFile, options: Options, sample: list[Fields], is_truth: bool
    ) -> None:
        super().__init__(source, options)
        self._type = "gold" if is_truth else "label"
        own = [fields for fields in sample if self._is_own(fields)]
        tag = "type", self._type
        keys = {key: 0 for fields in own for key, value in fields.items() if (key, value) != tag}
        self._columns = Columns(source.name, list(keys))
        self._keys = self._match_keys() if own else {}
        labels, seconds, times = (partial(self._texts, r) for r in ("label", "seconds", "time"))
        self._values = Values(source.name, options, labels, seconds)
        self._dates = Dates(source.name, options.dates, times)

    def describe(self) -> list[str]:
        """Say how the file is read."""
        kind = "a JSON array" if self.unit == "record" else "JSON Lines"
        return [kind, *(self._columns.describe() if self._keys else ()), *self._dates.describe()]

    def rows(self) -> Iterator[Row]:
        """Start a pass over the file."""
        for place, fields in self.source.records():
            try:
                yield place, fields if isinstance(fields, BadEvent) else self._event(fields)
            except BadEvent as error:
                yield place, error

    def _is_own(self, fields: Fields) -> bool:
        tag = fields.get("type")
        return tag == self._type or tag not in _OTHER_EVENTS

    def _match_keys(self) -> dict[str, str]:
        columns, options = self._columns, self.options
        if len(options.label) > 1 or options.wide:
            raise BadFile(f"{columns.file} is JSON, with one label a record; give --label once")
        if self._type == "gold":
            found = columns.assign(Options(), ("item", "truth"), ("view",))
            found["label"] = found.pop("truth")
        elif not options.item and columns.has("item", "task"):
            found = {}  # as in an event, where "task" stands in only for a missing "item"
        else:
            found = {"label": columns.named("label", options.label[0])} if options.label else {}
            found |= columns.assign(options, REQUIRED[:2] if found else REQUIRED, OPTIONAL)
        if "id" in columns.names and columns.names.index("id") not in columns.roles:
            columns.take("id", "id")
        return {role: columns.names[at] for role, at in found.items()}

    def _event(self, record: Fields) -> Event:
        if not self._is_own(record):
            if self._type == "gold":
                raise BadEvent("only gold belongs in this file")
            return parse_event(record, self.project)
        fields = record | {role: record[key] for role, key in self._keys.items() if key in record}
        if self._type == "gold":
            fields["type"] = "gold"
        if self._keys.get("item") == "id":
            fields["id"] = None
        for role in OPTIONAL:
            if role != "project" and getattr(self.options, role) == "":
                fields[role] = None
        label, view, time, seconds = map(fields.get, ("label", "view", "time", "seconds"))
        if isinstance(label, str):
            fields["label"] = self._values.answer(label, view if isinstance(view, str) else "")
        if isinstance(time, str):
            fields["time"] = self._dates.read(time)
        if isinstance(seconds, str):
            fields["seconds"] = self._values.seconds(seconds)
        for role in ("view", "time", "seconds", "topic"):
            if fields.get(role) != fields.get(role):  # NaN, as pandas writes a missing value
                fields[role] = None
        return parse_event(fields, self.project)

    def _texts(self, role: str) -> Iterator[str]:
        values = (fields.get(self._keys.get(role, role)) for fields in self.source.good_records())
        return (value for value in values if isinstance(value, str))


class Tasks(_JsonReader):
    """Label Studio's JSON export: tasks, each with its annotations."""

    is_export = True

    def describe(self) -> list[str]:
        """Say how the file is read."""
        return [
            "a Label Studio export, as JSON",
            "item = the task's id; worker = completed_by; each question is a view",
        ]

    def rows(self) -> Iterator[Row]:
        """Start a pass over the file."""
        questions, chosen = self._find_questions(), self.options.label
        if unknown := [name for name in chosen if name not in questions]:
            raise BadFile(f"{self.source.name} has no question {unknown[0]!r} for --label")
        out_of_scope: Counter[str] = Counter()
        for place, task in self.source.records():
            if isinstance(task, BadEvent):
                yield place, task
                continue
            if not isinstance(task.get("annotations"), list):
                yield place, BadEvent("the task has no list of annotations")
            for annotation in _annotations(task):
                try:
                    events = annotation_events(
                        annotation, self.project, questions, out_of_scope, task.get("id")
                    )
                except BadEvent as error:
                    yield place, error
                else:
                    wanted = (e for e in events if not chosen or getattr(e, "view", "") in chosen)
                    yield from ((place, event) for event in wanted)
        self.left_out = Counter({f"results of type {k}": n for k, n in out_of_scope.items()})

    def _find_questions(self) -> list[str]:
        questions: set[str] = set()
        for task in self.source.good_records():
            for annotation in _annotations(task):
                with suppress(BadEvent):
                    questions.update(questions_in(annotation))
            if len(questions) > MAX_VIEWS:
                raise BadFile(f"{self.source.name} has more than {MAX_VIEWS} questions")
        return sorted(questions)


def _annotations(task: Fields) -> list[Any]:
    annotations = task.get("annotations")
    return annotations if isinstance(annotations, list) else []


def _is_task(fields: Fields) -> bool:
    return any(isinstance(entry, dict) and "result" in entry for entry in _annotations(fields)) or (
        fields.get("annotations") == [] and "data" in fields
    )
