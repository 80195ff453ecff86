"""Each worker's status, and the curve of their accuracy over time."""

from functools import lru_cache

import numpy as np
from scipy.special.cython_special import betaincinv

from streamer.arrays import Bools, Ints
from streamer.core.api.outputs import WorkerStatus
from streamer.core.evidence.evidence import Evidence
from streamer.core.fit.beliefs import Beliefs
from streamer.core.ledger.entries import Worker
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import Flag, Float32, Int32, Table, floats, whole

Point = tuple[int, float, float, float]  # labels, accuracy then, low, high

DIGITS = 4

_STATUSES = list(WorkerStatus)  # by code
_NEW, _ERASED = _STATUSES.index(WorkerStatus.NEW), len(_STATUSES)
_EVIDENCE_FOR_OK = 5.0  # summed weight of judgements
_WATCH_FROM, _WATCH_UNTIL = 0.5, 0.25  # risk
_NOTICEABLE_ACCURACY, _NOTICEABLE_RISK = 0.01, 0.05
_CURVE_POINTS = 40
_CURVE_LABELS = 50  # judged ones behind each point
_CURVE_REACH = 250  # labels searched for them


class Standings(Table):
    """One row for each worker."""

    BLANK = {"status": _NEW, "curve_at": 5, "curve_step": 5}

    status: Int32
    held: Flag
    accuracy: Float32  # at the last look
    risk: Float32
    curve_at: Int32  # how many labels must have been judged before the curve's next point
    curve_step: Int32


@lru_cache(maxsize=1)  # a worker's one view repeats their total
def posterior(right: float, wrong: float) -> tuple[float, float, float]:
    """Return the mean and 95% interval of an accuracy, from counts and a uniform prior."""
    alpha, beta = 1.0 + max(right, 0), 1.0 + max(wrong, 0)
    low, high = betaincinv(alpha, beta, 0.025), betaincinv(alpha, beta, 0.975)
    return round(alpha / (alpha + beta), DIGITS), round(low, DIGITS), round(high, DIGITS)


class Statuses:
    """The only writer of statuses and curves."""

    def __init__(self, ledger: Ledger, beliefs: Beliefs, evidence: Evidence) -> None:
        self._ledger, self._beliefs, self._evidence = ledger, beliefs, evidence
        self.standings = Standings()
        self.curves: list[list[Point]] = []  # by worker

    def of(self, worker: int) -> WorkerStatus:
        """Return a worker's status, as of the last look at them."""
        return _STATUSES[self.standings.status[worker]]

    def counts(self) -> dict[WorkerStatus, int]:
        """Return how many workers have each status."""
        codes = whole(self.standings.status)[: len(self.curves)]
        return dict(zip(_STATUSES, np.bincount(codes, minlength=_ERASED).tolist(), strict=False))

    def update(self, worker: Worker) -> bool:
        """Bring a worker's status and curve up to date. Say whether the status has changed."""
        standings, totals, index = self.standings, self._beliefs.totals, worker.index
        if totals.scored[index] >= standings.curve_at[index]:
            self._extend_curve(index)
        before, risk = self.of(index), self._evidence.risk(index)
        weight = totals.right[index] + totals.wrong[index]
        status = self._status(worker, before, risk, weight)
        standings.status[index], standings.risk[index] = _STATUSES.index(status), risk
        standings.accuracy[index] = (totals.right[index] + 1) / (weight + 2)
        standings.held[index] = worker.held is not None
        return status != before

    def moved(self, workers: Ints) -> Bools:
        """Say which workers a refit has changed by enough to be looked at again."""
        totals, standings = self._beliefs.totals, self.standings
        right, wrong = floats(totals.right, workers), floats(totals.wrong, workers)
        accuracy, risk = (right + 1) / (right + wrong + 2), self._evidence.risks(workers)
        moved: Bools = np.abs(accuracy - floats(standings.accuracy, workers)) > _NOTICEABLE_ACCURACY
        moved |= np.abs(risk - floats(standings.risk, workers)) > _NOTICEABLE_RISK
        moved |= (risk >= _WATCH_UNTIL) & (risk < 1)
        is_new = whole(standings.status)[workers] == _NEW
        return moved | (is_new & (right + wrong >= _EVIDENCE_FOR_OK))

    def erase(self, worker: int) -> None:
        """Forget a worker."""
        self.standings.clear(worker)
        self.standings.status[worker], self.curves[worker] = _ERASED, []

    def _status(
        self, worker: Worker, before: WorkerStatus, risk: float, weight: float
    ) -> WorkerStatus:
        if worker.banned:
            return WorkerStatus.BANNED
        if worker.held:
            return WorkerStatus.WATCH
        if any(skill.bias for skill in self._beliefs.eras[worker.index]):
            return WorkerStatus.BIASED
        if worker.trusted:
            return WorkerStatus.OK
        if risk >= (_WATCH_UNTIL if before == WorkerStatus.WATCH else _WATCH_FROM):
            return WorkerStatus.WATCH
        # Refits move the weights a little, so one who has left `new` needs less to stay out.
        needed = _EVIDENCE_FOR_OK if before == WorkerStatus.NEW else _EVIDENCE_FOR_OK / 2
        return WorkerStatus.OK if weight >= needed else WorkerStatus.NEW

    def _extend_curve(self, worker: int) -> None:
        judgements, standings = self._beliefs.judgements, self.standings
        rows, labels = (
            self._ledger.rows_by(worker, _CURVE_REACH),
            self._ledger.voters.labels[worker],
        )
        rows = rows[whole(judgements.weight)[rows] > 0][-_CURVE_LABELS:]
        weight = floats(judgements.weight, rows)
        right, curve = float((weight * whole(judgements.right)[rows]).sum()), self.curves[worker]
        while curve and curve[-1][0] >= labels:
            curve.pop()
        curve.append((labels, *posterior(right, float(weight.sum()) - right)))
        if len(curve) > _CURVE_POINTS:
            del curve[1::2]
            standings.curve_step[worker] *= 2
        scored = self._beliefs.totals.scored[worker]
        standings.curve_at[worker] = scored + max(
            standings.curve_step[worker], min(scored // 4, _CURVE_LABELS)
        )
