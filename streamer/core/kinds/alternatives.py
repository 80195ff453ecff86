"""What a model is given in the ban test, and what it gives back."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from streamer.arrays import Bools, Floats, Ints, Records
from streamer.core.kinds.skill import Ballot, Skill

OWN = "own"  # the alternative that is in force


class Case(NamedTuple):
    """A vote, with what can judge it."""

    ballot: Ballot
    peers: list[Ballot]
    gold: float | None


class Cases(Sequence[Case]):
    """Many cases in one table of Ballots: each vote, followed by its peers."""

    def __init__(self, ballots: Records, ends: Ints, gold: Floats, skills: list[Skill]) -> None:
        self.ballots, self.ends, self.gold, self._skills = ballots, ends, gold, skills
        self.own = ballots[ends[:-1]]
        self.case = np.repeat(np.arange(len(gold)), np.diff(ends))  # (ballot,)

    def __len__(self) -> int:
        return len(self.gold)

    def __getitem__(self, place: Any) -> Any:
        return self._listed[place]

    def only(self, kept: Bools) -> "Cases":
        """Return some of the cases."""
        if kept.all():
            return self
        ends = np.append(0, np.diff(self.ends)[kept].cumsum())
        return Cases(self.ballots[kept[self.case]], ends, self.gold[kept], self._skills)

    @cached_property
    def _listed(self) -> list[Case]:
        columns = {name: self.ballots[name].tolist() for name in Ballot._fields}
        columns["skill"] = [self._skills[index] for index in columns["skill"]]
        ballots, ends = list(map(Ballot, *columns.values())), self.ends.tolist()
        return [
            Case(ballots[start], ballots[start + 1 : stop], gold if gold == gold else None)
            for start, stop, gold in zip(ends, ends[1:], self.gold.tolist(), strict=False)
        ]


class Alternative(Struct, frozen=True):
    """A hypothesis under which a worker attends to the items."""

    chances: Floats  # (case,)
    reading: list[int] | None = None  # to adopt, if it is a bias that can be corrected
    rarity: float = 0.0  # log odds against it, before the labels are seen
    blind: Floats | None = None  # (case,) a misreading's chances with the item ignored


class Mix(NamedTuple):
    """Cases whose answers fall into a few categories that all items share: see `own_mix`."""

    typical: Floats  # (case, category) a typical worker's chances, given gold or the peers
    given: Ints  # (case,) the worker's category
    grades: Floats | None = None  # (case,) their label as a number, if the categories rise in order


class Alternatives(Struct, frozen=True):
    """How well each alternative predicts a worker's labels."""

    by_name: dict[str, Alternative]  # OWN among them
    flat: Floats  # (case,) the chance of each label from someone who answers at random
    consensus: Floats  # (case,) the others' best value
    agreed: Bools
    mix: Mix | None = None


class SpamPattern(NamedTuple):
    """What is wrong with a spammer's labels, in words."""

    kind: str  # random, uniform or sloppy
    sentence: str | None  # in place of the usual count of matches
    by_chance: int  # how many would match if given to items at random
    contrast: str  # with a typical worker
