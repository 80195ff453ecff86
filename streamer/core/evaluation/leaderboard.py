"""Rank each view's systems: their scores, which neighbours differ, and the labels to part them."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from streamer.arrays import Bools, Floats, Ints
from streamer.core.api.evaluation import Basis, Rank
from streamer.core.api.fields import rounded
from streamer.core.evaluation.estimates import Estimates
from streamer.core.evaluation.votes import (
    Comparing,
    CountedVotes,
    clusters_of,
    counted_votes,
    grades_of,
    numbers_of,
)
from streamer.core.fit.view import View
from streamer.core.kinds.skill import Ballot
from streamer.core.ledger.table import ints
from streamer.core.parts import Parts

_MOST_NEEDED = 1_000_000  # labels; a gap that would take more is out of reach
_LEAST_WEIGHT = 0.2  # of a system that is far from its neighbours, where a tied one has 1.2
_NAMED_JUDGES = 3
_DIGITS = 4
_NO_LIMITS = -np.inf, np.inf


class _Scores(NamedTuple):
    """One view's systems, by the people's labels and, where those lack, by the judges' alone."""

    names: list[str]
    sizes: Ints  # Rank.comparisons
    people: Estimates | None
    judges: Estimates | None
    judge_names: list[str]
    basis: Basis  # of a score from people
    limits: tuple[float, float] = _NO_LIMITS  # which no score can pass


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
    found = ((each.name, _scores_of(parts, each)) for each in views)
    return [rank for name, scores in found if scores for rank in _ranks(name, scores)]


def system_weights(parts: Parts) -> dict[str, float]:
    """Return how to share people's next labels among the rated systems: more to the close ones.

    A system that no person has rated is left out.
    """
    closeness: dict[str, list[float]] = {}
    for view in parts.beliefs.views:
        if (scores := _ratings(parts, view)) and scores.people:
            table = _table_of(scores)
            doubt = np.pad(2 * ndtr(-table.errors), 1)
            for at in np.flatnonzero(~table.is_opinion).tolist():
                name = scores.names[table.system[at]]
                closeness.setdefault(name, []).append(max(doubt[at], doubt[at + 1]))
    return {
        name: round(_LEAST_WEIGHT + float(np.mean(each)), 4) for name, each in closeness.items()
    }


def systems_of(parts: Parts, cells: Ints) -> tuple[list[str], Ints]:
    """Return the systems of some cells, and each cell's place among them, or -1."""
    ledger = parts.ledger
    named = [ledger.systems.get(ledger.items[cell], "") for cell in cells.tolist()]
    places = {name: place for place, name in enumerate(sorted(set(named) - {""}))}
    return list(places), np.array([places.get(name, -1) for name in named], np.intp)


def _scores_of(parts: Parts, view: View) -> _Scores | None:
    if isinstance(view.book, Comparing):
        return _comparisons(parts, view, view.book)
    return _ratings(parts, view)


def _ratings(parts: Parts, view: View) -> _Scores | None:
    if not parts.ledger.systems or not view.row.labels:
        return None
    votes = counted_votes(parts, view)
    names, system = systems_of(parts, votes.cells)
    grades, known = grades_of(view, votes.value), grades_of(view, votes.known)
    if not names or grades is None or known is None:
        return None
    from streamer.core.evaluation import means  # scipy.sparse is slow to load, and seldom needed

    rated = system >= 0
    item, cluster = rated.cumsum() - 1, clusters_of(parts, votes)[rated]

    def grades_by(voters: Bools, also: Bools) -> means.Grades | None:
        """Return these votes, with a known answer in place of its cell's, or in `also` cells."""
        voted = also | (np.bincount(votes.cell, voters, len(rated)) > 0)
        cells = np.flatnonzero(voted & rated & ~np.isnan(known))
        kept = voters & (rated & np.isnan(known))[votes.cell]
        own = item[votes.cell[kept]], votes.worker[kept], grades[kept], votes.share[kept]
        fixed = item[cells], np.full(len(cells), -1), known[cells], np.ones(len(cells))
        found = means.Grades._make(map(np.append, own, fixed))
        return found if len(found.item) else None

    people = grades_by(~votes.by_model, _randomly_ruled(parts, votes))
    opinions = grades_by(votes.by_model, np.zeros_like(rated))
    used = votes.by_model & rated[votes.cell]
    judges = means.Grades(
        item[votes.cell[used]], votes.worker[used], grades[used], votes.share[used]
    )
    by_people = people and means.system_means(system[rated], cluster, people, judges)
    lacking = by_people is None or np.isnan(by_people.score).any()
    by_judges = (
        means.system_means(system[rated], cluster, opinions, None) if opinions and lacking else None
    )
    ends = numbers_of(view).values()
    return _Scores(
        names,
        np.bincount(system[rated]),
        by_people,
        by_judges,
        [parts.ledger.workers[each].name for each in means.busiest_judges(judges).tolist()],
        "people and judge" if used.any() else "people",
        (min(ends), max(ends)) if len(ends) > 1 else _NO_LIMITS,
    )


def _randomly_ruled(parts: Parts, votes: CountedVotes) -> Bools:
    rulings = parts.ledger.register.rulings
    return np.isin(votes.cells, [cell for cell, each in rulings.items() if each.ruling.random])


def _comparisons(parts: Parts, view: View, book: Comparing) -> _Scores | None:
    votes = counted_votes(parts, view)
    if not len(votes.rows):
        return None
    from streamer.core.evaluation.bradley_terry import Games, member_scores  # as for `means`

    vote, first, second = book.comparisons_in(votes.code)
    cell = votes.cell[vote]
    won = book.wins(votes.known[cell], first, second)
    won = np.where(np.isnan(won), book.wins(votes.value[vote], first, second), won)
    codes, members = np.unique(np.append(first, second), return_inverse=True)
    weight = (votes.share * _skill_weights(parts, view, votes))[vote]
    games = Games(cell, clusters_of(parts, votes)[cell], *members.reshape(2, -1), won, weight)
    by_model = votes.by_model[vote]
    people, judges = (
        Games._make(each[kept] for each in games) if kept.any() else None
        for kept in (~by_model, by_model)
    )
    by_people = people and member_scores(len(codes), people, judges)
    lacking = by_people is None or np.isnan(by_people.score).any()
    voted = np.unique(np.tile(vote, 2) * len(codes) + members) % len(codes)
    if by_people:  # a ranking is several games, and one label
        labels = np.unique((np.tile(vote, 2) * len(codes) + members)[np.tile(~by_model, 2)])
        by_people = by_people._replace(
            labels=np.bincount(labels % len(codes), minlength=len(codes)) * 1.0
        )
    return _Scores(
        [book.names[code] for code in codes.tolist()],
        np.bincount(voted),
        by_people,
        member_scores(len(codes), judges, None) if judges and lacking else None,
        [
            parts.ledger.workers[each].name
            for each in np.unique(votes.worker[votes.by_model]).tolist()
        ],
        "people and judge" if judges else "comparisons",
    )


def _skill_weights(parts: Parts, view: View, votes: CountedVotes) -> Floats:
    """Return each vote's weight: 1, or less for a worker who is worse than a typical one."""
    beliefs = parts.beliefs
    skills, firsts, skill = np.unique(
        ints(beliefs.judgements.skill, votes.rows), return_index=True, return_inverse=True
    )
    weights = [
        view.model.weight(Ballot(*beliefs.answer_of(row), beliefs.skills[index]))
        for index, row in zip(skills.tolist(), votes.rows[firsts].tolist(), strict=True)
    ]
    found: Floats = np.clip(weights, 0.01, 1)[skill]
    return found


def _merged(scores: _Scores) -> tuple[Estimates, Bools]:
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


def _table_of(scores: _Scores) -> _Table:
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
        (stdtrit(found.degrees, 0.975) * np.sqrt(found.variance))[order],
        errors,
        errors >= critical,
        (growth - 1) * (found.labels[above] + found.labels[below]),
    )


def _ranks(view: str, scores: _Scores) -> Iterator[Rank]:
    table, judge = _table_of(scores), ", ".join(sorted(scores.judge_names)[:_NAMED_JUDGES])
    if len(scores.judge_names) > _NAMED_JUDGES:
        judge += f" and {len(scores.judge_names) - _NAMED_JUDGES:,} more"
    figures = np.clip(table.score + np.outer([0, -1, 1], table.margin), *scores.limits)
    digits = _DIGITS - min(int(np.log10(np.abs(figures).max() + 1e-300)), 0)
    figures = np.round(figures, min(digits, 15)) + 0.0
    for at, (score, low, high) in enumerate(figures.T.tolist()):
        name, is_last = scores.names[table.system[at]], at == len(table.errors)
        reason = f"{name} scores {rounded(score)} ({rounded(low)} to {rounded(high)})."
        if table.is_opinion[at]:
            reason += f" No person has labelled it, so this is only the opinion of {judge}."
        differs, needed = None if is_last else bool(table.differs[at]), None
        if not is_last:
            below = scores.names[table.system[at + 1]]
            if differs:
                reason += f" It is ahead of {below}."
            elif table.needed[at] <= _MOST_NEEDED:
                needed = max(ceil(table.needed[at]), 1)
                reason += f" If its lead over {below} is real, about {needed:,} more labels on "
                reason += "the two would show it."
            else:
                reason += f" It is level with {below}."
        basis: Basis = "judge" if table.is_opinion[at] else scores.basis
        size = int(scores.sizes[table.system[at]])
        yield Rank(
            name, view, score, low, high, size, basis, judge or None, differs, needed, reason
        )
