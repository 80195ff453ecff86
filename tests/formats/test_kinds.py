import json

import pytest
from msgspec.structs import replace

from streamer import Item, Label, Policy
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


@pytest.mark.parametrize(
    ("words", "winner", "strength"),
    [
        ("A much better", "elm", 3),
        ("slightly B", "oak", 1),
        ("B better", "oak", 2),
        ("B is a bit better than A", "oak", 1),
        ("Response 1 is significantly worse", "oak", 3),
        ("oak is somewhat better", "oak", 1),
        ("Strongly prefer left", "elm", 3),
        ("[[B>>A]]", "oak", 3),
        ("rightvote", "oak", None),
        *((tie, "tie", None) for tie in ("both bad", "About the same", "tie (bothbad)", "A=B")),
        *((odd, None, None) for odd in ("A is not better", "A B", "much better", "2", "A same")),
    ],
)
def test_a_preference_in_words_is_a_winner_and_a_strength_or_a_bad_row(words, winner, strength):
    found = read(f"item,worker,left,right,label\ni,w,elm,oak,{words}\n", policy=PAIR)
    assert [(x.label, x.strength) for x in found.labels] == [(winner, strength)] * bool(winner)
    assert bool(found.bad) != bool(winner)


def test_signed_grades_need_the_side_that_positive_ones_prefer():
    text = "worker,left,right,label\n" + "".join(f"w{n},elm,oak,{n}\n" for n in (-3, 0, 1))
    assert "--graded" in read(text, policy=PAIR).bad[0][1]
    for side, winners in (("right", ["elm", "tie", "oak"]), ("left", ["oak", "tie", "elm"])):
        found = read(text, policy=PAIR, graded=side).labels
        assert [(x.label, x.strength) for x in found] == list(
            zip(winners, [3, None, 1], strict=True)
        )


def test_each_pair_and_turn_under_one_question_is_an_item_with_its_texts():
    def chat(model):
        said = [("user", "Hi"), ("assistant", f"{model} 1"), ("user", "More"), ("assistant", "2")]
        return [{"role": role, "content": content} for role, content in said]

    text = lines(
        *(
            {"question_id": 8, "model_a": a, "model_b": b, "winner": "model_a", "turn": turn}
            | {"judge": ["big", "v2"], "conversation_a": chat(a), "conversation_b": chat(b)}
            for a, b in ("yx", "xy", "xz")
            for turn in (1, 2)
        )
    )
    with pytest.raises(BadFile, match="add --scale pair"):
        read(text)
    found = read(text, policy=PAIR)
    assert found.votes[:3] == [
        ("8: x vs y, turn 1", "big/v2", "y"),
        ("8: x vs y, turn 2", "big/v2", "y"),
        ("8: x vs y, turn 1", "big/v2", "x"),
    ]
    assert len({x.item for x in found.labels}) == 4 and {x.topic for x in found.labels} == {"8"}
    first, second, *_ = (event for event in found.events if isinstance(event, Item))
    assert (first.text, first.left, first.left_text, first.right_text) == ("Hi", "y", "y 1", "x 1")
    assert (second.text, second.left_text) == ("Hi\n\nMore", "2")


def test_system_team_guideline_and_strength_reach_their_fields():
    record = {
        "item": "i",
        "worker": "w",
        "label": "x",
        "system": "s",
        "vendor": "t",
        "guideline": 2,
    }
    plain = Label("i", "w", "x", system="s", team="t", guideline="2")
    for fields, policy, label in (
        (record, None, plain),
        (record | {"system": "You are kind. " * 30}, None, replace(plain, system=None)),
        (
            record | {"left": "x", "right": "y", "strength": 3},
            PAIR,
            replace(plain, left="x", right="y", strength=3),
        ),
    ):
        table = ",".join(fields) + "\n" + ",".join(map(str, fields.values())) + "\n"
        assert (
            read(table, policy=policy).events
            == read(lines(fields), policy=policy).events
            == [label]
        )


def test_lists_in_different_orders_need_their_scale():
    text = lines(
        *({"item": 1, "worker": w, "label": list(x)} for w, x in enumerate(["abc", "cab"]))
    )
    with pytest.raises(BadFile, match=r"--scale ranking.*--scale tags"):
        read(text)
    assert answers(read(text, policy=TAGS)) == [["a", "b", "c"]] * 2
    assert answers(read(text, is_for_service=True))[1] == ["c", "a", "b"]


def test_a_column_for_each_tag_is_one_label():
    text = "item,rater,unsure,sun,rain,wind\ni,w,False,1,0,1\ni,v,True,0,0,0\n"
    with pytest.raises(BadFile, match="sun, rain, wind is a tag, add --scale tags"):
        read(text)
    assert answers(read(text, policy=TAGS)) == [["sun", "wind"], []]
    assert answers(read(text, policy=TAGS, label=("sun", "rain"))) == [["sun"], []]
    assert read("item,sun,rain\ni,x,\nj,,x\n", open_answers, policy=TAGS).gold[1][2] == '["rain"]'


@pytest.mark.parametrize(
    "box",
    [
        {"left": 10, "top": 20, "width": 30, "height": 40, "class": "cat"},
        {"x": 40, "y": 60, "w": -30, "h": -40, "type": "cat"},
        {"xmin": 40, "ymin": 20, "xmax": 10, "ymax": 60, "animal": "cat", "shape": "rectangle"},
        {"x_center": 25, "y_center": 40, "width": 40, "height": 30, "angle": 90, "label": "cat"},
    ],
)
def test_a_box_is_upright_and_keeps_its_class_however_it_is_spelled(box):
    found = read(lines({"item": 1, "worker": "w", "label": [box | {"score": 1}]}), policy=BOXES)
    assert answers(found) == [[{"x": 10, "y": 20, "width": 30, "height": 40, "label": "cat"}]]
    assert "1 fields called 'score'" in found.how


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [("to Rome", 3, 7), ("\U0001f697 to Rome", 6, 10), ("to\r\nRome", 3, 7), ("to Rome", 3, 6)],
    ids=["code points", "UTF-16", "CR LF as one", "inclusive end"],
)
def test_offsets_follow_the_words_that_a_span_quotes(text, start, end):
    def marked(quote):
        span = {"start": start, "end": end, "text": quote}
        return read(lines({"item": 1, "worker": "w", "text": text, "label": [span]}), policy=SPANS)

    [[span]] = answers(marked("Rome"))
    assert text[span["start"] : span["end"]] == "Rome" and not marked("Rome").warnings
    assert "not the span's 'Bern'" in marked("Bern").warnings


def test_a_table_of_pairs_on_another_scale_names_the_flag():
    assert "--scale pair" in read("item,worker,left,right,label\ni,w,x,y,x\n").warnings
    sent = read("item,worker,left,right,label\ni,w,x,y,x\n", is_for_service=True)
    assert sent.events == [Label("i", "w", "x", left="x", right="y")]


def test_one_spoilt_cell_costs_only_its_row_among_tags_and_pairs():
    rows = "".join(f"i{n},w,{n % 2},1\n" for n in range(20))
    found = read(f"item,worker,sun,rain\n{rows}j,w,#REF!,0\n", policy=TAGS)
    assert (answers(found)[1], found.bad) == (
        ["rain", "sun"],
        [(22, "sun must be true or false, not '#REF!'")],
    )
    rows = "".join(f"i{n // 4},w{n % 4},elm,oak,left\n" for n in range(12)).replace("elm", "Elm", 1)
    assert {x.item for x in read(f"item,worker,left,right,label\n{rows}", policy=PAIR).labels} == {
        "i0",
        "i1",
        "i2",
    }


def test_a_file_that_sets_its_own_policy_keeps_its_pairs_and_its_lists_order():
    pair = {"item": 1, "worker": "w", "label": "x", "left": "x", "right": "y"}
    order = {"item": 1, "worker": "w", "label": ["y", "x"], "view": "order"}
    found = read(lines({"type": "policy", "policy": {"scale": "pair"}}, pair, order))
    assert [(x.label, x.left) for x in found.labels] == [("x", "x"), ('["y","x"]', None)]
    assert not found.warnings and "not used" not in found.how
