"""A snapshot of any released format opens with every fact."""

import ast
from pathlib import Path

import msgspec
import pytest

from streamer import Alert, Label, Project, Refresh, Retract
from streamer.core import snapshot
from streamer.core.snapshot import FORMAT, NewerFormat, format_1, format_2
from tests.core.stored import events, read

formats = pytest.mark.parametrize("version", range(1, FORMAT + 1))
DECIDED = ("worker", "labels", "gold_right", "gold_wrong", "trusted", "banned_at")


def facts(project):
    votes = [(v.item, v.view, v.worker, v.label, v.time, v.id) for v in project.votes()]
    known = [*project.gold(), *project.rulings(), *project.items(), *project.rejections()]
    known += [*project.guidelines(), project.system_of("checked")]
    return (
        votes,
        known,
        [(w.prior, w.kind, w.group, w.team) for w in project.workers()],
        project.policy,
    )


@formats
def test_it_holds_the_facts_of_its_events(version):
    fresh = Project("stored")
    fresh.apply_many(events(version))
    assert facts(Project.restore(read(version)[0])) == facts(fresh)


@formats
def test_it_says_what_its_release_said(version):
    pages, said = read(version)
    project = Project.restore(pages)
    assert (project.name, project.events) == ("stored", said["events"])
    assert project.alerts() == msgspec.convert(said["alerts"], list[Alert]) != []
    for now, then in zip(project.workers(), said["workers"], strict=True):
        assert {name: getattr(now, name) for name in DECIDED} == {n: then[n] for n in DECIDED}
        assert project.is_banned(now.worker) == (then["status"] == "banned")
        assert [each.reason for each in now.history] == [each["reason"] for each in then["history"]]
    rows = [(project.item(row["item"], row["view"]), row) for row in said["consensus"]]
    assert len(rows) == len(list(project.consensus()))
    assert all(now.labels == then["labels"] for now, then in rows)
    same = [now.label == then["label"] for now, then in rows if now.view != "size"]
    assert sum(same) > 0.97 * len(same)


@formats
def test_it_goes_on_without_repeating_an_alert_or_lifting_a_ban(version):
    project = Project.restore(read(version)[0])
    later = [Label("299", "h0", 1), Label("taken back", "h1", 1, id="regretted")]
    outputs = project.apply_many([*later, Retract(id="second"), Refresh()]).outputs
    assert not [each for each in outputs if type(each) is Alert and each.worker]
    assert [name for name in ("s0", "s1", "h3", "h2") if project.is_banned(name)] == [
        "s0",
        "s1",
        "h3",
    ]
    assert project.item("299") is project.item("taken back") is project.worker("h9") is None
    assert project.item("edited").label == "0"
    assert ("skipped", "h1") in project.skips()
    assert "private" not in project.worker("h3").message


def test_another_model_is_refitted_and_a_newer_format_is_refused(monkeypatch):
    project = Project()
    project.apply_many(events(FORMAT))
    pages = project.snapshot()
    assert not Project.restore(pages).rebuilt
    monkeypatch.setattr(snapshot, "MODEL", snapshot.MODEL + 1)
    only_facts = pages | {name: b"" for name in pages if name.startswith("derived/")}
    assert facts(Project.restore(only_facts)) == facts(project)
    monkeypatch.setattr(snapshot, "FORMAT", FORMAT - 1)
    with pytest.raises(NewerFormat, match="upgrade streamer"):
        Project.restore(pages)


@pytest.mark.parametrize("reader", [format_1, format_2])
def test_a_frozen_reader_imports_nothing_of_the_engine(reader):
    nodes = list(ast.walk(ast.parse(Path(reader.__file__).read_text())))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert modules
    assert not [name for name in modules if name.startswith("streamer")]
