"""The engine for one project. It has no I/O, no clock and no randomness."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from streamer.core import removal, roster, snapshot
from streamer.core.api.events import (
    DEFAULT_PROJECT,
    BaseEvent,
    DeleteProject,
    Erase,
    Event,
    Gold,
    Label,
    Override,
    Refresh,
    Retract,
    SetPolicy,
    parse_event,
)
from streamer.core.api.fields import BadEvent, name_of, shown
from streamer.core.api.limits import MAX_ITEM_CHARS, MAX_NAME_CHARS
from streamer.core.api.outputs import (
    Alert,
    Changes,
    Consensus,
    Grade,
    Output,
    Summary,
    WorkerRecord,
)
from streamer.core.api.policy import Policy, parse_policy
from streamer.core.board import consensus_of
from streamer.core.dispatch.stopping import EMPTY, OPEN, STATUS_MASK
from streamer.core.gold import set_gold
from streamer.core.intake import take_label
from streamer.core.policy_change import check_method, set_policy
from streamer.core.state import State
from streamer.core.summary import overall_of, summary_of
from streamer.core.tally import Tally
from streamer.core.upkeep import refresh, settle
from streamer.core.workers import bans
from streamer.core.workers.gold_record import unseen_gold
from streamer.core.workers.record import due_gold, record_of

Name = str | int


class Project:
    """Feed it events with `apply`; the other methods only read.

    The same events in the same order give the same outputs, wherever snapshots fall.

    >>> project = Project()
    >>> for worker in ("w1", "w2", "w3"):
    ...     outputs = project.apply({"item": "img-17", "worker": worker, "label": "cat"})
    >>> project.item("img-17").label
    'cat'
    """

    def __init__(
        self, name: str = DEFAULT_PROJECT, policy: Policy | Mapping[str, Any] | None = None
    ) -> None:
        checked = Policy() if policy is None else parse_policy(policy)
        check_method(checked)
        self._state = State(name_of("project", name, MAX_NAME_CHARS), checked, Tally())

    @classmethod
    def restore(cls, pages: Mapping[str, bytes]) -> Self:
        """Return the project that `snapshot` gave these pages for."""
        project = cls()
        project._state = snapshot.load(pages)
        return project

    def snapshot(self) -> dict[str, bytes]:
        """Return the whole state as named pages."""
        return snapshot.dump(self._state)

    @property
    def name(self) -> str:
        """The name that outputs carry. An event's own `project` is not looked at."""
        return self._state.name

    @property
    def policy(self) -> Policy:
        """The policy in force."""
        return self._state.policy

    @property
    def events(self) -> int:
        """How many events have changed the project. Repeats and bad events do not count."""
        return self._state.tally.events

    @property
    def labels(self) -> int:
        """How many votes it holds, withdrawn ones too."""
        return self._state.tally.labels

    @property
    def refits(self) -> int:
        """How many times a view's model has been fitted afresh."""
        return self._state.tally.refits

    def apply(self, event: Event | Mapping[str, Any]) -> list[Output]:
        """Apply one event and return what it publishes. BadEvent leaves no trace."""
        state = self._state
        if type(event) is Label:
            take_label(state, event)
        else:
            self._dispatch(event)
        if (
            state.unsettled
            or state.doubted
            or state.crowd.drift.dropped != state.tally.crowd_dropped
        ):
            settle(state)
        outputs = state.out.copy()
        state.out.clear()
        return outputs

    def _dispatch(self, event: Event | Mapping[str, Any]) -> None:
        state = self._state
        if not isinstance(event, BaseEvent | Mapping):
            raise BadEvent(f"an event must be an object with fields, not {shown(event)}")
        match parse_event(event) if isinstance(event, Mapping) else event:
            case Label() as label:
                take_label(state, label)
            case Gold() as gold:
                set_gold(state, gold)
            case Retract() as retraction:
                removal.retract(state, retraction)
            case SetPolicy(policy=policy):
                set_policy(state, policy)
            case Override() as order:
                state.tally.events += 1
                worker = state.worker_named.get(order.worker)
                bans.override(state, worker or roster.add_worker(state, order.worker), order)
            case Refresh():
                refresh(state)
            case Erase(worker=name):
                removal.erase(state, name)
            case DeleteProject():
                removal.announce_deletion(state)
                # The count goes on, so that no alert id is ever used twice.
                self._state = State(state.name, Policy(), Tally(events=state.tally.events + 1))

    def worker(self, name: Name) -> WorkerRecord | None:
        """Return a worker's record, or None if they are not known."""
        worker = self._state.worker_named.get(_text(name))
        return record_of(self._state, worker) if worker else None

    def workers(self) -> Iterator[WorkerRecord]:
        """Yield every worker's record, in order of first sight."""
        return (record_of(self._state, worker) for worker in self._state.worker_named.values())

    def is_banned(self, worker: Name) -> bool:
        """Say whether a worker is banned now."""
        found = self._state.worker_named.get(_text(worker))
        return found is not None and found.banned

    def gold_for(self, worker: Name) -> str | None:
        """Return the gold item that a worker should get next, or None if none is due."""
        state, name = self._state, _text(worker)
        if found := state.worker_named.get(name):
            return due_gold(state, found)
        return unseen_gold(state, name) if state.crowd.gold.first_due else None

    def item(self, item: Name, view: str = "") -> Consensus | None:
        """Return an item's consensus, or None if it has no labels."""
        state = self._state
        cell = state.cell_of(_text(item), view)
        if cell is None or state.cells.stage[cell] == EMPTY:
            return None
        return consensus_of(state, cell)

    def consensus(self) -> Iterator[Consensus]:
        """Yield the consensus of every item and view that has a label, in order of first sight."""
        state = self._state
        return (consensus_of(state, cell) for cell, stage in enumerate(state.cells.stage) if stage)

    def needs_labels(self, item: Name, view: str = "") -> bool:
        """Say whether a label on this item is worth buying. One on gold tests the worker, so is."""
        state = self._state
        cell = state.cell_of(_text(item), view)
        if cell is None or cell in state.view_of(cell).truths:
            return True
        return state.cells.stage[cell] & STATUS_MASK in (EMPTY, OPEN)

    def alerts(self) -> list[Alert]:
        """Return the alerts that are open, oldest first."""
        return list(self._state.alerts.open.values())

    def summary(self) -> Summary:
        """Return the project at a glance."""
        return summary_of(self._state)

    def overall(self) -> list[Grade]:
        """Return each item's overall grade, if two or more views are ordinal or numeric."""
        return overall_of(self._state)

    def take_changes(self) -> Changes:
        """Return the records that may have changed since the last call, for a store to keep."""
        state = self._state
        changed, offered = state.changed_workers, state.offered_gold
        if state.changed_gold:
            due = (w for w in state.worker_named.values() if w.timeline.gold_due)
            changed.update(w.index for w in due if due_gold(state, w) != offered.get(w.index, ""))
        workers = (state.workers[index] for index in sorted(changed))
        records = {worker.index: record_of(state, worker) for worker in workers if worker.name}
        offered.update((index, record.gold_item) for index, record in records.items())
        cells = np.flatnonzero(np.frombuffer(state.changed_cells, np.bool_)).tolist()
        state.changed_workers, state.changed_gold = set(), False
        state.changed_cells = bytearray(len(state.changed_cells))
        return Changes(
            list(records.values()),
            [consensus_of(state, cell) for cell in cells if state.cells.stage[cell] != EMPTY],
        )


def _text(name: Name) -> str:
    return name if type(name) is str else name_of("a name", name, MAX_ITEM_CHARS)
