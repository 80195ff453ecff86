"""Reconciling a project with Label Studio's tasks, and reading them from a stand-in for its API."""

import json
from functools import partial

import httpx
import msgspec
import pytest

from streamer.formats.label_studio.annotations import Reading
from streamer.formats.label_studio.api import Studio, StudioError
from streamer.formats.label_studio.questions import Question
from streamer.formats.label_studio.reconcile import Reconciler
from tests.formats.test_label_studio_histories import after, annotation, gold, made, votes


def task(number, *annotations, at=50, **more):
    return {"id": number, "created_at": at, "data": {}, "annotations": list(annotations), **more}


def sync(project, *tasks, elsewhere=None, predictions=False):
    changes = Reconciler(msgspec.to_builtins(list(project.votes())), gold(project))
    reading = Reading("default", {"pet": Question("choices")})
    events = [e for one in tasks for e in changes.task(one, reading, predictions=predictions)]
    events += changes.vanished("default", (elsewhere or {}).get)
    assert project.apply_many(events).refused == []
    return dict(changes.counts)


def test_what_the_webhook_missed_is_added_changed_and_deleted_once():
    project = after(*(made(n, "cat", task=n) for n in (1, 2, 3, 4)))
    tasks = [
        task(1, annotation(1, "cat", task=1)),
        task(2, annotation(2, "dog", task=2, edited=200)),
        task(3),
        task(5, annotation(5, "dog", task=5)),
    ]
    assert sync(project, *tasks) == {"unchanged": 1, "changed": 1, "new": 1, "deleted": 2}
    assert votes(project) == [("1", "3", "cat"), ("2", "3", "dog"), ("5", "3", "dog")]
    assert sync(project, *tasks) == {"unchanged": 3}


def test_ids_that_were_deleted_and_given_out_again_unseen_name_the_new_work():
    project = after(made(1, "cat", user=3), made(2, "cat", user=4))
    sync(project, task(7, annotation(1, "dog", user=5, at=400), at=300))
    assert votes(project) == [("7", "5", "dog")]


def test_a_task_of_another_project_stays():
    project = after(made(1, "cat"))
    assert sync(project, elsewhere={"7": 50.0}) == {}
    assert votes(project) == [("7", "3", "cat")]


def test_gold_that_was_unmarked_unseen_is_withdrawn():
    project = after(made(1, "cat", truth=True))
    assert gold(project) == {"7": "cat"}
    sync(project, task(7, annotation(1, "cat")))
    assert gold(project) == {}


def test_predictions_are_a_model_s_labels_only_if_asked_and_then_stay():
    project, tasks = after(), task(7, predictions=[annotation(1, "dog") | {"model_version": "v2"}])
    sync(project, tasks)
    assert votes(project) == []
    sync(project, tasks, predictions=True)
    sync(project, tasks)
    assert votes(project) == [("7", "model:v2", "dog")]
    assert project.worker("model:v2").kind == "model"


@pytest.fixture
def connect(monkeypatch):
    def answer(request):
        if request.url.path == "/api/token/refresh/":
            is_known = json.loads(request.content) == {"refresh": "personal"}
            return httpx.Response(200, json={"access": "short"} if is_known else {})
        if request.headers.get("Authorization") not in ("Token legacy", "Bearer short"):
            return httpx.Response(401)
        last = json.loads(request.url.params["query"])["filters"]["items"][0]["value"]
        return httpx.Response(200, json={"tasks": [task(n) for n in range(last + 1, 251)][:100]})

    transport = httpx.MockTransport(answer)
    monkeypatch.setattr(httpx, "Client", partial(httpx.Client, transport=transport))
    return partial(Studio, "http://127.0.0.1:1", trust_env=False)


@pytest.mark.parametrize("token", ["legacy", "personal"])
def test_every_page_of_tasks_is_read_with_either_kind_of_token(connect, token):
    assert [each["id"] for each in connect(token).tasks(1)] == list(range(1, 251))


def test_a_wrong_token_is_refused_and_not_shown(connect):
    with pytest.raises(StudioError, match="refused the token") as refusal:
        list(connect("secret").tasks(1))
    assert "secret" not in str(refusal.value)
