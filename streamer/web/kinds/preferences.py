"""Pairs."""

from collections import Counter
from collections.abc import Sequence

from streamer.core.api.outputs import ItemDetail
from streamer.web.kinds.base import Kind, Option, in_force


class Pairs(Kind):
    """The better of two."""

    template = "kinds/pairs.html"
    is_ranked = True

    def options(self, detail: ItemDetail, classes: Sequence[str]) -> list[Option]:
        votes, chosen = Counter(vote.label for vote in detail.votes), in_force(detail)
        labels = [*(detail.pair or ()), "tie"]
        return [Option(label, label, votes[label], label == chosen) for label in labels]
