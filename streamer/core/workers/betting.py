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

from math import log

import numpy as np

from streamer.arrays import Floats, Ints

FIRST_STAKE = 0.6
HALF_STAKED_AT = 100  # labels, by which half of the rest has been staked
MAX_ODDS = 1e6  # for the worker, from one label
MAX_LOG_WEALTH = 200.0


def stake_at(position: int) -> float:
    """Return the stake that joins the score before a worker's label number `position`, from 0."""
    if not position:
        return FIRST_STAKE
    later = position + HALF_STAKED_AT
    return (1 - FIRST_STAKE) * HALF_STAKED_AT / (later * (later - 1))


def staked_before(positions: Ints) -> Floats:
    """Return the sum of the stakes before each position."""
    left = (1 - FIRST_STAKE) * HALF_STAKED_AT / (positions + HALF_STAKED_AT - 1)
    return np.where(positions > 0, 1 - left, 0.0)


def bets(chance: Floats, habit: Floats, attention: float) -> Floats:
    """Return the log factors of labels with these chances P and log chances M; 0 for unknown M."""
    odds = np.minimum(chance * np.exp(-habit), MAX_ODDS)
    return np.nan_to_num(-np.log(attention * odds + 1 - attention))


def log_returns(stakes: Floats, factors: Floats) -> Floats:
    """Return the log of what each stake has become by the end of one worker's log factors."""
    grown: Floats = np.log(stakes) + factors[::-1].cumsum()[::-1]
    return grown


def wealth_of(returns: Floats) -> float:
    """Return the score that these log returns add up to."""
    return float(np.exp(np.minimum(returns, MAX_LOG_WEALTH)).sum())


def wealths(factors: Floats, counts: Ints, lengths: Ints) -> Floats:
    """Return many workers' scores.

    `factors` holds, one worker after another, the last `counts` of their `lengths` log factors.
    """
    ends = counts.cumsum()
    owner = np.repeat(np.arange(len(counts)), counts)
    position = np.arange(len(factors)) + (lengths - ends)[owner]
    later = position + float(HALF_STAKED_AT)
    stakes = (1 - FIRST_STAKE) * HALF_STAKED_AT / (later * (later - 1))
    stakes[position == 0] = FIRST_STAKE
    sums = factors.cumsum()
    growth = np.minimum(sums[ends - 1][owner] - sums + factors, MAX_LOG_WEALTH)
    return np.bincount(owner, stakes * np.exp(growth), len(counts)).astype(np.float64)


def risk_of(wealth: float, proof: float) -> float:
    """Return how far a score has come towards `proof`, from 0 to just under 1."""
    return 0.0 if wealth <= 1 else min(log(wealth) / log(proof), 0.99)
