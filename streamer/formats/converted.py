"""Workbooks and Parquet files, written out as the text that the readers take."""

import csv
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import msgspec

from streamer.formats.cells import cell_text
from streamer.formats.reading import BadFile, listed
from streamer.formats.source import ROW_END, Part, Scratch

_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*?\br="([A-Z]{1,3})(\d{1,7})"')
# A formula without a result. One whose result is the empty text has the type "str".
_UNCOMPUTED = re.compile(
    _CELL.pattern + rb'(?![^>]*t="str")[^>]*>\s*<f\b[^>]*>(?:[^<]*</f>)?\s*(?:<v ?/>|<v></v>)?</c>'
)
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]+(\d{1,7})"')
_DENSE_CELLS = 1 << 20  # calamine gives 32 bytes to each cell of a sheet's range, empty or not
_MOST_ODS_CELLS = 1 << 22  # in the range of a sheet that is mostly empty
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_PARQUET_ROWS = 8_192

Merged = tuple[int, int, int]  # a column, and the first and the last row; all from 0


class _Scan(NamedTuple):
    """What an .xlsx sheet's XML shows before its values are read."""

    is_sparse: bool
    merged: list[Merged]
    uncomputed: dict[int, str]  # by column, its first such cell


def is_workbook(archive: zipfile.ZipFile) -> bool:
    """Say whether a zip archive is an office document."""
    return not {"[Content_Types].xml", "META-INF/manifest.xml"}.isdisjoint(archive.namelist())


def write_sheets(part: Part, chosen: Sequence[str], scratch: Scratch) -> list[Part]:
    """Return a part for each sheet that is chosen, or else for each that shows any cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sheets = {}
    try:
        _refuse_sparse_ods(part)
        with part.path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if unknown := [name for name in chosen if name not in book.sheet_names]:
            found = listed(book.sheet_names)
            raise BadFile(f"{part.name} has no sheet {unknown[0]!r} for --sheet (found: {found})")
        shown = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
        for name in chosen or shown:
            scan = _scan(part.path, name)
            merged, left = scan.merged, 0
            if scan.is_sparse:
                rows = _sparse_rows(part.path, name)
            elif (sheet := book.get_sheet_by_name(name)).start:
                rows, left = sheet.iter_rows(), sheet.start[1]
                merged = [(a[1] - left, a[0], b[0]) for a, b in sheet.merged_cell_ranges or ()]
            else:
                continue
            path = _write_table(_filled_down(rows, merged), part, scratch)
            uncomputed = {column - left: cell for column, cell in scan.uncomputed.items()}
            sheets[name] = part._replace(path=path, is_converted=True, uncomputed=uncomputed)
    except (CalamineError, ElementTree.ParseError, KeyError, ValueError) as error:
        raise BadFile(f"{part.name} is not a workbook that can be read: {error}") from None
    if not sheets:
        raise BadFile(f"{part.name} is empty")
    if len(sheets) == 1:
        return list(sheets.values())
    return [
        sheet._replace(name=f"{part.name}[{name}]", steps=(*part.steps, name))
        for name, sheet in sheets.items()
    ]


def _refuse_sparse_ods(part: Part) -> None:
    """Raise BadFile for an .ods sheet with a far stray cell, whose range calamine would fill."""
    if not zipfile.is_zipfile(part.path):
        return
    with zipfile.ZipFile(part.path) as archive:
        if "content.xml" not in archive.namelist():
            return
        row = column = cells = height = width = 0
        for _, element in ElementTree.iterparse(archive.open("content.xml")):
            if element.tag in (f"{_ODS}table-cell", f"{_ODS}covered-table-cell"):
                column += int(element.get(f"{_ODS}number-columns-repeated", 1))
                if len(element):
                    cells, width = cells + 1, max(width, column)
            elif element.tag == f"{_ODS}table-row":
                row, column = row + int(element.get(f"{_ODS}number-rows-repeated", 1)), 0
                height = row if any(map(len, element)) else height
                element.clear()
            elif element.tag == f"{_ODS}table":
                if height * width > max(_MOST_ODS_CELLS, 10 * cells):
                    raise BadFile(
                        f"{part.name}: sheet {element.get(f'{_ODS}name')!r} reaches row {height:,} "
                        f"and column {width:,} with only {cells:,} cells; delete the stray ones, "
                        "or save it as .xlsx"
                    )
                row = cells = height = width = 0


def _scan(path: Path, sheet: str) -> _Scan:
    xml = _sheet_xml(path, sheet)
    cells, height, columns = 0, 0, set()
    for cell in _CELL.finditer(xml):
        cells, height = cells + 1, max(height, int(cell[2]))
        columns.add(cell[1])
    area = height * (max(map(_column_of, columns), default=0) + 1)
    merged = [(_column_of(c), int(a) - 1, int(b) - 1) for c, a, b in _MERGED.findall(xml)]
    formulas = _UNCOMPUTED.findall(xml)[::-1] if b"<f" in xml else []
    uncomputed = {_column_of(column): (column + row).decode() for column, row in formulas}
    return _Scan(area > max(_DENSE_CELLS, 10 * cells), merged, uncomputed)


def _sheet_xml(path: Path, sheet: str) -> bytes:
    """Return a sheet of an .xlsx file, and nothing for a workbook of another format."""
    if not zipfile.is_zipfile(path):
        return b""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return b""
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        ids = {s.get("name"): v for s in sheets for key, v in s.items() if key.endswith("}id")}
        return archive.read("xl/" + targets[ids[sheet]].lstrip("/").removeprefix("xl/"))


def _column_of(letters: bytes) -> int:
    return sum(int(letter - 64) * 26**place for place, letter in enumerate(letters[::-1])) - 1


def _sparse_rows(path: Path, name: str) -> Iterator[Sequence[object]]:
    """Yield each row as far as its last cell. openpyxl is slower, but holds one row at a time."""
    from openpyxl import load_workbook

    with path.open("rb") as file:
        sheet = load_workbook(file, read_only=True, data_only=True)[name]
        sheet.reset_dimensions()
        yield from sheet.iter_rows(values_only=True)


def _filled_down(rows: Iterable[Sequence[object]], merged: list[Merged]) -> Iterator[Any]:
    """Yield the number and cells of each row that has any. A merged cell is in all its rows."""
    starting: dict[int, list[Merged]] = {}
    for cell in merged:
        starting.setdefault(cell[1], []).append(cell)
    held: dict[int, tuple[int, object]] = {}  # by column: the last row, and the value
    for number, row in enumerate(rows):
        if not row or row.count("") == len(row):
            continue
        for column, _, last in starting.get(number, ()):
            if 0 <= column < len(row):
                held[column] = last, row[column]
        if held := held and {c: cell for c, cell in held.items() if cell[0] >= number}:
            row = [held[at][1] if at in held else value for at, value in enumerate(row)]
        yield number, row


def write_parquet(part: Part, scratch: Scratch) -> Path:
    """Write a flat table as CSV, and one with lists or objects in it as JSON Lines."""
    import pyarrow
    from pyarrow import parquet

    try:
        about = parquet.read_metadata(part.path)
        groups = map(about.row_group, range(about.num_row_groups))
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        scratch.check(sum(c.total_uncompressed_size + 4 * c.num_values for c in chunks), part)
        # As a dictionary, text that repeats can be measured before it is spelled out.
        texts = {c.path_in_schema for c in chunks if c.physical_type == "BYTE_ARRAY"}
        deltas = {c.path_in_schema for c in chunks if "DELTA" in "".join(c.encodings)} & texts
        with parquet.ParquetFile(part.path, read_dictionary=list(texts - deltas)) as file:
            schema = file.schema_arrow

            def records() -> Iterator[tuple[Any, ...]]:
                for batch in file.iter_batches(64 if deltas else _PARQUET_ROWS):
                    scratch.check(sum(map(_spelled_size, batch.columns)), part)
                    yield from zip(*map(_values_of, batch.columns), strict=True)

            if not any(map(pyarrow.types.is_nested, schema.types)):
                return _write_table(enumerate(chain([schema.names], records())), part, scratch)
            encode = msgspec.json.Encoder(enc_hook=cell_text).encode
            rows = (dict(zip(schema.names, row, strict=True)) for row in records())
            return scratch.write((encode(row) + ROW_END.encode() for row in rows), part)
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise BadFile(f"{part.name} is not a Parquet file that can be read: {error}") from None


def _spelled_size(array: Any) -> int:
    from pyarrow import compute, types

    if types.is_dictionary(array.type):
        if not (types.is_string(array.type.value_type) or types.is_binary(array.type.value_type)):
            return int(array.nbytes)
        sizes = compute.binary_length(array.dictionary).take(array.indices)
        return int(compute.sum(sizes).as_py() or 0)
    if types.is_struct(array.type):
        return sum(map(_spelled_size, array.flatten()))
    return _spelled_size(array.values) if types.is_nested(array.type) else int(array.nbytes)


def _values_of(array: Any) -> list[Any]:
    """Return a column's values, with no digits that it did not have."""
    import pyarrow
    from pyarrow import types

    kind = array.type
    if types.is_floating(kind) and kind.bit_width < 64:
        array = array.cast(pyarrow.string()).cast(pyarrow.float64())
    elif getattr(kind, "unit", "") == "ns":  # Python's times stop at microseconds
        if types.is_timestamp(kind):
            array = array.cast(pyarrow.timestamp("us", kind.tz), safe=False)
        else:
            coarser = pyarrow.duration if types.is_duration(kind) else pyarrow.time64
            array = array.cast(coarser("us"), safe=False)
    elif types.is_dictionary(kind):
        array = array.dictionary_decode()
    return list(array.to_pylist())


def _write_table(
    rows: Iterable[tuple[int, Iterable[object]]], part: Part, scratch: Scratch
) -> Path:
    """Write each row on the line of its number."""

    class Echo:
        def write(self, line: str) -> str:
            return line

    def lines() -> Iterator[bytes]:
        spelled = csv.writer(Echo(), lineterminator=ROW_END, quoting=csv.QUOTE_ALL).writerow
        last = -1
        for number, row in rows:
            line = spelled([_one_line(cell_text(value)) for value in row])
            yield (ROW_END * (number - last - 1) + line).encode(errors="replace")
            last = number

    return scratch.write(lines(), part)


def _one_line(text: str) -> str:
    return text.replace("\r\n", "\n").replace(ROW_END, "\n")
