"""Records as hash fields."""

from typing import Any, TypeVar

import msgspec

from streamer.core.api.outputs import WorkerRecord
from streamer.store.base import ItemKey
from streamer.store.rows import to_json

T = TypeVar("T")

_NAMES = [name.encode() for name in WorkerRecord.__struct_fields__]
_TEXT = {"project", "worker", "status", "reason", "gold_item", "held"}
_TEXT |= {"kind", "group", "bloc", "message", "team", "qualification"}
_IS_TEXT = [name in _TEXT for name in WorkerRecord.__struct_fields__]


def worker_fields(worker: WorkerRecord) -> list[bytes]:
    """Return names and values for HSET: text as it is, None as nothing, the rest as JSON."""
    fields = _NAMES * 2
    fields[::2] = _NAMES
    fields[1::2] = [
        b"" if value is None else value.encode() if is_text else to_json(value)
        for value, is_text in zip(msgspec.structs.astuple(worker), _IS_TEXT, strict=True)
    ]
    return fields


def from_worker_fields(fields: dict[bytes, bytes], kind: type[T]) -> T:
    """Return a WorkerRecord, or a struct of some of its fields."""
    values: dict[str, Any] = {}
    for key, value in fields.items():
        if value:
            name = key.decode()
            values[name] = value.decode() if name in _TEXT else msgspec.json.decode(value)
    return msgspec.convert(values, kind)


def item_field(item: str, view: str) -> bytes:
    """Return one text that sorts as (item, view) does: the two, with a zero byte between."""
    escaped = item.replace("\1", "\1\2").replace("\0", "\1\1")
    return f"{escaped}\0{view}".encode()


def item_key(field: bytes) -> ItemKey:
    """Undo `item_field`."""
    escaped, _, view = field.decode().partition("\0")
    return escaped.replace("\1\1", "\0").replace("\1\2", "\1"), view
