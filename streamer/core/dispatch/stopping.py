"""When an item needs no more labels.

A cell's stage is one number: its status in the two low bits, and above them how many more labels
an open item is expected to take, or how many a settled one saved.
"""

from math import ceil, log

from streamer.core.api.outputs import ItemStatus
from streamer.core.api.policy import StoppingPolicy

EMPTY, OPEN, SETTLED, DISPUTED = range(4)
STATUS_BITS = 2
STATUS_MASK = 3
STATUSES = {OPEN: ItemStatus.OPEN, SETTLED: ItemStatus.SETTLED, DISPUTED: ItemStatus.DISPUTED}


def stage_of(rule: StoppingPolicy, standing: int, bought: int, sure: float, gain: float) -> int:
    """Return the stage of an item where `standing` votes count, and one adds `gain` to log-odds."""
    if sure >= rule.confidence:
        if standing >= rule.min_labels:
            saved = rule.max_labels - bought
            return SETTLED | saved << STATUS_BITS if saved > 0 else SETTLED
        return OPEN | (rule.min_labels - standing) << STATUS_BITS
    room = rule.max_labels - standing
    if room <= 0:
        return DISPUTED
    short = log(rule.confidence * (1 - sure) / ((1 - rule.confidence) * (sure + 1e-9)))
    needs = max(ceil(short / gain), rule.min_labels - standing, 1)
    return OPEN | (needs if needs < room else room) << STATUS_BITS
