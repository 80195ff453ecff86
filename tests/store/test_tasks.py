"""One set of laws for the queues and reservations of every store."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from streamer.core.api.events import Item
from streamer.routing.desk import Answer, Claim, Lane, Load, Place, TaskWrite
from streamer.routing.search import Bookmarks, Search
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
    return [Place(name, Lane.FRESH, priority, 0) for name in names]


def claim(store, worker, item, now=NOW):
    return store.desk("p").claim(worker, item, 2, None, now, now + 60)


def found(store, worker, lanes=(Lane.LEANING, Lane.FRESH), bookmarks=None, now=NOW):
    search = Search(store.desk("p"), "p", worker, lanes, 2, now, bookmarks or Bookmarks())
    return (place.item for place in search)


def test_replicas_at_once_reserve_only_the_labels_that_an_item_needs(connect, store, commit):
    commit(TaskWrite(placed=fresh("a")))
    replicas = [store, connect()]
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda n: claim(replicas[n % 2], f"w{n}", "a"), range(24)))
    assert claims.count(Claim.TAKEN) == 2
    assert connect().desk("p").load(NOW) == Load(2, None, True)


def test_a_lapsed_or_released_item_goes_to_others_and_never_back(store, commit):
    commit(TaskWrite(placed=fresh("a")))
    assert [claim(store, w, "a") for w in "uvw"] == [Claim.TAKEN, Claim.TAKEN, Claim.GONE]
    desk = store.desk("p")
    assert [desk.release(w, "a", NOW) for w in "uuw"] == [True, False, False]
    assert [claim(store, w, "a") for w in "uw"] == [Claim.GONE, Claim.TAKEN]
    assert list(found(store, "x")) == []
    assert list(found(store, "x", now=LATER)) == ["a"]
    assert list(found(store, "v", now=LATER)) == []


def test_a_label_is_in_flight_from_being_sent_until_it_is_applied(store, commit):
    commit(TaskWrite(placed=fresh("a")))
    desk = store.desk("p")
    claim(store, "u", "a")
    desk.expect([("a", "u"), ("a", "unasked")], LATER + 1)
    assert not desk.release("u", "a", NOW)
    assert claim(store, "w", "a", LATER) is Claim.GONE
    commit(TaskWrite(answers=[Answer("a", "u", True), Answer("a", "unasked", False)]))
    desk.expect([("a", "u")], LATER + 1)  # sent twice
    assert desk.takers("a", LATER) == (["u"], [])
    assert desk.holding("u", LATER) == {}


def test_reservations_count_against_the_budget(store, commit):
    commit(TaskWrite(left=2, placed=fresh("a", "b", "c")))
    assert [claim(store, "w", item) for item in "abc"] == [Claim.TAKEN, Claim.TAKEN, Claim.SPENT]
    assert claim(store, "w", "c", LATER) is Claim.TAKEN


@pytest.mark.parametrize("had", [0, 15, 16, 17, 500])
def test_a_search_gives_every_free_item_by_priority_wherever_its_bookmark_is(store, commit, had):
    urgent = [Place(f"u:{n:04}", Lane.LEANING, 2.5, 1) for n in range(had + 40)]
    others = [Place("l\0", Lane.LEANING, 0.0, 1), *fresh("f", "名"), *fresh("z", priority=-1.0)]
    own = [Answer(place.item, "w", True) for place in urgent[:had]]
    commit(TaskWrite(placed=urgent + others, answers=own))
    bookmarks = Bookmarks()
    for _ in range(3):
        items = list(dict.fromkeys(found(store, "w", bookmarks=bookmarks)))
        assert sorted(items[:40]) == [place.item for place in urgent[had:]]
        assert (sorted(items[40:-1]), items[-1]) == (["f", "l\0", "名"], "z")
        assert next(found(store, "w", bookmarks=bookmarks)).startswith("u:")


def test_a_workers_own_waiting_items_are_not_read_again_at_every_request(store, commit):
    waiting = [Place(f"{n:05}", Lane.LEANING, 0.0, 1) for n in range(6_000)]
    commit(TaskWrite(placed=waiting, answers=[Answer(p.item, "w", True) for p in waiting[:5_000]]))
    desk, bookmarks, sizes = store.desk("p"), Bookmarks(), []
    look = desk.look
    desk.look = lambda *asked: sizes.append(asked[3]) or look(*asked)
    for _ in range(2):
        sizes.clear()
        assert (
            next(iter(Search(desk, "p", "w", [Lane.LEANING], 2, NOW, bookmarks))) in waiting[5_000:]
        )
    assert sum(sizes) < 100


def test_erasure_and_deletion_leave_no_name(store, commit):
    about = Item("a", text="some words")
    commit(
        TaskWrite(registered=[about], placed=fresh("a", "b"), answers=[Answer("a", "gone", True)])
    )
    claim(store, "gone", "b"), claim(store, "stays", "b")
    assert store.desk("p").about("a") == about
    commit(erased=["gone"])
    assert [store.desk("p").takers(item, NOW) for item in "ab"] == [([], []), ([], ["stays"])]
    commit(head=b"", deleted=True)
    desk = store.desk("p")
    assert (desk.load(NOW), desk.about("a"), desk.holding("stays", NOW)) == (None, None, {})
    assert desk.claim("late", "a", 0, None, NOW, LATER) is Claim.GONE
