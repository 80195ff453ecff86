"""Rank each view's systems: their scores, which neighbours differ, and the labels to part them."""

from collections.abc import Iterator
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from streamer.arrays import Bools, Floats, Ints
from streamer.core.api.evaluation import Basis, Rank
from streamer.core.evaluation.estimates import Estimates
from streamer.core.evaluation.scores import SystemScores, rated, scores_of
from streamer.core.parts import Parts

_MOST_NEEDED = 1_000_000  # labels; a gap that would take more is out of reach
_LEAST_WEIGHT = 0.2  # of a system that is far from its neighbours, where a tied one has 1.2
_NAMED_JUDGES = 3
_DIGITS = 4


class _Table(NamedTuple):
    """The systems that have a score, best first. The last three are of each and the one below."""

    system: Ints
    is_opinion: Bools
    score: Floats
    margin: Floats
    errors: Floats  # the gap, in standard errors
    differs: Bools
    needed: Floats


def ranking_of(parts: Parts, view: str | None = None) -> list[Rank]:
    """Return the systems, best first, of one view or of each."""
    views = (each for each in parts.beliefs.views if view in (None, each.name))
    found = ((each.name, scores_of(parts, each)) for each in views)
    return [rank for name, scores in found if scores for rank in _ranks(name, scores)]


def system_weights(parts: Parts) -> dict[str, float]:
    """Return how to share people's next labels among the rated systems: more to the close ones.

    A system that no person has rated is left out.
    """
    closeness: dict[str, list[float]] = {}
    for view in parts.beliefs.views:
        if (scores := rated(parts, view)) and scores.people:
            table = _table_of(scores)
            doubt = np.pad(2 * ndtr(-table.errors), 1)
            for at in np.flatnonzero(~table.is_opinion).tolist():
                name = scores.names[table.system[at]]
                closeness.setdefault(name, []).append(max(doubt[at], doubt[at + 1]))
    return {
        name: round(_LEAST_WEIGHT + float(np.mean(each)), 4) for name, each in closeness.items()
    }


def _merged(scores: SystemScores) -> tuple[Estimates, Bools]:
    """Return one estimate for each system, and which are only the judges' opinion.

    An opinion is moved by as much as the judges miss the other systems, and as unsurely.
    """
    people, judges = scores.people, scores.judges
    if people is None or judges is None:
        alone = people or judges
        assert alone is not None
        return alone, np.full(len(alone.score), people is None)
    is_opinion, misses = np.isnan(people.score), people.score - judges.score
    if len(misses := misses[~np.isnan(misses)]):
        favour = misses.var(ddof=1) * (1 + 1 / len(misses)) if len(misses) > 1 else misses[0] ** 2
        judges = judges._replace(
            score=judges.score + misses.mean(), variance=judges.variance + favour
        )

    def covariance(one: Ints, other: Ints) -> Floats:
        assert judges is not None
        alike = np.where(
            is_opinion[one], judges.covariance(one, other), people.covariance(one, other)
        )
        found: Floats = alike * (is_opinion[one] == is_opinion[other])
        return found

    names = [name for name in Estimates._fields if name != "covariance"]
    columns = {n: np.where(is_opinion, getattr(judges, n), getattr(people, n)) for n in names}
    return Estimates(covariance=covariance, **columns), is_opinion


def _table_of(scores: SystemScores) -> _Table:
    found, is_opinion = _merged(scores)
    scored = np.flatnonzero(~np.isnan(found.score)).tolist()
    level = np.round(found.score, 9).tolist()
    order = np.array(sorted(scored, key=lambda at: (-level[at], scores.names[at])), np.intp)
    above, below = order[:-1], order[1:]
    apart = found.variance[above] + found.variance[below]
    variance = np.maximum(apart - 2 * found.covariance(above, below), 1e-3 * apart) + 1e-300
    errors = np.maximum(found.score[above] - found.score[below], 0) / np.sqrt(variance)
    critical = stdtrit(np.minimum(found.degrees[above], found.degrees[below]), 0.975)

    # More labels shrink the judge's part of the variance only once they call for new items.
    target = (errors / critical) ** 2 + 1e-12  # as a share of the present variance
    fixed = np.minimum((found.judged_variance[above] + found.judged_variance[below]) / apart, 0.99)
    room = np.minimum(found.room[above], found.room[below])
    growth = (1 - fixed) / np.maximum(target - fixed, 1e-12)
    growth = np.where(growth <= room, growth, (1 - fixed + fixed * room) / target)
    return _Table(
        order,
        is_opinion[order],
        found.score[order],
        np.multiply(stdtrit(found.degrees, 0.975), np.sqrt(found.variance))[order],
        errors,
        errors >= critical,
        (growth - 1) * (found.labels[above] + found.labels[below]),
    )


def _ranks(view: str, scores: SystemScores) -> Iterator[Rank]:
    table, judge = _table_of(scores), ", ".join(scores.judge_names[:_NAMED_JUDGES])
    if len(scores.judge_names) > _NAMED_JUDGES:
        judge += f" and {len(scores.judge_names) - _NAMED_JUDGES:,} more"
    figures = np.clip(table.score + np.outer([0, -1, 1], table.margin), *scores.limits)
    digits = _DIGITS - min(int(np.log10(np.abs(figures).max() + 1e-300)), 0)
    figures = np.round(figures, min(digits, 15)) + 0.0
    for at, (score, low, high) in enumerate(figures.T.tolist()):
        name, is_last = scores.names[table.system[at]], at == len(table.errors)
        places = min(max(1 - floor(log10(high - low + 1e-300)), 0), 15)  # two digits of the width
        reason = f"{name} scores {score:,.{places}f} ({low:,.{places}f} to {high:,.{places}f})."
        if table.is_opinion[at]:
            reason += f" No person has labelled it, so this is only the opinion of {judge}."
        differs, needed = None if is_last else bool(table.differs[at]), None
        if not is_last:
            below = scores.names[table.system[at + 1]]
            if differs:
                reason += f" It is ahead of {below}."
            elif table.needed[at] <= _MOST_NEEDED:
                needed = max(ceil(float(f"{table.needed[at]:.2g}")), 1)  # it is a rough guide
                reason += f" If its lead over {below} is real, about {needed:,} more labels on "
                reason += "the two would show it."
            else:
                reason += f" It is level with {below}."
        basis: Basis = "judge" if table.is_opinion[at] else scores.basis
        size = int(scores.sizes[table.system[at]])
        yield Rank(
            name, view, score, low, high, size, basis, judge or None, differs, needed, reason
        )
