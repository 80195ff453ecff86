"""What the service needs from a store: the read side, the outbox, and the owner's commit."""

import hashlib
from collections.abc import Collection, Iterator
from enum import StrEnum
from typing import Protocol

from msgspec import Struct

from streamer.core.api.outputs import (
    Alert,
    Consensus,
    ItemStatus,
    Summary,
    WorkerRecord,
    WorkerStatus,
)
from streamer.routing.queues import TaskQueues, TaskWrite

FORMAT = 3
POSTS = -1  # the partition of a rejected event that never reached the log
OUTPUT_TOPICS = "kafka"  # the destination that is no alert feed
KEPT_REJECTED = 1_000  # the latest, per partition
KEPT_REFUSED = 10_000

ItemKey = tuple[str, str]  # item, view


class StoreError(Exception):
    """The store cannot be reached, or refused. A write that raised this may still have landed."""


class Fenced(StoreError):
    """The partition has another owner, or the store has lost writes. Nothing was written."""


class UnusableStore(Exception):
    """The store is from a newer version, or is set up to lose data. Trying again cannot help."""


class Topic(StrEnum):
    """A kind of published message, and the end of its Kafka topic's name."""

    ALERTS = "alerts"
    CONSENSUS = "consensus"
    WORKERS = "workers"
    REJECTED = "rejected"


class Message(Struct, frozen=True, array_like=True, gc=False):
    """One output, ready to send."""

    topic: Topic
    key: bytes | None
    value: bytes | None  # JSON; None is a tombstone


class OutboxBatch(Struct, frozen=True):
    """Messages that are acknowledged together."""

    cursor: int  # how many messages have been queued for the destination, these included
    messages: list[Message]


class Rejected(Struct, frozen=True, kw_only=True):
    """An event that changed nothing, with the reason and its place in the input."""

    reason: str
    partition: int
    offset: int
    project: str | None  # None if the event could not be read
    value: str | None  # the start of the record
    time: float  # when it was appended
    events: int = 1  # that it stands for: a post is refused whole


class Refusal(Struct, frozen=True, kw_only=True):
    """A delivery that its receiver will never take."""

    destination: str
    reason: str
    time: float
    alert: Alert


class Verdict(Struct, frozen=True, kw_only=True):
    """Whether a worker may go on, and whether gold is due."""

    status: WorkerStatus = WorkerStatus.NEW
    reason: str = ""
    gold_due: bool = False
    gold_item: str | None = None


class HeldProject(Struct, frozen=True, kw_only=True):
    """A project that the engine cannot run. Its events wait in the store, in order."""

    project: str
    reason: str
    time: float  # when it was first held
    events: int  # how many wait
    first_offset: int  # the results reflect the log up to here


class Progress(Struct):
    """How far a partition's projects have come. The owner's notes start with these fields."""

    read_offset: int = 0  # every project has come this far, except those that are behind
    behind: dict[str, int] = {}  # each one's next offset
    held: dict[str, int] = {}  # the same for held projects, whose events wait in the store
    unpurged: dict[str, list[int]] = {}  # by `project_digest`, removals that the log still shows


class Saved(Struct, frozen=True):
    """A project's engine state. The store does not look inside."""

    head: bytes
    pages: dict[str, bytes]
    tail: list[bytes]


class ProjectWrite(Struct, kw_only=True):
    """What a batch did to one project. Removals come before writes."""

    project: str
    head: bytes  # empty leaves it as it is
    pages: dict[str, bytes | None] | None = None  # a snapshot: empties the tail; None drops a page
    tail: bytes | None = None  # one more chunk
    deleted: bool = False  # remove all that is stored of it; an empty head then writes nothing
    emptied: bool = False  # remove its snapshot, workers, consensus and alerts, to write them anew
    held: HeldProject | None = None
    waiting: bytes | None = None  # one more chunk of a held project's events
    released: bool = False  # it is held no more, and its chunks go
    erased: list[str] = []  # workers to remove, with their alerts, refusals and rejected events
    removed: list[ItemKey] = []
    summary: Summary | None = None  # None leaves it as it is; a project is listed if it has one
    workers: list[WorkerRecord] = []
    consensus: list[Consensus] = []
    moved: set[ItemKey] | None = None  # those rows that may have a new status; None for any
    alerts: list[tuple[int, Alert]] = []  # with their rising numbers in the project's history
    open_alerts: list[str] | None = None  # ids; None leaves them as they are
    tasks: TaskWrite | None = None


class Commit(Struct, kw_only=True):
    """What a batch did to one partition."""

    next_offset: int
    state: bytes  # the owner's own notes
    projects: list[ProjectWrite] = []
    rejected: list[Rejected] = []
    outbox: dict[str, list[list[Message]]] = {}  # batches, by destination
    marks: dict[bytes, bytes] = {}  # small notes that are kept for good, under digests


class Outbox(Protocol):
    """One owned partition's undelivered messages. Any thread may use it.

    Once the partition has moved, a call raises Fenced rather than give or drop a batch.
    """

    partition: int

    def pending(self, destination: str, limit: int) -> list[OutboxBatch]:
        """Return the oldest batches that the destination has not acknowledged."""

    def acknowledge(self, destination: str, cursor: int) -> None:
        """Drop the destination's batches up to this one."""

    def refuse(self, cursor: int, refusal: Refusal) -> None:
        """Acknowledge up to this batch, and keep the refusal for people to see."""

    def depth(self) -> dict[str, int]:
        """Return how many messages wait, by destination."""


class Lease(Outbox, Protocol):
    """The right to write one partition, until it is taken again."""

    next_offset: int
    state: bytes  # empty before the first commit

    def projects(self) -> list[str]:
        """Return the listed projects that are at home here."""

    def load(self, project: str) -> Saved | None:
        """Return a project's engine state, or None if it has none."""

    def held(self) -> list[HeldProject]:
        """Return the held projects that are at home here."""

    def waiting(self, project: str) -> list[bytes]:
        """Return the chunks of a held project's events, oldest first."""

    def marks(self, keys: Collection[bytes]) -> dict[bytes, bytes]:
        """Return those of these marks that have been written."""

    def commit(self, commit: Commit) -> None:
        """Write all of the commit or none. After any error the lease must not commit again."""

    def verify(self) -> None:
        """Raise Fenced unless the store is as this lease left it."""


class Store(Protocol):
    """Every project's current results. Any thread may use it; any call may raise StoreError.

    An unknown project reads as an empty one.
    """

    def projects(self) -> list[str]:
        """Return the projects' names, sorted."""

    def summary(self, project: str) -> Summary | None:
        """Return a project at a glance."""

    def verdict(self, project: str, worker: str) -> Verdict:
        """Answer a task router quickly. An unknown worker is new."""

    def worker(self, project: str, worker: str) -> WorkerRecord | None:
        """Return one worker's record."""

    def workers(
        self, project: str, status: WorkerStatus | None = None, offset: int = 0, limit: int = 100
    ) -> list[WorkerRecord]:
        """Return a page of workers: banned, watch, biased, ok, new; each by risk, then name."""

    def workers_by_name(
        self, project: str, after: str | None = None, limit: int = 100
    ) -> list[WorkerRecord]:
        """Return a page of workers in an order that new labels do not disturb."""

    def find_workers(self, project: str, part: str, limit: int = 100) -> list[WorkerRecord]:
        """Return, by name, the workers whose name contains this text in any case."""

    def item(self, project: str, item: str, view: str = "") -> Consensus | None:
        """Return one consensus."""

    def consensus(
        self,
        project: str,
        status: ItemStatus | None = None,
        after: ItemKey | None = None,
        limit: int = 100,
    ) -> list[Consensus]:
        """Return a page of consensus rows, by item and then view."""

    def open_alerts(self, project: str) -> list[Alert]:
        """Return the alerts that are firing."""

    def alerts(self, project: str, after: str | None = None, limit: int = 100) -> list[Alert]:
        """Return the history after an alert's id, oldest first; from the start if it is unknown."""

    def latest_alerts(
        self, project: str, before: str | None = None, limit: int = 100
    ) -> list[Alert]:
        """Return the history before an alert's id, newest first; from the end if it is unknown."""

    def rejected(self, project: str | None = None, limit: int = 100) -> list[Rejected]:
        """Return the latest rejected events, newest first."""

    def rejected_total(self, project: str | None = None) -> int:
        """Return how many events have ever been rejected, refused posts among them."""

    def note_refused_post(self, *records: Rejected) -> None:
        """List events that the API turned away. Their partition is POSTS."""

    def held(self) -> list[HeldProject]:
        """Return the projects whose events wait because the engine cannot run them."""

    def is_held(self, project: str) -> bool:
        """Say quickly whether a project is among those."""

    def saved(self, project: str, skip: int | None = None) -> Saved | None:
        """Return a project's engine state as one commit left it.

        With `skip`, the pages and that many chunks of the tail are left out.
        """

    def claim(self, key: str, holder: str, ttl_s: float) -> str:
        """Hold a key for so long, unless another does. Return whoever holds it now."""

    def claimed(self, key: str) -> str | None:
        """Return whoever holds a key."""

    def refused(self, project: str | None = None, limit: int = 100) -> list[Refusal]:
        """Return the latest refused deliveries, newest first."""

    def task_queues(self, project: str) -> TaskQueues:
        """Return a project's queues of tasks, and their reservations."""

    def position(self, partition: int, project: str | None = None) -> int:
        """Return the offset up to which the results reflect every record, or all of a project's."""

    def take(self, partition: int) -> Lease:
        """Become the partition's only writer."""

    def close(self) -> None:
        """Release connections."""


def all_consensus(
    store: Store, project: str, status: ItemStatus | None = None
) -> Iterator[Consensus]:
    """Yield every consensus row once, in order, holding one page at a time."""
    after = None
    while page := store.consensus(project, status, after, 2_000):
        yield from page
        after = page[-1].item, page[-1].view


def project_digest(project: str) -> str:
    """Return a key that stands for a project, and may outlive it."""
    return hashlib.sha256(project.encode()).hexdigest()[:32]


def check_format(found: int, where: str) -> None:
    """Raise UnusableStore if a later version wrote the store."""
    if found > FORMAT:
        raise UnusableStore(
            f"{where} was written by a newer streamer (store format {found}; this version reads "
            f"up to {FORMAT}). Upgrade streamer, or rebuild from the log into an empty store."
        )
