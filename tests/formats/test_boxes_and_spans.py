"""COCO, CVAT and brat."""

import json

import pytest
from pycocotools.coco import COCO

from streamer import Item
from streamer.formats.reading import BadFile
from tests.formats.reading import read
from tests.formats.test_containers import zipped

BOX = [{"x": 10, "y": 20, "width": 30, "height": 40, "label": "cat"}]
IMAGES = [
    {"id": n, "file_name": f"day/{n}.png", "width": 200, "height": 100} for n in ("full", "empty")
]
CVAT = """<?xml version="1.0" encoding="utf-8"?>
<annotations><version>1.1</version>
<image id="0" name="day/full.png" width="200" height="100">
  <box label="cat" xtl="5" ytl="25" xbr="45" ybr="55" rotation="90.0" occluded="0"/>
  <polygon label="cat" points="1,1;2,2;1,2"/>
</image>
<image id="1" name="day/empty.png" width="200" height="100"/>
</annotations>"""


def coco(images=IMAGES, *marks):
    box = {"image_id": "full", "category_id": 4, "bbox": [10, 20, 30, 40]}
    annotations = [box | mark for mark in marks or [{}]]
    return json.dumps(
        {"images": images, "annotations": annotations, "categories": [{"id": 4, "name": "cat"}]}
    )


def marks(found):
    return [(item, worker, json.loads(label)) for item, worker, label in found.votes]


def test_a_file_of_coco_or_cvat_is_a_worker_s_and_an_image_without_a_box_is_an_answer():
    for files in (
        {"ana.json": coco(), "bo.json": coco()},
        {f"{w}/annotations.xml": CVAT for w in ("ana", "bo")},
    ):
        assert marks(read(zipped(files))) == [
            (f"day/{name}.png", worker, boxes)
            for worker in ("ana", "bo")
            for name, boxes in (("full", BOX), ("empty", []))
        ]
    assert "1 marks that are not boxes" in read(CVAT).how


def test_coco_s_annotator_may_be_on_each_image_or_on_each_box():
    twice = [IMAGES[0] | {"annotator": "ana"}, IMAGES[0] | {"id": 2, "annotator": "bo"}]
    assert marks(read(coco(twice))) == [("day/full.png", "ana", BOX), ("day/full.png", "bo", [])]
    on_boxes = read(coco(IMAGES[:1], {"rater_id": 1}, {"rater_id": 2}, {"image_id": "lost"}))
    assert marks(on_boxes) == [("day/full.png", "1", BOX), ("day/full.png", "2", BOX)]
    assert "which no image has" in on_boxes.bad[0][1]


def test_cvat_s_tracks_are_boxes_on_their_frames():
    box = '<box frame="{0}" outside="{0}" xtl="10" ytl="20" xbr="40" ybr="60"/>'
    video = f'<annotations><track label="cat">{box.format(0)}{box.format(1)}</track></annotations>'
    assert marks(read(video)) == [("frame_000000", "labels", BOX)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CVAT[:-5], "not XML that can be read"),
        (
            CVAT.replace("<annotations>", '<!DOCTYPE a [<!ENTITY b "c">]><annotations>'),
            "document type",
        ),
        ("<annotation><object/></annotation>", "not CVAT's"),
        (coco(IMAGES * 2), "two images have one id"),
    ],
)
def test_a_spoilt_document_is_refused_with_the_cause(text, cause):
    with pytest.raises(BadFile, match=cause):
        read(text)


def test_pycocotools_loads_the_export_with_the_images_own_paths(desk):
    value = {"x": 5, "y": 20, "width": 15, "height": 40, "rectanglelabels": ["cat"]}
    result = {"from_name": "box", "type": "rectanglelabels", "value": value}
    result |= {"original_width": 200, "original_height": 100}
    annotations = [{"id": n, "completed_by": n, "result": [result]} for n in (1, 2, 3)]
    data = {"image": "/data/upload/1/a b.png", "site": "north"}
    desk.write("tasks.json", json.dumps([{"id": 7, "data": data, "annotations": annotations}]))
    desk.run("replay tasks.json --out out")
    loaded = COCO("out/coco.json")
    [image], [box] = loaded.imgs.values(), loaded.anns.values()
    assert (image["file_name"], image["width"]) == (data["image"], 200)
    assert (box["bbox"], loaded.cats[box["category_id"]]["name"]) == ([10, 20, 30, 40], "cat")


def brat(**changes):
    files = {f"{w}/{name}.txt": "Ann met Bo Li" for w in ("ana", "bo") for name in ("d1", "d2")}
    files |= {name.replace("txt", "ann"): "" for name in files} | {"annotation.conf": "[entities]"}
    files["ana/d1.ann"] = (
        "T1\tPER 0 3\tAnn\nT2\tPER 8 10;11 13\tBo Li\nR1\tMet Arg1:T1 Arg2:T2\n?\n"
    )
    return zipped({name: text for name, text in (files | changes).items() if text is not None})


def test_brat_has_a_folder_for_each_worker_and_an_empty_file_marks_nothing():
    found = read(brat())
    spans = [{"start": a, "end": b, "label": "PER"} for a, b in ((0, 3), (8, 10), (11, 13))]
    assert marks(found) == [
        ("d1", "ana", spans),
        ("d2", "ana", []),
        ("d1", "bo", []),
        ("d2", "bo", []),
    ]
    assert {e.text for e in found.events if isinstance(e, Item)} == {"Ann met Bo Li"}
    assert "1 relations" in found.how and len(found.bad) == 1


@pytest.mark.parametrize(("text", "cause"), [(None, "has no .txt file"), ("Hi", "another text")])
def test_brat_s_workers_must_each_have_the_same_text(text, cause):
    with pytest.raises(BadFile, match=cause):
        read(brat(**{"bo/d1.txt": text}))


def test_boxes_in_fractions_are_exported_in_percent_and_with_a_size_in_pixels(desk):
    rows = "".join(f"i,{worker},0.05,0.2,0.15,0.4\n" for worker in "abc")
    desk.write("labels.csv", "item,worker,left,top,width,height\n" + rows)
    assert "coco.json is not written" in desk.run("replay labels.csv --scale boxes --out out")
    assert desk.json("label-studio.json")[0]["predictions"][0]["result"][0]["value"]["y"] == 20
    desk.write("items.csv", "item,width,height\ni,200,100\n")
    desk.run("replay labels.csv --scale boxes --items items.csv --out out")
    assert desk.json("coco.json")["annotations"][0]["bbox"] == [10, 20, 30, 40]
