"""Events as JSON bytes."""

from typing import Any

import msgspec

from streamer.core.api.events import DEFAULT_PROJECT, Event, parse_event
from streamer.core.api.fields import BadEvent
from streamer.core.api.limits import MAX_EVENT_BYTES, MAX_EVENT_DEPTH

_TOO_DEEP = f"the event is nested more than {MAX_EVENT_DEPTH} levels deep"
_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode


def encode_event(event: Event) -> bytes:
    """Return the event as one line of JSON."""
    return _encode(event)


def decode_event(value: bytes | None, project: str = DEFAULT_PROJECT) -> Event:
    """Return the event in a record's value, or raise BadEvent. No input raises anything else."""
    if value is None:
        raise BadEvent("the record has a null value")
    if len(value) > MAX_EVENT_BYTES:
        raise BadEvent(f"the event has {len(value):,} bytes; the limit is {MAX_EVENT_BYTES:,}")
    try:
        fields = _decode(value)
    except RecursionError:
        raise BadEvent(_TOO_DEEP) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadEvent(f"not valid JSON: {error}") from None
    if not isinstance(fields, dict):
        raise BadEvent(f"an event must be a JSON object, not {type(fields).__name__}")
    if value.count(b"{") + value.count(b"[") > MAX_EVENT_DEPTH and _is_too_deep(fields):
        raise BadEvent(_TOO_DEEP)
    return parse_event(fields, project)


def _is_too_deep(fields: dict[str, Any]) -> bool:
    level: list[Any] = [fields]
    for _ in range(MAX_EVENT_DEPTH):
        children = (c for node in level for c in (node.values() if type(node) is dict else node))
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)
