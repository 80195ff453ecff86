import gzip
import io
import zipfile
from datetime import datetime

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from streamer import Label, Policy
from streamer.formats import source
from streamer.formats.files import open_labels
from streamer.formats.reading import BadFile, Options
from tests.formats.reading import read, sample


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def zipped(files):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return saved.getvalue()


def as_parquet(**columns):
    saved = io.BytesIO()
    parquet.write_table(pyarrow.table(columns), saved)
    return saved.getvalue()


def folder_rows(folder, files, **options):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    with open_labels(folder, Options(**options)) as file:
        return [(file.locate(place), event) for place, event in file.rows()]


@pytest.mark.parametrize("name", ["labels.csv", "labels.jsonl", "toloka.tsv"])
def test_a_packed_file_reads_as_the_plain_one(name):
    text = sample(name)
    for packed in (gzip.compress(text.encode()), zipped({name: text, "__MACOSX/._a.csv": "x"})):
        assert read(packed).events == read(text).events


def test_a_file_that_grows_without_measure_is_refused(monkeypatch):
    monkeypatch.setattr(source, "FREE_BYTES", 1_000)
    for packed in (gzip.compress(b"a" * 3_000_000), zipped({"a.csv": "a" * 3_000_000})):
        with pytest.raises(BadFile, match="grows over 500 times"):
            read(packed)


def test_growth_is_bounded_in_total_and_through_every_layer(monkeypatch):
    monkeypatch.setattr(source, "FREE_BYTES", 1_000_000)
    small = gzip.compress(b"item,worker,label\n" + b"i,w,a\n" * 150_000)
    names = pyarrow.DictionaryArray.from_arrays([0] * 5_000, ["x" * 10_000])
    for packed in (
        zipped({f"{n}.csv.gz": small for n in range(40)}),
        as_parquet(item=names, worker=names, label=names),
        as_parquet(label=pyarrow.ListArray.from_arrays([0, 5_000], names)),
        as_parquet(label=pyarrow.nulls(1_000_000, pyarrow.int8())),
    ):
        with pytest.raises(BadFile, match="grows over 500 times"):
            read(packed)


def sheet_with(change):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["item", "worker", "label"], ["i", "ana", "cat"], [None, "bo", "dog"]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    change(book.active)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize("stray", [None, "XFD20000"])
def test_a_merged_cell_holds_for_its_rows_and_a_far_stray_cell_is_one_bad_row(stray):
    found = read(sheet_with(lambda sheet: stray and sheet.__setitem__(stray, "x")))
    assert found.votes == [("i", "ana", "cat"), ("i", "bo", "dog")]
    assert [row for row, _ in found.bad] == [20_000] * bool(stray)


def ods_with(last_row):
    def row(*texts, gap=""):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{gap}{''.join(map(cell.format, texts))}</table:table-row>"

    gap = '<table:table-cell table:number-columns-repeated="25"/>'
    rows = row("item", "worker", "label") + row("i", "ana", "cat")
    rows += f'<table:table-row table:number-rows-repeated="1048573">{gap}</table:table-row>'
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        book.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="Votes">'
            f"{rows}{row(*last_row, gap=gap)}</table:table></office:document-content>",
        )
    return saved.getvalue()


def test_an_ods_sheet_may_end_in_empty_rows_but_a_far_stray_cell_is_named():
    assert read(ods_with([])).votes == [("i", "ana", "cat")]
    with pytest.raises(BadFile, match="'Votes' reaches row 1,048,576 and column 26 with only 7"):
        read(ods_with(["x"]))


def test_a_formula_without_a_result_is_no_skip():
    with pytest.raises(BadFile, match="C3 has no result; open the workbook and save"):
        read(sheet_with(lambda sheet: sheet.__setitem__("C3", "=C2")))
    beside = read(sheet_with(lambda sheet: sheet.__setitem__("D3", "=C2")))
    assert len(beside.votes) == 2 and "D3 has no result" in beside.warnings


def test_parquet_s_narrow_floats_and_fine_times_gain_no_digits():
    time = pyarrow.array([1_700_000_000_123_456_789], pyarrow.timestamp("ns"))
    label = pyarrow.array([0.1], pyarrow.float32())
    found = read(as_parquet(item=["i"], worker=["w"], label=label, time=time))
    assert found.events == [Label("i", "w", "0.1", time=1_700_000_000.123456)]


def test_a_sheet_keeps_its_numbers_dates_and_row_numbers():
    rows = [[], ["March"], ["item", "worker", "label", "time"]]
    rows += [[7, "chloé", "two\nlines", datetime(2024, 3, 14, 9)], [8, None, 1], [9, "bo", 1.0]]
    found = read(workbook(votes=rows))
    assert found.events == [
        Label("7", "chloé", "two\nlines", time=1_710_406_800),
        Label("9", "bo", "1"),
    ]
    assert found.bad == [(5, "worker is missing or empty")]


def test_each_sheet_may_be_a_worker_s_and_others_are_left_out_by_name():
    sheets = {name: [["item", "label"], ["i", "cat"]] for name in ("ana", "bo")}
    votes = [("i", "ana", "cat"), ("i", "bo", "cat")]
    assert read(workbook(**sheets)).votes == votes
    with_notes = workbook(**sheets, notes=[["Please label these"]])
    with pytest.raises(BadFile, match=r"\[notes\].*--sheet"):
        read(with_notes)
    assert read(with_notes, sheet=("ana", "bo")).votes == votes


def test_parquet_is_read_flat_or_with_lists():
    flat = as_parquet(item=[1, 2], worker=["w", "w"], label=[1.0, None])
    assert read(flat).votes == [("1", "w", "1"), ("2", "w", None)]
    nested = as_parquet(item=[1, 2], worker=["w", "w"], label=[["b", "a"], []])
    assert read(nested, policy=Policy(scale="tags")).votes == [("1", "w", "a|b"), ("2", "w", "[]")]
    with pytest.raises(BadFile, match="not a Parquet file"):
        read(flat[:-9])


@pytest.mark.parametrize("names", [("ana.csv", "bo.csv"), ("ana/votes.csv", "bo/votes.csv")])
def test_a_file_s_name_gives_the_worker_and_a_bad_row_names_its_file(tmp_path, names):
    texts = "item,label\ni,cat\n", "item,label\ni,dog\n,dog\n"
    (place, error), *rows = folder_rows(tmp_path, dict(zip(names, texts, strict=True)))
    assert [event for _, event in rows] == [Label("i", "ana", "cat"), Label("i", "bo", "dog")]
    assert (place, str(error)) == (
        (str(tmp_path / names[1]), "line", 3),
        "item is missing or empty",
    )


def test_files_of_different_formats_are_read_in_the_order_of_their_names(tmp_path):
    files = {
        "2.jsonl": '{"item": "i", "worker": "v", "label": "b"}',
        "1.csv": "item,worker,label\ni,w,a\n",
        "notes.md": "Batch one",
    }
    assert [event.worker for _, event in folder_rows(tmp_path, files)] == ["w", "v"]


def test_a_gold_file_among_the_labels_is_not_taken_for_a_worker(tmp_path):
    files = {"gold.csv": "item,label\ni,a\n", "labels.csv": "item,worker,label\ni,w,a\n"}
    with pytest.raises(BadFile, match=r"gold\.csv has no worker column"):
        folder_rows(tmp_path, files)


def test_many_workers_in_an_unknown_column_are_not_taken_for_one(tmp_path):
    files = dict.fromkeys(("a.csv", "b.csv"), "item,who,label\ni,w,a\ni,v,a\n")
    with pytest.raises(BadFile, match="--worker"):
        folder_rows(tmp_path, files)
