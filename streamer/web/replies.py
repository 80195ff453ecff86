"""The bodies that the HTTP API adds to the engine's outputs."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import Meta, Struct

from streamer.core.api.events import Action, Ruling
from streamer.core.api.fields import BadEvent
from streamer.core.api.limits import MAX_NAME_CHARS
from streamer.core.api.outputs import Alert, WorkerRecord, WorkerStatus
from streamer.store.base import HeldProject, Refusal, Rejected

T = TypeVar("T")
ItemOrder = Literal["name", "confidence", "labels", "needs"]
GoldAction = Literal["confirm", "correct", "promote", "withdraw"]
BlocAction = Literal["ban", "trust", "undo"]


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


class Removal(Receipt, frozen=True, omit_defaults=True):
    """The receipt for an erasure or a deletion."""

    remains: str = ""  # what outlives it, as a sentence; empty if nothing does


class WebhookReceipt(Struct, frozen=True):
    """What became of a webhook call. Results such as spans and boxes are counted by type."""

    accepted: int
    rejected: list[str]
    out_of_scope: dict[str, int]


class Check(Struct, frozen=True):
    """Whether a worker may go on, and whether the next task should be gold."""

    allowed: bool
    status: WorkerStatus
    reason: str  # the worker may see it
    gold_due: bool
    gold_item: str | None
    known_project: bool = True  # false before its first event, or if its name is mistyped


class Released(Struct, frozen=True):
    """Whether the worker held the item, with no label on its way."""

    released: bool


class _Signed(Struct, frozen=True, kw_only=True):
    by: Annotated[str, Meta(max_length=MAX_NAME_CHARS)] = ""  # a named token supplies its own


class WorkerDecision(_Signed, frozen=True):
    """A person's decision about a worker, with who made it and why."""

    action: Action
    reason: str  # for the team alone
    message: str = ""  # what a banned worker may be told
    expect: int | None = None  # the record's `decisions`, as it was read


class BlocDecision(_Signed, frozen=True):
    """A person's decision about every member of a bloc."""

    action: BlocAction
    reason: str
    message: str = ""
    members: list[str] | None = None  # as they were read
    expect: dict[str, int] | None = None  # each member's `decisions`, as they were read

    def __post_init__(self) -> None:
        if not self.reason.strip():
            raise BadEvent("reason is blank")


class ItemDecision(_Signed, frozen=True):
    """An expert's final answer. A null label withdraws it."""

    label: Any
    reason: str = ""
    replace: bool = False  # another expert's ruling, whatever it is
    expect: str | None = None  # the ruling as it was read, or "" for none; only that is replaced
    random: bool = False  # the item was picked without regard to its labels
    drawn: bool = False  # and it came from streamer's own sample


class Rejection(_Signed, frozen=True):
    """A reviewer's word that labels are wrong, without the right one."""

    workers: Annotated[list[str], Meta(min_length=1, max_length=1_000)] | None = None
    reason: str = ""  # the worker may be shown it
    random: bool = False  # these two are as in a ruling
    drawn: bool = False
    withdraw: bool = False


class GoldStep(_Signed, frozen=True):
    """What to do about an item's gold. Only a correction has a label."""

    action: GoldAction
    label: Any = None
    reason: str = ""
    replace: bool = False  # these two are as in a ruling
    expect: str | None = None
    expect_gold: str | None = None  # the gold as it was read


class Undo(_Signed, frozen=True):
    """The answer that an expert takes back, and the item's ruling and gold before it."""

    label: Any
    ruling: Ruling | None = None
    gold: str | None = None


class GuidelineChange(Struct, frozen=True, forbid_unknown_fields=True):
    """A new version of the instructions. Without classes or views, it concerns all."""

    version: str
    note: str = ""
    classes: list[str] = []
    views: list[str] = []


class ReviewRequest(_Signed, frozen=True):
    """An expert's request for items to rule on."""

    count: Annotated[int, Meta(ge=1, le=100)] = 1
    audit: bool = False  # from the random sample, not the queue
    skip: Annotated[list[tuple[str, str]], Meta(max_length=10_000)] = []  # item, view


class Listing(Struct, Generic[T], frozen=True):
    """A page of a list. `next` is null on the last, and `previous` on the first."""

    rows: list[T]
    next: str | None
    previous: str | None = None
    total: int = 0


class WorkerPage(Struct, frozen=True):
    """A page of workers. `next` is null on the last."""

    rows: list[WorkerRecord]
    next: str | None


class AlertPage(Struct, frozen=True):
    """A page of alerts. `next` is null on the last."""

    rows: list[Alert]
    next: str | None


class Cause(Struct, frozen=True):
    """One reason for rejections, and how many events it cost."""

    reason: str
    count: int


class Problems(Struct, frozen=True):
    """The latest events that changed nothing, and deliveries that a receiver refused."""

    rejected: list[Rejected]
    refused: list[Refusal]
    total: int = 0  # of the events ever rejected, those of refused posts among them
    causes: list[Cause] = []  # of the latest 1,000, commonest first
    held: list[HeldProject] = []
