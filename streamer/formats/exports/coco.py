"""The consensus of boxes in COCO's format for object detection."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import msgspec

from streamer.core.api.events import Item
from streamer.core.api.fields import shown
from streamer.core.api.shapes import Box
from streamer.formats.exports.views import UNNAMED_CLASS, CannotExport, answers_on, objects_of
from streamer.formats.inputs import is_path

if TYPE_CHECKING:
    from streamer.core.project import Project


def coco(project: "Project") -> Iterator[str]:
    """Yield the file. Each item is an image, even with no box; a view is a supercategory."""
    images: dict[str, dict[str, Any]] = {}
    found = []
    boxes = (box for row in answers_on(project, "boxes") for box, _ in objects_of(row, "boxes"))
    are_fractions = all(max(box.x + box.width, box.y + box.height) <= 1.01 for box in boxes)
    for row in answers_on(project, "boxes"):
        about = project.about(row.item) or Item(row.item)
        image = images.setdefault(row.item, _image(len(images) + 1, about))
        for box, score in objects_of(row, "boxes"):
            category = row.view, box.label or UNNAMED_CLASS
            found.append(
                (
                    image["id"],
                    category,
                    _in_pixels(box, about, 100 if about.percent else are_fractions),
                    score,
                )
            )
    numbers = {name: n for n, name in enumerate(sorted({entry[1] for entry in found}), 1)}
    annotations = [
        {
            "id": number,
            "image_id": image_id,
            "category_id": numbers[category],
            "bbox": sides,
            "area": round(sides[2] * sides[3], 6),
            "iscrowd": 0,
            "segmentation": [],
            "score": score,
        }
        for number, (image_id, category, sides, score) in enumerate(found, 1)
    ]
    document = {
        "info": {"description": f"The consensus of the project {project.name}"},
        "licenses": [],
        "images": list(images.values()),
        "categories": [
            {"id": n, "name": name, "supercategory": view} for (view, name), n in numbers.items()
        ],
        "annotations": annotations,
    }
    yield msgspec.json.encode(document).decode() + "\n"


def _image(number: int, about: Item) -> dict[str, Any]:
    image: dict[str, Any] = {"id": number, "file_name": _file_name(about)}
    if about.width and about.height:
        image |= {"width": round(about.width), "height": round(about.height)}
    return image | ({"coco_url": about.url} if about.url else {})


def _file_name(about: Item) -> str:
    """Return the image's path as it came. An item that is named after its file keeps its name."""
    return about.file or (about.item if is_path(about.item) else about.url or about.item)


def _in_pixels(box: Box, about: Item, whole: float) -> list[float]:
    """`whole` is the image's side in the box's units, or 0 if those are pixels."""
    across = down = 1.0
    if whole:
        if not (about.width and about.height):
            raise CannotExport(
                f"the boxes of item {shown(about.item)} are in percent or in fractions, and COCO's "
                "are in pixels; give the image's width and height with --items, or in an item event"
            )
        across, down = about.width / whole, about.height / whole
    return [
        round(x, 6) for x in (box.x * across, box.y * down, box.width * across, box.height * down)
    ]
