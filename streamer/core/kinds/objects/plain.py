"""Vote on sets of objects, and score them, with no model of the workers.

>>> majority("tags", ["cat|sofa", "cat", '["cat", "dog"]'])
'["cat"]'
>>> compared("tags", ["cat|sofa", "[]"], ["cat", "[]"]).f1.round(2).tolist()
[0.67, 1.0]
"""

from collections.abc import Sequence
from operator import add
from statistics import median, mode

import numpy as np

from streamer.core.api.policy import Scale
from streamer.core.api.shapes import spell_objects
from streamer.core.kinds.objects.codebook import Comparison, ObjectBook
from streamer.core.kinds.objects.matching import match
from streamer.core.kinds.objects.outlines import round_box
from streamer.core.ledger.entries import RawLabel

__all__ = ["Comparison", "compared", "majority"]


def majority(scale: Scale, labels: Sequence[str]) -> str:
    """Return the objects that over half of the labels have, each with its median outline."""
    book = ObjectBook(scale, names=[""])
    groups: list[list[list[float]]] = []  # marks of one object
    for code in _codes(book, labels):
        marks, firsts = book.marks([code])[0], np.array([each[0] for each in groups]).reshape(-1, 5)
        for mark, group in zip(marks.tolist(), match(marks, firsts, book.scale_code), strict=True):
            if group < 0:
                groups.append([mark])
            else:
                groups[group].append(mark)
    return spell_objects(
        {book.shape_of(_median(each, scale)) for each in groups if 2 * len(each) > len(labels)}
    )


def _median(marks: list[list[float]], scale: Scale) -> list[float]:
    """Return the median of each edge, with the commonest class."""
    x, y, width, height, code = zip(*marks, strict=True)
    left, top = median(x), median(y)
    right, bottom = median(map(add, x, width)), median(map(add, y, height))
    merged = np.array([left, top, right - left, bottom - top, mode(code)])
    if scale == "boxes":
        round_box(merged)
    found: list[float] = merged.tolist()
    return found


def compared(scale: Scale, labels: Sequence[str], truths: Sequence[str]) -> Comparison:
    """Compare each label with its truth, or raise BadEvent if one is not on the scale."""
    book = ObjectBook(scale, names=[""])
    return book.compare(_codes(book, labels), _codes(book, truths))


def _codes(book: ObjectBook, labels: Sequence[str]) -> list[int]:
    codes = []
    for label in map(RawLabel, labels):
        book.add(label, answer := book.read(label))
        codes.append(answer.code)
    return codes
