"""The chance that a worker's next label is right (after Jung and Lease, 2015)."""

from math import log
from typing import Self

from streamer.core.timeline.habits import habit_features
from streamer.core.timeline.plain import Plain, State
from streamer.core.timeline.regression import Features, chance, regression, set_weights

# Before anyone has taught it, the regression repeats the worker's running accuracy.
UNTAUGHT = {
    "base": 0.0,
    "run": 0.0,
    "repeats": 0.0,
    "pace": 0.0,
    "new_topic": 0.0,
    "experience": 0.0,
    "level": 1.0,
    "trend": 0.0,
    "streak": 0.0,
    "gold_gap": 0.0,
    "on_gold": 0.0,
}
CROWD_RATE = 0.01
WORKER_RATE = 0.01
PRIOR_ACCURACY = 0.7
PRIOR_LABELS = 6.0
MEMORY = 200.0
RECENT_RATE = 0.1
PEER_WEIGHT = 0.5
PEERS_PER_LESSON = 4
PEERS_PER_CROWD_LESSON = 16
INHERIT_EVERY = 32


class Record(Plain):
    """The accuracy features: what gold and peers have said of a worker's labels."""

    level: float  # long-run agreement
    recent: float
    evidence: float = PRIOR_LABELS
    streak: float = 0.0  # towards 1 in a run of right labels, towards -1 in a run of wrong ones
    gold_gap: float = 0.0  # how much better gold finds the worker than `level` does
    golds: int = 0
    scored: int = 0
    unscored: int = 0  # labels given since the last score

    def update(self, right: float, weight: float, gold: bool) -> None:
        """Take one judged label."""
        self.scored += 1
        self.unscored = 0
        if self.evidence < MEMORY:
            self.evidence += weight
        self.level += (right - self.level) * weight / self.evidence
        self.recent += (right - self.recent) * weight * RECENT_RATE
        self.streak += (2 * right - 1 - self.streak) * weight * 0.5
        if gold:
            self.golds += 1
            self.gold_gap += (right - self.level - self.gold_gap) / min(
                self.golds + PRIOR_LABELS, MEMORY
            )

    def features(self, token: int, on_gold: bool) -> Features:
        """Return every feature, given the worker's habits and who judges the label."""
        features = habit_features(token)
        level = self.level
        features["level"] = log((level + 0.01) / (1.01 - level))
        features["trend"] = (self.recent - level) * 4
        features["streak"] = self.streak + 1 - 2 * level
        features["gold_gap"] = self.gold_gap * 4 if on_gold else 0.0
        features["on_gold"] = float(on_gold)
        return features


class CrowdForecast:
    """What all workers have taught: a regression, and a newcomer's accuracy."""

    __slots__ = ("model", "newcomers")

    def __init__(self) -> None:
        self.model = regression(UNTAUGHT, CROWD_RATE)
        self.newcomers = Record(PRIOR_ACCURACY, PRIOR_ACCURACY)

    def state(self) -> State:
        """Return the stored form."""
        return [list(self.model.weights.values()), self.newcomers.state()]

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Return the object that was stored."""
        crowd = cls()
        set_weights(crowd.model, dict(zip(UNTAUGHT, state[0], strict=True)))
        crowd.newcomers = Record.from_state(state[1])
        return crowd


class Forecast:
    """One worker's regression. It starts as the crowd's, and goes on inheriting its changes."""

    __slots__ = ("crowd", "inherited", "model", "record")

    def __init__(self, crowd: CrowdForecast) -> None:
        self.crowd = crowd
        weights = crowd.model.weights
        self.model = regression(weights, WORKER_RATE)
        self.inherited = list(weights.values())
        self.record = Record(crowd.newcomers.level, crowd.newcomers.level)

    def predict(self, token: int) -> float:
        """Return the chance that the next label is right, given the worker's present habits."""
        return chance(self.model, self.record.features(token, True))

    def learn(self, token: int, right: float, weight: float, gold: bool) -> None:
        """Learn from a judged label, given the habits that came before it."""
        record = self.record
        if not gold:
            weight *= PEER_WEIGHT
        if gold or not record.scored % PEERS_PER_LESSON:
            features = record.features(token, gold)
            self.model.learn_one(features, right, weight)
            if gold or not record.scored % PEERS_PER_CROWD_LESSON:
                self.crowd.model.learn_one(features, right, weight)
        if record.scored < 20:
            self.crowd.newcomers.update(right, weight, False)
        record.update(right, weight, gold)
        if not record.scored % INHERIT_EVERY:
            self._inherit()

    def learn_unjudged(self, token: int) -> None:
        """Learn from a label that nobody has judged, by a soft label from the worker's record."""
        record = self.record
        self.model.learn_one(record.features(token, True), record.level, 0.25)

    def _inherit(self) -> None:
        taught = self.crowd.model.weights
        own = self.model.weights
        for (name, now), then in zip(taught.items(), self.inherited, strict=True):
            own[name] += now - then
        set_weights(self.model, own)
        self.inherited = list(taught.values())

    def state(self) -> State:
        """Return the stored form."""
        return [list(self.model.weights.values()), list(self.inherited), self.record.state()]

    @classmethod
    def from_state(cls, state: State, crowd: CrowdForecast) -> Self:
        """Return the object that was stored."""
        forecast = cls(crowd)
        set_weights(forecast.model, dict(zip(UNTAUGHT, state[0], strict=True)))
        forecast.inherited = list(state[1])
        forecast.record = Record.from_state(state[2])
        return forecast
