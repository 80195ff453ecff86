import pytest

from streamer.core.api.events import Item, Ruling
from streamer.formats.files import open_items, open_rulings
from streamer.formats.reading import BadFile
from tests.formats.reading import read, sample


def items(found):
    return [event for event in found.events if isinstance(event, Item)]


def test_items_are_read_from_a_table_or_from_json():
    want = [Item("7", ("a", "b"), "pets", 2.5, "It purrs", "https://example.com/7")]
    table = "ID;Text;URL;Priority;Topic;Views\n7;It purrs;https://example.com/7;2,5;pets;a|b\n"
    record = (
        '{"id": 7, "text": "It purrs", "url": "https://example.com/7", "priority": 2.5, '
        '"topic": "pets", "views": ["a", "b"]}'
    )
    assert read(table, open_items).events == read(record, open_items).events == want


def test_one_column_of_names_is_a_file_of_items():
    assert read("item\na\n\nb\n", open_items).events == [Item("a"), Item("b")]


def test_an_item_s_link_must_be_to_the_web():
    found = read("item,url\na,javascript:x\nb,\n", open_items)
    assert (found.events, [line for line, _ in found.bad]) == ([Item("b")], [2])


def test_rulings_are_shaped_like_gold():
    want = [Ruling("i", "cat", by="ana", reason="whiskers")]
    assert read("item,truth,by,reason\ni,cat,ana,whiskers\nj,,,\n", open_rulings).events == want
    record = '{"item": "i", "truth": "cat", "by": "ana", "reason": "whiskers"}'
    assert read(record, open_rulings).events == want


def test_a_filled_in_review_gives_only_the_rows_that_were_ruled():
    found = read(
        "item,view,label,confidence,reason,ruling,note\n"
        "'=i,v,cat,0.5,disputed,dog,barks\nj,v,cat,0.6,disputed\nk,v,cat,0.9,random audit,cat,ok\n",
        open_rulings,
    )
    assert found.events == [
        Ruling("=i", "dog", "v", reason="barks"),
        Ruling("k", "cat", "v", reason="random audit: ok"),
    ]
    assert not found.bad


def test_labels_are_not_taken_for_rulings():
    for text in ("item,worker,label\ni,w,a\n", '{"item": "i", "worker": "w", "label": "a"}'):
        with pytest.raises(BadFile, match="holds labels"):
            read(text, open_rulings)


def test_an_export_s_inputs_describe_each_item_once():
    found = read(
        "HITId,WorkerId,Reward,Input.photo,Input.text,Answer.pet\n"
        "h,w,$0.05,https://example.com/h.png,It purrs,cat\n"
        "h,v,$0.15,https://example.com/h.png,It purrs,cat\n"
    )
    assert items(found) == [Item("h", ("pet",), text="It purrs", url="https://example.com/h.png")]
    assert found.price == pytest.approx(0.1)
    assert len(items(read(sample("appen.csv"), label=("kind",)))) == 2


def test_a_page_s_reward_is_shared_among_its_tasks():
    header = (
        "INPUT:a\tOUTPUT:b\tASSIGNMENT:worker_id\tASSIGNMENT:assignment_id\tASSIGNMENT:reward\n"
    )
    assert read(header + "p\t1\tw\tA\t0.06\nq\t1\tw\tA\t0.06\n").price == pytest.approx(0.03)


def test_a_plain_table_s_text_describes_its_item():
    found = read("item,worker,label,text\ni,w,cat,It purrs\ni,v,cat,It purrs\n")
    assert found.events[0] == Item("i", ("",), text="It purrs")
    assert len(found.events) == 3


def test_a_priority_s_thousands_are_not_taken_for_decimals():
    found = read('item,priority\na,"1,200"\nb,2.5\nc,n/a\n', open_items)
    assert [item.priority for item in found.events] == [1200, 2.5, 0]
