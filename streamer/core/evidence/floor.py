"""A test, valid however often it is checked, that a worker's accuracy on gold is under a floor."""

from collections.abc import Iterable
from functools import lru_cache
from math import fsum
from typing import Self

from msgspec import Struct, field

# Each bet is on odds of being right that are this many times lower than the floor's, and gets this
# share of every stake. Under a floor of 80% they are on accuracies of 71%, 50% and 20%.
BETS = ((1.6, 0.25), (4.0, 0.6), (16.0, 0.15))
FIRST_STAKE = 0.5
HALF_STAKED_AT = 20  # gold results, by which half of the rest has been staked
MAX_WEALTH = 1e200  # giving wealth away never breaks the guarantee


class FloorTest(Struct, array_like=True):
    """Bets against the worker, starting with a wealth of 1.

    While the chance of a right answer is at least `floor` each time, wealth is a supermartingale,
    so it ever reaches 1/alpha with a chance of at most alpha (Ville's inequality). Part of the
    wealth is held back and staked later, so a long good record does not hide a late fall.

    >>> FloorTest.replay(0.8, [True, False] * 15).wealth > 200
    True
    """

    floor: float
    results: int = 0
    reserve: float = 1.0
    staked: list[float] = field(default_factory=lambda: [0.0] * len(BETS))

    @classmethod
    def replay(cls, floor: float, results: Iterable[bool]) -> Self:
        """Return the test as it stands after these gold results, oldest first."""
        test = cls(floor)
        for right in results:
            test.update(right)
        return test

    @property
    def wealth(self) -> float:
        """The evidence that the worker is, or has fallen, under the floor."""
        return self.reserve + fsum(self.staked)

    def update(self, right: bool, weight: float = 1.0) -> None:
        """Settle the bets on one gold result. The weights of an item's views sum to one."""
        reserve = (1 - FIRST_STAKE) * HALF_STAKED_AT / (HALF_STAKED_AT + self.results)
        stake = self.reserve - reserve
        self.staked = [
            min((held + stake * share) * payoff**weight, MAX_WEALTH)
            for held, (share, payoff) in zip(self.staked, _payoffs(self.floor, right), strict=True)
        ]
        self.reserve = reserve
        self.results += 1


@lru_cache(maxsize=64)
def _payoffs(floor: float, right: bool) -> tuple[tuple[float, float], ...]:
    """Return each bet's share and its likelihood ratio against the floor."""
    return tuple(
        (share, (1.0 if right else lower) / (floor + lower * (1 - floor))) for lower, share in BETS
    )
