"""The models of Jung and Lease, "Modeling temporal crowd work quality with limited supervision".

A variant is a way to spend gold (INIT, PER) and a way to learn without it (none, MD, LB, LB+GD).

>>> variant = VARIANTS["PER+LB+GD"]
>>> gold_at = variant.gold_positions(gold=15, labels=60)
>>> model = PaperForecast(variant.soft_labels)
>>> for position in range(60):
...     model.learn(code=position % 2, right=True if position in gold_at else None)
>>> model.predict() > 0.5
True
"""

from enum import StrEnum
from math import log
from typing import Any, Literal, cast

from msgspec import Struct
from river.preprocessing import MinMaxScaler
from scipy.special import betaincinv

from streamer.methods.temporal.boosting import BoostedRegression
from streamer.methods.temporal.habits import BehaviourFeatures, Features, habit_features

FIRST_GOLD = 10  # every variant starts with this many
ALPHA = 0.05  # of the Clopper-Pearson interval
RECENT_RATE = 0.2


class SoftLabels(StrEnum):
    """Where the weights of a label without gold come from."""

    NONE = "none"
    MODEL_SCORE = "MD"
    LOWER_BOUND = "LB"
    DISCOUNTED_LOWER_BOUND = "LB+GD"


class Variant(Struct, frozen=True):
    """One row of the paper's Table 1."""

    spending: Literal["INIT", "PER", "ALL"]
    soft_labels: SoftLabels = SoftLabels.NONE

    def gold_positions(self, gold: int, labels: int) -> frozenset[int]:
        """Return which of a worker's `labels`, counted from 0, are checked against gold."""
        if self.spending == "ALL" or gold >= labels:
            return frozenset(range(labels))
        if self.spending == "INIT" or gold <= FIRST_GOLD:
            return frozenset(range(gold))
        later, span = gold - FIRST_GOLD, labels - FIRST_GOLD
        periodic = (FIRST_GOLD - 1 + (check + 1) * span // later for check in range(later))
        return frozenset((*range(FIRST_GOLD), *periodic))


_SPENDING: tuple[Literal["INIT", "PER"], ...] = ("INIT", "PER")
VARIANTS = {
    spending if soft is SoftLabels.NONE else f"{spending}+{soft}": Variant(spending, soft)
    for spending in _SPENDING
    for soft in SoftLabels
}
ORACLE = Variant("ALL")


class GoldFeatures(Struct):
    """The accuracy features, which only gold can move."""

    right: int = 0
    checked: int = 0
    recent: float = 0.5
    streak: int = 0  # negative in a run of wrong answers
    since: int = 0  # labels since the last gold

    def update(self, right: bool) -> None:
        """Take one gold result."""
        self.right += right
        self.checked += 1
        self.recent += (right - self.recent) * RECENT_RATE
        self.streak = max(self.streak, 0) + 1 if right else min(self.streak, 0) - 1
        self.since = 0

    def features(self) -> Features:
        """Return long-run accuracy, recent accuracy and the streak."""
        accuracy = (self.right + 1) / (self.checked + 2)
        return {"accuracy": accuracy, "recent": self.recent, "streak": self.streak}

    def lower_bound(self) -> float:
        """Return the lower end of the Clopper-Pearson interval: B(alpha / 2; x, n - x + 1)."""
        if not self.right:
            return 0.0
        return float(betaincinv(self.right, self.checked - self.right + 1, ALPHA / 2))


class PaperForecast:
    """One worker's model. It knows nothing of other workers."""

    def __init__(self, soft_labels: SoftLabels = SoftLabels.NONE) -> None:
        self.soft_labels = soft_labels
        self.model = BoostedRegression()
        self.scaler = cast(Any, MinMaxScaler())  # river gives its methods no types
        self.habits = BehaviourFeatures()
        self.gold = GoldFeatures()
        self.scaler.learn_one(self._raw_features())

    def predict(self) -> float:
        """Return the chance that the next label is right."""
        return self.model.predict(self._features())

    def learn(
        self, code: int, right: bool | None, topic: int = 0, seconds: float | None = None
    ) -> None:
        """Take the next label: its class, and whether gold found it right, or None without gold."""
        if right is not None:
            self.model.learn(self._features(), right)
            self.gold.update(right)
        else:
            self.gold.since += 1
            if self.soft_labels is not SoftLabels.NONE:
                self._learn_soft_pair()
        self.habits.update(code, topic, log(seconds) if seconds else None)
        self.scaler.learn_one(self._raw_features())

    def _learn_soft_pair(self) -> None:
        by_model = self.soft_labels is SoftLabels.MODEL_SCORE
        right = self.predict() if by_model else self.gold.lower_bound()
        discounted = self.soft_labels is SoftLabels.DISCOUNTED_LOWER_BOUND
        weight = 1 / self.gold.since if discounted else 1.0
        # As in the paper, an example without gold has only the behavioural features.
        features = self._features()
        behaviour = {name: features[name] for name in habit_features(self.habits.token)}
        self.model.learn(behaviour, True, weight * right)
        self.model.learn(behaviour, False, weight * (1 - right))

    def _raw_features(self) -> Features:
        return habit_features(self.habits.token) | self.gold.features()

    def _features(self) -> Features:
        return {**self.scaler.transform_one(self._raw_features()), "base": 1.0}
