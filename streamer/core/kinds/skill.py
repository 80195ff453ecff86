"""What is known of one worker in one view, since their last drift."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from msgspec import Struct

from streamer.arrays import Ints
from streamer.core.ledger.table import Table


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


class SkillRows(Protocol):
    """Where a model keeps what it has learned of each skill, by slot."""

    def forget(self, slot: int) -> None:
        """Make room for a new skill, or drop all that has been learned of one."""

    def hand_on(self, old: int, new: int) -> None:
        """Carry a worker's habits into their next era."""


class StoredRows(Struct):
    """A SkillTable as plain values."""

    slots: int = 0
    columns: dict[str, bytes] = {}


class SkillTable(Table):
    """SkillRows of a fixed size. A subclass has the fields, and names in HABITS those handed on."""

    HABITS = tuple[str, ...]()

    def __init__(self, stored: StoredRows) -> None:
        super().__init__()
        self.slots = stored.slots
        self.reserve(stored.slots)
        self.load(stored.columns)

    def stored(self) -> StoredRows:
        """Return what builds this table again."""
        return StoredRows(self.slots, self.dump(0, self.slots))

    def forget(self, slot: int) -> None:
        self.slots = max(self.slots, slot + 1)
        self.reserve(self.slots)
        self.clear(slot)

    def hand_on(self, old: int, new: int) -> None:
        for name in self.HABITS:
            self.rows[name][new] = self.rows[name][old]


def slots_of(skills: Sequence[Skill]) -> Ints:
    """Return the skills' slots."""
    return np.array([skill.slot for skill in skills], np.intp)
