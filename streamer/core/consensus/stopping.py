"""When an item needs no more labels.

A cell's stage is one number: its status in the two low bits, and above them how many more labels
an open item is expected to take, or how many a settled one saved.
"""

from math import ceil, log

from streamer.core.outputs import ItemStatus
from streamer.core.policy import StoppingPolicy

EMPTY, OPEN, SETTLED, DISPUTED = range(4)
STATUS_BITS = 2
STATUS_MASK = 3
STATUSES = {OPEN: ItemStatus.OPEN, SETTLED: ItemStatus.SETTLED, DISPUTED: ItemStatus.DISPUTED}


def stage_of(rule: StoppingPolicy, standing: int, confidence: float, gain: float) -> int:
    """Return the stage of an item with `standing` votes, where a label adds `gain` to log-odds."""
    room = rule.max_labels - standing
    if confidence >= rule.confidence:
        if standing >= rule.min_labels:
            return SETTLED | room << STATUS_BITS if room > 0 else SETTLED
        return OPEN | (rule.min_labels - standing) << STATUS_BITS
    if room <= 0:
        return DISPUTED
    short = log(rule.confidence * (1 - confidence) / ((1 - rule.confidence) * (confidence + 1e-9)))
    needs = max(ceil(short / gain), rule.min_labels - standing, 1)
    return OPEN | (needs if needs < room else room) << STATUS_BITS
