"""Repeats, changes, retractions and bad labels."""

import pytest

from streamer import BadEvent, DeleteProject, Label, Project, Retract, SetPolicy
from tests.core.crowds import feed, run, spammed


def label_of(*events):
    project = Project()
    feed(project, events)
    row = project.item("item")
    return row and (row.label, row.labels)


def test_a_repeated_stream_changes_nothing():
    labels, _ = spammed()
    project, _ = run(labels)
    before = project.snapshot()
    assert feed(project, labels) == []
    assert project.snapshot() == before


def test_the_later_time_wins_in_either_order():
    early, late = Label("item", "w", "a", time=1), Label("item", "w", "b", time=2)
    assert label_of(early, late) == label_of(late, early) == ("b", 1)


def test_without_times_the_later_arrival_wins():
    assert label_of(Label("item", "w", "a"), Label("item", "w", "b")) == ("b", 1)


def test_a_retraction_by_id_holds_in_either_order():
    label = Label("item", "w", "a", id="7")
    assert label_of(label, Retract(id="7")) is label_of(Retract(id="7"), label) is None


def test_retracting_a_change_brings_back_what_it_replaced():
    first, second = Label("item", "w", "a", id="1"), Label("item", "w", "b", id="2")
    assert label_of(first, second, Retract(id="2")) == ("a", 1)


def test_changing_one_label_again_and_again_is_evidence_once():
    project, _ = run(spammed()[0])
    before = project.worker("h0")
    item = next(label.item for label in spammed()[0] if label.worker == "h0")
    feed(project, [Label(item, "h0", turn % 2) for turn in range(200)])
    after = project.worker("h0")
    assert (after.labels, after.scored, after.status) == (before.labels, before.scored, "ok")


def test_a_skip_is_no_vote():
    assert label_of(Label("item", "w", None)) is None


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("vote_id", "skip_id", "votes"), [(None, None, 1), ("x", None, 1), ("x", "y", 1), ("x", "x", 0)]
)
def test_a_later_skip_takes_a_vote_back_only_as_an_edit_of_it(vote_id, skip_id, votes, order):
    vote, skip = Label("i", "w", "a", time=1, id=vote_id), Label("i", "w", None, time=2, id=skip_id)
    first, second = [vote, skip][::order]
    project = Project()
    project.apply(first)
    project = Project.restore(project.snapshot())
    project.apply(second)
    assert len(list(project.votes("i"))) == votes


def test_views_are_modelled_apart():
    project = Project()
    feed(project, [Label("item", "w", "cat", "animal"), Label("item", "w", "red", "colour")])
    assert [(row.view, row.label) for row in project.consensus()] == [
        ("animal", "cat"),
        ("colour", "red"),
    ]


@pytest.mark.parametrize(
    ("policy", "event", "cause"),
    [
        ({"classes": ["a", "b"]}, {"label": "c"}, "'c'"),
        ({"scale": "numeric"}, {"label": "high"}, "number"),
        ({"scale": "numeric"}, {"label": 1e300}, "1e"),
        ({}, {"label": "a", "worker": None}, "worker is missing"),
        ({}, {"label": "a", "seconds": -1.0}, "seconds must be between"),
        ({}, {"label": "a", "time": float("nan")}, "time must be between"),
        ({}, {"type": "vote"}, "type must be one of"),
        ({}, {"type": "policy", "policy": {"budjet": 1}}, "budjet"),
        ({}, {"type": "policy", "policy": {"method": "mean"}}, "majority"),
    ],
)
def test_a_bad_event_names_its_cause_and_changes_nothing(policy, event, cause):
    project = Project(policy=policy)
    before = project.snapshot()
    with pytest.raises(BadEvent, match=cause):
        project.apply({"item": "item", "worker": "w"} | event)
    assert project.snapshot() == before


def test_a_policy_that_cannot_hold_the_labels_is_refused():
    project, _ = run([Label("item", "w", "cat")])
    with pytest.raises(BadEvent, match="already given"):
        project.apply(SetPolicy({"scale": "numeric"}))


def test_a_deleted_project_starts_afresh_with_new_alert_ids():
    labels, _ = spammed()
    project, _ = run(labels)
    [old] = project.alerts()
    project.apply(DeleteProject())
    assert (list(project.workers()), list(project.consensus()), project.alerts()) == ([], [], [])
    feed(project, labels)
    [new] = project.alerts()
    assert new.id != old.id
