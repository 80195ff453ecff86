"""What is known of one worker in one view, since their last drift."""

from typing import NamedTuple

from msgspec import Struct


class Skill(Struct, array_like=True, gc=False):
    """A worker, as a view's model sees them."""

    index: int
    worker: int
    view: int
    slot: int  # its place among the view's skills
    labels: int = 0  # as of the last look at the worker
    skill_hint: float = 0.0  # what other views or a prior suggest, relative to the crowd
    bias_hint: float = 0.0
    permutation: list[int] = []  # the class that the worker takes each class for, if not itself
    bias: str | None = None
    relative: tuple[float, float] | None = None  # `Model.relative` at its last review, for hints


class Ballot(NamedTuple):
    """One vote in a cell, as a model weighs it."""

    code: int
    number: float
    skill: Skill
    share: float = 1.0  # of an independent vote's evidence: less where workers share a source
    source: int = 0  # 0 for an independent worker
    counted: bool = True  # false while the worker is banned
