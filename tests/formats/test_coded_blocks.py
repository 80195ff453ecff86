"""A long block of coded columns is written as its rows would be."""

import numpy as np
import pytest

from streamer.core.api.columns import Coded, rows_of
from streamer.formats.csv_out import csv_chunks, csv_of_blocks


@pytest.mark.parametrize("odd", ["plain", "=1+1", "a,b", None])
def test_coded_columns_give_the_text_of_their_rows(odd):
    at, header = np.arange(10_000), ["near", "far", "flag", "time", "weight"]
    block = (
        Coded(["unused", "cat", odd], 1 + at % 2),
        Coded([odd, *map("i{}".format, range(30_000))], 3 * at),
        Coded([False, True, None], at % 3),
        Coded(np.array([1.5, np.nan]), at % 2),
        at + 0.25,
    )
    written = "".join(csv_of_blocks(header, [block])).splitlines()
    rows = list(rows_of(block))
    short = (csv_chunks(header, rows[start : start + 100]) for start in range(0, len(rows), 100))
    assert written[1:] == [line for each in short for line in "".join(each).splitlines()[1:]]
    assert not [line for line in written if line.startswith("=") or ",=" in line]
