"""Which alerts, rejected events and refused deliveries go with an erasure or a deletion."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

import msgspec

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.fields import BadEvent, name_of
from streamer.core.api.limits import MAX_ITEM_CHARS
from streamer.core.api.outputs import Alert
from streamer.store.base import ProjectWrite, Refusal, Rejected

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


def removals(writes: Sequence[ProjectWrite]) -> list[ProjectWrite]:
    """Return the writes that erase or delete."""
    return [write for write in writes if write.deleted or write.erased]


def is_about(alert: Alert, workers: Collection[str]) -> bool:
    """Say whether an alert names one of these workers, as its subject or as one of a group."""
    return any(name in workers for name in (alert.worker, *alert.evidence.get("members", ())))


def is_forgotten(record: Rejected | Refusal, writes: Sequence[ProjectWrite]) -> bool:
    """Say whether one of these erasures and deletions takes the record with it."""
    if isinstance(record, Refusal):
        own = (write for write in writes if write.project == record.alert.project)
        return any(write.deleted or is_about(record.alert, write.erased) for write in own)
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
            if "worker" in fields or fields.get("type", "label") != "label":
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
