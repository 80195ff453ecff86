"""What one more person would say of an item, from how many gave each class.

With n(l) of n votes for class l, the crowd's pooled confusion matrix C and the classes' prior π:

    q(t) ∝ π(t) Π C(l | t) ^ (n(l) / 2)
    share(l) = (n(l) + A Σ q(t) C(l | t)) / (n + A)

That is a Dirichlet posterior, centred on what people say of similar items. Every person counts
alike, so nobody's leaning is corrected, and many votes outweigh the model.
"""

from math import exp, sqrt
from typing import NamedTuple

import numpy as np

from streamer.arrays import Bools, Floats, Ints, sums
from streamer.core.compiled import compiled, compiled_in_place

_PSEUDO_VOTES_A_CLASS, _MOST_PSEUDO_VOTES = 4.0, 24.0  # A
_POWER = 0.5  # the votes also enter by themselves
_Z95 = 1.96
_PRIOR_GRADES = 1.0  # what the other items add to the precision of an item's mean grade


class Opinions(NamedTuple):
    """What the shares depend on, beside an item's votes."""

    log_prior: Floats  # (truth,)
    pooled: Floats  # (truth, label)
    log_pooled: Floats
    grades: Floats  # (label,) its number, on an ordinal scale
    scratch: Floats  # (truth,)

    @classmethod
    def of(cls, prior: Floats, pooled: Floats, grades: list[float]) -> "Opinions":
        """Take the known classes' grades. There may be one class more, for anything else."""
        numbers = np.resize(np.array(grades or [0.0]), len(prior))
        return cls(np.log(prior), pooled, np.log(pooled), numbers, np.zeros(len(prior)))


@compiled_in_place
def find_shares(opinions: Opinions, known: int, votes: Floats, shares: Floats) -> None:
    """Set the first `known` classes' shares, from each one's votes."""
    truths, top, total, count = opinions.scratch, -np.inf, 0.0, 0.0
    for truth in range(len(truths)):
        truths[truth] = opinions.log_prior[truth]
        for label in range(known):
            truths[truth] += _POWER * votes[label] * opinions.log_pooled[truth, label]
        top = max(top, truths[truth])
    shares[:] = 0.0
    for truth in range(len(truths)):
        odds = exp(truths[truth] - top)
        for label in range(known):
            shares[label] += odds * opinions.pooled[truth, label]
    for label in range(known):
        total, count = total + shares[label], count + votes[label]
    pseudo = min(_PSEUDO_VOTES_A_CLASS * known, _MOST_PSEUDO_VOTES)
    for label in range(known):
        shares[label] = (votes[label] + pseudo * shares[label] / total) / (count + pseudo)


@compiled_in_place
def mean_grade(opinions: Opinions, votes: Floats, shares: Floats) -> tuple[float, float]:
    """Return the mean grade that people would give, and half of its 95% interval."""
    mean = squares = count = 0.0
    for label in range(len(shares)):
        mean, count = mean + shares[label] * opinions.grades[label], count + votes[label]
    for label in range(len(shares)):
        squares += shares[label] * (opinions.grades[label] - mean) ** 2
    return mean, _Z95 * sqrt(squares / (count + _PRIOR_GRADES))


@compiled_in_place
def most_said(known: int, votes: Floats, shares: Floats) -> tuple[int, int]:
    """Return the two classes with the most votes; shares break ties. The second may be -1."""
    best, second, top, next_ = 0, -1, -1.0, -1.0
    for label in range(known):
        backing = votes[label] + 1e-6 * shares[label]
        if backing > top:
            best, second, top, next_ = label, best if label else -1, backing, top
        elif backing > next_:
            second, next_ = label, backing
    return best, second


@compiled
def opinions_of(opinions: Opinions, known: int, votes: Floats) -> tuple[Floats, Ints, Floats]:
    """Take (cell, class) votes. Return shares, and as (2, cell) `most_said` and `mean_grade`."""
    shares, cells = np.empty(votes.shape), len(votes)
    leaders, grades = np.empty((2, cells), np.intp), np.empty((2, cells))
    for cell in range(cells):
        find_shares(opinions, known, votes[cell], shares[cell])
        leaders[0, cell], leaders[1, cell] = most_said(known, votes[cell], shares[cell])
        grades[0, cell], grades[1, cell] = mean_grade(opinions, votes[cell], shares[cell])
    return shares, leaders, grades


def votes_by_class(cell: Ints, code: Ints, weight: Floats, by_model: Bools, size: int) -> Floats:
    """Return (cell, class) summed weights: the people's, or the models' where no person counts."""
    people = sums(cell, weight * ~by_model)
    weight = weight * ~(by_model & (people[cell] > 0))
    return sums(cell * size + code, weight, len(people) * size).reshape(-1, size)
