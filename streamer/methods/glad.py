"""GLAD, by Whitehill and others: a baseline in section 4.4.1.2."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from streamer.arrays import Floats
from streamer.methods.base import Estimate, Votes, unfiltered
from streamer.methods.voting import VoteCounter

MAX_ROUNDS = 100
PRIOR_MEAN = 1.0
_SETTLED = 1e-3
_LONGEST_STEP = 0.5


def glad(votes: Votes) -> Estimate:
    """Learn each worker's ability and each item's ease by expectation-maximisation.

    A label is right with chance sigmoid(ability * ease). Ability and log ease have normal priors of
    mean 1 and variance 1, and the classes are equally likely beforehand. The model is for two
    classes; on more, a wrong label falls evenly on the others. A worker's weight is their chance
    of being right on an item of the usual ease.
    """
    counter = VoteCounter(votes)
    ability, log_ease = np.full(votes.workers, PRIOR_MEAN), np.full(votes.items, PRIOR_MEAN)
    gold = votes.gold[counter.item]
    unknown, is_gold = np.isnan(gold), gold == counter.label
    for _ in range(MAX_ROUNDS):
        ease = np.exp(log_ease)[votes.item]
        posterior, _ = _posterior(votes, counter, ability[votes.worker] * ease)
        right = np.where(unknown, posterior, is_gold)[counter.candidate]
        # One Fisher scoring step for each side stands for the maximisation.
        chance = expit(ability[votes.worker] * ease)
        rise = _step(votes.per_worker, ability, ease, right, chance)
        ability = ability + rise
        logit = ability[votes.worker] * ease
        easing = _step(votes.per_item, log_ease, logit, right, expit(logit))
        log_ease = log_ease + easing
        if max(np.abs(rise).max(), np.abs(easing).max()) < _SETTLED:
            break
    logit = ability[votes.worker] * np.exp(log_ease)[votes.item]
    value, confidence = _best(votes, counter, *_posterior(votes, counter, logit))
    return unfiltered(votes, value, confidence, expit(ability * np.exp(np.median(log_ease))))


def _posterior(votes: Votes, counter: VoteCounter, logit: Floats) -> tuple[Floats, Floats]:
    """Return the chance of each candidate, and for each item of any one class that nobody gave."""
    score = counter.total(logit + np.log(max(votes.classes - 1, 1)))
    top = np.maximum(counter.highest(score), 0.0)
    odds, rest = np.exp(score - top[counter.item]), np.exp(-top)
    unvoted = votes.classes - np.bincount(counter.item)
    total = np.maximum(np.bincount(counter.item, odds) + unvoted * rest, 1e-300)
    return odds / total[counter.item], rest / total


def _step(
    add: Callable[[Floats], Floats], now: Floats, slope: Floats, right: Floats, chance: Floats
) -> Floats:
    """Return the change in a parameter, given how steeply each vote's logit rises with it."""
    gradient = add(slope * (right - chance)) - (now - PRIOR_MEAN)
    information = add(slope**2 * chance * (1 - chance)) + 1
    return np.clip(gradient / information, -_LONGEST_STEP, _LONGEST_STEP)


def _best(
    votes: Votes, counter: VoteCounter, posterior: Floats, rest: Floats
) -> tuple[Floats, Floats]:
    """Pick each item's class. One that nobody gave can win if it is the only such class."""
    best = counter.winners(posterior)
    missing = votes.classes * (votes.classes - 1) / 2 - np.bincount(counter.item, counter.label)
    wins = (np.bincount(counter.item) == votes.classes - 1) & (rest > posterior[best])
    return np.where(wins, missing, counter.label[best]), np.where(wins, rest, posterior[best])
