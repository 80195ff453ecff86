"""Read a request's body as events, within the limits."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import msgspec
from fastapi import HTTPException, Request

from streamer.core.api.events import Event
from streamer.core.api.fields import BadEvent
from streamer.formats.wire import decode_event
from streamer.web.replies import BadRow

MAX_BODY_BYTES = 16 * 2**20
MAX_BATCH_EVENTS = 10_000

JSON = "application/json"
JSON_LINES = "application/x-ndjson"


class BadBatch(Exception):
    """A batch with rows that cannot be accepted."""

    def __init__(self, rows: list[BadRow]) -> None:
        first = f"row {rows[0].row}: {rows[0].reason}"
        more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
        super().__init__(f"nothing was accepted; {first}{more}")
        self.rows = rows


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
        raise BadEvent(f"the body does not fit: {str(error).replace('$.', '')}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadEvent(f"the body is not valid JSON: {error}") from None
    except RecursionError:
        raise BadEvent("the body is nested too deeply") from None


def decode_batch(body: bytes, media: str, project: str) -> list[Event]:
    """Return every event in the body, or raise BadBatch naming each row that is not one."""
    events: list[Event] = []
    bad: list[BadRow] = []
    for row, value in _rows(body, media):
        if len(events) + len(bad) == MAX_BATCH_EVENTS:
            raise HTTPException(413, f"a batch holds at most {MAX_BATCH_EVENTS:,} events")
        try:
            events.append(decode_event(value, project))
        except BadEvent as error:
            bad.append(BadRow(row, str(error)))
    if bad:
        raise BadBatch(bad)
    return events


def _rows(body: bytes, media: str) -> Iterator[tuple[int, bytes]]:
    if media == JSON_LINES:
        return ((row, line) for row, line in enumerate(BytesIO(body), 1) if not line.isspace())
    if body.lstrip().startswith(b"["):
        return enumerate(map(bytes, decode_json(body, list[msgspec.Raw])), 1)
    return enumerate([body], 1)
