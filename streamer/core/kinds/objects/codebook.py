"""A view's sets of objects. Each distinct set has a code, whether a label or a consensus."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.limits import MAX_CLASSES
from streamer.core.api.policy import Policy, Scale
from streamer.core.api.shapes import (
    MAX_OBJECTS,
    Box,
    Span,
    load_objects,
    parse_objects,
    spell_objects,
)
from streamer.core.kinds.base import Answer
from streamer.core.kinds.objects.layout import Marks
from streamer.core.kinds.objects.matching import SAME_OBJECT
from streamer.core.ledger.entries import RawLabel

_KEPT_PARSED = 8_192  # labels


class ObjectBook(Struct, dict=True):
    """See `Codebook` for what each method promises."""

    scale: Scale
    declared: bool = False
    names: list[str] = []  # of the classes; the first, for objects without one, is empty
    texts: list[str] = []  # by code
    spellings: dict[str, str] = {}  # the class that each other name stands for

    @classmethod
    def of(cls, scale: Scale, classes: Sequence[str]) -> "ObjectBook":
        """Return a codebook with the declared classes, or an open one if there are none."""
        return cls(scale, bool(classes), ["", *classes])

    @classmethod
    def for_view(cls, policy: Policy, view: str) -> "ObjectBook":
        book = cls.of(policy.scale_of(view), policy.classes_of(view))
        book.spellings = policy.merge.classes
        return book

    def read(self, label: RawLabel) -> Answer:
        text = label.text
        if (code := self._codes.get(text)) is not None:
            return Answer(code, 0.0)
        shapes = self._parse(text)
        new = sorted({class_of(shape) for shape in shapes}.difference(self._class_codes))
        if new and self.declared:
            raise BadEvent(f"unknown class {shown(new[0])}; the policy has {shown(self.classes())}")
        if len(self.names) + len(new) > MAX_CLASSES + 1:
            raise BadEvent(
                f"{shown(new[-1])} would be one class too many for its view; "
                f"the limit is {MAX_CLASSES:,}"
            )
        return Answer(self._codes.get(spell_objects(shapes), len(self.texts)), 0.0)

    def add(self, label: RawLabel, answer: Answer) -> bool:
        if answer.code == len(self.texts):
            self.code_of(self._parse(label.text))
        return False

    def spell(self, answer: Answer) -> str:
        return self.texts[answer.code]

    def classes(self) -> list[str]:
        return self.names[1:] if self.declared else sorted(self.names[1:])

    def code_of(self, shapes: Sequence[Any]) -> int:
        """Return the code of a set of objects, which may be a new code."""
        text = spell_objects(set(shapes))
        code = self._codes.setdefault(text, len(self.texts))
        if code == len(self.texts):
            self.texts.append(text)
            for name in map(class_of, shapes):
                if self._class_codes.setdefault(name, len(self.names)) == len(self.names):
                    self.names.append(name)
        return code

    def shape_of(self, edges: Sequence[float], of_class: int) -> Any:
        """Return the object that an outline and a class stand for."""
        (left, top, right, bottom), name = edges, self.names[of_class]
        if self.scale != "boxes":
            return name if self.scale == "tags" else Span(int(left), int(right), name)
        sides = (left, top, right - left, bottom - top)
        digits = 2 - int(np.floor(np.log10(max(min(sides[2:]), 1e-300))))  # three, of the smaller
        x, y, width, height = (round(side, max(digits, 0)) + 0.0 for side in sides)
        return Box(x, y, width, height, name)

    @cached_property
    def marks(self) -> Callable[[int], Marks]:
        """Return the function that gives a code's objects as arrays."""
        return lru_cache(_KEPT_PARSED)(self._marks)

    def _parse(self, text: str) -> list[Any]:
        shapes, names = parse_objects(self.scale, text), self.spellings
        if len(shapes) > MAX_OBJECTS:
            raise BadEvent(
                f"the label has {len(shapes):,} {self.scale}; the limit is {MAX_OBJECTS:,}"
            )
        if not names:
            return shapes
        if self.scale == "tags":
            return sorted({names.get(tag, tag) for tag in shapes})
        return sorted({replace(each, label=names.get(each.label, each.label)) for each in shapes})

    def _marks(self, code: int) -> Marks:
        shapes = load_objects(self.scale, self.texts[code])
        classes = [self._class_codes[class_of(shape)] for shape in shapes]
        edges: list[tuple[float, float, float, float]]
        if self.scale == "tags":
            edges = [(each, 0, each + 1, 1) for each in classes]
        elif self.scale == "spans":
            edges = [(span.start, 0, span.end, 1) for span in shapes]
        else:
            edges = [(box.x, box.y, box.x + box.width, box.y + box.height) for box in shapes]
        codes = np.array(classes, dtype=np.intp)
        exact = (codes > 0) & (self.scale == "spans")
        return Marks(
            code,
            shapes,
            np.array(edges, dtype=np.float64).reshape(-1, 4),
            codes,
            exact,
            SAME_OBJECT[self.scale],
        )

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self.texts)}

    @cached_property
    def _class_codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.names)}


def class_of(shape: Any) -> str:
    """Return the class of a tag, span or box."""
    return shape if isinstance(shape, str) else str(shape.label)
