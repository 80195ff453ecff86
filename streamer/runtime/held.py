"""Projects that the engine cannot run. Their events wait in the store, so the others go on."""

import time
from collections import deque

import msgspec
import zstandard
from msgspec.structs import replace

from streamer.core.api.events import DeleteProject
from streamer.core.api.outputs import ItemRemoved, WorkerErased
from streamer.formats.wire import decode_event
from streamer.log.base import Record
from streamer.runtime.backlog import Entry
from streamer.runtime.marks import Tombstones
from streamer.runtime.turn import Outcome, count_key
from streamer.store.base import HeldProject, Lease, ProjectWrite, Store, all_consensus


class HeldProjects:
    """One partition's held projects. Each outcome must be committed before the next is made."""

    def __init__(self, lease: Lease, store: Store) -> None:
        self.projects = {held.project: held for held in lease.held()}
        self._lease = lease
        self._store = store

    def hold(self, name: str, reason: str, offset: int) -> None:
        """Hold a project whose results reflect the log up to this offset. `keep` stores that."""
        new = HeldProject(project=name, reason="", time=time.time(), events=0, first_offset=offset)
        self.projects[name] = replace(self.projects.get(name, new), reason=reason)

    def keep(self, name: str, queue: deque[Entry]) -> Outcome:
        """Move a held project's queue into the store. Only a deletion is carried out."""
        outcome, held = Outcome(unrefreshed=False), self.projects[name]
        while queue:
            outcome.taken.append(entry := queue.popleft())
            if type(entry[0]) is DeleteProject:
                return self._delete(held, outcome)
        held = self.projects[name] = replace(held, events=held.events + len(outcome.taken))
        outcome.write = ProjectWrite(project=name, head=b"", held=held)
        if records := [record for _, record in outcome.taken]:
            outcome.write.waiting = zstandard.compress(msgspec.msgpack.encode(records), 1)
        return outcome

    def waiting(self, name: str) -> deque[Entry]:
        """Return the events that wait, in order."""
        chunks = map(zstandard.decompress, self._lease.waiting(name))
        records = (r for chunk in chunks for r in msgspec.msgpack.decode(chunk, type=list[Record]))
        return deque((decode_event(record.value), record) for record in records)

    def release(self, name: str, outcome: Outcome) -> Outcome:
        """End a hold with the outcome that has applied its events."""
        del self.projects[name]
        outcome.write = outcome.write or ProjectWrite(project=name, head=b"")
        outcome.write.released, outcome.taken = True, []
        return outcome

    def _delete(self, held: HeldProject, outcome: Outcome) -> Outcome:
        name, store = held.project, self._store
        del self.projects[name]
        marks, summary = Tombstones(self._lease.partition, self._lease.marks), store.summary(name)
        marks.screen(outcome.taken[-1:])
        events = (summary.events if summary else 0) + held.events + len(outcome.taken)
        outcome.marks = marks.new | {count_key(name): b"%d" % events}
        outcome.write = ProjectWrite(project=name, head=b"", deleted=True)
        outcome.removals.append((outcome.taken[-1][1].offset, None))
        outcome.outputs += (ItemRemoved(name, r.item, r.view) for r in all_consensus(store, name))
        workers = store.workers_by_name(name, limit=2**31 - 1)
        outcome.outputs += (WorkerErased(name, worker.worker) for worker in workers)
        return outcome
