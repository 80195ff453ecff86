"""Buy a file's labels as a live job would have: only while they are needed."""

from collections import deque
from collections.abc import Callable, Iterable

from msgspec import Struct

from streamer.core.api.events import Erase, Event, Label, Refresh, Reject, Retract
from streamer.core.api.fields import BadEvent
from streamer.core.api.outputs import Consensus, ItemStatus, Output
from streamer.core.project import Project

Task = dict[str, list[Label | Reject]]  # one worker's labels on an item, and rejections, by view


class LabelCounts(Struct):
    """What became of the labels. The last five add up to the first; bad rows are in none."""

    labels_read: int = 0
    labels_used: int = 0
    skips: int = 0
    repeats: int = 0  # they changed nothing: the same vote again, or one already overtaken
    dropped_banned: int = 0  # when obeying: the worker was banned
    dropped_not_needed: int = 0  # when obeying: the item was finished, and stayed so

    @property
    def saved(self) -> int:
        """Return how many of the file's labels were not bought."""
        return self.dropped_banned + self.dropped_not_needed

    @property
    def offered(self) -> int:
        """Return how many labels the file had for sale."""
        return self.labels_used + self.saved


class Buyer:
    """Passes over the tasks of finished items, and buys them after all if the item reopens.

    A task is bought whole: once one of its views is needed, the others come with it.
    """

    def __init__(
        self, project: Project, counts: LabelCounts, publish: Callable[[Iterable[Output]], object]
    ) -> None:
        self._project, self._counts, self._publish = project, counts, publish
        self.bought: set[tuple[str, str]] = set()  # item, worker
        self.refused: list[BadEvent] = []  # labels that were bought late, and proved bad
        self._passed: dict[str, dict[str, Task]] = {}  # by item, then worker
        self.barred: dict[str, set[tuple[str, str]]] = {}  # by worker: item and view
        self._reopened: deque[str] = deque()

    def take(self, event: Event) -> None:
        """Take the file's next event. Raise BadEvent if the project refuses it."""
        if isinstance(event, Label) and event.label is not None:
            self._offer(event)
            self._counts.labels_read += 1
        elif not (isinstance(event, Reject) and self._defer(event)):
            self._apply(event)
            self._withdraw(event)
        self._top_up()

    def finish(self) -> None:
        """Refit and buy until no open item has a label left in the file."""
        while True:
            self._apply(Refresh(project=self._project.name))
            self._reopened.extend(self._passed)  # a lifted ban frees labels with no item reopening
            before = len(self.bought)
            self._top_up()
            if len(self.bought) == before:
                return

    def _offer(self, label: Label) -> None:
        project, counts, item = self._project, self._counts, label.item
        worker = self._merged(label.worker)
        if project.is_banned(worker) and (item, worker) not in self.bought:
            barred = self.barred.setdefault(worker, set())
            is_new = (item, label.view) not in barred
            barred.add((item, label.view))
            counts.dropped_banned += is_new
            counts.repeats += not is_new
        elif (item, worker) in self.bought or project.needs_labels(item, label.view):
            if worker in self._passed.get(item, ()):
                self._buy(item, worker)
            self._use(label)
            self.bought.add((item, worker))
        else:
            task = self._passed.setdefault(item, {}).setdefault(worker, {})
            counts.dropped_not_needed += label.view not in task
            counts.repeats += label.view in task
            task.setdefault(label.view, []).append(label)

    def _defer(self, rejection: Reject) -> bool:
        """Say whether a rejection is of a label that was not bought. It then waits with it."""
        item, view, worker = rejection.item, rejection.view, self._merged(rejection.worker)
        if events := self._passed.get(item, {}).get(worker, {}).get(view):
            events.append(rejection)
        return bool(events) or (item, view) in self.barred.get(worker, ())

    def _merged(self, worker: str) -> str:
        return self._project.policy.merge.workers.get(worker, worker)

    def _top_up(self) -> None:
        project = self._project
        while self._reopened:
            item = self._reopened.popleft()
            for worker, task in list(self._passed.get(item, {}).items()):
                if not project.is_banned(worker) and any(
                    project.needs_labels(item, view) for view in task
                ):
                    self._buy(item, worker)

    def _buy(self, item: str, worker: str) -> None:
        """Pay for a task that was passed over, and take what it holds."""
        self.bought.add((item, worker))
        for events in self._passed[item].pop(worker).values():
            self._counts.dropped_not_needed -= 1
            self._counts.repeats -= sum(isinstance(event, Label) for event in events) - 1
            for event in events:
                try:
                    if isinstance(event, Label):
                        self._use(event)
                    else:
                        self._apply(event)
                except BadEvent as error:
                    self._counts.labels_read -= isinstance(event, Label)
                    self.refused.append(error)

    def _use(self, label: Label) -> None:
        before = self._project.events
        self._apply(label)
        self._counts.labels_used += self._project.events > before
        self._counts.repeats += self._project.events == before

    def _apply(self, event: Event) -> None:
        outputs = self._project.apply(event)
        self._publish(outputs)
        for row in outputs:
            if (
                type(row) is Consensus
                and row.status is ItemStatus.OPEN
                and row.item in self._passed
            ):
                self._reopened.append(row.item)

    def _withdraw(self, event: Event) -> None:
        """Keep a label that has been taken back from being bought later."""
        if isinstance(event, Label):
            self._counts.labels_read += 1
            self._counts.skips += 1
        worker = self._merged(getattr(event, "worker", None) or "")
        if isinstance(event, Erase):
            for tasks in self._passed.values():
                tasks.pop(worker, None)
        elif isinstance(event, Label | Retract) and event.item in self._passed:
            tasks = self._passed[event.item]
            if event.worker is None:
                tasks.clear()
            elif event.view is None:
                tasks.pop(worker, None)
            else:
                tasks.get(worker, {}).pop(event.view, None)
