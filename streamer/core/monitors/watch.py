"""The monitors' tables together, and the two steps in which they see each label."""

from typing import Any, NamedTuple

from streamer.arrays import Records
from streamer.core.compiled import compiled_in_place
from streamer.core.kinds.ballots import MODELS
from streamer.core.ledger.table import Int32, Table, whole
from streamer.core.monitors import crowd_drift, drift, forecast
from streamer.core.monitors.crowd_drift import CrowdDrift, Pasts
from streamer.core.monitors.curve import Curves
from streamer.core.monitors.drift import Drifts
from streamer.core.monitors.forecast import CrowdForecast, Forecasts
from streamer.core.monitors.speeding import Paces, Speeds


class ForecastTokens(Table):
    """One row for each vote."""

    token: Int32  # see `forecast`


class MonitorArrays(NamedTuple):
    """The monitors, as compiled code takes them."""

    tokens: Records
    forecasts: Records
    drifts: Records
    pasts: Records
    speeds: Records
    paces: Records
    curves: Records
    crowd_forecast: Any
    crowd: Any


class Monitors:
    """Holds what the monitors remember."""

    def __init__(self) -> None:
        self.tokens, self.paces = ForecastTokens(), Paces()
        self.forecasts, self.drifts = Forecasts(), Drifts()
        self.pasts, self.speeds, self.curves = Pasts(), Speeds(), Curves()
        self.crowd_forecast, self.crowd = CrowdForecast(), CrowdDrift()

    def arrays(self) -> MonitorArrays:
        """Return the tables for compiled code. They are good until one grows."""
        tables = self.tokens, self.forecasts, self.drifts, self.pasts, self.speeds, self.paces
        rows = [table.rows for table in (*tables, self.curves)]
        return MonitorArrays._make([*rows, self.crowd_forecast.record, self.crowd.record])

    def enrol(self, worker: int) -> None:
        """Start a newcomer's rows."""
        forecast.enrol(self.forecasts, worker, self.crowd_forecast)

    def erase(self, worker: int) -> None:
        """Forget a worker."""
        for table in (self.forecasts, self.drifts, self.pasts, self.speeds, self.curves):
            table.clear(worker)

    def restart(self, workers: list[int], everyone: bool) -> None:
        """Look for drift afresh in some workers or in all, since other peers now judge them."""
        whole(self.drifts.blocks)[slice(None) if everyone else workers] = 0
        whole(self.pasts.blocks)[workers] = 0
        if everyone and not self.crowd.dropped:
            whole(self.pasts.blocks)[:], self.crowd.blocks, self.crowd.due = 0, 0, False

    def forecast(self, worker: int) -> float:
        """Return the chance that a worker's next label is right."""
        return forecast.predict(self.forecasts.rows[worker])


@compiled_in_place
def follow(monitors: MonitorArrays, worker: int, token: int, judged: Any, on_gold: bool) -> bool:
    """Take a label's first judgement, from its ballot. Say whether the worker has changed."""
    own, crowd = monitors.drifts[worker], monitors.crowd
    right, weight, is_person = judged.leave_one_out, judged.certainty, judged.source != MODELS
    own_forecast = monitors.forecasts[worker]
    forecast.learn(own_forecast, monitors.crowd_forecast, token, right, weight, on_gold, is_person)
    accuracy = drift.pool(own, right, weight, judged.expected)
    if accuracy != accuracy:
        return False
    if is_person:
        crowd_drift.add_block(crowd, monitors.pasts[worker], worker, accuracy)
    if crowd.dropped:  # it is not this worker's doing
        own.blocks = 0
        return False
    return drift.look_for_shift(own)
