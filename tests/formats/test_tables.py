import csv
import io

import pytest

from streamer import Label, Policy
from streamer.formats import table
from streamer.formats.files import open_answers, open_labels
from streamer.formats.reading import BLOCK_ROWS, BadFile
from tests.formats.reading import read, sample

CLEAN = "item,worker,label\ni1,ana,cat\ni1,bo,dog\n"
VOTES = [("i1", "ana", "cat"), ("i1", "bo", "dog")]
TABLES = ["labels.csv", "wide.csv", "toloka.tsv", "mturk.csv", "appen.csv", "label-studio.csv"]
TABLES += ["zooniverse.csv", "qualtrics.csv", "mturk-forms.csv", "wide-workers.csv"]


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


SAVINGS = {
    "semicolons": lambda rows: saved(rows, delimiter=";"),
    "tabs": lambda rows: saved(rows, delimiter="\t"),
    "bars": lambda rows: saved(rows, delimiter="|"),
    "all quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL),
    "CR": lambda rows: saved(rows, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "CR CR LF": lambda rows: saved(rows, lineterminator="\r\r\n"),
    "no last line end": lambda rows: saved(rows).rstrip(),
    "UTF-8 mark": lambda rows: saved(rows).encode("utf-8-sig"),
    "UTF-16 mark": lambda rows: saved(rows, delimiter="\t").encode("utf-16"),
    "UTF-16 big-endian mark": lambda rows: ("\ufeff" + saved(rows)).encode("utf-16-be"),
    "UTF-32 mark": lambda rows: saved(rows).encode("utf-32"),
    "empty rows": lambda rows: saved([r for row in rows for r in ([], row, [""] * len(row))]),
    "title": lambda rows: saved([["Labels, March"], ["Exported by", "ops"], [], *rows]),
    "separator hint": lambda rows: "sep=;\n" + saved(rows, delimiter=";"),
    "underlined header": lambda rows: saved([rows[0], ["---"] * len(rows[0]), *rows[1:]]),
    "empty last column": lambda rows: saved([[*row, ""] for row in rows]),
    "empty first column": lambda rows: saved([["", *row] for row in rows]),
    "header again": lambda rows: saved(rows[:2]) + "\ufeff" + saved([rows[0], *rows[2:]]),
    "spaces after commas": lambda rows: "".join(
        ", ".join(saved([[cell]]).rstrip("\r\n") for cell in row) + "\n" for row in rows
    ),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", TABLES)
def test_a_file_as_people_save_it_reads_as_the_clean_one(name, saving):
    options = {"label": ("kind",)} if name == "appen.csv" else {}
    separator = "\t" if name.endswith(".tsv") else ","
    rows = list(csv.reader(io.StringIO(sample(name)), delimiter=separator))
    clean, other = read(sample(name), **options), read(SAVINGS[saving](rows), **options)
    assert clean.labels
    assert (other.events, other.bad) == (clean.events, [])


def test_every_column_reaches_its_field():
    found = read("project,topic,seconds,time,view,label,worker,item\np,t,0:01:05,60,v,cat,w,007\n")
    assert found.events == [Label("007", "w", "cat", "v", 60, 65, "t", project="p")]


@pytest.mark.parametrize(
    "header",
    [
        "Task,ANNOTATOR,Answer",
        "task_id,Worker ID,response",
        "question,rater,rating",
        "id,user,class",
    ],
)
def test_columns_are_found_in_any_case_and_by_their_synonyms(header):
    assert read(CLEAN.replace("item,worker,label", header)).votes == VOTES


def test_flags_name_other_columns_and_the_reading_is_told():
    text = "pic,who,said,label\ni1,ana,cat,x\ni1,bo,dog,x\n"
    found = read(text, item="PIC", worker="who", label=("said",))
    assert found.votes == VOTES
    assert "label = said; item = pic; worker = who\nnot used: label" in found.how


def test_several_label_columns_are_views():
    found = read("item,worker,size,colour\ni,w,big,red\n", label=("size", "colour"))
    assert [(x.view, x.label) for x in found.labels] == [("size", "big"), ("colour", "red")]


def test_an_empty_flag_leaves_a_column_out():
    assert read("item,worker,label,time\ni,w,cat,soon\n", time="").events == [
        Label("i", "w", "cat")
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,who,answer\n1,a,x\n", r"no worker column \(found: id, who, answer\).*--worker"),
        ("task,worker,label,answer\n1,a,x,y\n", "any of label, answer; choose one with --label"),
        ("item,rater,annotator,label\n1,a,b,x\n", "--worker"),
        ("item,worker,label,label\n1,a,x,y\n", "two columns called 'label'"),
        ("item,who,verdict\n1,a,x\n1,b,x\n", "--worker"),
        ("item,who,verdict\n1,a,x\n2,b,x\n", "--worker.*--wide"),
        ("item,ana,ana\n1,x,x\n2,y,y\n", "two columns called 'ana'"),
        ("i1,w1,cat\ni1,w2,cat\n", "no item column"),
        ("", "is empty"),
        ("\ufeff\n\n", "is empty"),
        ("Dear all\nplease label these\n", "not a table or JSON"),
        ('// labels\n[{"item": "i", "worker": "w", "label": "a"}]', "seems to be JSON"),
        (b"PK\x03\x04\x14\x00", "is damaged"),
        (b"\x1f\x8b\x08\x00", "is damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR,\0", "not text"),
        (CLEAN.encode("utf-16")[:-1], "--encoding"),
    ],
)
def test_a_file_with_no_single_reading_is_refused_with_the_cause(content, message):
    with pytest.raises(BadFile, match=message):
        read(content)


def test_a_missing_file_or_an_empty_folder_is_refused(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(BadFile, match=r"cannot read|has no file"), open_labels(path):
            pass


def test_bad_rows_give_their_line_while_the_rest_is_read():
    found = read(
        'item,worker,label\ni1,ana,"two\nlines"\n\ni2,,cat\ni3,ana\ni4,ana,a,b\n'
        'i5,ana,"open\ni6,ana,cat\ni7,ana,dog\n'
    )
    assert [item for item, _, _ in found.votes] == ["i1", "i6", "i7"]
    assert [line for line, _ in found.bad] == [5, 6, 7, 8]
    causes = ["worker is missing", "has 2", "has 4", "quote is not closed"]
    assert all(cause in reason for cause, (_, reason) in zip(causes, found.bad, strict=True))


def test_doubled_carriage_returns_count_as_one_line():
    assert read("item,worker,label\r\r\ni,w,a\r\r\ni,,a\r\r\n").bad[0][0] == 3


def test_a_stray_byte_spoils_only_its_row_and_the_encoding_can_be_named():
    content = (CLEAN + "i2,bo,café\n").encode("cp1252")
    assert (read(content).votes, read(content).bad[0][0]) == (VOTES, 4)
    assert read(content, encoding="cp1252").votes[2] == ("i2", "bo", "café")
    with pytest.raises(BadFile, match="not a text encoding"):
        read(content, encoding="hex")


@pytest.mark.parametrize("cell", ["", " ", "NaN", "nan", "null", "NULL", "#N/A"])
def test_null_empty_and_nan_answers_are_skips(cell):
    assert read(f"item,worker,label\ni,w,{cell}\n").votes == [("i", "w", None)]


def test_a_spreadsheet_s_errors_are_skips_and_are_counted():
    found = read("item,worker,label\ni,a,#REF!\ni,b,#REF!\ni,c,#1\n")
    assert [x.label for x in found.labels] == [None, None, "#1"]
    assert "#REF! count as skips: 2 of" in found.warnings


def test_a_question_s_own_words_are_no_view():
    rows = "".join(f"i{n},{w},Is it {n}?,yes\n" for n in range(4) for w in "ab")
    assert {x.view for x in read("item,worker,question,label\n" + rows).labels} == {""}


def test_words_that_may_be_answers_are_skips_only_on_request():
    text = "item,worker,label\ni,a,NONE\ni,b,NA\ni,c,null\n"
    assert [x.label for x in read(text).labels] == ["NONE", "NA", None]
    found = read(text, skip=("NA",), policy=Policy(classes=("NONE", "null")))
    assert [x.label for x in found.labels] == ["NONE", None, "null"]


@pytest.mark.parametrize(
    ("cell", "decimal", "number"),
    [
        ("-3.5", None, "-3.5"),
        ("3,5", None, "3.5"),
        ("0,125", None, "0.125"),
        ("1,250.5", None, "1250.5"),
        ("1.250,5", None, "1250.5"),
        ("1 250", None, "1250"),
        ("1,250", "comma", "1.250"),
        ("1,250", "point", "1250"),
        ("1.250", "comma", "1250"),
    ],
)
def test_numbers_are_read_with_either_decimal_mark(cell, decimal, number):
    found = read(
        f"item;worker;label\ni;w;{cell}\n", decimal=decimal, policy=Policy(scale="numeric")
    )
    assert found.votes == [("i", "w", number)]


def amounts(*cells, separator="\t"):
    rows = [["item", "worker", "label", "seconds"], *(["i", "w", cell, cell] for cell in cells)]
    labels = read(saved(rows, delimiter=separator), policy=Policy(scale="numeric")).labels
    assert [float(x.label) for x in labels] == [x.seconds for x in labels]
    return [x.seconds for x in labels]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (("12.000", "3,25"), 12_000),
        (("12.000", "1.250.000"), 12_000),
        (("12.000", "3.25"), 12),
        (("12.000", "7"), 12),
        (("12,000", "0.125"), 12_000),
        (("12,000", "1.250,5"), 12),
    ],
)
def test_one_clear_number_settles_the_decimal_mark_for_the_rows_before_it(cells, first):
    assert amounts(*cells)[0] == first


@pytest.mark.parametrize(
    ("cells", "separator"),
    [(["1,250", "7"], ","), (["1.250"], ";"), (["1.250", "1,5", "1.5"], ",")],
)
def test_numbers_that_fit_either_mark_need_the_flag(cells, separator):
    with pytest.raises(BadFile, match=f"{cells[0]} could be.*--decimal"):
        amounts(*cells, separator=separator)


@pytest.mark.parametrize("cell", ["NA", "n/a", "None", "NaT", "NaN", "-"])
def test_an_unknown_time_does_not_cost_the_label(cell):
    found = read(f"item,worker,label,time,seconds\ni,w,a,{cell},{cell}\n")
    assert found.events == [Label("i", "w", "a")]


def test_a_wide_table_s_sums_and_notes_are_neither_workers_nor_items():
    rows = "total,1,1,1,\na,2,2,2,hard\nb,1,3,2,\nc,3,1,2,\nTotal,7,7,7,\n"
    found = read("word,ana,bo,Mean,Notes\n" + rows, wide=True)
    assert {(item, worker) for item, worker, _ in found.votes} == {
        (item, worker) for item in ("total", "a", "b", "c") for worker in ("ana", "bo")
    }
    assert [line for line, _ in found.bad] == [6]


def test_a_wide_table_has_a_worker_a_column_and_no_label_in_an_empty_cell():
    found = read(sample("wide.csv"))
    assert len(found.votes) == 9
    assert found.votes[3:5] == [("img-2", "ana", "dog"), ("img-2", "chloé", "dog")]


def test_a_wide_table_keeps_its_text_and_its_truth_from_the_model():
    text = "id,text,gold,Rater 1,Rater 2\n1,Fine,pos,pos,neg\n2,Awful,neg,neg,neg\n"
    assert {worker for _, worker, _ in read(text).votes} == {"Rater 1", "Rater 2"}
    assert len(read("item,truth,ana,bo\n1,a,a,a\n2,b,b,a\n").votes) == 4


def test_a_wide_table_whose_columns_are_unlike_needs_the_flag():
    text = "pic,state,ana,bo\np1,blurred,1.5,2.5\np2,fine,3.1,3.3\n"
    with pytest.raises(BadFile, match="--item"):
        read(text)
    assert read(text, wide=True, label=("ana", "bo")).votes[1] == ("p1", "bo", "2.5")


def test_known_answers_are_read_by_the_same_rules():
    found = read("Gold for March\n\nTask;Answer\ni1;cat\ni2;\n;dog\n", open_answers)
    assert (found.gold, found.bad) == ([("i1", "", "cat")], [(6, "item is missing or empty")])
    assert read(sample("truth.csv"), open_answers).gold[2] == ("007", "place", "indoors")
    assert read('{"task": 1, "truth": 2}\n', open_answers).gold == [("1", "", "2")]


def test_a_label_file_is_not_taken_for_the_truth():
    with pytest.raises(BadFile, match="holds labels"):
        read(CLEAN, open_answers)


@pytest.mark.parametrize(
    "odd",
    [
        "",
        "i,,a,,",
        'i,w,"a\nb",,',
        'i,w,"a',
        "item,worker,label,time,seconds",
        "i,w,a,soon,-1",
        ",,,,",
    ],
)
def test_a_large_file_reads_the_same_by_columns_as_row_by_row(odd, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_ARROW_BYTES", 0)
    rows = [f"i{n},w{n % 7},{'ab '[n % 3]},{1.7e9 + n},{n / 8}" for n in range(3 * BLOCK_ROWS)]
    rows[BLOCK_ROWS + 5] = odd or rows[0]
    (path := tmp_path / "labels.csv").write_text(
        "item,worker,label,time,seconds\n" + "\n".join(rows)
    )
    with open_labels(path) as file:
        by_columns, warnings = [(at, str(row)) for at, row in file.rows()], file.warnings()
        assert by_columns == [(at, str(row)) for at, row in file.reader.rows()]
        assert warnings == file.warnings()
    assert len(by_columns) >= len(rows) - 1
