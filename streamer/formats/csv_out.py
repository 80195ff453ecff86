"""CSV that is safe to open in a spreadsheet. None and NaN are empty cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamer.core.api.columns import Coded
from streamer.formats.sheets import CONSENSUS, WORKERS, Sheet

Column = Sequence[Any] | Coded | NDArray[Any]

_ROWS_PER_BLOCK = 8_192
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_UNUSUAL = "^[^0-9A-Za-z]"  # as every formula is
_HARMLESS = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]", re.ASCII)


def csv_chunks(
    header: Sequence[str], rows: Iterable[Sequence[object]], delimiter: str = ","
) -> Iterator[str]:
    """Yield a CSV file piece by piece. Text that would run as a formula gets a leading '."""
    pending = iter(rows)
    batches = iter(lambda: list(islice(pending, _ROWS_PER_BLOCK)), [])
    return csv_of_blocks(header, (zip(*batch, strict=True) for batch in batches), delimiter)


def csv_of_blocks(
    header: Sequence[str], blocks: Iterable[Iterable[Column]], delimiter: str = ","
) -> Iterator[str]:
    """Like `csv_chunks`, for blocks of rows that are held by column."""
    for block in chain([([name] for name in header)], blocks):
        columns = list(block)
        first = columns[0]
        is_long = len(first.codes if isinstance(first, Coded) else first) >= _ROWS_PER_BLOCK
        yield (is_long and _by_pyarrow(columns, delimiter)) or _by_csv(columns, delimiter)


def for_excel(chunks: Iterable[str]) -> Iterator[str]:
    """Put a byte-order mark first, without which Excel takes UTF-8 for a local code page."""
    return chain(["\ufeff"], chunks)


def sheet_csv(sheet: Sheet, records: Iterable[Any]) -> Iterator[str]:
    """Yield one of streamer's tables as a CSV file, piece by piece."""
    return csv_chunks(list(sheet.columns), map(sheet.cells, records))


consensus_csv = partial(sheet_csv, CONSENSUS)
workers_csv = partial(sheet_csv, WORKERS)


def _listed(column: Column) -> Sequence[Any]:
    return column.tolist() if isinstance(column, Coded | np.ndarray) else column


def _without_formulas(column: Sequence[Any]) -> Sequence[Any]:
    texts = [cell for cell in set(column) if isinstance(cell, str)]
    formulas = {text for text in filter(_FORMULA.match, texts) if not _HARMLESS.fullmatch(text)}
    return [f"'{cell}" if cell in formulas else cell for cell in column] if formulas else column


def _by_csv(columns: Sequence[Column], delimiter: str) -> str:
    spelled = (
        ["true" if x is True else "false" if x is False else x if x == x else None for x in column]
        for column in map(_without_formulas, map(_listed, columns))
    )
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(zip(*spelled, strict=True))
    return text.getvalue()


def _by_pyarrow(columns: Sequence[Column], delimiter: str) -> str | None:
    """Write the same several times faster; or None if a cell needs quotes or types are mixed."""
    import pyarrow as pa  # slow to load, which a short file would not repay
    import pyarrow.csv

    options = pyarrow.csv.WriteOptions(
        include_header=False,
        delimiter=delimiter,
        quoting_style="none",
        eol="\r\n",
        batch_size=_ROWS_PER_BLOCK,
    )
    try:
        arrays = {str(at): _array_of(column) for at, column in enumerate(columns)}
        pyarrow.csv.write_csv(pa.table(arrays), written := io.BytesIO(), options)
    except (pa.ArrowException, OverflowError):
        return None
    return written.getvalue().decode()


def _array_of(column: Column) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(column, Coded):
        values, codes = column
        if isinstance(values, np.ndarray):
            return _array_of(values[codes])
        low, high = codes.min(), codes.max() + 1
        if high - low > len(codes):
            return _array_of(column.tolist())
        return _array_of(values[low:high]).take(codes - low)
    array = pa.array(column, from_pandas=True)  # which takes NaN for missing
    if array.type != pa.string() or not pc.any(pc.match_substring_regex(array, _UNUSUAL)).as_py():
        return array
    return pa.array(_without_formulas(_listed(column)), from_pandas=True)
