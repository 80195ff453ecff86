"""What it takes to finish the job, as a range.

Each open item's stage holds the labels that it should take if the model is right. While items have
only two labels the model cannot be: the fit takes two who agree for the truth, so on real crowds it
has settled items that later reopen, the more so the less people agree. The plan allows for those.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import ceil, fsum, hypot, sqrt

from streamer.core.api.outputs import AlertKind, Plan
from streamer.core.dispatch.results import CellCounts
from streamer.core.dispatch.stopping import OPEN, PARTS, STATUS_BITS, STATUS_MASK, needs_of
from streamer.core.fit.view import View
from streamer.core.ledger.alerts import AlertBook, Subject
from streamer.core.ledger.ledger import Ledger
from streamer.methods.replenishment import replenishment_plan

_RANGE, _RANGE_WHILE_THIN = (0.75, 1.5), (0.55, 2.0)  # as shares of the estimate
_RANGE_BEYOND_CLASSES = 0.25, 3.0  # while thin: only classes have real jobs run to their end
_KEPT_WHILE_THIN = 0.7  # of open items' further labels: more labels also sharpen the weights
_REOPENED = 2.0  # labels for each item that two have finished, times (1 - alpha)²
_DEVIATIONS = 2.0
_PANEL = 30  # people; so few are a fixed team, who stay for as long as there is work

_SPENT = Subject(AlertKind.BUDGET)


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
    ledger: Ledger,
    views: Sequence[View],
    stages: Mapping[int, int],
    counts: CellCounts,
    unlabelled: int,
    people: int,
) -> Plan:
    """Plan for the cells at each stage and the `unlabelled` items, with `people` not banned."""
    needs, labels, variance, rule = Counter[int](), 0.0, 0.0, ledger.policy.stopping
    for stage, items in stages.items():
        if stage & STATUS_MASK == OPEN and items:
            each = (stage >> STATUS_BITS) / PARTS
            needs[needs_of(stage)] += items
            labels += items * each
            variance += items * each * (each - 1) / 2
    given, cells, opened = ledger.tally.labels, sum(stages.values()), needs.total()
    least, overlap = rule.min_labels, given / max(cells, 1)
    sure = max(opened, least * opened - (given - counts.finished_labels))
    measured = [view for view in views if view.findings.agreement]
    thin = opened / max(opened + 2 * sum(view.findings.deep_cells for view in views), 1)
    if rule.overlap_share is not None:  # most items end with one label, or with the next
        least, sure, thin = 1, opened, 0.0
        labels = min(labels, opened * (1 + _REOPENED * rule.overlap_share))
    elif measured and not all(view.row.subjective for view in views):
        labels -= (1 - _KEPT_WHILE_THIN) * thin * max(labels - sure, 0)
        each = min(_REOPENED * _disagreement(measured), max(rule.max_labels - overlap, 0))
        labels += thin * counts.finished * each

    # A new item is expected to take what the others will have taken in all.
    each = min(max((given + labels) / max(cells, 1), least), rule.max_labels)
    views_an_item = cells / counts.items if counts.items else max(len(ledger.policy.views), 1)
    new = round(unlabelled * views_an_item)
    labels, sure = labels + new * each, sure + new * least
    thin = max(thin, 1.0 - cells / (new + 1) if new else 0.0, float(not measured))
    of_classes = all(view.classes() for view in views)
    widest = _RANGE_WHILE_THIN if of_classes else _RANGE_BEYOND_CLASSES
    low, high = (a + thin * (b - a) for a, b in zip(_RANGE, widest, strict=True))
    spread, room = _DEVIATIONS * sqrt(variance), (cells + new) * rule.max_labels - given
    low = labels - hypot((1 - low) * labels, spread)
    high = labels + hypot((high - 1) * labels, spread)

    present, hired = 0, needs + Counter({round(each): new})
    workers = replenishment_plan(hired, given / max(len(ledger.worker_named), 1) or labels)
    new_workers = workers.new_workers
    if 0 < people <= _PANEL:  # each can label any item once
        had = round((given - counts.finished_labels) / max(opened, 1))
        lacking = Counter({max(round(each) - people, 0): new})
        for need, items in needs.items():
            lacking[max(need - max(people - had, 0), 0)] += items
        beyond = sum(need * items for need, items in lacking.items()) / max(workers.labels, 1)
        present, new_workers = round(labels * (1 - beyond)), max(+lacking, default=0)
    return Plan(
        items=opened + new,
        labels=round(labels),
        new_workers=new_workers,
        labels_low=min(max(sure, int(low) * bool(measured)), round(labels)),
        labels_high=max(min(ceil(high), room), round(labels)),
        unlabelled=unlabelled,
        present_labels=present,
    )


def _disagreement(views: Sequence[View]) -> float:
    """Return the mean over the items of (1 - alpha)²."""
    found = [each for view in views if (each := view.findings.agreement)]
    total = fsum(each.items * min(1 - each.alpha, 1) ** 2 for each in found)
    return total / sum(each.items for each in found)


def report_budget(alerts: AlertBook, tasks: int, affordable: int) -> None:
    """Raise or resolve `budget`. An `affordable` under 0 means that there is no limit."""
    if affordable < 0 or tasks < affordable:
        alerts.resolve(_SPENT, "The policy's budget allows more tasks.")
    elif _SPENT not in alerts.open:
        reason = (
            f"The budget is spent: {tasks:,} tasks have been bought, and the policy allows "
            f"{affordable:,}. No more are handed out until it is raised."
        )
        alerts.fire(_SPENT, reason, {"tasks": tasks, "budget": affordable})
