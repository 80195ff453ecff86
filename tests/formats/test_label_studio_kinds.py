"""One annotation of every kind gives the same labels however Label Studio hands it over."""

import csv
import io
import json

import pytest

from streamer import Item, Label, parse_policy
from streamer.core.api.events import DeclareView
from streamer.formats.files import open_labels
from streamer.formats.label_studio import read_webhook
from streamer.formats.reading import BadFile
from tests.formats.reading import read
from tests.formats.test_containers import zipped

WHEN = "2026-03-01T09:00:00Z"
DATA = {"text": "Ann ran", "image": "https://example.com/a.png", "left": "one", "right": "two"}
SIZE = {"original_width": 640, "original_height": 480}
BOX = {"x": 1.5, "y": 2, "width": 30, "height": 40, "rotation": 0, "rectanglelabels": ["car"]}
VALUES = {
    "box": ("RectangleLabels", BOX),
    "ner": ("Labels", {"start": 0, "end": 3, "text": "Ann", "labels": ["PER"]}),
    "pw": ("Pairwise", {"selected": "right"}),
    "tags": ("Choices", {"choices": ["y", "x"]}),
    "tax": ("Taxonomy", {"taxonomy": [["A", "B"], ["C"]]}),
}
LABELS = {
    "box": '[{"x":1.5,"y":2,"width":30,"height":40,"label":"car"}]',
    "ner": '[{"start":0,"end":3,"label":"PER"}]',
    "pw": "two",
    "tags": "x|y",
    "tax": "A/B|C",
}
SCALES = {"box": "boxes", "ner": "spans", "pw": "pair", "tax": "tags"}


def result(view, value=None, **more):
    kind, usual = VALUES[view]
    size = SIZE if view == "box" else {}
    return {"from_name": view, "type": kind.lower(), "value": value or usual} | size | more


def annotation(*results, number=1):
    who = {"id": number, "task": 7, "completed_by": number + 2, "lead_time": 2}
    return who | {"created_at": WHEN, "updated_at": WHEN, "result": list(results)}


def hook(*results, data=DATA, config="", **options):
    project = {"parsed_label_config": {view: {"type": VALUES[view][0]} for view in VALUES}}
    body = {"action": "ANNOTATION_CREATED", "annotation": annotation(*results)}
    body |= {"task": {"id": 7, "data": data}, "project": project | {"label_config": config}}
    return read_webhook(json.dumps(body).encode(), "default", **options)


def as_csv(*rows):
    text = io.StringIO()
    fixed = {"id": 7, "created_at": WHEN, "updated_at": WHEN, "lead_time": 2}
    full = [{"annotation_id": n, "annotator": n + 2} | fixed | row for n, row in enumerate(rows, 1)]
    writer = csv.DictWriter(text, full[0])
    writer.writeheader()
    writer.writerows(full)
    return text.getvalue()


def from_webhook():
    return hook(*map(result, VALUES)).events


def from_export():
    task = {"id": 7, "data": DATA, "annotations": [annotation(*map(result, VALUES))]}
    return read(json.dumps([task])).events


def from_storage():
    inside = {"task": {"id": 7, "data": DATA}, "completed_by": {"id": 3, "email": "a@example.com"}}
    return read(json.dumps(annotation(*map(result, VALUES)) | inside, indent=2)).events


def from_csv():
    cells = {view: json.dumps([value]) for view, (_, value) in VALUES.items()}
    cells |= {"box": json.dumps([BOX | SIZE]), "tags": json.dumps(VALUES["tags"][1])}
    return read(as_csv(DATA | cells), label=tuple(VALUES)).events


def labels_in(events):
    return {(e.item, e.view): e.label for e in events if isinstance(e, Label)}


@pytest.mark.parametrize("source", [from_webhook, from_export, from_storage, from_csv])
def test_every_kind_arrives_with_its_scale_and_its_item(source):
    events = source()
    assert labels_in(events) == {("7", view): label for view, label in LABELS.items()}
    labels = [event for event in events if isinstance(event, Label)]
    assert {(label.worker, label.id) for label in labels} == {("3", "ls:1")}
    assert [(label.left, label.right) for label in labels if label.left] == [("one", "two")]
    assert {e.view: e.scale for e in events if isinstance(e, DeclareView)} == SCALES
    [item] = [event for event in events if isinstance(event, Item)]
    assert (item.text, item.url) == (DATA["text"], DATA["image"])
    assert (item.width, item.height, item.percent) == (640, 480, True)


def test_marking_nothing_is_an_answer_where_a_label_is_a_set():
    policy = parse_policy({"views": {"tags": {"scale": "tags"}}})
    nothing = {("7", view): "[]" for view in ("box", "ner", "tax")}
    assert labels_in(hook().events) == nothing
    assert labels_in(hook(policy=policy).events) == nothing | {("7", "tags"): "[]"}


def test_a_rotated_box_is_refused_and_the_other_answers_are_kept():
    delivery = hook(result("box", BOX | {"rotation": 15}), result("ner"))
    assert "'box'" in delivery.rejected[0] and "rotated by 15" in delivery.rejected[0]
    assert labels_in(delivery.events) == {("7", "ner"): LABELS["ner"], ("7", "tax"): "[]"}
    cells = {"box": json.dumps([BOX | {"rotation": 15}]), "ner": json.dumps([VALUES["ner"][1]])}
    found = read(as_csv(cells))
    assert "rotated by 15" in found.bad[0][1]
    assert labels_in(found.events) == {("7", "ner"): LABELS["ner"]}


def test_each_image_of_a_task_is_an_item_of_its_own():
    images = {"images": ["https://example.com/0.png", "https://example.com/1.png"]}
    results = [result("tags", {"choices": [pet]}, item_index=n) for n, pet in enumerate("xy")]
    config = '<View><Choices name="tags" toName="images" perItem="true"/></View>'
    task = {"id": 7, "data": images, "annotations": [annotation(*results)]}
    for events in (
        hook(*results, data=images, config=config).events,
        read(json.dumps([task])).events,
    ):
        chosen = {
            item: label for (item, view), label in labels_in(events).items() if view == "tags"
        }
        assert chosen == {"7#0": "x", "7#1": "y"}
        assert [e.url for e in events if isinstance(e, Item) and "#" in e.item] == images["images"]


def test_a_csv_export_that_has_lost_the_images_numbers_asks_for_json():
    assert "export as JSON" in read(as_csv({"pet": '["x", "y"]'}), label=("pet",)).bad[0][1]
    with pytest.raises(BadFile, match="export as JSON"):
        read(as_csv({"images": '["/a.png", "/b.png"]', "box": json.dumps([BOX])}))


def test_several_choices_on_a_nominal_view_name_the_scale():
    export = json.dumps([{"id": 7, "annotations": [annotation(result("tags"))]}])
    assert "--scale tags" in read(export).warnings
    assert not read(export, policy=parse_policy({"scale": "tags"})).warnings


def test_a_backfill_that_names_annotators_by_address_is_warned_of():
    text = as_csv({"annotator": "a@example.com", "pet": "cat"}, {"pet": "dog"})
    assert "e-mail address" in read(text, is_for_service=True).warnings
    assert not read(text).warnings


def test_a_storage_s_folder_keeps_the_annotation_that_marks_nothing(tmp_path):
    for number, results in enumerate([[], [result("ner")]], 1):
        record = annotation(*results, number=number) | {"task": {"id": 7, "data": DATA}}
        (tmp_path / f"{number}.json").write_text(json.dumps(record, indent=2))
    with open_labels(tmp_path) as file:
        labels = {e.worker: e.label for _, e in file.rows() if isinstance(e, Label)}
    assert labels == {"3": "[]", "4": LABELS["ner"]}


def export(*annotations, data=DATA, task=7):
    return json.dumps([{"id": task, "data": data, "annotations": list(annotations)}])


@pytest.mark.parametrize(
    "sides",
    [
        (10, 20, 30, 40, 360),
        (40, 60, -30, -40, 1e-14),
        (40, 60, 30, 40, 180),
        (40, 20, 30, 40, 90),
        (10, 60, 30, 40, 270),
    ],
)
def test_a_box_that_is_flipped_or_turned_by_right_angles_is_upright(sides):
    box = BOX | dict(zip(("x", "y", "width", "height", "rotation"), sides, strict=True))
    found = json.loads(labels_in(hook(result("box", box)).events)["7", "box"])
    assert found == [{"x": 10, "y": 20, "width": 30, "height": 40, "label": "car"}]


def test_a_rectangle_takes_its_class_from_the_labels_of_its_region():
    sides = {key: value for key, value in BOX.items() if key != "rectanglelabels"}
    frame = {"id": "r", "from_name": "frame", "type": "rectangle", "value": sides}
    kind = {"id": "r", "from_name": "kind", "type": "labels", "value": sides | {"labels": ["car"]}}
    found = read(export(annotation(kind, frame), data={"image": "s3://b/1.png"}))
    assert labels_in(found.events) == {("7", "frame"): LABELS["box"]}
    assert [e.file for e in found.events if isinstance(e, Item)] == ["s3://b/1.png"]


@pytest.mark.parametrize(
    ("data", "kind", "offsets"),
    [
        ({"source": "the news", "body": "Hi Ann"}, "labels", {"start": 3, "end": 6}),
        ({"text": "\U0001f697 Ann"}, "labels", {"start": 3, "end": 6}),
        (
            {"page": "<p>A&amp;<b>Ann</b></p>"},
            "hypertextlabels",
            {"start": "/p", "globalOffsets": {"start": 2, "end": 5}},
        ),
    ],
)
def test_a_span_lands_on_its_words_though_a_later_annotation_marks_nothing(data, kind, offsets):
    span = {"from_name": "ner", "type": kind, "value": offsets | {"text": "Ann", kind: ["PER"]}}
    found = read(export(annotation(span), annotation(number=2), data=data))
    [item] = [event for event in found.events if isinstance(event, Item)]
    [marked] = json.loads(found.labels[0].label)
    assert (item.text[marked["start"] : marked["end"]], found.warnings) == ("Ann", "")


def test_a_file_s_pairs_need_their_fields_and_the_webhook_has_them_in_the_interface():
    data = {"prompt": "Say hi", "one": "Hi", "two": "No"}
    text = export(annotation(result("pw")), data=data)
    with pytest.raises(BadFile, match=r"--left and --right \(found: prompt, one, two"):
        read(text)
    control = {"type": "Pairwise", "inputs": [{"value": "one"}, {"value": "two"}]}
    body = {"action": "ANNOTATION_CREATED", "annotation": annotation(result("pw"))}
    body |= {"task": {"id": 7, "data": data}, "project": {"parsed_label_config": {"pw": control}}}
    for events in (
        read(text, left="one", right="two").events,
        read_webhook(json.dumps(body).encode(), "p").events,
    ):
        assert labels_in(events) == {("7", "pw"): "No"}
        [item] = [event for event in events if isinstance(event, Item)]
        assert (item.text, item.left_text, item.right_text) == ("Say hi", "Hi", "No")


def test_each_installation_s_first_user_is_another_worker_and_its_tasks_are_matched():
    def own(pet, *, day=1, task=7, prefix="0a1b2c3d"):
        made = annotation(result("tags", {"choices": [pet]})) | {"created_at": f"2026-02-0{day}"}
        return export(made, data={"image": f"/data/upload/1/{prefix}-cat.png"}, task=task)

    def votes(second, **options):
        return sorted(read(zipped({"ana.json": own("x"), "bo.json": second}), **options).votes)

    assert votes(own("y", day=2)) == [("7", "ana", "x"), ("7", "bo", "y")]
    renumbered = own("y", day=2, task=9, prefix="ffff0000")
    assert votes(renumbered) == [("cat.png", "ana", "x"), ("cat.png", "bo", "y")]
    assert votes(own("y")) == [("7", "3", "x"), ("7", "3", "y")]  # two exports of one installation
    assert votes(own("y"), worker="") == votes(own("y", day=2))
    assert votes(own("y", day=2), worker="completed_by") == votes(own("y"))
