"""From what the user named to files of text: pipes, folders, archives, workbooks and Parquet."""

import gzip
import os
import shutil
import stat
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedIOBase
from pathlib import Path, PurePath
from typing import IO

from streamer.formats.reading import BadFile, Options
from streamer.formats.source import Part, Scratch

FilePath = str | os.PathLike[str]

STANDARD_INPUT = "-"
MAX_FILES = 1_000_000
_ENDINGS = ".csv .tsv .tab .json .jsonl .ndjson .xlsx .xlsm .xlsb .xls .ods .parquet .gz .zip"
_STANDOFF, _XML = ".ann", ".xml"
_GZIP, _PARQUET, _ZIP, _OLD_WORKBOOK = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, RuntimeError, ValueError)


@contextmanager
def open_parts(paths: Sequence[FilePath], options: Options) -> Iterator[list[Part]]:
    """Yield the parts in order. What had to be unpacked is deleted at the end."""
    with ExitStack() as stack:
        unpacker = _Unpacker(stack, options)
        parts = [part for path in dict.fromkeys(paths) for part in unpacker.named(os.fspath(path))]
        yield _told_apart(parts) if len(parts) > 1 else parts


class _Unpacker:
    def __init__(self, stack: ExitStack, options: Options) -> None:
        self._stack, self._options = stack, options
        self._scratch = Scratch(stack)

    def named(self, name: str) -> list[Part]:
        """Return the parts of one argument."""
        path, is_input = Path(name), name == STANDARD_INPUT
        name = "standard input" if is_input else name
        try:
            if not is_input and path.is_dir():
                found = _wanted(name, [str(file) for file in _walk(path)])
                return [
                    p for f in found for p in self._file(Path(f), f, _steps(os.path.abspath(f)))
                ]
            steps = (name,) if is_input else _steps(os.path.abspath(path))
            if is_input or not stat.S_ISREG(path.stat().st_mode):
                pipe = sys.stdin.buffer if is_input else self._stack.enter_context(path.open("rb"))
                with (path := self._scratch.new_path()).open("wb") as copy:
                    shutil.copyfileobj(pipe, copy)
            return self._file(path, name, steps)
        except OSError as error:
            raise BadFile(f"cannot read {name}: {error.strerror or error}") from None

    def _file(self, path: Path, name: str, steps: tuple[str, ...]) -> list[Part]:
        self._scratch.allow_for(path)
        document = path.with_suffix(".txt") if path.suffix == _STANDOFF else None
        return self._unpacked(Part(path, name, steps, document=document))

    def _unpacked(self, part: Part, opened: tuple[str, ...] = ()) -> list[Part]:
        with part.path.open("rb") as file:
            start = file.read(4)
        if not start.startswith((_GZIP, _PARQUET, _ZIP, _OLD_WORKBOOK)):
            return [part]
        from streamer.formats.converted import is_workbook, write_parquet, write_sheets

        try:
            if start.startswith(_GZIP) and "gzip" not in opened:
                with gzip.open(part.path) as packed:
                    inner = part._replace(path=self._copy(packed, part))
                return self._unpacked(inner, (*opened, "gzip"))
            if start == _PARQUET:
                return [part._replace(path=write_parquet(part, self._scratch), is_converted=True)]
            if start == _ZIP:
                with zipfile.ZipFile(part.path) as archive:
                    self._scratch.check(sum(each.file_size for each in archive.infolist()), part)
                    if not is_workbook(archive):
                        return [part] if "zip" in opened else self._members(archive, part, opened)
            elif start != _OLD_WORKBOOK:
                return [part]
        except _DAMAGED as error:
            raise BadFile(f"{part.name} is damaged or locked: {error}") from None
        return write_sheets(part, self._options.sheet, self._scratch)

    def _members(self, archive: zipfile.ZipFile, part: Part, opened: tuple[str, ...]) -> list[Part]:
        parts = []
        for name in _wanted(part.name, [n for n in archive.namelist() if not _is_hidden(n)]):
            with archive.open(name) as packed:
                path = self._copy(packed, part)
            member = Part(path, f"{part.name}/{name}", part.steps + _steps(name))
            if name.endswith(_STANDOFF):
                member = member._replace(document=self._scratch.new_path())
                with suppress(KeyError), archive.open(name[: -len(_STANDOFF)] + ".txt") as packed:
                    member = member._replace(document=self._copy(packed, part))
            parts += self._unpacked(member, (*opened, "zip"))
        return parts

    def _copy(self, packed: IO[bytes] | BufferedIOBase, part: Part) -> Path:
        return self._scratch.write(iter(lambda: packed.read(1 << 20), b""), part)


def _walk(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for root, folders, files in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        yield from (Path(root, name) for name in files if not _is_hidden(name))


def _is_hidden(name: str) -> bool:
    """Say whether a system or a spreadsheet made this file for itself."""
    return any(step.startswith((".", "~$", "__MACOSX")) for step in PurePath(name).parts)


def _wanted(holder: str, names: list[str]) -> list[str]:
    # XML beside other files is more often a platform's settings than its labels.
    for endings in (_STANDOFF, _ENDINGS, _XML):
        if found := sorted(name for name in names if name.lower().endswith(tuple(endings.split()))):
            break
    # A SageMaker job's folder also has its manifests and its own consensus.
    found = [name for name in found if "worker-response" in PurePath(name).parts] or found
    if not found:
        raise BadFile(f"{holder} has no file that ends in any of {_ENDINGS} {_XML} {_STANDOFF}")
    if len(found) > MAX_FILES:
        raise BadFile(f"{holder} has more than {MAX_FILES:,} files")
    return found


def _steps(name: str) -> tuple[str, ...]:
    path = PurePath(name)
    while path.suffix.lower() in (*_ENDINGS.split(), ".txt", _XML, _STANDOFF):
        path = path.with_suffix("")
    return path.parts or (name,)


def _told_apart(parts: list[Part]) -> list[Part]:
    """Name each part by the steps that not all share: ana/a.csv and bo/a.csv by their folders."""
    first = _shared([part.steps for part in parts])
    rests = [part.steps[first:] for part in parts]
    last = _shared([rest[::-1] for rest in rests])
    names = ("/".join(rest[: len(rest) - last]) for rest in rests)
    return [part._replace(own_name=name) for part, name in zip(parts, names, strict=True)]


def _shared(paths: list[tuple[str, ...]]) -> int:
    """Count the first steps that all paths have, leaving each at least one."""
    most = min(map(len, paths)) - 1
    return next((at for at in range(most) if len({path[at] for path in paths}) > 1), most)
