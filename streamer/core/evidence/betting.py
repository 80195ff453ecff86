"""A betting score against a worker, which may be checked after every label.

Each judged label multiplies the score by M / (rho P + (1 - rho) M). P is the label's chance from a
typical worker given gold or the peers, and M its chance under the worker's own habits with the item
ignored. For someone who attends at least a share rho of the time the factor averages 1 at most, so
by Ville's inequality the score ever reaches 1 / alpha with a chance of at most alpha.

The score starts empty, and a stake joins it before each label. The stakes sum to 1, so the bound
holds, and a long good record does not hide a late turn.

A worker's answers in an item's several views may be one act, so each factor is raised to one over
their number. By Hoelder's inequality the bound then holds however they depend on each other.
"""

from math import exp, log
from typing import Any, NamedTuple

import numpy as np

from streamer.arrays import Floats, Ints, Records
from streamer.core.compiled import compiled, compiled_in_place, unchecked
from streamer.core.ledger.table import Flag, Float32, Float64, Int32, Row, Table
from streamer.core.ledger.votes import LedgerArrays

FIRST_STAKE = 0.6
HALF_STAKED_AT = 100  # labels, by which half of the rest has been staked
MAX_ODDS = 1e6  # for the worker, from one label
MAX_LOG_WEALTH = 200.0

_LOST = -30.0  # a log growth after which earlier stakes are not worth adding up
_REFUTED = 0.1
_AUDITED = 1_024  # of each worker's latest labels


class Bets(Table):
    """One row for each vote."""

    habit: Float32  # log chance of the label under the worker's habits, or NaN
    factor: Float32  # its log factor in the betting score; 0 until judged


class EValues(Table):
    """One row for each worker."""

    wealth: Float64  # a running estimate of the betting score; the ban test finds the exact one
    floor_wealth: Float64  # see `floor`
    retest_at: Int32  # how many labels must have been judged before a new test
    appeal_at: Int32  # and before a proven case is tested again in any event
    proven: Flag  # a ban on evidence is in force, or waits for a person


class Thresholds(Row):
    """What the policy asks of the evidence."""

    attention: float
    proof: float  # the score that bans
    suspicion: float  # and that has a worker looked at


class EvidenceArrays(NamedTuple):
    """The evidence, as compiled code takes it."""

    thresholds: Any
    bets: Records
    e_values: Records


@compiled_in_place
def staked_before(position: int) -> float:
    """Return the sum of the stakes that joined the score before a worker's label, from 0."""
    if not position:
        return 0.0
    return 1 - (1 - FIRST_STAKE) * HALF_STAKED_AT / (position + HALF_STAKED_AT - 1)


@compiled
def staked_by(positions: Ints) -> Floats:
    """Return `staked_before` each of many positions."""
    return np.array([staked_before(position) for position in positions])


@compiled_in_place
def factor_of(chance: float, habit: float, attention: float) -> float:
    """Return the log factor of a label with this chance P and log chance M; 0 for an unknown M."""
    odds = chance * exp(-habit)
    return -log(attention * min(odds, MAX_ODDS) + 1 - attention) if odds == odds else 0.0


@compiled
def factors_of(chances: Floats, habits: Floats, attention: float) -> Floats:
    """Return `factor_of` each of many labels."""
    factors = np.empty(len(chances))
    for place in range(len(chances)):
        factors[place] = factor_of(chances[place], habits[place], attention)
    return factors


@compiled_in_place
def stake(evidence: EvidenceArrays, row: int, worker: int, position: int, habit: float) -> None:
    """Put up the stake for a worker's new label, before anyone has judged it."""
    evidence.bets[row].habit = habit
    evidence.e_values[worker].wealth += staked_before(position + 1) - staked_before(position)


@compiled_in_place
def settle_bet(evidence: EvidenceArrays, facts: LedgerArrays, row: int, chance: float) -> None:
    """Enter a label's chance from a typical worker, in place of any that it had."""
    vote, bet = facts.votes[row], evidence.bets[row]
    e_value, before = evidence.e_values[vote.worker], bet.factor
    bet.factor = (
        0.0
        if vote.excused
        else factor_of(chance, bet.habit, evidence.thresholds.attention)
        / facts.cells[vote.cell].views
    )
    e_value.wealth = min(e_value.wealth * exp(float(bet.factor) - before), exp(MAX_LOG_WEALTH))


@compiled_in_place
def audit(evidence: EvidenceArrays, facts: LedgerArrays, workers: Ints) -> None:
    """Work out these workers' scores again from their votes' present factors."""
    for worker in workers:
        e_value, voter = evidence.e_values[worker], facts.voters[worker]
        wealth, growth, row, staked = 0.0, 0.0, voter.newest, staked_before(voter.arrived)
        for position in range(voter.arrived - 1, max(voter.arrived - _AUDITED, 0) - 1, -1):
            growth += evidence.bets[row].factor
            before = staked_before(position)
            wealth += (staked - before) * exp(min(growth, MAX_LOG_WEALTH))
            row, staked = facts.votes[row].earlier, before
            if growth < _LOST and e_value.wealth < 1:
                row = -1
                break
        # Only the running score remembers evidence from before the audited labels.
        e_value.wealth = wealth if row < 0 else max(wealth, e_value.wealth)
        e_value.retest_at = 0  # the evidence is new, even if the labels are not


def log_returns(stakes: Floats, factors: Floats) -> Floats:
    """Return the log of what each stake has become by the end of one worker's log factors."""
    grown: Floats = np.log(stakes) + factors[::-1].cumsum()[::-1]
    return grown


def wealth_of(returns: Floats) -> float:
    """Return the score that these log returns add up to."""
    return float(np.exp(np.minimum(returns, MAX_LOG_WEALTH)).sum())


@unchecked
@compiled_in_place
def is_appeal_due(e_value: Any, scored: int) -> bool:
    """Say whether to test a proven case again: the labels favour the worker, or are many more."""
    favours = e_value.wealth < _REFUTED and scored >= e_value.retest_at
    return bool(e_value.proven and (favours or scored >= e_value.appeal_at))


@unchecked
@compiled_in_place
def risk_of(e_value: Any, proof: float) -> float:
    """Return how far the evidence has come towards a ban, from 0 to 1."""
    wealth = max(e_value.wealth, e_value.floor_wealth)
    if e_value.proven or wealth <= 1:
        return 1.0 if e_value.proven else 0.0
    return min(log(wealth) / log(proof), 0.99)


@compiled
def risks_of(e_values: Records, workers: Ints, proof: float) -> Floats:
    """Return `risk_of` each of many workers."""
    risks = np.empty(len(workers))
    for place, worker in enumerate(workers):
        risks[place] = risk_of(e_values[worker], proof)
    return risks
