"""A file or standard input, as text that can be read more than once."""

import json
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from streamer.formats.reading import BadFile

HEAD_CHARS = 1 << 20  # the header and the rows that show a file's layout lie within this
STANDARD_INPUT = "-"

_OTHER_KINDS = {
    b"PK\x03\x04": "a zip archive or a workbook; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save the sheet as CSV",
    b"\x1f\x8b": "compressed; unpack it, or pipe it in: zcat FILE | streamer ... -",
    b"PAR1": "a Parquet file; save it as CSV",
    b"%PDF": "a PDF document",
    b"SQLite format": "a database; export the labels as CSV",
}


class Source:
    """A regular file, with the name that messages give it."""

    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.path, self.name, self.size = path, name, path.stat().st_size
        with path.open("rb") as file:
            start = file.read(16)
        for magic, kind in _OTHER_KINDS.items():
            if start.startswith(magic):
                raise BadFile(f"{name} is {kind}")
        self.encoding = encoding or json.detect_encoding(start)
        self._newline = ""
        self._reading: list[TextIO] = []
        with self.text() as text:
            self.head = text.read(HEAD_CHARS)
        if not self.head.strip():
            raise BadFile(f"{name} is empty")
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

    def share_read(self) -> float:
        """Return how far the pass under way has come, from 0 to 1."""
        return self._reading[0].buffer.tell() / self.size if self._reading else 1.0


@contextmanager
def open_source(path: str | os.PathLike[str], encoding: str | None = None) -> Iterator[Source]:
    """Open a file, or standard input for "-". A pipe is copied to a temporary file first."""
    is_input = os.fspath(path) == STANDARD_INPUT
    name = "standard input" if is_input else os.fspath(path)
    with ExitStack() as stack:
        try:
            if is_input or not stat.S_ISREG(os.stat(path).st_mode):
                pipe = sys.stdin.buffer if is_input else stack.enter_context(open(path, "rb"))
                path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "input")
                with path.open("wb") as copy:
                    shutil.copyfileobj(pipe, copy)
            source = Source(Path(path), name, encoding)
        except OSError as error:
            raise BadFile(f"cannot read {name}: {error.strerror}") from None
        yield source
