"""The alerts that are open, and their ids."""

from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, NamedTuple

from msgspec import json
from msgspec.structs import replace

from streamer.core.api.outputs import Alert, AlertKind, Output
from streamer.core.ledger.ledger import Ledger


class Subject(NamedTuple):
    """A rule, and what it is about. At most one alert is open for each."""

    kind: AlertKind
    worker: str | None = None
    view: str | None = None
    item: str | None = None
    bloc: str | None = None  # an alert has it in its evidence


class AlertBook:
    """Raises and resolves alerts, adding each to `out`."""

    def __init__(self, ledger: Ledger, out: list[Output]) -> None:
        self._ledger, self._out = ledger, out
        self.open: dict[Subject, Alert] = {}
        self.muted = False  # while beliefs are rebuilt from facts that have had their alerts
        self.epoch: tuple[int, ...] = ()  # sets apart the alerts of a rebuild, which is no event
        self._event = -1
        self._repeats: Counter[Subject] = Counter()  # within that event

    def reopen(self, alerts: Iterable[Alert]) -> None:
        """Take these as the open alerts."""
        self.open = {
            Subject(a.kind, a.worker, a.view, a.item, a.evidence.get("bloc")): a for a in alerts
        }

    def fire(
        self, subject: Subject, reason: str, evidence: dict[str, Any], time: float | None = None
    ) -> None:
        """Open an alert, in place of any that is open on the subject."""
        if self.muted:
            return
        self.resolve(subject, "A newer alert takes its place.", time)
        alert = self.open[subject] = Alert(
            id=self._id(subject),
            project=self._ledger.name,
            event=self._ledger.tally.events,
            time=self._ledger.clock if time is None else time,
            reason=reason,
            evidence=evidence,
            kind=subject.kind,
            worker=subject.worker,
            view=subject.view,
            item=subject.item,
        )
        self._out.append(alert)

    def resolve(self, subject: Subject, reason: str, time: float | None = None) -> None:
        """End the subject's alert, if one is open."""
        if not self.muted and (opened := self.open.pop(subject, None)):
            ending = replace(opened, id=self._id(subject), state="resolved", resolves=opened.id)
            event, time = self._ledger.tally.events, self._ledger.clock if time is None else time
            self._out.append(replace(ending, event=event, time=time, reason=reason))

    def forget(self, worker: str) -> None:
        """Drop the alerts about a worker without a word, since an ending would name them."""
        self.open = {
            subject: alert
            for subject, alert in self.open.items()
            if subject.worker != worker and worker not in alert.evidence.get("members", ())
        }

    def _id(self, subject: Subject) -> str:
        if self._event != self._ledger.tally.events:
            self._event, self._repeats = self._ledger.tally.events, Counter()
        self._repeats[subject] += 1
        parts = json.encode(
            [self._ledger.name, *subject[:-1], self._event, self._repeats[subject], *self.epoch]
            + ([subject.bloc] if subject.bloc else [])
        )
        return blake2b(parts, digest_size=12).hexdigest()
