"""The answers in an annotation's list of results."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from streamer.core.api.fields import BadEvent, answer_of, label_of, shown
from streamer.core.api.policy import Scale
from streamer.core.api.shapes import parse_objects, spell_objects

# The types that are read, each with the scale that it needs. None leaves that to the policy.
SCALES: dict[str, Scale | None] = {
    "choices": None,
    "rating": None,
    "number": None,
    "taxonomy": "tags",
    "labels": "spans",
    "rectanglelabels": "boxes",
    "pairwise": "pair",
}
PATH_SEPARATOR = "/"  # between the levels of a taxonomy
_MAX_PIXELS = 1e9
_OF_A_REGION = ("start", "x", "points", "rle")
_SIDES = ("start", "end", "x", "y", "width", "height", "rotation")

Place = tuple[int | None, str]  # which of the task's images, if it has several; the question


class Result(Struct):
    """One choice, span or box. A question may have many."""

    type: str = ""
    from_name: str = ""
    to_name: str = ""
    value: Any = None
    item_index: int | None = None
    original_width: float | None = None
    original_height: float | None = None


class Answers(Struct):
    """What an annotation says. A question that it leaves alone is in none of these."""

    given: dict[Place, Any] = {}
    types: dict[str, str] = {}  # of each question that is given or spoilt
    spoilt: dict[Place, BadEvent] = {}
    foreign: set[str] = set()  # questions with a result that is out of scope
    sizes: dict[int | None, tuple[float, float]] = {}  # of the images that have a box, in pixels


def answers_in(results: Iterable[Result], out_of_scope: Counter[str]) -> Answers:
    """Gather results by question, counting those that cannot be a label."""
    answers = Answers()
    grouped: dict[Place, list[Any]] = {}
    for result in results:
        if what := _foreign(result):
            out_of_scope[what] += 1
            answers.foreign.add(result.from_name)
        else:
            answers.types[result.from_name] = result.type
            grouped.setdefault((result.item_index, result.from_name), []).append(result.value)
            width, height = result.original_width or 0.0, result.original_height or 0.0
            if 0 < min(width, height) <= max(width, height) < _MAX_PIXELS:
                answers.sizes[result.item_index] = width, height
    for place, values in grouped.items():
        try:
            if (answer := answer_in(answers.types[place[1]], values)) is not None:
                answers.given[place] = answer
        except BadEvent as error:
            answers.spoilt[place] = BadEvent(f"the answer to {shown(place[1])}: {error}")
    return answers


def answer_in(kind: str, values: list[Any]) -> Any:
    """Return the label that one question's values add up to. A pair's is its side."""
    if not all(isinstance(value, dict) for value in values):
        raise BadEvent("it has no value")
    if kind in ("labels", "rectanglelabels"):
        shapes = [
            {key: value[key] for key in _SIDES if key in value} | {"label": name}
            for value in values
            for name in _list_of(value.get(kind)) or [""]
        ]
        scale = "spans" if kind == "labels" else "boxes"
        # A click without a drag leaves a box with no area, which nobody can see to remove.
        drawn = [shape for shape in shapes if 0 not in (shape.get("width"), shape.get("height"))]
        return spell_objects(parse_objects(scale, label_of("label", drawn) or ""))
    last = values[-1]
    if kind == "pairwise":
        if (side := last.get("selected")) not in ("left", "right", "none", None):
            raise BadEvent(f"the side must be left or right, not {shown(side)}")
        return None if side == "none" else side
    if kind in ("choices", "taxonomy"):  # nested choices are paths too
        return [name for path in _list_of(last.get(kind)) if (name := _name_of(path))] or None
    return answer_of(kind, last.get(kind))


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
    if kind == "labels":
        is_text = type(value.get("start")) is type(value.get("end")) is int
        return None if is_text and "channel" not in value else "labels that are not on plain text"
    return f"{kind} of a region" if is_region(value) else None


def _list_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _name_of(path: Any) -> str:
    return PATH_SEPARATOR.join(answer_of("a choice", level) or "" for level in _list_of(path))
