"""What an expert is asked to look at, and what a random sample of their rulings shows."""

from enum import StrEnum

from msgspec import Struct

from streamer.core.api.events import AUDIT_REASON as AUDIT_REASON
from streamer.core.api.outputs import ItemStatus


class Doubt(StrEnum):
    """Why an item is put before an expert. The queue takes them in this order."""

    BLOCS = "blocs"  # groups of workers who err together give different answers
    SUSPECT_GOLD = "suspect_gold"
    MODELS = "models"  # ways of weighing the workers give different answers
    DISPUTED = "disputed"
    UNSURE = "unsure"  # still open
    SETTLED = "settled"  # nothing is against it
    AUDIT = "audit"  # drawn at random; never in the queue itself


class ReviewItem(Struct, frozen=True, gc=False):
    """One item and view in the review queue, or in the audit's sample."""

    project: str
    item: str
    view: str
    label: str  # the answer in force
    confidence: float
    status: ItemStatus
    doubt: Doubt
    reason: str  # a sentence; in the audit's sample, AUDIT_REASON


class Accuracy(Struct, frozen=True, kw_only=True):
    """The share of some delivered labels that an expert would agree with. The interval is 95%."""

    items: int  # finished items, those with gold or a ruling among them
    sampled: int  # drawn at random and ruled on
    right: int  # sampled items that the crowd had right
    accuracy: float | None  # None with no sample, or with more passed over than sampled
    low: float
    high: float
    with_open: bool = False  # the sample took in open items, so `items` and the share have them too


class Audit(Struct, frozen=True, kw_only=True):
    """One view's accuracy, from the rulings on a random sample of its finished items."""

    view: str
    overall: Accuracy
    classes: dict[str, Accuracy] = {}  # by the delivered label
    passed_over: int = 0  # items due in the sample that have no ruling: skipped, or finished since
