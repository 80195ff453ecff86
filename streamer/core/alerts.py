"""The alerts that are open, and their ids."""

from collections import Counter
from hashlib import blake2b
from typing import Any, NamedTuple

from msgspec import json
from msgspec.structs import replace

from streamer.core.api.outputs import Alert, AlertKind, Output
from streamer.core.tally import Tally


class Subject(NamedTuple):
    """A rule, and what it is about. At most one alert is open for each."""

    kind: AlertKind
    worker: str | None = None
    view: str | None = None
    item: str | None = None


class AlertBook:
    """Raises and resolves alerts, adding each to `out`."""

    def __init__(self, project: str, tally: Tally, out: list[Output], opened: list[Alert]) -> None:
        self._project, self._tally, self._out = project, tally, out
        self.open = {Subject(a.kind, a.worker, a.view, a.item): a for a in opened}
        self._event = -1
        self._repeats: Counter[Subject] = Counter()  # within that event

    def fire(self, subject: Subject, reason: str, evidence: dict[str, Any]) -> None:
        """Open an alert, in place of any that is open on the subject."""
        self.resolve(subject, "A newer alert takes its place.")
        alert = self.open[subject] = Alert(
            id=self._id(subject),
            project=self._project,
            event=self._tally.events,
            time=self._tally.clock,
            reason=reason,
            evidence=evidence,
            **subject._asdict(),
        )
        self._out.append(alert)

    def resolve(self, subject: Subject, reason: str) -> None:
        """End the subject's alert, if one is open."""
        if opened := self.open.pop(subject, None):
            ending = replace(opened, id=self._id(subject), state="resolved", resolves=opened.id)
            now = self._tally
            self._out.append(replace(ending, event=now.events, time=now.clock, reason=reason))

    def forget(self, worker: str) -> None:
        """Drop a worker's alerts without a word, since an ending would name them."""
        self.open = {subject: a for subject, a in self.open.items() if subject.worker != worker}

    def _id(self, subject: Subject) -> str:
        if self._event != self._tally.events:
            self._event, self._repeats = self._tally.events, Counter()
        self._repeats[subject] += 1
        parts = json.encode([self._project, *subject, self._event, self._repeats[subject]])
        return blake2b(parts, digest_size=12).hexdigest()
