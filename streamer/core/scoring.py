"""Weigh one cell's votes: find its consensus, and judge the votes that can now be judged.

This runs for every label. Whatever is rare or slow is left in `state` for the end of the event.
"""

from collections.abc import Sequence
from itertools import islice
from math import exp, log

from streamer.core.board import clear, post
from streamer.core.kinds.base import Score
from streamer.core.state import CROWDED, State
from streamer.core.table import COUNTED, EXCUSED, FOLLOWED, GONE, ON_GOLD, SCORED, SILENT
from streamer.core.view import View
from streamer.core.workers import gold_record
from streamer.core.workers.betting import MAX_ODDS
from streamer.core.workers.skill import RECENT, Skill

MIN_WEIGHT = 1e-6
_SURE = 0.8  # two peers judge a label once they are this sure of the item
_CHANGES_PER_WEIGHING = 16  # a crowded cell is weighed when one part in this many has changed


def weigh(state: State, view: View, cell: int, standing: list[int], muted: Sequence[int]) -> None:
    """Weigh a cell, given its votes that count and those that are withdrawn."""
    model, flags, skill_of = view.model, state.votes.flags, state.votes.skill
    if cell in view.truths:
        post(state, view, cell, view.truths[cell], 1.0, 0.0, None)
        for row in (*standing, *muted):
            if not flags[row] & SCORED:
                score_on_gold(state, view, cell, row)
        return
    belief, count = model.believe(standing), len(standing)
    value, confidence, margin = model.decide(belief, muted)
    post(state, view, cell, value, confidence, margin, count)
    wanted = view.facts.peers_wanted
    for rows, peers in ((standing, count - 1), (muted, count)):
        if rows and (peers >= 2 or peers >= wanted):
            sure = 0.0 if peers >= wanted else _SURE
            for row in rows:
                flag = flags[row]
                if not flag & SCORED:
                    skill = state.skills[skill_of[row]]
                    if score := model.score(belief, row, skill, flag, sure):
                        _take(state, view, row, skill, flag, score)


def reweigh(state: State, cell: int, now: bool = False) -> None:
    """Weigh a cell whose votes have changed. A crowded one waits for more changes, unless `now`."""
    cells, flags, unweighed = state.cells, state.votes.flags, state.register.unweighed
    view = state.view_of(cell)
    view.facts.stale = True
    if not now and cells.labels[cell] > CROWDED:
        state.changed_cells[cell] = 1
        unweighed[cell] = unweighed.get(cell, 0) + 1
        if unweighed[cell] * _CHANGES_PER_WEIGHING < cells.labels[cell]:
            return
    unweighed.pop(cell, None)
    rows = [row for row in state.votes.chain(cells.newest[cell]) if not flags[row] & GONE][::-1]
    if not rows and not (cell in view.truths and state.policy.teaches_overall(view.name)):
        clear(state, cell)
        return
    standing = [row for row in rows if not flags[row] & SILENT]
    weigh(state, view, cell, standing, [row for row in rows if flags[row] & SILENT])


def standing_votes(state: State, cell: int, at_most: int = 2 * CROWDED) -> list[int]:
    """Return those of a cell's newest votes that count."""
    rows, flags = state.votes.chain(state.cells.newest[cell]), state.votes.flags
    return [row for row in islice(rows, at_most) if not flags[row] & SILENT]


def score_on_gold(state: State, view: View, cell: int, row: int) -> None:
    """Judge a vote by its cell's gold."""
    skill, flag = state.skills[state.votes.skill[row]], state.votes.flags[row] | ON_GOLD
    worker = state.workers[skill.worker]
    score = view.model.score_gold(view.truths[cell], row, skill, flag)
    _take(state, view, row, skill, flag, score)
    gold_record.add_result(state, worker, row)
    state.touch(worker)
    state.tally.gold_labels += 1
    right = score[0] > 0.5
    if not worker.banned:
        view.facts.gold_right += right
        view.facts.gold_wrong += not right
    if not right:
        state.doubted[cell] = None


def unscore(state: State, row: int) -> None:
    """Take back the verdict on a vote, so that it is judged again but never counted twice."""
    votes = state.votes
    skill, flag, weight = state.skills[votes.skill[row]], votes.flags[row], votes.weight[row]
    worker = state.workers[skill.worker]
    votes.flags[row] = flag & ~(SCORED | ON_GOLD)
    if weight:
        skill.right -= weight * votes.right[row]
        skill.wrong -= weight * (1 - votes.right[row])
        worker.scored -= 1
        worker.wealth *= exp(-votes.bet[row])
        votes.weight[row] = votes.bet[row] = 0.0
    if flag & ON_GOLD:
        state.tally.gold_labels -= 1
        gold_record.recount(state, worker)
    state.touch(worker)


def _take(state: State, view: View, row: int, skill: Skill, flag: int, score: Score) -> None:
    """Enter a verdict in the worker's posteriors, betting score and timeline."""
    right, vouched, weight, expected, typical, consensus = score
    votes, index = state.votes, skill.worker
    worker = state.workers[index]
    if weight < MIN_WEIGHT:
        weight = MIN_WEIGHT
    credit, added = weight * right, weight
    if before := votes.weight[row]:  # a refit has judged it already
        credit -= before * votes.right[row]
        added -= before
    else:
        worker.scored += 1
    skill.right += credit
    skill.wrong += added - credit
    votes.right[row], votes.weight[row] = right, weight
    votes.flags[row] = flag | SCORED | COUNTED | FOLLOWED

    habit = votes.habit[row]
    if habit == habit and not flag & EXCUSED:
        odds, attention = typical * exp(-habit), state.attention
        loss = attention * (odds if odds < MAX_ODDS else MAX_ODDS) + 1 - attention
        loss **= state.cells.share[votes.cell[row]]
        worker.wealth /= loss * exp(votes.bet[row]) if before else loss
        votes.bet[row] = -log(loss)

    if not flag & FOLLOWED:
        skill.counted += 1
        recent = skill.recent
        recent.append((votes.number[row] if view.numeric else votes.code[row], consensus))
        if len(recent) > RECENT:
            del recent[0]
        on_gold = flag & ON_GOLD > 0
        if shift := worker.timeline.scored(votes.token[row], vouched, weight, on_gold, expected):
            state.shifts[index] = shift
            state.touch(worker)
    worker.unsent = True
    state.changed_workers.add(index)
    if (
        skill.counted >= skill.review_at
        or skill.counted >= skill.lean_at
        or worker.scored >= worker.curve_at
        or (worker.wealth >= state.suspicion and not worker.banned)
    ):
        state.touch(worker)
