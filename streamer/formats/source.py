"""One file of text, which can be read more than once."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from streamer.formats.reading import BadFile

HEAD_CHARS = 1 << 20  # the header and the rows that show a file's layout lie within this
ROW_END = "\r"  # in a sheet's text; its cells break their lines with \n, so a line is a row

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


class Part(NamedTuple):
    """A file of text: one that the user named, or one that was unpacked from it."""

    path: Path
    name: str  # for messages
    steps: tuple[str, ...]  # its folders, its name without the ending, and its sheet
    is_converted: bool = False  # from a workbook or Parquet, so its text is of our own writing
    own_name: str = ""  # what tells it from the run's other files, if there are any


class Source:
    """An open part."""

    def __init__(self, part: Part, encoding: str | None) -> None:
        self.path, self.name, self.steps = part.path, part.name, part.steps
        self.own_name, self.is_one_of_many = part.own_name or part.steps[-1], bool(part.own_name)
        self.is_converted = part.is_converted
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
        if not self.head.strip():
            raise BadFile(f"{self.name} is empty")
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
        """Return how far the pass under way has come, from 0 to 1."""
        return self._reading[0].buffer.tell() / self.size if self._reading else 1.0
