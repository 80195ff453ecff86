"""The work of workers and teams in a period, and what a worker may be told of their mistakes.

A period runs from `since` up to but not including `until`, in epoch seconds; None leaves that end
open. Intervals are 95%.
"""

from typing import Literal

from msgspec import Struct

FoundBy = Literal["ruling", "rejection", "consensus"]


class Work(Struct, frozen=True, kw_only=True):
    """Figures for some labels."""

    labels: int = 0
    accuracy: float | None = None  # None while gold, peers and random checks have judged none
    accuracy_low: float | None = None
    accuracy_high: float | None = None
    checked: int = 0  # labels that a reviewer has ruled on or rejected, picked at random or not
    accepted: int = 0  # at the first check
    accepted_share: float | None = None
    seconds: float | None = None  # time on task, over the tasks that give it
    median_seconds: float | None = None  # of one task


class WorkerWork(Work, frozen=True, kw_only=True):
    """One worker's labels in a period."""

    worker: str
    team: str  # empty for none
    banned: bool  # now


class TeamWork(Work, frozen=True, kw_only=True):
    """One team's labels in a period."""

    team: str  # empty for the workers who have none
    workers: int = 0  # who gave a label
    banned: int = 0  # of those, now


class WorkReport(Struct, frozen=True, kw_only=True):
    """Every team and worker with a label in a period, by name."""

    since: float | None
    until: float | None
    teams: list[TeamWork]
    workers: list[WorkerWork]
    untimed: int  # labels that the period leaves out because they have no time


class Mistake(Struct, frozen=True, kw_only=True):
    """A label that was found wrong. It is never on an item that has gold."""

    item: str
    view: str
    label: str
    expected: str | None  # None for a rejection, until a ruling or other people give the answer
    found_by: FoundBy
    reason: str = ""  # a rejection's; the note on a ruling is for the team alone
    time: float | None = None  # of the label


class Confusion(Struct, frozen=True):
    """How often one class was given for another."""

    view: str
    label: str
    expected: str
    count: int


class Feedback(Struct, frozen=True, kw_only=True):
    """What a worker may be shown. Nothing in it tells gold from other items, or names anyone."""

    worker: str
    since: float | None
    until: float | None
    labels: int
    wrong: int
    confusions: list[Confusion]  # commonest first
    mistakes: list[Mistake]  # the latest 100, newest first


class TeamReport(Struct, frozen=True, kw_only=True):
    """One team's period, for its manager. It names no item and no worker of another team."""

    team: str
    since: float | None
    until: float | None
    total: TeamWork
    previous: TeamWork | None  # the period of the same length before it, if that has labels
    workers: list[WorkerWork]
    days: dict[str, int]  # labels by UTC date, as 2026-03-02; days with none are left out
    confusions: list[Confusion]  # commonest first
    rejections: dict[str, int]  # by reason, commonest first
    untimed: int
