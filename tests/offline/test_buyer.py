"""Buying a file's labels as a live job would."""

import pytest

from streamer import Erase, Label, Override, Project, Retract
from streamer.core.api.events import Reject
from streamer.offline.buyer import Buyer, LabelCounts

POLICY = {"stopping": {"confidence": 0.6}}


def buyer_with_a_finished_item():
    """Two votes settle the item, and those of c, d and e are passed over."""
    project, counts = Project(policy=POLICY), LabelCounts()
    buyer = Buyer(project, counts, lambda outputs: None)
    for worker in "abcde":
        buyer.take(Label(item="i", worker=worker, label="cat"))
    assert (counts.labels_used, counts.dropped_not_needed) == (2, 3)
    return buyer, project, counts


def ban(worker):
    return Override(worker=worker, action="ban", by="ops", reason="spam")


def test_an_item_that_reopens_buys_what_it_needs_and_no_more():
    buyer, project, counts = buyer_with_a_finished_item()
    buyer.take(ban("a"))
    buyer.finish()
    assert project.item("i").status == "settled"
    assert buyer.bought == {("i", worker) for worker in "abc"}
    assert (counts.labels_read, counts.labels_used, counts.saved) == (5, 3, 2)


@pytest.mark.parametrize(
    "event",
    [
        ban("c"),
        Erase(worker="c"),
        Retract(item="i", worker="c"),
        Retract(item="i", worker="c", view=""),
        Label(item="i", worker="c", label=None),
    ],
)
def test_a_label_that_no_longer_stands_is_not_bought_later(event):
    buyer, _, _ = buyer_with_a_finished_item()
    buyer.take(event)
    buyer.take(ban("a"))
    assert buyer.bought == {("i", worker) for worker in "abd"}


def test_a_worker_may_change_an_answer_that_was_bought():
    buyer, _, counts = buyer_with_a_finished_item()
    buyer.take(Label(item="i", worker="a", label="dog"))
    assert counts.labels_used > 3  # the change, and what the doubt then bought


def test_the_rejection_of_a_label_that_was_passed_over_waits_until_it_is_bought():
    buyer, project, counts = buyer_with_a_finished_item()
    buyer.take(Reject(item="i", worker="c", by="ann"))
    assert list(project.rejections()) == []
    buyer.take(ban("a"))
    assert {vote.worker for vote in project.votes() if vote.counted} == {"b", "d"}
    assert (counts.labels_read, counts.labels_used, counts.saved) == (5, 4, 1)


def test_the_rejection_of_a_banned_workers_label_is_no_bad_event():
    buyer, project, _ = buyer_with_a_finished_item()
    buyer.take(ban("x"))
    buyer.take(Label(item="j", worker="x", label="dog"))
    buyer.take(Reject(item="j", worker="x", by="ann"))
    assert project.item("j") is None


def test_both_orders_of_a_pair_are_bought_together():
    project, counts = Project(policy=POLICY | {"scale": "pair"}), LabelCounts()
    buyer = Buyer(project, counts, lambda outputs: None)
    for worker in "abcdef":
        for left, right in ("xy", "yx"):
            buyer.take(Label(item="i", worker=worker, label="x", left=left, right=right))
    assert ("i", "f") not in buyer.bought
    for worker in "abcde":
        buyer.take(ban(worker))
    assert (counts.labels_used, counts.repeats, counts.saved) == (12, 0, 0)
