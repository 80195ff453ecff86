"""What the model of objects keeps between events: of each worker, and of the crowd."""

from collections.abc import Sequence
from math import fsum, log

import numpy as np
from msgspec import Struct, field

from streamer.arrays import Floats, Ints
from streamer.core.kinds.objects.consensus import Calibration
from streamer.core.kinds.objects.rates import BY_CLASS, COLUMNS

_NO_COUNTS = [0.0] * BY_CLASS
_REMEMBERED = 0.98  # of a worker's habits, from one label to the next


class Tally(Struct, array_like=True):
    """Counts as `rates` names them: in all, and for each class."""

    total: list[float] = field(default_factory=lambda: [0.0] * COLUMNS)
    classes: dict[int, list[float]] = {}

    def plus(self, total: Floats, classes: Ints, counts: Floats) -> "Tally":
        """Return a tally with more counts. `counts` is (class, BY_CLASS)."""
        summed = np.array(self.of_classes(classes.tolist())).reshape(counts.shape) + counts
        by_class = dict(zip(classes.tolist(), summed.tolist(), strict=True))
        return Tally((total + self.total).tolist(), self.classes | by_class)

    def of_classes(self, classes: Sequence[int]) -> list[list[float]]:
        """Return the counts of these classes."""
        return [self.classes.get(each, _NO_COUNTS) for each in classes]


class SizeHabits(Struct, array_like=True):
    """How many objects a worker has lately put in a label."""

    seen: float = 0.0
    sizes: dict[int, float] = {}

    def see(self, size: int, usual: float) -> float:
        """Return the log chance of a size, given the crowd's `usual` chance of it; then learn."""
        chance = (self.sizes.get(size, 0.0) + usual) / (self.seen + 1)
        self.sizes = {each: n * _REMEMBERED for each, n in self.sizes.items() if n > 0.01}
        self.sizes[size] = self.sizes.get(size, 0.0) + 1
        self.seen = fsum(self.sizes.values())
        return log(chance)


class Learned(Struct, array_like=True):
    """One worker."""

    counts: Tally = field(default_factory=Tally)
    frozen: Tally = field(default_factory=Tally)  # from votes that refits no longer cover
    habits: SizeHabits = field(default_factory=SizeHabits)


class Memory(Struct):
    """The crowd, at the last refit."""

    counts: Tally = field(default_factory=Tally)
    calibration: Calibration = field(default_factory=Calibration)
    density: float = 2.0  # objects in an item
    size: float = 2.0  # marks in a label
    extra: float = 0.2  # marks that peers lack, for each object that they see and one more
    luck: float = 0.02  # chance that a mark made for another item falls on a given object
    merged: dict[int, int] = {}  # boxes: a cell's consensus, by the code of its longest label

    def chance_of_size(self, size: Floats | float) -> Floats:
        """Return the chance of a label with so many marks: geometric, with a long tail."""
        usual = (self.size / (1 + self.size)) ** size / (1 + self.size)
        return np.asarray(0.9 * usual + 0.1 / ((size + 1) * (size + 2)))
