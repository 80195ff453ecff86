"""Events from JSON records: the service's own events, or labels under other keys."""

from collections.abc import Iterator
from functools import partial
from typing import get_args

from streamer.core.api.events import DEFAULT_PROJECT, Event, Label, parse_event
from streamer.core.api.fields import BadEvent, name_of
from streamer.core.api.limits import MAX_CLASS_CHARS
from streamer.formats.cells import Values
from streamer.formats.columns import OPTIONAL, Columns
from streamer.formats.dates import Dates
from streamer.formats.from_name import role_in_name
from streamer.formats.gather import gathered
from streamer.formats.inputs import Inputs
from streamer.formats.json_in import Fields, JsonFile
from streamer.formats.layouts.items import item_of, item_roles
from streamer.formats.pairs import PAIR_HINT, find_sides, pair_name, winner_of
from streamer.formats.reading import BadFile, Options, Reader, Row

_TAGS = tuple(kind.__struct_config__.tag for kind in get_args(Event))


class Records(Reader):
    """One event a record. Those with no type of their own are of type `tag`.

    Their keys are matched as a table's columns are.
    """

    def __init__(self, source: JsonFile, options: Options, tag: str = "label") -> None:
        super().__init__()
        self.source, self.options, self.unit, self._tag = source, options, source.unit, tag
        self.project = options.project or DEFAULT_PROJECT
        labels, seconds, times = (partial(self._texts, r) for r in ("label", "seconds", "time"))
        self._values = Values(source.name, options, labels, seconds, self.unread)
        self._dates = Dates(source.name, options.dates, times, self.unread)
        own = [fields for fields in source.sample() if self._is_own(fields)]
        keys = {
            k: 0 for fields in own for k, value in fields.items() if (k, value) != ("type", tag)
        }
        self._columns = Columns(source.name, list(keys))
        self._named: dict[str, str] = {}
        self._sides: list[str] = []
        self._keys = self._match_keys(own) if own else {}
        self._renamed = [(role, key) for role, key in self._keys.items() if role != key]
        self._optional = [role for role in OPTIONAL if role in self._keys or not self._keys]
        # What every record is given, whatever it says.
        unused = [role for role in OPTIONAL if getattr(options, role, None) == ""]
        unused += ["id"] if self._keys.get("item") == "id" else []
        self._fixed: Fields = dict.fromkeys(unused) | self._named
        if tag != "label":
            self._fixed["type"] = tag
        self._inputs = Inputs(self._columns) if tag == "label" else None

    def describe(self) -> list[str]:
        kind = "JSON" if self.unit == "record" else "JSON Lines"
        named = [f"{self.named} = the file's name"] if self.named else []
        settled = *self._dates.describe(), *self._values.describe()
        return [kind, *(self._columns.describe() if self._keys else ()), *named, *settled]

    def rows(self) -> Iterator[Row]:
        return gathered(self._pass, self._values, self.doubts) if self.source.file else self._pass()

    def _pass(self) -> Iterator[Row]:
        self.unread.clear()
        if inputs := self._inputs or None:
            inputs.seen.clear()
        for place, fields in self.source.records():
            self.unread.place = place
            if isinstance(fields, BadEvent):
                yield place, fields
                continue
            try:
                event = self._event(fields)
                if inputs and isinstance(event, Label):
                    values = list(map(fields.get, self._columns.names))
                    yield from ((place, each) for each in inputs.before([event], values))
                else:
                    yield place, event
            except BadEvent as error:
                yield place, error

    def _is_own(self, fields: Fields) -> bool:
        if (tag := fields.get("type")) is None:
            return True
        # "item" and "view" are also what people write in a `type` of their own.
        return (
            tag == self._tag or tag not in _TAGS or (tag in ("item", "view") and "label" in fields)
        )

    def _match_keys(self, sample: list[Fields]) -> dict[str, str]:
        columns, options = self._columns, self.options
        if self._tag == "item":
            found = item_roles(columns, options)
        elif self._tag == "label":
            found = self._label_keys(sample)
        else:
            found = self._answer_keys()
        if "id" in columns.names and columns.names.index("id") not in columns.roles:
            columns.take("id", "id")
        return {role: columns.names[at] for role, at in found.items()}

    def _label_keys(self, sample: list[Fields]) -> dict[str, int]:
        columns, options = self._columns, self.options
        if len(options.label) > 1 or options.wide:
            raise BadFile(f"{columns.file} is JSON, with one label a record; give --label once")
        self._sides = [columns.names[at] for at in find_sides(columns, options, self._values) or ()]
        # A file of events may set its own policy.
        if not self._sides and columns.has("left", "right") and "type" not in sample[0]:
            self.doubts.append(PAIR_HINT)
        if not options.item and columns.has("item", "task"):
            return {}  # as in an event, where "task" stands in only for a missing "item"
        found = {"label": columns.named("label", options.label[0])} if options.label else {}
        found |= columns.assign(
            options, (), ("item", "worker", *(() if found else ("label",)), *OPTIONAL)
        )
        missing = [
            r for r in ("item", "worker") if r not in found and not (r == "item" and self._sides)
        ]
        if "label" not in found or (missing and not self.source.file):
            raise columns.missing([*missing, "label"][0])
        if self.source.file:
            names = [columns.names[found[r]] for r in ("item", "worker", "view") if r in found]
            keys = (tuple(map(fields.get, names + self._sides)) for fields in sample)
            self._named = role_in_name(self.source.file, columns, missing, keys, self._values)
            self.named = "".join(self._named)
        return found

    def _answer_keys(self) -> dict[str, int]:
        columns, options = self._columns, self.options
        if self._values.policy.scale == "pair" and columns.has("left", "right"):
            self._sides = [columns.names[columns.named(side, side)] for side in ("left", "right")]
        item = columns.take("item", *filter(None, [options.item]))
        found = columns.assign(Options(), (), ("view",) if item is not None else ("item", "view"))
        answer = columns.take("truth", self._tag)
        for role in ("truth", "label"):
            answer = columns.find(role) if answer is None else answer
        found |= {} if item is None else {"item": item}
        if answer is None or not ("item" in found or self._sides):
            name = "truth" if self._tag == "gold" else self._tag
            raise BadFile(f"{columns.file} needs the keys item and {name} ({columns.found()})")
        if columns.keys[answer] in ("label", "answer") and columns.has("worker"):
            raise BadFile(f"{columns.file} has a worker key: it holds labels, not the truth")
        return found | {"label": answer}

    def _event(self, record: Fields) -> Event:
        if not self._is_own(record):
            if self._tag != "label":
                raise BadEvent(f"only events of type {self._tag} belong in this file")
            return parse_event(record, self.project)
        if self._tag == "item" and "type" not in record:
            found = {role: record[key] for role, key in self._keys.items() if key in record}
            return item_of(found, self._keys.get("url", ""), self.project)
        fields = record | self._fixed
        for role, key in self._renamed:
            if key in record:
                fields[role] = record[key]
        for role in self._optional:
            if (value := fields.get(role)) != value:  # NaN, as pandas writes a missing value
                fields[role] = None
        if self._tag == "label" and record.get("type") in ("item", "view"):
            fields["type"] = None
        if "label" in fields:
            fields["label"] = self._answer(fields, is_event="type" in record)
        if (time := fields.get("time")) is not None:
            fields["time"] = self._dates.read(time)
        if (seconds := fields.get("seconds")) is not None:
            fields["seconds"] = self._values.seconds(seconds)
        return parse_event(fields, self.project)

    def _answer(self, fields: Fields, *, is_event: bool) -> str | None:
        """Return a record's answer. A pair's members, and if need be its item, are put in place."""
        view = fields.get("view")
        view = view if isinstance(view, str) else ""
        if is_event:
            self._values.listed_in.add(view)  # an event is a whole label, never one of its tags
        answer = self._values.of_json(fields["label"], view)
        if not self._sides:
            return answer
        left, right = (
            name_of(key, fields.get(key), MAX_CLASS_CHARS, may_be_empty=True) for key in self._sides
        )
        fields["left"], fields["right"] = left, right
        if self._keys and "item" not in self._keys:
            fields["item"] = pair_name(left, right)
        return winner_of(answer, left, right, self._sides) if left and right else answer

    def _texts(self, role: str) -> Iterator[str]:
        values = (fields.get(self._keys.get(role, role)) for fields in self.source.good_records())
        return (value for value in values if isinstance(value, str))
