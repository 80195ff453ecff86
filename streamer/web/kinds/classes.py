"""Classes and grades."""

from collections import Counter
from collections.abc import Sequence

from streamer.core.api.outputs import Consensus, ItemDetail
from streamer.web import wording
from streamer.web.keys import KEYS
from streamer.web.kinds.base import Display, Option, in_force

_STEPS = 12  # shades in static/page.css


class ClassDisplay(Display):
    """One class of several."""

    template = "kinds/classes.html"
    field_title = "Another class"
    has_classes = True

    def options(self, detail: ItemDetail, classes: Sequence[str]) -> list[Option]:
        votes = Counter(vote.label for vote in detail.votes)
        return class_options(classes, votes, [*filter(None, [in_force(detail)])])


class GradeDisplay(ClassDisplay):
    """Classes in an order."""

    field_title = "Another grade"
    interval_means = (
        "In brackets is the mean grade that many people would give, and its 95% interval."
    )

    def interval(self, row: Consensus) -> str:
        if row.score is None or row.low is None or row.high is None:
            return ""
        mean = wording.within(row.score, row.low, row.high)
        return f"mean {mean}, {wording.between(row.low, row.high)}"

    def tone(self, place: int, count: int) -> str:
        return f"step{round(place / max(count - 1, 1) * (_STEPS - 1))}"


def class_options(classes: Sequence[str], votes: Counter[str], chosen: list[str]) -> list[Option]:
    """Offer every class while there are keys for them all, and otherwise this item's own."""
    likely = list(dict.fromkeys([*chosen, *(label for label, _ in votes.most_common())]))
    labels = list(dict.fromkeys([*classes, *sorted(likely)]))
    if len(labels) > len(KEYS):
        labels = sorted(likely[: max(len(KEYS), len(chosen))])
    return [Option(label, label, votes[label], label in chosen) for label in labels]
