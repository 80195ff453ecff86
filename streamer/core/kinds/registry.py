"""The one place that knows which kind of label each scale is."""

from streamer.core.api.fields import BadEvent
from streamer.core.api.policy import DEFAULT_METHOD, Policy, Scale
from streamer.core.kinds.base import Kind
from streamer.core.kinds.classes.codebook import ClassBook
from streamer.core.kinds.classes.confusion import MAX_MATRIX_CLASSES, ConfusionModel, OrdinalModel
from streamer.core.kinds.classes.one_coin import OneCoinModel
from streamer.core.kinds.codebook import Answer, Codebook
from streamer.core.kinds.numbers.codebook import NumberBook
from streamer.core.kinds.numbers.model import NumberModel
from streamer.core.kinds.objects.codebook import ObjectBook
from streamer.core.kinds.objects.model import ObjectModel
from streamer.core.kinds.pairs.codebook import PairBook
from streamer.core.kinds.pairs.model import PairModel
from streamer.core.kinds.ranking.codebook import RankingBook
from streamer.core.kinds.ranking.model import RankingModel
from streamer.core.kinds.text.codebook import TextBook
from streamer.core.kinds.text.model import TextModel
from streamer.core.ledger.entries import Pair
from streamer.methods import find_method


def _is_few(book: ClassBook) -> bool:
    return len(book.names) <= MAX_MATRIX_CLASSES


KINDS: dict[Scale, Kind] = {
    "nominal": Kind(ClassBook, lambda book: ConfusionModel if _is_few(book) else OneCoinModel),
    "ordinal": Kind(
        ClassBook, lambda book: OrdinalModel if _is_few(book) else NumberModel, graded=True
    ),
    "numeric": Kind(
        NumberBook,
        lambda book: NumberModel,
        float,
        has_classes=False,
        graded=True,
        reads_ahead=True,
    ),
    "tags": Kind(ObjectBook, lambda book: ObjectModel, list),
    "spans": Kind(ObjectBook, lambda book: ObjectModel, list),
    "boxes": Kind(ObjectBook, lambda book: ObjectModel, list),
    "pair": Kind(PairBook, lambda book: PairModel, compares=True, reads_ahead=True),
    "ranking": Kind(RankingBook, lambda book: RankingModel, list, has_classes=False),
    "text": Kind(TextBook, lambda book: TextModel, has_classes=False),
}


def codebook_for(policy: Policy, view: str) -> Codebook:
    """Return a view's empty codebook, or raise BadEvent if the method does not fit its scale."""
    scale = policy.scale_of(view)
    if policy.method != DEFAULT_METHOD and not policy.teaches_overall(view):
        find_method(policy.method, scale)
    return KINDS[scale].book.for_view(policy, view)


def pair_in(policy: Policy, view: str, left: str | None, right: str | None) -> Pair | None:
    """Return what a label compares, if its view is of pairs. Raise BadEvent if it does not say."""
    if not KINDS[policy.scale_of(view)].compares:
        return None
    if left is None or right is None:
        raise BadEvent("the scale is pair, so a label needs both left and right")
    return left, right


def answer_anyway(book: Codebook) -> Answer | None:
    """Return the answer for a stored label that today's rules refuse, if the kind can keep it."""
    return Answer(len(book.classes()), 0.0) if book.scale == "nominal" else None
