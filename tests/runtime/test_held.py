"""A project that cannot be run keeps its events, and can be rebuilt from the log."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import zstandard
from typer.testing import CliRunner

from streamer.cli.main import app
from streamer.core.api.events import DeleteProject, Erase, Label
from streamer.core.project import Project
from streamer.runtime import hosted
from streamer.runtime.rebuild_request import CannotRebuild, ask
from tests.runtime.crowds import crowd, cut
from tests.runtime.process import flags_of
from tests.runtime.results import total
from tests.servers import wait_until
from tests.store.dump import stored_bytes


def set_page(deployment, name, page):
    if deployment.settings.redis:
        deployment.redis.hset(f"{deployment.settings.prefix}:pages:pets", name, page)
    else:
        with closing(sqlite3.connect(deployment.settings.db)) as db, db:
            db.execute(
                "UPDATE pages SET page = ? WHERE project = 'pets' AND name = ?", (page, name)
            )


@pytest.fixture
def damaged(either, monkeypatch):
    """Return the events still to send, and the name and content of the page that was damaged."""
    monkeypatch.setattr(hosted, "_SHORT_TAIL_S", 0)
    first, rest = cut(crowd(items=150), 2)
    either.send(first)
    with either.service():
        either.catch_up()
    name, page = next(iter(either.store.saved("pets").pages.items()))
    set_page(either, name, zstandard.compress(zstandard.decompress(page)[:-1]))
    return rest, name, page


def test_a_damaged_project_waits_while_the_others_go_on_and_runs_once_repaired(either, damaged):
    rest, name, page = damaged
    before = either.store.summary("pets")
    for part in cut(rest, 2):
        either.send(part + crowd(f"cars-{len(either.sent)}", items=20))
        with either.service() as service:
            either.catch_up()
            wait_until(lambda: total(service.pipeline, "streamer_failed_projects"), "the metric")
    [held] = either.store.held()
    assert (held.project, held.events) == ("pets", len(rest))
    assert list(filter(either.store.is_held, either.sent)) == ["pets"]
    assert (either.store.summary("pets"), either.store.rejected()) == (before, [])
    assert len(either.store.projects()) == 3
    set_page(either, name, page)
    with either.service():
        wait_until(lambda: not either.store.held(), "the hold to end")
        assert not either.store.is_held("pets")
        either.check()


def test_the_command_rebuilds_a_held_project_from_the_log(either, damaged):
    first, second = cut(damaged[0], 2)
    with either.service():
        either.send([*first, Erase("w03", project="pets"), *crowd("cars", items=20)])
        either.catch_up()
        words = ["rebuild", "--project", "pets", *flags_of(either.settings)]
        result = CliRunner().invoke(app, words)
        assert "Rebuilt pets" in result.output
        assert not either.store.held()
        either.send(second)
        either.check()


def test_a_held_project_can_be_deleted(either, damaged):
    with either.service():
        either.send([*damaged[0], DeleteProject(project="pets")])
        either.catch_up()
        assert (either.store.held(), either.store.projects()) == ([], [])
        assert b"pets" not in stored_bytes(either.settings)


def test_a_healthy_project_is_rebuilt_while_its_events_come(either):
    parts = cut(crowd(items=200), 10)
    with either.service(), ThreadPoolExecutor(1) as pool:
        either.send(parts[0])
        either.catch_up()
        rebuilt = pool.submit(ask, either.store, "pets", 60)
        for part in parts[1:]:
            either.send(part)
            either.catch_up()
        rebuilt.result()
        either.check()


def test_a_rebuild_that_cannot_be_made_says_why(small):
    small.send(crowd(items=20))
    small.pipeline().drain()
    with pytest.raises(CannotRebuild, match="no project 'cars'"):
        ask(small.store, "cars", 0)
    with pytest.raises(CannotRebuild, match="no service took"):
        ask(small.store, "pets", 0)


@pytest.fixture
def poison(monkeypatch):
    """Return a label that makes the engine fail after it has changed the state."""
    apply_many = Project.apply_many

    def failing(project, events, **options):
        applied = apply_many(project, events, **options)
        if any(getattr(event, "item", None) == "poison" for event in events):
            raise ZeroDivisionError
        return applied

    monkeypatch.setattr(Project, "apply_many", failing)
    return Label("poison", "w01", "cat", project="pets")


def test_an_event_that_breaks_the_engine_is_rejected_alone(either, poison):
    for part in cut(crowd("pets", items=100), 4):
        either.log.append([poison])
        either.send(part)
    with either.service():
        either.check()
    reasons = [(rejected.project, rejected.reason) for rejected in either.store.rejected()]
    assert reasons == [("pets", "internal error (ZeroDivisionError)")] * 4


def test_a_project_that_fails_on_every_event_is_held_until_the_fault_is_gone(
    small, poison, monkeypatch
):
    small.log.append([poison] * 2)
    small.send([poison, Label("i", "w", "cat", project="pets"), *crowd("cars", items=20)])
    with closing(small.pipeline()) as pipeline:
        pipeline.drain()
    [held] = small.store.held()
    assert (held.events, small.store.position(0, "pets"), len(small.store.rejected())) == (2, 2, 2)
    monkeypatch.undo()
    small.pipeline().drain()
    small.check_store()
