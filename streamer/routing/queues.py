"""What the choice of a task needs from a store.

A reservation changes no result, so it is no event: any replica takes one straight from the store.
The commit that applies a label also ends its reservation, so a label is never counted twice, and
never not at all.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Protocol

from msgspec import Struct

from streamer.core.api.events import Item


class Lane(IntEnum):
    """The queues that items wait in, each by priority and then name. The numbers are stored."""

    FRESH = 0  # no label yet
    LEANING = 1  # one more label may finish it
    SPLIT = 2  # its labels disagree, or were rejected or are outdated
    MODELS = 3  # only models have labelled it
    GOLD = 4  # needs no label, but can test a worker
    SAMPLE = 5  # a system's output that no person has rated; see `sampling`


class Claim(IntEnum):
    """How an attempt to reserve an item ended."""

    RESERVED = 0
    GONE = 1  # it is finished or fully reserved, or the worker has had it
    SPENT = 2  # the budget has no room
    BUSY = 3  # the worker wanted a single task, and another request has just reserved one


class Entry(Struct, frozen=True, gc=False):
    """An item in a lane."""

    item: str
    lane: Lane
    priority: float
    labels: int  # in the open view that has fewest


class Page(Struct, frozen=True):
    """A part of a lane, as one worker finds it."""

    free: list[Entry]  # the items that have room, and that the worker has never had
    end: Entry | None  # the last item that was read, unless the lane ends here


class Reservation(Struct, frozen=True, gc=False):
    """An item that is in flight for a worker."""

    item: str
    lane: Lane | None  # None if the item has since left the queues
    expires: float
    sent: bool  # the label has been posted, and is not yet applied


class Response(Struct, frozen=True, gc=False):
    """A worker has dealt with an item."""

    item: str
    worker: str
    voted: bool  # not skipped or refused


class QueueState(Struct, frozen=True):
    """The state of a project that has registered items."""

    in_flight: int  # tasks reserved, or sent and not yet applied
    left: int | None  # tasks that the budget buys, those in flight among them
    has_open: bool


class TaskWrite(Struct, kw_only=True):
    """What a batch did to a project's queues."""

    left: int | None = None
    registered: list[Item] = []  # one with only a name removes what was said of it
    queued: list[Entry] = []
    finished: list[str] = []
    responses: list[Response] = []
    forgotten: list[tuple[str, str]] = []  # item, worker: as if never had; after the responses
    weights: dict[str, float] | None = None  # of every system, if they have changed


class TaskQueues(Protocol):
    """One project's queues and reservations. Any thread of any replica may use them.

    An item has room for `max(1, min_labels - labels)` reservations: the labels that it is sure to
    need. So workers at once buy no label that they would not have bought in turn. A `min_labels` of
    0 is for gold, which has room for everyone.
    """

    def state(self, now: float) -> QueueState | None:
        """Return the project's state, or None if it has never had an item."""

    def scan(
        self,
        worker: str,
        after: Mapping[Lane, Entry | None],
        min_labels: int,
        size: int,
        now: float,
    ) -> list[Page]:
        """Read `size` items of each of these lanes, from its start or from after an entry."""

    def reservations(self, worker: str, now: float) -> list[Reservation]:
        """Return what is in flight for a worker, in any order."""

    def workers_on(self, item: str, now: float) -> tuple[list[str], list[str]]:
        """Return the workers who have voted on an item, and those who hold it."""

    def claim(
        self,
        worker: str,
        item: str,
        min_labels: int,
        now: float,
        until: float,
        *,
        max_holders: int | None = None,
        more: bool = True,
    ) -> Claim:
        """Reserve a queued item atomically, unless more than `max_holders` hold it already.

        Without `more`, the worker must hold no other item that they have yet to answer.
        """

    def release(self, worker: str, item: str, now: float) -> bool:
        """End a reservation whose label has not been sent; say whether there was one.

        The worker still never gets the item again.
        """

    def expect(self, pairs: Sequence[tuple[str, str]], until: float) -> None:
        """Count labels, as (item, worker), as in flight until they are applied or time is up."""

    def about(self, item: str) -> Item | None:
        """Return an item as it was registered, if that said more than its name and priority."""

    def weights(self) -> dict[str, float]:
        """Return each system's weight in the sample."""
