"""A newcomer's score on the gold tasks that decide whether they get real work."""

from math import fsum
from typing import NamedTuple

from streamer.core.evidence.evidence import Evidence
from streamer.core.ledger.entries import Worker
from streamer.core.ledger.ledger import Ledger


class QualifyingScore(NamedTuple):
    """A task with several views counts as the share of them that are right."""

    right: float
    tasks: int
    wanted: int  # further tasks


def score_of(ledger: Ledger, evidence: Evidence, worker: Worker) -> QualifyingScore:
    """Return a worker's score on the first gold tasks of their present try."""
    needed = ledger.policy.qualify.gold if ledger.policy.qualify else 0
    by_item: dict[str, list[bool]] = {}
    for row, right in sorted(evidence.gold[worker.index].results.items()):
        cell = ledger.votes.cell[row]
        if row >= worker.tested_from and right is not None and cell in ledger.register.gold:
            by_item.setdefault(ledger.items[cell], []).append(right)
    shares = [sum(results) / len(results) for results in by_item.values()][:needed]
    return QualifyingScore(fsum(shares), len(shares), needed - len(shares))
