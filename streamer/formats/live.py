"""JSON Lines from a pipe that stays open."""

import io
import re
from collections.abc import Iterator

from streamer.formats.json_in import MAX_LINE_CHARS, JsonFile, Record, parse_line
from streamer.formats.reading import BadFile, Options, Reader, Row
from streamer.formats.records import choose_records

_NAME = "standard input"
_READ_BYTES = 1 << 20
# An export's own keys, or an object that goes on past its line.
_WHOLE = re.compile(
    rb'"(annotations|completed_by|_task_hash|answerContent|(\w+\.)?responses)"\s*:|\A\{\s*\n'
)


def is_live(pipe: io.BufferedReader) -> bool:
    """Wait for input, and say whether it can be passed on before it ends. An export cannot."""
    start = pipe.peek(1)
    return not pipe.seekable() and start.startswith(b"{") and not _WHOLE.search(start)


def live_batches(pipe: io.BufferedReader, options: Options) -> Iterator[list[Row]]:
    """Yield the rows that have arrived, each time that the pipe has given all it has."""
    arrived: list[Record] = []
    reader: Reader | None = None
    for lines in _whole_lines(pipe):
        texts = ((number, line.decode(errors="surrogateescape")) for number, line in lines)
        arrived[:] = [(number, parse_line(text)) for number, text in texts if text.strip()]
        reader = reader or choose_records(JsonFile(_NAME, "line", lambda: iter(arrived)), options)
        yield list(reader.rows())


def _whole_lines(pipe: io.BufferedReader) -> Iterator[list[tuple[int, bytes]]]:
    number, rest = 1, bytearray()
    while chunk := pipe.read1(_READ_BYTES):
        whole, newline, tail = chunk.rpartition(b"\n")
        if newline:
            lines = bytes(rest + whole).split(b"\n")
            yield list(enumerate(lines, number))
            number, rest = number + len(lines), bytearray()
        rest += tail
        if len(rest) > MAX_LINE_CHARS:
            raise BadFile(f"{_NAME} line {number} is over {MAX_LINE_CHARS:,} characters")
    yield [(number, bytes(rest))]
