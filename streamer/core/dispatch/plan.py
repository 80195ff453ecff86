"""What it takes to finish the job, as a range."""

from collections import Counter
from collections.abc import Mapping
from math import ceil, sqrt

from msgspec.structs import replace

from streamer.core.api.outputs import Plan
from streamer.core.dispatch.stopping import OPEN, PARTS, STATUS_BITS, STATUS_MASK, needs_of
from streamer.core.ledger.ledger import Ledger
from streamer.methods.replenishment import replenishment_plan

_LEAST, _MOST = 0.75, 1.5  # of the estimate: later refits revise the crowd's skill for every item
_MOST_WHILE_THIN = 3.0  # the errors that workers share show only as items get more labels
_THIN, _THICK = 2.0, 5.0  # labels an item
_DEVIATIONS = 2.0


class Unlabelled:
    """Counts the announced items that have no cell, and looks at each new cell only once."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._cells, self._begun = ledger, 0, 0

    def count(self) -> int:
        """Return how many there are."""
        ledger = self._ledger
        for cell in range(self._cells, len(ledger.items)) if ledger.catalogue else ():
            if (item := ledger.items[cell]) in ledger.catalogue:
                self._begun += len(ledger.views) == 1 or cell == min(ledger.cells_of(item))
        self._cells = len(ledger.items)
        return len(ledger.catalogue) - self._begun

    def note(self, item: str, listed: bool) -> None:
        """Take note that an item is about to be in the catalogue, or not to be."""
        if self._ledger.cells_of(item):
            self.count()
            self._begun += listed - (item in self._ledger.catalogue)


def plan_of(
    ledger: Ledger, stages: Mapping[int, int], begun: int, unlabelled: int, measured: bool
) -> Plan:
    """Plan for the `begun` items, given how many of their cells are at each stage, and the rest.

    Until the crowd is `measured`, by labels that share items, one more label each may be enough.
    """
    needs, labels, variance = Counter[int](), 0.0, 0.0
    for stage, items in stages.items():
        if stage & STATUS_MASK == OPEN and items:
            each = (stage >> STATUS_BITS) / PARTS
            needs[needs_of(stage)] += items
            labels += items * each
            variance += items * each * (each - 1) / 2
    given, cells, rule = ledger.tally.labels, sum(stages.values()), ledger.policy.stopping
    overlap = given / max(cells, 1)
    # A new item is expected to take what the others will have taken in all.
    each = min(max((given + labels) / max(cells, 1), rule.min_labels), rule.max_labels)
    new = round(unlabelled * (cells / begun if begun else max(len(ledger.policy.views), 1)))
    sure = needs.total() + new * rule.min_labels
    needs[round(each)] += new
    labels += new * each
    thin = min(max((_THICK - overlap) / (_THICK - _THIN), 0), 1)
    most, luck = _MOST + thin * (_MOST_WHILE_THIN - _MOST), _DEVIATIONS * sqrt(variance)
    return replace(
        replenishment_plan(needs, given / max(len(ledger.worker_named), 1) or labels),
        labels=round(labels),
        labels_low=max(sure, int(_LEAST * labels - luck) * measured),
        labels_high=min(ceil(most * labels + luck), needs.total() * rule.max_labels),
        unlabelled=unlabelled,
    )
