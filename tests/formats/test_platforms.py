import csv
import io
import json

import pytest

from streamer.core.api.events import DeclareView, Item
from streamer.formats.reading import BadFile
from tests.formats.reading import read
from tests.formats.test_containers import zipped
from tests.formats.test_kinds import PAIR, lines

SPAN = '[{"start":0,"end":3,"label":"PER"}]'
BOX = '[{"x":1,"y":2,"width":30,"height":40,"label":"cat"}]'


def table(*rows):
    text = io.StringIO()
    cells = ([json.dumps(c) if isinstance(c, list | dict) else c for c in row] for row in rows)
    csv.writer(text).writerows(cells)
    return text.getvalue()


def scales(found):
    return {e.view: e.scale for e in found.events if isinstance(e, DeclareView)}


def by_view(found):
    return [(label.view, label.label) for label in found.labels]


def prodigy(**fields):
    usual = {"text": "Tom", "_input_hash": 1, "_task_hash": 9, "_annotator_id": "ana"}
    return usual | {"answer": "accept"} | fields


def choice(*accept, **fields):
    options = [{"id": "cat"}, {"id": "dog"}]
    return prodigy(_view_id="choice", options=options, accept=list(accept)) | fields


def test_prodigy_s_choice_is_the_label_and_its_answer_only_makes_skips():
    shuffled = {"options": [{"id": "dog"}, {"id": "cat"}], "_task_hash": 8, "_annotator_id": "bo"}
    records = choice("cat"), choice("dog", **shuffled), choice("cat", answer="ignore")
    found = read(lines(*records, choice("cat", answer="reject")))
    assert found.votes == [("1", "ana", "cat"), ("1", "bo", "dog"), *[("1", "ana", None)] * 2]
    assert found.events[0] == Item("1", ("",), text="Tom")


def test_prodigy_s_yes_or_no_tasks_on_one_text_stay_apart():
    records = prodigy(label="CAT"), prodigy(label="DOG", _task_hash=8, answer="reject")
    assert read(lines(*records)).votes == [("9", "ana", "accept"), ("8", "ana", "reject")]


def test_prodigy_s_tags_spans_and_boxes_have_their_scales():
    span = {"start": 0, "end": 3, "token_start": 0, "token_end": 0, "label": "PER"}
    corners = {"label": "cat", "points": [[1, 2], [1, 42], [31, 42], [31, 2]]}
    found = read(
        lines(
            choice("dog", "cat"),
            prodigy(_view_id="ner_manual", spans=[span]),
            prodigy(_view_id="ner_manual"),
            prodigy(_view_id="image_manual", spans=[corners]),
        )
    )
    assert scales(found) == {"choice": "tags", "spans": "spans", "boxes": "boxes"}
    assert [x.label for x in found.labels[:3]] == ["cat|dog", SPAN, "[]"]
    assert json.loads(found.labels[3].label)[0].items() >= json.loads(BOX)[0].items()


def test_prodigy_s_other_interfaces_never_read_as_accept():
    text = lines(prodigy(_view_id="text_input", user_input="tabby"))
    assert "--label" in read(text).bad[0][1]
    assert read(text, label=("user_input",)).votes == [("9", "ana", "tabby")]


def zooniverse(*rows):
    header = "user_name,user_id,workflow_id,gold_standard,metadata,annotations,subject_ids"
    times = {"started_at": "2024-03-14T09:00:00Z", "finished_at": "2024-03-14T09:00:07Z"}
    return table(
        header.split(","), *([w, "", flow, gold, times, t, 5] for w, flow, gold, t in rows)
    )


def test_zooniverse_keeps_workflows_apart_and_takes_its_gold():
    yes, no = ([{"task": "T0", "value": value}] for value in ("Yes", "No"))
    found = read(zooniverse(("ana", 7, "", yes), ("guest", 8, "", no), ("bo", 7, "true", no)))
    assert by_view(found) == [("7:T0", "Yes"), ("8:T0", "No")]
    assert (found.gold, found.labels[0].seconds) == ([("5", "7:T0", "No")], 7)
    assert by_view(read(zooniverse(("ana", 7, "", yes)))) == [("T0", "Yes")]


def test_zooniverse_s_surveys_combinations_and_drawings_are_unpacked():
    survey = [{"choice": name, "answers": {"HOWMANY": "1"}, "filters": {}} for name in "BA"]
    marks = [{"x": 1, "y": 2, "width": 30, "height": 40, "tool_label": "cat"}, {"x": 1, "y": 1}]
    tasks = [
        {"task": "T0", "value": survey},
        {"task": "T1", "value": [{"task": "T2", "value": ["Snow"]}, {"task": "T3", "value": None}]},
        {"task": "T4", "value": marks},
    ]
    found = read(zooniverse(("ana", 7, "", tasks), ("bo", 7, "", "[{oops")))
    assert by_view(found) == [("T0", "A|B"), ("T2", "Snow"), ("T4", BOX)]
    assert scales(found) == {"T0": "tags", "T2": "tags", "T4": "boxes"}
    assert "2 answers to a survey's further questions" in found.how
    assert [line for line, _ in found.bad] == [3]


def test_doccano_s_archive_has_a_file_for_each_user():
    def example(number, label):
        return {"id": number, "text": "Tom", "label": label, "Comments": []}

    files = {
        "ana.jsonl": lines(example(1, ["a"]), example(2, [])),
        "bo.jsonl": lines(example(2, ["b"])),
    }
    found = read(zipped(files))
    assert (found.votes, scales(found)) == ([("1", "ana", "a"), ("2", "bo", "b")], {})
    spans = read(lines(example(1, [[0, 3, "PER"]])))
    assert (by_view(spans), scales(spans)) == ([("", SPAN)], {"": "spans"})
    tables = {"ana.csv": "id,text,label\n1,Tom,b#a\n", "bo.csv": "id,text,label\n1,Tom,a\n2,Al,\n"}
    found = read(zipped(tables))
    assert (found.votes, scales(found)) == ([("1", "ana", "a|b"), ("1", "bo", "a")], {"": "tags"})


def test_doccano_s_older_export_names_its_users():
    marks = [{"label": 7, "user": 1}, {"label": 6, "user": 2}, {"label": 6, "user": 1}]
    found = read(lines({"id": 0, "text": "Tom", "annotations": marks}))
    assert found.votes == [("0", "1", "6|7"), ("0", "2", "6")]


ARGILLA = {
    "flat": {
        "pet.responses": ["cat", "dog"],
        "pet.responses.users": ["ana", "bo"],
        "pet.responses.status": ["submitted", "draft"],
        "pet.suggestion": "dog",
    },
    "nested": {"fields": {}, "responses": {"pet": [{"value": "cat", "user_id": "ana"}]}},
    "first version": {
        "pet": [
            {"user_id": "ana", "value": "cat", "status": "submitted"},
            {"user_id": "bo", "value": "dog", "status": "discarded"},
        ]
    },
    "by user": {
        "fields": {},
        "responses": [{"user_id": "ana", "values": {"pet": {"value": "cat"}}}],
    },
}


@pytest.mark.parametrize("shape", ARGILLA)
def test_argilla_gives_only_submitted_responses(shape):
    found = read(json.dumps([{"id": "r", **ARGILLA[shape]}]))
    assert (found.votes, by_view(found)) == ([("r", "ana", "cat")], [("pet", "cat")])


FORMS = [
    ({"label": "cat"}, "cat", None),
    ({"cat": True, "dog": False}, "cat", None),
    ({"on": False}, "false", None),
    ("cat", "cat", None),
    ({"labels": ["dog", "cat"]}, "cat|dog", "tags"),
    ({"entities": [{"startOffset": 0, "endOffset": 3, "label": "PER"}]}, SPAN, "spans"),
    (
        {"boundingBoxes": [{"left": 1, "top": 2, "width": 30, "height": 40, "label": "cat"}]},
        BOX,
        "boxes",
    ),
]


@pytest.mark.parametrize(("value", "label", "scale"), FORMS)
def test_a_crowd_form_is_unpacked_from_mturk_and_from_sagemaker(value, label, scale):
    batch = table(["HITId", "WorkerId", "Answer.taskAnswers"], ["h", "w", [{"pet": value}]])
    response = {"answers": [{"workerId": "w", "answerContent": {"pet": value}}]}
    for text in (batch, json.dumps(response), json.dumps(response, indent=2)):
        found = read(text)
        assert (by_view(found), scales(found).get("pet")) == ([("pet", label)], scale)


def test_label_narrows_a_crowd_form_to_some_fields():
    batch = table(["HITId", "WorkerId", "Answer.taskAnswers"], ["h", "w", [{"a": "1", "b": "2"}]])
    assert by_view(read(batch, label=("b",))) == [("b", "2")]
    with pytest.raises(BadFile, match=r"no question 'c'.*found: a, b"):
        read(batch, label=("c",))


def test_sagemaker_s_folders_name_the_items():
    answer = {"workerId": "w", "timeSpentInSeconds": 9, "answerContent": {"pet": {"label": "cat"}}}
    folder = "job/annotations/worker-response/iteration-1"
    files = {f"{folder}/{n}/2024-03-14_09:00:00.json": lines({"answers": [answer]}) for n in (0, 1)}
    found = read(zipped(files | {"job/annotations/consolidated/0.json": "[{}]"}))
    assert [(x.item, x.seconds) for x in found.labels] == [("0", 9), ("1", 9)]


def qualtrics(ids, *rows, header_rows=3):
    own = {"Status": "status", "ResponseId": "_recordId", "EndDate": "endDate"} | ids
    words = ["Response Type", "Response ID", "End Date", *(f"{name}?" for name in ids)]
    header = [list(own), words, [{"ImportId": name} for name in own.values()]]
    answers = (
        [status, f"R_{n}", "2024-03-14 09:00", *row] for n, (status, *row) in enumerate(rows)
    )
    return table(*header[:header_rows], *answers)


@pytest.mark.parametrize("header_rows", [1, 2, 3])
def test_qualtrics_has_a_row_for_each_worker_below_its_header_rows(header_rows):
    ids = {"Q1": "QID1", "Q2": "QID2", "Q2_3_TEXT": "QID2_3_TEXT", "Q1_DO": "QID1_DO", "arm": "arm"}
    rows = [(status, "cat", "dog", "hm", "1|2", "cat") for status in ("IP Address", "Spam")]
    found = read(qualtrics(ids, *rows, header_rows=header_rows))
    assert (found.votes, found.bad) == ([("Q1", "R_0", "cat"), ("Q2", "R_0", "dog")], [])


def test_qualtrics_s_loops_are_items_and_their_questions_views():
    ids = {f"{n}_{name}": f"{n}_QID{q}" for n in (1, 2) for q, name in enumerate(("pet", "size"))}
    found = read(qualtrics({"consent": "QID9"} | ids, (0, "Yes", "cat", "big", "dog", "")))
    assert [(x.item, x.view) for x in found.labels] == [("1", "pet"), ("1", "size"), ("2", "pet")]
    assert "not taken as items: 'consent'" in found.warnings


def test_appen_shares_a_page_s_time_among_its_units():
    row = "{},w,3/14/2024 09:01:00,3/14/2024 09:00:00,a\n"
    text = "_unit_id,_worker_id,_created_at,_started_at,kind\n" + "".join(map(row.format, "123"))
    assert [x.seconds for x in read(text, label=("kind",)).labels] == [20, 20, 20]


def test_appen_s_request_for_the_answer_column_shows_them_all():
    header = "_unit_id,_worker_id," + "".join(f"e_{n}," for n in range(40)) + "keywords\n"
    with pytest.raises(BadFile, match=r"keywords\)"):
        read(header + "1,w\n")


def test_argilla_s_flattened_records_may_be_saved_as_a_table():
    text = "id,text,pet.responses,pet.responses.users,pet.responses.status\n"
    text += """r1,Hi,"['cat', 'dog']","['u', 'v']","['submitted', 'draft']"\n"""
    text += "r2,Ho,['dog' 'dog'],['u' 'v'],\nr3,Ha,[],[],[]\n"
    assert read(text).votes == [("r1", "u", "cat"), ("r2", "u", "dog"), ("r2", "v", "dog")]


def test_sagemaker_gives_the_size_of_the_image_that_boxes_are_on():
    box = {"left": 1, "top": 2, "width": 3, "height": 4}
    field = {"boundingBoxes": [box], "inputImageProperties": {"width": 90, "height": 60}}
    found = read(json.dumps({"answers": [{"workerId": "a", "answerContent": {"box": field}}]}))
    assert [(e.width, e.height) for e in found.events if hasattr(e, "percent")] == [(90, 60)]


def batch(items=8, **answers):
    """Three of four workers on each item. `pet` is a real question."""
    answers["pet"] = lambda item, worker: ["cat", "dog"][(item + (worker == item)) % 2]
    votes = [(i, w) for i in range(items) for w in range(4) if w != (i + 1) % 4]
    rows = ([f"h{i}", f"w{w}", *(answer(i, w) for answer in answers.values())] for i, w in votes)
    return table(["HITId", "WorkerId", *(f"Answer.{name}" for name in answers)], *rows)


@pytest.mark.parametrize(
    ("name", "answer", "cause"),
    [
        ("Feedback", lambda i, w: "Thanks" if i == w else "{}", "a comment box"),
        ("why", lambda i, w: f"I thought {i} and {w}", "free text"),
        ("trace", lambda i, w: str(i % 2) * 2_000, "a log"),
        ("ms", lambda i, w: 1_000 + 7 * i + w, "a log of numbers"),
        ("echo", lambda i, w: f"clip{i}", "the same in all answers on an item"),
        ("age", lambda i, w: 20 + w, "the same in all of a worker's answers"),
    ],
)
def test_a_field_that_does_not_behave_like_a_question_is_left_out_and_listed(name, answer, cause):
    text = batch(**{name: answer})
    found = read(text)
    assert ({x.view for x in found.labels}, len(found.labels), found.bad) == ({"pet"}, 24, [])
    assert f"answers in {name}, which" in found.how and f"{cause}; to read it" in found.how
    assert {x.view for x in read(text, label=(name, "pet")).labels} == {name, "pet"}


def test_a_second_question_stays_though_it_is_easy_or_is_about_a_comment():
    found = read(batch(clear=lambda i, w: i % 2, comment_is_rude=lambda i, w: "yn"[i * w % 3 == 1]))
    assert {x.view for x in found.labels} == {"pet", "clear", "comment_is_rude"}


def test_mturk_s_image_size_is_no_answer():
    box = {"left": 1, "top": 2, "width": 30, "height": 40, "label": "cat"}
    names = ["boundingBoxes", "inputImageProperties.height", "inputImageProperties.width"]
    found = read(
        table(["HITId", "WorkerId", *(f"Answer.r.{n}" for n in names)], ["h", "w", [box], 60, 90])
    )
    assert by_view(found) == [("r.boundingBoxes", BOX)]
    assert [(e.width, e.height) for e in found.events if isinstance(e, Item)] == [(90, 60)]


def test_toloka_s_rectangles_are_boxes_and_its_polygons_are_counted():
    box = {"shape": "rectangle", "left": 1, "top": 2, "width": 30, "height": 40, "label": "cat"}
    marks = [box, {"shape": "polygon", "points": []}]
    escaped = json.dumps(marks)[1:-1].replace(",", "\\,")
    found = read(
        table(
            ["INPUT:a", "OUTPUT:r", "ASSIGNMENT:worker_id"], ["i", marks, "w"], ["i", escaped, "v"]
        )
    )
    assert (by_view(found), scales(found)) == ([("r", BOX)] * 2, {"r": "boxes"})
    assert "2 marks in r that are not boxes" in found.how


def test_a_table_export_s_pairs_are_among_its_inputs_and_its_gold_is_a_side():
    header = ["INPUT:p", "INPUT:q", "OUTPUT:best", "GOLDEN:best", "ASSIGNMENT:worker_id"]
    text = table(header, ["elm", "oak", "LEFT", "RIGHT", "w"])
    found = read(text, policy=PAIR, left="INPUT:p", right="q")
    assert (found.votes, found.gold) == (
        [("elm | oak", "w", "elm")],
        [("elm | oak", "best", "oak")],
    )


def test_zooniverse_s_dropdown_is_read_and_a_file_of_only_freehand_marks_is_refused():
    def drawn(value):
        return ("ana", 7, "", [{"task": "T0", "value": value}])

    assert by_view(read(zooniverse(drawn({"select_label": "S", "label": "UK"})))) == [("T0", "UK")]
    with pytest.raises(BadFile, match="1 marks that are not upright rectangles"):
        read(zooniverse(drawn([]), drawn([{"pathX": [1], "pathY": [2]}])))


def test_doccano_counts_utf16_units_and_writes_a_file_for_an_idle_member():
    record = {"id": 1, "text": "\U0001f697 Tom", "user": "x", "Comments": []}
    files = {"al.jsonl": "", "bo.jsonl": lines(record | {"label": [[3, 6, "PER"]]})}
    found = read(zipped(files | {"cy.jsonl": lines(record | {"label": [[3, 6, "PER", "Tom"]]})}))
    assert found.votes == [("1", w, '[{"start":2,"end":5,"label":"PER"}]') for w in ("bo", "cy")]
    assert "1 empty files" in found.how


def test_argilla_s_spans_are_on_the_field_where_they_cover_whole_words():
    fields = {"title": "Yesterday in the town", "body": "Tom ran"}
    responses = {"who": [{"user_id": "ana", "value": json.loads(SPAN)}]}
    found = read(lines({"id": "r", "fields": fields, "responses": responses}))
    assert [e.text for e in found.events if isinstance(e, Item)] == ["Tom ran"]


def test_qualtrics_s_question_that_picks_a_set_of_items_is_no_item():
    ids = {name: f"QID{n}" for n, name in enumerate(["set", "shared", "a", "b", "c", "d"])}
    rows = [(0, 1, 1 + n % 2, 1, 2, "", "") for n in range(4)]
    found = read(qualtrics(ids, *rows, *((0, 2, 1 + n % 2, "", "", 2, 1) for n in range(4))))
    assert {x.item for x in found.labels} == {"shared", *"abcd"}
    assert "not taken as items: 'set'" in found.warnings


def test_argilla_s_choice_between_two_fields_is_a_pair():
    fields = {"prompt": "Greet", "response_a": "Hi", "response_b": "No"}
    text = lines(
        {"id": "r", "fields": fields, "responses": {"best": [{"user_id": "u", "value": "B"}]}}
    )
    item, label = read(text, policy=PAIR, left="response_a", right="response_b").events
    assert (label.label, label.left, item.text, item.right_text) == ("No", "Hi", "Greet", "No")


def test_a_row_that_starts_with_an_empty_box_is_not_json():
    assert read("Answer.note,Answer.pet,HITId,WorkerId\n{},cat,h,w\n").votes == [("h", "w", "cat")]
