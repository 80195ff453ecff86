"""Score one view's systems from its votes: by their grades, or by how they compare."""

from typing import NamedTuple

import numpy as np

from streamer.arrays import Bools, Floats, Ints, sums
from streamer.core.api.evaluation import Basis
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
from streamer.core.ledger.table import ints
from streamer.core.parts import Parts

_NO_LIMITS = -np.inf, np.inf


class SystemScores(NamedTuple):
    """One view's systems, by the people's labels and, where those lack, by the judges' alone."""

    names: list[str]
    sizes: Ints  # Rank.comparisons
    people: Estimates | None
    judges: Estimates | None
    judge_names: list[str]
    basis: Basis  # of a score from people
    limits: tuple[float, float] = _NO_LIMITS  # which no score can pass


def scores_of(parts: Parts, view: View) -> SystemScores | None:
    """Return a view's scores, or None if it has no systems."""
    if isinstance(view.book, Comparing):
        return _compared(parts, view, view.book)
    return rated(parts, view)


def systems_of(parts: Parts, cells: Ints) -> tuple[list[str], Ints]:
    """Return the systems of some cells, and each cell's place among them, or -1."""
    ledger = parts.ledger
    named = [ledger.systems.get(ledger.items[cell], "") for cell in cells.tolist()]
    places = {name: place for place, name in enumerate(sorted(set(named) - {""}))}
    return list(places), np.array([places.get(name, -1) for name in named], np.intp)


def rated(parts: Parts, view: View) -> SystemScores | None:
    """Return the mean grade of each system, if the view's labels are grades."""
    if not parts.ledger.systems or not view.row.labels:
        return None
    votes = counted_votes(parts, view)
    names, system = systems_of(parts, votes.cells)
    grades, known = grades_of(view, votes.value), grades_of(view, votes.known)
    if not names or grades is None or known is None:
        return None
    # scipy.sparse is slow to load, and most projects never need it.
    from streamer.core.evaluation.means import Grades, busiest_judges, system_means

    has_system, is_known = system >= 0, ~np.isnan(known)
    item = has_system.cumsum() - 1
    items = system[has_system], clusters_of(parts, votes)[has_system]
    given = Grades(item[votes.cell], votes.worker, grades, votes.share)

    def only(voters: Bools) -> Grades:
        return Grades._make(each[voters & has_system[votes.cell]] for each in given)

    def corrected(voters: Bools, also: Bools | bool = False) -> Grades:
        """Return these votes, with a known answer in place of its cell's, and in `also` cells."""
        voted = also | (sums(votes.cell, voters, len(system)) > 0)
        cells = np.flatnonzero(voted & has_system & is_known)
        answers = item[cells], np.full(len(cells), -1), known[cells], np.ones(len(cells))
        return Grades._make(map(np.append, only(voters & ~is_known[votes.cell]), answers))

    people, judges = corrected(~votes.by_model, _randomly_ruled(parts, votes)), only(votes.by_model)
    by_people = system_means(*items, people, judges) if len(people.item) else None
    by_judges = system_means(*items, corrected(votes.by_model), None) if _lacks(by_people) else None
    ends = numbers_of(view).values()
    return SystemScores(
        names,
        np.bincount(items[0]),
        by_people,
        by_judges,
        _names(parts, busiest_judges(judges)),
        "people and judge" if len(judges.item) else "people",
        (min(ends), max(ends)) if len(ends) > 1 else _NO_LIMITS,
    )


def _compared(parts: Parts, view: View, book: Comparing) -> SystemScores | None:
    votes = counted_votes(parts, view)
    if not len(votes.rows):
        return None
    from streamer.core.evaluation.bradley_terry import Games, member_scores  # as in `rated`

    vote, first, second = book.comparisons_in(votes.code)
    cell, by_model = votes.cell[vote], votes.by_model[vote]
    won = book.wins(votes.known[cell], first, second)
    won = np.where(np.isnan(won), book.wins(votes.value[vote], first, second), won)
    codes, members = np.unique(np.append(first, second), return_inverse=True)
    count, (first, second) = len(codes), members.reshape(2, -1)
    weight = (votes.share * _skill_weights(parts, view, votes))[vote]
    games = Games(cell, clusters_of(parts, votes)[cell], first, second, won, weight)
    people, judges = (
        Games._make(each[kept] for each in games) if kept.any() else None
        for kept in (~by_model, by_model)
    )
    # A ranking is several games, but one label on each of its members.
    label, member = np.divmod(np.unique(np.tile(vote, 2) * count + members), count)
    by_people = member_scores(count, people, judges) if people else None
    return SystemScores(
        [book.names[code] for code in codes.tolist()],
        np.bincount(member),
        by_people and by_people._replace(labels=sums(member, ~votes.by_model[label], count)),
        member_scores(count, judges, None) if judges and _lacks(by_people) else None,
        _names(parts, np.unique(votes.worker[votes.by_model])),
        "people and judge" if judges else "comparisons",
    )


def _lacks(by_people: Estimates | None) -> bool:
    return by_people is None or bool(np.isnan(by_people.score).any())


def _names(parts: Parts, workers: Ints) -> list[str]:
    return sorted(parts.ledger.workers[each].name for each in workers.tolist())


def _randomly_ruled(parts: Parts, votes: CountedVotes) -> Bools:
    rulings = parts.ledger.register.rulings
    return np.isin(votes.cells, [cell for cell, each in rulings.items() if each.ruling.random])


def _skill_weights(parts: Parts, view: View, votes: CountedVotes) -> Floats:
    """Return each vote's weight: 1, or less for a worker who is worse than a typical one."""
    beliefs = parts.beliefs
    skills, firsts, skill = np.unique(
        ints(beliefs.judgements.skill, votes.rows), return_index=True, return_inverse=True
    )
    weights = [
        view.weight(beliefs.skills[index], beliefs.judgements.code[row])
        for index, row in zip(skills.tolist(), votes.rows[firsts].tolist(), strict=True)
    ]
    found: Floats = np.clip(weights, 0.01, 1)[skill]
    return found
