"""Predict a worker's next class from their earlier ones, with the item ignored.

Someone who does not look at the items is predictable in this way, and no better in any other. The
prediction mixes three: the worker's usual classes, the class that last followed the previous two,
and the crowd's mix. `classes` is one over the class's share of that mix.
"""

from math import log
from typing import Annotated, Any

from streamer.core.compiled import compiled_in_place
from streamer.core.kinds.skill import SkillTable
from streamer.core.ledger.table import Float64, Vector

NO_CLASS = -1

_FAVOURITES, _CONTEXTS = 20, 61  # kept for each worker
_PRIOR_LABELS = 1.0
_REPEAT = 0.9  # how surely a pattern is expected to go on
_SWITCH = 0.01  # keeps every predictor in play, since habits change


class ClassHabits(SkillTable):
    """One row for each skill, of one size however many classes there are."""

    BLANK = {"by_frequency": 0.6, "by_pattern": 0.1, "successors": NO_CLASS}
    HABITS = "seen", "by_frequency", "by_pattern", "context", "favourites", "given", "successors"

    seen: Float64
    by_frequency: Float64  # the weights of the mixture
    by_pattern: Float64
    context: Annotated[Vector, ("i4", 2)]  # the last class but one, and the last
    favourites: Annotated[Vector, ("i2", _FAVOURITES)]  # their commonest classes, by Misra-Gries
    given: Annotated[Vector, ("i4", _FAVOURITES)]
    successors: Annotated[Vector, ("i2", _CONTEXTS)]  # the class that last followed each context


@compiled_in_place
def observe(own: Any, code: int, commonness: float) -> float:
    """Return the log chance that a row of ClassHabits gave this class, then learn from it."""
    found, free, untracked = -1, -1, own.seen
    for place in range(_FAVOURITES):
        untracked -= own.given[place]
        if not own.given[place]:
            free = place
        elif own.favourites[place] == code:
            found = place
    count = untracked * commonness + (own.given[found] if found >= 0 else 0)
    context = (own.context[0] * 8 + own.context[1]) % _CONTEXTS
    successor, weights = own.successors[context], (own.by_frequency, own.by_pattern)
    chance, own.by_frequency, own.by_pattern = predict(
        code, 1 / commonness, count, own.seen, successor, *weights
    )
    own.seen += 1
    own.successors[context], own.context[0], own.context[1] = code, own.context[1], code
    if (place := found if found >= 0 else free) >= 0:
        own.favourites[place], own.given[place] = code, own.given[place] + 1
    else:
        for place in range(_FAVOURITES):
            own.given[place] -= 1
    return chance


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
