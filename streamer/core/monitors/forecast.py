"""The chance that a worker's next label is right (after Jung and Lease, 2015).

It is a logistic regression for each worker, which starts as the crowd's and goes on inheriting its
changes. A worker's behaviour is packed into one small number, the *token*, so that a label that is
judged later is learnt from with the behaviour that came just before it.
"""

from math import exp, log, nan
from typing import Annotated, Any

from streamer.arrays import Floats
from streamer.core.compiled import compiled_in_place
from streamer.core.ledger.table import Float64, Int32, Int64, Row, Table, Vector

_FEATURES = 11  # see `_features`
_UNTAUGHT = [0.0] * 6 + [1.0] + [0.0] * 4  # it repeats the worker's running accuracy
_LEVELS = 15  # each habit is kept in four bits of the token
_MIDDLE = _LEVELS // 2
_RATE = 0.01
_PRIOR_ACCURACY, _PRIOR_LABELS = 0.7, 6.0
_MEMORY = 200.0
_RECENT_RATE = 0.1
_PEER_WEIGHT = 0.5
_PEERS_PER_LESSON, _PEERS_PER_CROWD_LESSON = 4, 16
_INHERIT_EVERY = 32
_NEWCOMER_LABELS = 20
_SOFT_LABEL_AT = (8, 16, 32, 64)  # labels since the last one that was judged


class Forecasts(Table):
    """One row for each worker."""

    BLANK = {
        "answer": -1,
        "repeats": 0.5,
        "topic": -1,
        "usual_log_seconds": nan,
        "pace": _MIDDLE,
        "token": _MIDDLE << 4 | _MIDDLE << 8,
        "evidence": _PRIOR_LABELS,
    }

    labels: Int32
    answer: Int64  # the last one
    run: Int32  # labels in a row that repeated an answer
    repeats: Float64  # recent share of such labels
    topic: Int32
    topic_run: Int32
    usual_log_seconds: Float64
    pace: Int32  # the last time on task against the worker's usual
    token: Int32

    level: Float64  # long-run agreement with gold and peers
    recent: Float64
    evidence: Float64
    streak: Float64  # towards 1 in a run of right labels, towards -1 in a run of wrong ones
    gold_gap: Float64  # how much better gold finds the worker than `level` does
    golds: Int32
    scored: Int32
    unscored: Int32  # labels given since the last one that was judged

    weights: Annotated[Vector, ("f8", _FEATURES)]
    inherited: Annotated[Vector, ("f8", _FEATURES)]  # the crowd's weights, when last taken


class CrowdForecast(Row):
    """What all workers have taught: a regression, and a newcomer's accuracy."""

    BLANK = {"weights": _UNTAUGHT, "level": _PRIOR_ACCURACY, "evidence": _PRIOR_LABELS}

    weights: Annotated[Vector, ("f8", _FEATURES)]
    level: float
    evidence: float


def enrol(forecasts: Forecasts, worker: int, crowd_forecast: CrowdForecast) -> None:
    """Start a newcomer from what the crowd has taught."""
    forecasts.weights[worker] = forecasts.inherited[worker] = crowd_forecast.weights
    forecasts.level[worker] = forecasts.recent[worker] = crowd_forecast.level


@compiled_in_place
def note_label(own: Any, answer: int, topic: int, seconds: float) -> int:
    """Take a new label, and return the token that `learn` needs for it. 0 seconds is unknown."""
    token: int = own.token
    repeated = answer == own.answer
    own.repeats += (repeated - own.repeats) * 0.1
    own.run = min(own.run + 1, _LEVELS) * repeated
    own.topic_run = min(own.topic_run + 1, _LEVELS) * (topic == own.topic)
    own.answer, own.topic = answer, topic
    if seconds:
        if own.usual_log_seconds != own.usual_log_seconds:
            own.usual_log_seconds = log(seconds)
        gap = log(seconds) - own.usual_log_seconds
        own.usual_log_seconds += gap * 0.05
        own.pace = int(min(max(gap, -2.0), 2.0) * 3.5 + 7.5)
    own.labels += 1
    experience = token >> 16
    experience += own.labels >> experience > 0 and experience < _LEVELS
    own.token = own.run | int(own.repeats * _LEVELS) << 4 | own.pace << 8
    own.token |= own.topic_run << 12 | experience << 16
    own.unscored += 1
    if own.unscored in _SOFT_LABEL_AT:  # nobody judges this worker, so their own record does
        _step(own.weights, _features(own, token, 1.0), own.level, 0.25)
    return token


@compiled_in_place
def learn(
    own: Any,
    crowd_forecast: Any,
    token: int,
    right: float,
    weight: float,
    gold: bool,
    is_person: bool,
) -> None:
    """Learn from a judged label. `weight` is how sure that is. Only people teach the crowd."""
    weight *= 1.0 if gold else _PEER_WEIGHT
    if gold or not own.scored % _PEERS_PER_LESSON:
        features = _features(own, token, 1.0 * gold)
        _step(own.weights, features, right, weight)
        if is_person and (gold or not own.scored % _PEERS_PER_CROWD_LESSON):
            _step(crowd_forecast.weights, features, right, weight)
    if is_person and own.scored < _NEWCOMER_LABELS:
        crowd_forecast.evidence += weight * (crowd_forecast.evidence < _MEMORY)
        crowd_forecast.level += (right - crowd_forecast.level) * weight / crowd_forecast.evidence
    own.scored += 1
    own.unscored = 0
    own.evidence += weight * (own.evidence < _MEMORY)
    own.level += (right - own.level) * weight / own.evidence
    own.recent += (right - own.recent) * weight * _RECENT_RATE
    own.streak += (2 * right - 1 - own.streak) * weight * 0.5
    if gold:
        own.golds += 1
        own.gold_gap += (right - own.level - own.gold_gap) / min(own.golds + _PRIOR_LABELS, _MEMORY)
    if not own.scored % _INHERIT_EVERY:
        for place in range(_FEATURES):
            own.weights[place] += crowd_forecast.weights[place] - own.inherited[place]
            own.inherited[place] = crowd_forecast.weights[place]


@compiled_in_place
def predict(own: Any) -> float:
    """Return the chance that gold would find the worker's next label right."""
    return _chance(own.weights, _features(own, own.token, 1.0))


@compiled_in_place
def _features(own: Any, token: int, on_gold: float) -> tuple[float, ...]:
    return (
        1.0,
        log(1 + (token & _LEVELS)) / log(1 + _LEVELS) - 0.3,  # run
        ((token >> 4 & _LEVELS) - _MIDDLE) * 2 / _LEVELS,  # repeats
        ((token >> 8 & _LEVELS) - _MIDDLE) * 2 / _LEVELS,  # pace
        1 / (1 + (token >> 12 & _LEVELS)),  # a new topic
        ((token >> 16) - _MIDDLE) * 2 / _LEVELS,  # experience
        log((own.level + 0.01) / (1.01 - own.level)),
        (own.recent - own.level) * 4,
        own.streak + 1 - 2 * own.level,
        own.gold_gap * 4 * on_gold,
        on_gold,
    )


@compiled_in_place
def _chance(weights: Floats, features: tuple[float, ...]) -> float:
    logit = 0.0
    for place in range(_FEATURES):
        logit += weights[place] * features[place]
    return 1 / (1 + exp(min(-logit, 30.0)))


@compiled_in_place
def _step(weights: Floats, features: tuple[float, ...], right: float, weight: float) -> None:
    """Descend the log loss. A soft label is a right one and a wrong one, each with its weight."""
    step = _RATE * weight * (right - _chance(weights, features))
    for place in range(_FEATURES):
        weights[place] += step * features[place]
