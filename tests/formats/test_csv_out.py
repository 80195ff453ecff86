import csv
import io

import pytest

from streamer.formats.csv_out import csv_chunks


def written(*rows):
    return list(csv.reader(io.StringIO("".join(csv_chunks(["x"], rows)), newline="")))[1:]


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "-x"])
def test_a_formula_stays_text(cell):
    assert written([cell]) == [["'" + cell]]
    assert written(["a", 1], ["b", f'{cell},"'])[1] == ["b", f"'{cell},\""]
    assert written(*[["a"]] * 1_999, [cell])[-1] == ["'" + cell]  # the first cell of a chunk


@pytest.mark.parametrize("cell", ["-2", "-0.5", "+1", "-1e-05", "-", "a=b", 'a,"b"\r\nc', -2.5])
def test_numbers_and_other_text_stay_as_they_are(cell):
    assert written([cell]) == [[str(cell)]]


def test_no_row_is_lost_between_chunks():
    assert written(*([n] for n in range(5_000))) == [[str(n)] for n in range(5_000)]
