"""Each worker's status."""

from functools import lru_cache
from math import sqrt
from typing import Any

import numpy as np
from scipy.special.cython_special import betaincinv

from streamer.arrays import Bools, Ints, Records
from streamer.core.api.outputs import WorkerStatus
from streamer.core.compiled import compiled, compiled_in_place
from streamer.core.evidence.betting import EvidenceArrays, is_appeal_due
from streamer.core.evidence.evidence import Evidence
from streamer.core.fit.beliefs import Beliefs
from streamer.core.ledger.entries import Worker
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import Flag, Float32, Int32, Table, floats, whole

DIGITS = 4

_STATUSES = list(WorkerStatus)  # by code
_NEW, _OK, _WATCH, _BIASED, _BANNED, _ERASED = range(6)
_EVIDENCE_FOR_OK = 5.0  # summed weight of judgements
_WATCH_FROM, _WATCH_UNTIL = 0.5, 0.25  # risk
_NOTICEABLE_ACCURACY, _NOTICEABLE_RISK = 0.01, 0.05


class StatusRows(Table):
    """One row for each worker."""

    BLANK = {"status": _NEW}

    status: Int32
    held: Flag
    accuracy: Float32  # when the worker was last marked as changed
    risk: Float32


@compiled_in_place
def may_change(own: Any, total: Any, e_value: Any, thresholds: Any) -> bool:
    """Say whether a worker's evidence calls for a ban test or another status."""
    wealth = max(e_value.wealth, e_value.floor_wealth)
    if e_value.floor_wealth < thresholds.proof and is_appeal_due(e_value, total.scored):
        return True
    if wealth >= thresholds.proof and not e_value.proven:
        return bool(
            own.status != _BANNED and (total.scored >= e_value.retest_at or own.status <= _OK)
        )
    if own.status == _WATCH:
        return not e_value.proven and bool(own.held or wealth < sqrt(thresholds.suspicion))
    enough = total.right + total.wrong >= _EVIDENCE_FOR_OK * (1.0 if own.status == _NEW else 0.5)
    return bool(
        own.status <= _OK and (wealth >= thresholds.suspicion or enough == (own.status == _NEW))
    )


@compiled
def _may_change_each(
    table: Records, totals: Records, evidence: EvidenceArrays, workers: Ints
) -> Bools:
    found = np.empty(len(workers), np.bool_)
    for place, worker in enumerate(workers):
        e_value = evidence.e_values[worker]
        found[place] = may_change(table[worker], totals[worker], e_value, evidence.thresholds)
    return found


@lru_cache(maxsize=1)  # a worker's one view repeats their total
def posterior(right: float, wrong: float) -> tuple[float, float, float]:
    """Return the mean and 95% interval of an accuracy, from counts and a uniform prior."""
    alpha, beta = 1.0 + max(right, 0), 1.0 + max(wrong, 0)
    low, high = betaincinv(alpha, beta, 0.025), betaincinv(alpha, beta, 0.975)
    return round(alpha / (alpha + beta), DIGITS), round(low, DIGITS), round(high, DIGITS)


class Statuses:
    """The only writer of statuses."""

    def __init__(self, ledger: Ledger, beliefs: Beliefs, evidence: Evidence) -> None:
        self._ledger, self._beliefs, self._evidence = ledger, beliefs, evidence
        self.table = StatusRows()

    def of(self, worker: int) -> WorkerStatus:
        """Return a worker's status, as of the last look at them."""
        return _STATUSES[self.table.status[worker]]

    def counts(self) -> dict[WorkerStatus, int]:
        """Return how many workers have each status."""
        codes = whole(self.table.status)[: len(self._ledger.workers)]
        return dict(zip(_STATUSES, np.bincount(codes, minlength=_ERASED).tolist(), strict=False))

    def update(self, worker: Worker) -> bool:
        """Bring a worker's status up to date. Say whether the status has changed."""
        table, totals, index = self.table, self._beliefs.totals, worker.index
        before, risk = self.of(index), self._evidence.risk(index)
        weight = totals.right[index] + totals.wrong[index]
        status = self._status(worker, before, risk, weight)
        table.status[index], table.risk[index] = _STATUSES.index(status), risk
        table.accuracy[index] = (totals.right[index] + 1) / (weight + 2)
        table.held[index] = worker.ban.hold is not None
        return status != before

    def unsettled(self, workers: Ints) -> Ints:
        """Return those of the workers who must be looked at, after a refit."""
        tables = self.table.rows, self._beliefs.totals.rows, self._evidence.arrays()
        return workers[_may_change_each(*tables, workers)]

    def take_moved(self, workers: Ints) -> Ints:
        """Return those whose accuracy or risk has moved noticeably since they last counted so."""
        totals, table = self._beliefs.totals, self.table
        right, wrong = floats(totals.right, workers), floats(totals.wrong, workers)
        accuracy, risk = (right + 1) / (right + wrong + 2), self._evidence.risks(workers)
        moved = np.abs(accuracy - floats(table.accuracy, workers)) > _NOTICEABLE_ACCURACY
        moved |= np.abs(risk - floats(table.risk, workers)) > _NOTICEABLE_RISK
        whole(table.accuracy)[workers[moved]] = accuracy[moved]
        whole(table.risk)[workers[moved]] = risk[moved]
        found: Ints = workers[moved]
        return found

    def erase(self, worker: int) -> None:
        """Forget a worker."""
        self.table.clear(worker)
        self.table.status[worker] = _ERASED

    def _status(
        self, worker: Worker, before: WorkerStatus, risk: float, weight: float
    ) -> WorkerStatus:
        if worker.banned:
            return WorkerStatus.BANNED
        if worker.ban.hold:
            return WorkerStatus.WATCH
        views, eras = self._beliefs.views, self._beliefs.eras[worker.index]
        if any(skill.bias and not views[skill.view].row.subjective for skill in eras):
            return WorkerStatus.BIASED
        if worker.trusted:
            return WorkerStatus.OK
        if risk >= (_WATCH_UNTIL if before == WorkerStatus.WATCH else _WATCH_FROM):
            return WorkerStatus.WATCH
        # Refits move the weights a little, so one who has left `new` needs less to stay out.
        needed = _EVIDENCE_FOR_OK if before == WorkerStatus.NEW else _EVIDENCE_FOR_OK / 2
        return WorkerStatus.OK if weight >= needed else WorkerStatus.NEW
