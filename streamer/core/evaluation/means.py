"""Each system's mean grade, by prediction-powered inference (Angelopoulos and others, 2023).

People grade a random sample of a system's items, and judges may grade them all. For item i and
rater j the model is

    grade = mean[system] + slopes . judged[i] + offset[j] + item's own part + noise

where `judged` is each judge's grade less that judge's mean over all of the system's items. So a
judge's favour for a system cancels, and a useless judge gets a slope of 0. Offsets are random
effects that sum to 0. Variances are cluster-robust by topic, and drawn towards the pooled one.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from streamer.arrays import Floats, Ints, sums
from streamer.core.evaluation.estimates import Estimates, sum_by_cluster

_MAX_RATERS = 500  # who get an offset: the busiest. The others' offsets count as noise
_MAX_JUDGES = 8
_ROUNDS = 6  # of the variance components
_OFFSET_PRIOR = 0.1  # one pseudo-rater, whose offset has this share of the grades' variance
_SLOPE_PRIOR = 0.5  # the variance of a slope, in standard deviations of both
_POOLED_CLUSTERS = 6.0  # behind the pooled variance: 30 grades that are mostly 5 say little of it
_UNSEEN = 2.0  # items one step away, which may just not have come up yet


class Grades(NamedTuple):
    """Votes on items that are numbered from 0."""

    item: Ints
    rater: Ints
    grade: Floats
    weight: Floats


class _Regression(NamedTuple):
    effects: Floats  # the slopes, and then the offsets
    covariance: Floats


def system_means(system: Ints, cluster: Ints, people: Grades, judges: Grades | None) -> Estimates:
    """Estimate each system's mean. `system` and `cluster` are by item. Rater -1 has no offset."""
    count, judged = int(system.max()) + 1, _centred(system, judges)
    sampled, item = np.unique(people.item, return_inverse=True)
    own, votes = system[sampled], sums(item, people.weight)
    averages = sparse.csr_array((people.weight / votes[item], (item, np.arange(len(item)))))
    sizes, totals = np.bincount(own, minlength=count), np.bincount(system, minlength=count)
    by_system = sparse.csr_array(
        (1 / sizes[own], (own, np.arange(len(own)))), shape=(count, len(own))
    )
    raters = _raters(people)
    design = sparse.hstack([sparse.csr_array(judged[people.item]), raters], format="csr")
    fit = _regress(design, people._replace(item=item), own, averages, judged)

    adjusted = averages @ (people.grade - design @ fit.effects)
    score = by_system @ adjusted
    predicted = (judged @ fit.effects[: judged.shape[1]]) / totals[system]
    influence = predicted.copy()
    influence[sampled] += (adjusted - score[own]) / sizes[own]
    of_system, of_cluster, summed = sum_by_cluster(system, cluster, influence)
    raw = sums(of_system, summed**2, count)
    holder, _, held = sum_by_cluster(own, cluster[sampled], np.ones(len(own)))
    clusters = sizes**2 / np.maximum(sums(holder, held**2, count), 1)  # Kish's effective number
    sampling, degrees = _pooled(raw, clusters, people.grade, judged.shape[1])

    loadings = (by_system @ averages @ design).toarray()
    loadings[:, judged.shape[1] :] -= 1 / max(raters.shape[1], 1)  # the score is an average rater's
    spread, scale = loadings @ fit.covariance, np.sqrt(sampling / (raw + 1e-300))
    shape = count, int(cluster.max()) + 1
    influences = sparse.csr_array((summed * scale[of_system], (of_system, of_cluster)), shape=shape)

    def covariance(one: Ints, other: Ints) -> Floats:
        shared: Floats = influences[one].multiply(influences[other]).sum(axis=1)
        trusted = 1 - _POOLED_CLUSTERS / (
            _POOLED_CLUSTERS + np.minimum(clusters[one], clusters[other])
        )
        found: Floats = shared * trusted + (spread[one] * loadings[other]).sum(axis=1)
        return found

    by_judge = sum_by_cluster(system, cluster, predicted)
    return Estimates(
        score=np.where(sizes > 0, score, np.nan),
        variance=sampling + (spread * loadings).sum(axis=1),
        degrees=degrees,
        labels=sums(system[people.item], np.ones(len(item)), count),
        covariance=covariance,
        judged_variance=sums(by_judge[0], by_judge[2] ** 2, count),
        room=totals / np.maximum(sizes, 1),
    )


def busiest_judges(judges: Grades) -> Ints:
    """Return those whose grades are used."""
    return _busiest(judges.rater, _MAX_JUDGES)


def _busiest(rater: Ints, most: int) -> Ints:
    names, labels = np.unique(rater[rater >= 0], return_counts=True)
    return np.sort(names[np.argsort(-labels, kind="stable")[:most]])


def _centred(system: Ints, judges: Grades | None) -> Floats:
    """Return (item, judge): each grade less its judge's mean for the system, or 0 without one."""
    if judges is None:
        return np.zeros((len(system), 0))
    names = busiest_judges(judges)
    judged = np.zeros((len(system), len(names)))
    for column, name in enumerate(names):
        item, grade = judges.item[judges.rater == name], judges.grade[judges.rater == name]
        own = system[item]
        judged[item, column] = grade - sums(own, grade)[own] / np.bincount(own)[own]
    return judged


def _raters(people: Grades) -> sparse.csr_array:
    """Return (vote, rater with an offset): 1 where the vote is theirs."""
    names = _busiest(people.rater, _MAX_RATERS)
    votes = np.flatnonzero(np.isin(people.rater, names))
    places = votes, np.searchsorted(names, people.rater[votes])
    return sparse.csr_array((np.ones(len(votes)), places), shape=(len(people.rater), len(names)))


def _regress(
    design: sparse.csr_array,
    people: Grades,
    system: Ints,
    averages: sparse.csr_array,
    judged: Floats,
) -> _Regression:
    """Fit slopes and offsets by generalised least squares, re-estimating the variances in turn.

    The information is of two parts: votes around their item's mean, and items around the system's.
    """
    slopes, votes = judged.shape[1], sums(people.item, people.weight)
    total = float(people.grade.var()) or 1.0
    centred = people.grade - people.grade.mean()
    table = sparse.hstack([design, sparse.csr_array(centred[:, None])], format="csr")
    means = averages @ table
    within = (_weighted_square(table, people.weight) - _weighted_square(means, votes)).toarray()
    repeats = len(people.item) - len(votes)
    free = max(len(votes) - len(np.unique(system)), 0)
    slope_precision = (judged.var(axis=0) / total + 1e-12) / _SLOPE_PRIOR
    noise, own_part, offsets = total / 2, total / 2, total * _OFFSET_PRIOR
    for _ in range(_ROUNDS):
        weight = 1 / (own_part + noise / votes)
        summed = (sparse.csr_array((weight, (system, np.arange(len(votes))))) @ means).toarray()
        between = _weighted_square(means, weight).toarray()
        between -= summed.T @ (summed / np.maximum(sums(system, weight), 1e-300)[:, None])
        information = within / noise + between
        prior = np.append(slope_precision, np.full(design.shape[1] - slopes, 1 / offsets))
        covariance = np.linalg.inv(information[:-1, :-1] + np.diag(prior))
        effects = covariance @ information[:-1, -1]

        def squares(part: Floats, effects: Floats = effects, doubt: Floats = covariance) -> float:
            """Return a part's expected sum of squared residuals."""
            residual = np.append(-effects, 1)
            return max(float(residual @ part @ residual + (part[:-1, :-1] * doubt).sum()), 0.0)

        stretch = (squares(between) + 1) / (free + 1)
        noise_now = (squares(within) + noise) / (repeats + 1) if repeats else noise * stretch
        by_item = float((stretch / weight - noise_now / votes).mean())
        noise, own_part = max(noise_now, 1e-6 * total), max(by_item, 1e-3 * total)
        fitted = (1 - covariance.diagonal()[slopes:] / offsets).sum()
        offsets = ((effects[slopes:] ** 2).sum() + _OFFSET_PRIOR * total) / (fitted + 1)
    return _Regression(effects, covariance)


def _weighted_square(table: sparse.csr_array, weight: Floats) -> sparse.csr_array:
    return sparse.csr_array(table.T @ (sparse.diags_array(weight) @ table))


def _pooled(raw: Floats, clusters: Floats, grades: Floats, slopes: int) -> tuple[Floats, Floats]:
    """Return each mean's variance and degrees of freedom, from its summed squared influences."""
    own, size = np.maximum(clusters - 1, 0), np.maximum(clusters, 1)
    free = max(own.sum() - slopes, 1)
    squares = raw * size**2 * (own > 0) * own.sum() / free  # of the clusters around their mean
    distinct = np.unique(grades)
    step = np.diff(distinct).min() if len(distinct) > 1 else 1.0
    pooled = squares.sum() / own.sum() if own.any() else max(grades.var(), step**2)
    borrowed = min(_POOLED_CLUSTERS, free) if own.all() else _POOLED_CLUSTERS
    shrunk = (squares + borrowed * pooled) / (own + borrowed)
    variance = np.maximum(shrunk, _UNSEEN * step**2 / size) / size
    return variance, np.minimum(own + borrowed, free)
