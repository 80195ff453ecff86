"""Buying a file's labels as a live job would."""

import pytest

from streamer import Erase, Label, Override, Project, Retract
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
