"""Predict a worker's next class from their earlier ones, with the item ignored.

Someone who does not look at the items is predictable in this way, and no better in any other. The
prediction mixes three: the worker's usual classes, the class that last followed the previous two,
and the crowd's mix. `classes` is one over the class's share of that mix.
"""

from math import log

from streamer.core.compiled import compiled_in_place

NO_CLASS = -1

_PRIOR_LABELS = 1.0
_REPEAT = 0.9  # how surely a pattern is expected to go on
_SWITCH = 0.01  # keeps every predictor in play, since habits change


@compiled_in_place
def predict(
    code: int,
    classes: float,
    count: float,
    seen: float,
    successor: int,
    by_frequency: float,
    by_pattern: float,
) -> tuple[float, float, float]:
    """Return the log chance of a class given `count` times in `seen`, and the mixture's weights."""
    frequency = (count + _PRIOR_LABELS / classes) / (seen + _PRIOR_LABELS)
    pattern = frequency
    if successor != NO_CLASS:
        pattern = (1 - _REPEAT) * frequency + (_REPEAT if successor == code else 0.0)
    frequency *= by_frequency
    pattern *= by_pattern
    chance = frequency + pattern + (1 - by_frequency - by_pattern) / classes
    kept = (1 - 3 * _SWITCH) / chance
    return log(chance), frequency * kept + _SWITCH, pattern * kept + _SWITCH
