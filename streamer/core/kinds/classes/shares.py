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

from streamer.arrays import Floats, sums
from streamer.core.compiled import compiled_in_place
from streamer.core.kinds.optional import CellVotes

_PSEUDO_VOTES_A_CLASS, _MOST_PSEUDO_VOTES = 4.0, 24.0  # A
_POWER = 0.5  # the votes also enter by themselves
_Z95 = 1.96
_PRIOR_GRADES = 1.0  # what the other items add to the precision of an item's mean grade


class Opinions(NamedTuple):
    """What the shares depend on, beside an item's votes."""

    known: int  # classes. There may be one more, for anything else
    is_ordered: bool
    is_subjective: bool
    log_prior: Floats  # (truth,)
    pooled: Floats  # (truth, label)
    log_pooled: Floats
    grades: Floats  # (label,) its number, on an ordinal scale
    truths: Floats  # scratch: (truth,)
    votes: Floats  # (label,) of the cell in hand
    shares: Floats

    @classmethod
    def of(cls, prior: Floats, pooled: Floats, grades: list[float], is_ordered: bool) -> "Opinions":
        """Take the known classes' grades."""
        numbers, scratch = np.resize(grades or [0.0], len(prior)), np.zeros((3, len(prior)))
        logs = np.log(prior), pooled, np.log(pooled)
        return cls(len(grades), is_ordered, False, *logs, numbers, *scratch)


@compiled_in_place
def find_shares(opinions: Opinions, votes: Floats, shares: Floats) -> None:
    """Set the known classes' shares, from each one's votes."""
    known = opinions.known
    truths, top, total, count = opinions.truths, -np.inf, 0.0, 0.0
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
def mean_grade(opinions: Opinions) -> tuple[float, float]:
    """Return the mean grade that people would give, and half of its 95% interval."""
    votes, shares = opinions.votes, opinions.shares
    mean = squares = count = 0.0
    for label in range(len(shares)):
        mean, count = mean + shares[label] * opinions.grades[label], count + votes[label]
    for label in range(len(shares)):
        squares += shares[label] * (opinions.grades[label] - mean) ** 2
    return mean, _Z95 * sqrt(squares / (count + _PRIOR_GRADES))


@compiled_in_place
def most_said(opinions: Opinions) -> tuple[int, int]:
    """Return the two classes with the most votes; shares break ties. The second may be -1."""
    best, second, top, next_ = 0, -1, -1.0, -1.0
    for label in range(opinions.known):
        backing = opinions.votes[label] + 1e-6 * opinions.shares[label]
        if backing > top:
            best, second, top, next_ = label, best if label else -1, backing, top
        elif backing > next_:
            second, next_ = label, backing
    return best, second


def shares_of(opinions: Opinions, votes: CellVotes) -> Floats:
    """Return (cell, class) shares: by the people's votes, or the models' where no person counts."""
    cell, size = votes.cell, len(opinions.grades)
    people = sums(cell, votes.weight * ~votes.by_model)
    weight = votes.weight * ~(votes.by_model & (people[cell] > 0))
    counts = sums(cell * size + votes.code, weight, len(people) * size).reshape(-1, size)
    _find_each(opinions, counts, shares := np.empty(counts.shape))
    return shares


@compiled_in_place
def _find_each(opinions: Opinions, votes: Floats, shares: Floats) -> None:
    for cell in range(len(votes)):
        find_shares(opinions, votes[cell], shares[cell])
