"""Take in labels that are held by column."""

from collections.abc import Sequence
from functools import partial
from itertools import filterfalse
from operator import attrgetter

import numpy as np

from streamer.arrays import Ints
from streamer.core.api.columns import Labels
from streamer.core.api.events import Label
from streamer.core.fit.view import View
from streamer.core.parts import Parts
from streamer.core.steps import loop, roster
from streamer.core.steps.intake import take_inbox, take_plain_labels

_FIELDS = {"item", "worker", "label", "time", "seconds"}
_others = attrgetter(*(set(Label.__struct_fields__) - _FIELDS - {"project", "view"}))
_UNKNOWN = -1, 0, 0.0
_FIRST_RUN = 128  # labels; a new name ends a run, and what was looked up beyond it is wasted


def take_labels(parts: Parts, events: Sequence[object], start: int) -> tuple[int, int]:
    """Do what `take_plain_labels` does; for Labels, a column at a time."""
    if not isinstance(events, Labels):
        return take_plain_labels(parts, events, start)
    register, view = parts.ledger.register, parts.beliefs.view_named(events.like.view)
    is_barred = register.removed or register.skip_ids or register.guidelines
    size = _FIRST_RUN
    changed = 0
    if view is None or is_barred or events.columns.keys() - _FIELDS or any(_others(events.like)):
        taken, changed = take_plain_labels(parts, list(events[start : start + size]), 0)
        return start + taken, changed
    while start < len(events):
        taken, more = _take_run(parts, view, events[start : start + size])
        start, changed = start + taken, changed + more
        if taken < size:
            break
        size *= 4
    return start, changed


def _take_run(parts: Parts, view: View, labels: Labels) -> tuple[int, int]:
    known = labels.columns["label"].mapped(lambda x: [view.known.get(y, _UNKNOWN) for y in x])
    if not (count := _run_of(known[:, 0])):
        return 0, 0
    workers = labels[:count].columns["worker"].mapped(partial(_workers, parts, view))
    if not (count := _run_of(workers)):
        return 0, 0
    inbox, columns = np.zeros(count, loop.INBOX), labels[:count].columns
    inbox["view"], inbox["worker"], inbox["time"] = view.index, workers[:count], np.nan
    inbox["cell"] = columns["item"].mapped(partial(parts.ledger.add_cells, view.index))
    inbox["said"], inbox["code"], inbox["number"] = known[:count].T
    for name in columns.keys() & ("time", "seconds"):
        inbox[name] = columns[name].values[columns[name].codes]
    np.nan_to_num(inbox["seconds"], copy=False)
    return count, take_inbox(parts, inbox, labels)


def _run_of(numbers: Ints) -> int:
    return int(np.append(numbers >= 0, False).argmin())


def _workers(parts: Parts, view: View, names: list[str]) -> list[int]:
    """Return each worker's number, or -1. A batch takes in new workers ahead of their labels."""
    named = parts.ledger.worker_named
    if parts.is_batch and not parts.ledger.policy.merge.workers:
        for name in filterfalse(named.__contains__, names):
            parts.beliefs.add_skill(roster.worker_for(parts, name).index, view, review=False)
    return [worker.index if worker else -1 for worker in map(named.get, names)]
