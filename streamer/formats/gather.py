"""Put together a label whose tags, spans or boxes each have a row."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from streamer.core.api.events import Event, Gold, Label, Ruling
from streamer.core.api.fields import BadEvent
from streamer.core.api.shapes import OBJECT_SCALES, parse_objects, spell_objects
from streamer.formats.cells import Values
from streamer.formats.reading import Row

Key = tuple[str, str, str, str, str]  # project, item, view, the kind of event, worker

_MIXED = (
    "some rows hold a list, so a worker's later row on an item replaces their earlier one. "
    "To add them up, give each tag, span or box a row of its own throughout"
)


def has_objects(values: Values) -> bool:
    """Say whether any view's labels are sets."""
    return any(values.policy.scale_of(v) in OBJECT_SCALES for v in ("", *values.policy.views))


def gathered(rows: Callable[[], Iterator[Row]], values: Values, doubts: list[str]) -> Iterator[Row]:
    """Yield the rows, with each such label whole, in the place of its last row.

    In a view where any one row holds a list, rows are whole labels: a later one is a revision.
    """
    if not has_objects(values):
        yield from rows()
        return
    parts: dict[Key, list[Any]] = {}
    last: dict[Key, int] = {}
    repeated: set[str] = set()  # views in which a worker has several rows of one object on an item
    for place, event in rows():
        if part := _part_of(event, values):
            key, objects = part
            if len(objects) == 1 and parts.get(key):
                repeated.add(key[2])
            if not objects or key[2] in values.listed_in:
                parts[key] = objects if len(objects) == 1 else []
            else:
                parts.setdefault(key, []).extend(objects)
            last[key] = place
    if repeated & values.listed_in and _MIXED not in doubts:
        doubts.append(_MIXED)
    for place, event in rows():
        if not (part := _part_of(event, values)) or part[0][2] in values.listed_in:
            yield place, event
        elif last[part[0]] == place and isinstance(event, Label | Gold | Ruling):
            try:
                yield place, replace(event, label=spell_objects(set(parts[part[0]])))
            except BadEvent as error:
                yield place, error


def _part_of(event: Event | BadEvent, values: Values) -> tuple[Key, list[Any]] | None:
    if not isinstance(event, Label | Gold | Ruling) or event.label is None:
        return None
    scale = values.policy.scale_of(event.view)
    if scale not in OBJECT_SCALES:
        return None
    try:
        objects = parse_objects(scale, event.label)
    except BadEvent:
        return None  # it goes on by itself, to be refused in its place
    worker = event.worker if isinstance(event, Label) else ""
    return (event.project, event.item, event.view, type(event).__name__, worker), objects
