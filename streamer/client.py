"""A small client for a labelling tool that takes its tasks from a running service."""

import os
from collections.abc import Iterable, Mapping
from datetime import date
from itertools import islice
from typing import Any, Self

from msgspec.structs import replace

from streamer.core.api.evaluation import Rank
from streamer.core.api.events import DEFAULT_PROJECT, Event, Gold, Item, parse_event
from streamer.core.api.outputs import Consensus, Summary, WorkerRecord
from streamer.core.api.policy import WorkerKind
from streamer.core.api.teams import Feedback, WorkReport
from streamer.formats.wire import encode_event
from streamer.routing.task import Task
from streamer.web.client import ApiError, Connection
from streamer.web.replies import Check, Listing, Receipt, Released
from streamer.web.settings import DEFAULT_HOST, DEFAULT_PORT

__all__ = ["ApiError", "Client"]

_BATCH_EVENTS = 5_000
_BATCH_BYTES = 8 * 2**20

Name = str | int
Time = date | str | float | None  # in UTC, unless it says


class Client:
    """One project of a service. Any thread may use it. A refusal raises ApiError.

    `url` and `token` default to STREAMER_URL and STREAMER_TOKEN. The send token can add items and
    gold, take tasks and submit labels; the methods that read need the read or the admin token.
    """

    def __init__(
        self, url: str | None = None, project: str = DEFAULT_PROJECT, token: str | None = None
    ) -> None:
        url = url or os.environ.get("STREAMER_URL") or f"{DEFAULT_HOST}:{DEFAULT_PORT}"
        self.project = project
        self._connection = Connection(url, token or os.environ.get("STREAMER_TOKEN"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the connection."""
        self._connection.close()

    def add_items(self, items: Iterable[Item | Name]) -> Receipt:
        """Register items to be labelled, and wait until they can be handed out."""
        return self.send((i if isinstance(i, Item) else Item(str(i)) for i in items), wait=True)

    def add_gold(self, answers: Mapping[Any, Any], view: str = "") -> Receipt:
        """Record known answers, by item, and wait until they are in force."""
        return self.send((Gold(item, label, view) for item, label in answers.items()), wait=True)

    def next_task(
        self, worker: Name, *, kind: WorkerKind | None = None, more: bool = False
    ) -> Task:
        """Return the task that a worker holds, or else reserve one. With `more`, reserve another.

        `kind` is for a worker who has no record yet.
        """
        task: Task = self._call("POST", "next", Task, worker=worker, kind=kind, more=more or None)
        return task

    def release(self, worker: Name, item: Name) -> bool:
        """Give a reserved item back. Say whether the worker held it."""
        return bool(self._call("POST", "release", Released, worker=worker, item=item).released)

    def submit(
        self, worker: Name, item: Name, label: object, *, wait: bool = False, **fields: Any
    ) -> Receipt:
        """Record an answer, or None for a skip. `fields` are a label's others, such as `view`."""
        return self.send([{"item": item, "worker": worker, "label": label, **fields}], wait=wait)

    def send(self, events: Iterable[Event | Mapping[str, Any]], *, wait: bool = False) -> Receipt:
        """Append any events to this project, in as many requests as they take.

        With `wait`, return once the results show them, or else with `applied` false.
        """
        accepted, applied, rest = 0, wait, iter(events)
        while some := [self._own(event) for event in islice(rest, _BATCH_EVENTS)]:
            for batch in _within_size(some):
                applied = self._call("POST", "events", Receipt, batch, wait=wait).applied
                accepted += len(batch)
        return Receipt(accepted, applied)

    def check(self, worker: Name) -> Check:
        """Say whether a worker may go on, without reserving anything."""
        found: Check = self._call("GET", "check", Check, worker=worker)
        return found

    def worker(self, worker: Name) -> WorkerRecord:
        """Return a worker's record."""
        found: WorkerRecord = self._call("GET", "worker", WorkerRecord, worker=worker)
        return found

    def item(self, item: Name, view: str = "") -> Consensus:
        """Return the consensus of an item that has a label."""
        found: Consensus = self._call("GET", "item", Consensus, item=item, view=view)
        return found

    def consensus(self) -> list[Consensus]:
        """Return the consensus of every item and view that has a label."""
        return self._connection.rows("items", Listing[Consensus], None, project=self.project)

    def ranking(self, view: str | None = None) -> list[Rank]:
        """Return the systems, or the things compared, best first in each view."""
        return self._connection.rows(
            "ranking", Listing[Rank], None, project=self.project, view=view
        )

    def feedback(self, worker: Name, since: Time = None, until: Time = None) -> Feedback:
        """Return a worker's own mistakes, which they may be shown."""
        found: Feedback = self._call(
            "GET", "feedback", Feedback, worker=worker, since=since, until=until
        )
        return found

    def work(self, since: Time = None, until: Time = None, team: str | None = None) -> WorkReport:
        """Return each team's and worker's figures, from `since` up to but not including `until`."""
        found: WorkReport = self._call(
            "GET", "teams", WorkReport, since=since, until=until, team=team
        )
        return found

    def summary(self) -> Summary:
        """Return the project at a glance."""
        found: Summary = self._call("GET", "project", Summary)
        return found

    def _own(self, event: Event | Mapping[str, Any]) -> Event:
        event = parse_event(event) if isinstance(event, Mapping) else event
        if event.project not in (DEFAULT_PROJECT, self.project):
            raise ValueError(f"the event is for project {event.project!r}, not {self.project!r}")
        return replace(event, project=self.project)

    def _call(self, method: str, path: str, answer: Any, body: object = None, **query: Any) -> Any:
        return self._connection.call(method, path, answer, body, project=self.project, **query)


def _within_size(events: list[Event]) -> list[list[Event]]:
    if len(events) == 1 or sum(len(encode_event(event)) for event in events) <= _BATCH_BYTES:
        return [events]
    half = len(events) // 2
    return _within_size(events[:half]) + _within_size(events[half:])
