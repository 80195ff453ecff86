"""What a real Label Studio does through its API. Optional, like test_real_label_studio.py."""

import itertools
import json
import os
from pathlib import Path

import httpx
import pytest

from tests.offline.services import LabelStudio, Streamer
from tests.servers import wait_until

pytestmark = pytest.mark.skipif(
    not os.environ.get("LABEL_STUDIO"), reason="optional; see docs/label-studio.md"
)

TEXT = '<Text name="text" value="$text"/>'
PETS = '<Choices name="pet" toName="{}" {}><Choice value="cat"/><Choice value="dog"/></Choices>'
PLAIN = TEXT + PETS.format("text", "")
KINDS = f"""{TEXT}<Image name="image" value="$image"/>
<Text name="left" value="$left"/><Text name="right" value="$right"/>
{PETS.format("text", 'choice="multiple"')}
<Labels name="who" toName="text"><Label value="PER"/></Labels>
<RectangleLabels name="box" toName="image"><Label value="cat"/></RectangleLabels>
<Taxonomy name="tree" toName="text"><Choice value="pet"><Choice value="cat"/></Choice></Taxonomy>
<Pairwise name="best" toName="left,right"/>"""
_numbers = itertools.count()


def result(name, kind, value, to="text", **more):
    return {"from_name": name, "to_name": to, "type": kind, "value": value, **more}


def pet(name, **more):
    return [result("pet", "choices", {"choices": [name]}, **more)]


@pytest.fixture(scope="module")
def studio():
    with LabelStudio() as server, httpx.Client(base_url=server.url, trust_env=False) as member:
        form = {"email": "member@example.com", "password": server.password}
        form["csrfmiddlewaretoken"] = member.get("/user/signup/", timeout=120).cookies["csrftoken"]
        member.post("/user/signup/", data=form, timeout=120)
        yield server


@pytest.fixture(scope="module")
def service():
    with Streamer() as server:
        yield server


class Job:
    """A project of Label Studio whose webhook feeds one of streamer."""

    def __init__(self, studio, service, desk, questions, hook=True):
        self.call, self.studio, self.service, self.desk = studio.call, studio, service, desk
        self.name = f"job{next(_numbers)}"
        settings = {"title": self.name, "label_config": questions}
        self.id = self.call("POST", "/api/projects/", settings).json()["id"]
        if hook:
            url = f"{service.url}/v1/label-studio?project={self.name}"
            headers = {"Authorization": f"Bearer {service.send_token}"}
            self.call(
                "POST", "/api/webhooks/", {"project": self.id, "url": url, "headers": headers}
            )

    def add(self, *tasks):
        path = f"/api/projects/{self.id}/import?return_task_ids=true"
        return self.call("POST", path, list(tasks)).json()["task_ids"]

    def annotate(self, task, results, **more):
        body = {"result": results, **more}
        return self.call("POST", f"/api/tasks/{task}/annotations/", body).json()["id"]

    def export(self, kind):
        path = f"/api/projects/{self.id}/export?exportType={kind}"
        Path(kind).write_bytes(self.call("GET", path).content)

    def run(self, command):
        service = f"--url {self.service.url} --token {self.service.admin_token}"
        return self.desk.run(f"{command} --project {self.name} {service}")

    def sync(self, flags=""):
        studio = f"--studio-url {self.studio.url} --studio-token {self.studio.token}"
        return self.run(f"sync label-studio {self.id} {studio} {flags}")

    def table(self, name, *columns):
        reply = self.service.get("/v1/table.jsonl", project=self.name, name=name)
        rows = map(json.loads, reply.text.splitlines()) if reply.is_success else ()
        return sorted(tuple(row[column] for column in columns) for row in rows)

    def expect(self, name, columns, *rows):
        wanted = sorted(tuple(str(x) if type(x) is int else x for x in row) for row in rows)
        try:
            wait_until(lambda: self.table(name, *columns.split()) == wanted, name)
        finally:
            assert self.table(name, *columns.split()) == wanted


@pytest.fixture
def new(studio, service, desk):
    return lambda questions, **more: Job(studio, service, desk, f"<View>{questions}</View>", **more)


def test_ids_that_are_given_out_again_keep_their_labels(new):
    job = new(PLAIN)
    [task] = job.add({"text": "old"})
    first = job.annotate(task, pet("cat"))
    job.expect("votes", "item label", (task, "cat"))
    job.call("DELETE", f"/api/annotations/{first}/")
    job.expect("votes", "item label")
    job.annotate(task, pet("dog"))
    job.expect("votes", "item label", (task, "dog"))
    job.call("DELETE", f"/api/tasks/{task}/")
    job.expect("votes", "item label")
    [again] = job.add({"data": {"text": "new"}, "annotations": [{"result": pet("dog")}]})
    [imported] = job.call("GET", f"/api/tasks/{again}/annotations/").json()
    assert (again, imported["id"]) == (task, first)  # or this version no longer reuses ids
    job.annotate(again, pet("cat"), completed_by=2)
    job.expect("votes", "item worker label", (again, 2, "cat"))
    job.sync()
    job.expect("votes", "item worker label", (again, 1, "dog"), (again, 2, "cat"))


def test_imported_annotations_are_gold_only_where_they_agree_and_until_they_are_unmarked(new):
    def task(*names):
        annotations = [{"result": pet(x), "completed_by": n} for n, x in enumerate(names, 1)]
        return {"data": {"text": "a pet"}, "annotations": annotations}

    job = new(PLAIN)
    split, unmarked, deleted = job.add(task("cat", "dog"), task("cat"), task("dog"))
    assert "4 new" in job.sync("--no-ground-truth")  # so the import called no webhook
    job.expect("consensus", "item gold", (split, False), (unmarked, False), (deleted, False))
    job.sync()
    job.expect("consensus", "item gold", (split, False), (unmarked, True), (deleted, True))
    [one], [other] = (
        job.call("GET", f"/api/tasks/{x}/annotations/").json() for x in (unmarked, deleted)
    )
    job.annotate(deleted, pet("dog"), completed_by=2)
    job.call("PATCH", f"/api/annotations/{one['id']}/", {"ground_truth": False})
    job.call("DELETE", f"/api/annotations/{other['id']}/")
    job.expect("consensus", "item gold", (split, False), (unmarked, False), (deleted, False))


def test_each_image_of_a_task_is_an_item(new):
    job = new('<Image name="image" valueList="$images"/>' + PETS.format("image", 'perItem="true"'))
    [task] = job.add({"images": ["/static/a.png", "/static/b.png"]})
    job.annotate(task, pet("cat", to="image", item_index=0) + pet("dog", to="image", item_index=1))
    job.expect("votes", "item label", (f"{task}#0", "cat"), (f"{task}#1", "dog"))
    job.call("DELETE", f"/api/tasks/{task}/")
    job.expect("votes", "item label")


def test_the_csv_export_doubles_nothing(new):
    job = new(PLAIN)
    tasks = job.add({"text": "one", "id": "story-1"}, {"text": "two", "id": "story-2"})
    for task in tasks:
        job.annotate(task, pet("cat"))
    job.expect("votes", "item worker", *((task, 1) for task in tasks))
    job.export("CSV")
    job.desk.run(f"send CSV --label pet --project {job.name} --db {job.service.db}")
    job.annotate(tasks[0], pet("dog"), completed_by=2)  # once it shows, so has the file
    job.expect("votes", "item worker", (tasks[0], 2), *((task, 1) for task in tasks))


def test_sync_finds_bulk_deletions_and_predictions(new):
    job = new(PLAIN)
    guess = {"predictions": [{"result": pet("dog"), "model_version": "v1"}]}
    kept, emptied, gone = job.add({"data": {"text": "a"}} | guess, *[{"data": {"text": "b"}}] * 2)
    for task in (kept, emptied, gone):
        job.annotate(task, pet("cat"))
    job.expect("votes", "item", (kept,), (emptied,), (gone,))
    for action, task in (("delete_tasks_annotations", emptied), ("delete_tasks", gone)):
        chosen = {"selectedItems": {"all": False, "included": [task]}}
        job.call("POST", f"/api/dm/actions?id={action}&project={job.id}", chosen)
    job.sync("--predictions")
    job.expect("votes", "item worker label", (kept, 1, "cat"), (kept, "model:v1", "dog"))
    job.expect("workers", "worker kind", (1, "person"), ("model:v1", "model"))
    assert "2 unchanged" in job.sync("--predictions")


def test_what_the_webhook_drops_is_a_problem(new):
    job = new(KINDS + '<TextArea name="note" toName="text"/>')
    [task] = job.add({"text": "Ann", "image": "/static/a.png", "left": "a", "right": "b"})
    turned = {"x": 1, "y": 1, "width": 5, "height": 5, "rotation": 30, "rectanglelabels": ["cat"]}
    note = result("note", "textarea", {"text": ["hm"]})
    job.annotate(task, [note, result("box", "rectanglelabels", turned, to="image"), *pet("cat")])
    for word in ("'textarea'", "rotat"):
        wait_until(lambda w=word: w in job.service.get("/v1/problems", project=job.name).text, word)


def test_each_kind_arrives_alike_by_every_way_and_goes_back_as_an_import(new, desk):
    job = new(KINDS)
    image = f"{job.studio.url}/static/samples/sample.jpg"
    [task] = job.add({"text": "Ann has a cat", "image": image, "left": "short", "right": "long"})
    box = {"x": 10, "y": 20, "width": 30, "height": 40, "rotation": 0, "rectanglelabels": ["cat"]}
    span = {"start": 0, "end": 3, "text": "Ann", "labels": ["PER"]}
    sizes = {"original_width": 640, "original_height": 480}
    results = [
        result("pet", "choices", {"choices": ["dog", "cat"]}),
        result("who", "labels", span),
        result("box", "rectanglelabels", box, to="image", **sizes),
        result("tree", "taxonomy", {"taxonomy": [["pet", "cat"]]}),
        result("best", "pairwise", {"selected": "right"}, to="best"),
    ]
    job.annotate(task, results)
    wait_until(lambda: len(job.table("consensus", "view")) == 5, "five views")
    live = dict(job.table("consensus", "view", "label"))
    assert (live["best"], live["tree"], live["pet"]) == ("long", '["pet/cat"]', "cat|dog")
    assert json.loads(live["who"]) == [{"start": 0, "end": 3, "label": "PER"}]
    assert json.loads(live["box"]) == [
        {"x": 10, "y": 20, "width": 30, "height": 40, "label": "cat"}
    ]
    for kind in ("CSV", "JSON"):
        job.export(kind)
        desk.run(f"replay {kind} --out out " + " ".join(f"--label {view}" for view in live))
        assert {row["view"]: row["label"] for row in desk.rows("consensus.csv")} == live

    questions = Path("out/label-studio.xml").read_text()
    back = Job(job.studio, job.service, desk, questions, hook=False)
    [copy] = back.add(*desk.json("label-studio.json"))
    [prediction] = back.call("GET", f"/api/tasks/{copy}/").json()["predictions"]
    values = {each["from_name"]: each["value"] for each in prediction["result"]}
    assert (values["box"], values["who"], values["best"]) == (box, span, {"selected": "right"})
    assert values["tree"] == {"choices": ["pet/cat"]}
