"""Keep an event that was sent before a removal from coming back after it.

An event that lands on another partition is forwarded home, and a removal may get there first. So
each removal leaves a mark with its time, under a digest and not a name. A forwarded event that was
sent before a mark that covers it is left out. Both times are in the log, so a rebuild agrees.
"""

import hashlib
from collections.abc import Callable, Collection

import msgspec
from msgspec import Struct

from streamer.core.api.events import DeleteProject, Erase, Event, Gold, Label, Retract, Ruling
from streamer.log.base import Place, Record
from streamer.runtime.backlog import Entry

ReadTombstones = Callable[[Collection[bytes]], dict[bytes, bytes]]


class _Sent(Struct, array_like=True):
    """When and where a record first reached the log."""

    time: float
    partition: int
    offset: int

    def precedes(self, other: "_Sent") -> bool:
        if self.partition == other.partition:
            return self.offset < other.offset
        return self.time <= other.time


def digest(*names: str | None) -> bytes:
    """Return a key that stands for these names without holding them."""
    return hashlib.sha256(msgspec.msgpack.encode(names)).digest()[:16]


class Tombstones:
    """The stored marks of a partition, and those that are yet to be committed."""

    def __init__(self, partition: int, read: ReadTombstones) -> None:
        self.new: dict[bytes, bytes] = {}
        self._partition = partition
        self._read = read

    def screen(self, entries: list[Entry]) -> tuple[list[Entry], list[Record]]:
        """Mark the removals. Return the events that count, and those that a removal overtook."""
        unusual = [entry for entry in entries if entry[1].origin or type(entry[0]) is not Label]
        covers = {record.offset: _covers(event) for event, record in unusual if record.origin}
        stored = self._read({key for keys in covers.values() for key in keys}) if covers else {}
        late: dict[int, Record] = {}
        for event, record in unusual:
            place = record.origin or Place(self._partition, record.offset)
            sent = _Sent(record.appended_at, place.partition, place.offset)
            found = (self.new.get(key) or stored.get(key) for key in covers.get(record.offset, ()))
            if any(sent.precedes(msgspec.msgpack.decode(m, type=_Sent)) for m in found if m):
                late[record.offset] = record
            elif key := _removes(event):
                self.new[key] = msgspec.msgpack.encode(sent)
        if late:
            entries = [entry for entry in entries if entry[1].offset not in late]
        return entries, list(late.values())


def _removes(event: Event) -> bytes | None:
    """Return the key of a removal. The engine itself remembers a retracted id or item."""
    match event:
        case DeleteProject():
            return digest(event.project)
        case Erase():
            return digest(event.project, event.worker)
        case Retract(id=None, worker=str()):
            return digest(event.project, event.worker, event.item, event.view)
        case Gold(label=None, claim=None) | Ruling(label=None):
            return _answer_key(event)
    return None


def _covers(event: Event) -> list[bytes]:
    """Return the keys of the removals that would take this event with them."""
    keys = [digest(event.project)]
    if worker := getattr(event, "worker", None):
        keys.append(digest(event.project, worker))
    if type(event) is Label or type(event) is Retract:
        keys += (digest(event.project, worker, event.item, view) for view in {None, event.view})
    elif type(event) is Gold or type(event) is Ruling:
        keys.append(_answer_key(event))
    return keys


def _answer_key(event: Gold | Ruling) -> bytes:
    return digest(event.project, None, event.item, event.view, type(event).__name__)
