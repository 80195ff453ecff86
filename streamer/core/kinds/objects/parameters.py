"""The model's sufficient statistics, and the rates that follow from them (the M step).

A *decoy* is something that a worker might mark by mistake. Each rate is shrunk towards the crowd's
until there is evidence. Workers are in rows by slot. Their counts by class are sparse: a row for
each worker and class that have met, where row 0 stays blank.
"""

from math import exp, floor, log, log2, sqrt
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Struct

from streamer.arrays import Floats, Ints, Records
from streamer.core.compiled import compiled_in_place, unchecked
from streamer.core.kinds.objects.layout import KEYS_PER_SLOT
from streamer.core.kinds.objects.matching import BOXES
from streamer.core.ledger.table import Float64, RecordLayout, Row, Table, Vector

WAYS_TO_ERR = 3.0  # wrong classes, or wrong outlines, that are likely for one object
PRIOR_DISPERSION = 2.0  # as in real crowds

_WORKER_PRIOR, _CLASS_PRIOR, _OUTLINE_PRIOR = 8.0, 16.0, 6.0  # objects
_FALSE_MARKS_PER_OBJECT = 0.3  # see `_decoys_per_object`
_Z_SHIFT, _FEWEST_SHIFTED = 3.0, 8  # what proves that a worker's edge is steadily off
_LARGEST_SHIFT = 0.4  # of a box's size
# A box's weights and shifts go in steps. Else every refit would move, and publish, every box.
_SHIFT_STEP = 0.03
_MANY_KEYS = 200

Edges = Annotated[Vector, ("f8", 4)]  # left, top, right, bottom


class ClassCounts(Table):
    """Soft counts of real objects and decoys, and of those that were marked."""

    real: Float64
    found: Float64
    decoys: Float64
    false_positives: Float64


class DetectionCounts(Table):
    """The same over all classes, and how the objects that others found too were outlined."""

    real: Float64
    found: Float64
    decoys: Float64
    false_positives: Float64
    outlined: Float64
    right: Float64  # in outline and class
    same_class: Float64
    variance: Float64  # the sum, of a box's edges about their shifts
    shift: Edges  # the sum, in a span's units or in shares of a box's size
    square: Edges
    early: Edges  # how often a span's edge was
    late: Edges


class Rates(Table):
    """How each worker's marks are weighed."""

    skill_hint: Float64
    recall: Float64
    false_positive_rate: Float64
    outline_weight: Float64  # log odds
    class_weight: Float64
    precision: Float64  # of a box's edges: one over their variance
    shift: Edges  # to take out of their marks
    early: Edges  # chances
    late: Edges


class ObjectHyperparameters(Row):
    """What holds for the whole view, as of the last refit."""

    BLANK = {"density": 2, "size": 2, "extra": 0.2, "chance_rate": 0.02}
    BLANK |= {"dispersion": PRIOR_DISPERSION, "object_slope": 1}

    scale: int
    subjective: bool
    classes: int  # that the crowd has marked
    density: float  # objects in an item
    size: float  # marks in a label
    extra: float  # marks that peers lack, for each object that they see and one more
    chance_rate: float  # of a mark that was made for another item falling on a given object
    dispersion: float  # the variance of an item's misses, over that of independent ones
    object_shift: float  # Platt scaling of the log odds, from gold
    object_slope: float


class ParameterArrays(NamedTuple):
    """The parameters, as compiled code takes them."""

    hyper: Any
    crowd: Any  # the Counts of the workers who count, with a prior
    classes: Records  # the crowd's ClassCounts by code; the last is blank, for newer classes
    counts: Records
    by_class: Records
    rates: Records


PRIOR = DetectionCounts.blank.copy()  # a crowd of which nothing is known yet
PRIOR[0] = (4.0, 3.0, 20.0, 0.5, 4.0, 3.2, 3.6, 0.04, 0.0, 0.0, 0.3, 0.3)


class StoredParameters(Struct):
    """What `Parameters` keeps between runs."""

    keys: list[int]
    tables: list[dict[str, bytes]]
    sizes: list[int]
    habits: list[list[tuple[int, float]]]


class Parameters:
    """The tables. `frozen` ones hold the counts from votes that refits no longer cover."""

    def __init__(self, scale: int, stored: StoredParameters | None) -> None:
        self.hyper = ObjectHyperparameters()
        self.crowd = DetectionCounts()
        self.classes = ClassCounts()
        self.counts = DetectionCounts()
        self.frozen_counts = DetectionCounts()
        self.rates = Rates()
        self.by_class, self.frozen_by_class = ClassCounts(), ClassCounts()
        self.hyper.scale, self.crowd.rows[:] = scale, PRIOR
        self.keys = [-1]  # of each row by class
        self.rows_by_slot: list[list[int]] = []
        self._row_of: dict[int, int] = {}
        # By slot, how often the worker has lately put each number of objects in a label.
        self.habits = [dict(sizes) for sizes in stored.habits] if stored else []
        if stored:
            self.reserve(stored.sizes[3])
            self.classes.reserve(stored.sizes[2])
            self.rows(np.array(stored.keys[1:], np.intp), add=True, in_order=True)
            for (table, _), columns in zip(self._tables(), stored.tables, strict=True):
                table.load(columns)

    def arrays(self) -> ParameterArrays:
        """Return the tables for compiled code. They are good until one grows."""
        tables = self.classes.rows, self.counts.rows, self.by_class.rows, self.rates.rows
        return ParameterArrays(self.hyper.record, self.crowd.rows[0], *tables)

    def stored(self) -> StoredParameters:
        """Return what builds these parameters again."""
        tables = self._tables()
        columns, sizes = [table.dump(0, size) for table, size in tables], [n for _, n in tables]
        return StoredParameters(self.keys, columns, sizes, [[*x.items()] for x in self.habits])

    def _tables(self) -> list[tuple[RecordLayout, int]]:
        slots, keys = len(self.rows_by_slot), len(self.keys)
        return [
            *((self.hyper, 1), (self.crowd, 1), (self.classes, len(self.classes.rows))),
            *((self.counts, slots), (self.frozen_counts, slots), (self.rates, slots)),
            *((self.by_class, keys), (self.frozen_by_class, keys)),
        ]

    def reset_hyperparameters(self, classes: int, subjective: bool) -> None:
        """Start a refit: forget the hyperparameters, and make room for the classes."""
        scale, self.hyper.rows[:] = self.hyper.scale, ObjectHyperparameters.blank
        self.hyper.scale, self.hyper.subjective = scale, subjective
        self.classes.reserve(classes + 1)

    def reserve(self, slots: int) -> None:
        """Make room for this many workers."""
        self.rows_by_slot += [[] for _ in range(slots - len(self.rows_by_slot))]
        for table in (self.counts, self.frozen_counts, self.rates):
            table.reserve(slots)

    def forget(self, slot: int) -> None:
        """Give a worker blank counts."""
        self.reserve(slot + 1)
        for table in (self.counts, self.frozen_counts, self.rates):
            table.clear(slot)
        for by_class in (self.by_class, self.frozen_by_class):
            by_class.clear(np.array(self.rows_by_slot[slot], np.intp))
        update_rates(self.arrays(), slot)
        self.habits += [{} for _ in range(slot + 1 - len(self.habits))]
        self.habits[slot] = {}

    def hand_on(self, old: int, new: int) -> None:
        """See `SkillRows`."""
        self.habits[new], self.habits[old] = self.habits[old], {}

    def rows(self, keys: Ints, add: bool, in_order: bool = False) -> Ints:
        """Return the row by class of each of a layout's keys. Without `add`, a new one gets 0."""
        if len(keys) > _MANY_KEYS and not in_order:
            distinct, place = np.unique(keys, return_inverse=True)
            return self.rows(distinct, add, in_order=True)[place]
        known, listed = self._row_of, keys.tolist()
        rows = [known.get(key, 0) for key in listed]
        if add and 0 in rows:
            rows = [known.get(key) or self._add_row(key) for key in listed]
            self.by_class.reserve(len(self.keys))
            self.frozen_by_class.reserve(len(self.keys))
        return np.array(rows, np.intp)

    def _add_row(self, key: int) -> int:
        row = self._row_of[key] = len(self.keys)
        self.keys.append(key)
        self.rows_by_slot[key // KEYS_PER_SLOT].append(row)
        return row


def as_matrix(counts: Records) -> Floats:
    """Return a writable view of rows of counts as (row, number), for arithmetic."""
    return counts.view(np.float64).reshape(len(counts), -1)


@unchecked
@compiled_in_place
def update_rates(params: ParameterArrays, slot: int) -> None:
    """Bring a worker's rates into line with their counts."""
    crowd, own, rates = params.crowd, params.counts[slot], params.rates[slot]
    hint = exp(rates.skill_hint)
    recall = with_odds_times(crowd.found / crowd.real, hint)
    false_rate = with_odds_times(crowd.false_positives / crowd.decoys, 1 / hint)
    decoys = _WORKER_PRIOR * _decoys_per_object(crowd)
    rates.recall = _shrunk(own.found, own.real, recall, _WORKER_PRIOR)
    rates.false_positive_rate = _shrunk(own.false_positives, own.decoys, false_rate, decoys)

    # Each mean is (own total + prior * the crowd's) / (own count + prior). Opinions have no skill.
    mine = 0.0 if params.hyper.subjective else 1 / (own.outlined + _OUTLINE_PRIOR)
    theirs = (1 - mine * own.outlined) / crowd.outlined
    rates.outline_weight = _vote_weight(mine * own.right + theirs * crowd.right)
    rates.class_weight = _vote_weight(mine * own.same_class + theirs * crowd.same_class)
    rates.precision = 0.5 ** floor(log2(mine * own.variance + theirs * crowd.variance + 1e-5) + 0.5)
    for side in range(4):
        rates.early[side] = mine * own.early[side] + theirs * crowd.early[side]
        rates.late[side] = mine * own.late[side] + theirs * crowd.late[side]
        mean = own.shift[side] / max(own.outlined, 1.0)
        deviation = sqrt(max(own.square[side] / max(own.outlined, 1.0) - mean * mean, 0.0))
        is_proven = mine > 0 and own.outlined > _FEWEST_SHIFTED
        if not (is_proven and abs(mean) * sqrt(own.outlined) > _Z_SHIFT * deviation):
            rates.shift[side] = 0.0
        elif params.hyper.scale == BOXES:
            mean = min(max(mean, -_LARGEST_SHIFT), _LARGEST_SHIFT)
            rates.shift[side] = floor(mean / _SHIFT_STEP + 0.5) * _SHIFT_STEP
        else:  # a span's edge is right or wrong, so only a shift that is nearly constant helps
            rates.shift[side] = floor(mean + 0.5) * (abs(mean) > 1.5 * deviation)
            if rates.shift[side]:
                rates.early[side] = rates.late[side] = 0.1


@unchecked
@compiled_in_place
def update_all_rates(params: ParameterArrays, slots: Ints) -> None:
    """Do `update_rates` for each of these workers."""
    for slot in slots:
        update_rates(params, slot)


@compiled_in_place
def class_rates(crowd: Any, classes: Records, code: int) -> tuple[float, float, float]:
    """Return a typical worker's recall and false positive rate on a class, and its prior odds."""
    counts = classes[min(code, len(classes) - 1)]
    usual = crowd.found / crowd.real, crowd.false_positives / crowd.decoys
    recall, false_rate = _shrunk_on_class(counts, crowd, usual[0], usual[1])
    odds = (counts.real + _CLASS_PRIOR) / (counts.decoys + _CLASS_PRIOR * crowd.decoys / crowd.real)
    return recall, false_rate, odds


@compiled_in_place
def rates_on_class(
    crowd: Any, rates: Any, counts: Any, class_recall: float, class_false_rate: float
) -> tuple[float, float]:
    """Return a worker's recall and false positive rate on a class, from their ClassCounts.

    The prior adds the worker's effect to the class's, in log odds.
    """
    recall = _odds(class_recall) / _odds(crowd.found / crowd.real)
    false_rate = _odds(class_false_rate) / _odds(crowd.false_positives / crowd.decoys)
    recall = with_odds_times(rates.recall, recall)
    false_rate = with_odds_times(rates.false_positive_rate, false_rate)
    recall, false_rate = _shrunk_on_class(counts, crowd, recall, false_rate)
    return recall, min(false_rate, recall)  # nobody's mark is evidence against an object


@compiled_in_place
def _shrunk_on_class(
    counts: Any, crowd: Any, recall: float, false_rate: float
) -> tuple[float, float]:
    decoys = _CLASS_PRIOR * _decoys_per_object(crowd)
    recall = _shrunk(counts.found, counts.real, recall, _CLASS_PRIOR)
    return recall, _shrunk(counts.false_positives, counts.decoys, false_rate, decoys)


@compiled_in_place
def _shrunk(part: float, whole: float, prior: float, strength: float) -> float:
    return min(max((part + strength * prior) / (whole + strength), 1e-6), 0.999)


@compiled_in_place
def _decoys_per_object(crowd: Any) -> float:
    """Return how many decoys say as much of a worker as one real object does."""
    return float(max(_FALSE_MARKS_PER_OBJECT * crowd.decoys / crowd.false_positives, 1.0))


@compiled_in_place
def _vote_weight(accuracy: float) -> float:
    return log(WAYS_TO_ERR * _odds(min(max(accuracy, 0.3), 0.995)))


@compiled_in_place
def _odds(chance: float) -> float:
    return chance / (1 - chance)


@compiled_in_place
def with_odds_times(chance: float, factor: float) -> float:
    """Return a chance whose odds have been multiplied."""
    return chance * factor / (1 - chance + chance * factor)


@compiled_in_place
def expit(log_odds: float) -> float:
    """Return the chance that has these log odds."""
    return 1 / (1 + exp(-max(log_odds, -700.0)))
