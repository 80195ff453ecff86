"""Decide whether the evidence proves a worker bad, and put the proof into words.

The running betting score only says when to hold a trial. The trial judges the worker's labels again
by what gold and peers say now, and convicts only if every innocent account of them is rejected too.
"""

from collections import defaultdict
from math import log
from typing import Any

import numpy as np
from msgspec import Struct

from streamer.arrays import Floats, Ints
from streamer.core.kinds.base import OWN, Case, Explanation, Hearing
from streamer.core.scoring import standing_votes
from streamer.core.state import State
from streamer.core.table import EXCUSED, GONE, floats, ints, whole
from streamer.core.workers import betting
from streamer.core.workers.charges import Charge, Exhibit, floor_charge, spam_charge
from streamer.core.workers.skill import Skill
from streamer.core.workers.worker import Worker

_MAX_CASES = 1_000
_CARELESS, _ATTENTIONS = "careless", 13
_LONGEST_RESPITE = 100  # judged labels between trials of a worker who had an explanation


class Outcome(Struct):
    """What a trial found."""

    charges: list[Charge] = []
    unheard: bool = False  # labels were left out because their crowd is at chance


class _Part(Struct):
    """The cases of one skill, as places in the list of all cases."""

    skill: Skill
    places: Ints
    rows: Ints
    hearing: Hearing
    factors: dict[str, Floats]  # by explanation


def try_worker(state: State, worker: Worker, spam: bool = True) -> Outcome:
    """Return the proven charges. With `spam`, correct the worker's running score as well."""
    outcome = Outcome()
    if worker.floor and worker.floor.wealth >= state.proof:
        outcome.charges.append(floor_charge(state, worker, worker.floor))
    if spam and (charge := _try_for_spam(state, worker, outcome)):
        outcome.charges.append(charge)
    return outcome


def _try_for_spam(state: State, worker: Worker, outcome: Outcome) -> Charge | None:
    cases, positions, staked = _admit(state, worker, outcome)
    worker.retrial_at = worker.scored + 1 + len(cases) // 32
    if not cases:
        worker.retrial_at += worker.scored // 8
        if not outcome.unheard:
            worker.wealth = staked
        return None
    stakes = np.diff(betting.staked_before(positions + 1), prepend=staked)
    rows = np.array([case.row for case in cases])
    since = int(betting.log_returns(stakes, floats(state.votes.bet, rows)).argmax())
    parts = _hear(state, cases, since)
    factors = np.zeros(len(cases))
    for part in parts:
        factors[part.places] = part.factors[OWN]
    wealth = betting.wealth_of(betting.log_returns(stakes, factors))
    whole(state.votes.bet)[rows] = factors
    if wealth < state.proof:
        if not outcome.unheard:
            worker.wealth = wealth
        return None

    worker.wealth, rarity = wealth, 0.0
    for part in parts:
        late, best = part.places >= since, _kindest(part, since)[1]
        factors[part.places[late]] = part.factors[best][late]
        rarity += part.hearing.explanations[best].rarity
    kindest = betting.wealth_of(betting.log_returns(stakes, factors) + rarity)
    if kindest >= state.proof:
        return spam_charge(state, _exhibits(parts, since), min(wealth, kindest))
    if factors[since:].sum() + rarity < 0:  # not just unrefuted: it beats the habits
        worker.wealth = kindest
        if not any([_adopt(state, part, since) for part in parts]):  # noqa: C419  # each adopts
            worker.retrial_at += min(worker.scored // 8, _LONGEST_RESPITE)
    return None


def _admit(state: State, worker: Worker, outcome: Outcome) -> tuple[list[Case], Ints, float]:
    """Return the latest admissible votes, their positions, and the stakes that came before."""
    votes, rows = state.votes, np.array(worker.rows, dtype=np.intp)
    usable = (whole(votes.weight)[rows] > 0) & (whole(votes.flags)[rows] & (GONE | EXCUSED) == 0)
    judged = np.flatnonzero(usable)
    cases, positions = [], []
    for position in judged[-_MAX_CASES:].tolist():
        row = worker.rows[position]
        cell = votes.cell[row]
        view = state.view_of(cell)
        gold = view.truths.get(cell)
        outcome.unheard |= view.facts.at_chance
        if view.facts.at_chance or (gold is None and not view.facts.agreed):
            continue
        peers = [peer for peer in standing_votes(state, cell) if peer != row]
        if peers or gold is not None:
            cases.append(Case(row, peers, gold))
            positions.append(position)
    dropped = judged[-_MAX_CASES - 1 : -_MAX_CASES] + 1
    return cases, np.array(positions, dtype=np.intp), float(betting.staked_before(dropped).sum())


def _hear(state: State, cases: list[Case], since: int) -> list[_Part]:
    by_skill: dict[int, list[int]] = defaultdict(list)
    for place, case in enumerate(cases):
        by_skill[state.votes.skill[case.row]].append(place)
    parts = []
    for index, listed in by_skill.items():
        skill, places = state.skills[index], np.array(listed)
        own, rows = [cases[at] for at in listed], np.array([cases[at].row for at in listed])
        start = int(np.searchsorted(places, since)) % len(places)
        hearing = state.views[skill.view].model.hear(skill, own, start)
        habit = floats(state.votes.habit, rows)
        habit = np.where(np.isnan(habit), np.log(hearing.flat), habit)
        share = floats(state.cells.share, ints(state.votes.cell, rows))
        factors = {
            name: share * _bets_against(account, habit, state.attention)
            for name, account in hearing.explanations.items()
        }
        factors[_CARELESS] = share * (habit - _log_chances_if_careless(hearing, start, state))
        hearing.explanations[_CARELESS] = Explanation(hearing.flat)
        parts.append(_Part(skill, places, rows, hearing, factors))
    return parts


def _log_chances_if_careless(hearing: Hearing, since: int, state: State) -> Floats:
    """Predict the labels of an acceptable worker who guesses when inattentive, at the best rate.

    Where the truth hardly varies, habits predict such a worker better than a typical one does.
    """
    attention = np.linspace(state.attention, 1, _ATTENTIONS)[:, None, None]
    attentive = [each.chances for each in hearing.explanations.values() if not each.rarity]
    chances = attention * np.array(attentive) + (1 - attention) * hearing.flat
    logs = np.log(chances + 1e-300).reshape(-1, len(hearing.flat))
    best: Floats = logs[logs[:, since:].sum(axis=1).argmax()]
    return best


def _bets_against(account: Explanation, habit: Floats, attention: float) -> Floats:
    if account.rarity and account.blind is not None:
        # A misreading excuses an attentive worker whose labels follow the items. Having the mix of
        # labels that it implies is not enough.
        habit, attention = np.log((np.exp(habit) + account.blind) / 2), (1 + attention) / 2
    return betting.bets(account.chances, habit, attention)


def _kindest(part: _Part, since: int) -> tuple[float, str]:
    """Return the log odds against the likeliest account of the late labels, and its name."""
    late, accounts = part.places >= since, part.hearing.explanations
    return min((part.factors[name][late].sum() + accounts[name].rarity, name) for name in accounts)


def _adopt(state: State, part: _Part, since: int) -> bool:
    """Judge a skill's labels from now on by the misreading that explains them, if one does."""
    late, (against, best) = part.places >= since, _kindest(part, since)
    reading = part.hearing.explanations[best].reading
    if reading is None or against > -log(state.suspicion):
        return False
    part.skill.reading = [] if reading == sorted(range(len(reading))) else reading
    whole(state.votes.bet)[part.rows] = part.factors[best] * late
    # What came before was judged by the old reading, and would refute the new one.
    whole(state.votes.flags)[part.rows[~late]] |= EXCUSED
    return True


def _exhibits(parts: list[_Part], since: int) -> list[Exhibit]:
    found: list[tuple[Any, ...]] = []
    for part in parts:
        late, hearing = part.places >= since, part.hearing
        columns = (part.rows, hearing.consensus, hearing.agreed)
        found += zip(*(column[late].tolist() for column in columns), strict=True)
    return [Exhibit(*each) for each in sorted(found)]
