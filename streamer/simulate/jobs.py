"""What there is to label on each scale, and how a worker who attends, or does not, answers."""

import json
from collections.abc import Sequence
from random import Random
from typing import Any, Protocol

from streamer.core.api.policy import Scale
from streamer.simulate.workers import SimulatedWorker

LOWEST, HIGHEST = 0.0, 100.0  # the range of a numeric truth
_PETS = ("cat", "dog", "bird", "fish", "rabbit", "horse", "turtle", "hamster")

Fields = dict[str, Any]  # of a Label: `label`, and for a pair `left` and `right`


class Job(Protocol):
    """A truth is whatever the job finds handy."""

    def truth(self, random: Random) -> Any:
        """Return the truth of a new item."""

    def spell(self, truth: Any) -> str:
        """Return a truth as a label."""

    def answer(self, random: Random, worker: SimulatedWorker, truth: Any) -> Fields:
        """Return a worker's next answer."""


def pet_names(count: int) -> Sequence[str]:
    """Return names for so many classes."""
    return _PETS[:count] if count <= len(_PETS) else [f"class-{n + 1}" for n in range(count)]


class ClassJob:
    """A biased worker takes one class for another, or on an ordinal scale grades a step high."""

    def __init__(self, scale: Scale, classes: int) -> None:
        self._ordered = scale == "ordinal"
        self._names = [str(n + 1) for n in range(classes)] if self._ordered else pet_names(classes)

    def truth(self, random: Random) -> int:
        return random.randrange(len(self._names))

    def spell(self, truth: int) -> str:
        return self._names[truth]

    def answer(self, random: Random, worker: SimulatedWorker, truth: int) -> Fields:
        if not worker.is_spamming:
            return {"label": self.spell(self._choose(random, worker, truth))}
        habit = worker.habit(len(self._names))
        return {"label": self.spell(self.truth(random) if habit is None else habit)}

    def _choose(self, random: Random, worker: SimulatedWorker, truth: int) -> int:
        is_right, classes = random.random() < worker.accuracy, len(self._names)
        if self._ordered:
            seen = truth + worker.is_biased + (0 if is_right else random.choice((-1, 1)))
            return min(max(seen, 0), classes - 1)
        if worker.is_biased and truth == (worker.favourite + 1) % classes:
            return worker.favourite if is_right else truth
        return truth if is_right else (truth + random.randrange(1, classes)) % classes


class NumberJob:
    """A biased worker answers 12 too high. A habit is one of a few `marks` on the range."""

    def __init__(self, marks: int) -> None:
        self._marks = marks

    def truth(self, random: Random) -> float:
        return random.uniform(LOWEST, HIGHEST)

    def spell(self, truth: float) -> str:
        return f"{truth:.1f}"

    def answer(self, random: Random, worker: SimulatedWorker, truth: float) -> Fields:
        if not worker.is_spamming:
            number = random.gauss(truth + 12.0 * worker.is_biased, 30 * (1 - worker.accuracy) + 1)
        elif (habit := worker.habit(self._marks)) is None:
            number = self.truth(random)
        else:
            number = HIGHEST * (habit + 0.5) / self._marks
        return {"label": self.spell(number)}


class PairJob:
    """Members have a hidden worth, and close ones are hard. A biased worker favours the left."""

    def __init__(self, random: Random, members: int) -> None:
        self.worth = {f"answer-{n + 1}": random.gauss(0, 1) for n in range(members)}
        self._names = list(self.worth)

    def truth(self, random: Random) -> list[str]:
        return sorted(random.sample(self._names, 2), key=self.worth.__getitem__, reverse=True)

    def spell(self, truth: list[str]) -> str:
        return truth[0]

    def answer(self, random: Random, worker: SimulatedWorker, truth: list[str]) -> Fields:
        left, right = shown = random.sample(truth, 2)
        if worker.is_spamming:
            habit = worker.habit(2)
            label = random.choice(shown) if habit is None else shown[habit]
        else:
            gap = self.worth[left] - self.worth[right] + 1.3 * worker.is_biased
            seen = random.gauss(gap, 4 * (1 - worker.accuracy))
            label = "tie" if abs(seen) < 0.05 else shown[seen < 0]
        return {"label": label, "left": left, "right": right}


class RankingJob:
    """A few systems' answers to one prompt. A biased worker puts one system too high."""

    def __init__(self, random: Random, systems: int, shown: int) -> None:
        self.worth = {f"system-{n + 1}": random.gauss(0, 1) for n in range(systems)}
        self._names, self._shown = list(self.worth), max(shown, 2)

    def truth(self, random: Random) -> dict[str, float]:
        names = random.sample(self._names, self._shown)
        return {name: random.gauss(self.worth[name], 1) for name in names}

    def spell(self, truth: dict[str, float]) -> str:
        return json.dumps(sorted(truth, key=lambda name: -truth[name]), separators=(",", ":"))

    def answer(self, random: Random, worker: SimulatedWorker, truth: dict[str, float]) -> Fields:
        names = list(truth)
        if not worker.is_spamming:
            favourite, noise = self._names[worker.favourite], 3 * (1 - worker.accuracy)
            lean = {favourite: 1.3 * worker.is_biased}
            seen = {name: random.gauss(truth[name] + lean.get(name, 0), noise) for name in names}
        elif (habit := worker.habit(len(names))) is None:
            seen = {name: random.random() for name in names}
        else:  # the order in which they were shown, from some start
            seen = {name: -((place + habit) % len(names)) for place, name in enumerate(names)}
        return {"label": self.spell(seen)}
