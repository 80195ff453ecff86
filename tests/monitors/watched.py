"""Drive the monitors and the gold schedule directly, with judgements of a test's own making."""

from typing import NamedTuple

from streamer import parse_policy
from streamer.core.dispatch import gold_schedule
from streamer.core.kinds.ballots import Ballots
from streamer.core.ledger.ledger import Ledger
from streamer.core.monitors import forecast
from streamer.core.monitors.watch import follow
from streamer.core.parts import Parts
from streamer.core.steps.roster import worker_for


class Shift(NamedTuple):
    drop: bool
    before: float
    after: float
    ago: int  # for the crowd, the workers compared


def new_crowd(**policy):
    return Parts(Ledger("test", parse_policy(policy)))


class Watched:
    """One worker. For each label call `labelled`, then `scored` once it is judged."""

    def __init__(self, crowd):
        self.crowd, self.watch = crowd, crowd.monitors
        self.index = worker_for(crowd, f"w{len(crowd.ledger.workers)}").index
        self.ballot = Ballots()

    def labelled(self, code=0, topic=0, seconds=None):
        own = self.watch.forecasts.rows[self.index]
        return forecast.note_label(own, code, topic, float(seconds or 0))

    def scored(self, token, right, weight, gold, expected):
        ballot, drifts, desk = self.ballot, self.watch.drifts, self.crowd.scheduler
        ballot.leave_one_out[0], ballot.certainty[0], ballot.expected[0] = right, weight, expected
        shifted = follow(self.watch.arrays(), self.index, token, ballot.rows[0], gold)
        if gold:
            own = desk.waits.rows[self.index]
            gold_schedule.weigh_result(own, desk.account.record, right, expected, self.forecast())
        if shifted:
            return Shift(*(getattr(drifts, name)[self.index] for name in Shift._fields))
        return None

    def plan_gold(self, event, was_gold, risk, has_peers):
        own, account = (
            self.crowd.scheduler.waits.rows[self.index],
            self.crowd.scheduler.account.record,
        )
        gold_schedule.plan(own, account, event, was_gold, float(risk), has_peers)

    @property
    def gold_due(self):
        return self.crowd.scheduler.is_owed(self.index)

    def forecast(self):
        return self.watch.forecast(self.index)
