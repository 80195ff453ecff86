"""The consensus as tasks to import into Label Studio, and the interface that shows them.

The answers are predictions. As annotations they would become the importing user's own work, and
ground truth besides.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec

from streamer.core.api.events import Item
from streamer.core.api.fields import shown
from streamer.core.api.outputs import Consensus
from streamer.core.api.policy import Scale
from streamer.core.api.shapes import OBJECT_SCALES, Box
from streamer.formats.exports.views import (
    UNNAMED_CLASS,
    CannotExport,
    answers_on,
    objects_of,
    views_on,
)

if TYPE_CHECKING:
    from streamer.core.project import Project

MODEL_VERSION = "streamer"
_SCALES = (*OBJECT_SCALES, "pair")
_TAGS = {"tags": "Choices", "spans": "Labels", "boxes": "RectangleLabels", "pair": "Pairwise"}
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class _Control(NamedTuple):
    """The question that a view becomes, and the fields of the task's data that it is about."""

    name: str
    scale: Scale
    fields: tuple[str, ...]


def tasks(project: "Project") -> Iterator[str]:
    """Yield a JSON list with a task for each item."""
    controls, whole = _controls(project), _whole_side(project)
    answers: dict[str, list[Consensus]] = {}
    for row in answers_on(project, *_SCALES):
        answers.setdefault(row.item, []).append(row)
    yield "["
    for number, (item, rows) in enumerate(answers.items()):
        about = project.about(item) or Item(item)
        # Label Studio refuses a task that lacks a field of the interface.
        data = {"item": item} | {field: "" for one in controls.values() for field in one.fields}
        data |= {
            k: v or item
            for k, v in (("text", about.text), ("image", about.url or about.file))
            if k in data
        }
        results = []
        for row in rows:
            control = controls[row.view]
            if control.scale != "pair":
                results += _objects(row, control, about, whole)
            elif pair := project.pair_of(item, row.view):
                data.update(zip(control.fields, pair, strict=True))
                sides = dict(zip(pair, ("left", "right"), strict=True))
                if row.label in sides:
                    results.append(_result(control, {"selected": sides[row.label]}))
        score = round(min(row.confidence for row in rows), 6)
        prediction = {"model_version": MODEL_VERSION, "score": score, "result": results}
        task = msgspec.json.encode({"data": data, "predictions": [prediction]}).decode()
        yield f"{',' if number else ''}\n{task}"
    yield "\n]\n"


def interface(project: "Project") -> Iterator[str]:
    """Yield the labelling interface, with every class that the consensus has."""
    controls, root = _controls(project), Element("View")
    classes: dict[str, set[str]] = {view: set() for view in controls}
    for row in answers_on(project, *OBJECT_SCALES):
        shapes = (shape for shape, _ in objects_of(row, controls[row.view].scale))
        classes[row.view].update(map(_class_of, shapes))
    for field in dict.fromkeys(field for control in controls.values() for field in control.fields):
        SubElement(root, "Image" if field == "image" else "Text", name=field, value=f"${field}")
    for view, control in controls.items():
        tag = SubElement(
            root, _TAGS[control.scale], name=control.name, toName=",".join(control.fields)
        )
        if control.scale == "tags":
            tag.set("choice", "multiple")
        for name in sorted(classes[view]) or [UNNAMED_CLASS] * (control.scale != "pair"):
            SubElement(tag, "Choice" if control.scale == "tags" else "Label", value=name)
    indent(root)
    yield tostring(root, encoding="unicode") + "\n"


def _controls(project: "Project") -> dict[str, _Control]:
    views = views_on(project.summary(), *_SCALES)
    items = [] if "tags" not in views.values() else list(project.items())
    is_images = "boxes" in views.values() or (
        items and all((i.url or i.file) and i.text in ("", i.file) for i in items)
    )
    fields: dict[str, tuple[str, ...]] = {}
    pairs = 0
    for view, scale in views.items():
        if scale == "pair":
            pairs += 1
            fields[view] = tuple(
                f"{side}{pairs if pairs > 1 else ''}" for side in ("left", "right")
            )
        else:
            fields[view] = ("image",) if scale != "spans" and is_images else ("text",)
    taken = {field for own in fields.values() for field in own}
    controls = {}
    for view, scale in views.items():
        name = _NOT_IN_XML.sub("_", view) or "label"
        while name in taken:
            name += "_"
        taken.add(name)
        controls[view] = _Control(name, scale, fields[view])
    return controls


def _whole_side(project: "Project") -> int:
    """Return 1 if all boxes are fractions, 100 if they may be percent, and 0 for pixels."""
    reach = [
        max(box.x + box.width, box.y + box.height)
        for row in answers_on(project, "boxes")
        for box, _ in objects_of(row, "boxes")
    ]
    return next((whole for whole in (1, 100) if max(reach, default=100) <= 1.01 * whole), 0)


def _objects(row: Consensus, control: _Control, about: Item, whole: int) -> list[Any]:
    found = objects_of(row, control.scale)
    if control.scale == "tags":
        return [_result(control, {"choices": [_class_of(tag) for tag, _ in found]})] * bool(found)
    results = []
    for number, (shape, score) in enumerate(found, 1):
        extra: dict[str, Any] = {"id": f"{control.name}-{number}", "score": score}
        if control.scale == "spans":
            value = {"start": shape.start, "end": shape.end, "labels": [_class_of(shape)]}
            value |= {"text": about.text[shape.start : shape.end]} if about.text else {}
        else:
            value = _in_percent(shape, about, whole) | {"rectanglelabels": [_class_of(shape)]}
            if about.width and about.height:
                extra["original_width"] = round(about.width)
                extra["original_height"] = round(about.height)
        results.append(_result(control, value) | extra)
    return results


def _in_percent(box: Box, about: Item, whole: int) -> dict[str, Any]:
    across = down = 1.0
    if not about.percent and whole == 1:
        across = down = 100.0
    elif not about.percent and about.width and about.height:
        across, down = 100 / about.width, 100 / about.height
    elif not about.percent and not whole:
        raise CannotExport(
            f"Label Studio's boxes are in percent, and the size of item {shown(about.item)} is not "
            "known; give the image's width and height in an item event, or with --items"
        )
    sides = box.x * across, box.y * down, box.width * across, box.height * down
    names = ("x", "y", "width", "height")
    return {name: round(side, 6) for name, side in zip(names, sides, strict=True)} | {"rotation": 0}


def _result(control: _Control, value: dict[str, Any]) -> dict[str, Any]:
    about = control.name if control.scale == "pair" else control.fields[0]
    kind = _TAGS[control.scale].lower()
    return {"from_name": control.name, "to_name": about, "type": kind, "value": value}


def _class_of(shape: Any) -> str:
    name = shape if isinstance(shape, str) else shape.label or UNNAMED_CLASS
    return _NOT_IN_XML.sub("_", name)
