"""Labels that are classes, in no order or in one."""

import math
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from streamer.core.api.fields import NOTHING, BadEvent, as_one_class, number_in, shown
from streamer.core.api.limits import MAX_CLASS_CHARS, MAX_CLASSES
from streamer.core.api.policy import Policy, Scale
from streamer.core.kinds.codebook import Answer
from streamer.core.ledger.entries import RawLabel


class ClassBook(Struct):
    """The classes of one view, coded in order of discovery. See `Codebook`."""

    scale: Scale
    declared: bool = False
    names: list[str] = []
    numbers: list[float] = []  # an ordinal class's place: its own value, or else its rank
    answers: dict[str, Answer] = {}

    @classmethod
    def of(cls, scale: Scale, classes: Sequence[str]) -> "ClassBook":
        """Return a codebook with the declared classes, or an open one if there are none."""
        book = cls(scale, declared=bool(classes))
        if book.declared:
            places = [number_in(name) for name in classes]
            if not all(a < b for a, b in zip(places, [*places[1:], math.inf], strict=True)):
                places = list(map(float, range(len(classes))))
            for code, (name, place) in enumerate(zip(classes, places, strict=True)):
                book.add(RawLabel(name), Answer(code, place if scale == "ordinal" else 0.0))
        return book

    @classmethod
    def for_view(cls, policy: Policy, view: str) -> "ClassBook":
        return cls.of(policy.scale_of(view), policy.classes_of(view))

    def read(self, label: RawLabel) -> Answer | None:
        text = label.text if label.text in self.answers else as_one_class(label.text)
        if (known := self.answers.get(text)) is not None:
            return known
        if text == NOTHING:
            return None
        if text.startswith("["):
            _refuse_lists(text)
        if len(text) > MAX_CLASS_CHARS:
            raise BadEvent(
                f"label has {len(text):,} characters; a class's limit is {MAX_CLASS_CHARS:,}. "
                "If the labels are free text, use the text scale"
            )
        number = 0.0 if self.scale == "nominal" else number_in(text)
        if self.scale == "ordinal" and not math.isnan(number):
            for code, name in enumerate(self.names):
                if number_in(name) == number:  # "3.0" is the grade "3"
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

    def add(self, label: RawLabel, answer: Answer) -> bool:
        if answer.code < len(self.names):
            return False
        text = label.text if self.declared else as_one_class(label.text)
        self.answers[text] = answer
        self.names.append(text)
        self.numbers.append(answer.number)
        return True

    def spell(self, answer: Answer) -> str:
        return self.names[answer.code]

    def classes(self) -> list[str]:
        return [self.names[code] for code in self.order()]

    def order(self) -> list[int]:
        """Return the codes in the scale's order; undeclared nominal classes go by name."""
        codes = range(len(self.names))
        if self.declared:
            return list(codes)
        if self.scale == "ordinal":
            return sorted(codes, key=self.numbers.__getitem__)
        return sorted(codes, key=self.names.__getitem__)


def _refuse_lists(text: str) -> None:
    """Raise BadEvent for a list that no one class can stand for."""
    try:
        parts = msgspec.json.decode(text, type=list)
    except (msgspec.DecodeError, RecursionError):
        parts = []
    if not all(isinstance(part, str) for part in parts) or len(set(parts)) < len(parts):
        raise BadEvent(
            f"{shown(text)} is a list of numbers, objects or repeats, and this view takes one "
            "class. Name its kind with --scale, or the policy's scale: tags, spans or boxes"
        )
