"""What Label Studio really does to ids and ground truth, and what a project makes of it."""

import json
import random
from itertools import permutations

import pytest

from streamer import Gold, Item, Project, Refresh, Retract
from streamer.formats.label_studio import read_webhook
from tests.formats.reading import read
from tests.formats.test_label_studio_kinds import as_csv

CONFIG = {"pet": {"type": "Choices"}}


def annotation(number, pet, *, task=7, user=3, at=100, edited=None, truth=False, **more):
    result = [{"from_name": "pet", "type": "choices", "value": {"choices": [pet]}} | more]
    times = {"created_at": at, "updated_at": edited or at, "ground_truth": truth}
    return {"id": number, "task": task, "completed_by": user, "result": result} | times


def hook(action, now=None, ground_truth=True, **payload):
    body = {"action": action, "project": {"parsed_label_config": CONFIG}, **payload}
    return read_webhook(json.dumps(body).encode(), "default", now, ground_truth=ground_truth).events


def made(number, pet, *, task_at=50, ground_truth=True, **fields):
    one = annotation(number, pet, **fields)
    task = {"id": one["task"], "created_at": task_at, "data": {"text": f"Made at {task_at}."}}
    action = "ANNOTATION_UPDATED" if "edited" in fields else "ANNOTATION_CREATED"
    return hook(action, ground_truth=ground_truth, annotation=one, task=task)


def deleted(kind, number, now):
    return hook(f"{kind.upper()}_DELETED", now, **{kind: [{"id": number}]})


def after(*deliveries):
    """Restart after each delivery, from the last snapshot and the events that it says counted."""
    project = Project()
    for events in deliveries:
        pages, tail = project.snapshot(), []
        for event in events:
            before = project.events
            project.apply(event)
            tail += [event] * (project.events > before)
        restored = Project.restore(pages, tail)
        assert restored.snapshot()["ledger/register"] == project.snapshot()["ledger/register"]
        project = restored
    return project


def votes(project):
    return sorted((vote.item, vote.worker, vote.label) for vote in project.votes())


def gold(project):
    return {each.item: each.label for each in project.gold()}


@pytest.mark.parametrize("now", [200, 9_000], ids=["one clock", "a clock that runs ahead"])
def test_a_new_task_takes_a_deleted_one_s_id(now):
    old, late = made(1, "cat", truth=True), made(2, "cat", user=4, at=150)
    new = made(3, "dog", at=400, task_at=300)
    for order in permutations([old, late, new]):
        project = after(old, deleted("tasks", 7, now), *order)
        assert (votes(project), gold(project)) == ([("7", "3", "dog")], {})
        assert project.about("7").text == "Made at 300."
    project = after(old, deleted("tasks", 7, now), new, [Gold("7", "fox", "pet")])
    assert gold(project) == {"7": "fox"}


def test_a_new_annotation_takes_a_deleted_one_s_id():
    old, new = made(1, "cat"), made(1, "dog", task=8, user=4, at=300)
    gone = deleted("annotations", 1, 200)
    for order in ([old, gone, new, old], [gone, old, new], [gone, new, old]):
        assert votes(after(*order)) == [("8", "4", "dog")]
    assert votes(after(old, gone, new, deleted("annotations", 1, 400), new, old)) == []


def test_a_retraction_without_a_time_is_still_for_good():
    new = made(1, "dog", at=400, task_at=300)
    for order in (Retract(id="ls:1"), Retract(item="7")):
        gone = deleted("tasks", 7, 200) + deleted("annotations", 1, 200)
        assert votes(after([order], gone, new)) == votes(after(gone, [order], new)) == []


def test_an_overtaken_vote_does_not_return_under_its_id_s_next_bearer():
    both = made(1, "cat") + made(2, "dog", at=110)
    reused = deleted("annotations", 1, 200) + made(1, "fox", task=8, at=300)
    assert votes(after(both, reused, deleted("annotations", 2, 400))) == [("8", "3", "fox")]


def test_a_task_s_images_go_with_it():
    images = made(1, "cat", item_index=0) + made(2, "dog", user=4, item_index=1)
    assert [vote[0] for vote in votes(after(images))] == ["7#0", "7#1"]
    assert votes(after(images, deleted("tasks", 7, 200), images)) == []
    new = made(3, "fox", at=400, task_at=300, item_index=1)
    assert votes(after(images, deleted("tasks", 7, 200), new)) == [("7#1", "3", "fox")]


def test_ground_truths_are_gold_only_while_they_agree():
    cat, dog = made(1, "cat", truth=True), made(2, "dog", user=4, truth=True)
    unmarked = made(2, "dog", user=4, edited=150)
    assert gold(after(cat)) == {"7": "cat"}
    assert gold(after(cat, dog)) == gold(after(dog, cat)) == {}
    for end in (unmarked, deleted("annotations", 2, 200)):
        for order in permutations([cat, dog, end]):
            assert gold(after(*order)) == {"7": "cat"}
        assert gold(after(dog, end)) == {}
    assert gold(after(made(1, "cat", truth=True, ground_truth=False))) == {}


@pytest.mark.parametrize("label", ["cat", "fox"])
def test_ground_truth_never_changes_a_person_s_gold(label):
    steps = [[Gold("7", label, "pet")], made(1, "cat", truth=True)]
    for order in permutations(steps):
        assert gold(after(*order, deleted("annotations", 1, 200))) == {"7": label}


def test_an_import_that_is_all_ground_truth_bans_no_good_worker():
    chance, tasks = random.Random(1), []
    for task in range(300):
        truth = chance.choice("abc")
        said = [truth if chance.random() < 0.95 else chance.choice("abc") for _ in range(4)]
        said.append(chance.choice("abc"))  # the last to be imported answers at random
        given = [
            annotation(task * 5 + user, pet, task=task, user=user, at=100 + task, truth=True)
            for user, pet in enumerate(said)
        ]
        tasks.append({"id": task, "created_at": 50, "annotations": given})
    project = Project()
    project.apply_many([*read(json.dumps(tasks)).events, Refresh()])
    assert [worker for worker in "0123" if project.is_banned(worker)] == []
    assert 0 < project.summary().gold_items < 150
    assert not read(json.dumps(tasks), ground_truth=False).gold[0][2]


def test_a_csv_backfill_under_other_names_doubles_nothing():
    live = made(1, "cat", at="2026-03-01T09:00:00Z")
    row = {"id": "photo-7", "annotator": "ann@example.com", "pet": "cat"}
    edit = row | {"pet": "dog", "updated_at": "2026-03-01T10:00:00Z"}
    same, later = (read(as_csv(each), label=("pet",)).events for each in (row, edit))
    assert votes(after(live, same)) == [("7", "3", "cat")]
    assert votes(after(live, later)) == [("7", "3", "dog")]
    assert len(votes(after(same, live))) == 1


def test_two_installations_with_the_same_ids_both_count():
    assert len(votes(after(made(1, "cat"), made(1, "dog", user=4, at=300, task_at=250)))) == 2


def test_a_task_s_description_keeps_the_priority_that_a_person_gave():
    about = after([Item("7", priority=5)], made(1, "cat")).about("7")
    assert (about.priority, about.text, about.views) == (5, "Made at 50.", ("pet",))
