"""A drop in accuracy across the crowd: a broken task, new instructions or a harder batch."""

from math import sqrt

from msgspec import Struct, field

from streamer.core.timeline.plain import Plain

WINDOW = 96  # blocks of scores
CHECK_EVERY = 16
SETTLING_BLOCKS = 128  # a young model's scores move though nobody has changed
MIN_WORKERS = 4
MIN_DROP = 0.1
RECOVERED_WITHIN = 0.03
STANDARD_ERRORS = 4.5
OWN_BLOCKS = 3  # a worker has a past to be compared with after this many
OWN_MEMORY = 64  # blocks


class CrowdShift(Struct, frozen=True):
    """The start or the end of a drop across the crowd."""

    drop: bool
    before: float  # the usual accuracy of the workers who were compared
    after: float
    workers: int


class Usual(Plain):
    """One worker's own past."""

    key: int  # tells workers apart without naming them
    blocks: int = 0
    right: float = 0.0


class CrowdDrift(Plain):
    """Compares established workers with their own past, each worker counting once.

    Newcomers are left out and even the better half must have fallen, so neither a wave of spammers
    nor a minority who turn bad together passes for a crowd-wide drop and holds its own bans.
    """

    dropped: bool = False
    workers: int = 0
    blocks: int = 0
    before: float = 0.0
    after: float = 0.0
    compared: int = 0
    keys: list[int] = field(default_factory=list)  # (block,)
    usual: list[float] = field(default_factory=list)
    right: list[float] = field(default_factory=list)

    @property
    def shift(self) -> CrowdShift | None:
        """The evidence on which `dropped` last changed."""
        if not self.compared:
            return None
        return CrowdShift(self.dropped, self.before, self.after, self.compared)

    def enrol(self) -> Usual:
        """Return the past of a new worker."""
        self.workers += 1
        return Usual(self.workers)

    def update(self, usual: Usual, right: float) -> None:
        """Take the mean of one block of a worker's scores."""
        if usual.blocks >= OWN_BLOCKS:
            self.keys.append(usual.key)
            self.usual.append(usual.right)
            self.right.append(right)
            self.blocks += 1
            if not self.blocks % CHECK_EVERY:
                del self.keys[:-WINDOW], self.usual[:-WINDOW], self.right[:-WINDOW]
                if self.blocks >= SETTLING_BLOCKS:
                    self._check()
        usual.blocks += 1
        slowly = usual.blocks > OWN_MEMORY or (self.dropped and usual.blocks > OWN_BLOCKS)
        usual.right += (right - usual.right) / (OWN_MEMORY if slowly else usual.blocks)

    def _check(self) -> None:
        before, after = sum(self.usual) / WINDOW, sum(self.right) / WINDOW
        if after - before < -RECOVERED_WITHIN if self.dropped else after - before > -MIN_DROP:
            return
        blocks: dict[int, list[float]] = {}
        for key, usual, right in zip(self.keys, self.usual, self.right, strict=True):
            blocks.setdefault(key, []).append(right - usual)
        changes = sorted(sum(own) / len(own) for own in blocks.values())
        if self.dropped or _is_broad_drop(changes):
            self.dropped = not self.dropped
            self.before, self.after, self.compared = before, after, len(changes)


def _is_broad_drop(changes: list[float]) -> bool:
    """Return whether these sorted changes, one a worker, show that most workers have fallen."""
    workers = len(changes)
    better_half = changes[workers // 2 :]
    if workers < MIN_WORKERS or better_half[0] > -MIN_DROP or sum(better_half) >= 0:
        return False
    mean = sum(changes) / workers
    variance = sum((change - mean) ** 2 for change in changes) / (workers - 1)
    return mean < -STANDARD_ERRORS * sqrt(variance / workers)
