"""Test whether a group of workers shares answers that the others do not.

Skilled workers agree because each follows the truth. So all that a group's labels have in common
can be predicted, linearly, from what the others' labels have in common, whatever anyone's skill or
bias. With A, B and X the tables of pairs of labels on one item (two members, two others, and one of
each), independence gives A = X inv(B) X'. The *excess* is the trace of the difference: how much
more often two members agree than that. Only items that both sides labelled are used, so hard items
and separate batches raise all three tables alike.
"""

from functools import cached_property
from math import lgamma, log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm

from streamer.arrays import Bools, Floats, Ints, sums

_LEAST_ITEMS = 8  # behind each table
_LEAST_SIGNAL = 0.04  # an eigenvalue of B, where 1 is perfect agreement
_LEAST_VARIANCE = 0.25  # of one item's term: a group that was picked for agreeing hides its own


def numbered(cell: Ints) -> Ints:
    """Return ordered cells, numbered from zero."""
    numbers = np.zeros(len(cell), np.intp)
    np.cumsum(cell[1:] != cell[:-1], out=numbers[1:])
    return numbers


class ClassVotes(NamedTuple):
    """Class labels, ordered by cell, with cells and classes numbered from zero."""

    cell: Ints
    worker: Ints
    code: Ints
    workers: int
    classes: int

    def where(self, kept: Bools) -> "ClassVotes":
        """Return some of the votes, with their cells numbered afresh."""
        if kept.all():
            return self
        at = np.flatnonzero(kept)
        return self._replace(
            cell=numbered(self.cell[at]), worker=self.worker[at], code=self.code[at]
        )

    def counts(self, chosen: Bools | None = None) -> Floats:
        """Return how many of the chosen votes each (cell, class) has."""
        size = (int(self.cell[-1]) + 1) * self.classes
        flat = np.bincount(self.cell * self.classes + self.code, chosen, size)
        return flat.reshape(-1, self.classes).astype(np.float64, copy=False)


class Excess(NamedTuple):
    """How much more often two workers of one side agree than the other side explains."""

    size: float
    error: float  # standard
    alike: float  # how often they agree in all
    link: Floats  # (class, class) predicts this side's label from the other's

    @property
    def cohesion(self) -> float:
        """Return the share of their disagreements that the shared source removes."""
        return min(max(self.size / max(1 - self.alike + self.size, 1e-9), 0.0), 1.0)


class Split:
    """A group beside the other workers, on the items that both have labelled."""

    def __init__(self, votes: ClassVotes, members: Bools) -> None:
        inside = members[votes.worker]
        within, total = np.bincount(votes.cell, inside), np.bincount(votes.cell)
        mixed = (within > 0) & (within < total)
        pairs = (within[mixed] > 1).sum(), ((total - within)[mixed] > 1).sum()
        self.members, self.testable = members, min(pairs) >= _LEAST_ITEMS
        if self.testable:
            present = np.bincount(votes.worker, minlength=votes.workers) > 0
            self._sizes = int((present & members).sum()), int((present & ~members).sum())
            self._votes = votes = votes.where(mixed[votes.cell])
            inside = members[votes.worker]
            self._own, self._rest = _Side(votes, inside), _Side(votes, ~inside)
            self.excess = _excess(self._own, self._rest)

    @cached_property
    def others_excess(self) -> Excess:
        """Return the other side's excess. Without one, they only know less than the group."""
        return _excess(self._rest, self._own)

    def loyalty(self) -> float:
        """Return by how many standard errors both sides agree more within than across."""
        same = np.eye(self._votes.classes)
        crossed = np.einsum("ck,ck->c", self._own.shares, self._rest.shares)
        across, moves = crossed.mean(), (crossed - crossed.mean()) / len(crossed)
        sides = (side.agreement(same) for side in (self._own, self._rest))
        leads = ((within - across) / (norm(terms - moves) + 1e-9) for within, terms in sides)
        return float(min(leads))

    def best_by_chance(self) -> float:
        """Return how many standard errors the best of all groups of this size reaches by chance."""
        own, rest = self._sizes
        return sqrt(2 * (lgamma(own + rest + 1) - lgamma(own + 1) - lgamma(rest + 1)))

    def rarity(self) -> float:
        """Return the log odds against a worker's being a member, before their labels are seen."""
        return max(log(self._sizes[1] / self._sizes[0]), 0.0)

    def log_odds(self, part: float = 1.0) -> Floats:
        """Return each worker's log odds of following the group's source, or this part of it."""
        total, count = self._matches
        odds: Floats = (total - count * part / 2) * part
        return odds

    def others_log_odds(self) -> Floats:
        """Return each worker's log odds of following what only the other side has."""
        total, count = _matches(self._votes, self._rest, self._own, self.others_excess)
        return total - count / 2

    @cached_property
    def _matches(self) -> tuple[Floats, Floats]:
        return _matches(self._votes, self._own, self._rest, self.excess)


class _Side:
    """One side's votes in each cell."""

    def __init__(self, votes: ClassVotes, chosen: Bools) -> None:
        self.chosen, self.counts = chosen, votes.counts(chosen)  # (vote,) and (cell, class)
        self.votes: Floats = self.counts @ np.ones(votes.classes)
        self.shares = self.counts / self.votes[:, None]
        self._paired = self.votes > 1
        self.pairs = int(self._paired.sum())
        self._per_pair = self._paired / np.maximum(self.votes * (self.votes - 1), 1)

    def table(self) -> Floats:
        """Return the joint chances of two different workers' labels."""
        weighted = self.counts * self._per_pair[:, None]
        table: Floats = weighted.T @ self.counts - np.diag(self._per_pair @ self.counts)
        return table / self.pairs

    def agreement(self, link: Floats) -> tuple[float, Floats]:
        """Return the mean product of two workers' labels after `link`, and each cell's pull."""
        linked = self.counts @ link.T
        products = np.einsum("ck,ck->c", linked, linked) - self.counts @ (link * link).sum(axis=0)
        products *= self._per_pair
        mean = float(products.sum()) / self.pairs
        return mean, (products - mean * self._paired) / self.pairs


def _excess(own: _Side, rest: _Side) -> Excess:
    cells, classes = own.counts.shape
    table = rest.table()
    scale = 1 / np.sqrt(table.sum(axis=0) + 1 / cells)
    signals, axes = np.linalg.eigh(table * scale * scale[:, None])
    axes *= scale[:, None]
    signals = np.maximum(signals, max(_LEAST_SIGNAL, 1 / sqrt(rest.pairs)))
    link = (own.shares.T @ rest.shares / cells) @ (axes / signals) @ axes.T

    crossed = np.einsum("ck,ck->c", own.shares, rest.shares @ link.T)
    (alike, pulls), (predicted, others_pulls) = own.agreement(np.eye(classes)), rest.agreement(link)
    pulls += others_pulls - 2 * (crossed - crossed.mean()) / cells
    variance = max(float(pulls @ pulls), _LEAST_VARIANCE / min(own.pairs, rest.pairs))
    return Excess(alike + predicted - 2 * float(crossed.mean()), sqrt(variance), alike, link)


def _matches(votes: ClassVotes, own: _Side, rest: _Side, excess: Excess) -> tuple[Floats, Floats]:
    """Return each worker's match with a side's source, and what a member's would be.

    Take what the other members said, less what the other outsiders predict that they would. An
    independent worker's label is uncorrelated with that; a member's matches it by the excess.
    Both results are scaled by the excess over the variance, so that they add up to log odds.
    """
    (cell, worker, code, workers, classes), link, size = votes, excess.link, max(excess.size, 0)
    at = cell * classes + code
    members, others = own.votes[cell] - own.chosen, rest.votes[cell] - rest.chosen
    usable = (members > 0) & (others > 0)
    said = (own.counts.take(at) - own.chosen) / np.maximum(members, 1)
    predicted = (rest.counts @ link.T).take(at) - link.diagonal()[code] * rest.chosen
    match, worker = (said - predicted / np.maximum(others, 1))[usable], worker[usable]
    scale = size / max(float(np.var(match - size * own.chosen[usable])), _LEAST_VARIANCE)
    return sums(worker, match, workers) * scale, np.bincount(worker, None, workers) * size * scale
