"""Labels that are sets of objects: tags, spans and boxes, read from text and spelled as text.

>>> parse_objects("spans", '[{"end": 5, "start": 0, "label": "PER"}]')
[Span(start=0, end=5, label='PER')]
>>> spell_objects(parse_objects("tags", "sofa|cat"))
'["cat","sofa"]'
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from streamer.core.api.fields import CHOICE_SEPARATOR, BadEvent, answer_of, shown
from streamer.core.api.limits import MAX_CLASS_CHARS, MAX_MAGNITUDE

OBJECT_SCALES = ("tags", "spans", "boxes")
MAX_OBJECTS = 2_000  # in one label


class Span(
    Struct, frozen=True, order=True, omit_defaults=True, forbid_unknown_fields=True, gc=False
):
    """A stretch of text, in characters or tokens. `end` is exclusive."""

    start: int
    end: int
    label: str = ""


class Box(
    Struct, frozen=True, order=True, omit_defaults=True, forbid_unknown_fields=True, gc=False
):
    """An upright rectangle, from its top left corner."""

    x: float
    y: float
    width: float
    height: float
    label: str = ""


Shape = str | Span | Box  # a tag is its name

_LIST = re.compile(r'\s*\[\s*([]["{\'\d-]|$|(true|false|null|NaN)\b)')  # and not the tag [MASK]
_EXAMPLES = {
    "tags": '["cat", "sofa"]',
    "spans": '[{"start": 0, "end": 5, "label": "PER"}]',
    "boxes": '[{"x": 1, "y": 2, "width": 30, "height": 40, "label": "cat"}]',
}


def parse_objects(scale: str, text: str) -> list[Any]:
    """Return a label's tags, Spans or Boxes, sorted and without repeats, or raise BadEvent.

    The text is a JSON array. Tags may also be joined by `|`. Other keys of an object are ignored.
    """
    with suppress(msgspec.DecodeError, RecursionError):  # most labels need no more than this
        shapes = _DECODERS[scale].decode(text)
        if all(map(_IS_PLAIN[scale], shapes)):
            return sorted(set(shapes))
    if scale == "tags" and not _LIST.match(text):
        values: Any = [tag.strip() for tag in text.split(CHOICE_SEPARATOR) if tag.strip()]
    else:
        try:
            values = msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError):
            values = None
        if not isinstance(values, list):
            raise BadEvent(
                f"the scale is {scale}, but {shown(text)} is not a JSON list with finite "
                f"numbers, such as {_EXAMPLES[scale]}"
            )
    read = _READERS[scale]
    found: set[Any] = set()
    for place, value in enumerate(values, 1):
        try:
            found.add(read(value))
        except BadEvent as fault:
            raise BadEvent(f"number {place} of the label's {scale}: {fault}") from None
    return sorted(found)


def spell_objects(objects: Iterable[Any]) -> str:
    """Return tags, Spans or Boxes as compact JSON. Equal sets give equal text."""
    return msgspec.json.encode([_shortest(shape) for shape in sorted(objects)]).decode()


def load_objects(scale: str, text: str) -> list[Any]:
    """Return the objects in a text that `spell_objects` wrote, without checking them again."""
    found: list[Any] = _DECODERS[scale].decode(text)
    return found


def _shortest(shape: Shape) -> Shape:
    """Return a shape whose whole numbers are spelled without a point."""
    if not isinstance(shape, Box):
        return shape
    sides = (shape.x, shape.y, shape.width, shape.height)
    x, y, width, height = [float(side) if side % 1 else int(side) for side in sides]
    return Box(x, y, width, height, shape.label)


def _is_plain_tag(tag: str) -> bool:
    return 0 < len(tag) <= MAX_CLASS_CHARS and tag == tag.strip()


def _is_plain_span(span: Span) -> bool:
    is_named = not span.label or _is_plain_tag(span.label)
    return is_named and 0 <= span.start < span.end <= MAX_MAGNITUDE


def _is_plain_box(box: Box) -> bool:
    x, y, width, height = box.x, box.y, box.width, box.height
    is_named = not box.label or _is_plain_tag(box.label)
    is_small = max(abs(x), abs(y), width, height) <= MAX_MAGNITUDE
    return is_named and is_small and x + width > x and y + height > y and width * height > 0


def _tag(value: Any) -> str:
    if isinstance(value, dict | list) or (name := answer_of("a tag", value)) is None:
        raise BadEvent(f"a tag must be text or a number, not {shown(value)}")
    return name.strip()


def _span(value: Any) -> Span:
    start, end = _numbers(value, "spans", "start", "end")
    if start != int(start) or end != int(end) or start < 0:
        raise BadEvent(f"start and end must be whole and not negative, not {start} and {end}")
    if end <= start:
        raise BadEvent(f"end ({end}) must be after start ({start}); end is exclusive")
    return Span(int(start), int(end), _class(value))


def _box(value: Any) -> Box:
    x, y, width, height = _numbers(value, "boxes", "x", "y", "width", "height")
    if not (x + width > x and y + height > y and width * height > 0):
        raise BadEvent(f"width and height must be above zero, not {width} and {height}")
    if value.get("rotation"):
        raise BadEvent(f"the box is rotated by {shown(value['rotation'])}; it must be upright")
    return Box(float(x), float(y), float(width), float(height), _class(value))


def _numbers(value: Any, scale: str, *keys: str) -> list[float]:
    if not isinstance(value, dict):
        raise BadEvent(f"{shown(value)} is not an object; write {scale} as {_EXAMPLES[scale]}")
    for key in keys:
        if key not in value:
            raise BadEvent(f"{key} is missing; write {scale} as {_EXAMPLES[scale]}")
        if type(value[key]) not in (int, float) or not abs(value[key]) <= MAX_MAGNITUDE:
            given = "NaN, infinite or null" if value[key] is None else shown(value[key])
            raise BadEvent(f"{key} must be a number of at most {MAX_MAGNITUDE:g}, not {given}")
    return [value[key] for key in keys]


def _class(value: dict[str, Any]) -> str:
    """Return an object's class. Label Studio's name for it is read too, lest it be lost."""
    name = value.get("label", value.get("labels", value.get("rectanglelabels")))
    return answer_of("label", name) or ""


_READERS = {"tags": _tag, "spans": _span, "boxes": _box}
_IS_PLAIN: dict[str, Callable[[Any], bool]] = {  # whether a reader would leave a shape as it is
    "tags": _is_plain_tag,
    "spans": _is_plain_span,
    "boxes": _is_plain_box,
}
_DECODERS: dict[str, msgspec.json.Decoder[Any]] = {
    "tags": msgspec.json.Decoder(list[str]),
    "spans": msgspec.json.Decoder(list[Span]),
    "boxes": msgspec.json.Decoder(list[Box]),
}
