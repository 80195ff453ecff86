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
    """The queues that items wait in. Each is in order of priority, then name."""

    FRESH = 0  # no label yet
    LEANING = 1  # one more label may finish it
    SPLIT = 2  # its labels disagree
    MODELS = 3  # only models have labelled it
    GOLD = 4  # needs no label, but can test a worker


class Claim(IntEnum):
    """How an attempt to reserve an item ended."""

    TAKEN = 0
    GONE = 1  # it is finished or fully reserved, or the worker has had it
    SPENT = 2  # the budget has no room


class Place(Struct, frozen=True, gc=False):
    """Where an item waits."""

    item: str
    lane: Lane
    priority: float
    labels: int  # in the open view that has fewest


class Stretch(Struct, frozen=True):
    """A part of a lane, as one worker finds it."""

    offers: list[Place]  # the items that have room, and that the worker has never had
    end: Place | None  # the last item that was looked at, unless the lane ends here


class Answer(Struct, frozen=True, gc=False):
    """A worker has dealt with an item."""

    item: str
    worker: str
    voted: bool  # not skipped or refused


class Load(Struct, frozen=True):
    """The state of a project that has registered items."""

    in_flight: int  # tasks reserved, or sent and not yet applied
    left: int | None  # tasks that the budget buys, those in flight among them
    has_open: bool


class TaskWrite(Struct, kw_only=True):
    """What a batch did to a project's queues."""

    left: int | None = None
    registered: list[Item] = []  # one with only a name removes what was said of it
    placed: list[Place] = []
    finished: list[str] = []
    answers: list[Answer] = []


class Desk(Protocol):
    """One project's queues and reservations. Any thread of any replica may use it.

    An item has room for `max(1, min_labels - labels)` reservations: the labels that it is sure to
    need. So workers at once buy no label that they would not have bought in turn.
    """

    def load(self, now: float) -> Load | None:
        """Return the project's state, or None if it has never had an item."""

    def look(
        self,
        worker: str,
        after: Mapping[Lane, Place | None],
        min_labels: int,
        size: int,
        now: float,
    ) -> list[Stretch]:
        """Look at `size` items of each of these lanes, from its start or from after a place."""

    def holding(self, worker: str, now: float) -> dict[str, bool]:
        """Return the items that are reserved for a worker, and whether each is gold."""

    def takers(self, item: str, now: float) -> tuple[list[str], list[str]]:
        """Return the workers who have voted on an item, and those who hold it."""

    def claim(
        self, worker: str, item: str, min_labels: int, most: int | None, now: float, until: float
    ) -> Claim:
        """Reserve an item atomically, unless more than `most` hold it already.

        A `min_labels` of 0 is for gold, which has room for everyone.
        """

    def release(self, worker: str, item: str, now: float) -> bool:
        """End a reservation whose label has not been sent; say whether there was one.

        The worker still never gets the item again.
        """

    def expect(self, pairs: Sequence[tuple[str, str]], until: float) -> None:
        """Count labels, as (item, worker), as in flight until they are applied or time is up."""

    def about(self, item: str) -> Item | None:
        """Return an item as it was registered, if that said more than its name and priority."""


def says_more(item: Item) -> bool:
    """Say whether a worker would be shown anything of an item but its name."""
    return bool(item.text or item.url or item.views or item.topic)
