"""Whole jobs on the new kinds: a ring, people beside models, and a plan run to its end."""

import ast
import doctest
from pathlib import Path

import pytest
from msgspec.structs import replace

import streamer.core
from streamer import Gold, Label, Refresh
from streamer.simulate.crowd import simulate
from tests.kinds.jobs import SCALES, is_right, project_of


def crowd_with_a_ring(scale, items):
    crowd = simulate(1, scale=scale, items=items, workers=12, spammers=0, biased=0, ring=1 / 3)
    return crowd, {name for name, kind in crowd.kinds.items() if kind == "ring"}


@pytest.mark.parametrize(("scale", "items"), [("tags", 200), ("pair", 350)])
def test_a_ring_is_found_bans_nobody_and_is_shown_poor_by_gold(scale, items):
    crowd, ring = crowd_with_a_ring(scale, items)
    project = project_of(scale, crowd.events)
    (bloc,) = project.blocs()
    assert set(bloc.members) == ring and not any(each.banned_at for each in project.workers())
    dividing = [each.item for each in project.review(25)]
    project.apply_many([*(Gold(item, crowd.truth[item, ""]) for item in dividing), Refresh()])
    assert [each.finding for each in project.blocs()] == ["poor"]


@pytest.mark.parametrize("scale", ["tags", "pair"])
def test_a_models_accuracy_is_reported(scale):
    crowd, models = crowd_with_a_ring(scale, 150)
    labels = [each for each in crowd.events if isinstance(each, Label)]
    project = project_of(
        scale, [replace(x, worker_kind="model") if x.worker in models else x for x in labels]
    )
    reports = project.models()
    assert {each.worker for each in reports} == models
    for report in reports:
        own = [each for each in labels if each.worker == report.worker]
        right = sum(is_right(scale, each.label, crowd.truth[each.item, ""]) for each in own)
        assert report.accuracy_low < right / len(own) < report.accuracy_high


@pytest.mark.parametrize("scale", ["tags", "spans", "boxes", "pair"])
def test_the_plans_range_holds_what_finishing_takes(scale):
    crowd = simulate(1, scale=scale, items=80, workers=14, overlap=14, spammers=0, biased=0)
    unbought = {}
    for label in crowd.events[1:]:
        unbought.setdefault(label.item, []).append(label)
    project = project_of(scale, [each.pop() for each in unbought.values() for _ in range(2)])
    plan, before = project.summary().plan, project.labels
    while wanted := [each.pop() for item, each in unbought.items() if project.needs_labels(item)]:
        project.apply_many(wanted)
    assert plan.labels_low <= project.labels - before <= plan.labels_high


def test_the_manuals_examples_give_what_it_shows():
    page = Path(__file__).parents[2] / "docs" / "kinds.md"
    failed, tried = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert tried and not failed


def test_only_the_kinds_and_the_api_name_a_scale():
    core = Path(streamer.core.__file__).parent
    asking = [
        f"{path.relative_to(core)}:{node.lineno}"
        for path in core.rglob("*.py")
        if path.relative_to(core).parts[0] not in ("kinds", "api") and path.stem != "format_1"
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Compare)
        and any(isinstance(each, ast.Constant) and each.value in SCALES for each in ast.walk(node))
    ]
    assert asking == []
