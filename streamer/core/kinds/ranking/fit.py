"""Fit the model of rankings to a window of votes, afresh each time."""

import numpy as np

from streamer.arrays import Bools, Floats, Ints, Records
from streamer.core.compiled import compiled
from streamer.core.kinds.cells import CellBallots
from streamer.core.kinds.fitting import Window, typical_workers
from streamer.core.kinds.ranking import steps
from streamer.core.kinds.ranking.steps import (
    COLUMNS,
    EXPECTED,
    PRODUCT,
    SQUARE,
    RankingSettings,
    RankingTables,
)

_ROUNDS = 10
_PRIOR = 10.0  # behind each of the first Settings: in members, steps, or the unit of the sums
_LEAST_CELLS = 10  # for a member to have a strength, so that no cell says much in its own prior
_LEAST_OWN_PART = 0.05
_LEAST_CORRELATION, _MOST_CORRELATION = 0.1, 0.95  # of a crowd


def fit_rankings(tables: RankingTables, cells: CellBallots, window: Window) -> Bools:
    """Set all of a view's parameters, and move the leaving votes into the frozen totals.

    Return which skills are typical ones.
    """
    settings, workers, strength = tables.settings, tables.workers, tables.members["strength"]
    slots, able = np.array([skill.slot for skill in window.skills]), ~window.left_out
    for name, value in RankingSettings.BLANK.items():
        settings[name] = value
    strength[:], workers["sums"][slots] = 0.0, workers["frozen"][slots]
    for _ in range(_ROUNDS):
        added = np.zeros((len(workers), 2, COLUMNS))  # by votes that stay, and that leave
        seen, slope, information, squares = _sweep(tables, cells, window.leaving, added)
        workers["sums"][slots] = workers["frozen"][slots] + added[slots].sum(axis=1)
        settings["correlation"] = _correlation(workers["sums"][slots[able]])
        strength += (seen >= _LEAST_CELLS) * (slope - strength) / (information + 1)  # Newton's step
        # The table's spare rows would change the order in which the floats are added.
        own_part = (squares[seen > 0].sum() + _PRIOR) / (seen.sum() + _PRIOR)
        settings["own_part"] = np.clip(own_part, _LEAST_OWN_PART, 1) if strength.any() else 1.0
    workers["frozen"][slots] += added[slots, 1]

    _note_biases(workers, slots, *_residuals(tables, cells))

    sums = workers["sums"][slots[able]]
    kept = typical_workers(sums[:, PRODUCT], np.sqrt(sums[:, SQUARE] * sums[:, EXPECTED]))
    settings["typical_correlation"] = _correlation(sums[kept])
    is_typical = np.isin(np.arange(len(slots)), np.flatnonzero(able)[kept])
    orders = tables.orders[window.code[is_typical[window.skill]]]
    ties = orders["ties"].sum() + _PRIOR * RankingSettings.BLANK["tie_rate"]
    settings["tie_rate"] = ties / ((orders["length"] - 1).sum() + _PRIOR)
    return is_typical


def _correlation(sums: Floats) -> float:
    """Return the correlation of many workers together, from their (worker, column) sums."""
    product, square, expected = sums.sum(axis=0)
    found = (product + _PRIOR * RankingSettings.BLANK["correlation"]) / (
        np.sqrt(square * expected) + _PRIOR
    )
    return float(np.clip(found, _LEAST_CORRELATION, _MOST_CORRELATION))


def _note_biases(workers: Records, slots: Ints, slot: Ints, member: Ints, residual: Floats) -> None:
    """Find for each skill the member whose residuals are most surely not 0."""
    members = member.max(initial=0) + 1
    keys, key, times = np.unique(slot * members + member, return_inverse=True, return_counts=True)
    owner, surplus = keys // members, np.bincount(key, residual) / times
    variance = (np.bincount(slot, residual**2) + 1) / (np.bincount(slot) + 1)
    errors = np.abs(surplus) * np.sqrt(times / variance[owner])
    order = np.argsort(errors, kind="stable")  # so that each skill's largest is written last
    workers["errors"][slots] = 0
    found = {"surplus": surplus, "errors": errors, "member": keys % members, "times": times}
    for name, column in found.items():
        workers[name][owner[order]] = column[order]


@compiled
def _residuals(tables: RankingTables, cells: CellBallots) -> tuple[Ints, Ints, Floats]:
    """Return, for each place in a judged vote, its skill, its member and its score's surplus."""
    size, count = 0, 0
    for ballot in cells.ballots:
        size += tables.orders[ballot.code].length * ballot.learn
    slot, member, residual = np.empty(size, np.intp), np.empty(size, np.intp), np.empty(size)
    for cell in range(len(cells.gold)):
        ballots = cells.ballots[cells.starts[cell] : cells.starts[cell + 1]]
        steps.believe(tables, ballots, steps.members_in(tables, ballots))
        for place, ballot in enumerate(ballots):
            if ballot.learn:
                steps.leave_out(tables, ballots, place, cells.gold[cell])
                own = steps.correlation_of(tables.settings, tables.workers[ballot.slot])
                order = tables.orders[ballot.code]
                for entry in tables.entries[order.start : order.start + order.length]:
                    slot[count], member[count] = ballot.slot, entry.member
                    residual[count] = entry.score - own * tables.members[entry.member].mean
                    count += 1
    return slot, member, residual


@compiled
def _sweep(tables: RankingTables, cells: CellBallots, leaving: int, added: Floats) -> Floats:
    """Sum each vote in `added`, (skill, is leaving, column), and return four sums by member.

    They are its cells with a person's vote, the slope and curvature of their log likelihood in its
    strength, and the expected squares of their own parts.
    """
    found, own_part = np.zeros((4, len(tables.members))), tables.settings.own_part
    for cell in range(len(cells.gold)):
        ballots = cells.ballots[cells.starts[cell] : cells.starts[cell + 1]]
        listed = steps.members_in(tables, ballots)
        steps.believe(tables, ballots, listed)
        for code in listed:
            member = tables.members[code]
            if member.people_precision > 0:
                found[0, code] += 1
                found[1, code] += (member.mean - member.prior) / own_part
                found[2, code] += 1 / (own_part + 1 / member.people_precision)
                found[3, code] += (member.mean - member.prior) ** 2 + member.variance
        for place in range(len(ballots)):
            if ballots[place].learn:
                steps.leave_out(tables, ballots, place, cells.gold[cell])
                row = added[ballots[place].slot, int(ballots[place].row < leaving)]
                steps.learn(tables, ballots[place], row)
    return found
