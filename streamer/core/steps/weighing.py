"""Weigh one cell's votes from Python: after a change, or under a model that is not compiled."""

from math import isnan, nan
from typing import Any

from streamer.core.compiled import unchecked
from streamer.core.dispatch import results
from streamer.core.fit.beliefs import peers_of
from streamer.core.fit.tables import gather_ballots
from streamer.core.fit.view import View
from streamer.core.kinds.ballots import NEVER
from streamer.core.kinds.base import Answer, Ask, Case
from streamer.core.parts import Parts
from streamer.core.steps import loop
from streamer.core.steps.loop import ALL, Arrays

_enter, _conclude = unchecked(loop.enter), unchecked(loop.conclude)
_weigh_compiled, _enter_judgements = unchecked(loop.weigh), unchecked(loop.enter_judgements)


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


def take_vote(parts: Parts, arrays: Arrays, view: View, label: Any) -> None:
    """Do for one row of an inbox what `loop.take_labels` does, with the model in Python."""
    cell = int(label["cell"])
    skill = parts.beliefs.skills[view.members.skill[label["worker"]]]
    habit = view.model.habit(skill, Answer(int(label["code"]), float(label["number"])))
    _enter(arrays, view.row.record, label, skill.index, float(habit))
    if parts.ledger.cells.labels[cell] == 1 and parts.ledger.pair_of(cell):
        parts.beliefs.set_truth(cell)  # gold may have come before the pair was known
    _weigh(parts, arrays, view, cell, loop.votes_to_weigh(arrays.posts, cell))
    _conclude(arrays, view.row.record, label)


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
                results.post(arrays.posts, view.row.record, cell, (nan,) * 5, 0, False)
            else:
                parts.consensus.clear(cell)
        elif now or loop.votes_to_weigh(arrays.posts, cell) == ALL:
            _weigh(parts, arrays, view, cell, ALL)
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


def _weigh(parts: Parts, arrays: Arrays, view: View, cell: int, at_most: int) -> None:
    model, table, gold = view.model, parts.beliefs.ballots, view.gold.get(cell)
    if model.tables is not None:
        _weigh_compiled(arrays, view.row.record, model.tables, cell, at_most)
        return
    count, _, voices, models_only = gather_ballots(
        arrays.facts, arrays.beliefs, cell, at_most, view.row.peers_wanted
    )
    ballots = parts.beliefs.gathered(count)
    asked = {
        place: Ask(
            Case(ballot, peers_of(row, ballots) if gold is None else [], gold),
            table.sure[place],
            table.learn[place],
        )
        for place, (row, ballot) in enumerate(ballots.items())
        if table.sure[place] < NEVER
    }
    verdict, judged = model.weigh([*ballots.values()] if at_most == ALL else [], [*asked.values()])
    if verdict is not None:
        parts.beliefs.truths.unweighed[cell] = 0
        posted = tuple(map(float, verdict))
        results.post(arrays.posts, view.row.record, cell, posted, voices, models_only)
    for place, found in zip(asked, judged, strict=True):
        if found:
            table.judged[place], table.right[place], table.leave_one_out[place] = True, *found[:2]
            table.certainty[place], table.expected[place] = found.certainty, found.expected
            table.typical[place], table.consensus[place] = found.typical, found.consensus
    _enter_judgements(arrays, count, gold is not None)
