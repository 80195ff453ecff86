"""When a worker's next task should be gold.

Each label earns the project a share of a gold task, and asking costs one. Gold is paid for when it
is asked for, so a router that never serves it runs up no debt, and gold that is served unasked is
paid for too. A worker's wait is drawn at random and worn down by each label: evenly under the
periodic schedule, and in proportion to the worker's claim under the adaptive one.
"""

from math import log, nan
from typing import Any

import numpy as np

from streamer.core.compiled import compiled_in_place
from streamer.core.ledger.table import Flag, Float64, Int32, Int64, Row, Table

SCHEDULES = ("off", "initial", "periodic", "adaptive")  # by code
OFF, INITIAL, PERIODIC, ADAPTIVE = range(4)

_NEW_DOUBT = 0.2  # the chance that a newcomer is bad
_TURN_CHANCE = 0.0004  # that a good worker turns bad, at each label
_BAD_ODDS = 9.0  # how many times lower a bad worker's odds of being right are taken to be
_MAX_DOUBT = 0.999
_GOOD, _PRIOR_GOLDS = 0.75, 5  # a prior is weighed against this accuracy, as this much gold
_ROUTINE = 0.004  # the claim on gold of a worker who is in no doubt
_FORECAST_CLAIM = 0.2
_PEERS_DISCOUNT = 0.25
_PATIENCE = 60  # gold results that leave a worker in doubt, after which the claim is halved
_MAX_HAZARD = log(2)  # even a doubted worker's next task is gold only half of the time
_CLAIM_MEMORY = 10_000  # labels
_RESERVE_SHARE = 0.2  # of the gold earned in that many labels, kept for a burst of doubt
_MAX_RESERVE = 100.0


class Account(Row):
    """A project's gold budget."""

    schedule: int  # from the policy
    budget: float
    initial: int
    floor: float  # 0 if there is none
    servable: int  # gold items
    credit: float
    claims: int
    mean_claim: float


class Waits(Table):
    """One row for each worker."""

    BLANK = {"wait": nan, "doubt": _NEW_DOUBT}

    key: Int64  # from the policy's salt and the worker's name
    asked: Flag  # stays so until the worker answers a gold item
    shown: Flag  # their record says that gold is due
    qualifying: Flag  # they get nothing else, whatever the budget
    golds: Int32
    wait: Float64
    doubt: Float64  # the chance that the worker is bad now, by gold alone
    doubted_golds: Int32
    shortfall: Float64  # of the forecast at the last gold, against a good worker


def first_doubt(accuracy: float, labels: int) -> float:
    """Return the doubt in a newcomer whose record from elsewhere is worth a few gold results."""
    ratio = (accuracy + (1 - accuracy) * _BAD_ODDS) / (_GOOD + (1 - _GOOD) * _BAD_ODDS)
    bad: float = _NEW_DOUBT * ratio ** (_PRIOR_GOLDS * labels / (labels + 2 * _PRIOR_GOLDS))
    return bad / (bad + 1 - _NEW_DOUBT)


@compiled_in_place
def is_due(own: Any, account: Any) -> bool:
    """Say whether the worker's next task should be gold."""
    if own.qualifying:
        return True
    if account.schedule == INITIAL:
        return bool(own.golds < account.initial)
    return bool(own.asked and account.schedule != OFF)


@compiled_in_place
def weigh_result(own: Any, account: Any, right: float, expected: float, forecast: float) -> None:
    """Take a gold result, with a typical worker's and the forecast after it."""
    good = (1 + account.floor) / 2 if account.floor else min(max(expected, 0.6), 0.95)
    bad = own.doubt * (right + (1 - right) * _BAD_ODDS) / (good + (1 - good) * _BAD_ODDS)
    own.doubt = min(bad / (bad + 1 - own.doubt), _MAX_DOUBT)
    own.doubted_golds = (own.doubted_golds + 1) * (own.doubt > _NEW_DOUBT)
    own.shortfall = max(0.0, (account.floor if account.floor else good) - forecast)


@compiled_in_place
def plan(own: Any, account: Any, event: int, was_gold: bool, risk: float, has_peers: bool) -> None:
    """Decide about the worker's next task, after a label."""
    credit = account.credit + account.budget
    limit = 2 + account.budget * _CLAIM_MEMORY  # an old surplus or debt is forgotten
    if was_gold:
        own.golds += 1
        credit = credit if own.asked or own.qualifying else max(credit - 1, -limit)
        own.asked, own.wait = False, nan
    own.doubt += (_MAX_DOUBT - own.doubt) * _TURN_CHANCE
    if not own.asked and account.schedule >= PERIODIC:
        adaptive = account.schedule == ADAPTIVE
        if own.wait != own.wait:
            draw = _draw(own.key, event)
            own.wait = -log(draw) if adaptive else draw + 0.5 * (own.golds > 0) - account.budget / 2
        own.wait -= _hazard(account, _claim(own, risk, has_peers)) if adaptive else account.budget
        if own.wait <= 0 and credit >= 1:
            own.asked, own.wait = True, nan
            credit -= 1
    account.credit = min(credit, limit)


@compiled_in_place
def _claim(own: Any, risk: float, has_peers: bool) -> float:
    """Return how much gold could tell about this worker now."""
    if risk >= 1:
        return _ROUTINE  # proven, and still working: the ban is held, or not obeyed
    doubt = (own.doubt + _FORECAST_CLAIM * own.shortfall + risk * risk) * _PATIENCE
    claim: float = _ROUTINE + doubt / (_PATIENCE + own.doubted_golds)
    return claim * _PEERS_DISCOUNT if has_peers else claim


@compiled_in_place
def _hazard(account: Any, claim: float) -> float:
    """Return the rate of gold that a claim earns, against everyone else's claims."""
    account.claims = min(account.claims + 1, _CLAIM_MEMORY)
    account.mean_claim += (claim - account.mean_claim) / account.claims
    # Unspent credit raises every rate, so the budget is met whatever the claims are.
    reserve = min(2 + _RESERVE_SHARE * account.budget * account.claims, _MAX_RESERVE)
    plenty = max(account.credit, 0.0) / reserve
    hazard: float = account.budget * claim / account.mean_claim * plenty * plenty
    most: float = max(_MAX_HAZARD, 3 * account.budget)
    return min(hazard, most)


@compiled_in_place
def _draw(key: int, event: int) -> float:
    """Return a number in (0, 1) that nobody can foresee without the key, by SplitMix64."""
    bits = np.uint64(key) + np.uint64(event) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (float((bits ^ bits >> np.uint64(31)) >> np.uint64(16)) + 0.5) / 2.0**48
