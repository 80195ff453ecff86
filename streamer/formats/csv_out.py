"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import msgspec

from streamer.formats.sheets import CONSENSUS, WORKERS, Sheet

_ROWS_PER_CHUNK = 2_000
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_SUSPECT = re.compile(r'[,\n](?!\r\n)"?[\s=+\-@\uff1d\uff0b\uff0d\uff20]')  # may start one
_MARKS = "=+-@ \v\f\x1c\x1d\x1e\x1f"  # those of them that can stand in a cell without quotes
_NOT_STRUCTURE = bytes(set(range(256)) - set(b"[],{\\"))
_LINE_ENDS = bytes.maketrans(b"]", b"\r")
_encode_lines = msgspec.json.Encoder().encode_lines
_HARMLESS = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]", re.ASCII)


def csv_chunks(
    header: Sequence[str], rows: Iterable[Sequence[object]], delimiter: str = ","
) -> Iterator[str]:
    """Yield a CSV file piece by piece. Text that would run as a formula gets a leading '."""
    pending = chain([header], rows)
    while batch := list(islice(pending, _ROWS_PER_CHUNK)):
        # One search of the text costs far less than a look at each cell, and seldom finds anything.
        text = _written(batch, delimiter)
        is_suspect = delimiter != "," or _is_suspect(f",{text}")
        yield _written([*map(_as_text, batch)], delimiter) if is_suspect else text


def for_excel(chunks: Iterable[str]) -> Iterator[str]:
    """Put a byte-order mark first, without which Excel takes UTF-8 for a local code page."""
    return chain(["\ufeff"], chunks)


def sheet_csv(sheet: Sheet, records: Iterable[Any]) -> Iterator[str]:
    """Yield one of streamer's tables as a CSV file, piece by piece."""
    return csv_chunks(list(sheet.columns), map(sheet.cells, records))


consensus_csv = partial(sheet_csv, CONSENSUS)
workers_csv = partial(sheet_csv, WORKERS)


def _is_suspect(text: str) -> bool:
    if not text.isascii() or '"' in text or "\t" in text:
        return bool(_SUSPECT.search(text))
    marks = (mark for mark in _MARKS if mark in text)
    return any(f",{mark}" in text or f"\n{mark}" in text for mark in marks)


def _written(rows: Sequence[Sequence[object]], delimiter: str) -> str:
    if delimiter == "," and (plain := _plain(rows)):
        return plain
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def _plain(rows: Sequence[Sequence[object]]) -> str | None:
    """Return rows in which nothing needs quotes, or else None. JSON spells them much faster."""
    try:
        text = _encode_lines(rows)
    except (TypeError, ValueError, OverflowError):
        return None
    frame = b"[%s]" % (b"," * (len(rows[0]) - 1)) * len(rows)
    is_even = len(rows[0]) > 1 and len(set(map(len, rows))) == 1
    is_flat = is_even and text.translate(None, _NOT_STRUCTURE) == frame
    if not is_flat or b"e," in text or b"e]" in text:  # or it has a boolean
        return None
    text = text.replace(b",null", b",").replace(b"[null", b"[")
    return text.translate(_LINE_ENDS, b'["').decode()


def _as_text(row: Sequence[object]) -> list[object]:
    return [
        f"'{cell}"
        if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell)
        else cell
        for cell in row
    ]
