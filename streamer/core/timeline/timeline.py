"""The two objects that the engine holds: one for each project, and one for each worker."""

from typing import Self

from streamer.core.api.policy import Policy
from streamer.core.timeline.crowd_drift import CrowdDrift, Usual
from streamer.core.timeline.drift import BLOCK_WEIGHT, Block, Drift, Shift
from streamer.core.timeline.forecast import CrowdForecast, Forecast
from streamer.core.timeline.habits import Habits
from streamer.core.timeline.plain import State
from streamer.core.timeline.schedule import GoldAccount, GoldSchedule
from streamer.core.timeline.speeding import Speeding

SOFT_LABEL_AT = frozenset((8, 16, 32, 64))  # labels since the last score


class CrowdTimeline:
    """What a project's workers share."""

    __slots__ = ("drift", "forecast", "gold")

    def __init__(self, policy: Policy) -> None:
        self.forecast = CrowdForecast()
        self.drift = CrowdDrift()
        self.gold = GoldAccount()
        self.configure(policy)

    def configure(self, policy: Policy) -> None:
        """Follow this policy from now on."""
        self.gold.configure(policy)

    def state(self) -> State:
        """Return plain values from which `from_state` continues exactly."""
        return [self.forecast.state(), self.drift.state(), self.gold.state()]

    @classmethod
    def from_state(cls, state: State, policy: Policy) -> Self:
        """Return the object that was stored."""
        crowd = cls(policy)
        forecast, drift, gold = state
        crowd.forecast = CrowdForecast.from_state(forecast)
        crowd.drift = CrowdDrift.from_state(drift)
        crowd.gold = GoldAccount.from_state(gold)
        crowd.configure(policy)
        return crowd


class WorkerTimeline:
    """One worker over time. For each label call `labelled`, then `scored` once it is judged."""

    __slots__ = ("block", "crowd", "drift", "habits", "model", "schedule", "speeding", "usual")

    def __init__(self, crowd: CrowdTimeline) -> None:
        self.crowd = crowd
        self.model = Forecast(crowd.forecast)
        self.drift = Drift()
        self.habits = Habits()
        self.block = Block()
        self.usual = crowd.drift.enrol()
        self.speeding = Speeding()
        self.schedule = GoldSchedule()

    def labelled(self, code: int, topic: int, log_seconds: float | None) -> int:
        """Take a new label, and return the token that `scored` needs for it."""
        token = self.habits.token
        self.habits.update(code, topic, log_seconds)
        record = self.model.record
        record.unscored += 1
        if record.unscored in SOFT_LABEL_AT:
            self.model.learn_unjudged(token)
        return token

    def scored(
        self, token: int, right: float, weight: float, gold: bool, expected: float
    ) -> Shift | None:
        """Take the verdict on a label, and return the change in this worker that it reveals.

        `weight` is the verdict's certainty, and `expected` a typical worker's mean `right` there.
        """
        crowd = self.crowd
        self.model.learn(token, right, weight, gold)
        if gold:
            self.schedule.scored(crowd.gold, right, expected, self.forecast())
        block = self.block
        block.labels += 1
        block.weight += weight
        block.right += weight * right
        block.expected += weight * expected
        if block.weight < BLOCK_WEIGHT:
            return None
        self.block = Block()
        crowd.drift.update(self.usual, block.right / block.weight)
        if crowd.drift.dropped:
            self.drift.forget()
            return None
        return self.drift.update(block)

    def plan_gold(self, worker: str, event: int, was_gold: bool, risk: float) -> bool:
        """Decide, after each label, whether the worker's next task should be gold."""
        record, account = self.model.record, self.crowd.gold
        peers = (record.scored - record.golds) * 2 > self.habits.labels
        self.schedule.plan(account, worker, event, was_gold, risk, peers)
        return self.schedule.is_due(account)

    @property
    def gold_due(self) -> bool:
        """Whether the worker's next task should be gold."""
        return self.schedule.is_due(self.crowd.gold)

    def forecast(self) -> float:
        """Return the chance that the worker's next label is right."""
        return self.model.predict(self.habits.token)

    def state(self) -> State:
        """Return plain values from which `from_state` continues exactly."""
        parts = self.habits, self.block, self.usual, self.speeding, self.schedule
        return [self.model.state(), self.drift.state(), *(part.state() for part in parts)]

    @classmethod
    def from_state(cls, state: State, crowd: CrowdTimeline) -> Self:
        """Return the object that was stored."""
        worker = cls.__new__(cls)
        model, drift, habits, block, usual, speeding, schedule = state
        worker.crowd = crowd
        worker.model = Forecast.from_state(model, crowd.forecast)
        worker.drift = Drift.from_state(drift)
        worker.habits = Habits.from_state(habits)
        worker.block = Block.from_state(block)
        worker.usual = Usual.from_state(usual)
        worker.speeding = Speeding.from_state(speeding)
        worker.schedule = GoldSchedule.from_state(schedule)
        return worker
