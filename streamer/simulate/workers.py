"""How each kind of simulated worker answers. Classes are counted from 0."""

from dataclasses import dataclass
from random import Random
from typing import Literal

from streamer.core.api.policy import Scale

Kind = Literal["honest", "biased", "random", "constant", "cycle", "sleeper"]
SPAMMERS: tuple[Kind, ...] = ("random", "constant", "cycle", "sleeper")
LOWEST, HIGHEST = 0.0, 100.0  # the range of a numeric truth


@dataclass
class SimulatedWorker:
    """A sleeper is honest for `turns_at` labels, then random. A biased worker leans upwards."""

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

    def answer(self, random: Random, truth: float, scale: Scale, classes: int) -> float:
        """Return the next answer: a class, or on a numeric scale a number."""
        if self.is_spamming:
            answer = self._spam(random, scale, classes)
        elif scale == "numeric":
            offset = 12.0 if self.kind == "biased" else 0.0
            answer = random.gauss(truth + offset, 30 * (1 - self.accuracy) + 1)
        else:
            answer = self._choose(random, int(truth), scale, classes)
        self.given += 1
        return answer

    def _spam(self, random: Random, scale: Scale, classes: int) -> float:
        if self.kind == "constant":
            choice = self.favourite
        elif self.kind == "cycle":
            choice = self.given % classes
        elif scale == "numeric":
            return random.uniform(LOWEST, HIGHEST)
        else:
            choice = random.randrange(classes)
        return HIGHEST * (choice + 0.5) / classes if scale == "numeric" else choice

    def _choose(self, random: Random, truth: int, scale: Scale, classes: int) -> int:
        is_right = random.random() < self.accuracy
        if scale == "ordinal":
            seen = truth + (self.kind == "biased") + (0 if is_right else random.choice((-1, 1)))
            return min(max(seen, 0), classes - 1)
        if self.kind == "biased" and truth == (self.favourite + 1) % classes:
            return self.favourite if is_right else truth
        return truth if is_right else (truth + random.randrange(1, classes)) % classes
