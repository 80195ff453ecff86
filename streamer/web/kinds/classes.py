"""Classes and grades."""

from collections import Counter
from collections.abc import Sequence

from streamer.core.api.outputs import Consensus, ItemDetail
from streamer.web import wording
from streamer.web.keys import KEYS
from streamer.web.kinds.base import Kind, Option, in_force


class Classes(Kind):
    """One class of several."""

    template = "kinds/classes.html"
    field_title = "Another class"
    has_classes = True

    def options(self, detail: ItemDetail, classes: Sequence[str]) -> list[Option]:
        votes = Counter(vote.label for vote in detail.votes)
        return class_options(classes, votes, [*filter(None, [in_force(detail)])])


class Grades(Classes):
    """Classes in an order."""

    field_title = "Another grade"

    def interval(self, row: Consensus) -> str:
        return "" if row.low is None or row.high is None else wording.between(row.low, row.high)


def class_options(classes: Sequence[str], votes: Counter[str], chosen: list[str]) -> list[Option]:
    """Offer every class while there are keys for them all, and otherwise this item's own."""
    likely = list(dict.fromkeys([*chosen, *(label for label, _ in votes.most_common())]))
    labels = list(dict.fromkeys([*classes, *sorted(likely)]))
    if len(labels) > len(KEYS):
        labels = sorted(likely[: max(len(KEYS), len(chosen))])
    return [Option(label, label, votes[label], label in chosen) for label in labels]
