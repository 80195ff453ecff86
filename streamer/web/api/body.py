"""Read a request's body as events, within the limits."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import accumulate, islice, pairwise
from typing import Any, TypeVar

import msgspec
from fastapi import HTTPException, Request

from streamer.core.api.events import Event, SetPolicy
from streamer.core.api.fields import BadEvent, name_of
from streamer.core.api.limits import MAX_EVENT_BYTES, MAX_NAME_CHARS
from streamer.formats.wire import decode_event, encode_event
from streamer.web.replies import BadRow

MAX_BODY_BYTES = 16 * 2**20
MAX_BATCH_EVENTS = 10_000

JSON = "application/json"
JSON_LINES = "application/x-ndjson"

_LINE = re.compile(rb"\S[^\n]*")

T = TypeVar("T")


class BadBatch(Exception):
    """A batch with rows that cannot be accepted."""

    def __init__(
        self, rows: list[BadRow], values: list[tuple[str, bytes]], sound: Mapping[str, int]
    ) -> None:
        first = f"row {rows[0].row}: {rows[0].reason}"
        more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
        super().__init__(f"nothing was accepted; {first}{more}")
        self.rows = rows
        self.values = values  # each bad row's project and text
        self.sound = sound  # how many other rows each project had


def media_type(request: Request) -> str:
    """Return the body's type, without its parameters."""
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def read_body(request: Request, *types: str, limit: int = MAX_BODY_BYTES) -> bytes:
    """Return the body; raise 413 past the limit, and 415 unless it has one of the types.

    A browser sends these types to another site only if that site agrees, and this one never does.
    """
    if media_type(request) not in types:
        raise HTTPException(415, f"send the header 'Content-Type: {' or '.join(types)}'")
    too_large = HTTPException(413, f"the body is over the limit of {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body).removeprefix(b"\xef\xbb\xbf")


def decode_json(body: bytes, kind: Any) -> Any:
    """Return the body as the given type, or raise BadEvent."""
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.ValidationError as error:
        if isinstance(error.__cause__, BadEvent):
            raise error.__cause__ from None
        raise BadEvent(f"the body does not fit: {str(error).replace('$.', '')}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadEvent(f"the body is not valid JSON: {error}") from None
    except RecursionError:
        raise BadEvent("the body is nested too deeply") from None


async def read_struct(request: Request, kind: type[T]) -> T:
    """Return a body of one small JSON object as the given type."""
    found: T = decode_json(await read_body(request, JSON, limit=MAX_EVENT_BYTES), kind)
    return found


def decode_batch(body: bytes, media: str, project: str) -> list[Event]:
    """Return every event in the body, or raise BadBatch naming each row that is not one."""
    events: list[Event] = []
    bad: list[BadRow] = []
    values: list[tuple[str, bytes]] = []
    for row, value in _rows(body, media):
        try:
            events.append(_as_logged(value, project))
        except BadEvent as error:
            bad.append(BadRow(row, str(error)))
            values.append((_project_in(value) or project, value))
    if bad:
        raise BadBatch(bad, values, Counter(event.project for event in events))
    return events


class _Addressed(msgspec.Struct):
    project: str | int | None = None


def _project_in(value: bytes) -> str:
    """Return the project that a bad row names, if that much of it can be read."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError, BadEvent):
        return name_of("", msgspec.json.decode(value, type=_Addressed).project, MAX_NAME_CHARS)
    return ""


def _as_logged(value: bytes, project: str) -> Event:
    event = decode_event(value, project)
    # Escapes, and a policy's defaults, can make an event outgrow what the consumer reads.
    if len(value) > MAX_EVENT_BYTES // 16 or type(event) is SetPolicy:
        return decode_event(encode_event(event))
    return event


def _rows(body: bytes, media: str) -> Iterator[tuple[int, bytes]]:
    """Raise 413 before any row is built, if there are too many."""
    too_many = HTTPException(413, f"a batch holds at most {MAX_BATCH_EVENTS:,} events")
    if media == JSON_LINES:
        lines = list(islice(_LINE.finditer(body), MAX_BATCH_EVENTS + 1))
        if len(lines) > MAX_BATCH_EVENTS:
            raise too_many
        starts = [0, *(line.start() for line in lines)]
        breaks = accumulate(body.count(b"\n", *between) for between in pairwise(starts))
        return ((count + 1, line[0]) for count, line in zip(breaks, lines, strict=True))
    if not body.lstrip().startswith(b"["):
        return enumerate([body], 1)
    if body.count(b",") >= MAX_BATCH_EVENTS:
        decode_json(body, msgspec.Raw)  # names a fault of syntax, and builds nothing
        with suppress(msgspec.ValidationError):
            msgspec.json.decode(body, type=_overfull())
            raise too_many
    return enumerate(map(bytes, decode_json(body, list[msgspec.Raw])), 1)


@cache
def _overfull() -> type:
    """Return a type that fits only an array of too many rows, and skips all after those."""
    fields = [(f"row{n}", msgspec.Raw) for n in range(MAX_BATCH_EVENTS + 1)]
    return msgspec.defstruct("Overfull", fields, array_like=True)
