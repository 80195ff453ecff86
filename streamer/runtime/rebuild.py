"""Make one project afresh from the log, while the others go on.

The owner holds the project, reads the partition again a little at each turn, and swaps the result
in with one commit.
"""

import time
from collections import deque
from collections.abc import Generator
from contextlib import closing

from streamer.core.api.fields import BadEvent
from streamer.core.project import Project
from streamer.log.base import Record
from streamer.runtime.backlog import Deduplicator, Entry
from streamer.runtime.hosted import Hosted
from streamer.runtime.marks import Tombstones
from streamer.runtime.turn import Outcome, Runner


class Rebuild:
    """A new engine for a project, which takes its events from a scan of its partition."""

    def __init__(
        self, ticket: str, name: str, partition: int, scan: Generator[list[Record], None, None]
    ) -> None:
        self.ticket = ticket
        self.name = name
        self.runner = Runner(Hosted(Project(name)))
        self.runner.hosted.replace_stored()
        self.marks = Tombstones(partition, lambda _: {})
        self._steps = self._apply(scan)

    def advance(self, turn_s: float) -> bool:
        """Work for about so long, and say whether the scan has ended."""
        deadline = time.monotonic() + turn_s
        return all(time.monotonic() < deadline for _ in self._steps)

    def _apply(self, scan: Generator[list[Record], None, None]) -> Generator[None, None, None]:
        deduplicator = Deduplicator({})
        with closing(scan):
            for records in scan:
                queue: deque[Entry] = deque(
                    (event, record)
                    for event, record in deduplicator.read(records)
                    if not isinstance(event, BadEvent) and event.project == self.name
                )
                while queue:
                    self.runner.run(queue, self.marks, Outcome(), lambda _: True)
                    self.runner.hosted.drop_outputs()  # they left when the events first came
                    yield
                yield
