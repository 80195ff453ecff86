"""A finished job's final consensus and records, without the cost of following it label by label."""

from collections.abc import Iterator

from msgspec.structs import replace

from streamer.core.api.events import Refresh
from streamer.core.api.outputs import Alert, WorkerRecord
from streamer.core.project import AnyEvent, Project
from streamer.core.steps.catching_up import catch_up, run_ban_tests

_SET_ASIDE = (
    "Left out of the consensus: their habits predict their labels better than the items do."
)


class Batch(Project):
    """A project that only records its labels, until a Refresh fits them all together.

    Events mean what they do in a Project, and the fits are the same. The order of time plays no
    part, so there are no drifts, speeds or forecasts. Alerts are only about the crowd as a whole.
    """

    def expect(self, labels: int) -> None:
        """Make room for this many labels in all, which saves growing the tables step by step."""
        self._parts.reserve(labels - self._parts.ledger.tally.votes)

    def verdicts(self) -> list[Alert]:
        """After the last Refresh, run the ban tests that are called for, and return all alerts."""
        run_ban_tests(self._parts)
        self._parts.is_batch = True
        return self.alerts()

    def workers(self) -> Iterator[WorkerRecord]:
        ledger = self._parts.ledger
        for record in super().workers():
            is_aside = ledger.voters.banned[ledger.worker_named[record.worker].index]
            reason = record.reason or _SET_ASIDE * is_aside
            yield replace(record, forecast=record.accuracy, reason=reason)

    def _begin(self, alerts_only: bool) -> None:
        parts = self._parts
        parts.consensus.quiet, parts.alerts.muted, parts.is_batch = alerts_only, True, True

    def _take(self, event: AnyEvent) -> None:
        if isinstance(event, Refresh):
            catch_up(self._parts)
        else:
            super()._take(event)
        self._parts.is_batch = True
