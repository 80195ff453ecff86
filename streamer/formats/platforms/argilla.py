"""Argilla's records: nested or flattened from version 2, and the feedback datasets of version 1."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import repeat
from typing import Any

from msgspec import Struct

from streamer.core.api.fields import BadEvent
from streamer.formats.cells import cell_text
from streamer.formats.columns import can_name
from streamer.formats.json_in import Fields, JsonFile, Record
from streamer.formats.lists import nested_in
from streamer.formats.objects import marked_field, scale_shown
from streamer.formats.platforms.base import Given, Platform, shaped
from streamer.formats.reading import Options
from streamer.formats.source import Source
from streamer.formats.table import Cells, TextTable

_FLAT = ".responses"
FLAT_USERS = f"{_FLAT}.users"
_OWN_KEYS = ("id", "external_id", "_server_id", "status", "metadata", "inserted_at", "updated_at")


class _Response(Struct):
    user_id: Any = None
    value: Any = None
    status: str | None = None
    values: dict[str, Fields] | None = None  # a user's answers to all questions


class Argilla(Platform):
    """Each question is a view. Suggestions are no one's answers, and are not read."""

    kind = "an Argilla export"
    roles = "item = the record's id; worker = the response's user; each question is a view"
    has_comments = True

    def __init__(self, source: JsonFile, options: Options) -> None:
        super().__init__(source, options)
        values: dict[str, list[Any]] = {}
        for record in source.sample():
            with suppress(BadEvent):
                for view, response in _responses(record):
                    values.setdefault(view, []).append(response.value)
        policy = self._values.policy
        self._rankings = {
            view
            for view, own in values.items()
            if _are_rankings(own) and policy.scale_of(view) != "tags"
        }

    @classmethod
    def fits(cls, record: Fields, source: JsonFile) -> bool:
        if any(key.endswith(FLAT_USERS) for key in record):
            return True
        if any(can_name("worker", key) for key in record):
            return False
        return record.keys() >= {"responses", "fields"} or any(map(_is_listed, record.values()))

    def item_of(self, record: Fields) -> Any:
        names = (record.get(key) for key in ("id", "external_id", "_server_id"))
        return next((name for name in names if name is not None), self.notes.place)

    def inputs_of(self, record: Fields) -> Mapping[str, object]:
        if isinstance(fields := record.get("fields"), dict):
            return fields
        return {k: v for k, v in record.items() if k not in _OWN_KEYS and "suggestion" not in k}

    def shown_in(self, record: Fields) -> dict[str, Any]:
        """Spans are on one of the fields, and a ranking's names are often those of fields."""
        inputs, responses = self.inputs_of(record), list(_responses(record))
        lists = (own.value for _, own in responses if isinstance(own.value, list))
        ranked = "".join(
            cell_text(own.value) for view, own in responses if self.scales.get(view) == "ranking"
        )
        return {
            "marked": marked_field(inputs, (span for one in lists for span in one)),
            "texts": {name: text for name, text in inputs.items() if f'"{name}"' in ranked},
        }

    def given(self, record: Fields) -> Iterator[Given]:
        for view, response in _responses(record):
            if not self.answers.is_wanted(view):
                continue
            if response.status not in (None, "submitted"):
                self.notes.left_out["drafts and discarded responses"] += 1
            else:
                yield Given(response.user_id, view, self._answer(response.value, view))

    def _answer(self, value: Any, view: str) -> str | None:
        if isinstance(value, list | dict) and (
            view in self._rankings
            or (self._values.policy.scale_of(view) == "ranking" and _may_rank(value))
        ):
            return self.answers.listed(value, view, "ranking")
        if isinstance(value, list) and value and not isinstance(value[0], dict):
            return self.answers.listed(value, view, "tags")
        return self.answers.any(value, view)


def flat_records(source: Source) -> JsonFile:
    """Return the flattened records that were saved as a table, with a list in a cell."""
    table = TextTable(source, lambda names: 3 * any(name.endswith(FLAT_USERS) for name in names))

    def record_of(cells: Cells) -> Fields:
        named = zip(table.names, cells, strict=True)
        return {
            k: (nested_in(v) or v) if _FLAT in k else v
            for k, v in named
            if k and v not in ("", "[]")
        }

    def records() -> Iterator[Record]:
        return ((at, x if isinstance(x, BadEvent) else record_of(x)) for at, x in table.rows())

    return JsonFile(source.name, "row" if source.is_converted else "line", records, source)


def _responses(record: Fields) -> Iterator[tuple[str, _Response]]:
    nested = record.get("responses")
    if isinstance(nested, list):
        for own in shaped(nested, list[_Response]):
            for view, answer in (own.values or {}).items():
                yield view, _Response(own.user_id, answer.get("value"), own.status)
        return
    listed = {key: value for key, value in record.items() if _is_listed(value)}
    for view, responses in shaped(nested or listed, dict[str, list[_Response] | None]).items():
        yield from zip(repeat(view), responses or ())
    for key in record:
        if key.endswith(_FLAT) and record[key]:
            values, users, states = (
                shaped(record.get(key + end) or [], list[Any]) for end in ("", ".users", ".status")
            )
            if len(users) != len(values) or len(states) not in (0, len(values)):
                raise BadEvent(f"{key} has {len(values)} answers, but not as many users and states")
            for own in map(_Response, users, values, states or repeat(None)):
                yield key.removesuffix(_FLAT), own


def _is_listed(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and first.keys() >= {"user_id", "value"}


def _may_rank(value: Any) -> bool:
    return not (isinstance(value, list) and scale_shown(value))


def _are_rankings(values: list[Any]) -> bool:
    """Say whether a question's answers are rankings. The export does not give its type."""
    firsts = (value[0] if isinstance(value, list) and value else value for value in values)
    if any(isinstance(first, dict) and first.keys() >= {"rank", "value"} for first in firsts):
        return True
    if not all(isinstance(value, list) and len(value) > 1 for value in values):
        return False
    orders = {tuple(map(repr, value)) for value in values}
    return len(orders) > 1 and len(set(map(frozenset, orders))) == 1
