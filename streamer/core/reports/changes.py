"""What a store must write to keep up with a project."""

import numpy as np

from streamer.core.api.outputs import Changes, WorkerRecord
from streamer.core.ledger.table import whole
from streamer.core.parts import Parts
from streamer.core.reports.workers import record_of

_MOST_FIRST_RECORDS = 1_000  # at once; thousands would hold up other projects for seconds


def take_changes(parts: Parts, postpone: bool) -> Changes:
    """Return the records that have changed since the last call, and clear their marks."""
    agenda, workers, scheduler = parts.agenda, parts.ledger.workers, parts.scheduler
    changed, offered = whole(agenda.notes.changed), agenda.offered_gold
    if agenda.changed_gold:
        for name, worker in parts.ledger.worker_named.items():
            if scheduler.is_owed(worker.index):
                changed[worker.index] |= offered.get(worker.index, "") != scheduler.due_for(name)
    records: list[WorkerRecord] = []
    postponed = []
    for index in np.flatnonzero(changed).tolist():
        if name := workers[index].name:
            is_one_of_many = index not in offered and len(records) >= _MOST_FIRST_RECORDS
            if postpone and (is_one_of_many or offered.get(index, "") == scheduler.due_for(name)):
                postponed.append(name)
            else:
                records.append(record_of(parts, workers[index]))
                offered[index] = records[-1].gold_item
    changed[:], agenda.changed_gold = False, False
    return Changes(records, parts.consensus.take_changed(), postponed)
