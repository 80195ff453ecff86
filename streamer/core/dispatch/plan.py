"""What it takes to finish the open items, as a range."""

from collections import Counter
from collections.abc import Mapping
from math import ceil, sqrt

from msgspec.structs import replace

from streamer.core.api.outputs import Plan
from streamer.core.dispatch.stopping import OPEN, PARTS, STATUS_BITS, STATUS_MASK, needs_of
from streamer.methods.replenishment import replenishment_plan

_LEAST, _MOST = 0.7, 1.6  # of the estimate: later refits revise the crowd's skill for every item
_DEVIATIONS = 2.0


def plan_of(stages: Mapping[int, int], labels_per_worker: float, measured: bool) -> Plan:
    """Plan for the items, given how many are at each stage.

    Until the crowd is `measured`, by labels that share items, one more label each may be enough.
    """
    needs, labels, variance = Counter[int](), 0.0, 0.0
    for stage, items in stages.items():
        if stage & STATUS_MASK == OPEN and items:
            each = (stage >> STATUS_BITS) / PARTS
            needs[needs_of(stage)] += items
            labels += items * each
            variance += items * each * (each - 1) / 2
    plan, luck = replenishment_plan(needs, labels_per_worker), _DEVIATIONS * sqrt(variance)
    return replace(
        plan,
        labels=round(labels),
        labels_low=max(plan.items, int(_LEAST * labels - luck) * measured),
        labels_high=ceil(_MOST * labels + luck),
    )
