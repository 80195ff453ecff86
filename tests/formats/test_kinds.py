import json

import pytest

from streamer import Label, Policy
from streamer.formats.files import open_answers
from streamer.formats.reading import BadFile
from tests.formats.reading import read

TAGS, SPANS, BOXES, PAIR = (Policy(scale=scale) for scale in ("tags", "spans", "boxes", "pair"))


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def answers(found):
    return [json.loads(x.label) if x.label[0] == "[" else x.label.split("|") for x in found.labels]


def test_a_worker_s_kind_and_group_come_from_columns_and_keys():
    table = read(
        "item,worker,label,Worker kind,worker_group\ni,m,a,Model,big\ni,w,a,,\ni,x,a,cat,\n"
    )
    assert table.events == [
        Label("i", "m", "a", worker_kind="model", worker_group="big"),
        Label("i", "w", "a"),
    ]
    assert table.bad == [(4, "worker_kind must be person or model, not 'cat'")]
    record = {"item": "i", "worker": "m", "label": "a", "annotator_kind": "model"}
    assert read(lines(record | {"worker_group": "big"})).events == table.events[:1]


@pytest.mark.parametrize(
    "cell",
    ["b|a", "b; a", "a#b", '"b, a"', '"a\nb"', '"[""b"", ""a""]"', "\"['b', 'a']\"", "['b' 'a']"],
)
def test_tags_in_a_cell_are_read_however_they_are_joined(cell):
    found = read(f"item,worker,label\ni,w,{cell}\ni,v,a\ni,u,[]\n", policy=TAGS)
    assert answers(found) == [["a", "b"], ["a"], []]


def test_a_comma_that_may_belong_to_a_tag_needs_the_flag():
    text = 'item,worker,label\ni,w,"chairs, wooden"\ni,v,sofa\n'
    with pytest.raises(BadFile, match="--split"):
        read(text, policy=TAGS)
    assert answers(read(text, policy=TAGS, split="")) == [["chairs, wooden"], ["sofa"]]


def test_a_row_for_each_tag_makes_one_label_in_tables_json_and_gold():
    rows = [("i", "w", "b"), ("i", "v", "a"), ("i", "w", "a")]
    table = "item,worker,tag\n" + "".join(",".join(row) + "\n" for row in rows)
    records = lines(*(dict(zip(("item", "worker", "tag"), row, strict=True)) for row in rows))
    for text in (table, records):
        assert read(text, policy=TAGS).votes == [("i", "v", '["a"]'), ("i", "w", '["a","b"]')]
    assert read("item,truth\ni,b\ni,a\n", open_answers, policy=TAGS).gold == [
        ("i", "", '["a","b"]')
    ]


def test_a_row_that_marks_nothing_leaves_the_other_rows_to_add_up():
    rows = "item,worker,label\ni,w,a\ni,w,b\nj,w,[]\nk,w,a\nk,w,[]\n"
    assert answers(read(rows, policy=TAGS)) == [["a", "b"], [], []]


def test_a_row_for_each_tag_among_lists_is_warned_of():
    assert "replaces" in read("item,worker,label\nj,w,a|b\ni,w,a\ni,w,b\n", policy=TAGS).warnings


def test_where_rows_hold_lists_a_later_row_is_a_revision():
    assert answers(read("item,worker,label\ni,w,a|b\ni,w,c\n", policy=TAGS)) == [["a", "b"], ["c"]]


def test_spans_are_read_from_json_a_cell_or_columns():
    spans = [{"start": 0, "end": 5, "label": "PER"}, {"start": 7, "end": 9, "label": "LOC"}]
    for text in (
        lines({"item": "i", "worker": "w", "label": spans}),
        f'item,worker,spans\ni,w,"{spans}"\n',
        "item,worker,start,end,label\ni,w,0,5,PER\ni,w,7,9,LOC\n",
    ):
        assert answers(read(text, policy=SPANS)) == [spans]


def test_boxes_may_be_given_by_their_corners():
    text = "image,worker,width,height,xmin,ymin,xmax,ymax\ni,w,640,480,1,2,31,42\ni,v,640,480,,,,\n"
    assert answers(read(text, policy=BOXES)) == [[{"x": 1, "y": 2, "width": 30, "height": 40}], []]


def test_a_list_of_numbers_is_never_made_a_set_of_classes():
    assert read(lines({"item": "i", "worker": "w", "label": [0, 0, 50, 50]})).votes == [
        ("i", "w", "[0,0,50,50]")
    ]


def test_a_pair_s_winner_is_a_member_a_side_or_a_tie():
    winners = ["y", "left", "model_b", "Tie", "z"]
    table = "judge,model_a,model_b,winner\n" + "".join(f"w,y,x,{one}\n" for one in winners)
    records = lines(*({"judge": "w", "model_a": "y", "model_b": "x", "winner": w} for w in winners))
    for text in (table, records):
        found = read(text, policy=PAIR)
        assert [x.label for x in found.labels] == ["y", "y", "x", "tie"]
        assert {(x.item, x.left, x.right) for x in found.labels} == {("x vs y", "y", "x")}
        assert "the winner must be" in found.bad[0][1]


def test_a_table_of_pairs_on_another_scale_names_the_flag():
    assert "--scale pair" in read("item,worker,left,right,label\ni,w,x,y,x\n").warnings
    sent = read("item,worker,left,right,label\ni,w,x,y,x\n", is_for_service=True)
    assert sent.events == [Label("i", "w", "x", left="x", right="y")]
