"""Reading and applying a table by column gives what its rows give one at a time."""

import random
import subprocess
import sys

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from streamer import Label, Project, Refresh
from streamer.core.api.columns import Labels
from streamer.formats import table
from streamer.formats.csv_out import csv_chunks
from streamer.formats.files import open_labels

CELLS = ["a", "b", " a", "é", "", "7", "1700000000.5", "x" * 9, "x" * 8 + "y", "z" * 200, "item"]
CELLS += ['"a"', '""', '"a,b"', '"a""b"', 'a"b', '"', '"a\nb"', "a\rb", "\0", "worker", "NaN"]
cell = st.sampled_from(CELLS[:7]) | st.sampled_from(CELLS)
row = st.lists(cell, min_size=5, max_size=5) | st.lists(cell, max_size=6)
quick = settings(max_examples=300, deadline=None, derandomize=True, phases=[Phase.generate])


@quick
@given(
    st.lists(row, max_size=6),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 60),
    st.sampled_from([0, 0, 10**6]),
)
def test_blocks_give_what_rows_do(tmp_path_factory, rows, end, size, arrow_bytes):
    path = tmp_path_factory.getbasetemp() / "columns.csv"
    lines = ["item,worker,label,view,seconds", *["i,w,a,v,1"] * 9, *map(",".join, rows)]
    path.write_bytes((end.join(lines) + end).encode())
    with pytest.MonkeyPatch.context() as patch, open_labels(path) as file:
        patch.setattr(table, "_FIRST_CHARS", size)
        patch.setattr(table, "_ARROW_BYTES", arrow_bytes)
        by_block = [(place, repr(event)) for place, event in file.rows()]
        assert by_block == [(place, repr(event)) for place, event in file.reader.rows()]


def test_the_engine_takes_columns_as_it_takes_their_labels(tmp_path):
    rng, lines = random.Random(3), ["item,worker,label,time,seconds"]
    for n in range(3_000):
        item, worker = rng.randrange(n // 5 + 3), rng.randrange(n // 100 + 5)
        label = rng.choices(["ab"[item % 2], "b", "", "c"], [80, 15, 1, n // 1_000])[0]
        lines.append(f"i{item},w{worker},{label},{1_700_000_000 + n},{rng.choice(['', 3, 9.5])}")
    (tmp_path / "labels.csv").write_text("\n".join(lines) + "\n")
    by_column, by_label, outputs, expected = Project(), Project(), [], []
    with open_labels(tmp_path / "labels.csv") as file:
        for _, labels in file.blocks():
            assert isinstance(labels, Labels)
            assert {type(label) for label in labels} == {Label}
            outputs += by_column.apply_many(labels).outputs
            expected += [output for label in labels for output in by_label.apply(label)]
    assert outputs + by_column.apply(Refresh()) == expected + by_label.apply(Refresh())
    assert list(by_column.votes()) == list(by_label.votes())


@pytest.mark.parametrize(
    "text", ["null", "a,null", "],[", "[", "]", 'a"', "a\\", "true", "é\n", "{"]
)
def test_text_that_json_would_spell_otherwise_is_written_as_it_is(text):
    written = "".join(csv_chunks(["a", "b", "c"], [(text, None, 1.5), (None, text, 2)]))
    cell = '"' + text.replace('"', '""') + '"' if set(text) & set(',"\n') else text
    assert written == f"a,b,c\r\n{cell},,1.5\r\n,{cell},2\r\n"


def test_a_small_table_is_read_without_the_libraries_for_large_or_other_files(tmp_path):
    (path := tmp_path / "labels.csv").write_text("item,worker,label\ni,w,a\n")
    code = f"""
import sys
from streamer.formats.files import open_labels
with open_labels({str(path)!r}) as file:
    print(len(list(file.rows())), *{{"pyarrow", "pandas", "openpyxl", "ijson"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1"]
