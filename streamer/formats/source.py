"""One file of text, which can be read more than once."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple, TextIO

from streamer.formats.reading import BadFile

HEAD_CHARS = 1 << 20  # the header and the rows that show a file's layout lie within this
ROW_END = "\r"  # in a sheet's text; its cells break their lines with \n, so a line is a row
MAX_GROWTH = 500  # unpacked bytes for each packed one, beyond the first FREE_BYTES
FREE_BYTES = 1 << 26

_LINE = r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+"
_OTHER_KINDS = {
    b"PK\x03\x04": "an archive inside an archive; unpack it",
    b"\x1f\x8b": "compressed twice; unpack it",
    b"BZh91AY": "compressed with bzip2; unpack it, or pipe it in",
    b"\xfd7zXZ": "compressed with xz; unpack it, or pipe it in",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or pipe it in",
    b"%PDF": "a PDF document",
    b"SQLite format": "a database; export the labels as CSV",
}


class EmptyFile(BadFile):
    """Among several files, one that is empty is passed over."""


class Part(NamedTuple):
    """A file of text: one that the user named, or one that was unpacked from it."""

    path: Path
    name: str  # for messages
    steps: tuple[str, ...]  # its folders, its name without the ending, and its sheet
    is_converted: bool = False  # from a workbook or Parquet, so its text is of our own writing
    own_name: str = ""  # what tells it from the run's other files, if there are any
    uncomputed: Mapping[int, str] = {}  # by column, a sheet's first formula that has no result
    document: Path | None = None  # the text that a file of standoff annotations is about


class Scratch:
    """Temporary files for what is unpacked, with one bound on their total size."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._numbers = stack, count()
        self._folder: Path | None = None
        self._packed = self._written = 0

    def allow_for(self, path: Path) -> None:
        """Make room for the contents of a file that the user gave."""
        self._packed += path.stat().st_size

    def check(self, size: int, part: Part) -> None:
        """Raise BadFile unless there is room for so many more bytes."""
        if self._written + size > max(FREE_BYTES, MAX_GROWTH * self._packed):
            raise BadFile(
                f"{part.name} grows over {MAX_GROWTH} times when unpacked; "
                "unpack it first, or save it as CSV"
            )

    def write(self, chunks: Iterable[bytes], part: Part) -> Path:
        """Write a new file."""
        with (path := self.new_path()).open("wb") as file:
            for chunk in chunks:
                self.check(len(chunk), part)
                self._written += file.write(chunk)
        return path

    def new_path(self) -> Path:
        """Return the name of a new file, which is deleted when the stack is closed."""
        if self._folder is None:
            self._folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        return self._folder / str(next(self._numbers))


class Origin:
    """Where a table comes from: a file, or a DataFrame."""

    encoding = "utf-8"

    def __init__(self, part: Part) -> None:
        self.name, self.steps = part.name, part.steps
        self.own_name, self.is_one_of_many = part.own_name or part.steps[-1], bool(part.own_name)
        self.is_converted, self.uncomputed = part.is_converted, part.uncomputed

    def share_read(self) -> float:
        """Return how far the pass under way has come, from 0 to 1."""
        return 1.0


class Source(Origin):
    """An open part."""

    def __init__(self, part: Part, encoding: str | None) -> None:
        super().__init__(part)
        self.path, self.document = part.path, part.document
        try:
            self.size = self.path.stat().st_size
            with self.path.open("rb") as file:
                start = file.read(16)
        except OSError as error:
            raise BadFile(f"cannot read {self.name}: {error.strerror}") from None
        for magic, kind in _OTHER_KINDS.items():
            if start.startswith(magic):
                raise BadFile(f"{self.name} is {kind}")
        self.encoding = "utf-8" if part.is_converted else encoding or json.detect_encoding(start)
        self._newline = ROW_END if part.is_converted else ""
        self._reading: list[TextIO] = []
        with self.text() as text:
            self.head = text.read(HEAD_CHARS)
        if not (self.head.strip() or self.document):
            raise EmptyFile(f"{self.name} is empty")
        if "\r\r\n" in self.head:  # one line end, which Python would count as two
            self._newline = "\n"

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """Open the file at its start. A stray byte spoils only the value that holds it."""
        try:
            file = self.path.open(
                encoding=self.encoding, errors="surrogateescape", newline=self._newline
            )
        except LookupError:
            raise BadFile(f"--encoding: {self.encoding} is not a text encoding") from None
        self._reading.append(file)
        try:
            yield file
        except UnicodeError:
            message = f"{self.name} is not {self.encoding} text; name its encoding with --encoding"
            raise BadFile(message) from None
        finally:
            self._reading.remove(file)
            file.close()

    def lines_in(self, text: str) -> list[str]:
        """Split some of the file's text where the file's own lines end."""
        end = self._newline
        return re.findall(f"[^{end}]*{end}|[^{end}]+" if end else _LINE, text)

    def share_read(self) -> float:
        return self._reading[0].buffer.tell() / self.size if self._reading else 1.0


def is_xml(source: Source) -> bool:
    """Say whether a file holds XML."""
    return source.head.lstrip("\ufeff \t\r\n").startswith(("<?xml", "<annotation"))
