"""What a model is given in the ban test, and what it gives back."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from streamer.arrays import Bools, Floats, Ints, Records

OWN = "own"  # the alternative that is in force


class Cases:
    """Votes with what can judge them, in one table of Ballots: each vote, and then its peers."""

    def __init__(self, ballots: Records, ends: Ints, gold: Floats) -> None:
        self.ballots, self.ends, self.gold = ballots, ends, gold
        self.own = ballots[ends[:-1]]

    def __len__(self) -> int:
        return len(self.gold)

    def only(self, kept: Bools) -> "Cases":
        """Return some of the cases."""
        if kept.all():
            return self
        sizes = np.diff(self.ends)
        ends = np.append(0, sizes[kept].cumsum())
        return Cases(self.ballots[kept.repeat(sizes)], ends, self.gold[kept])


class Alternative(Struct, frozen=True):
    """A hypothesis under which a worker attends to the items."""

    chances: Floats  # (case,)
    permutation: list[int] | None = None  # to adopt, if it is a bias that can be corrected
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
