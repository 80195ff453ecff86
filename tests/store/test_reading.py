"""The read side, on SQLite, Redis and Redis Cluster."""

from itertools import pairwise

import msgspec
import pytest

from streamer.core.api.outputs import ItemStatus, WorkerStatus
from streamer.store.base import KEPT_REJECTED, Verdict, all_consensus
from tests.store.dump import stored_bytes
from tests.store.samples import alert, commit, refusal, rejected, row, summary, worker, write

ODD_NAMES = [
    "a",
    "a:b",
    "a%3Ab",
    "{1}",
    "}{",
    "*",
    "a\0",
    "a\1",
    "a\0b",
    "'; --",
    "é🙂",
    "7",
    "007",
]


def names(workers):
    return [record.worker for record in workers]


def test_an_unknown_project_reads_as_empty(store):
    assert store.projects() == store.rejected() == store.refused() == []
    assert store.summary("x") is store.worker("x", "w") is store.item("x", "i") is None
    assert store.workers("x") == store.workers_by_name("x") == store.consensus("x") == []
    assert store.alerts("x") == store.latest_alerts("x") == store.open_alerts("x") == []
    assert store.verdict("x", "w") == Verdict()
    assert store.position(0) == 0


def test_any_replica_reads_what_any_partition_wrote(store, connect):
    for partition in range(6):
        name = f"p{partition}"
        parts = {"workers": [worker("w", project=name)], "consensus": [row("i", project=name)]}
        commit(store.take(partition), write(name, **parts))
    replica = connect()
    assert replica.projects() == [f"p{partition}" for partition in range(6)]
    for name in replica.projects():
        assert replica.summary(name) == summary(name)
        assert replica.worker(name, "w") == worker("w", project=name)
        assert replica.item(name, "i") == row("i", project=name)


def test_a_later_record_leaves_nothing_of_the_earlier(store):
    lease = store.take(0)
    banned = worker("w", "banned", 1.0, reason="null", gold_item="7", banned_at=0, held="shadow")
    for record in (banned, worker("w")):
        commit(lease, write(workers=[record]))
        assert store.worker("pets", "w") == record
        assert store.workers("pets") == [record]


def test_a_verdict_covers_workers_who_have_no_record(store):
    due = worker("due", gold_due=True, gold_item="g2")
    workers = [worker("bad", "banned", reason="a private note", message="random"), due]
    commit(store.take(0), write(workers=workers, summary=summary(first_gold_item="g1")))
    assert store.verdict("pets", "bad") == Verdict(status=WorkerStatus.BANNED, reason="random")
    assert store.verdict("pets", "due").gold_item == "g2"
    assert store.verdict("pets", "other") == Verdict(gold_due=True, gold_item="g1")


def test_workers_page_by_status_then_risk_then_name(store):
    ordered = [
        worker("z", "banned", 0.0),
        worker("y", "watch", 1.0),
        worker("x", "biased", 0.1),
        worker("c", "ok", 0.5),
        worker("a", "ok", 0.0),
        worker("b", "ok", 0.0),
        worker("n", "new", 1.0),
    ]
    commit(store.take(0), write(workers=ordered[::-1]))
    assert store.workers("pets") == ordered
    assert names(store.workers("pets", offset=2, limit=3)) == ["x", "c", "a"]
    assert names(store.workers("pets", WorkerStatus.OK, offset=1)) == ["a", "b"]
    assert names(store.workers_by_name("pets", after="b", limit=3)) == ["c", "n", "x"]
    assert store.workers("pets", limit=0) == []


def test_an_item_is_listed_under_its_current_status_only(store):
    lease = store.take(0)
    commit(lease, write(consensus=[row("a"), row("b"), row("c"), row("d")]))
    changed = [row("a", "settled"), row("b", "disputed")]
    commit(lease, write(consensus=changed, removed=[("c", ""), ("a", "")]))
    assert store.consensus("pets") == [*changed, row("d")]
    assert store.consensus("pets", ItemStatus.OPEN) == [row("d")]
    assert store.consensus("pets", ItemStatus.DISPUTED) == changed[1:]
    assert store.consensus("pets", after=("a", ""), limit=1) == changed[1:]
    assert store.item("pets", "c") is None


def test_a_commit_may_hold_more_rows_than_a_command_takes(store):
    rows = [row(f"{n:05}", list(ItemStatus)[n % 3]) for n in range(9_000)]
    commit(store.take(0), write(consensus=rows))
    assert list(all_consensus(store, "pets")) == rows
    assert list(all_consensus(store, "pets", ItemStatus.OPEN)) == rows[::3]


def test_names_stay_text_and_never_collide(store):
    lease = store.take(3)
    keys = sorted((item, view) for item in ODD_NAMES for view in ["", *ODD_NAMES])
    for project in ODD_NAMES:
        workers = [worker(name, project=project) for name in ["b:a", *ODD_NAMES]]
        rows = [row(item, view=view, project=project) for item, view in keys]
        commit(lease, write(project, workers=workers, consensus=rows))
    assert store.projects() == sorted(ODD_NAMES)
    for project in ODD_NAMES:
        found = store.workers_by_name(project)
        assert found == [worker(name, project=project) for name in sorted(["b:a", *ODD_NAMES])]
        assert [(r.item, r.view) for r in store.consensus(project, limit=999)] == keys
    for key, following in pairwise(keys):
        [found] = store.consensus("*", after=key, limit=1)
        assert (found.item, found.view) == following


def test_alert_history_resumes_from_an_id(store):
    lease, history = store.take(0), [alert(id) for id in "zyxwv"]
    commit(lease, write(alerts=list(enumerate(history[:3], 1)), open_alerts=["x", "z"]))
    commit(lease, write(alerts=list(enumerate(history[3:], 4))))
    assert store.alerts("pets") == store.alerts("pets", after="unknown") == history
    assert store.alerts("pets", after="y", limit=2) == history[2:4]
    assert store.alerts("pets", after="v") == []
    assert store.latest_alerts("pets", limit=2) == [history[4], history[3]]
    assert store.latest_alerts("pets", before="x") == [history[1], history[0]]
    assert store.open_alerts("pets") == [history[2], history[0]]


def test_only_the_latest_rejected_events_are_kept(store):
    lease = store.take(0)
    commit(lease, rejected=[rejected(n) for n in range(KEPT_REJECTED + 5)])
    commit(lease, rejected=[rejected(5_000, project="pets")])
    commit(store.take(1), rejected=[rejected(4_000)])
    offsets = [record.offset for record in store.rejected(limit=9_999)]
    assert offsets == [5_000, 4_000, *range(KEPT_REJECTED + 4, 5, -1)]
    assert store.rejected("pets") == [rejected(5_000, project="pets")]


@pytest.fixture
def lease(store):
    """A partition in which `leaver` and `stayer` appear wherever a name can."""
    lease = store.take(0)
    for project, people in (("pets", ["leaver", "stayer"]), ("cars", ["driver"])):
        alerts = [alert(f"{project}{n}", name, project) for n, name in enumerate(people)]
        parts = {
            "workers": [worker(name, "banned", project=project) for name in people],
            "consensus": [row(f"item-of-{project}", project=project)],
            "alerts": list(enumerate(alerts, 1)),
            "open_alerts": [one.id for one in alerts],
        }
        bad = [rejected(1, f'{{"worker": "{name}"}}', project) for name in people]
        commit(lease, write(project, **parts), rejected=bad)
        for one in alerts:
            lease.refuse(0, refusal(one))
    commit(lease, rejected=[rejected(2, '{"project": "pets", "worker": "leaver", ')])
    return lease


def test_an_erased_worker_is_nowhere_in_the_store(settings, store, lease):
    assert b"leaver" in stored_bytes(settings)
    commit(lease, write(erased=["leaver"], open_alerts=["pets1"]))
    assert b"leaver" not in stored_bytes(settings)
    assert names(store.workers("pets")) == ["stayer"]
    assert [one.worker for one in store.alerts("pets")] == ["stayer"]
    assert len(store.rejected()) == len(store.refused()) == 2


def test_a_deleted_project_leaves_only_its_engine_state(settings, store, lease):
    commit(lease, write(deleted=True, head=b"after"))
    left = stored_bytes(settings)
    assert not [text for text in (b"leaver", b"stayer", b"item-of-pets") if text in left]
    assert store.projects() == lease.projects() == ["cars"]
    assert store.summary("pets") is None
    assert lease.load("pets").head == b"after"
    assert len(store.rejected()) == len(store.refused()) == len(store.open_alerts("cars")) == 1


def test_a_refused_post_counts_as_all_of_its_events(store):
    posts = ("pets", 50), ("cars", 2), (None, 1)
    store.note_refused_post(
        *(msgspec.structs.replace(rejected(0, project=name), events=count) for name, count in posts)
    )
    assert [store.rejected_total(name) for name in ("pets", "cars", None)] == [50, 2, 53]
