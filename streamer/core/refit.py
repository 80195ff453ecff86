"""Fit a view's model afresh, and bring its cells and its workers' evidence up to date."""

import numpy as np

from streamer.arrays import Ints
from streamer.core import roster
from streamer.core.api.policy import DEFAULT_METHOD
from streamer.core.board import CONFIDENCE_STEPS, post
from streamer.core.chosen_method import overrule
from streamer.core.crowd_checks import check_agreement
from streamer.core.dispatch.stopping import SETTLED, STATUS_MASK
from streamer.core.kinds.base import Fit
from streamer.core.scoring import MIN_WEIGHT
from streamer.core.state import State
from streamer.core.table import COUNTED, EXCUSED, floats, ints, whole
from streamer.core.view import FIRST_REFIT, View
from streamer.core.window import Gathered, gather
from streamer.core.workers import betting
from streamer.core.workers.skill import Skill
from streamer.core.workers.worker import Worker

_GROWTH = 0.2
_LONGEST_WAIT = 131_072  # labels
_AUDITED = 1_024  # of each worker's latest labels
_AUDITED_AT_ONCE = 32  # workers, so that the arrays stay in the processor's cache
_STEADY = 0.02  # of the tolerance: a number that a refit moves by less is not published again
_STEADY_CONFIDENCE = 0.005  # a settled item that moves by less is not stored again
_BEST_WORKERS = 5


def refit(state: State, view: View) -> None:
    """Refit one view. Its workers are looked at when the event ends."""
    facts = view.facts
    facts.stale = False
    wait = min(max(int(facts.arrived * _GROWTH), FIRST_REFIT), _LONGEST_WAIT)
    facts.refit_at = facts.arrived + wait
    gathered = gather(state, view)
    if gathered is None:
        return
    state.tally.refits += 1
    window = gathered.window
    fit = view.model.refit(window)
    standing = np.bincount(window.cell[window.standing], minlength=window.cells)
    check_agreement(state, view, window)
    facts.peers_wanted = int(np.clip(np.quantile(standing, 0.25, method="lower") - 1, 1, 4))
    _judge(state, gathered, fit, standing)
    roster.review(state, view, window.skills)
    if state.policy.method != DEFAULT_METHOD and not state.policy.teaches_overall(view.name):
        overrule(fit, window, view, state.policy)
    _publish(state, view, gathered, fit, standing)
    workers = [state.workers[index] for index in sorted({skill.worker for skill in window.skills})]
    audit(state, workers)
    facts.best_workers = _best_workers(state, view, window.skills)


def audit(state: State, workers: list[Worker]) -> None:
    """Work out these workers' betting scores again from their votes' present factors."""
    workers = [worker for worker in workers if worker.rows]
    for start in range(0, len(workers), _AUDITED_AT_ONCE):
        _audit(state, workers[start : start + _AUDITED_AT_ONCE])


def _audit(state: State, workers: list[Worker]) -> None:
    rows = np.frombuffer(b"".join([worker.rows[-_AUDITED:] for worker in workers]), np.intc)
    lengths = np.array([len(worker.rows) for worker in workers])
    factors = whole(state.votes.bet)[rows].astype(np.float64)
    found = betting.wealths(factors, np.minimum(lengths, _AUDITED), lengths)
    for worker, wealth in zip(workers, found.tolist(), strict=True):
        # Only the running score remembers evidence from before the audited labels.
        worker.wealth = wealth if len(worker.rows) <= _AUDITED else max(wealth, worker.wealth)
        worker.retrial_at = 0  # the evidence is new, even if the labels are not
        state.touch(worker)


def _judge(state: State, gathered: Gathered, fit: Fit, standing: Ints) -> None:
    """Replace the verdict on each of the window's own votes."""
    votes, window = state.votes, gathered.window
    own, skills = window.own, window.skills
    rows, cell, skill = gathered.rows[:own], window.cell[:own], window.skill[:own]
    judged = (standing[cell] > window.standing[:own]) | ~np.isnan(window.gold[cell])
    weight = np.maximum(fit.certainty, MIN_WEIGHT) * judged
    weighed = floats(votes.weight, rows)
    credit = weight * fit.right - weighed * floats(votes.right, rows)
    changes = (credit, weight - weighed - credit, judged - (weighed > 0) * 1.0)
    sums = [np.bincount(skill, change, len(skills)).tolist() for change in changes]
    for each, right, wrong, scored in zip(skills, *sums, strict=True):
        each.right += right
        each.wrong += wrong
        state.workers[each.worker].scored += round(scored)
    factors = betting.bets(fit.typical, floats(votes.habit, rows), state.attention)
    factors *= floats(state.cells.share, gathered.cells)[cell]
    whole(votes.bet)[rows] = factors * (judged & (whole(votes.flags)[rows] & EXCUSED == 0))
    whole(votes.right)[rows] = fit.right
    whole(votes.weight)[rows] = weight
    whole(votes.flags)[rows[judged]] |= COUNTED


def _publish(state: State, view: View, gathered: Gathered, fit: Fit, standing: Ints) -> None:
    cells, posted = gathered.cells, floats(state.cells.value, gathered.cells)
    if view.book.scale == "numeric" and state.policy.method == DEFAULT_METHOD:
        steady = np.abs(fit.value - posted) < _STEADY * view.model.tolerance
        fit.value[steady] = posted[steady]
    np.minimum(fit.confidence, view.facts.ceiling, out=fit.confidence)
    moved = np.abs(fit.confidence - ints(state.cells.confidence, cells) / CONFIDENCE_STEPS)
    same = (fit.value == posted) & (moved < _STEADY_CONFIDENCE)
    same &= fit.confidence >= state.policy.stopping.confidence
    same &= (ints(state.cells.stage, cells) & STATUS_MASK == SETTLED) & (not view.numeric)
    todo = ~same & np.isnan(gathered.window.gold)
    columns = (cells, fit.value, fit.confidence, fit.margin, standing)
    for found in zip(*(column[todo].tolist() for column in columns), strict=True):
        post(state, view, *found)


def _best_workers(state: State, view: View, skills: list[Skill]) -> list[int]:
    """Return the unbanned workers whose accuracy is most surely high."""

    def at_least(skill: Skill) -> float:
        evidence = skill.right + skill.wrong + 2
        accuracy = (skill.right + 1) / evidence
        return float(accuracy - 1.64 * (max(accuracy * (1 - accuracy), 0) / evidence) ** 0.5)

    present = [
        skill
        for skill in skills
        if state.workers[skill.worker].skills[view.index] == skill.index
        and not state.workers[skill.worker].banned
        and skill.right >= 1
    ]
    return [skill.worker for skill in sorted(present, key=at_least, reverse=True)[:_BEST_WORKERS]]
