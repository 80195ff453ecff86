"""Workbooks and Parquet files, written out as the text that the readers take."""

import csv
import zipfile
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from pathlib import Path

import msgspec

from streamer.core.api.fields import number_text
from streamer.formats.reading import BadFile, listed
from streamer.formats.source import ROW_END, Part


def is_workbook(archive: zipfile.ZipFile) -> bool:
    """Say whether a zip archive is an office document."""
    return not {"[Content_Types].xml", "META-INF/manifest.xml"}.isdisjoint(archive.namelist())


def write_sheets(part: Part, chosen: Sequence[str], new_path: Callable[[], Path]) -> list[Part]:
    """Return a part for each sheet that is chosen, or else for each that shows any cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sheets = {}
    try:
        with part.path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if unknown := [name for name in chosen if name not in book.sheet_names]:
            found = listed(book.sheet_names)
            raise BadFile(f"{part.name} has no sheet {unknown[0]!r} for --sheet (found: {found})")
        shown = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
        for name in chosen or shown:
            if (sheet := book.get_sheet_by_name(name)).height:
                sheets[name] = new_path()
                _write_table(sheet.iter_rows(), sheets[name])
    except CalamineError as error:
        raise BadFile(f"{part.name} is not a workbook that can be read: {error}") from None
    if not sheets:
        raise BadFile(f"{part.name} is empty")
    if len(sheets) == 1:
        return [part._replace(path=path, is_converted=True) for path in sheets.values()]
    return [
        Part(path, f"{part.name}[{name}]", (*part.steps, name), is_converted=True)
        for name, path in sheets.items()
    ]


def write_parquet(part: Part, path: Path) -> None:
    """Write a flat table as CSV, and one with lists or objects in it as JSON Lines."""
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        raise BadFile(f"{part.name} is Parquet, which needs: pip install pyarrow") from None
    try:
        with parquet.ParquetFile(part.path) as file:
            schema = file.schema_arrow
            records = (row for batch in file.iter_batches(8_192) for row in batch.to_pylist())
            if not any(map(pyarrow.types.is_nested, schema.types)):
                _write_table((row.values() for row in records), path, schema.names)
                return
            encode = msgspec.json.Encoder(enc_hook=_text_of).encode
            with path.open("wb") as lines:
                lines.writelines(encode(row) + ROW_END.encode() for row in records)
    except pyarrow.ArrowException as error:
        raise BadFile(f"{part.name} is not a Parquet file that can be read: {error}") from None


def _write_table(rows: Iterable[Iterable[object]], path: Path, header: Sequence[str] = ()) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, lineterminator=ROW_END, quoting=csv.QUOTE_ALL)
        writer.writerows([header] if header else [])
        writer.writerows(map(_text_of, row) for row in rows)


def _text_of(value: object) -> str:
    if isinstance(value, str):
        return value.replace("\r\n", "\n").replace(ROW_END, "\n")
    if value is None or value != value:
        return ""
    if isinstance(value, timedelta):
        return number_text(value.total_seconds())
    if isinstance(value, float):
        return number_text(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value).lower() if isinstance(value, bool) else str(value)
