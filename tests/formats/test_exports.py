import pytest

from streamer import Gold
from streamer.formats.reading import BadFile
from tests.formats.reading import read, sample


def test_toloka_gives_gold_first_then_labels_in_time_order():
    found = read(sample("toloka.tsv"))
    assert found.gold == [("t1", "animal", "cat")]
    assert found.events[-5:] == found.labels
    assert found.votes == [
        ("t1", "ana", "cat"),
        ("t2", "ana", "dog"),
        ("t1", "bo", "dog"),
        ("t2", "bo", "dog"),
        ("t2", "cy", None),
    ]


def test_toloka_shares_a_page_s_time_among_its_tasks():
    assert [x.seconds for x in read(sample("toloka.tsv")).labels] == [30, 30, 15, 15, None]


def test_toloka_s_inputs_name_the_item_when_there_is_no_task_id():
    long = "x" * 5_000
    found = read(
        "INPUT:a\tINPUT:b\tOUTPUT:c\tASSIGNMENT:worker_id\n"
        f"p\tq\t1\tw\n{long}\t1\t1\tw\n{long}\t2\t1\tw\n{long}\t2\t1\tv\n"
    )
    first, *others = (label.item for label in found.labels)
    assert first == "p | q"
    assert others[0] != others[1] == others[2]


def test_mturk_has_a_view_an_answer_and_follows_the_change_of_clocks():
    moods = [x for x in read(sample("mturk.csv")).labels if x.view == "mood"]
    assert [(x.worker, x.label, x.seconds) for x in moods] == [
        ("bo", "sad", 15),
        ("bo", "sad", 22),
        ("ana", "glad", 40),
    ]
    assert moods[2].time - moods[0].time == 20 * 60


def test_mturk_s_ticked_boxes_are_one_class_in_any_order():
    found = read(sample("mturk.csv"), label=("tags",))
    assert [x.label for x in found.labels] == ["home|work", "home", "home|work"]


def test_a_very_long_cell_is_read():
    text = sample("mturk.csv")
    assert read(text.replace("one line", "x\n" * 1_000_000)).labels == read(text).labels


def test_appen_asks_for_its_answer_column():
    with pytest.raises(BadFile, match=r"--label \(found: sentence, kind"):
        read(sample("appen.csv"))


def test_appen_has_the_month_first_and_choices_on_lines():
    found = read(sample("appen.csv"), label=("kind",))
    assert found.gold == [("901", "kind", "fact")]
    assert found.votes == [("901", "12", "view"), ("901", "11", "fact"), ("902", "11", "fact|view")]
    assert [x.seconds for x in found.labels] == [10, 30, 20]
    assert found.labels[2].time - found.labels[0].time < 86_400


def test_appen_gold_with_several_answers_is_counted_and_not_used():
    found = read(sample("appen.csv").replace(",fact\n", ',"fact\nview"\n'), label=("kind",))
    assert not found.gold
    assert "2 gold cells that list several answers" in found.how


def test_label_studio_s_csv_and_json_give_the_same_events():
    found = read(sample("label-studio.csv"))
    from_json = read(sample("label-studio.json")).events  # only it says what is not ground truth
    assert found.events == [event for event in from_json if not isinstance(event, Gold)]
    assert [(x.view, x.label, x.id) for x in found.labels[-3:]] == [
        ("quality", "5", "ls:3"),
        ("animal", "dog", "ls:4"),
        ("quality", None, "ls:4"),
    ]


def label_studio_csv(**columns):
    rows = [["id", "annotator", "annotation_id", "lead_time", *columns]]
    rows += ([n, 1, n, 2, *(cell(n) for cell in columns.values())] for n in range(20))
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def test_label_studio_s_answers_are_told_from_its_data():
    found = read(label_studio_csv(text=lambda n: f"review {n}", mood=lambda n: "ab"[n % 2]))
    assert {label.view for label in found.labels} == {"mood"}


def test_label_studio_asks_when_data_looks_like_answers():
    text = label_studio_csv(source=lambda n: "xy"[n > 9], mood=lambda n: "ab"[n % 2])
    with pytest.raises(BadFile, match=r"\(source, mood\); name each with --label"):
        read(text)
    assert len(read(text, label=("mood",)).labels) == 20


@pytest.mark.parametrize(
    "other",
    [lambda n: f"class {n}", lambda n: "xy"[n > 9]],
    ids=["many classes", "the few second annotations agree"],
)
def test_label_studio_asks_before_it_drops_a_column_that_may_hold_answers(other):
    text = label_studio_csv(mood=lambda n: "ab"[n % 2], other=other).replace("\n1,1,", "\n0,2,")
    with pytest.raises(BadFile, match=r"\(mood, other\); name each with --label"):
        read(text)


@pytest.mark.parametrize(
    ("cell", "labels", "bad_lines"),
    [
        ('[{""rating"":4}]', ["4"], []),
        ('[{""rating"": null}]', [], []),
        ('[{""rating"": 4', [], [2]),
    ],
)
def test_label_studio_s_json_in_a_cell_never_becomes_a_class(cell, labels, bad_lines):
    found = read(sample("label-studio.csv").replace('[{""rating"": 4}]', cell))
    first = [e.label for e in found.labels if (e.id, e.view) == ("ls:1", "quality")]
    assert (first, [line for line, _ in found.bad]) == (labels, bad_lines)


def test_label_studio_s_json_min_is_refused_by_name():
    row = '{"id": 1, "label": "cat", "annotator": 1, "annotation_id": 4, "lead_time": 2.5}'
    with pytest.raises(BadFile, match=r"JSON-MIN.*export as JSON"):
        read(f"[{row}]")


def test_an_export_larger_than_the_cache_is_sorted_and_ties_keep_their_order():
    rows = (f"{n},{'w' * 200},{1_700_000_000 + n * 7919 % 5_000},a\n" for n in range(15_000))
    labels = read("HITId,WorkerId,SubmitTime,Answer.x\n" + "".join(rows)).labels
    keys = [(label.time, int(label.item)) for label in labels]
    assert len(keys) == 15_000
    assert keys == sorted(keys)
