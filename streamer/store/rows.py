"""Stored forms and rules that both stores share."""

from itertools import chain

import msgspec
import zstandard

from streamer.core.api.outputs import Consensus, WorkerRecord, WorkerStatus
from streamer.store.base import (
    Commit,
    OutboxBatch,
    Progress,
    Refusal,
    Rejected,
    Verdict,
    project_digest,
)

to_json = msgspec.json.Encoder().encode
_pack = msgspec.msgpack.Encoder().encode
_batch = msgspec.msgpack.Decoder(OutboxBatch).decode
_consensus = msgspec.msgpack.Decoder(
    msgspec.defstruct(
        "Answer",
        [(f.name, f.type, f.default) for f in msgspec.structs.fields(Consensus)[3:]],
        array_like=True,
        gc=False,
    )
).decode  # a row that was written before a field existed gets that field's default

PROBLEMS: dict[str, type[Rejected | Refusal]] = {"rejected": Rejected, "refused": Refusal}

_BANDS = {
    WorkerStatus.BANNED: 0,
    WorkerStatus.WATCH: 2,
    WorkerStatus.BIASED: 4,
    WorkerStatus.OK: 6,
    WorkerStatus.NEW: 8,
}


def rank_of(worker: WorkerRecord) -> float:
    """Return a number that sorts workers by status, and then by falling risk."""
    return _BANDS[worker.status] + 1 - float(worker.risk)


def ranks_of(status: WorkerStatus | None) -> tuple[int, int]:
    """Return the lowest and highest rank of a status, or of all."""
    return (0, 9) if status is None else (_BANDS[status], _BANDS[status] + 1)


def pack_consensus(row: Consensus) -> bytes:
    """Return a consensus without the names that its key already holds."""
    return _pack(msgspec.structs.astuple(row)[3:])


def unpack_consensus(project: str, item: str, view: str, packed: bytes) -> Consensus:
    """Undo `pack_consensus`."""
    return Consensus(project, item, view, *msgspec.structs.astuple(_consensus(packed)))


def pack_batch(batch: OutboxBatch) -> bytes:
    """Return a batch as it is stored."""
    return zstandard.compress(_pack(batch), 1)


def unpack_batch(packed: bytes) -> OutboxBatch:
    """Undo `pack_batch`."""
    return _batch(zstandard.decompress(packed))


def project_of(record: Rejected | Refusal) -> str | None:
    """Return the project that a record belongs to, if that is known."""
    return record.project if isinstance(record, Rejected) else record.alert.project


def position_of(next_offset: int, state: bytes | None, project: str | None) -> int:
    """Return how far a project has come, which may be further than its partition."""
    progress = msgspec.json.decode(state or b"{}", type=Progress)
    if project is None:
        return min([next_offset, *chain(*progress.unpurged.values())])
    if progress.unpurged and (removals := progress.unpurged.get(project_digest(project))):
        return min(removals)
    if project in progress.held:
        return progress.held[project]
    return max(next_offset, progress.behind.get(project, progress.read_offset))


class VerdictFields(msgspec.Struct):
    """The fields of a worker's record that make a verdict."""

    status: WorkerStatus
    message: str = ""
    gold_due: bool = False
    gold_item: str | None = None

    def verdict(self) -> Verdict:
        """Return what a router may pass on to the worker, so never the private reason."""
        return Verdict(
            status=self.status,
            reason=self.message,
            gold_due=self.gold_due,
            gold_item=self.gold_item,
        )


class Cursors:
    """How many messages each destination has been given, and has acknowledged."""

    def __init__(self, queued: dict[str, int], sent: dict[str, int]) -> None:
        self.queued = queued
        self.sent = sent

    def number(self, commit: Commit) -> list[tuple[str, int, bytes]]:
        """Return the commit's batches as (destination, cursor, packed batch), in order."""
        numbered = []
        for destination, batches in commit.outbox.items():
            cursor = self.queued.get(destination, 0)
            for messages in batches:
                cursor += len(messages)
                numbered.append((destination, cursor, pack_batch(OutboxBatch(cursor, messages))))
        return numbered

    def advance(self, numbered: list[tuple[str, int, bytes]]) -> None:
        """Note batches that are now stored."""
        # A new dict, because other threads may be reading the old one.
        self.queued = self.queued | {destination: cursor for destination, cursor, _ in numbered}

    def depth(self) -> dict[str, int]:
        """Return how many messages wait, by destination."""
        return {name: queued - self.sent.get(name, 0) for name, queued in self.queued.items()}
