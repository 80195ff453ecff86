"""Weigh and judge one cell's texts. A new label, a refit and a ban test all go through here.

The distance of two texts is their edit distance in units, over the length of the longer.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations
from math import exp, fsum, lgamma, log
from operator import mul
from typing import NamedTuple

from msgspec import Struct
from rapidfuzz.distance import Levenshtein

from streamer.core.kinds.ballots import INDEPENDENT, MODELS
from streamer.core.kinds.base import RIGHT
from streamer.core.kinds.correlation import discount
from streamer.core.kinds.text.rover import WAYS_TO_ERR, Merged, merge
from streamer.core.kinds.text.units import Units

CORRELATION = 0.3  # of errors

_PANEL_SIZE = 12  # people whose texts are merged, and as many models; work grows with its square
_WORKER_SHARE = 0.35  # of a text's log error rate; the rest is from its distance to its peers
_LEAST_ERROR, _MOST_ERROR = 0.02, 0.655  # so a weight is always above 0
_CERTAINTY = (0.5, 0.9)  # of peers who do not bear each other out, and of those who do

distance = Levenshtein.normalized_distance  # of two texts' keys


class TextVote(Struct, gc=False):
    """One text in a cell."""

    code: int
    slot: int
    share: float
    source: int
    counted: bool


class TextHyperparameters(Struct):
    """What holds for the whole view, as of the last refit.

    A text is *related* to another if their distance is under `related_under`. The ban test asks
    only whether a worker's texts are related to gold or their peers', as others' are.
    """

    error_rate: float = 0.15  # a typical worker's
    related_under: float = 0.7
    related: tuple[float, float] = (0.7, 0.85)  # how often, by the places of `_CERTAINTY`
    related_by_chance: float = 0.02  # how often another item's text is, and is not the same
    common: dict[int, float] = {}  # by checksum, the share of labels that give a common answer


class ErrorCounts(NamedTuple):
    """Sums over a worker's judged labels."""

    labels: float = 0.0
    errors: float = 0.0  # their error rates
    related: float = 0.0  # labels
    longer: float = 0.0  # by what share each of those is longer than its reference
    longer_squared: float = 0.0


class Reference(Struct, gc=False):
    """What a vote is judged by: gold, or the most central of its peers."""

    code: int
    keys: list[str]
    is_confirmed: bool  # it is gold, or another peer's text is related to it
    certainty: float
    distance: float  # of the vote from it
    error_rate: float  # the vote's, by gold or by its peers

    def accuracy_of(self, keys: Sequence[str]) -> float:
        """Do `accuracy` for the vote's keys, from the distance that is known."""
        return max(1 - self.distance * max(len(keys), len(self.keys)) / max(len(self.keys), 1), 0.0)


def accuracy(keys: Sequence[str], truth: Sequence[str]) -> float:
    """Return one less the word error rate, and at least 0."""
    return max(1 - Levenshtein.distance(keys, truth) / max(len(truth), 1), 0.0)


def weight_of(error_rate: float) -> float:
    """Return the log odds that a unit of a text is right, against one wrong unit."""
    rate = min(max(error_rate, _LEAST_ERROR), _MOST_ERROR)
    return log(WAYS_TO_ERR * (1 - rate) / rate)


class Cell:
    """Votes by age, oldest first. Of very many, the latest that count are the panel."""

    def __init__(self, votes: Sequence[TextVote], units: Sequence[Units]) -> None:
        self.votes, self.units = votes, units
        counted = [at for at, vote in enumerate(votes) if vote.counted]
        self.people = [at for at in counted if votes[at].source != MODELS][-_PANEL_SIZE:]
        self.models = [at for at in counted if votes[at].source == MODELS][-_PANEL_SIZE:]
        panel = self.people + self.models
        self._gaps = [[0.0] * len(votes) if at in panel else [] for at in range(len(votes))]
        for one, other in combinations(panel, 2):
            gap = distance(units[one].keys, units[other].keys)
            self._gaps[one][other] = self._gaps[other][one] = gap
        self._error_rates: dict[int, float | None] = {}

    def _peers(self, at: int, among: Sequence[int]) -> list[int]:
        """Return those of some people who may judge a vote: the ones of other sources."""
        votes, source = self.votes, self.votes[at].source
        if source == INDEPENDENT:
            return [each for each in among if each != at]
        return [each for each in among if votes[each].source != source]

    def _distances(self, at: int, others: Sequence[int]) -> Iterator[float]:
        """Yield a vote's distances from some of the panel."""
        if gaps := self._gaps[at]:
            return map(gaps.__getitem__, others)
        return (distance(self.units[at].keys, self.units[each].keys) for each in others)

    def error_rate(self, at: int) -> float | None:
        """Return a vote's error rate by the nearer half of its peers, if it has any."""
        if at not in self._error_rates:
            near = sorted(self._distances(at, self._peers(at, self.people)))
            count = (len(near) + 1) // 2
            self._error_rates[at] = _own_part(fsum(near[:count]) / count) if near else None
        return self._error_rates[at]

    def reference(self, at: int, related_under: float) -> Reference | None:
        """Return what a vote's peers say, if it has any."""
        if (error_rate := self.error_rate(at)) is None:
            return None
        centre, *others = self._peers(at, self._people_by_centrality)
        nearest = min(self._distances(centre, self._peers(centre, others)), default=1.0)
        (gap,), is_confirmed = self._distances(at, [centre]), nearest < related_under
        code, keys = self.votes[centre].code, self.units[centre].keys
        return Reference(code, keys, is_confirmed, _CERTAINTY[is_confirmed], gap, error_rate)

    @cached_property
    def _people_by_centrality(self) -> list[int]:
        return self._by_centrality(self.people, [self.votes[at].share for at in self.people])

    def _by_centrality(self, among: Sequence[int], weights: Sequence[float]) -> list[int]:
        """Sort some of the panel by their weighted distance from all of those."""
        return sorted(among, key=lambda at: fsum(map(mul, self._distances(at, among), weights)))

    def merged(self, panel: Sequence[int], worker_rates: Sequence[float]) -> Merged:
        """Return the consensus of some votes. `worker_rates` are error rates, by vote."""
        weights = []
        for at in panel:
            rate, own = worker_rates[at], self.error_rate(at)
            if own is not None:
                rate = rate**_WORKER_SHARE * (own + _LEAST_ERROR) ** (1 - _WORKER_SHARE)
            weights.append(weight_of(rate) * self.votes[at].share)
        voices = fsum(self.votes[at].share for at in panel)
        cooling = float(discount(CORRELATION, voices))
        pivot = panel.index(self._by_centrality(panel, weights)[0])
        return merge([self.units[at] for at in panel], weights, pivot, cooling)

    def commonest(self, panel: Sequence[int]) -> tuple[int, float]:
        """Return the most central vote, and the smoothed share of votes that say the same."""
        shares = [self.votes[at].share for at in panel]
        centre = self._by_centrality(panel, shares)[0]
        gaps = self._gaps[centre]
        same = fsum(self.votes[at].share for at in panel if 1 - gaps[at] >= RIGHT)
        return centre, (same + 0.5) / (fsum(shares) + 1)


def _own_part(gap: float) -> float:
    """Return the error rate of a text at this distance from a peer's.

    Two near texts have about as many errors each. Far from its nearest peers, a text has them all.
    """
    return gap * (1 + gap) / 2


def chance_of_right(merged: Merged) -> float:
    """Return the chance that a consensus counts as right, if its errors are Poisson."""
    errors, allowed = max(merged.errors, 1e-9), int(len(merged.keys) * (1 - RIGHT) + 1e-9)
    total = fsum([exp(k * log(errors) - errors - lgamma(k + 1)) for k in range(allowed + 1)])
    return min(total, 1 - 1e-6)
