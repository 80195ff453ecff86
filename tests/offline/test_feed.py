import pytest

from streamer import BadEvent, Policy
from streamer.core.api.events import Reject, Ruling
from streamer.core.api.policy import MergePolicy
from streamer.formats.reading import BadFile, Options
from streamer.offline.feed import open_feed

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


def test_replaced_votes_are_counted_and_many_stop_the_run_unless_they_are_revisions(desk):
    twice = "".join(f"i{n},w,{label}\n" for n in range(300) for label in "ab")
    with pytest.raises(BadFile, match=r"300 of 600 labels replace.*--view.*--revisions"):
        warnings(desk, twice)
    assert not warnings(desk, twice, revisions=True)
    assert not warnings(desk, twice.replace(",b", ",a"))
    desk.write(
        "timed.csv", "item,worker,label,time\n" + twice.replace(",a", ",a,1").replace(",b", ",b,2")
    )
    desk.write("once.csv", HEADER + twice.replace(",w,a", ",v,a") + "i0,v,b\ni1,v,\n")
    for name, said in (("timed.csv", "300 of 600 labels"), ("once.csv", "1 of 601 labels")):
        with open_feed(name) as feed:
            list(feed.events())
            assert said in feed.how_read()[-1]
            assert bool(feed.warnings()) == (name == "timed.csv")


def test_distinct_sentences_on_a_nominal_view_name_the_scale_for_text(desk):
    said = "".join(f"i{n // 3},w{n % 3},it was said {n} times\n" for n in range(30))
    assert "--scale text" in warnings(desk, said)
    options = "".join(f"i{n // 3},w{n % 3},I agree with point {n % 5}\n" for n in range(30))
    assert not warnings(desk, options)


def test_a_file_of_rulings_says_which_are_random_and_rejects_labels(desk):
    desk.write("labels.csv", HEADER + "i,w,a\nj,w,a\n")
    desk.write(
        "qa.csv", "item,worker,truth,reject,random,by\ni,,b,,TRUE,kim\nj,w,,yes,,kim\nk,w,,no,,\n"
    )
    records = '{"item": "i", "truth": "b", "random": 1, "by": "kim"}\n'
    desk.write("qa.jsonl", records + '{"type": "reject", "item": "j", "worker": "w", "by": "kim"}')
    for name in ("qa.csv", "qa.jsonl"):
        with open_feed("labels.csv", rulings=name) as feed:
            last = list(feed.events())[-2:]
        assert last == [Ruling("i", "b", by="kim", random=True), Reject("j", "w", by="kim")]
