"""What a worker's labels show before anyone has judged them."""

from math import log
from typing import Any

from msgspec import Struct

Features = dict[Any, float]

LEVELS = 15  # each habit is kept in four bits


class BehaviourFeatures(Struct):
    """Repeated answers, time on task, topic changes and experience.

    `token` packs them into one small number, so that a label that is judged later can be learnt
    from with the habits that its worker had just before giving it.
    """

    labels: int = 0
    code: int = -1
    run: int = 0  # labels in a row that repeated an answer
    repeats: float = 0.5  # recent share of such labels
    topic: int = -1
    topic_run: int = 0
    usual_log_seconds: float | None = None
    pace: int = LEVELS // 2  # the last time on task against the worker's usual
    token: int = LEVELS // 2 << 4 | LEVELS // 2 << 8

    def update(self, code: int, topic: int, log_seconds: float | None) -> None:
        """Take one label."""
        self.labels += 1
        if code == self.code:
            self.repeats += (1 - self.repeats) * 0.1
            if self.run < LEVELS:
                self.run += 1
        else:
            self.repeats *= 0.9
            self.run = 0
            self.code = code
        if topic != self.topic:
            self.topic = topic
            self.topic_run = 0
        elif self.topic_run < LEVELS:
            self.topic_run += 1
        if log_seconds is not None:
            usual = log_seconds if self.usual_log_seconds is None else self.usual_log_seconds
            gap = log_seconds - usual
            self.usual_log_seconds = usual + gap * 0.05
            self.pace = 0 if gap < -2 else LEVELS - 1 if gap > 2 else int(gap * 3.5 + 7.5)
        self.token = (
            self.run
            | int(self.repeats * LEVELS) << 4
            | self.pace << 8
            | self.topic_run << 12
            | (self.labels.bit_length() if self.labels < 1 << LEVELS else LEVELS) << 16
        )


_RUN = [log(1 + level) / log(1 + LEVELS) - 0.3 for level in range(LEVELS + 1)]
_CENTRED = [(level - LEVELS // 2) / LEVELS * 2 for level in range(LEVELS + 1)]
_NEW_TOPIC = [1 / (1 + level) for level in range(LEVELS + 1)]


def habit_features(token: int) -> Features:
    """Return the behavioural features that a token holds, each within [-1, 1.1]."""
    return {
        "base": 1.0,
        "run": _RUN[token & LEVELS],
        "repeats": _CENTRED[token >> 4 & LEVELS],
        "pace": _CENTRED[token >> 8 & LEVELS],
        "new_topic": _NEW_TOPIC[token >> 12 & LEVELS],
        "experience": _CENTRED[token >> 16],
    }
