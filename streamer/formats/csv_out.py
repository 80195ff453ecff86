"""CSV that is safe to open in a spreadsheet. None and NaN are empty cells."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streamer.core.api.columns import Coded
from streamer.formats.sheets import CONSENSUS, WORKERS, Sheet

Block = Iterable[Any]  # some rows of a table, as a list, an array or a Coded for each column

_ROWS_PER_BLOCK = 8_192
_FORMULA = r"^(?:[\t\r]|[\s\pZ\v\x1c-\x1f\x85]*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}])"
_HARMLESS = r"^[+-](?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)?$"


def csv_chunks(
    header: Sequence[str], rows: Iterable[Sequence[object]], delimiter: str = ","
) -> Iterator[str]:
    """Yield a CSV file piece by piece. Text that would run as a formula gets a leading '."""
    pending = iter(rows)
    batches = iter(lambda: list(islice(pending, _ROWS_PER_BLOCK)), [])
    return csv_of_blocks(header, (zip(*batch, strict=True) for batch in batches), delimiter)


def csv_of_blocks(
    header: Sequence[str], blocks: Iterable[Block], delimiter: str = ","
) -> Iterator[str]:
    """Like `csv_chunks`, for rows that are held by column."""
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style="none", eol="\r\n"
    )
    for block in chain([([name] for name in header)], blocks):
        columns = list(map(_spelled, block))
        try:
            written = io.BytesIO()
            pyarrow.csv.write_csv(pa.table(columns, list(header)), written, options)
            yield written.getvalue().decode()
        except pa.ArrowInvalid:  # a cell needs quotes, and pyarrow would put them on every cell
            quoted = io.StringIO()
            rows = zip(*(column.to_pylist() for column in columns), strict=True)
            csv.writer(quoted, delimiter=delimiter).writerows(rows)
            yield quoted.getvalue()


def for_excel(chunks: Iterable[str]) -> Iterator[str]:
    """Put a byte-order mark first, without which Excel takes UTF-8 for a local code page."""
    return chain(["\ufeff"], chunks)


def sheet_csv(sheet: Sheet, records: Iterable[Any]) -> Iterator[str]:
    """Yield one of streamer's tables as a CSV file, piece by piece."""
    return csv_chunks(list(sheet.columns), map(sheet.cells, records))


consensus_csv = partial(sheet_csv, CONSENSUS)
workers_csv = partial(sheet_csv, WORKERS)


def _spelled(cells: Any) -> Any:
    """Return a column as the text of its cells."""
    if isinstance(cells, Coded):
        used, codes = np.unique(cells.codes, return_inverse=True)
        return _spelled(Coded(cells.values, used).tolist()).take(codes)
    try:
        column = pa.array(cells, from_pandas=True)  # which takes NaN for missing
    except (pa.ArrowException, OverflowError):  # of several types, or past 64 bits
        column = pa.array([None if cell is None or cell != cell else str(cell) for cell in cells])
    if not pa.types.is_string(column.type):
        return column.cast(pa.string())
    is_formula = pc.match_substring_regex(column, _FORMULA)
    if not is_formula.true_count:
        return column
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(column, _HARMLESS))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", column, ""), column)
