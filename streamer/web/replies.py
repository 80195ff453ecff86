"""The bodies that the HTTP API adds to the engine's outputs."""

from msgspec import Struct

from streamer.core.api.events import Action
from streamer.core.api.outputs import Alert, Consensus, WorkerRecord, WorkerStatus
from streamer.store.base import Refusal, Rejected


class BadRow(Struct, frozen=True):
    """One event of a batch that cannot be accepted. Rows and lines count from 1."""

    row: int
    reason: str


class Problem(Struct, frozen=True, omit_defaults=True):
    """Why a request was refused."""

    error: str
    rows: list[BadRow] = []


class Receipt(Struct, frozen=True):
    """The events are durable in the log. If `applied`, every later read reflects them."""

    accepted: int
    applied: bool


class WebhookReceipt(Struct, frozen=True):
    """What became of a webhook call. Results such as spans and boxes are counted by type."""

    accepted: int
    rejected: list[str]
    out_of_scope: dict[str, int]


class Check(Struct, frozen=True):
    """Whether a worker may go on, and whether the next task should be gold."""

    allowed: bool
    status: WorkerStatus
    reason: str
    gold_due: bool
    gold_item: str | None


class Ruling(Struct, frozen=True):
    """A person's decision about a worker, with who made it and why."""

    action: Action
    by: str
    reason: str


class WorkerPage(Struct, frozen=True):
    """A page of workers. `next` is null on the last."""

    rows: list[WorkerRecord]
    next: str | None


class ItemPage(Struct, frozen=True):
    """A page of consensus rows. `next` is null on the last."""

    rows: list[Consensus]
    next: str | None


class AlertPage(Struct, frozen=True):
    """A page of alerts. `next` is null on the last."""

    rows: list[Alert]
    next: str | None


class Problems(Struct, frozen=True):
    """The latest events that changed nothing, and deliveries that a receiver refused."""

    rejected: list[Rejected]
    refused: list[Refusal]
