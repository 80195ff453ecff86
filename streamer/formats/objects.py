"""Spans and boxes as tools spell them, turned into the one spelling that events have."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any

import msgspec

from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.policy import Scale
from streamer.formats.reading import Notes

SPAN_KEYS = (
    ("start", "end"),
    ("start_offset", "end_offset"),
    ("startOffset", "endOffset"),
    ("start_char", "end_char"),
    ("begin", "end"),
)
_CORNERS = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("x1", "y1", "x2", "y2"),
    ("xtl", "ytl", "xbr", "ybr"),
)
_CENTRED = ("x_center", "y_center", "width", "height")
_SIDES = ("x", "y", "width", "height")
# Corners go first: beside them, a width and a height are the image's.
BOX_KEYS = (*_CORNERS, _SIDES, ("x", "y", "w", "h"), ("left", "top", "width", "height"), _CENTRED)
KEYS: dict[Scale, tuple[tuple[str, ...], ...]] = {"spans": SPAN_KEYS, "boxes": BOX_KEYS}

_CLASS_KEYS = ("label", "labels", "rectanglelabels", "tool_label", "class", "category", "tag")
_QUOTE_KEYS = ("text", "quote", "word")
_SHAPE_KEYS = ("shape", "toolType", "type")
_RECTANGLES = {"rectangle", "rect", "box", "bbox", "rotateRectangle"}
# A tool's own records, which no worker gave.
_BOOKKEEPING = {"id", "frame", "tool", "toolIndex", "token_start", "token_end", "points", "color"}
_BOOKKEEPING |= {"center", "user", "created_at", "updated_at", "rotation", "angle"}
_BOOKKEEPING |= {"original_width", "original_height", "shape", "toolType", *_QUOTE_KEYS}
_UPRIGHT_DEGREES = 0.5

Fields = dict[str, Any]


class _Span(msgspec.Struct, forbid_unknown_fields=True):
    start: int
    end: int
    label: str = ""


class _Box(msgspec.Struct, forbid_unknown_fields=True):
    x: float
    y: float
    width: Annotated[float, msgspec.Meta(gt=0)]
    height: Annotated[float, msgspec.Meta(gt=0)]
    label: str = ""


def scale_shown(value: Sequence[Any]) -> Scale | None:
    """Say whether a list holds spans or boxes."""
    found = (scale for one in value if isinstance(one, dict) for scale in KEYS if _keys(one, scale))
    return next(found, None)


def objects_in(
    value: Sequence[Any], scale: Scale, notes: Notes, text: str = "", *, is_utf16: bool = False
) -> list[Any]:
    """Return a label's spans or boxes. One of no known spelling stays, for its view to refuse.

    `text` is what the spans are on. `is_utf16` says how the tool counts its characters.
    """
    with suppress(msgspec.ValidationError, UnicodeError):
        if not text:  # most files have our own spelling, and nothing to check it against
            msgspec.convert(value, list[_Span] if scale == "spans" else list[_Box])
            return list(value)
    found = []
    for one in value:
        if scale == "spans" and isinstance(one, list) and 2 <= len(one) <= 4:
            one = dict(zip(("start", "end", "label", "text"), one, strict=False))
        keys = _keys(one, scale) if isinstance(one, dict) else ()
        numbers = [number_in(one[key]) for key in keys]
        if not keys or not all(type(number) in (int, float) for number in numbers):
            found.append(one)
            continue
        if scale == "boxes":
            shape = box_of(numbers, keys, one.get("rotation") or one.get("angle"))
        else:
            start, end = numbers
            start, end = aligned(start, end, text, quote_of(one), notes, is_utf16=is_utf16)
            shape = {"start": start, "end": end}
        found.append(shape | _class_of(one, keys, scale, notes))
    return found


def number_in(value: Any) -> Any:
    """Return 7 for "7" or 7.0, and any other value as it is."""
    with suppress(ValueError):
        value = float(value) if isinstance(value, str) else value
    return (
        int(value)
        if isinstance(value, float) and value.is_integer() and abs(value) < 1e15
        else value
    )


def box_of(numbers: Sequence[float], keys: Sequence[str], degrees: object = 0) -> Fields:
    """Return a box with its top left corner. It may be turned about its centre by right angles."""
    x, y, width, height = numbers
    if keys in _CORNERS:
        width, height = width - x, height - y
    elif keys == _CENTRED:
        x, y = x - width / 2, y - height / 2
    turns = quarter_turns(degrees)
    if turns and turns % 2:
        x, y, width, height = x + (width - height) / 2, y + (height - width) / 2, height, width
    sides = min(x, x + width), min(y, y + height), abs(width), abs(height)
    box: Fields = dict(zip(_SIDES, (round(side, 10) for side in sides), strict=True))
    return box | ({"rotation": degrees} if turns is None else {})


def quarter_turns(degrees: Any) -> int | None:
    """Return a rotation as 0 to 3 right angles, or None if it leaves a box askew."""
    if not degrees:
        return 0
    if type(degrees) not in (int, float) or not abs(degrees) < 1e9:
        return None
    turns: int = round(degrees / 90)
    return turns % 4 if abs(degrees - 90 * turns) <= _UPRIGHT_DEGREES else None


def quote_of(span: Mapping[str, Any]) -> str:
    """Return a span's own copy of the words that it marks, if it has one."""
    return next((span[key] for key in _QUOTE_KEYS if isinstance(span.get(key), str)), "")


def aligned(
    start: Any, end: Any, text: str, quote: str, notes: Notes, *, is_utf16: bool = False
) -> tuple[Any, Any]:
    """Return a span's offsets in code points: those that give its quote, if it has one."""
    if not (text and type(start) is type(end) is int and 0 <= start <= end):
        return start, end
    readings = _readings(start, end, text, is_utf16)
    for first, last in readings:
        if last <= len(text) and (not quote or _is_same(text[first:last], quote)):
            return first, last
    there = shown(text[start:end])
    said = f"have {there}, not the span's {shown(quote)}" if quote else "pass the end of the text"
    notes.doubt("offsets", f"the offsets {start} to {end} {said}. They are kept as they are")
    return start, end


def marked_field(
    inputs: Mapping[str, object], spans: Iterable[Any], usual: str = "text"
) -> str | None:
    """Return the input that some spans are on: where their quotes are, or else whole words."""
    marks = [one for one in spans if isinstance(one, dict)]
    marks = [one for one in marks if type(one.get("start")) is type(one.get("end")) is int]

    def fits(one: Fields, text: str) -> bool:
        start, end = one["start"], one["end"]
        if not 0 <= start < end:
            return False
        if quote := quote_of(one):
            return any(_is_same(text[a:b], quote) for a, b in _readings(start, end, text, False))
        cuts = text[max(start - 1, 0) : start + 1], text[end - 1 : end + 1]
        is_whole = not any(len(cut) == 2 and cut.isalnum() for cut in cuts)
        return end <= len(text) and is_whole and text[start:end] == text[start:end].strip()

    scores = {
        name: (sum(fits(one, text) for one in marks), name == usual, len(text))
        for name, text in inputs.items()
        if isinstance(text, str)
    }
    return max(scores, key=scores.__getitem__) if marks and scores else None


def _readings(start: int, end: int, text: str, is_utf16: bool) -> list[tuple[int, int]]:
    """Offsets may count code points or UTF-16 units, take CR LF for one, or include the end."""
    found = [(start, end)]
    if not text.isascii():
        units = text.encode("utf-16-le", "surrogatepass")
        if 2 * end <= len(units):
            first, last = (len(units[: 2 * n].decode("utf-16-le", "replace")) for n in found[0])
            found.insert(0 if is_utf16 else 1, (first, last))
    if "\r\n" in text:
        short = text.replace("\r\n", "\n")
        found.append((start + short.count("\n", 0, start), end + short.count("\n", 0, end)))
    return [*found, (start, end + 1)]


def _is_same(words: str, quote: str) -> bool:
    """Tools respell the line breaks in a quote."""
    return words == quote or words.split() == quote.replace("\\n", "\n").split()


def _keys(one: Fields, scale: Scale) -> tuple[str, ...]:
    if scale == "boxes":
        shape = one.get("shape", one.get("toolType", "rectangle"))
        if not (isinstance(shape, str) and shape in _RECTANGLES):
            return ()
    return next((keys for keys in KEYS[scale] if all(key in one for key in keys)), ())


def _class_of(one: Fields, keys: Sequence[str], scale: Scale, notes: Notes) -> Fields:
    """Return the class, under its usual key or as the only other text. Count what is left."""
    rest = [
        key
        for key, value in one.items()
        if not (key in keys or key in _BOOKKEEPING or value in (None, "", [], {}))
        and not (key in _SHAPE_KEYS and str(value) in _RECTANGLES)
    ]
    texts = [key for key in rest if isinstance(one[key], str)]
    named = [key for key in (*_CLASS_KEYS, "type") if key in rest]
    own = named[0] if named else texts[0] if len(texts) == 1 else None
    if own is None and texts:
        raise BadEvent(f"the class could be any of {shown(texts)}; call its key label")
    for key in rest:
        if key != own and len(notes.left_out) < Notes.MAX_KINDS:
            notes.left_out[f"fields called {shown(key)} in {scale}"] += 1
    return {} if own is None else {"label": one[own]}
