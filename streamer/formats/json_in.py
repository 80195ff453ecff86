"""The records of JSON Lines, of one JSON array or of indented objects, read one at a time."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from streamer.core.api.fields import BadEvent
from streamer.formats.reading import BadFile
from streamer.formats.source import Source

MAX_LINE_CHARS = 64_000_000
MAX_DEPTH = 100
_CHUNK_CHARS = 1 << 16
_SAMPLE_RECORDS = 1_000

Fields = dict[str, Any]
Record = tuple[int, Fields | BadEvent]

_ARRAY = re.compile(r"\s*\[\s*[\[{\]]")
_OBJECT = re.compile(r'^[ \t]*\{\s*("|\}\s*$)', re.MULTILINE)
_INDENTED = re.compile(r'\s*\{(?:[^\r\n]*[\[{,])?[ \t]*[\r\n]\s*(?:[ \t]\{|")')
_decode = msgspec.json.Decoder().decode


class JsonFile(NamedTuple):
    """Where records come from. Each call of `records` starts a pass."""

    name: str
    unit: str
    records: Callable[[], Iterator[Record]]
    file: Source | None = None  # none for a pipe, whose later records cannot be looked at

    def good_records(self) -> Iterator[Fields]:
        """Yield the records that are objects, for a look ahead."""
        return (fields for _, fields in self.records() if isinstance(fields, dict))

    def sample(self) -> list[Fields]:
        """Return the first records, which show the format."""
        return list(islice(self.good_records(), _SAMPLE_RECORDS))


def is_json(source: Source) -> bool:
    """Say whether a file holds JSON, even if its first line is spoilt."""
    first_lines = "\n".join(re.split(r"\n\s*", source.head.lstrip(), maxsplit=2)[:2])
    return bool(_ARRAY.match(source.head) or _OBJECT.search(first_lines))


def json_file(source: Source) -> JsonFile:
    """Return a file's records, each with its line, or with its number if it may have many lines."""
    if _ARRAY.match(source.head):
        return JsonFile(source.name, "record", lambda: _elements(source, 1), source)
    if _INDENTED.match(source.head):
        return JsonFile(source.name, "record", lambda: _elements(source, 0), source)
    unit = "record" if source.is_converted else "line"
    return JsonFile(source.name, unit, lambda: _lines(source), source)


def parse_line(line: str) -> dict[str, Any] | BadEvent:
    """Return the object on a line, or the reason why there is none."""
    try:
        try:
            return _object(_decode(line))
        except ValueError:
            return _object(json.loads(line))  # slower, but it takes the NaN that Python writes
    except RecursionError:
        return BadEvent("the record is nested too deeply")
    except json.JSONDecodeError as error:
        return BadEvent(f"not valid JSON: {error.msg} at column {error.pos + 1}")
    except ValueError:
        return BadEvent("a number has too many digits")


def _object(value: object) -> dict[str, Any] | BadEvent:
    if isinstance(value, dict):
        return value
    return BadEvent(f"a record must be a JSON object, not {type(value).__name__}")


def _lines(source: Source) -> Iterator[Record]:
    with source.text() as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARS), ""), 1):
            if len(line) == MAX_LINE_CHARS:
                raise BadFile(f"{source.name} line {number} is over {MAX_LINE_CHARS:,} characters")
            if not line.isspace():
                yield number, parse_line(line)


def _elements(source: Source, level: int) -> Iterator[Record]:
    """Yield the values that lie within so many brackets."""
    import ijson

    number, depth, builder = 1, 0, ijson.ObjectBuilder()
    with source.text() as text:
        chunks = iter(lambda: text.read(_CHUNK_CHARS), "")
        utf8 = ijson.from_iter(chunk.encode(errors="surrogateescape") for chunk in chunks)
        try:
            for kind, value in ijson.basic_parse(utf8, use_float=True, multiple_values=True):
                opens = kind == "start_map" or kind == "start_array"
                depth -= kind == "end_map" or kind == "end_array"
                if depth >= level:
                    builder.event(kind, value)
                    if depth == level and not opens:
                        yield number, _object(builder.value)
                        number, builder = number + 1, ijson.ObjectBuilder()
                depth += opens
                if depth > MAX_DEPTH:
                    raise BadFile(f"{source.name} is nested more than {MAX_DEPTH} levels deep")
        except ijson.JSONError as error:
            cause = error.args[0]
            cause = cause.decode(errors="replace") if isinstance(cause, bytes) else str(cause)
            cause = cause.partition("\n")[0]
            raise BadFile(f"{source.name} is not valid JSON at record {number}: {cause}") from None
