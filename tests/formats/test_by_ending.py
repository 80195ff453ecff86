import io
from pathlib import Path

import pandas as pd
import pytest

from streamer.formats.by_ending import TABLE_FORMATS, format_of, save
from streamer.formats.reading import BadFile
from streamer.formats.sheets import SOFT_LABELS

ROWS = [("café", "v", "cat", 0.25, 0.75), ("b", "v", "dog", 1.0, 0.5)]
READERS = {
    "c.parquet": pd.read_parquet,
    "c.csv.gz": pd.read_csv,
    "c.TSV": lambda path: pd.read_csv(path, sep="\t"),
    "c.json": pd.read_json,
    "c.jsonl": lambda path: pd.read_json(path, lines=True),
}


@pytest.mark.parametrize("name", READERS)
def test_an_export_is_written_as_its_name_says(tmp_path, name):
    lines, path = "".join(SOFT_LABELS.json_lines(ROWS)).encode(), tmp_path / name
    save(io.BytesIO(lines), path, SOFT_LABELS, format_of(path, TABLE_FORMATS), excel=False)
    assert list(READERS[name](path).itertuples(index=False, name=None)) == ROWS


def test_a_format_that_cannot_be_written_is_refused():
    with pytest.raises(BadFile, match=r"cannot be written as \.xlsx"):
        format_of(Path("c.xlsx"), TABLE_FORMATS)
