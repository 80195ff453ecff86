import pytest

from streamer import BadEvent, Label, Policy
from streamer.core.api.policy import MergePolicy
from streamer.formats.reading import Options
from streamer.offline.feed import open_feed
from streamer.offline.votes import Votes

HEADER = "item,worker,label\n"


def warnings(desk, rows, gold=None, **options):
    desk.write("labels.csv", HEADER + rows)
    desk.write("gold.csv", f"item,truth\n{gold}\n")
    with open_feed("labels.csv", Options(**options), gold and "gold.csv") as feed:
        list(feed.events())
        return "\n".join(feed.warnings())


@pytest.mark.parametrize(
    ("rows", "gold", "warning"),
    [
        ("i,w1,a\ni,W1,a\n", None, "the workers 'W1', 'w1' differ only in case"),
        ("i,chlo\u00e9,a\ni,chloe\u0301,a\n", None, "differ only in Unicode form"),
        ("Img,w,a\n", "img,a", "the items 'Img', 'img' differ only in case"),
        ("7.0,w,a\n", "7,a", "the items '7', '7.0' differ only in spelling"),
        ("i,w,dog\n", "i,dog.", "nobody gave the class 'dog.'"),
        ("i,w,a#b\ni,v,b#a\n", None, "add --split '#'"),
        ("i,w,a\ni,w,b\n", None, "only the last counts; if each row is one of several tags"),
    ],
)
def test_what_was_probably_not_meant_gets_a_warning(desk, rows, gold, warning):
    assert warning in warnings(desk, rows, gold)


def test_a_warning_ends_once_its_advice_is_taken(desk):
    merge = MergePolicy(workers={"W1": "w1"}, classes={"Cat": "cat"})
    assert not warnings(desk, "i,w1,cat\nj,W1,Cat\n", "i,cat", policy=Policy(merge=merge))
    assert not warnings(desk, "i,w,a#b\ni,v,b#a\n", split="#")
    assert not warnings(desk, "i,w,a\ni,w,b\n", policy=Policy(scale="tags"))


def test_items_and_gold_come_first_and_rulings_last_in_the_labels_view(desk):
    desk.write("batch.csv", "HITId,WorkerId,Input.text,Answer.pet\ni,w,From the batch,cat\n")
    desk.write("items.csv", "item,text\ni,Our own\n")
    desk.write("known.csv", "item,truth\ni,cat\n")
    with open_feed("batch.csv", gold="known.csv", items="items.csv", rulings="known.csv") as feed:
        events = list(feed.events())
    assert [type(e).__name__ for e in events] == ["Item", "Gold", "Label", "Refresh", "Ruling"]
    assert (events[0].text, events[0].views) == ("Our own", ("pet",))
    assert feed.gold == feed.rulings == {("i", "pet"): "cat"}


def test_bad_and_refused_rows_are_listed_in_order_with_their_files(desk):
    desk.write("a.csv", HEADER + "i,w,a\ni,refused,a\ni,,a\ni,v,a\n")
    desk.write("b.csv", HEADER + "j,w,a\nj,v,a\nj,refused,a\n")
    with open_feed(["a.csv", "b.csv"]) as feed:
        for batch in feed.batches():
            for at, label in enumerate(batch):
                if label.worker == "refused":
                    feed.reject(BadEvent("no"), at)
        rows = [(row.file, row.place) for row in feed.bad_rows]
    assert rows == [("a.csv", 3), ("a.csv", 4), ("b.csv", 4)]


def test_results_are_kept_out_of_a_folder_of_labels(desk):
    desk.write("labels.csv", HEADER + "i,w,a\n")
    assert "would be read as labels" in desk.run("replay . --out out", status=1)


def test_the_baseline_keeps_a_vote_through_a_skip_that_is_no_edit_of_it():
    votes = Votes()
    for worker, skip_id in ("kept", None), ("edited", "x"):
        votes.add(Label("i", worker, "a", id="x"))
        votes.add(Label("i", worker, None, id=skip_id))
    assert votes.by_item == {("i", ""): {"kept": "a"}}
