"""What is known of one worker, across views."""

from array import array
from typing import cast

from msgspec import Struct

from streamer.core.api.outputs import Decision, Hold, WorkerStatus
from streamer.core.timeline import FloorTest, WorkerTimeline

ENGINE = "streamer"  # who made a decision, when no person did


class Rows(array):  # type: ignore[type-arg]  # not subscriptable before Python 3.12
    """Row numbers of the vote table, in order."""

    def __new__(cls, stored: bytes = b"") -> "Rows":
        return cast("Rows", super().__new__(cls, "i", stored))


class Worker(Struct, array_like=True):
    """Stored in field order: a new field goes last and has a default."""

    index: int
    name: str  # empty once erased
    timeline: WorkerTimeline
    rows: Rows
    skills: dict[int, int] = {}  # the present era's, by view
    eras: list[int] = []  # every skill, past and present
    labels: int = 0
    scored: int = 0
    wealth: float = 0.0  # a running estimate of the betting score; a trial finds the exact one
    retrial_at: int = 0  # the value of `scored` before which there is no new trial
    gold_rows: dict[int, None] = {}  # in the order that gold first judged them
    gold_right: int = 0
    gold_wrong: int = 0
    floor: FloorTest | None = None
    gold_due: bool = False
    status: WorkerStatus = WorkerStatus.NEW
    banned: bool = False
    by_person: bool = False  # the ban in force is a person's, so evidence cannot lift it
    banned_at: int | None = None
    held: Hold | None = None
    trusted: bool = False
    reason: str = ""
    history: list[Decision] = []
    curve: list[tuple[int, float, float, float]] = []
    curve_at: int = 5  # the value of `scored` at which the next point is taken
    curve_step: int = 5
    unsent: bool = True  # the record has changed since it was last published
