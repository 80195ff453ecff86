"""A second word on a vote: the same again, a change of mind, or a skip.

The later time wins, or else the later arrival. A vote keeps its row, so it is evidence only once.
"""

from math import isnan, nan

import numpy as np

from streamer.core.api.events import Label
from streamer.core.kinds.codebook import Answer
from streamer.core.ledger.entries import RawLabel, Version
from streamer.core.ledger.guidelines import number_of
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.votes import pass_time
from streamer.core.parts import Parts
from streamer.core.steps.roster import admit
from streamer.core.steps.weighing import take_back

_MAX_VERSIONS = 8


def revise(parts: Parts, row: int, label: Label, raw_label: RawLabel, answer: Answer) -> None:
    """Apply a label from a worker who already has a row in its cell."""
    ledger, votes, text, time = parts.ledger, parts.ledger.votes, raw_label.text, label.time
    own_id, old = ledger.ids[row], ledger.raw_label_of(row)
    version = number_of(ledger.register, label.guideline)
    if not votes.gone[row]:
        known = next((v for v in ledger.register.overtaken.get(row, ()) if v.id == label.id), None)
        if known and (known.label, known.time) == (text, time):
            return
        # The other order of a pair is no change of mind, unless it is an edit of the same label.
        is_swap = raw_label.pair != old.pair and (label.id is None or label.id != own_id)
        if is_swap and old.swapped == (text, raw_label.strength):
            return
        if not is_swap and time is not None and time < votes.time[row]:
            if label.id not in (None, own_id) and not (known and (known.time or 0) > time):
                _keep(ledger, row, Version(label.id or "", text, time))
            return
        if own_id is not None and label.id not in (None, own_id):
            then = None if isnan(votes.time[row]) else votes.time[row]
            _keep(ledger, row, Version(own_id, old.text, then))
        if is_swap or old.swapped:
            raw_label = raw_label._replace(
                swapped=(old.text, old.strength) if is_swap else old.swapped
            )
            answer = parts.beliefs.read(label.view, raw_label) or answer
        is_same = answer == parts.beliefs.answer_of(row) and raw_label[2:] == old[2:]
        is_later = time is not None and time > votes.time[row]
        # Given again under a new version, the same answer is news.
        is_renewed = version != votes.guideline[row] and (
            label.guideline or is_later or label.id != own_id
        )
        if is_same and not is_renewed:
            ledger.set_source(row, label.id or own_id, votes.time[row] if time is None else time)
            return
    ledger.tally.events += 1
    pass_time(ledger.tally.record, nan if time is None else time)
    admit(parts, label.view, raw_label, answer)
    ledger.set_source(row, label.id, nan if time is None else time)
    ledger.tally.tasks += _is_new_task(ledger, row, version)
    votes.guideline[row] = version
    restate(parts, row, raw_label, answer, label.seconds or 0.0)


def restate(
    parts: Parts, row: int, raw_label: RawLabel, answer: Answer, seconds: float | None = None
) -> None:
    """Give a row another answer, bringing it back if it was gone."""
    ledger, beliefs, cell = parts.ledger, parts.beliefs, parts.ledger.votes.cell[row]
    take_back(parts, row)
    ledger.restate(row, raw_label, seconds)
    if answer != beliefs.answer_of(row):
        beliefs.reread(row, answer)
        ledger.votes.rejected[row] = False
        if not ledger.has_failed_check(row):  # which is still about the first answer
            parts.evidence.forget_habits(np.array([row]))
    if ledger.votes.gone[row]:
        ledger.set_gone(row, False)
        beliefs.count(row, 1)
    parts.agenda.weigh(cell, now=cell in ledger.register.gold)


def remove(parts: Parts, row: int) -> None:
    """Take a vote away."""
    parts.ledger.set_gone(row, True)
    take_back(parts, row)
    parts.beliefs.count(row, -1)
    parts.agenda.weigh(parts.ledger.votes.cell[row])


def skip(parts: Parts, label: Label) -> None:
    """Count a skip. It takes a vote back only as an edit of it: with its id, and not earlier."""
    ledger, time = parts.ledger, label.time
    skipped, key = ledger.register.skipped.get(label.worker, {}), (label.item, label.view)
    row = ledger.row_of(ledger.cell_of(*key), label.worker)
    undoes = row is not None and _undoes(label, ledger.ids[row], ledger.votes.time[row])
    is_new_edit = False
    if label.id is not None and time is not None:
        edits, edit = ledger.register.skip_ids.setdefault(label.worker, {}), (*key, label.id)
        if is_new_edit := time > edits.get(edit, -1.0):
            edits[edit] = time
    if key in skipped and (time or 0.0) <= skipped[key] and not (undoes or is_new_edit):
        return
    ledger.tally.events += 1
    ledger.tally.skips += key not in skipped
    skipped[key] = max(time or 0.0, skipped.get(key, 0.0))
    ledger.register.skipped[label.worker] = skipped
    if worker := ledger.worker_named.get(label.worker):
        parts.agenda.look_at(worker.index)  # the item may be the gold that was to be served
    if row is not None and undoes:
        remove(parts, row)


def was_skipped_later(ledger: Ledger, label: Label) -> bool:
    """Say whether this label is known to have been edited into a skip since."""
    if label.id is None or label.time is None:
        return False
    edits = ledger.register.skip_ids.get(label.worker, {})
    return edits.get((label.item, label.view, label.id), 0.0) > label.time


def _is_new_task(ledger: Ledger, row: int, version: int) -> bool:
    """Say whether a revision is work that was asked for again. An item's views are one task."""
    votes, cells = ledger.votes, ledger.cells_of(ledger.items[ledger.votes.cell[row]])
    others = {ledger.find(cell, votes.worker[row]) for cell in cells} - {row, -1}
    if version != votes.guideline[row]:
        return all(votes.guideline[each] != version for each in others)
    return votes.rejected[row] and not any(votes.rejected[each] for each in others)


def _undoes(skip: Label, vote_id: str | None, voted_at: float) -> bool:
    time = nan if skip.time is None else skip.time
    return skip.id is not None and skip.id == vote_id and not time < voted_at


def _keep(ledger: Ledger, row: int, version: Version) -> None:
    others = [each for each in ledger.register.overtaken.get(row, ()) if each.id != version.id]
    versions = sorted([*others, version], key=lambda each: each.time or 0.0)
    ledger.register.overtaken[row] = versions[-_MAX_VERSIONS:]
