"""Which gold item a worker should get next."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from hashlib import blake2b
from itertools import chain

from msgspec import json

from streamer.core.compiled import unchecked
from streamer.core.dispatch import gold_schedule
from streamer.core.dispatch.gold_schedule import INITIAL, SCHEDULES, Account, Waits
from streamer.core.evidence.evidence import Evidence
from streamer.core.ledger.entries import Worker
from streamer.core.ledger.ledger import Ledger

_is_due = unchecked(gold_schedule.is_due)


class GoldScheduler:
    """The only writer of the gold account, and of the list of gold that may be served."""

    def __init__(self, ledger: Ledger, evidence: Evidence) -> None:
        self._ledger, self._evidence = ledger, evidence
        self.account, self.waits = Account(), Waits()
        self._servable: list[int] = []  # cells, in order
        self.follow_policy()

    def follow_policy(self) -> None:
        """Take the policy's schedule, budget and salt."""
        policy, account = self._ledger.policy, self.account
        account.schedule, account.budget = SCHEDULES.index(policy.gold.schedule), policy.gold.budget
        account.initial, account.floor = policy.gold.initial, policy.bans.accuracy_floor or 0.0
        self.enrol(self._ledger.worker_named.values())

    def enrol(self, workers: Iterable[Worker]) -> None:
        """Give workers their keys."""
        self.waits.reserve(len(self._ledger.workers))
        for worker in workers:
            self.waits.key[worker.index] = self._digest(worker.name) >> 1

    def apply_prior(self, worker: Worker) -> None:
        """Let a worker's prior set their first doubt, and so how soon they get gold."""
        if worker.prior and not self.waits.golds[worker.index]:
            self.waits.doubt[worker.index] = gold_schedule.first_doubt(
                worker.prior.accuracy, worker.prior.labels
            )

    def stock(self, cell: int, servable: bool) -> None:
        """Say whether a cell's gold may be served."""
        place = bisect_left(self._servable, cell)
        listed = self._servable[place : place + 1] == [cell]
        self._servable[place : place + listed] = [cell] * servable
        self.account.servable = len(self._servable)

    def is_owed(self, worker: int) -> bool:
        """Say whether the schedule wants a worker's next task to be gold."""
        return _is_due(self.waits.rows[worker], self.account.record)

    def is_due(self, worker: int) -> bool:
        """Say whether it does, and the project has some."""
        return bool(self._servable) and self.is_owed(worker)

    def show(self, worker: int) -> bool:
        """Note whether gold is due for a worker. Say whether their record said otherwise."""
        shown, self.waits.shown[worker] = self.waits.shown[worker], self.is_due(worker)
        return shown != self.waits.shown[worker]

    def due_for(self, name: str) -> str | None:
        """Return the gold item to serve next, if one is due and the worker has not seen all."""
        worker = self._ledger.worker_named.get(name)
        if worker is None:
            at_first = self.account.schedule == INITIAL or self._ledger.policy.qualify
            return self._unseen(name, ()) if at_first else None
        has_failed = self._ledger.qualification_of(worker) == "failed"
        if worker.banned or has_failed or not self.is_due(worker.index):
            return None
        return self._unseen(name, self._evidence.gold[worker.index].results)

    def _unseen(self, name: str, tested: Collection[int]) -> str | None:
        """Return a gold item with none of the `tested` votes, in an order of the worker's own."""
        ledger, servable = self._ledger, self._servable
        skipped = ledger.register.skipped.get(name, {})
        start = _place(self._digest(name, len(tested)), len(servable))
        for place in chain(range(start, len(servable)), range(start)):
            item, view = ledger.place_of(servable[place])
            rows = [ledger.any_row_of(cell, name) for cell in ledger.cells_of(item)]
            if (item, view) not in skipped and not any(row in tested for row in rows):
                return item
        return None

    def _digest(self, *parts: str | int) -> int:
        seed = json.encode([self._ledger.policy.gold.salt, *parts])
        return int.from_bytes(blake2b(seed, digest_size=8).digest())


def _place(draw: int, count: int) -> int:
    """Return a uniform place under `count` that seldom moves as it grows (Lamping and Veach, 2014).

    So new gold changes the next item of only a few workers, and only their records are rewritten.
    """
    place = jump = 0
    while jump < count:
        place = jump
        draw = (draw * 2_862_933_555_777_941_757 + 1) % 2**64
        jump = ((place + 1) << 31) // ((draw >> 33) + 1)
    return place
