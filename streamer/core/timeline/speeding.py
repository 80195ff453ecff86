"""Whether a worker is far faster than peers on the same items."""

from math import exp, log

from streamer.core.timeline.plain import Plain

STARTS_UNDER = log(1 / 3)
ENDS_OVER = log(1 / 2)
MAX_GAP = log(10)  # one coffee break, or one slip of the mouse, must not decide
MIN_COMPARED = 10
MEMORY = 20  # comparisons


class Speeding(Plain):
    """A running geometric mean of the worker's time over the peers' time."""

    compared: int = 0
    gap: float = 0.0  # in log seconds; negative is faster
    active: bool = False

    @property
    def ratio(self) -> float:
        """Recent time on task as a share of the peers'."""
        return exp(self.gap)

    def update(self, gap: float) -> bool:
        """Take one label's log seconds minus its peers' mean. Say whether `active` has changed."""
        if not -MAX_GAP <= gap <= MAX_GAP:
            gap = MAX_GAP if gap > 0 else -MAX_GAP
        self.compared = compared = self.compared + 1
        self.gap += (gap - self.gap) / (compared if compared < MEMORY else MEMORY)
        was = self.active
        if compared >= MIN_COMPARED:
            self.active = self.gap < (ENDS_OVER if was else STARTS_UNDER)
        return self.active != was
