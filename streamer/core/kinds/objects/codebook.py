"""A view's sets of objects. Each distinct set has a code, whether a label or a consensus."""

import struct
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, starmap
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streamer.arrays import Floats, Ints
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.limits import MAX_CLASSES
from streamer.core.api.policy import Policy, Scale
from streamer.core.api.shapes import (
    MAX_OBJECTS,
    OBJECT_SCALES,
    Box,
    Span,
    parse_objects,
    spell_objects,
)
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.objects.matching import CLASS, count_matches
from streamer.core.ledger.entries import RawLabel

Mark = Sequence[float]  # as in `matching`
NO_SET = -1  # a code that has no marks

_MARK = struct.Struct("5d")


class Comparison(NamedTuple):
    """Sets of objects, each compared with a partner."""

    f1: Floats  # (pair,) 1 if both are empty
    right: int  # marks that are right by the other set
    marks: int  # in all the sets
    matched: int  # pairs of marks that are taken to be of one object
    possible: int  # pairs of marks that could have been


class ObjectBook(Struct, dict=True):
    """See `Codebook` for what each method promises."""

    scale: Scale
    declared: bool = False
    names: list[str] = []  # of the classes; the first, for objects without one, is empty
    sets: list[bytes] = []  # by code: the marks, packed in the order in which they are spelled
    spellings: dict[str, str] = {}  # the class that each other name stands for

    @classmethod
    def for_view(cls, policy: Policy, view: str) -> "ObjectBook":
        classes = policy.classes_of(view)
        return cls(policy.scale_of(view), bool(classes), ["", *classes], [], policy.merge.classes)

    def read(self, label: RawLabel) -> Answer:
        return Answer(self._codes.get(self._parsed(label.text)[0], len(self.sets)), 0.0)

    def add(self, label: RawLabel, answer: Answer) -> bool:
        if answer.code == len(self.sets):
            packed, new_names = self._parsed(label.text)
            self._code_of_packed(packed)
            for name in new_names:
                self._class_codes[name] = len(self.names)
                self.names.append(name)
                self._parsed.cache_clear()
        return False

    def spell(self, answer: Answer) -> str:
        return spell_objects(self.shapes(answer.code))

    def classes(self) -> list[str]:
        return self.names[1:] if self.declared else sorted(self.names[1:])

    def code_of(self, marks: Iterable[Mark]) -> int:
        """Return the code, perhaps a new one, of distinct marks that are in `spelling_order`."""
        return self._code_of_packed(b"".join(starmap(_MARK.pack, marks)))

    def spelling_order(self, mark: Mark) -> Any:
        """Return the key that sorts marks as their shapes are sorted."""
        name = self.names[int(mark[CLASS])]
        return name if self.scale == "tags" else (mark[:CLASS], name)

    def size(self, code: int) -> int:
        """Return how many objects a set has."""
        return len(self.sets[code]) // _MARK.size

    def shapes(self, code: int) -> list[Any]:
        """Return a set's tags, Spans or Boxes."""
        return [self.shape_of(mark) for mark in _MARK.iter_unpack(self.sets[code])]

    def shape_of(self, mark: Mark) -> Any:
        """Return the tag, Span or Box that a mark stands for."""
        x, y, width, height, code = mark
        name = self.names[int(code)]
        if self.scale == "boxes":
            return Box(x, y, width, height, name)
        return name if self.scale == "tags" else Span(int(x), int(x + width), name)

    def marks(self, codes: Iterable[int]) -> tuple[Floats, Ints]:
        """Return the sets' marks, (mark, 5), and where each set starts, with the end."""
        sets = [b"" if code == NO_SET else self.sets[code] for code in codes]
        starts = [0, *accumulate([len(each) // _MARK.size for each in sets])]
        return np.frombuffer(bytearray().join(sets)).reshape(-1, 5), np.array(starts, np.intp)

    def compare(self, ones: Iterable[int], others: Iterable[int]) -> Comparison:
        """Compare each set with its partner."""
        marks, starts = self.marks(code for pair in zip(ones, others, strict=True) for code in pair)
        matched, right = count_matches(marks, starts, self.scale_code)
        first, second = np.diff(starts).reshape(-1, 2).T
        f1 = np.where(first + second > 0, 2 * right / np.maximum(first + second, 1), 1.0)
        totals = 2 * right.sum(), len(marks), matched.sum(), first @ second
        return Comparison(f1, *map(int, totals))

    @cached_property
    def scale_code(self) -> int:
        """Return the scale as compiled code names it."""
        return OBJECT_SCALES.index(self.scale)

    def _code_of_packed(self, packed: bytes) -> int:
        code = self._codes.setdefault(packed, len(self.sets))
        if code == len(self.sets):
            self.sets.append(packed)
        return code

    @cached_property
    def _parsed(self) -> Any:
        """Return `_parse` with its last result kept, since `add` follows `read`."""
        return lru_cache(1)(self._parse)

    def _parse(self, text: str) -> tuple[bytes, list[str]]:
        """Return a label's packed marks and its new classes, which take the next codes."""
        shapes, codes = parse_objects(self.scale, text), self._class_codes
        if len(shapes) > MAX_OBJECTS:
            raise BadEvent(
                f"the label has {len(shapes):,} {self.scale}; the limit is {MAX_OBJECTS:,}"
            )
        if self.spellings:
            shapes = sorted({_renamed(shape, self.spellings) for shape in shapes})
        names = [class_of(shape) for shape in shapes]
        if new := sorted({name for name in names if name not in codes}):
            self._check_new(new)
            codes = codes | {name: code for code, name in enumerate(new, len(self.names))}
        marks = map(_MARK_OF[self.scale], shapes, map(codes.__getitem__, names))
        return b"".join(starmap(_MARK.pack, marks)), new

    def _check_new(self, names: list[str]) -> None:
        if self.declared:
            raise BadEvent(
                f"unknown class {shown(names[0])}; the policy has {shown(self.classes())}"
            )
        if len(self.names) + len(names) > MAX_CLASSES + 1:
            raise BadEvent(
                f"{shown(names[-1])} would be one class too many for its view; "
                f"the limit is {MAX_CLASSES:,}"
            )

    @cached_property
    def _codes(self) -> dict[bytes, int]:
        return {packed: code for code, packed in enumerate(self.sets)}

    @cached_property
    def _class_codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.names)}


_MARK_OF: dict[str, Callable[[Any, int], Mark]] = {
    "tags": lambda _, code: (code, 0, 1, 1, code),
    "spans": lambda span, code: (span.start, 0, span.end - span.start, 1, code),
    "boxes": lambda box, code: (box.x + 0.0, box.y + 0.0, box.width, box.height, code),  # not -0.0
}


def class_of(shape: Any) -> str:
    """Return the class of a tag, span or box."""
    name: str = shape if isinstance(shape, str) else shape.label
    return name


def _renamed(shape: Any, spellings: dict[str, str]) -> Any:
    name = spellings.get(class_of(shape), class_of(shape))
    return name if isinstance(shape, str) else replace(shape, label=name)
