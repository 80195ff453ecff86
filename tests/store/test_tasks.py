"""One set of laws for the queues and reservations of every store."""

from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from streamer.core.api.events import Item
from streamer.routing.queues import Claim, Entry, Lane, QueueState, Reservation, Response, TaskWrite
from streamer.routing.sampling import sample_entry
from streamer.routing.search import Search, SearchCursors
from streamer.store.base import Commit, ProjectWrite

NOW, LATER = 100.0, 700.0


@pytest.fixture
def commit(store):
    lease = store.take(1)

    def commit(tasks=None, head=b"h", **fields):
        write = ProjectWrite(project="p", head=head, tasks=tasks, **fields)
        lease.commit(Commit(next_offset=lease.next_offset + 1, state=b"", projects=[write]))

    return commit


def fresh(*names, priority=0.0):
    return [Entry(name, Lane.FRESH, priority, 0) for name in names]


def claim(store, worker, item, now=NOW, **how):
    return store.task_queues("p").claim(worker, item, 2, now, now + 60, **how)


def found(store, worker, lanes=(Lane.LEANING, Lane.FRESH), cursors=None, now=NOW):
    search = Search(
        store.task_queues("p"), "p", worker, lanes, 2, now, cursors or SearchCursors(), Random(0)
    )
    return (entry.item for entry in search)


def test_replicas_at_once_reserve_only_the_labels_that_an_item_needs(connect, store, commit):
    commit(TaskWrite(queued=fresh("a")))
    replicas = [store, connect()]
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda n: claim(replicas[n % 2], f"w{n}", "a"), range(24)))
    assert claims.count(Claim.RESERVED) == 2
    assert connect().task_queues("p").state(NOW) == QueueState(2, None, True)


def test_a_lapsed_or_released_item_goes_to_others_and_never_back(store, commit):
    commit(TaskWrite(queued=fresh("a")))
    assert [claim(store, w, "a") for w in "uvw"] == [Claim.RESERVED, Claim.RESERVED, Claim.GONE]
    queues = store.task_queues("p")
    assert [queues.release(w, "a", NOW) for w in "uuw"] == [True, False, False]
    assert [claim(store, w, "a") for w in "uw"] == [Claim.GONE, Claim.RESERVED]
    assert list(found(store, "x")) == []
    assert list(found(store, "x", now=LATER)) == ["a"]
    assert list(found(store, "v", now=LATER)) == []


def test_a_label_is_in_flight_from_being_sent_until_it_is_applied(store, commit):
    commit(TaskWrite(queued=fresh("a")))
    queues = store.task_queues("p")
    claim(store, "u", "a")
    queues.expect([("a", "u"), ("a", "unasked")], LATER + 1)
    assert not queues.release("u", "a", NOW)
    assert claim(store, "w", "a", LATER) is Claim.GONE
    commit(TaskWrite(responses=[Response("a", "u", True), Response("a", "unasked", False)]))
    queues.expect([("a", "u")], LATER + 1)  # sent twice
    assert queues.workers_on("a", LATER) == (["u"], [])
    assert queues.reservations("u", LATER) == []


def test_requests_at_once_for_a_single_task_reserve_one(connect, store, commit):
    commit(TaskWrite(queued=fresh(*"abcdefgh")))
    replicas = [store, connect()]
    with ThreadPoolExecutor(8) as pool:
        asked = zip(replicas * 4, "abcdefgh", strict=True)
        claims = list(pool.map(lambda each: claim(each[0], "w", each[1], more=False), asked))
    assert sorted(claims) == [Claim.RESERVED] + [Claim.BUSY] * 7
    item = "abcdefgh"[claims.index(Claim.RESERVED)]
    queues = store.task_queues("p")
    assert queues.reservations("w", NOW) == [Reservation(item, Lane.FRESH, NOW + 60, False)]
    queues.expect([(item, "w")], LATER)
    commit(TaskWrite(queued=fresh("z"), finished=[item]))
    assert queues.reservations("w", NOW) == [Reservation(item, None, LATER, True)]
    assert claim(store, "w", "z", more=False) is Claim.RESERVED


def test_only_gold_that_is_queued_can_be_reserved(store, commit):
    commit(TaskWrite(queued=[Entry("g", Lane.GOLD, 0.0, 0)]))
    claims = [store.task_queues("p").claim("w", item, 0, NOW, LATER) for item in ("withheld", "g")]
    assert claims == [Claim.GONE, Claim.RESERVED]
    assert not store.task_queues("p").state(NOW).has_open


def test_a_budget_that_buys_nothing_reserves_nothing(store, commit):
    commit(TaskWrite(left=0, queued=fresh("a")))
    assert (claim(store, "w", "a"), store.task_queues("p").state(NOW).left) == (Claim.SPENT, 0)


def test_a_forgotten_response_frees_the_item_for_its_worker(store, commit):
    commit(TaskWrite(queued=fresh("a"), responses=[Response("a", w, True) for w in "uv"]))
    commit(TaskWrite(forgotten=[("a", "u")]))
    assert store.task_queues("p").workers_on("a", NOW) == (["v"], [])
    assert [claim(store, w, "a") for w in "uv"] == [Claim.RESERVED, Claim.GONE]


def test_the_sample_gives_each_systems_items_together_and_shuffled(store, commit):
    items = {system: [f"{system}{n:03}" for n in range(100)] for system in "xy"}
    entries = [sample_entry(item, system) for system in items for item in items[system]]
    commit(TaskWrite(queued=entries, weights={"gone": 1.0}))
    commit(TaskWrite(weights={"x": 1e-9, "y": 1.0}))
    given = list(found(store, "w", [Lane.SAMPLE]))
    assert (sorted(given[:100]), sorted(given[100:])) == (items["y"], items["x"])
    assert 30 < sum(int(item[1:]) for item in given[:30]) / 30 < 70
    assert store.task_queues("p").state(NOW).has_open
    assert store.task_queues("p").weights() == {"x": 1e-9, "y": 1.0}


def test_reservations_count_against_the_budget(store, commit):
    commit(TaskWrite(left=2, queued=fresh("a", "b", "c")))
    assert [claim(store, "w", item) for item in "abc"] == [
        Claim.RESERVED,
        Claim.RESERVED,
        Claim.SPENT,
    ]
    assert claim(store, "w", "c", LATER) is Claim.RESERVED


@pytest.mark.parametrize("had", [0, 15, 16, 17, 500])
def test_a_search_gives_every_free_item_by_priority_wherever_its_bookmark_is(store, commit, had):
    urgent = [Entry(f"u:{n:04}", Lane.LEANING, 2.5, 1) for n in range(had + 40)]
    others = [Entry("l\0", Lane.LEANING, 0.0, 1), *fresh("f", "名"), *fresh("z", priority=-1.0)]
    own = [Response(entry.item, "w", True) for entry in urgent[:had]]
    commit(TaskWrite(queued=urgent + others, responses=own))
    cursors = SearchCursors()
    for _ in range(3):
        items = list(dict.fromkeys(found(store, "w", cursors=cursors)))
        assert sorted(items[:40]) == [entry.item for entry in urgent[had:]]
        assert (sorted(items[40:-1]), items[-1]) == (["f", "l\0", "名"], "z")
        assert next(found(store, "w", cursors=cursors)).startswith("u:")


def test_a_workers_own_waiting_items_are_not_read_again_at_every_request(store, commit):
    waiting = [Entry(f"{n:05}", Lane.LEANING, 0.0, 1) for n in range(6_000)]
    commit(
        TaskWrite(queued=waiting, responses=[Response(p.item, "w", True) for p in waiting[:5_000]])
    )
    queues, cursors, sizes = store.task_queues("p"), SearchCursors(), []
    scan = queues.scan
    queues.scan = lambda *asked: sizes.append(asked[3]) or scan(*asked)
    for _ in range(2):
        sizes.clear()
        assert (
            next(iter(Search(queues, "p", "w", [Lane.LEANING], 2, NOW, cursors, Random(0))))
            in waiting[5_000:]
        )
    assert sum(sizes) < 100


def test_erasure_and_deletion_leave_no_name(store, commit):
    about = Item("a", text="some words")
    commit(
        TaskWrite(
            registered=[about], queued=fresh("a", "b"), responses=[Response("a", "gone", True)]
        )
    )
    claim(store, "gone", "b"), claim(store, "stays", "b")
    assert store.task_queues("p").about("a") == about
    commit(erased=["gone"])
    assert [store.task_queues("p").workers_on(item, NOW) for item in "ab"] == [
        ([], []),
        ([], ["stays"]),
    ]
    commit(head=b"", deleted=True)
    queues = store.task_queues("p")
    assert (queues.state(NOW), queues.about("a"), queues.reservations("stays", NOW)) == (
        None,
        None,
        [],
    )
    assert queues.claim("late", "a", 0, NOW, LATER) is Claim.GONE
