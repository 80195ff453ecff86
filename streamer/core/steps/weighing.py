"""Weigh cells again after a change, and take over what compiled code has queued."""

from collections.abc import Sequence
from math import isnan
from typing import Any

from streamer.arrays import Records
from streamer.core.dispatch import results
from streamer.core.fit.beliefs import Beliefs, peers_of
from streamer.core.fit.view import View
from streamer.core.kinds.ballots import NEVER
from streamer.core.kinds.base import Answer, Ask, Case, ListModel
from streamer.core.parts import Parts
from streamer.core.steps import loop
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
        parts.statuses.standings.rows,
        parts.scheduler.waits.rows,
        parts.scheduler.account.record,
    )
    return Arrays._make([*tables, parts.consensus.quiet])


def live_of(parts: Parts, view: View) -> Any:
    """Return what weighs a view's labels."""
    model = view.model
    return _Lists(parts.beliefs, view, model) if isinstance(model, ListModel) else model.live


def reweigh(parts: Parts, cells: dict[int, bool]) -> None:
    """Weigh cells whose votes have changed. A crowded one waits for more changes, unless True."""
    if parts.is_batch:
        parts.agenda.cells |= cells
        return
    ledger, beliefs, arrays = parts.ledger, parts.beliefs, arrays_of(parts)
    for cell, now in cells.items():
        view = beliefs.view_of(cell)
        view.findings.stale = True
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
        if not parts.ledger.voters.banned[votes.worker[row]]:
            parts.beliefs.view_of(cell).count_gold(right)
        if not right:
            parts.agenda.doubted[cell] = None


def take_back(parts: Parts, row: int) -> None:
    """Undo the judgement of a vote, so that it is judged again."""
    parts.evidence.take_back(row)
    parts.beliefs.unjudge(row)


class _Lists:
    """The steps of a model that weighs lists of Ballots."""

    def __init__(self, beliefs: Beliefs, view: View, model: ListModel) -> None:
        self._beliefs, self._view, self._model = beliefs, view, model

    def habit(self, slot: int, code: int, number: float) -> float:
        return self._model.habit(self._view.skills[slot], Answer(code, number))

    def weigh(
        self, _: Records, count: int, groups: int, voices: int, known: float, decide: bool
    ) -> Sequence[float]:
        table, ballots = self._beliefs.ballots, self._beliefs.gathered(count)
        gold = None if isnan(known) else known
        asked = {
            place: Ask(
                Case(ballot, peers_of(row, ballots) if gold is None else [], gold),
                table.sure[place],
                table.learn[place],
            )
            for place, (row, ballot) in enumerate(ballots.items())
            if table.sure[place] < NEVER
        }
        verdict, judged = self._model.weigh([*ballots.values()] * decide, [*asked.values()])
        for at, found in zip(asked, judged, strict=True):
            if found:
                table.judged[at], table.right[at], table.leave_one_out[at] = True, *found[:2]
                table.certainty[at], table.expected[at] = found.certainty, found.expected
                table.typical[at], table.consensus[at] = found.typical, found.consensus
        return verdict or NO_VERDICT
