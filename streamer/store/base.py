"""What the service needs from a store: the read side, the outbox, and the owner's commit."""

from collections.abc import Iterator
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

FORMAT = 1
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


class Parcel(Struct, frozen=True):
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


class Saved(Struct, frozen=True):
    """A project's engine state. The store does not look inside."""

    head: bytes
    pages: dict[str, bytes]
    tail: list[bytes]


class ProjectWrite(Struct, kw_only=True):
    """What a batch did to one project. Removals come before writes."""

    project: str
    head: bytes
    pages: dict[str, bytes | None] | None = None  # a snapshot: empties the tail; None drops a page
    tail: bytes | None = None  # one more chunk
    deleted: bool = False  # remove all that readers see
    erased: list[str] = []  # workers to remove, with their alerts, refusals and rejected events
    removed: list[ItemKey] = []
    summary: Summary | None = None  # None leaves it as it is; a project is listed if it has one
    workers: list[WorkerRecord] = []
    consensus: list[Consensus] = []
    moved: set[ItemKey] | None = None  # those rows that may have a new status; None for any
    alerts: list[tuple[int, Alert]] = []  # with their rising numbers in the project's history
    open_alerts: list[str] | None = None  # ids; None leaves them as they are


class Commit(Struct, kw_only=True):
    """What a batch did to one partition."""

    next_offset: int
    state: bytes  # the owner's own notes
    projects: list[ProjectWrite] = []
    rejected: list[Rejected] = []
    outbox: dict[str, list[list[Message]]] = {}  # parcels, by destination


class Outbox(Protocol):
    """One owned partition's undelivered messages. Any thread may use it.

    Once the partition has moved, a call raises Fenced rather than give or drop a parcel.
    """

    partition: int

    def pending(self, destination: str, limit: int) -> list[Parcel]:
        """Return the oldest parcels that the destination has not acknowledged."""

    def acknowledge(self, destination: str, cursor: int) -> None:
        """Drop the destination's parcels up to this one."""

    def refuse(self, cursor: int, refusal: Refusal) -> None:
        """Acknowledge up to this parcel, and keep the refusal for people to see."""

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

    def refused(self, project: str | None = None, limit: int = 100) -> list[Refusal]:
        """Return the latest refused deliveries, newest first."""

    def position(self, partition: int) -> int:
        """Return the offset of the first record that the results do not yet reflect."""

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


def check_format(found: int, where: str) -> None:
    """Raise UnusableStore if a later version wrote the store."""
    if found > FORMAT:
        raise UnusableStore(
            f"{where} was written by a newer streamer (store format {found}; this version reads "
            f"up to {FORMAT}). Upgrade streamer, or rebuild from the log into an empty store."
        )
