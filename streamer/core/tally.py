"""A project's running totals."""

from msgspec import Struct


class Tally(Struct):
    """Numbers that only events move."""

    events: int = 0
    labels: int = 0
    skips: int = 0
    refits: int = 0
    gold_labels: int = 0
    clock: float | None = None  # the latest time that any label has given
    crowd_dropped: bool = False
    recent_bans: list[int] = []  # how many votes had arrived at each automatic ban
