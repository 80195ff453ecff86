"""Write a download in the format that its file's name promises."""

import gzip
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from shutil import copyfileobj
from typing import IO, Any

import msgspec

from streamer.formats.csv_out import csv_chunks, for_excel
from streamer.formats.reading import BadFile
from streamer.formats.sheets import Sheet

_ROWS_PER_GROUP = 100_000
_FORMATS = {
    **{ending: ending for ending in ("csv", "tsv", "jsonl", "json", "parquet", "xml")},
    "ndjson": "jsonl",
    "pq": "parquet",
    "tab": "tsv",
}
# A name with any other ending, such as out.txt or labels.2026, promises nothing.
_NOT_WRITTEN = (
    "7z arrow avro bz2 db doc docx dta duckdb feather h5 hdf5 htm html ipc lz4 md msgpack npy npz "
    "numbers ods orc pdf pickle pkl rar rds sav sql sqlite tar tgz toml xls xlsb xlsm xlsx xz "
    "yaml yml zip zst"
)
TABLE_FORMATS = ("csv", "tsv", "jsonl", "json", "parquet")


def format_of(file: Path, possible: tuple[str, ...]) -> str:
    """Return the format that a name asks for, or else the first. Raise BadFile for any other."""
    ending = Path(file.name.lower().removesuffix(".gz")).suffix[1:]
    chosen = _FORMATS.get(ending, possible[0])
    if chosen not in possible or ending in _NOT_WRITTEN.split():
        endings = ", ".join(f".{name}" for name in possible)
        raise BadFile(
            f"this export cannot be written as .{ending}; name a file ending in {endings}"
        )
    return chosen


def save(source: IO[bytes], file: Path, sheet: Sheet | None, kind: str, *, excel: bool) -> None:
    """Copy bytes to a file; or with a sheet, convert its JSON Lines to a format. .gz compresses."""
    with ExitStack() as stack:
        target: Any = stack.enter_context(file.open("wb"))
        if file.name.lower().endswith(".gz"):
            target = stack.enter_context(gzip.GzipFile(fileobj=target, mode="wb", mtime=0))
        if sheet is None or kind == "jsonl":
            copyfileobj(source, target)
        elif kind == "json":
            target.write(b"[")
            target.writelines(
                b"," * bool(n) + b"\n" + line.strip() for n, line in enumerate(source)
            )
            target.write(b"\n]\n")
        elif kind == "parquet":
            _parquet(map(msgspec.json.decode, source), sheet, target)
        else:
            rows = ([*map(msgspec.json.decode(line).get, sheet.columns)] for line in source)
            chunks = csv_chunks(list(sheet.columns), rows, "\t" if kind == "tsv" else ",")
            target.writelines(map(str.encode, for_excel(chunks) if excel else chunks))


def _parquet(rows: Iterator[dict[str, Any]], sheet: Sheet, target: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    schema = pa.schema([(name, types[kind]) for name, kind in sheet.columns.items()])
    with pq.ParquetWriter(target, schema) as writer:
        while some := list(islice(rows, _ROWS_PER_GROUP)):
            writer.write_table(pa.Table.from_pylist(some, schema))
