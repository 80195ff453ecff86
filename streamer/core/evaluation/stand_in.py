"""Whether a model could stand in for a person.

This is the alternative annotator test (Calderon, Reichart and Dror, 2025): leave each person out in
turn, and ask whether they or the model are nearer to the rest. On an ordered scale both are
compared by distance, once their own offsets are taken off, and by correlation.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from streamer.arrays import Bools, Floats, Ints, sums
from streamer.core.api.blocs import StandIn

LEAST_ITEMS = 30  # for a person to be tested

# By how much a person may lead, since the model costs less: as a share of the items, in
# correlation, or in distance as a share of the grades' standard deviation.
_ALLOWANCE = 0.1
_FALSE_DISCOVERIES = 0.05


class PeopleLabels(NamedTuple):
    """The people on one model's items. Tables are (cell, rater); an empty place has no weight."""

    worker: Ints
    value: Floats
    weight: Floats
    model: Floats  # (cell,) the model's value

    @property
    def rest(self) -> Floats:
        """The weight of the other people."""
        rest: Floats = self.weight.sum(axis=1, keepdims=True) - self.weight
        return rest

    @property
    def tested(self) -> Bools:
        """The raters who have another person beside them."""
        return (self.weight > 0) & (self.rest > 1e-9)


class StandInTest(NamedTuple):
    """Fields of a ModelReport."""

    paired: int = 0
    model_agreement: float | None = None
    person_agreement: float | None = None
    people_tested: int = 0
    people_matched: int = 0
    stand_in: StandIn = "unknown"


def by_similarity(
    raters: PeopleLabels, similarity: Callable[[Floats, Floats], Floats]
) -> StandInTest:
    """Hold the test on unordered answers. Agreement is the mean similarity to the rest."""
    if not (tested := raters.tested).any():
        return StandInTest()
    taken = raters.weight > 0
    with_model, by_person = np.zeros((2, *taken.shape))
    cell = np.nonzero(taken)[0]
    with_model[taken] = similarity(raters.model[cell], raters.value[taken]) * raters.weight[taken]
    cell, rater, other = np.nonzero(
        taken[:, :, None] & taken[:, None, :] & ~np.eye(len(taken.T), dtype=bool)
    )
    alike = similarity(raters.value[cell, rater], raters.value[cell, other])
    np.add.at(by_person, (cell, rater), alike * raters.weight[cell, other])
    by_model = with_model.sum(axis=1, keepdims=True) - with_model
    by_model, by_person = (each[tested] / raters.rest[tested] for each in (by_model, by_person))
    lead = np.sign(np.round(by_person - by_model, 9))
    return _verdict(raters, by_model.mean(), by_person.mean(), [lead])


def by_grades(raters: PeopleLabels) -> StandInTest:
    """Hold the test on numbers. Agreement is the correlation with the rest's mean."""
    if not (tested := raters.tested).any():
        return StandInTest()
    person = np.unique(raters.worker[tested], return_inverse=True)[1]
    weighted = np.nan_to_num(raters.value) * raters.weight
    rest = (weighted.sum(axis=1, keepdims=True) - weighted)[tested] / raters.rest[tested]
    grades = rest, raters.value[tested], raters.model[np.nonzero(tested)[0]]

    def mean(values: Floats) -> Floats:
        return (sums(person, values) / np.bincount(person))[person]

    rest, own, model = (each - mean(each) for each in grades)
    unit = float(grades[1].std()) or 1.0
    by_distance = _root_terms((model - rest) ** 2, mean) - _root_terms((own - rest) ** 2, mean)
    by_distance /= unit

    def correlations(values: Floats) -> Floats:
        """Return terms with the mean and variance of each person's correlation with the rest."""
        x, y = (each / np.sqrt(mean(each**2) + 1e-12 * unit**2) for each in (values, rest))
        terms: Floats = x * y - mean(x * y) * ((x**2 + y**2) / 2 - 1)
        return terms

    found = correlation(model, rest), correlation(own, rest)
    return _verdict(raters, *found, [by_distance, correlations(own) - correlations(model)])


def _root_terms(squares: Floats, mean: Callable[[Floats], Floats]) -> Floats:
    """Return terms with the mean and variance of each person's root mean square."""
    root = np.sqrt(mean(squares)) + 1e-150
    terms: Floats = (squares / root + root) / 2
    return terms


def correlation(one: Floats, other: Floats) -> float:
    """Return Pearson's correlation, or 0 if either side never varies."""
    if min(np.ptp(one), np.ptp(other)) <= 1e-12 * max(np.abs(one).max(), np.abs(other).max()):
        return 0.0
    return float(np.corrcoef(one, other)[0, 1])


def _verdict(
    raters: PeopleLabels, by_model: float, by_person: float, leads: list[Floats]
) -> StandInTest:
    """Take each tested rater's lead over the model, in each measure that the model must pass."""
    person = np.unique(raters.worker[raters.tested], return_inverse=True)[1]
    enough = np.bincount(person) >= LEAST_ITEMS
    items, errors = np.bincount(person)[enough], []
    for lead in leads:
        total, squares = sums(person, lead)[enough], sums(person, lead**2)[enough]
        variance = np.maximum(squares - total**2 / items, 1.0) / (items - 1)
        errors.append((total / items - _ALLOWANCE) / np.sqrt(variance / items))
    worst = np.max(errors, axis=0)
    matched = _discoveries(stdtr(items - 1, worst))
    ahead = _discoveries(stdtr(items - 1, -worst) * len(leads))
    stand_in: StandIn = "unknown"
    if len(items) and 2 * max(matched, ahead) >= len(items):
        stand_in = "yes" if 2 * matched >= len(items) else "no"
    agreements = round(float(by_model), 4), round(float(by_person), 4)
    return StandInTest(
        int(raters.tested.any(axis=1).sum()), *agreements, len(items), matched, stand_in
    )


def _discoveries(chances: Floats) -> int:
    """Return how many tests pass the Benjamini-Yekutieli rule."""
    ranks = np.arange(1, len(chances) + 1)
    bars = ranks * _FALSE_DISCOVERIES / max(len(ranks) * (1 / ranks).sum(), 1)
    return int(ranks[np.sort(chances) <= bars].max(initial=0))
