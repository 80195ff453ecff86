"""The one place that knows which kind of label each scale is."""

from collections.abc import Callable
from typing import Any, NamedTuple

from streamer.core.api.policy import DEFAULT_METHOD, Policy, Scale
from streamer.core.kinds.base import Codebook, Crowd, Model
from streamer.core.kinds.classes.codebook import ClassBook
from streamer.core.kinds.classes.confusion import MAX_MATRIX_CLASSES, ConfusionModel
from streamer.core.kinds.classes.one_coin import OneCoinModel
from streamer.core.kinds.numbers.codebook import NumberBook
from streamer.core.kinds.numbers.model import NumberModel
from streamer.core.kinds.objects.codebook import ObjectBook
from streamer.core.kinds.objects.model import ObjectModel
from streamer.core.kinds.pairs.codebook import PairBook
from streamer.core.kinds.pairs.model import PairModel
from streamer.methods import find_method


class Kind(NamedTuple):
    """A plug. The codebook is built as `book.of(scale, declared classes)`.

    The model is built as `model(book)(book, crowd, tolerance, state)`, where `state` is None or
    what `Model.state` gave, as plain values for `msgspec.convert`.
    """

    book: Any
    model: Callable[[Any], Callable[[Any, Crowd, float | None, Any], Model]]


def _is_few(book: ClassBook) -> bool:
    return len(book.names) <= MAX_MATRIX_CLASSES


KINDS: dict[Scale, Kind] = {
    "nominal": Kind(ClassBook, lambda book: ConfusionModel if _is_few(book) else OneCoinModel),
    "ordinal": Kind(ClassBook, lambda book: ConfusionModel if _is_few(book) else NumberModel),
    "numeric": Kind(NumberBook, lambda book: NumberModel),
    "tags": Kind(ObjectBook, lambda book: ObjectModel),
    "spans": Kind(ObjectBook, lambda book: ObjectModel),
    "boxes": Kind(ObjectBook, lambda book: ObjectModel),
    "pair": Kind(PairBook, lambda book: PairModel),
}


def codebook_for(policy: Policy, view: str) -> Codebook:
    """Return a view's empty codebook, or raise BadEvent if the method does not fit its scale."""
    scale = policy.scale_of(view)
    if policy.method != DEFAULT_METHOD and not policy.teaches_overall(view):
        find_method(policy.method, scale)
    book: Codebook = KINDS[scale].book.of(scale, policy.classes_of(view))
    if isinstance(book, ObjectBook):  # its classes are inside a label, where only it can merge them
        book.spellings = policy.merge.classes
    return book
