"""Weigh cells again after a change, and take over what compiled code has queued."""

from math import isnan
from typing import Any

import numpy as np

from streamer.arrays import Floats, Records
from streamer.core.dispatch import results
from streamer.core.fit.view import View
from streamer.core.fit.window import IndexedWindow
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.fitting import Fit
from streamer.core.kinds.optional import Composite
from streamer.core.parts import Parts
from streamer.core.steps import loop
from streamer.core.steps.in_force import mark_outdated
from streamer.core.steps.loop import ALL, NO_VERDICT, Arrays


def arrays_of(parts: Parts) -> Arrays:
    """Return all the tables for compiled code. They are good until one grows."""
    owners = (
        parts.ledger,
        parts.beliefs,
        parts.evidence,
        parts.monitors,
        parts.consensus,
        parts.agenda,
    )
    tables: list[Any] = [each.arrays() for each in owners]
    tables += (
        parts.statuses.table.rows,
        parts.scheduler.waits.rows,
        parts.scheduler.account.record,
    )
    return Arrays._make([*tables, parts.consensus.quiet])


def live_of(parts: Parts, view: View) -> Any:
    """Return what weighs a view's labels."""
    model = view.model
    return _PostingObjects(parts, model, model.live) if isinstance(model, Composite) else model.live


def reweigh(parts: Parts, cells: dict[int, bool]) -> None:
    """Weigh cells whose votes have changed. A crowded one waits for more changes, unless True."""
    if parts.is_batch:
        parts.agenda.cells |= cells
        return
    ledger, beliefs, arrays = parts.ledger, parts.beliefs, arrays_of(parts)
    for cell, now in cells.items():
        view = beliefs.view_of(cell)
        view.findings.stale = True
        mark_outdated(parts, cell)
        if beliefs.truths.open_before[cell]:
            beliefs.follow_rejections(cell)
        if not ledger.cells.labels[cell]:
            beliefs.truths.unweighed[cell] = 0
            taught = cell in view.gold and ledger.policy.teaches_overall(view.name)
            if taught or not isnan(beliefs.truths.ruling[cell]):
                results.post(arrays.posts, view.row.record, cell, NO_VERDICT, 0, False)
            else:
                parts.consensus.clear(cell)
        elif now or loop.votes_to_weigh(arrays.posts, cell) == ALL:
            loop.weigh_again(live_of(parts, view), arrays, view.row.record, cell)
        collect(parts)


def collect(parts: Parts) -> None:
    """Take over what compiled code has queued: results, workers to look at, and gold results."""
    parts.consensus.publish()
    votes = parts.ledger.votes
    for row in parts.agenda.collect():
        right, cell = parts.evidence.add_gold_result(row), votes.cell[row]
        is_person = parts.beliefs.sources.by_worker.source[votes.worker[row]] != MODELS
        if is_person and not parts.ledger.voters.banned[votes.worker[row]]:
            parts.beliefs.view_of(cell).count_gold(right)
        if parts.ledger.policy.qualify:
            parts.agenda.look_at(votes.worker[row])
        if not right:
            parts.agenda.doubted[cell] = None


def take_back(parts: Parts, row: int) -> None:
    """Undo the judgement of a vote, so that it is judged again. A failed check stays failed."""
    parts.evidence.take_back(row)
    parts.beliefs.unjudge(row)
    if parts.ledger.has_failed_check(row):
        parts.beliefs.judge(row, is_right=False)
        parts.evidence.add_failed_check(row)


def keep_failed_checks(parts: Parts, gathered: IndexedWindow, fit: Fit, weight: Floats) -> None:
    """Put back the judgements of failed checks, which a refit knows nothing of."""
    if not (failed := [*filter(parts.ledger.has_failed_check, parts.ledger.register.rejections)]):
        return
    places = np.flatnonzero(np.isin(gathered.rows[: len(weight)], failed))
    for row in (rows := gathered.rows[places].tolist()):
        parts.beliefs.judge(row, is_right=False)
    weight[places], fit.typical[places] = 1.0, parts.evidence.chances_of_failed_checks(rows)


class _PostingObjects:
    """A model's steps, which also post the confidence of each object in a consensus."""

    def __init__(self, parts: Parts, model: Composite, live: Any) -> None:
        self._parts, self._model, self._weigh, self.habit = parts, model, live.weigh, live.habit

    def weigh(
        self, ballots: Records, count: int, groups: int, voices: int, gold: float, decide: bool
    ) -> Any:
        parts, model = self._parts, self._model
        verdict = self._weigh(ballots, count, groups, voices, gold, decide)
        if decide:
            parts.consensus.publish()  # a result that waits must get the confidences of its time
            cell = parts.ledger.votes.cell[parts.beliefs.ballots.row[0]]
            parts.consensus.post_objects(cell, model.part_chances[0])
        return verdict
