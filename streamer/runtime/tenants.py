"""The projects of one partition: loaded when needed, and kept from harming each other."""

import logging
import time
from collections import deque
from collections.abc import Callable

from streamer.core.project import Project
from streamer.runtime.backlog import Entry
from streamer.runtime.held import HeldProjects
from streamer.runtime.hosted import Hosted
from streamer.runtime.marks import Tombstones
from streamer.runtime.metrics import Metrics
from streamer.runtime.turn import Outcome, Runner, count_key
from streamer.store.base import Lease, Store, StoreError, UnusableStore

_FAILURES_TO_HOLD = 3  # in a row: by then the project is more likely at fault than its events

logger = logging.getLogger(__name__)


class Tenants:
    """Applies events to projects. An error inside one project touches no other.

    An event that makes the engine fail is rejected. A project that fails by itself, as when its
    snapshot is damaged, is held.
    """

    def __init__(
        self, lease: Lease, store: Store, failures: dict[str, int], metrics: Metrics
    ) -> None:
        self.running: dict[str, Runner] = {}
        self.holding = HeldProjects(lease, store)
        self._lease = lease
        self._store = store
        self._failures = failures
        self._metrics = metrics
        self._faulty: dict[str, tuple[int, str]] = {}  # an offset to reject, and the error's kind
        self._to_retry = set(self.holding.projects)  # the cause may have been put right

    def serve(
        self, name: str, queue: deque[Entry], is_over: Callable[[int], bool], limit: int, at: int
    ) -> Outcome:
        """Give a project a turn. The outcome must be committed before its next.

        `at` is the offset of the queue's first event, or of the next that may come.
        """
        if name in self._to_retry:
            self._to_retry.remove(name)
            if outcome := self._retry(name):
                return outcome
        if name in self.holding.projects:
            return self.holding.keep(name, queue)
        faulty = self._faulty.get(name)
        if faulty and faulty[0] == at:
            return self._reject(name, queue)
        outcome, marks = Outcome(), self._marks()
        try:
            runner = self.running.get(name) or self._load(name)
            self.running[name] = runner
            runner.run(queue, marks, outcome, is_over, limit, faulty[:1] if faulty else ())
            runner.finish(marks, outcome, len(queue))
        except (StoreError, UnusableStore):
            raise
        except Exception as error:
            logger.exception("project %r failed", name)
            self.running.pop(name, None)
            queue.extendleft(reversed(outcome.taken))
            if culprit := self._culprit(name, outcome.taken):
                self._faulty[name] = culprit
                return Outcome()
            self.hold(name, f"its stored state cannot be used ({type(error).__name__})", at)
            return self.holding.keep(name, queue)
        if outcome.taken:
            self._failures.pop(name, None)
        if runner.hosted.is_blank:
            del self.running[name]
        return outcome

    def hold(self, name: str, reason: str, at: int, *, retry: bool = False) -> None:
        """Keep a project's events from its next turn on, after one more try if so asked."""
        logger.warning("project %r is held: %s", name, reason)
        self.holding.hold(name, reason, at)
        for about in (self.running, self._faulty, self._failures):
            about.pop(name, None)
        (self._to_retry.add if retry else self._to_retry.discard)(name)

    def resume(self, name: str, runner: Runner, marks: Tombstones) -> Outcome:
        """End a hold: apply the events that wait to an engine that has had all before them."""
        outcome = Outcome()
        runner.run(self.holding.waiting(name), marks, outcome)
        runner.finish(marks, outcome)
        if not runner.hosted.is_blank:
            self.running[name] = runner
        logger.info("project %r runs again", name)
        return self.holding.release(name, outcome)

    def _retry(self, name: str) -> Outcome | None:
        try:
            return self.resume(name, self._load(name), self._marks())
        except (StoreError, UnusableStore):
            raise
        except Exception:
            logger.exception("project %r is still held", name)
            return None

    def _reject(self, name: str, queue: deque[Entry]) -> Outcome:
        offset, kind = self._faulty.pop(name)
        self._failures[name] = self._failures.get(name, 0) + 1
        if self._failures[name] >= _FAILURES_TO_HOLD:
            self.hold(name, f"the engine fails on one event after another ({kind})", offset)
            return self.holding.keep(name, queue)
        entry = queue.popleft()
        return Outcome(taken=[entry], rejected=[(entry[1], f"internal error ({kind})")])

    def _culprit(self, name: str, entries: list[Entry]) -> tuple[int, str] | None:
        """Apply the events singly, and return the offset of one that fails and the error's kind."""
        outcome = Outcome()
        try:
            if entries:
                self._load(name).run(deque(entries), self._marks(), outcome, limit=1)
        except (StoreError, UnusableStore):
            raise
        except Exception as error:
            if outcome.taken:
                return outcome.taken[-1][1].offset, type(error).__name__
        return None

    def _marks(self) -> Tombstones:
        return Tombstones(self._lease.partition, self._lease.marks)

    def _load(self, name: str) -> Runner:
        started = time.perf_counter()
        if saved := self._lease.load(name):
            hosted = Hosted.load(name, saved, self._store)
            self._metrics.loaded(time.perf_counter() - started)
            return Runner(hosted)
        key = count_key(name)
        return Runner(Hosted(Project(name, events=int(self._lease.marks([key]).get(key, 0)))))
