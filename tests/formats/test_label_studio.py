import json
from itertools import permutations

import pytest

from streamer import BadEvent, Gold, Label, Project
from streamer.formats.label_studio import read_webhook
from tests.formats.reading import read, sample

SECRET = "the-project-token"
CONFIG = {"animal": {"type": "Choices"}, "stars": {"type": "Rating"}, "note": {"type": "TextArea"}}
TYPES = {"animal": "choices", "stars": "rating", "weight": "number", "note": "textarea"}


def annotation(number=1, minute=0, task=7, user=3, flags=None, **answers):
    result = [
        {"from_name": name, "type": TYPES[name], "value": {TYPES[name]: value}}
        for name, value in answers.items()
    ]
    times = {"created_at": "1970-01-01T01:00:00Z", "updated_at": f"1970-01-01T01:{minute:02}:00Z"}
    who = {"id": number, "task": task, "completed_by": user, "lead_time": 2.5}
    return who | times | {"result": result} | (flags or {})


def hook(action, **payload):
    project = {"id": 1, "token": SECRET, "parsed_label_config": CONFIG}
    return read_webhook(json.dumps({"action": action, "project": project, **payload}).encode(), "p")


def created(**fields):
    return hook("ANNOTATION_CREATED", annotation=annotation(**fields)).events


def updated(**fields):
    return hook("ANNOTATION_UPDATED", annotation=annotation(**fields)).events


def exported(*annotations):
    tasks = [{"id": one["task"], "data": {}, "annotations": [one]} for one in annotations]
    return read(json.dumps(tasks), project="p").events


def project_after(*deliveries):
    project = Project("p")
    for events in deliveries:
        for event in events:
            project.apply(event)
    return project


def standing(*deliveries):
    rows = project_after(*deliveries).consensus()
    return {(row.item, row.view): (row.label, row.labels) for row in rows}


def test_each_question_is_a_view():
    assert created(animal=["dog", "cat"], stars=4, weight=2.5) == [
        Label("7", "3", answer, view, 3600, 2.5, id="ls:1", id_created=3600, project="p")
        for view, answer in [("animal", "cat|dog"), ("stars", "4"), ("weight", "2.5")]
    ]


def test_a_user_may_be_an_object_and_ids_may_be_text():
    as_text = {"number": "1", "task": "7", "user": {"id": 3, "email": "a@example.com"}}
    assert created(**as_text, stars=4) == created(stars=4)


def test_a_bulk_create_names_its_bad_entries_and_keeps_the_rest():
    entries = [annotation(stars=1), annotation(user=None, stars=2), annotation(2, task=8, stars=3)]
    delivery = hook("ANNOTATIONS_CREATED", annotation=entries)
    assert [label.label for label in delivery.events] == ["1", "3"]
    assert delivery.rejected == ["entry 2, task 7: completed_by is missing or empty"]


def test_a_cancelled_annotation_is_a_skip():
    events = created(flags={"was_cancelled": True}, animal=["cat"])
    assert [(label.view, label.label) for label in events] == [("animal", None), ("stars", None)]


def test_ground_truth_is_gold():
    claim = Gold("7", "5", "stars", "ls:1", 3600, 3600, project="p")
    assert created(flags={"ground_truth": True}, stars=5)[0] == claim


def test_what_cannot_be_a_label_is_counted_and_left_out():
    one = annotation(note=["blurred"], stars=1)
    region = {"from_name": "animal", "type": "choices", "value": {"start": 0, "choices": ["cat"]}}
    one["result"].append(region)
    delivery = hook("ANNOTATION_CREATED", annotation=one)
    assert [label.view for label in delivery.events] == ["stars"]
    assert delivery.out_of_scope == {"textarea": 1, "choices of a region": 1}
    how = read(json.dumps([{"id": 7, "annotations": [one]}])).how
    assert "left out: 1 results of type textarea" in how


def test_other_actions_give_nothing():
    assert hook("TASKS_CREATED", tasks=[{"id": 7}]).events == []


@pytest.mark.parametrize(
    "body",
    [
        {"project": {"token": SECRET}},
        {"action": "ANNOTATION_CREATED", "project": {"token": SECRET}},
        {"action": "TASKS_DELETED", "project": SECRET},
        [SECRET],
    ],
)
def test_a_refusal_does_not_quote_the_body(body):
    with pytest.raises(BadEvent) as refusal:
        read_webhook(json.dumps(body).encode(), "p")
    assert SECRET not in str(refusal.value)


def test_the_latest_version_stands_in_any_order_and_a_dropped_question_goes():
    versions = [
        created(animal=["cat"], stars=2),
        updated(minute=1, animal=["dog"], stars=3),
        updated(minute=2, animal=["fox"]),
    ]
    for order in permutations(versions):
        assert standing(*order) == {("7", "animal"): ("fox", 1)}


@pytest.mark.parametrize("kind", ["annotations", "tasks"])
def test_a_delete_holds_even_before_its_create(kind):
    deleted = hook(f"{kind.upper()}_DELETED", **{kind: [{"id": 1 if kind == "annotations" else 7}]})
    gone, kept = created(animal=["cat"], stars=2), created(number=2, task=8, stars=5)
    for order in permutations([deleted.events, gone, kept, updated(minute=1, stars=3)]):
        assert standing(*order) == {("8", "stars"): ("5", 1)}


def test_an_export_fills_gaps_and_doubles_nothing():
    live = [created(animal=["cat"], stars=2), created(number=2, user=4, animal=["cat"], stars=1)]
    export = exported(
        annotation(animal=["cat"], stars=2),
        annotation(2, minute=5, user=4, animal=["cat"]),  # its update was never delivered
        annotation(3, task=8, animal=["dog"]),  # nor was this
    )
    expected = {("7", "animal"): ("cat", 2), ("7", "stars"): ("2", 1), ("8", "animal"): ("dog", 1)}
    assert standing(*live, export) == standing(export, *live) == expected
    assert project_after(*live, export, export).events == project_after(*live, export).events


def test_the_same_task_twice_in_an_export_counts_once():
    one = annotation(animal=["cat"])
    once, twice = project_after(exported(one)), project_after(exported(one, one))
    assert (twice.summary(), list(twice.workers())) == (once.summary(), list(once.workers()))


def test_an_unreadable_lead_time_costs_only_the_seconds():
    tasks = json.loads(sample("label-studio.json"))
    for annotation, value in zip(tasks[0]["annotations"], ("n/a", "4.5"), strict=False):
        annotation["lead_time"] = value
    found = read(json.dumps(tasks))
    assert found.votes == read(sample("label-studio.json")).votes
    assert {(x.worker, x.seconds) for x in found.labels if x.item == "1"} == {
        ("1", None),
        ("2", 4.5),
    }
    assert "kept without its seconds" in found.warnings
