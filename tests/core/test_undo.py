"""An undo restores what was there, and nobody overwrites what they did not see."""

import pytest
from msgspec.structs import replace

from streamer import (
    BadEvent,
    Erase,
    Gold,
    Label,
    Override,
    Project,
    Refresh,
    Retract,
    Ruling,
    UpdatePolicy,
)
from streamer.simulate.crowd import simulate


def agreed(items=40, workers=12):
    return [Label(n, f"w{w}", "ab"[n % 2]) for n in range(items) for w in range(workers)]


def project_of(*events, **policy):
    project = Project(policy=policy)
    assert not project.apply_many([*events, Refresh()]).refused
    return project


def test_an_expert_cannot_undo_or_overwrite_anothers_ruling_unseen():
    project = project_of(*agreed(), Ruling("1", "a", by="A", expect=""))
    project.apply(Ruling("1", "b", by="B", expect="a"))
    for stale in (Ruling("1", None, by="A", expect="a"), Ruling("1", "a", by="C", expect="")):
        with pytest.raises(BadEvent, match="has changed since you saw it: B has made it 'b'"):
            project.apply(stale)
    project.apply(Ruling("1", None, by="B", expect="b"))
    assert not list(project.rulings())


def test_the_second_correction_of_one_gold_item_is_refused():
    project = project_of(Gold("1", "a"), Gold("1", "b", by="A", expect="a"))
    with pytest.raises(BadEvent, match="A has made it 'b'"):
        project.apply(Gold("1", "c", by="B", expect="a"))


@pytest.mark.parametrize(
    ("done", "undone"),
    [
        ([Ruling("1", "b")], [Ruling("1", None)]),
        ([Ruling("1", "a")], [Ruling("1", None)]),
        ([Gold("1", "b"), Ruling("1", "b")], [Gold("1", "a"), Ruling("1", None)]),
        ([Gold("1", "b"), Ruling("1", "b")], [Ruling("1", None), Gold("1", "a")]),
    ],
)
def test_suspect_gold_is_suspect_again_after_an_undo(done, undone):
    project = project_of(*agreed(), Gold("1", "a"))
    assert project.detail("1").suspect_gold
    project.apply_many(done)
    assert not project.alerts()
    project = Project.restore(project.snapshot())
    project.apply_many(undone)
    assert project.detail("1").suspect_gold and project.item("1").label == "b"
    assert [each.kind for each in project.alerts()] == ["suspect_gold"]


@pytest.mark.parametrize("scale", ["nominal", "tags"])
def test_a_class_that_a_ruling_brought_goes_with_it(scale):
    project = project_of(*agreed(), Ruling("1", "typo"), scale=scale)
    assert "typo" in project.summary().views[""].classes
    project.apply(Ruling("1", None))
    assert project.summary().views[""].classes == ("a", "b") and "typo" not in project.chances("1")


@pytest.mark.parametrize("action", ["ban", "unban", "trust"])
@pytest.mark.parametrize("shadow", [False, True], ids=["banned", "held"])
def test_undoing_a_decision_puts_the_worker_back(action, shadow):
    crowd = simulate(1, items=300, workers=10, overlap=5, spammers=0.2)
    project = project_of(*crowd.events, bans={"shadow": shadow})
    before = max(project.workers(), key=lambda each: each.risk)
    alerts = [(each.kind, each.worker, each.reason) for each in project.alerts()]
    assert before.risk == 1
    project.apply(Override(before.worker, action, "lead", "a slip"))
    project = Project.restore(project.snapshot())
    project.apply(Override(before.worker, "undo", "lead", "wrong button"))
    after = project.worker(before.worker)
    assert replace(after, history=before.history, decisions=before.decisions) == before
    assert sorted((x.kind, x.worker, x.reason) for x in project.alerts()) == sorted(alerts)
    project.apply(Refresh())
    assert project.worker(before.worker).risk == 1
    with pytest.raises(BadEvent, match="is undone"):
        project.apply(Override(before.worker, "undo", "lead", "twice"))


def test_the_ruling_of_a_deleted_item_can_be_had_back():
    project = project_of(*agreed(), Ruling("1", "a", by="A", reason="zoomed in"), Retract(item="1"))
    detail = Project.restore(project.snapshot()).detail("1")
    assert (detail.consensus, detail.ruling.reason) == (None, "zoomed in")


def test_an_update_changes_only_what_it_names():
    project = Project(policy={"bans": {"shadow": True}, "cost": {"budget_labels": 9}})
    project.apply(UpdatePolicy({"scale": "ordinal", "bans": {"budget": 0.1}}))
    policy = project.policy
    assert (policy.scale, policy.bans.shadow, policy.cost.budget_labels) == ("ordinal", True, 9)
    project.apply(UpdatePolicy({"cost": None}))
    assert project.summary().tasks_left is None


def test_a_budget_under_one_price_buys_nothing():
    project = project_of(cost={"price": 2, "budget_money": 1})
    assert project.summary().tasks_left == 0 and project.alerts()[0].kind == "budget"


@pytest.mark.parametrize("name", ["worker-17", "Worker-17"])
def test_erasure_leaves_no_spelling_of_the_name_nor_what_only_they_wrote(name):
    policy = {
        "workers": {"worker-17": {"group": "g"}},
        "merge": {"workers": {"Worker-17": "worker-17"}},
    }
    events = [
        Label("1", "Worker-17", "a"),
        Label("1", "worker-17", "271828.18", view="size"),
        Ruling("2", "a", reason="worker-17 was right"),
        Override("w1", "ban", "lead", "copied worker-17"),
    ]
    project = project_of(*agreed(), *events, **policy, views={"size": {"scale": "numeric"}})
    project.apply(Erase(name))
    stored = b"".join(project.snapshot().values())
    assert b"orker-17" not in stored and b"271828" not in stored
