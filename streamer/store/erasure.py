"""What an erasure or a deletion does to alerts, rejected events and deliveries."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.fields import BadEvent, name_of, without_names
from streamer.core.api.limits import MAX_ITEM_CHARS
from streamer.core.api.outputs import Alert
from streamer.store.base import Message, OutboxBatch, ProjectWrite, Refusal, Rejected, Topic
from streamer.store.rows import pack_batch, to_json, unpack_batch

_FREE_TEXT = {"by", "reason", "message", "model"}  # of an alert's evidence
_REMOVED = Message(Topic.ALERTS, None, None)
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


def removals(writes: Sequence[ProjectWrite]) -> list[ProjectWrite]:
    """Return the writes that erase or delete."""
    return [write for write in writes if write.deleted or write.erased]


def alert_without(alert: Alert, workers: Collection[str]) -> Alert | None:
    """Return None for an alert about one of these workers, and any other without their names."""
    if any(name in workers for name in (alert.worker, *alert.evidence.get("members", ()))):
        return None
    evidence = {
        key: without_names(value, workers) if key in _FREE_TEXT and type(value) is str else value
        for key, value in alert.evidence.items()
    }
    return replace(alert, reason=without_names(alert.reason, workers), evidence=evidence)


def alert_after(alert: Alert, writes: Sequence[ProjectWrite]) -> Alert | None:
    """Return what these erasures and deletions leave of an alert."""
    for write in writes:
        if write.project == alert.project:
            return None if write.deleted else alert_without(alert, write.erased)
    return alert


def batch_after(packed: bytes, writes: Sequence[ProjectWrite]) -> bytes:
    """Return the same of a feed's packed batch. A removed alert leaves an empty message."""
    batch, messages = unpack_batch(packed), []
    for message in batch.messages:
        if message.value and message.topic is Topic.ALERTS:
            alert = msgspec.json.decode(message.value, type=Alert)
            if (kept := alert_after(alert, writes)) != alert:
                message = replace(message, value=to_json(kept)) if kept else _REMOVED
        messages.append(message)
    return packed if messages == batch.messages else pack_batch(OutboxBatch(batch.cursor, messages))


def is_removed(record: Rejected | Refusal, writes: Sequence[ProjectWrite]) -> bool:
    """Say whether one of these erasures and deletions takes the record with it."""
    if isinstance(record, Refusal):
        return alert_after(record.alert, writes) != record.alert
    project, worker, text = _subject(record)
    for write in writes:
        if project not in (None, write.project):
            continue
        if write.deleted and (project is not None or _mentions(text, [write.project])):
            return True
        if worker in write.erased if worker is not None else _mentions(text, write.erased):
            return True
    return False


def _subject(record: Rejected) -> tuple[str | None, str | None, str]:
    """Return the project and the worker as far as the record's fields give them, and its text."""
    text = record.value or record.reason
    project, worker = record.project, None
    with suppress(msgspec.DecodeError, RecursionError, BadEvent):
        if isinstance(fields := msgspec.json.decode(text), dict):
            project = project or name_of("", fields.get("project", DEFAULT_PROJECT), MAX_ITEM_CHARS)
            if fields.get("type", "label") != "label":  # a name may be in a policy, or a note
                return project, None, f"{record.reason} {text}"
            if "worker" in fields:
                worker = name_of("", fields.get("worker"), MAX_ITEM_CHARS, may_be_empty=True)
    return project, worker, text


def _mentions(text: str, names: Sequence[str]) -> bool:
    """Say whether broken JSON holds one of the names whole, as it is or with escapes."""
    return any(
        name in spelling and re.search(rf"(?<![\w.@-]){re.escape(name)}(?![\w@-]|\.\w)", spelling)
        for spelling in {text, _ESCAPES.sub(_unescaped, text)}
        for name in names
    )


def _unescaped(escapes: re.Match[str]) -> str:
    try:
        return msgspec.json.decode(f'"{escapes[0]}"', type=str)
    except msgspec.DecodeError:  # half of a surrogate pair
        return escapes[0]
