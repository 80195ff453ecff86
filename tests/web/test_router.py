"""Tasks from a running service, through `streamer.Client`."""

import os
import random
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from uuid import uuid4

import pytest

from streamer import ApiError, Client, Item, Label, Override, Task
from streamer.routing import choice
from streamer.runtime.metrics import Metrics
from streamer.runtime.pipeline import Pipeline
from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_log, open_store
from streamer.web.backend import Backend
from streamer.web.server import serving
from tests.servers import wait_until
from tests.web.support import OPEN, TOKENS, command, crowd

EXAMPLE = Path(__file__).parents[2] / "docs" / "router.py"


@pytest.fixture
def client(api):
    with Client(api.url, api.project) as client:
        yield client


@pytest.fixture(params=["sqlite", "redis_server"])
def replicas(request, tmp_path):
    """Two APIs on one log and store, and a function that starts a new consumer."""
    redis = None if request.param == "sqlite" else request.getfixturevalue(request.param).url
    settings = Settings(db=tmp_path / "streamer.db", redis=redis, prefix=uuid4().hex)
    with ExitStack() as stack:

        def connect():
            log = stack.enter_context(closing(open_log(settings)))
            return log, stack.enter_context(closing(open_store(settings, create=True)))

        def replica():
            backend = Backend(*connect(), Metrics().render, lambda: True, lambda: True)
            return stack.enter_context(Client(stack.enter_context(serving(backend, OPEN)), "p"))

        yield replica(), replica(), lambda: Pipeline(*connect(), destinations={}).running()


@pytest.mark.parametrize("replicas", ["sqlite", "redis_server", "redis_cluster"], indirect=True)
def test_labels_in_flight_count_across_replicas_and_a_restart(replicas):
    one, two, consumer = replicas
    with consumer():
        one.send(crowd(), wait=True)
        one.add_items([Item("a", text="A dog?"), Item("b", priority=-1)])
        assert one.next_task("w0").text == "A dog?"
    one.submit("w0", "a", "dog")
    two.submit("w1", "a", "dog")  # never reserved, and not yet applied
    assert not two.release("w0", "a")
    assert [two.next_task(worker).item for worker in ("w2", "w3", "w4")] == ["b", "b", None]
    with consumer():
        one.submit("w2", "b", None, wait=True)
        assert one.item("a").status == "settled"
        assert [one.next_task(worker).item for worker in ("w2", "w4", "w0")] == [None, "b", None]
        assert two.next_task("w4") == one.next_task("w4")
        assert two.release("w3", "b")
        assert one.next_task("w0").item == "b"


def test_workers_at_once_on_two_replicas_stay_within_the_budget(replicas):
    one, two, consumer = replicas

    def work(number):
        client, worker, done = (one, two)[number % 2], f"w{number}", []
        while (task := client.next_task(worker)).item or task.retry:
            if task.item:
                done.append((worker, task.item))
                client.submit(worker, task.item, random.Random(task.item).choice("abc"))
            else:
                time.sleep(0.05)
        assert task.reason == choice.SPENT
        return done

    with consumer(), ThreadPoolExecutor(8) as pool:
        one.send([{"type": "policy", "policy": {"cost": {"budget_labels": 50}}}])
        one.add_items(range(60))
        given = Counter(task for done in pool.map(work, range(8)) for task in done)
        assert len(given) == given.total() == one.summary().labels == 50
        assert one.summary().open_alerts["budget"] == 1


def test_a_held_project_hands_out_nothing_while_a_ban_may_wait(replicas, monkeypatch):
    one, two, consumer = replicas
    with consumer():
        one.send([*crowd(), Item("a")], wait=True)
    monkeypatch.setattr("streamer.runtime.hosted.restore", lambda *_: 1 / 0)
    with consumer():
        one.send([Override("w0", "ban", "review team", "Copies.")])
        wait_until(lambda: two.next_task("w0").reason == choice.PAUSED, "the hold")
        assert two.next_task("w0") == Task(True, choice.PAUSED, retry=True)
        assert not two.next_task("spammer").allowed


def test_a_newcomer_qualifies_and_then_gets_rework_relabelling_and_a_systems_item(replicas):
    one, two, consumer = replicas

    def work(worker, label):
        while (task := two.next_task(worker)).item:
            one.submit(worker, task.item, label, wait=True, guideline=task.guideline)
            yield task.item

    policy = {"qualify": {"gold": 2}, "routing": {"relabel": True}, "gold": {"schedule": "off"}}
    with consumer():
        one.send([{"type": "policy", "policy": policy}, Label("skipped", "ann", None)])
        one.add_gold({"g1": "cat", "g2": "cat"})
        one.add_items([Item("a", system="large"), "skipped"])
        assert [item[0] for item in work("ann", "cat")] == [*"gga"]
        assert {item[0] for item in work("careless", "dog")} == {"g"}
        assert not two.next_task("careless").allowed
        one.send([{"type": "guideline", "version": "2"}], wait=True)
        assert list(work("ann", "cat")) == ["a"]
        one.send([{"type": "reject", "item": "a", "worker": "ann"}], wait=True)
        one.send([{"type": "guideline", "version": "3"}], wait=True)
        assert list(work("ann", "cat")) == []


def test_a_task_is_given_again_until_its_label_is_sent_under_any_spelling(replicas):
    one, two, consumer = replicas
    with consumer():
        one.send([{"type": "policy", "policy": {"merge": {"workers": {"W1": "w1"}}}}])
        one.add_items("abc")
    assert [client.next_task("W1").item for client in (one, two)] == ["a", "a"]
    one.submit("W1", "a", "cat")  # and nothing applies it
    assert [two.next_task("W1", more=more).item for more in (False, False, True)] == [*"bbc"]


def test_a_label_that_is_refused_frees_its_item(client):
    client.send([{"type": "policy", "policy": {"classes": ["cat", "dog"]}}, Item("a")], wait=True)
    assert [client.next_task(worker).item for worker in "uvw"] == ["a", "a", None]
    client.submit("u", "a", "zebra", wait=True)
    assert client.next_task("w").item == "a"


def test_a_banned_worker_hears_the_message_and_never_the_note(api, client):
    client.send([*crowd(), Item("a")], wait=True)
    ban = {"action": "ban", "by": "review team", "reason": "A private note."}
    api.request("POST", "/v1/overrides", json=ban, worker="w1").raise_for_status()
    told = ban | {"message": "Please write to us."}
    api.request("POST", "/v1/overrides", json=told, worker="w2").raise_for_status()
    for ask in (client.next_task, client.check):
        assert not any(ask(worker).allowed for worker in ("w1", "w2", "spammer"))
        assert ask("w1").reason and "private" not in ask("w1").reason
        assert ask("w2").reason == "Please write to us."


def test_a_worker_who_only_took_or_skipped_tasks_can_be_erased(api, client):
    client.add_items("ab")
    client.submit("w", client.next_task("w").item, None, wait=True)
    assert client.next_task("w").item == "b"
    assert "no worker" in command(api.url, "erase", "w", "-y", project=api.project, status=1)
    command(api.url, "erase", "w", "-y", "--unseen", project=api.project)
    assert client.next_task("w").item == "a"


def test_a_mistyped_project_does_not_pass_unnoticed(client):
    assert not client.check("w").known_project
    for call in (lambda: client.next_task("w"), lambda: client.release("w", "a")):
        with pytest.raises(ApiError, match="there is no project"):
            call()
    client.submit("v", "a", "cat", wait=True)
    assert client.check("w").known_project and client.check("v").known_project


def test_the_client_splits_what_one_request_cannot_hold(client):
    long = [Item(f"text-{n}", text="x" * 50_000) for n in range(400)]
    assert client.add_items(long).accepted == 400
    assert client.send(Item(f"i{n}") for n in range(10_001)).accepted == 10_001
    with pytest.raises(ValueError, match="is for project 'other'"):
        client.send([Label("a", "w", "cat", project="other")])


def test_the_example_runs_as_it_is(guarded_url):
    env = os.environ | {"STREAMER_URL": guarded_url, "STREAMER_TOKEN": TOKENS["send"]}
    printed = subprocess.check_output([sys.executable, EXAMPLE], env=env, text=True)
    assert 120 <= int(printed.splitlines()[-1].split()[1]) < 300
