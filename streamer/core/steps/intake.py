"""Take in labels: look up their names, and run the new votes through the loop."""

from collections.abc import Sequence
from math import nan
from typing import Any

import numpy as np
from msgspec.structs import replace

from streamer.arrays import Records
from streamer.core.api.events import Label
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.outputs import AlertKind
from streamer.core.fit.view import View
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.registry import KINDS, pair_in
from streamer.core.ledger.alerts import Subject
from streamer.core.ledger.entries import Pair, RawLabel, Worker
from streamer.core.ledger.guidelines import check_room, number_of
from streamer.core.ledger.table import whole
from streamer.core.monitors.guidelines import report_version
from streamer.core.parts import Parts
from streamer.core.reports.workers import record_of
from streamer.core.steps import loop, revisions, roster
from streamer.core.steps.in_force import mark_outdated
from streamer.core.steps.known_answers import name_winners
from streamer.core.steps.recording import record_labels
from streamer.core.steps.refitting import refit
from streamer.core.steps.settling import settle
from streamer.core.steps.weighing import arrays_of, collect, live_of

Known = tuple[int, int, float]  # a raw label's place, and its answer's code and number

_LONGEST_RUN = 8_192  # labels
_NO_FLAGS = False, False, False  # excused, rejected, outdated


def take_plain_labels(parts: Parts, events: Sequence[object], start: int) -> tuple[int, int]:
    """Apply the labels from `start` on that bring no new name but their item's, and cannot be bad.

    Return the place of the first event that is left, and how many labels changed the project.
    """
    ledger, register, views = parts.ledger, parts.ledger.register, parts.beliefs.views
    workers, view_named, cell_named = ledger.worker_named, ledger.view_named, ledger.cell_named
    in_force, is_versioned = number_of(register), bool(register.guidelines)
    barred = register.retracted or register.removed or register.skip_ids
    labels: list[Label] = []
    rows: list[tuple[Any, ...]] = []
    pairs: dict[tuple[str, str], dict[str, Pair]] = {}  # of this run: by item and view, then worker
    for place in range(start, min(start + _LONGEST_RUN, len(events))):
        label = events[place]
        if type(label) is not Label:
            break
        worker, view = workers.get(label.worker), view_named.get(label.view)
        if worker is None or view is None or not label.id_created is label.item_created is None:
            break
        if (label.worker_kind or label.worker_group or label.team) and _is_new_role(label, worker):
            break
        if barred and _is_barred(parts, label):
            break
        cell, version = cell_named[view].get(label.item), in_force
        if label.guideline and (version := register.versions.get(label.guideline, -1)) < 0:
            break
        if is_versioned and (version != in_force or _meets_old_version(parts, label, cell)):
            break
        known = None if label.strength else views[view].known.get(label.label)
        if known is None and (known := _read_ahead(parts, views[view], label, cell, pairs)) is None:
            break
        if cell is None:
            cell = ledger.add_cell(view, label.item)
        if label.system:
            ledger.systems[label.item] = label.system
        time, topic = label.time, label.topic and ledger.add_topic(label.topic)
        when = nan if time is None else time, label.seconds or 0.0
        labels.append(label)
        rows.append((view, cell, worker.index, *known, *when, topic or 0, version, *_NO_FLAGS))
    return start + len(labels), take_inbox(parts, inbox_of(rows), labels) if labels else 0


def _is_new_role(label: Label, worker: Worker) -> bool:
    said = label.worker_kind or worker.kind, label.worker_group or worker.group
    return said != (worker.kind, worker.group) or label.team not in (None, worker.team)


def _read_ahead(
    parts: Parts,
    view: View,
    label: Label,
    cell: int | None,
    pairs: dict[tuple[str, str], dict[str, Pair]],
) -> Known | None:
    """Enter a new raw label before the run's earlier votes are weighed, if its kind allows."""
    ledger = parts.ledger
    if label.label is None or not KINDS[view.book.scale].reads_ahead:
        return None
    try:
        pair = _pair_of(parts, label, cell)
        raw_label = RawLabel(label.label, pair, label.strength).named()
        answer = parts.beliefs.read(view.name, raw_label)
    except BadEvent:
        return None
    if pair:
        earlier = pairs.setdefault((label.item, label.view), {})
        is_other = label.worker in earlier or {*next(iter(earlier.values()), pair)} != {*pair}
        is_known = cell in ledger.register.gold or cell in ledger.register.rulings
        if is_other or is_known or ledger.any_row_of(cell, label.worker) is not None:
            return None
        earlier[label.worker] = pair
    if answer is None:
        return None
    view.book.add(parts.beliefs.merged(raw_label), answer)
    return _remember(parts, view, raw_label, answer)


def _remember(parts: Parts, view: View, raw_label: RawLabel, answer: Answer) -> Known:
    known = parts.ledger.add_raw_label(raw_label), *answer
    if raw_label.pair is None and raw_label.strength is None:
        view.known[raw_label.text] = known
    return known


def take_label(parts: Parts, label: Label) -> None:
    """Apply any label, or raise BadEvent before anything has changed."""
    ledger = parts.ledger
    if (name := ledger.final_name(label.worker)) != label.worker:
        label = replace(label, worker=name)
    if label.id in ledger.register.retracted or label.item in ledger.register.removed:
        return
    cell = ledger.cell_of(label.item, label.view)
    raw_label = RawLabel(label.label or "", _pair_of(parts, label, cell), label.strength).named()
    check_room(ledger.register, label.guideline)
    if label.label is None or (answer := parts.beliefs.read(label.view, raw_label)) is None:
        revisions.skip(parts, label)
        return
    if revisions.was_skipped_later(ledger, label):
        return
    version = number_of(ledger.register, label.guideline)
    if label.system:
        ledger.systems[label.item] = label.system
    if (row := ledger.any_row_of(cell, name)) is None:
        _take_new_vote(parts, label, raw_label, answer, version)
    else:
        before = ledger.tally.events
        revisions.revise(parts, row, label, raw_label, answer)
        roster.set_role(parts, ledger.worker_named[name], label)
        if ledger.tally.events == before:
            return
    if ledger.register.guidelines:
        report_version(parts.alerts, ledger.register, name, version)


def _take_new_vote(
    parts: Parts, label: Label, raw_label: RawLabel, answer: Answer, version: int
) -> None:
    ledger = parts.ledger
    ledger.tally.events += 1  # for the alerts of a refit that a new class calls for
    view = roster.admit(parts, label.view, raw_label, answer)
    ledger.tally.events -= 1
    worker = roster.worker_for(parts, label.worker)
    roster.set_role(parts, worker, label)
    known = _remember(parts, view, raw_label, answer)
    cell = roster.cell_for(parts, view, label.item)
    if raw_label.pair and not ledger.cells.labels[cell]:
        name_winners(parts, cell, raw_label.pair)
    when = nan if label.time is None else label.time, label.seconds or 0.0
    topic = ledger.add_topic(label.topic)
    inbox = inbox_of([(view.index, cell, worker.index, *known, *when, topic, version, *_NO_FLAGS)])
    if ledger.register.guidelines:
        inbox["outdated"] = mark_outdated(parts, cell, (version, view.book.spell(answer)))
    take_inbox(parts, inbox, [label])


def inbox_of(rows: list[tuple[Any, ...]]) -> Records:
    """Return an inbox from tuples of its fields, in order."""
    return np.array(rows, loop.INBOX)


def take_inbox(parts: Parts, inbox: Records, labels: Sequence[Label] = ()) -> int:
    """Apply an inbox, and return how many of its rows changed the project.

    `labels` are its events. They may be left out if each row is a new vote. Only a list has ids.
    """
    ledger, views, place, changed = parts.ledger, parts.beliefs.views, 0, 0
    parts.reserve(len(inbox))
    parts.consensus.queue.reserve(len(inbox))
    arrays, grown = arrays_of(parts), _growth(parts)
    view_of, worker_of, cell_of = (inbox[name].data for name in ("view", "worker", "cell"))
    while place < len(inbox):
        view, worker, events = views[view_of[place]], worker_of[place], ledger.tally.events
        if (row := ledger.find(cell_of[place], worker)) >= 0:
            answer = Answer(int(inbox["code"][place]), float(inbox["number"][place]))
            revisions.revise(
                parts, row, labels[place], ledger.raw_labels[inbox["said"][place]], answer
            )
            changed, stop = changed + (ledger.tally.events > events), place + 1
        else:
            if view.members.skill[worker] < 0:
                parts.beliefs.add_skill(worker, view, review=not parts.is_batch)
            if grown != (grown := _growth(parts)):
                arrays = arrays_of(parts)
            stop = _take_votes(parts, arrays, view, inbox, place)
            named = labels[place:stop] if isinstance(labels, list) else ()
            ledger.name_votes([label.id for label in named] or [None] * (stop - place))
            changed += stop - place
            _follow_up(parts, view, cell_of[stop - 1], worker_of[stop - 1])
        settle(parts)
        place = stop
    return changed


def _growth(parts: Parts) -> int:
    """Return a number that changes whenever a table may have moved in the middle of an inbox."""
    return parts.beliefs.refits + len(parts.beliefs.skills)


def _take_votes(parts: Parts, arrays: loop.Arrays, view: View, inbox: Records, place: int) -> int:
    if parts.is_batch:
        tables = arrays.facts, arrays.beliefs, arrays.evidence
        return record_labels(*tables, view.row.record, view.members.rows, inbox, place)
    model = live_of(parts, view)
    return loop.take_labels(model, arrays, view.row.record, view.members.rows, inbox, place)


def _follow_up(parts: Parts, view: View, cell: int, worker: int) -> None:
    """Do what the last new vote has left for Python."""
    collect(parts)
    if parts.agenda.queued.gold_turned:
        parts.agenda.queued.gold_turned = False
        parts.out.append(record_of(parts, parts.ledger.workers[worker]))
    if parts.beliefs.truths.has_gold[cell] and cell not in view.gold:
        parts.agenda.doubted[cell] = None
    if view.row.arrived >= view.row.refit_at:
        refit(parts, view)


def _meets_old_version(parts: Parts, label: Label, cell: int | None) -> bool:
    """Say whether a label's worker or cell may have followed another version of the guidelines."""
    ledger, register = parts.ledger, parts.ledger.register
    if Subject(AlertKind.OLD_GUIDELINE, label.worker) in parts.alerts.open:
        return True
    if cell is None:
        return False
    versions = whole(ledger.votes.guideline)[ledger.rows_in(cell)]
    is_known = cell in register.gold or cell in register.rulings
    return is_known or bool((versions != number_of(register)).any())


def _is_barred(parts: Parts, label: Label) -> bool:
    register = parts.ledger.register
    gone = label.id in register.retracted or label.item in register.removed
    return gone or revisions.was_skipped_later(parts.ledger, label)


def _pair_of(parts: Parts, label: Label, cell: int | None) -> tuple[str, str] | None:
    """Return the pair that a label was shown, or raise BadEvent if its item has another."""
    if label.label is None:
        return None
    if (pair := pair_in(parts.ledger.policy, label.view, label.left, label.right)) is None:
        return None
    known = parts.ledger.pair_of(cell)
    if known and set(known) != set(pair):
        raise BadEvent(
            f"item {shown(label.item)} compares {shown(known[0])} with {shown(known[1])}, "
            f"but this label has {shown(pair[0])} and {shown(pair[1])}"
        )
    return pair
