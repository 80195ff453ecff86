"""Vote on sets of objects, and score them, with no model of the workers.

>>> majority("tags", ["cat|sofa", "cat", '["cat", "dog"]'])
'["cat"]'
>>> compared("tags", ["cat|sofa", "[]"], ["cat", "[]"]).f1.round(2).tolist()
[0.67, 1.0]
"""

from collections.abc import Sequence

import numpy as np

from streamer.core.api.policy import Scale
from streamer.core.api.shapes import parse_objects, spell_objects
from streamer.core.kinds.objects.codebook import ObjectBook
from streamer.core.kinds.objects.layout import Comparison, Layout, Marks, compare


def majority(scale: Scale, labels: Sequence[str]) -> str:
    """Return the objects that over half of the labels have, each with its median outline."""
    book, votes = ObjectBook.of(scale, ()), np.arange(len(labels))
    layout = Layout(_marks(book, labels), votes * 0, votes, np.ones(len(labels)))
    outlines = np.split(layout.edges[layout.by_cluster], layout.members.cumsum()[:-1])
    return spell_objects(
        {
            book.shape_of(np.median(outlines[each], axis=0).tolist(), layout.class_of[each])
            for each in np.flatnonzero(2 * layout.members > len(labels))
        }
    )


def compared(scale: Scale, labels: Sequence[str], truths: Sequence[str]) -> Comparison:
    """Compare each label with its truth, or raise BadEvent if one is not on the scale."""
    book = ObjectBook.of(scale, ())
    return compare(_marks(book, labels), _marks(book, truths))


def _marks(book: ObjectBook, labels: Sequence[str]) -> list[Marks]:
    return [book.marks(book.code_of(parse_objects(book.scale, text))) for text in labels]
