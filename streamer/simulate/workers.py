"""The kinds of simulated worker. What each answers is up to the job."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["honest", "biased", "ring", "random", "constant", "cycle", "sleeper"]
SPAMMERS: tuple[Kind, ...] = ("random", "constant", "cycle", "sleeper")


@dataclass
class SimulatedWorker:
    """A sleeper is honest for `turns_at` labels, then random. `favourite` is a class, from 0.

    A member of the ring mostly pastes its source's answer, and is otherwise honest.
    """

    name: str
    kind: Kind
    accuracy: float
    turns_at: int
    favourite: int
    given: int = 0

    @property
    def is_spamming(self) -> bool:
        """Say whether the next answer ignores the item."""
        return self.kind in SPAMMERS and (self.kind != "sleeper" or self.given >= self.turns_at)

    @property
    def is_biased(self) -> bool:
        """Say whether the worker attends, but leans in the job's own way."""
        return self.kind == "biased"

    def habit(self, choices: int) -> int | None:
        """Return which of some choices a spammer makes next, or None if it is any at random."""
        return {"constant": self.favourite % choices, "cycle": self.given % choices}.get(self.kind)
