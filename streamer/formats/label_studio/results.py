"""The answers in an annotation's list of results."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import replace

from streamer.core.api.fields import BadEvent, answer_of, label_of, shown
from streamer.core.api.policy import Scale
from streamer.core.api.shapes import parse_objects, spell_objects
from streamer.formats.cells import cell_text, ranking_of
from streamer.formats.objects import (
    aligned,
    box_of,
    marked_field,
    number_in,
    quarter_turns,
    quote_of,
)
from streamer.formats.reading import Notes

# The types that are read, each with the scale that it needs. None leaves that to the policy.
SCALES: dict[str, Scale | None] = {
    "choices": None,
    "rating": None,
    "number": None,
    "taxonomy": "tags",
    "labels": "spans",
    "rectanglelabels": "boxes",
    "pairwise": "pair",
    "ranker": "ranking",
    "textarea": "text",  # only when it is asked for, since most are comment boxes
}
# Types that are read as one of those.
ALIASES = {"rectangle": "rectanglelabels", "hypertextlabels": "labels"}
PATH_SEPARATOR = "/"  # between the levels of a taxonomy
_MAX_PIXELS = 1e9
_OF_A_REGION = ("start", "x", "points", "rle")
_TAG = re.compile(r"<(?:(br\b)|[a-zA-Z/!])[^<>]*>")
_SIDES = ("x", "y", "width", "height", "rotation")

Place = tuple[int | None, str]  # which of the task's images, if it has several; the question


class Result(Struct):
    """One choice, span or box. A question may have many."""

    id: Any = None  # of its region, which several results may describe
    type: str = ""
    from_name: str = ""
    to_name: str = ""
    value: Any = None
    item_index: int | None = None
    original_width: float | None = None
    original_height: float | None = None


class AnnotationAnswers(Struct):
    """What an annotation says. A question that it leaves alone is in none of these."""

    given: dict[Place, Any] = {}
    types: dict[str, str] = {}  # of each question that is given or spoilt
    spoilt: dict[Place, BadEvent] = {}
    foreign: set[str] = set()  # questions with a result that is out of scope
    sizes: dict[int | None, tuple[float, float]] = {}  # of the images that have a box, in pixels
    marked: dict[int | None, str] = {}  # the text that the spans are on


def answers_in(
    results: Iterable[Result],
    out_of_scope: Counter[str],
    is_text_asked: Callable[[str], bool] = lambda view: False,
    data: Mapping[str, object] = {},
    notes: Notes | None = None,
) -> AnnotationAnswers:
    """Gather results by question, counting those that cannot be a label. `data` is the task's."""
    answers = AnnotationAnswers()
    grouped: dict[Place, list[Result]] = {}
    for result in _plain(list(results)):
        what = _foreign(result)
        if not what and result.type == "textarea" and not is_text_asked(result.from_name):
            what = "textarea"
        if what:
            out_of_scope[what] += 1
            answers.foreign.add(result.from_name)
        else:
            answers.types[result.from_name] = result.type
            grouped.setdefault((result.item_index, result.from_name), []).append(result)
            width, height = result.original_width or 0.0, result.original_height or 0.0
            if 0 < min(width, height) <= max(width, height) < _MAX_PIXELS:
                answers.sizes[result.item_index] = width, height
    for place, own in grouped.items():
        kind = answers.types[place[1]]
        try:
            if not all(isinstance(result.value, dict) for result in own):
                raise BadEvent("it has no value")
            if kind == "labels":
                answers.marked[place[0]] = text = _marked(own, data)
                answer = _objects(
                    "spans", own, lambda r, text=text: _span(r, text, notes or Notes())
                )
            elif kind == "rectanglelabels":
                answer = _objects("boxes", own, _box)
            else:
                answer = _choice(kind, own[-1].value)
            if answer is not None:
                answers.given[place] = answer
        except BadEvent as error:
            answers.spoilt[place] = BadEvent(f"the answer to {shown(place[1])}: {error}")
    return answers


def _plain(results: list[Result]) -> Iterator[Result]:
    """Yield boxes as rectanglelabels, and spans as labels, whichever controls made them."""
    drawn = {repr(r.id): r for r in results if r.type == "rectangle" and r.id is not None}
    classes = {repr(r.id): r.value for r in results if r.type == "labels" and repr(r.id) in drawn}
    for result in results:
        kind, value = result.type, result.value
        if kind == "labels" and repr(result.id) in drawn:
            continue
        if not isinstance(value, dict):
            kind = ALIASES.get(kind, kind)
        elif kind == "rectangle" or (kind == "labels" and {"x", "width"} <= value.keys()):
            named = classes.get(repr(result.id), value)
            names = named.get("labels") if isinstance(named, dict) else None
            kind, value = "rectanglelabels", value | {"rectanglelabels": names}
        elif kind in ("hypertextlabels", "labels") and isinstance(value.get("globalOffsets"), dict):
            value = value | value["globalOffsets"] | {"labels": value.get(kind), "is_html": True}
            kind = "labels"
        elif kind == "labels" and quote_of(value):  # without one, 1.0 may be a second of sound
            value = value | {key: number_in(value[key]) for key in ("start", "end") if key in value}
        yield replace(result, type=kind, value=value)


def _objects(scale: str, results: list[Result], shape_of: Callable[..., dict[str, Any]]) -> str:
    shapes = [
        shape_of(result) | {"label": name}
        for result in results
        for name in _list_of(result.value.get(result.type)) or [""]
    ]
    # A click without a drag leaves a box with no area, which nobody can see to remove.
    drawn = [shape for shape in shapes if 0 not in (shape.get("width"), shape.get("height"))]
    return spell_objects(parse_objects(scale, label_of("label", drawn) or ""))


def _marked(spans: list[Result], data: Mapping[str, object]) -> str:
    """Return the text that spans are on. A page's offsets count only the text between its tags."""
    if spans[0].value.get("is_html"):
        data = {
            k: html.unescape(_TAG.sub(lambda tag: "\n" * bool(tag[1]), v))
            for k, v in data.items()
            if isinstance(v, str)
        }
    is_quoted = any(quote_of(span.value) for span in spans)
    named = spans[0].to_name if isinstance(data.get(spans[0].to_name), str) else None
    field = (
        named
        if named and not is_quoted
        else marked_field(data, (span.value for span in spans), named or "text")
    )
    return str(data[field]) if field else ""


def _span(result: Result, text: str, notes: Notes) -> dict[str, Any]:
    value = result.value
    start, end = aligned(value["start"], value["end"], text, quote_of(value), notes)
    return {"start": start, "end": end}


def _box(result: Result) -> dict[str, Any]:
    """Label Studio turns a box about its first corner, in pixels, and gives it in percent."""
    box = {key: result.value[key] for key in _SIDES if key in result.value}
    turns, sides = quarter_turns(box.get("rotation")), [box.get(key) for key in _SIDES[:4]]
    if turns is None or not all(type(side) in (int, float) for side in sides):
        return box
    x, y, width, height = cast(list[float], sides)
    if turns % 2:
        if not (result.original_width and result.original_height):
            return box
        aspect = result.original_width / result.original_height
        width, height = -height / aspect, width * aspect
    sign = -1 if turns > 1 else 1
    return box_of((x, y, sign * width, sign * height), _SIDES[:4])


def _choice(kind: str, value: dict[str, Any]) -> Any:
    """Return the label in a question's last value. A pair's is its side."""
    if kind == "pairwise":
        if (side := value.get("selected")) not in ("left", "right", "none", None):
            raise BadEvent(f"the side must be left or right, not {shown(side)}")
        return None if side == "none" else side
    if kind in ("choices", "taxonomy"):  # nested choices are paths too
        return sorted(filter(None, map(_name_of, _list_of(value.get(kind))))) or None
    if kind == "ranker":
        return label_of(kind, ranking_of(_list_of(*value[kind].values())))
    if kind == "textarea":
        return label_of("the text", "\n".join(map(cell_text, _list_of(value.get("text")))))
    return answer_of(kind, value.get(kind))


def is_region(value: dict[str, Any]) -> bool:
    """Say whether a value is about a span or a shape, and not the whole task."""
    return not value.keys().isdisjoint(_OF_A_REGION)


def _foreign(result: Result) -> str | None:
    kind, value = result.type, result.value
    if kind not in SCALES:
        return kind[:40] or "unknown"
    if not isinstance(value, dict):
        return None
    if kind == "rectanglelabels":
        return None if value.keys() & set(_SIDES) else kind
    if kind == "ranker":
        return (
            None
            if isinstance(value.get(kind), dict) and len(value[kind]) == 1
            else "ranker with buckets"
        )
    if kind == "labels":
        is_text = type(value.get("start")) is type(value.get("end")) is int
        return None if is_text and "channel" not in value else "labels that are not on plain text"
    return f"{kind} of a region" if is_region(value) else None


def _list_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _name_of(path: Any) -> str:
    return PATH_SEPARATOR.join(answer_of("a choice", level) or "" for level in _list_of(path))
