"""Score the members of pairs and rankings by the Bradley-Terry model (1952).

The difference of two scores is the log odds that a typical worker prefers one member to the other.
A tie is half a win. Scores average 0, and a weak prior keeps one that never lost finite. Variances
are the model's times a design effect, since five votes on one prompt are not five games.

A judge's votes serve as a control variate: what it says of an item, less what its own scores
expect, averages 0 over all the items, so it takes out noise and adds no favour.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.special import expit

from streamer.arrays import Floats, Ints, sums
from streamer.core.evaluation.estimates import Estimates, sum_by_cluster

_PRIOR_PRECISION = 0.2
_EXACT_UP_TO = 2_000  # members; past that, an interval takes the opponents' scores as known
_PRIOR_GAMES = 5.0  # behind a design effect of 1, and behind a slope of 0


class Games(NamedTuple):
    """Comparisons, each of two members in order of their numbers."""

    item: Ints
    cluster: Ints
    first: Ints
    second: Ints
    won: Floats  # by the first
    weight: Floats


class _Fit(NamedTuple):
    score: Floats
    curvature: sparse.csr_array
    chance: Floats  # (game,) that the first wins


def member_scores(count: int, people: Games, judges: Games | None) -> Estimates:
    """Estimate the scores of members that are numbered from 0."""
    fit, by_judge, room = _fit(count, people), 0.0, 1.0
    if judges is not None:
        people, by_judge, room = _with_control(count, people, fit, judges)
        fit = _fit(count, people)
    effect = _design_effect(people, people.won - fit.chance, fit.chance) + by_judge
    games = sums(np.append(people.first, people.second), np.ones(2 * len(people.won)), count)
    inverse = np.linalg.inv(fit.curvature.toarray()) if count <= _EXACT_UP_TO else None
    played = np.flatnonzero(games)

    def covariance(one: Ints, other: Ints) -> Floats:
        if inverse is None:
            return np.where(one == other, effect / fit.curvature.diagonal()[one], 0.0)
        # The prior alone fixes the mean of the scores, and that doubt moves nobody's place.
        found: Floats = effect * (inverse[one, other] - 1 / (_PRIOR_PRECISION * len(played)))
        return found

    variance = np.maximum(covariance(np.arange(count), np.arange(count)), 0)
    return Estimates(
        score=np.where(games > 0, fit.score, np.nan),
        variance=variance,
        degrees=np.full(count, np.inf),
        labels=games,
        covariance=covariance,
        judged_variance=variance * by_judge / effect,
        room=np.full(count, room),
    )


def _fit(count: int, games: Games) -> _Fit:
    keys, pair = np.unique(games.first * count + games.second, return_inverse=True)
    played = sums(pair, games.weight)
    wins = np.clip(sums(pair, games.weight * games.won), 0, played)
    places = np.tile(np.arange(len(keys)), 2), np.concatenate(np.divmod(keys, count))
    design = sparse.csr_array((np.repeat([1.0, -1.0], len(keys)), places), shape=(len(keys), count))

    def loss(score: Floats) -> tuple[float, Floats]:
        gap = design @ score
        value = played @ np.logaddexp(0, gap) - wins @ gap + _PRIOR_PRECISION * score @ score / 2
        return value, design.T @ (played * expit(gap) - wins) + _PRIOR_PRECISION * score

    def information(score: Floats) -> Floats:
        chance = expit(design @ score)
        found: Floats = played * chance * (1 - chance)
        return found

    def curved(score: Floats, step: Floats) -> Floats:
        found: Floats = design.T @ (information(score) * (design @ step)) + _PRIOR_PRECISION * step
        return found

    score = optimize.minimize(loss, np.zeros(count), jac=True, hessp=curved, method="trust-ncg").x
    curvature = design.T @ sparse.diags_array(information(score)) @ design
    curvature += _PRIOR_PRECISION * sparse.eye_array(count)
    return _Fit(score, curvature, expit(design @ score)[pair])


def _design_effect(games: Games, residual: Floats, chance: Floats) -> float:
    """Return how many times the model's variance the clusters show."""
    weighted = games.weight * residual
    members, clusters = np.append(games.first, games.second), np.tile(games.cluster, 2)
    member, _, summed = sum_by_cluster(members, clusters, np.append(weighted, -weighted))
    sizes = sum_by_cluster(members, clusters, np.tile(games.weight, 2))[2]
    expected = 2 * games.weight @ (chance * (1 - chance)) + 1e-9
    free = max(len(member) - 2 * (len(np.unique(member)) - 1), 0)  # a fit takes up the rest
    found = summed @ summed / expected * len(member) / max(free, 1)
    most = max(sizes @ sizes / (sizes.sum() + 1e-9), 1.0)  # if each cluster's votes are one
    prior = 2 * _PRIOR_GAMES
    return float((min(found, most) * free + most * prior) / (free + prior))


def _with_control(
    count: int, people: Games, fit: _Fit, judges: Games
) -> tuple[Games, float, float]:
    """Take the noise that the judges explain out of the people's wins.

    Also return what the judges' own sample adds to the design effect, and the `room`.
    """
    own, theirs = (
        (each.item * count + each.first) * count + each.second for each in (people, judges)
    )
    keys, firsts, key = np.unique(theirs, return_index=True, return_inverse=True)
    won = sums(key, judges.weight * judges.won) / sums(key, judges.weight)
    merged = Games._make(each[firsts] for each in judges)._replace(
        won=won, weight=np.ones(len(won))
    )
    chance = _fit(count, merged).chance
    at = np.minimum(np.searchsorted(keys, own), len(keys) - 1)
    control = (won - chance)[at] * (keys[at] == own)
    weighted = people.weight * control
    slope = max(weighted @ (people.won - fit.chance) / (weighted @ control + _PRIOR_GAMES / 4), 0)
    shared = people.weight @ (keys[at] == own)
    by_judge = slope**2 * _design_effect(merged, won - chance, chance) * shared / len(keys)
    by_judge *= (chance @ (1 - chance) / len(keys)) / (fit.chance @ (1 - fit.chance) / len(own))
    room = len(np.union1d(keys, own)) / len(np.unique(own))
    return people._replace(won=people.won - slope * control), float(by_judge), room
