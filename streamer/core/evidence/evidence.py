"""The only writer of the running evidence: betting scores, and each worker's results on gold."""

from math import exp, nan

import numpy as np
from msgspec import Struct

from streamer.arrays import Floats, Ints
from streamer.core.evidence import betting
from streamer.core.evidence.betting import Bets, EValues, EvidenceArrays, Thresholds
from streamer.core.evidence.floor import FloorTest
from streamer.core.fit.beliefs import Beliefs
from streamer.core.kinds.base import RIGHT
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, ints, whole


class GoldRecord(Struct, array_like=True):
    """One worker's results on gold."""

    results: dict[int, bool | None] = {}  # by row, in the order first judged; None if taken back
    right: int = 0
    wrong: int = 0
    floor: FloorTest | None = None


class Evidence:
    """What speaks against each worker. The ban test decides whether it is enough."""

    def __init__(self, ledger: Ledger, beliefs: Beliefs) -> None:
        self._ledger, self._beliefs = ledger, beliefs
        self.thresholds, self.bets, self.e_values = Thresholds(), Bets(), EValues()
        self.gold: list[GoldRecord] = []  # by worker
        self.follow_policy()

    def arrays(self) -> EvidenceArrays:
        """Return the tables for compiled code. They are good until one grows."""
        return EvidenceArrays(self.thresholds.record, self.bets.rows, self.e_values.rows)

    def follow_policy(self) -> None:
        """Set the thresholds. The tests that can ban share the false-ban budget equally."""
        rule, thresholds = self._ledger.policy.bans, self.thresholds
        thresholds.attention = rule.attention
        thresholds.proof = (2 if rule.accuracy_floor else 1) / rule.budget
        thresholds.suspicion = thresholds.proof**0.5
        for worker in range(len(self.gold)):
            self.retest(worker)

    def risk(self, worker: int) -> float:
        """Return how far the evidence has come towards a ban."""
        return betting.risk_of(self.e_values.rows[worker], self.thresholds.proof)

    def risks(self, workers: Ints) -> Floats:
        """Return the `risk` of many workers."""
        return betting.risks_of(self.e_values.rows, workers, self.thresholds.proof)

    def rebet(self, rows: Ints, chances: Floats, judged: Floats, workers: Ints) -> None:
        """Replace the bets on a refit's votes, and work out their workers' scores again."""
        votes, cells = self._ledger.votes, self._ledger.cells
        chances = np.ascontiguousarray(chances, np.float64)
        factors = betting.factors_of(
            chances, floats(self.bets.habit, rows), self.thresholds.attention
        )
        factors /= ints(cells.views, ints(votes.cell, rows))
        self.set_factors(rows, factors * ((judged > 0) & ~whole(votes.excused)[rows]))
        betting.audit(self.arrays(), self._ledger.arrays(), workers)

    def set_factors(self, rows: Ints, factors: Floats | float) -> None:
        """Replace some votes' factors. Their workers' scores stay as they are."""
        whole(self.bets.factor)[rows] = factors

    def excuse(self, rows: Ints) -> list[int]:
        """Let some votes count against nobody, and return their workers."""
        self._ledger.excuse(rows)
        self.set_factors(rows, 0.0)
        workers = np.unique(ints(self._ledger.votes.worker, rows))
        betting.audit(self.arrays(), self._ledger.arrays(), workers)
        for worker in workers.tolist():
            self.retest(worker)
        return list(workers.tolist())

    def pardon(self, worker: int) -> None:
        """Set aside all that speaks against a worker."""
        self.excuse(self._ledger.rows_by(worker))
        self.e_values.wealth[worker] = betting.FIRST_STAKE

    def forget_habits(self, rows: Ints) -> None:
        """Drop the habits' chances of votes whose answers now mean something else."""
        whole(self.bets.habit)[rows] = nan
        self.set_factors(rows, 0.0)

    def take_back(self, row: int) -> None:
        """Undo what a vote's judgement added."""
        worker = self._ledger.votes.worker[row]
        self.e_values.wealth[worker] *= exp(-self.bets.factor[row])
        self.bets.factor[row] = 0.0
        record = self.gold[worker]
        if (right := record.results.get(row)) is not None:
            record.results[row] = None
            self._count(record, right, -1)
            self.retest(worker)

    def add_gold_result(self, row: int) -> bool:
        """Count a vote that gold has just judged, and say whether it was right."""
        worker, right = self._ledger.votes.worker[row], self._beliefs.judgements.right[row] >= RIGHT
        record = self.gold[worker]
        is_new, record.results[row] = row not in record.results, right
        self._count(record, right, 1)
        if is_new and record.floor:
            self._test(worker, record.floor, row, right)
        else:
            self.retest(worker)
        return right

    def add_failed_check(self, row: int) -> None:
        """Count a vote that a random check has rejected as a wrong answer on gold."""
        chance = float(self.chances_of_failed_checks([row])[0])
        betting.settle_bet(self.arrays(), self._ledger.arrays(), row, chance)
        self.add_gold_result(row)

    def chances_of_failed_checks(self, rows: list[int]) -> Floats:
        """Return the chances, from a typical worker, of labels that are only known to be wrong.

        Such a worker is wrong (1 - accuracy) / (1 - chance) times as often as one who guesses. The
        model cannot learn from a rejection, so the accuracy is at most that of all judged votes.
        """
        beliefs, odds, by_view = self._beliefs, [], dict[int, float]()
        for row in rows:
            view = beliefs.view_of(self._ledger.votes.cell[row])
            if view.index not in by_view:
                skills, crowd = np.array([each.index for each in view.skills]), view.findings.crowd
                right, wrong = (
                    floats(x, skills).sum() for x in (beliefs.scores.right, beliefs.scores.wrong)
                )
                errors = max(1 - crowd.accuracy, (wrong + 1) / (right + wrong + 2))
                by_view[view.index] = min(errors / max(1 - crowd.chance, 1e-3), 1.0)
            odds.append(by_view[view.index])
        return np.nan_to_num(np.exp(floats(self.bets.habit, np.array(rows, np.intp))) * odds)

    def erase(self, worker: int) -> None:
        """Forget a worker whose votes are gone."""
        self.bets.clear(self._ledger.rows_by(worker))
        self.e_values.clear(worker)
        self.gold[worker] = GoldRecord()

    def _count(self, record: GoldRecord, right: bool, change: int) -> None:
        record.right += change * right
        record.wrong += change * (not right)

    def retest(self, worker: int) -> None:
        """Go through a worker's gold again, after a past result or the floor has changed."""
        floor, record = self._ledger.policy.bans.accuracy_floor, self.gold[worker]
        record.floor, self.e_values.floor_wealth[worker] = FloorTest(floor) if floor else None, 0.0
        if record.floor:
            for row, right in record.results.items():
                if right is not None:
                    self._test(worker, record.floor, row, right)

    def _test(self, worker: int, test: FloorTest, row: int, right: bool) -> None:
        votes = self._ledger.votes
        if not votes.excused[row]:
            test.update(right, 1 / self._ledger.cells.views[votes.cell[row]])
            self.e_values.floor_wealth[worker] = test.wealth
