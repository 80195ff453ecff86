"""Jobs whose answers are sets of objects. Up to four are in an item, and some items have none.

A worker who attends finds each object with a chance of their accuracy, and sometimes adds one.
A constant spammer marks nothing, and one who cycles gives a few fixed answers in turn.
"""

from abc import ABC, abstractmethod
from random import Random
from typing import Any

from msgspec.structs import replace

from streamer.core.api.shapes import Box, Span, spell_objects
from streamer.simulate.jobs import Fields, pet_names
from streamer.simulate.workers import SimulatedWorker

_MOST, _CYCLE = 4, 3
_TEXT, _SENTENCE = 300, 25  # characters
_IMAGE = 800  # pixels each way


class _Objects(ABC):
    def __init__(self, classes: int) -> None:
        self._names = pet_names(classes)

    def truth(self, random: Random) -> list[Any]:
        found: list[Any] = []
        for _ in range(random.randint(0, _MOST)):
            self._add(random, found)
        return found

    def spell(self, truth: list[Any]) -> str:
        return spell_objects(set(truth))

    def answer(self, random: Random, worker: SimulatedWorker, truth: list[Any]) -> Fields:
        if worker.is_spamming:
            habit = worker.habit(_CYCLE)
            marks = self.truth(random if habit is None else Random(habit))
            return {"label": self.spell([] if worker.kind == "constant" else marks)}
        seen = [each for each in truth if random.random() < self._recall(worker, each)]
        marks = [self._draw(random, worker, each) for each in seen]
        if random.random() > worker.accuracy:
            self._add(random, marks)
        return {"label": self.spell(marks)}

    def _add(self, random: Random, found: list[Any]) -> None:
        new = self._new(random)
        if not any(self._clash(new, each) for each in found):
            found.append(new)

    def _recall(self, worker: SimulatedWorker, real: Any) -> float:
        return worker.accuracy

    def _draw(self, random: Random, worker: SimulatedWorker, real: Any) -> Any:
        return real

    def _clash(self, one: Any, other: Any) -> bool:
        return bool(one == other)

    @abstractmethod
    def _new(self, random: Random) -> Any: ...


class TagJob(_Objects):
    """A biased worker seldom sees one of the tags."""

    def _new(self, random: Random) -> str:
        return random.choice(self._names)

    def _recall(self, worker: SimulatedWorker, real: str) -> float:
        is_blind = worker.is_biased and real == self._names[worker.favourite]
        return 0.05 if is_blind else worker.accuracy


class SpanJob(_Objects):
    """A biased worker includes the article, which is four characters."""

    def _new(self, random: Random) -> Span:
        start = random.randrange(0, _TEXT, _SENTENCE) + random.randint(4, 8)
        return Span(start, start + random.randint(5, 14), random.choice(self._names))

    def _draw(self, random: Random, worker: SimulatedWorker, real: Span) -> Span:
        slip = random.choice((-1, 1)) * (random.random() < (1 - worker.accuracy) / 2)
        return replace(real, start=real.start - 4 * worker.is_biased, end=real.end + slip)

    def _clash(self, one: Span, other: Span) -> bool:
        return one.start // _SENTENCE == other.start // _SENTENCE


class BoxJob(_Objects):
    """A biased worker draws 30% too wide."""

    def _new(self, random: Random) -> Box:
        x, y = (random.randint(40, _IMAGE - 260) for _ in range(2))
        width, height = (random.randint(60, 200) for _ in range(2))
        return Box(x, y, width, height, random.choice(self._names))

    def _draw(self, random: Random, worker: SimulatedWorker, real: Box) -> Box:
        left, top, right, bottom = (random.gauss(0, (1 - worker.accuracy) / 4) for _ in range(4))
        left, right = left - 0.15 * worker.is_biased, right + 0.15 * worker.is_biased
        return Box(
            round(real.x + left * real.width),
            round(real.y + top * real.height),
            round((1 + right - left) * real.width),
            round((1 + bottom - top) * real.height),
            real.label,
        )
