"""Boxes in COCO's JSON and in CVAT's XML. Both are laid out as a record for each image."""

from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree import ElementTree

from msgspec import Struct

from streamer.core.api.fields import BadEvent, shown
from streamer.formats.columns import can_name
from streamer.formats.inputs import uploaded_name
from streamer.formats.json_in import Fields, JsonFile, Record
from streamer.formats.objects import number_in
from streamer.formats.platforms.base import Given, Platform, shaped
from streamer.formats.reading import BadFile, Options
from streamer.formats.source import Source

_CORNERS = ("xtl", "ytl", "xbr", "ybr")


class Images(Platform):
    """A record has `file_name`, `width`, `height`, `boxes` by worker and a count of `others`.

    The worker None is the file's. An image without a box is the answer "nothing here".
    """

    def __init__(self, source: JsonFile, options: Options, kind: str) -> None:
        super().__init__(source, options)
        self.kind = kind
        has_workers = any(set(record["boxes"]) - {None} for record in source.good_records())
        self.named = "" if has_workers else "worker"
        worker = "the image's or the box's annotator" if has_workers else "the file's name"
        self.roles = f"item = the image's name; worker = {worker}"
        self.scales[""] = "boxes"

    def item_of(self, record: Fields) -> Any:
        return uploaded_name(record["file_name"])

    def inputs_of(self, record: Fields) -> Mapping[str, object]:
        return {"file": record["file_name"]}

    def given(self, record: Fields) -> Iterator[Given]:
        self.notes.left_out["marks that are not boxes"] += record["others"]
        for worker, boxes in record["boxes"].items():
            if worker is None and not self.named and not boxes:
                self.notes.left_out["images with no annotator and no box"] += 1
            elif boxes or not record["others"]:
                name = self.own_name if self.named else worker
                yield Given(name, "", self.answers.listed(boxes, "", "boxes"))


class _Coco(Struct):
    images: list[Fields]
    annotations: list[Fields]
    categories: list[Fields] = []


def is_coco(record: Fields) -> bool:
    """Say whether a record is a whole COCO file."""
    images = record.get("images")
    has_images = isinstance(images, list) and all(isinstance(one, dict) for one in images[:1])
    return has_images and isinstance(record.get("annotations"), list) and "data" not in record


def coco_images(source: JsonFile, worker_key: str | None) -> JsonFile:
    """Return a COCO file's images. An annotator may be named on each image, or on each box."""

    def worker_of(fields: Fields) -> str | None:
        attributes = fields.get("attributes")
        fields = fields | (attributes if isinstance(attributes, dict) else {})
        keys = (
            k
            for k in fields
            if (k == worker_key if worker_key is not None else can_name("worker", k))
        )
        return next((str(fields[key]) for key in keys if fields[key] is not None), None)

    def images_in(document: Fields) -> Iterator[Fields | BadEvent]:
        coco = shaped(document, _Coco)
        classes = {repr(one.get("id")): one.get("name") for one in coco.categories}
        marks: dict[str, list[Fields]] = {}
        for mark in coco.annotations:
            marks.setdefault(repr(mark.get("image_id")), []).append(mark)
        if len({repr(image.get("id")) for image in coco.images}) < len(coco.images):
            raise BadEvent("two images have one id")
        for image in coco.images:
            own, worker = marks.pop(repr(image.get("id")), []), worker_of(image)
            boxes: dict[str | None, list[Fields]] = {}
            others = 0
            for mark in own:
                sides, category = mark.get("bbox"), mark.get("category_id")
                if not (isinstance(sides, list) and len(sides) == 4) or mark.get("iscrowd"):
                    others += 1
                    continue
                box = dict(zip(("x", "y", "width", "height"), sides, strict=True))
                box["label"] = classes.get(repr(category), category)
                if isinstance(attributes := mark.get("attributes"), dict):
                    box["rotation"] = attributes.get("rotation")
                boxes.setdefault(worker_of(mark) or worker, []).append(box)
            name = str(image.get("file_name") or image.get("id"))
            yield image | {"file_name": name, "boxes": boxes or {worker: []}, "others": others}
        for missing in marks:
            yield BadEvent(f"annotations have the image_id {missing}, which no image has")

    try:
        found = [image for document in source.good_records() for image in images_in(document)]
    except BadEvent as error:
        raise BadFile(f"{source.name} is not valid COCO: {error}") from None
    return source._replace(unit="image", records=lambda: enumerate(found, 1))


def cvat_images(source: Source) -> JsonFile:
    """Return the images of "CVAT for images", or the frames with a box of "CVAT for video"."""
    with source.text() as file:
        text = file.read().lstrip("\ufeff \t\r\n")
    try:
        if "<!DOCTYPE" in text:  # its entities could grow without bound
            raise ValueError("it declares a document type")
        root = ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError) as error:
        raise BadFile(f"{source.name} is not XML that can be read: {error}") from None
    if root.tag != "annotations":
        raise BadFile(f"{source.name} is XML, but not CVAT's: it starts with {shown(root.tag)}")
    images = [(dict(image.attrib), list(image)) for image in root.iter("image")]
    frames: dict[str, list[ElementTree.Element]] = {}
    for track in root.iter("track"):
        for mark in track:
            mark.set("label", track.get("label", ""))
            if mark.get("outside") != "1":
                frames.setdefault(mark.get("frame", ""), []).append(mark)
    size = {side.tag: side.text or "" for side in root.iterfind("meta//original_size/*")}
    images += ((size | {"name": f"frame_{n.zfill(6)}"}, marks) for n, marks in frames.items())
    found: list[Record] = []
    for number, (image, marks) in enumerate(images, 1):
        boxes = [_box(mark) for mark in marks if mark.tag == "box"]
        own = {"boxes": {None: boxes}, "others": len(marks) - len(boxes)}
        found.append((number, image | own | {"file_name": image.get("name", "")}))
    return JsonFile(source.name, "image", lambda: iter(found), source)


def _box(mark: ElementTree.Element) -> Fields:
    box = {key: number_in(mark.get(key)) for key in (*_CORNERS, "rotation")}
    attributes = {f"attribute {one.get('name')}": True for one in mark}  # counted as left out
    return box | attributes | {"label": mark.get("label")}
