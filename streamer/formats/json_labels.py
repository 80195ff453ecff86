"""Events from JSON records: the service's own events, or labels under other keys."""

from collections.abc import Iterator
from functools import partial
from typing import get_args

from msgspec.structs import replace

from streamer.core.api.events import DEFAULT_PROJECT, Event, Label, parse_event
from streamer.core.api.fields import BadEvent
from streamer.formats.cells import Values, cell_text, flag_of
from streamer.formats.columns import OPTIONAL, Columns
from streamer.formats.dates import Dates
from streamer.formats.gather import gathered
from streamer.formats.inputs import Inputs
from streamer.formats.json_in import Fields, JsonFile
from streamer.formats.layouts.items import item_of, item_roles
from streamer.formats.pairs import PairColumns, known_pairs
from streamer.formats.reading import BadFile, Options, Reader, Row
from streamer.formats.roles import LabelRoles

_TAGS = tuple(kind.__struct_config__.tag for kind in get_args(Event))
_SETTINGS = ("policy", "policy_update", "view")
_ALSO_WORDS = ("item", "view", "guideline")  # what people also write in a `type` of their own


class Records(Reader):
    """One event a record. Those with no type of their own are of type `tag`.

    Their keys are matched as a table's columns are.
    """

    def __init__(self, source: JsonFile, options: Options, tag: str = "label") -> None:
        super().__init__()
        sample = source.sample()
        if any(fields.get("type") in _SETTINGS and "label" not in fields for fields in sample):
            options = replace(options, is_for_service=True)  # its own events give the scales
        self.source, self.options, self.unit, self._tag = source, options, source.unit, tag
        self.project = options.project or DEFAULT_PROJECT
        labels, seconds, times = (partial(self._texts, r) for r in ("label", "seconds", "time"))
        self._values = Values(source.name, options, labels, seconds, self.notes)
        self._dates = Dates(source.name, options.dates, times, self.notes)
        own = [fields for fields in sample if self._is_own(fields)]
        keys = {
            k: 0 for fields in own for k, value in fields.items() if (k, value) != ("type", tag)
        }
        self._columns = Columns(source.name, list(keys), options.ignore)
        self._named: dict[str, str] = {}
        self._pairs: PairColumns | None = None
        self._inputs: Inputs | None = None
        self._keys = self._match_keys() if own else {}
        self._renamed = [(role, key) for role, key in self._keys.items() if role != key]
        self._optional = [role for role in OPTIONAL if role in self._keys or not self._keys]
        # What every record is given, whatever it says.
        unused = [role for role in OPTIONAL if getattr(options, role, None) == ""]
        unused += (
            role for role in OPTIONAL if role in keys and role not in self._keys and tag == "label"
        )
        unused += ["id"] if self._keys.get("item") == "id" else []
        self._fixed: Fields = dict.fromkeys(unused) | self._named
        if tag != "label":
            self._fixed["type"] = tag

    def describe(self) -> list[str]:
        kind = "JSON" if self.unit == "record" else "JSON Lines"
        named = [f"{self.named} = the file's name"] if self.named else []
        settled = *self._dates.describe(), *self._values.describe()
        return [kind, *(self._columns.describe() if self._keys else ()), *named, *settled]

    def warnings(self) -> list[str]:
        return [*super().warnings(), *self._values.warnings()]

    def rows(self) -> Iterator[Row]:
        return gathered(self._pass, self._values, self.doubts) if self.source.file else self._pass()

    def _pass(self) -> Iterator[Row]:
        self.notes.clear()
        if inputs := self._inputs or None:
            inputs.seen.clear()
        for place, fields in self.source.records():
            self.notes.place = place
            if isinstance(fields, BadEvent):
                yield place, fields
                continue
            try:
                event = self._event(fields)
                if inputs and isinstance(event, Label):
                    values = self._row(fields)
                    yield from ((place, each) for each in inputs.before([event], values))
                else:
                    yield place, event
            except BadEvent as error:
                yield place, error

    def _is_own(self, fields: Fields) -> bool:
        if (tag := fields.get("type")) is None:
            return True
        return tag == self._tag or tag not in _TAGS or (tag in _ALSO_WORDS and "label" in fields)

    def _match_keys(self) -> dict[str, str]:
        columns, options = self._columns, self.options
        if self._tag == "item":
            found = item_roles(columns, options)
        elif self._tag == "label":
            found = self._label_keys()
        else:
            found = self._answer_keys()
        if "id" in columns.names and columns.names.index("id") not in columns.roles:
            columns.take("id", "id")
        return {role: columns.names[at] for role, at in found.items()}

    def _label_keys(self) -> dict[str, int]:
        columns, options = self._columns, self.options
        if len(options.label) > 1 or options.wide:
            raise BadFile(f"{columns.file} is JSON, with one label a record; give --label once")
        # As in an event, "task" stands in only for a missing "item".
        has_both = not options.item and columns.has("item", "task")
        roles = LabelRoles(
            columns,
            replace(options, item="item") if has_both else options,
            self._values,
            self._rows,
        )
        roles.settle(self, self.source.file)
        self._pairs, self._named, self._inputs = roles.pairs, roles.named, roles.inputs
        return roles.at | {"label": roles.answers[0]}

    def _answer_keys(self) -> dict[str, int]:
        columns, options = self._columns, self.options
        self._pairs = known_pairs(columns, options, self._values)
        item = columns.take("item", *filter(None, [options.item]))
        found = columns.assign(Options(), (), ("view",) if item is not None else ("item", "view"))
        answer = columns.take("truth", self._tag)
        for role in ("truth", "label"):
            answer = columns.find(role) if answer is None else answer
        found |= {} if item is None else {"item": item}
        if answer is None or not ("item" in found or self._pairs):
            name = "truth" if self._tag == "gold" else self._tag
            raise BadFile(f"{columns.file} needs the keys item and {name} ({columns.found()})")
        if columns.keys[answer] in ("label", "answer") and columns.has("worker"):
            raise BadFile(f"{columns.file} has a worker key: it holds labels, not the truth")
        if self._pairs:
            at = found.get("item")
            self._pairs.tell_apart(
                self._rows, None if at is None else lambda row: cell_text(row[at])
            )
        return found | {"label": answer}

    def _row(self, fields: Fields) -> list[object]:
        return list(map(fields.get, self._columns.names))

    def _rows(self) -> Iterator[list[object]]:
        return map(self._row, filter(self._is_own, self.source.good_records()))

    def _event(self, record: Fields) -> Event:
        if not self._is_own(record):
            if self._tag != "label" and (self._tag, record["type"]) != ("ruling", "reject"):
                raise BadEvent(f"only events of type {self._tag} belong in this file")
            return parse_event(record, self.project)
        if self._tag == "item" and "type" not in record:
            found = {role: record[key] for role, key in self._keys.items() if key in record}
            return item_of(found, self._keys.get("url", ""), self.project)
        fields = record | self._fixed
        for role, key in self._renamed:
            if key in record:
                fields[role] = record[key]
        if isinstance(worker := fields.get("worker"), list) and self._keys.get("worker") == "judge":
            fields["worker"] = "/".join(map(cell_text, worker))  # a model and its prompt
        for role in self._optional:
            if (value := fields.get(role)) != value:  # NaN, as pandas writes a missing value
                fields[role] = None
        if self._tag == "label" and record.get("type") in _ALSO_WORDS:
            fields["type"] = None
        if "label" in fields:
            fields["label"] = self._answer(fields, record)
            if self._pairs:
                fields = self._pairs.applied(self._with_item(fields), self._row(record))
        if self._tag == "ruling":
            fields["random"] = flag_of("random", fields.get("random"))
        if (time := fields.get("time")) is not None:
            fields["time"] = self._dates.read(time)
        if (seconds := fields.get("seconds")) is not None:
            fields["seconds"] = self._values.seconds(seconds)
        return parse_event(fields, self.project)

    def _with_item(self, fields: Fields) -> Fields:
        """A record without its item is bad, unless no record has one."""
        if "item" in self._keys:
            fields.setdefault("item", fields.get("task"))
        else:
            fields.pop("item", None)
        return fields

    def _answer(self, fields: Fields, record: Fields) -> str | None:
        view = fields.get("view")
        view = view if isinstance(view, str) else ""
        if "type" in record:
            self._values.listed_in.add(view)  # an event is a whole label, never one of its tags
        is_spans = self._inputs and self._values.policy.scale_of(view) == "spans"
        text = self._inputs.text(self._row(record)) if self._inputs and is_spans else ""
        return self._values.of_json(fields["label"], view, text)

    def _texts(self, role: str) -> Iterator[str]:
        values = (fields.get(self._keys.get(role, role)) for fields in self.source.good_records())
        return (value for value in values if isinstance(value, str))
