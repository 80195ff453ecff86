"""Numbers."""

from collections import Counter
from typing import NamedTuple

from streamer.core.api.outputs import Consensus, ItemDetail, Vote
from streamer.web import wording
from streamer.web.kinds.base import Display

MAX_DOTS = 200

_PILES = 50
_HIGHEST = 5


class Dots(NamedTuple):
    """Votes on a line."""

    votes: list[tuple[Vote, float, int]]  # each with its number, and its height in a pile
    least: float
    most: float


class NumberDisplay(Display):
    """A measurement or an estimate."""

    template = "kinds/numbers.html"
    field = "number"
    field_title = "The right number"
    can_be_blind = False
    accuracy_means = "answers within the tolerance, "
    interval_means = (
        "In brackets is a 95% interval for the value that many more such workers would settle on. "
        "If they all err alike, the truth lies outside it more often: gold and rulings measure "
        "that shared error, and widen the interval to match."
    )

    def estimate(self, row: Consensus) -> str:
        if row.low is None or row.high is None:
            return row.label
        return wording.within(float(row.label), row.low, row.high)

    def interval(self, row: Consensus) -> str:
        return "" if row.low is None or row.high is None else wording.between(row.low, row.high)

    def dots(self, detail: ItemDetail) -> Dots | None:
        """Return the votes, if they differ. Equal votes are piled up."""
        row = detail.consensus
        if row is None or row.low is None or row.high is None:
            return None
        values = [float(vote.label) for vote in detail.votes[:MAX_DOTS]]
        least = min(row.low, *values, float(row.label))
        most = max(row.high, *values, float(row.label))
        if not values or least == most:
            return None
        piles, dots = Counter[int](), []
        for vote, value in zip(detail.votes, values, strict=False):
            pile = round((value - least) / (most - least) * _PILES)
            dots.append((vote, value, min(piles[pile], _HIGHEST)))
            piles[pile] += 1
        return Dots(dots, least, most)
