import csv
import io

import pytest
from msgspec.structs import replace

from streamer.core.api.outputs import Consensus, ItemStatus
from streamer.formats.csv_out import consensus_csv, csv_chunks, for_excel


def written(*rows):
    text = "".join(csv_chunks("xy"[: len(rows[0])], rows))
    return list(csv.reader(io.StringIO(text, newline="")))[1:]


@pytest.mark.parametrize(
    "cell",
    ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "-x", "\xa0\uff1d1", "-1\n=2"],
)
def test_a_formula_stays_text(cell):
    assert written([cell]) == [["'" + cell]]
    assert written(["a", 1], ["b", f'{cell},"'])[1] == ["b", f"'{cell},\""]
    assert written(*[["a"]] * 8_192, [cell])[-1] == ["'" + cell]  # the first cell of a chunk


@pytest.mark.parametrize("cell", ["-2", "-0.5", "+1", "-1e-05", "-", "a=b", 'a,"b"\r\nc', -2.5])
def test_numbers_and_other_text_stay_as_they_are(cell):
    assert written([cell]) == [[str(cell)]]


def test_no_row_is_lost_between_chunks():
    assert written(*([n] for n in range(20_000))) == [[str(n)] for n in range(20_000)]


def test_the_consensus_ends_with_the_runner_up_and_whether_it_was_ruled():
    close = Consensus("p", "a", "", "cat", 0.6000004, 3, ItemStatus.OPEN, 2, runner_up="dog")
    rows = [replace(close, runner_up_confidence=0.3999996), replace(close, ruled=True)]
    header, first, second = "".join(consensus_csv(rows)).splitlines()
    assert header.endswith(",gold,runner_up,runner_up_confidence,ruled,models_only,score")
    assert first == "a,,cat,0.6,3,open,2,,,false,dog,0.4,false,false,"
    assert second.endswith(",dog,,true,false,")


def test_a_file_for_excel_starts_with_the_mark_of_utf_8():
    text = "".join(for_excel(csv_chunks(["name"], [["Zoë"]])))
    assert text.encode() == b"\xef\xbb\xbfname\r\nZo\xc3\xab\r\n"


def test_a_missing_number_is_an_empty_cell_in_any_column():
    rows = [(float("nan"), 1), (2, float("nan"))]
    assert "".join(csv_chunks(["a", "b"], rows)) == "a,b\r\n,1\r\n2,\r\n"


@pytest.mark.parametrize("last", ["x", 'x,"y"', "=1", 7, 2**70, None, float("nan")])
def test_a_long_file_has_the_same_cells_as_a_short_one(last):
    rows = [("a", float("nan"), True, "-x"), ("é", 0.25, None, ""), (last, 1.5, False, None)]
    header, short = "".join(csv_chunks("wxyz", rows)).split("\r\n", 1)
    assert short.startswith("a,,true,'-x\r\né,0.25,,\r\n")
    assert "".join(csv_chunks("wxyz", rows * 3_000)) == f"{header}\r\n{short * 3_000}"
