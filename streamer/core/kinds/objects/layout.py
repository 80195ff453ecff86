"""Votes on sets of objects as flat arrays. The same form serves one cell and a whole refit.

A *mark* is one object in one vote. A *cluster* is the marks that are taken to be of one object.
A *look* is one vote's chance to mark one cluster, whether it did or not.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from streamer.arrays import Bools, Floats, Ints, sums
from streamer.core.kinds.barring import Barring
from streamer.core.kinds.objects.matching import match, overlaps

RIGHT_OVERLAP = 0.5  # intersection over union
GOLD = -1  # the skill of the vote that stands for a cell's gold


class Marks(NamedTuple):
    """One label."""

    code: int
    shapes: list[Any]  # tags, Spans or Boxes
    edges: Floats  # (mark, 4): left, top, right, bottom
    classes: Ints  # 0 for none
    exact: Bools  # whether only the very same outline counts as right
    least_overlap: float  # of two marks of one object


class Layout:
    """Votes in order of their cells, which are numbered from 0 without a gap.

    A cell's gold comes first, and then the votes that count. `weight` is 0 for gold, for a banned
    worker, and for a vote that is only there to be judged. `source` is for votes that have not
    been picked as each other's peers already.
    """

    def __init__(
        self,
        labels: Sequence[Marks],
        cell: Ints,
        skill: Ints,
        weight: Floats,
        source: Ints | None = None,
    ) -> None:
        self.source = np.zeros_like(cell) if source is None else source
        self.labels, self.cell, self.skill, self.weight = labels, cell, skill, weight  # (vote,)
        self.size = np.array([len(label.shapes) for label in labels], dtype=np.intp)
        self.cells, self.is_gold = int(cell[-1]) + 1, skill == GOLD
        self.vote = np.repeat(np.arange(len(labels)), self.size)  # (mark,)
        self.edges = np.concatenate([label.edges for label in labels])
        self.classes = np.concatenate([label.classes for label in labels])
        self.exact = np.concatenate([label.exact for label in labels])
        leads = (weight > 0) | self.is_gold
        self.cluster = match(
            self.edges, self.classes, self.size.cumsum(), cell, leads, labels[0].least_overlap
        )
        self.members = np.bincount(self.cluster)  # (cluster,)
        self.clusters = len(self.members)
        self.by_cluster = np.argsort(self.cluster, kind="stable")  # marks
        self.founder = self.by_cluster[self.members.cumsum() - self.members]  # (cluster,) a mark
        self.home = cell[self.vote[self.founder]]  # its cell

    @cached_property
    def last_votes(self) -> Ints:
        """Return each cell's last vote."""
        return np.flatnonzero(np.diff(self.cell, append=self.cells))

    @cached_property
    def peers(self) -> Floats:
        """Return, by vote, the weight of the votes that may judge it."""
        barred = Barring(self.source, self.cell).sums(self.weight)
        found: Floats = (sums(self.cell, self.weight)[self.cell] - barred).round(9)
        return found

    @cached_property
    def looks(self) -> tuple[Ints, Ints, Ints]:
        """Return each look's cluster and vote, and each mark's look."""
        votes = np.bincount(self.cell)
        first, length = (votes.cumsum() - votes)[self.home], votes[self.home]
        cluster, vote = runs(first, length)
        return cluster, vote, (length.cumsum() - length - first)[self.cluster] + self.vote

    @cached_property
    def found(self) -> Bools:
        """Return, by look, whether the vote marked the cluster."""
        found = np.zeros(len(self.looks[0]), dtype=np.bool_)
        found[self.looks[2]] = True
        return found

    @cached_property
    def finders(self) -> Floats:
        """Return, by cluster, how many votes that count have marked it."""
        return sums(self.cluster, self.weight[self.vote] > 0, self.clusters)

    @cached_property
    def voters(self) -> Floats:
        """Return, by cell, how many votes count."""
        return sums(self.cell, self.weight > 0, self.cells)

    @cached_property
    def has_gold(self) -> Bools:
        """Return, by cell, whether the truth is known."""
        return sums(self.cell, self.is_gold, self.cells) > 0

    @cached_property
    def in_gold(self) -> Bools:
        """Return, by cluster, whether gold has it. If so, that mark is its founder."""
        found: Bools = self.is_gold[self.vote[self.founder]]
        return found

    @cached_property
    def class_of(self) -> Ints:
        """Return each cluster's class in gold, or else the commonest among its marks."""
        mark, other = self.fellows
        say = (self.weight + self.is_gold * self.members.max(initial=0))[self.vote[other]]
        support = sums(mark, say * (self.classes[mark] == self.classes[other]), len(self.vote))
        found: Ints = self.classes[self.best(support)]
        return found

    @cached_property
    def fellows(self) -> tuple[Ints, Ints]:
        """Return every ordered pair of marks in one cluster, a mark with itself included."""
        starts = self.members.cumsum() - self.members
        mark, place = runs(starts[self.cluster], self.members[self.cluster])
        return mark, self.by_cluster[place]

    def best(self, score: Floats) -> Ints:
        """Return each cluster's mark with the highest score; the earliest of equals."""
        order = np.lexsort((-score, self.cluster))
        found: Ints = order[self.members.cumsum() - self.members]
        return found

    def hits(self, edges: Floats, classes: Ints) -> Bools:
        """Return, by mark, whether it is right if its cluster has this outline and class."""
        needed = np.where(self.exact, 1.0, RIGHT_OVERLAP)
        near = overlaps(self.edges, edges[self.cluster]) >= needed
        found: Bools = near & (self.classes == classes[self.cluster])
        return found


def runs(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Return the run and value of each element of the ranges, one range after another."""
    run = np.repeat(np.arange(len(starts)), lengths)
    return run, np.arange(len(run)) + (starts - lengths.cumsum() + lengths)[run]


class Comparison(NamedTuple):
    """Labels set against each other two by two."""

    f1: Floats  # (pair,) 1 if both are empty
    right: int  # marks that are right by the other label
    marks: int  # in all the labels
    matched: int  # marks that met one in the other label
    chances: int  # couples of marks that could have met


def compare(ones: Sequence[Marks], others: Sequence[Marks]) -> Comparison:
    """Compare each label with its partner."""
    labels = [label for pair in zip(ones, others, strict=True) for label in pair]
    cell = np.arange(len(labels)) // 2
    both = Layout(labels, cell, np.zeros_like(cell), np.ones(len(cell)))
    hit = both.hits(both.edges[both.founder], both.classes[both.founder])
    right = sums(cell[both.vote], hit, both.cells) - np.bincount(both.home, None, both.cells)
    marks = both.size[::2] + both.size[1::2]
    f1 = np.where(marks > 0, 2 * right / np.maximum(marks, 1), 1.0)
    total, chances = len(both.vote), int(both.size[::2] @ both.size[1::2])
    return Comparison(f1, 2 * int(right.sum()), total, total - both.clusters, chances)
