"""The rule for choosing a task, through the Python API."""

from statistics import fmean

import pytest

import streamer
from streamer import Gold, Item, Label, Override, Prior, Retract, Ruling
from streamer.routing import choice
from tests.routing.jobs import Job
from tests.web.support import crowd


def project_of(*items, policy=None, warm=False):
    """With `warm`, w0 to w4 are known to be careful, and the spammer is banned."""
    project = streamer.Project(policy=policy)
    for event in [*(crowd() if warm else ()), {"type": "refresh"}]:
        project.apply(event)
    for item in items:
        project.apply(Item(item) if isinstance(item, str) else item)
    return project


def drain(project, worker, label="cat", **fields):
    served = []
    while item := project.next_task(worker, kind=fields.get("worker_kind")).item:
        served.append(item)
        project.apply(Label(item, worker, label, **fields))
    return served


def test_a_task_carries_what_the_worker_must_see_and_when_it_ends():
    about = Item("a", ("colour", "size"), "pets", text="A cat?", url="https://example.org/a.png")
    task = project_of(about, policy={"routing": {"reserve_s": 90}}).next_task("w", now=10)
    assert task == streamer.Task(True, "", "a", about.text, about.url, about.views, "pets", 100)


def test_a_task_has_the_answers_to_compare_and_does_not_name_its_system():
    task = project_of(Item("a", left_text="Yes.", right_text="No.", system="large")).next_task("w")
    assert (task.left_text, task.right_text, "large" in repr(task)) == ("Yes.", "No.", False)


def test_priority_comes_first_and_a_later_item_event_changes_it():
    project = project_of("a", Item("b", priority=-1), Item("c", priority=5), "d")
    project.next_task("other")
    project.apply(Item("d", priority=9))
    assert drain(project, "w") == ["d", "c", "a", "b"]


def test_a_reservation_lapses_or_is_given_back_and_never_returns_to_its_worker():
    project = project_of("a")
    assert [project.next_task(w, now=0).item for w in "uvw"] == ["a", "a", None]
    assert project.next_task("w", now=0).retry
    assert project.release("u", "a", now=1)
    assert [project.next_task(w, now=1).item for w in "uwx"] == [None, "a", None]
    assert [project.next_task(w, now=700).item for w in "uvwx"] == [None, None, None, "a"]


def test_asking_again_gives_the_task_that_is_held_and_more_reserves_another():
    project = project_of(*"abc", policy={"cost": {"budget_labels": 3}})
    first = project.next_task("w", now=0)
    assert [project.next_task("w", now=now) for now in range(5)] == [first] * 5
    assert project.next_task("w", now=5, more=True).item == "b"
    assert project.next_task("w", now=6) == first
    project.apply(Label("a", "w", "cat"))
    assert project.next_task("w", now=7).item == "b"
    project.apply(Retract(item="b"))
    assert project.next_task("w", now=8).item == "c"


def test_gold_that_is_left_unanswered_does_not_stop_later_gold():
    gold = [Gold(f"g{n}", "cat") for n in range(30)]
    project = project_of(*map(str, range(100)), *gold, policy={"gold": {"schedule": "initial"}})
    served = [project.next_task("w", now=0).item]
    for now in range(80):
        served.append(project.next_task("w", now=now, more=True).item)
        if served[-1][0] != "g":
            project.apply(Label(served[-1], "w", "cat"))
    assert served[0][0] == "g"
    assert 3 <= sum(item[0] == "g" for item in served) <= 20


def test_gold_with_nothing_to_show_is_withheld_where_other_items_have_content():
    gold = Gold("bare", "cat"), Gold("named", "cat"), Item("named")
    policy = {"gold": {"schedule": "initial"}}
    assert drain(project_of(*gold, "a", policy=policy), "w")[-1] == "a"
    project = project_of(*gold, "a", policy=policy)
    assert project.next_task("u").item in ("bare", "named")
    project.apply_many([Item("a", text="Look."), Item("b", url="https://example.org/b.png")])
    assert drain(project, "w") == ["a", "b"]
    project.apply(Item("bare", text="Look."))
    assert project.next_task("v").item == "bare"


def test_a_name_that_is_merged_later_does_not_get_its_items_again():
    project = project_of("a")
    assert drain(project, "W1") == ["a"]
    project.apply({"type": "policy", "policy": {"merge": {"workers": {"W1": "w1"}}}})
    assert drain(project, "w1") == []


@pytest.mark.parametrize("name", ["Ada-Lovelace", "ada-lovelace"])
def test_erasure_leaves_no_spelling_of_the_name_in_the_queues(name):
    policy = {"merge": {"workers": {"Ada-Lovelace": "ada-lovelace"}}}
    project = project_of(*"abcd", policy=policy)
    project.apply(Label(project.next_task("Ada-Lovelace").item, "Ada-Lovelace", "cat"))
    project.next_task("Ada-Lovelace")
    assert b"lovelace" in project._store._db.serialize().lower()
    project.apply_many([Label("d", "Ada-Lovelace", None), streamer.Erase(name)])
    assert b"lovelace" not in project._store._db.serialize().lower()


def test_a_skip_frees_the_item_for_others():
    project = project_of("a")
    assert drain(project, "u", None) == drain(project, "v", None) == ["a"]
    assert [project.next_task(w).item for w in "uwx"] == [None, "a", "a"]


def test_labels_from_before_the_items_were_registered_count():
    project = project_of(warm=True)
    assert project.next_task("w0").reason == choice.NO_ITEMS
    project.apply(Label("a", "w0", "dog"))
    project.apply(Item("a"))
    assert [project.next_task(w).item for w in ("w0", "w1", "w2")] == [None, "a", None]


def test_an_item_that_was_skipped_before_it_was_announced_stays_skipped():
    project = project_of(Label("a", "w", None), "a")
    for each in (project, streamer.Project.restore(project.snapshot())):
        assert [each.next_task(worker).item for worker in "wv"] == [None, "a"]


def test_a_budget_under_one_price_buys_nothing():
    project = project_of("a", policy={"cost": {"budget_money": 0.05, "price": 0.1}})
    assert project.next_task("w") == streamer.Task(True, choice.SPENT)


def test_a_banned_worker_is_refused_without_the_private_note_and_their_items_reopen():
    project = project_of("a", warm=True)
    assert [drain(project, w, "dog") for w in ("w0", "w1", "w2")] == [["a"], ["a"], []]
    assert project.next_task("w2") == streamer.Task(True, choice.FINISHED)
    project.apply(Override("w0", "ban", "review team", "A private note.", message="Sorry."))
    assert project.next_task("w0") == streamer.Task(False, "Sorry.")
    assert project.next_task("w2").item == "a"


def test_gold_is_slipped_in_when_due_and_looks_like_any_item():
    gold = [e for n in range(5) for e in (Item(f"g{n}", text="Look."), Gold(f"g{n}", "cat"))]
    project = project_of("a", "b", *gold, policy={"gold": {"schedule": "initial", "initial": 2}})
    assert [item[0] for item in drain(project, "w")] == ["g", "g", "a", "b"]
    first, second = project.next_task("v", now=0), project.next_task("v", now=0, more=True)
    assert (first.item[0], first.text, first.expires) == ("g", "Look.", second.expires)
    assert second.item in ("a", "b")
    lapsed = project.next_task("v", now=700).item
    assert lapsed[0] == "g" and lapsed != first.item


@pytest.mark.parametrize("end", [Ruling("a", "cat"), Gold("a", "cat"), Retract(item="a")])
def test_an_item_that_is_answered_or_deleted_is_not_handed_out(end):
    project = project_of("a", policy={"gold": {"schedule": "off"}})
    project.next_task("u")
    project.apply(end)
    assert project.next_task("w") == streamer.Task(True, choice.FINISHED, retry=True)


def test_a_withdrawn_ruling_puts_the_item_back():
    project = project_of("a", Ruling("a", "cat"))
    assert project.next_task("w").item is None
    project.apply(Ruling("a", None))
    assert project.next_task("w").item == "a"


def test_an_item_is_open_until_all_its_views_are_finished():
    project = project_of(Item("a", ("", "size")), warm=True)
    assert [drain(project, w, "dog") for w in ("w0", "w1", "w2")] == [["a"]] * 3


def test_strong_workers_get_the_split_items_and_new_ones_go_where_they_can_be_judged():
    votes = [Label("split", "w0", "cat"), Label("split", "w1", "dog"), Label("led", "w0", "cat")]
    priors = Prior("strong", 0.99, 500), Prior("weak", 0.5, 500)
    project = project_of("fresh", "led", "split", *votes, *priors, warm=True)
    chosen = {worker: project.next_task(worker).item for worker in ("weak", "new", "strong")}
    assert chosen == {"weak": "fresh", "new": "led", "strong": "split"}


@pytest.mark.parametrize("source", [{"worker_kind": "model"}, {"worker_group": "one-tool"}])
@pytest.mark.parametrize("allowed", [False, True])
def test_one_source_gives_all_of_an_items_labels_only_if_the_policy_allows(source, allowed):
    known = [Label("unlisted", name, "cat", **source) for name in ("m1", "m2")]
    policy = {"routing": {"one_source": allowed}}
    project = project_of("a", *known, {"type": "refresh"}, policy=policy, warm=True)
    assert drain(project, "m1", **source) == ["a"]
    assert drain(project, "m2", **source) == (["a"] if allowed else [])
    if not allowed:
        assert project.next_task("w0").item == "a"


def test_a_blocs_own_waiting_items_hide_no_work_from_its_members():
    names = [f"i{n:03}" for n in range(600)]
    policy = {"workers": {name: {"group": "one-tool"} for name in ("m1", "m2")}}
    labels = [Label(name, "w0" if name == "i400" else "m1", "cat") for name in names]
    project = project_of(*names, Item("later", priority=-1), *labels, policy=policy)
    assert [project.next_task("m2", more=True).item for _ in range(4)].count(None) == 2
    assert project.release("m2", "later") and project.release("m2", "i400")


@pytest.mark.parametrize(("allowed", "most"), [(False, 2), (True, 4)])
def test_a_bloc_does_not_go_on_labelling_an_item_that_it_cannot_finish(allowed, most):
    members = [f"m{n}" for n in range(8)]
    policy = {
        "workers": {name: {"group": "one-tool"} for name in members},
        "routing": {"one_source": allowed},
        "stopping": {"max_labels": 4},
    }
    project = project_of("a", Label("a", "w0", "dog"), policy=policy, warm=True)
    assert sum(len(drain(project, name)) for name in members) == most


def test_a_banned_workers_label_is_no_second_source():
    policy = {"workers": {name: {"group": "one-tool"} for name in ("m1", "m2")}}
    project = project_of("a", Label("a", "spammer", "cat"), policy=policy, warm=True)
    assert (drain(project, "m1"), drain(project, "m2")) == (["a"], [])


@pytest.mark.parametrize("cost", [{"budget_labels": 3}, {"budget_money": 0.3, "price": 0.1}])
def test_the_budget_counts_reservations_and_then_raises_an_alert(cost):
    project = project_of(*"abcdef", policy={"cost": cost})
    tasks = [project.next_task("w", more=True) for _ in range(4)]
    assert (tasks[3].item, tasks[3].reason, tasks[3].retry) == (None, choice.COMMITTED, True)
    for task in tasks[:3]:
        project.apply(Label(task.item, "w", "cat"))
    assert project.next_task("v") == streamer.Task(True, choice.SPENT)
    assert "budget" in [alert.kind for alert in project.alerts()]
    project.apply(streamer.SetPolicy(streamer.Policy()))
    assert project.next_task("v").item


def test_a_merged_name_is_the_same_worker():
    project = project_of("a", policy={"merge": {"workers": {"W1": "w1"}}})
    assert (drain(project, "W1"), drain(project, "w1")) == (["a"], [])


def test_batches_snapshots_and_deletion_keep_the_queues_right():
    project = project_of("a", "b")
    project.next_task("u")
    applied = project.apply_many([Label("a", "w", "cat"), {"item": "b"}], alerts_only=True)
    assert (applied.outputs, len(applied.refused)) == ([], 1)
    assert drain(streamer.Project.restore(project.snapshot()), "w") == drain(project, "w") == ["b"]
    project.apply(streamer.DeleteProject())
    assert project.next_task("w").reason == choice.NO_ITEMS
    project.apply(Item("a"))
    assert project.next_task("w").item == "a"


def test_twenty_at_once_buy_about_what_they_buy_in_turn():
    def bought(seed, at_once):
        job = Job(seed, 60, [0.9] * 20)
        project = job.run(at_once)
        assert not project.summary().items.get("open")
        assert all(len(votes) == len(dict(votes)) for votes in job.given.values())
        return job.bought()

    assert fmean(bought(s, 20) for s in range(4)) < 1.15 * fmean(bought(s, 1) for s in range(4))


def test_deleting_an_item_takes_its_parts_out_of_the_queue():
    parts = Item("a#1", item_created=1), Item("a#2", text="A cat?", item_created=1)
    project = project_of("ab", *parts)
    project.next_task("u")
    project.apply(Retract(item="a"))
    assert drain(project, "w") == ["ab"]
