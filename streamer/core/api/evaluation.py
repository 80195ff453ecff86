"""What an evaluation of models yields: a leaderboard, and preferences to train on."""

from typing import Literal

from msgspec import Struct

Basis = Literal["comparisons", "people", "people and judge", "judge"]


class Rank(Struct, frozen=True):
    """One system's place in one view, with its 95% interval. A view's rows come best first.

    In a rated view the score is a mean on the labels' own scale. Among pairs and rankings it is a
    Bradley-Terry score: the difference of two is the log odds that one is preferred to the other.
    """

    name: str
    view: str
    score: float
    low: float
    high: float
    comparisons: int  # votes on it; in a rated view, its items
    basis: Basis = "comparisons"  # with "judge", the score is only models' opinion
    judge: str | None = None  # the models whose labels the score uses
    ahead_of_next: bool | None = None  # shown to beat the row below; None in a view's last row
    labels_needed: int | None = None  # more, on both, to show that; None if shown or out of reach
    reason: str = ""  # all of this as sentences


class Preference(Struct, frozen=True, gc=False):
    """One answer that was preferred to another. Without their texts, the names stand in."""

    item: str
    view: str
    prompt: str
    chosen: str
    rejected: str
    confidence: float
    strength: float | None  # the mean of those who chose it and said: 1 slightly to 3 much
    chosen_system: str
    rejected_system: str
