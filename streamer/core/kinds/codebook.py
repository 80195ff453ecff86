"""A view's answers: text in, a class code and a number out, and back again."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from streamer.core.api.fields import BadEvent, number_text, shown
from streamer.core.api.limits import MAX_CLASSES, MAX_MAGNITUDE
from streamer.core.api.policy import Scale


class Answer(NamedTuple):
    """A label as the models see it. Nominal answers have no number, numeric ones no class."""

    code: int
    number: float


class Codebook(Struct):
    """The classes of one view, coded in order of discovery."""

    scale: Scale
    declared: bool = False
    names: list[str] = []
    numbers: list[float] = []  # an ordinal class's place: its own value, or else its rank
    answers: dict[str, Answer] = {}  # by every spelling seen

    @classmethod
    def of(cls, scale: Scale, classes: Sequence[str]) -> "Codebook":
        """Return a codebook with the declared classes, or an open one if there are none."""
        book = cls(scale, declared=bool(classes) and scale != "numeric")
        if book.declared:
            places = [_number(name) for name in classes]
            if not all(a < b for a, b in zip(places, [*places[1:], math.inf], strict=True)):
                places = list(map(float, range(len(classes))))
            for code, (name, place) in enumerate(zip(classes, places, strict=True)):
                book.add(name, Answer(code, place if scale == "ordinal" else 0.0))
        return book

    def read(self, text: str) -> Answer:
        """Return what a label means, or raise BadEvent. A new class needs `add` before use."""
        if (known := self.answers.get(text)) is not None:
            return known
        number = 0.0 if self.scale == "nominal" else _number(text)
        if self.scale == "numeric":
            if math.isnan(number):
                raise BadEvent(
                    f"the scale is numeric, but {shown(text)} is not a number "
                    f"between -{MAX_MAGNITUDE:g} and {MAX_MAGNITUDE:g}"
                )
            return Answer(0, number)
        if self.scale == "ordinal" and not math.isnan(number):
            for code, name in enumerate(self.names):
                if _number(name) == number:  # "3.0" is the grade "3"
                    return Answer(code, self.numbers[code])
        if self.declared:
            raise BadEvent(f"unknown class {shown(text)}; the policy has {shown(self.names)}")
        if math.isnan(number):
            raise BadEvent(
                f"the scale is ordinal, but {shown(text)} is not a number: "
                "declare the classes in their order"
            )
        if len(self.names) >= MAX_CLASSES:
            raise BadEvent(
                f"{shown(text)} would be class {MAX_CLASSES + 1:,} of its view; the limit is "
                f"{MAX_CLASSES:,}. If the labels are numbers, use the numeric scale"
            )
        return Answer(len(self.names), number)

    def add(self, text: str, answer: Answer) -> bool:
        """Remember an answer that `read` gave. Return whether its class is new."""
        if self.scale == "numeric" or answer.code < len(self.names):
            return False
        self.answers[text] = answer
        self.names.append(text)
        self.numbers.append(answer.number)
        return True

    def order(self) -> list[int]:
        """Return the codes in the scale's order; undeclared nominal classes go by name."""
        codes = range(len(self.names))
        if self.declared:
            return list(codes)
        if self.scale == "ordinal":
            return sorted(codes, key=self.numbers.__getitem__)
        return sorted(codes, key=self.names.__getitem__)

    def spell(self, answer: Answer) -> str:
        """Return an answer as text."""
        return number_text(answer.number) if self.scale == "numeric" else self.names[answer.code]


def _number(text: str) -> float:
    """Return the number that a text spells, or NaN."""
    try:
        number = float(text)
    except ValueError:
        return math.nan
    return number + 0.0 if abs(number) <= MAX_MAGNITUDE and "_" not in text else math.nan
