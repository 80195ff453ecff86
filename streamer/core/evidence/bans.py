"""Ban, hold and lift: what follows from the ban test, or from a person's decision."""

from bisect import bisect_left
from typing import Any

from streamer.core.api.events import Override
from streamer.core.api.outputs import AlertKind, Decision, Hold
from streamer.core.evidence import betting
from streamer.core.evidence.ban_test import SMALL_PANEL, BanTest
from streamer.core.evidence.evidence import Evidence
from streamer.core.evidence.reasons import BanReason, example_items
from streamer.core.fit.agenda import Agenda
from streamer.core.ledger.alerts import AlertBook, Subject
from streamer.core.ledger.ban_state import BanState, Order, TestResult, WorkerState
from streamer.core.ledger.entries import Worker
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import whole

ENGINE = "streamer"  # who made a decision, when no person did
WAITING: tuple[Hold, ...] = ("shadow", "ban_limit", "small_panel", "model", "bloc")  # proven

_LIMIT = Subject(AlertKind.BAN_LIMIT)
_BAN_ALERTS = (AlertKind.SPAM, AlertKind.GOLD_FAILED)
_MAX_HISTORY = 200
REMOVED = "The project's team has taken you off this project. Contact them to appeal."
_HOLDS: dict[Hold, str] = {
    "shadow": "Not banned, since the policy only reports.",
    "ban_limit": "The ban waits for a person, since the ban limit was passed.",
    "small_panel": "The ban waits for a person, since one of these few raters is banned already.",
    "differs": "Out of step with the others, but not shown to ignore the items.",
    "no_agreement": "Out of step with a crowd that itself agrees no more than chance.",
    "crowd_drift": "The ban is held while accuracy is down across the crowd.",
    "bloc": "The ban is held until gold shows which bloc is right.",
    "model": "Not banned, since only a person may ban a model.",
}


class Bans:
    """The only writer of the decisions about workers."""

    def __init__(
        self,
        ledger: Ledger,
        evidence: Evidence,
        ban_test: BanTest,
        alerts: AlertBook,
        agenda: Agenda,
    ) -> None:
        self._ledger, self._evidence, self._ban_test = ledger, evidence, ban_test
        self._alerts, self._agenda = alerts, agenda

    def consider(self, worker: Worker, scored: int) -> None:
        """Test a worker, who has this many judged labels, if a score has reached its threshold."""
        if not worker.ban.allows("cleared") or self._alerts.muted:
            return
        e_values = self._evidence.e_values
        proof = self._evidence.thresholds.proof
        index = worker.index
        under_floor = e_values.floor_wealth[index] >= proof
        if _is_proven(worker) and not (under_floor and worker.ban.hold == "bloc"):
            if under_floor and Subject(AlertKind.GOLD_FAILED, worker.name) not in self._alerts.open:
                reasons = self._ban_test.test(index, spam=False).reasons
                self._alert(worker, reasons, worker.ban.hold)
            elif not under_floor and betting.is_appeal_due(e_values.rows[index], scored):
                self._lift_if_refuted(worker)
            return
        spam = e_values.wealth[index] >= proof and scored >= e_values.retest_at[index]
        if under_floor or spam:
            finding = self._ban_test.test(index, spam)
            if finding.reasons:
                self._act_on(worker, finding.reasons)
            else:
                self._hold(worker, finding.hold)
        elif worker.ban.hold and e_values.wealth[index] < proof:
            self._hold(worker, None)

    def reconsider(self, worker: Worker, why: str) -> None:
        """Lift an automatic ban or hold that no longer has the evidence, because of `why`."""
        if self._alerts.muted or not _is_proven(worker):
            return
        if not self._ban_test.test(worker.index).reasons:
            self._clear(worker, f"The evidence no longer stands: {why}.")

    def _lift_if_refuted(self, worker: Worker) -> None:
        """Lift a ban once the worker's labels, with those that it rested on, speak for them."""
        if self._ban_test.is_refuted(worker.index):
            self._clear(worker, "Their later labels follow the items.")
            self.release("The evidence no longer stands.")

    def release(self, why: str = "The evidence does not meet the new policy.") -> None:
        """Act on the proven cases that were waiting, after the rules for bans have changed."""
        if not self._past_limit():
            self._alerts.resolve(_LIMIT, "The policy's ban limit is no longer passed.")
        for worker in self._ledger.worker_named.values():
            hold = worker.ban.hold
            if hold in WAITING and hold != self._hold_for(worker) and not self._alerts.muted:
                if reasons := self._ban_test.test(worker.index).reasons:
                    self._act_on(worker, reasons)
                else:
                    self._clear(worker, why)

    def follow_blocs(self) -> None:
        """Look at every automatic ban and hold again, after a change to the blocs."""
        for worker in self._ledger.worker_named.values():
            if self._alerts.muted or not _is_proven(worker):
                continue
            if worker.banned and self._hold_for(worker) == "bloc":
                self._clear(worker, "They are one of a bloc, which may be the one that is right.")
            else:
                self._agenda.appeals[worker.index] = "workers who share a source now count as one"
        self.release("The evidence no longer stands, now that the blocs have changed.")

    def override(self, worker: Worker, order: Override) -> None:
        """Carry out a person's decision. It stands until a person changes it."""
        if order.action == "ban":
            self.record(worker, "ban", order.by, order.reason, time=order.time)
            said = f"Banned by {order.by}. {order.reason}"
            for kind in _BAN_ALERTS if worker.ban.hold else ():  # they say that it is not in force
                self._alerts.resolve(Subject(kind, worker.name), said, order.time)
            subject, evidence = Subject(AlertKind.DECISION, worker.name), {"by": order.by}
            self._alerts.fire(subject, said, evidence, order.time)
            self._change(worker, "ban", order.reason, order.message or REMOVED)
        elif order.action == "untrust":
            self.record(worker, "untrust", order.by, order.reason, time=order.time)
            self._change(worker, "untrust")
        else:
            self._evidence.pardon(worker.index)
            change: Order = "trust" if order.action == "trust" else "unban"
            self._lift(worker, change, order.by, order.reason, order.time)
        self.check_limit()

    def check_limit(self) -> None:
        """Resolve `ban_limit` once the wave has passed and nobody is left waiting."""
        if (
            _LIMIT in self._alerts.open
            and not self._past_limit()
            and not any(worker.ban.hold == "ban_limit" for worker in self._ledger.workers)
        ):
            self._alerts.resolve(_LIMIT, "Bans are back under the limit, and none is waiting.")

    def put_in_force(self, worker: Worker, ban: BanState) -> None:
        """Set a worker's state. If that withdraws or restores votes, weigh their cells again."""
        ledger, was_banned = self._ledger, self._ledger.voters.banned[worker.index]
        ledger.set_ban(worker, ban)
        self._agenda.look_at(worker.index, publish=True)
        self._evidence.e_values.proven[worker.index] = _is_proven(worker)
        if worker.banned != was_banned:
            rows = ledger.present(ledger.rows_by(worker.index))
            for cell in whole(ledger.votes.cell)[rows].tolist():
                self._agenda.weigh(cell)

    def _change(
        self,
        worker: Worker,
        change: TestResult | Order,
        reason: str = "",
        message: str = "",
        hold: Hold | None = None,
    ) -> None:
        labels = self._ledger.voters.labels[worker.index]
        self.put_in_force(worker, worker.ban.after(change, labels, reason, message, hold))

    def _act_on(self, worker: Worker, reasons: list[BanReason]) -> None:
        _, reason, evidence = reasons[0]
        dropped = Subject(AlertKind.DRIFT) in self._alerts.open
        hold = "crowd_drift" if dropped else self._hold_for(worker)
        if not dropped:
            self._alert(worker, reasons, hold)
        if hold:
            self._hold(worker, hold, reason, evidence)
            return
        self.record(worker, "ban", ENGINE, reason, evidence)
        self._change(worker, "proven", reason, message=reason)
        self._ledger.register.recent_bans.append(self._ledger.tally.votes)
        if counts := self._past_limit():
            bans, active = counts
            reason = (
                f"{bans:,} of the {active:,} workers who were active in the last "
                f"{self._ledger.policy.bans.limit_window:,} labels have been banned. "
                "Further bans wait for a person."
            )
            self._alerts.fire(_LIMIT, reason, {"bans": bans, "active_workers": active})

    def _alert(self, worker: Worker, reasons: list[BanReason], hold: Hold | None) -> None:
        labels = {"labels": self._ledger.voters.labels[worker.index]}
        for kind, reason, evidence in reasons:
            reason += example_items(evidence)
            if hold:
                reason, evidence = f"{reason} {_HOLDS[hold]}", evidence | {"held": hold}
            self._alerts.fire(Subject(kind, worker.name), reason, labels | evidence)

    def _hold_for(self, worker: Worker) -> Hold | None:
        if self._ledger.role_of(worker)[0] == "model":
            return "model"
        under_floor = (
            self._evidence.e_values.floor_wealth[worker.index] >= self._evidence.thresholds.proof
        )
        if not under_floor and self._ban_test.is_shielded(worker.index):
            return "bloc"
        if self._ledger.policy.bans.shadow:
            return "shadow"
        if _LIMIT in self._alerts.open:
            return "ban_limit"
        return "small_panel" if not under_floor and self._is_second_of_few() else None

    def _is_second_of_few(self) -> bool:
        ledger = self._ledger
        if ledger.policy.bans.limit_share == 1 or self._ban_test.people_at_work() > SMALL_PANEL:
            return False
        since, newest = ledger.tally.votes - ledger.policy.bans.limit_window, ledger.voters.newest
        return any(
            w.ban.state is WorkerState.BANNED and newest[w.index] >= since for w in ledger.workers
        )

    def _past_limit(self) -> tuple[int, int] | None:
        """Return the window's bans and active workers, if the bans are past the limit."""
        ledger = self._ledger
        rule, recent = ledger.policy.bans, ledger.register.recent_bans
        since = ledger.tally.votes - rule.limit_window
        del recent[: bisect_left(recent, since)]
        if len(recent) < rule.limit_count:
            return None
        working = (whole(ledger.voters.newest) >= max(since, 0)) & (whole(ledger.voters.labels) > 0)
        active = max(int(working.sum()), len(recent))
        return (len(recent), active) if len(recent) > rule.limit_share * active else None

    def _hold(
        self,
        worker: Worker,
        hold: Hold | None,
        why: str = "",
        evidence: dict[str, Any] | None = None,
    ) -> None:
        if hold == worker.ban.hold:
            return
        if hold is None:
            self._change(worker, "cleared")
            return
        reason = f"{why} {_HOLDS[hold]}".strip()
        if why:
            self.record(worker, "hold", ENGINE, reason, evidence)
        self._change(worker, "held", reason, hold=hold)

    def _clear(self, worker: Worker, why: str) -> None:
        self._lift(worker, "cleared", ENGINE, why)

    def _lift(
        self,
        worker: Worker,
        change: TestResult | Order,
        by: str,
        reason: str,
        time: float | None = None,
    ) -> None:
        self.record(worker, "trust" if change == "trust" else "unban", by, reason, time=time)
        for kind in (*_BAN_ALERTS, AlertKind.DECISION):
            self._alerts.resolve(Subject(kind, worker.name), f"Lifted by {by}. {reason}", time)
        self._change(worker, change)

    def record(
        self,
        worker: Worker,
        action: Any,
        by: str,
        reason: str,
        evidence: dict[str, Any] | None = None,
        time: float | None = None,
    ) -> None:
        """Add a decision to a worker's history."""
        decision = Decision(
            action=action,
            by=by,
            reason=reason,
            event=self._ledger.tally.events,
            labels=self._ledger.voters.labels[worker.index],
            time=self._ledger.clock if time is None else time,
            evidence=evidence or {},
        )
        worker.decisions += 1
        worker.history.append(decision)
        del worker.history[1 : 1 - _MAX_HISTORY]  # the first decision always stays
        self._agenda.look_at(worker.index, publish=True)


def _is_proven(worker: Worker) -> bool:
    """Say whether the ban test has proven a case, whether or not the ban is in force."""
    return worker.ban.state is WorkerState.BANNED or worker.ban.hold in WAITING
