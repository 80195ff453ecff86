"""The alerts about a worker that never ban: bias, drift and speeding."""

from collections import Counter
from copy import deepcopy

from streamer.core import roster
from streamer.core.alerts import Subject
from streamer.core.api.outputs import AlertKind
from streamer.core.scoring import reweigh, unscore
from streamer.core.state import State
from streamer.core.table import COUNTED, FOLLOWED, GONE, SCORED
from streamer.core.timeline import Shift
from streamer.core.workers.record import sentence_of
from streamer.core.workers.skill import Skill
from streamer.core.workers.worker import Worker

_LEAN_WAIT = range(6, 200)  # judged labels between looks for a bias: half as many again
_SHARE_OF_ERA = 0.5  # of the busiest view's labels
_MAX_ERAS = 16  # in one view


def check_bias(state: State, worker: Worker, skill: Skill) -> None:
    """Raise, keep or resolve the alert on a worker's bias in one view."""
    view = state.views[skill.view]
    skill.lean_at = skill.counted + min(max(skill.counted // 2, _LEAN_WAIT.start), _LEAN_WAIT.stop)
    judged = not (worker.banned or view.facts.at_chance)
    lean = view.model.lean(skill) if judged else None
    subject = Subject(AlertKind.BIAS, worker.name, view.name)
    opened = state.alerts.open.get(subject)
    skill.bias = lean.sentence if lean else None
    if lean is None:
        why = "The worker is banned." if worker.banned else "The labels no longer show this bias."
        state.alerts.resolve(subject, why)
    elif not opened or any(
        opened.evidence.get(key) != lean.evidence.get(key)
        for key in ("pattern", "direction", "class")
    ):
        reason = (
            f"{sentence_of(lean.sentence, view.name)}, over {skill.labels:,} labels. "
            "The consensus corrects for it."
        )
        state.alerts.fire(subject, reason, {"labels": skill.labels} | lean.evidence)


def check_speed(state: State, worker: Worker) -> None:
    """Raise or resolve `speeding`."""
    speeding, subject = worker.timeline.speeding, Subject(AlertKind.SPEEDING, worker.name)
    if not speeding.active:
        state.alerts.resolve(subject, f"Now takes {speeding.ratio:.0%} of the peers' time.")
    elif subject not in state.alerts.open and not worker.banned:
        reason = (
            f"Takes {speeding.ratio:.0%} of the time that peers take on the same items, over "
            f"{speeding.compared:,} timed labels. Speed alone never bans."
        )
        evidence = {"time_ratio": round(speeding.ratio, 3), "compared": speeding.compared}
        state.alerts.fire(subject, reason, evidence)


def follow_shift(state: State, worker: Worker, shift: Shift) -> None:
    """Report a change in a worker, and weigh the labels since then apart from those before."""
    subject = Subject(AlertKind.DRIFT, worker.name)
    reason = (
        f"Agreement with gold and peers has {'fallen' if shift.drop else 'risen'} from "
        f"{shift.before:.0%} to {shift.after:.0%} over the last {shift.ago:,} judged labels."
    )
    evidence = {
        "direction": "drop" if shift.drop else "rise",
        "judged": shift.ago,
        "before": round(shift.before, 4),
        "after": round(shift.after, 4),
    }
    if not worker.banned and (shift.drop or subject not in state.alerts.open):
        state.alerts.fire(subject, reason, evidence)
    if not shift.drop:  # good news needs no one to close it
        state.alerts.resolve(subject, reason)
    if not worker.banned and len(worker.eras) < _MAX_ERAS * len(worker.skills):
        _start_era(state, worker, shift.ago)


def _start_era(state: State, worker: Worker, judged: int) -> None:
    votes, moved = state.votes, []
    for row in reversed(worker.rows):
        if judged <= 0:
            break
        judged -= votes.flags[row] & FOLLOWED > 0
        moved.append(row)
    # A view with only a few of these labels keeps what it knew of the worker.
    by_view = Counter(state.skills[votes.skill[row]].view for row in moved)
    least = max(by_view.values(), default=0) * _SHARE_OF_ERA
    moved = [row for row in moved if by_view[state.skills[votes.skill[row]].view] >= least]
    began = len(state.skills)
    for row in moved:
        old = state.skills[votes.skill[row]]
        if votes.flags[row] & GONE:
            continue
        if worker.skills[old.view] < began:
            _succeed(state, worker, state.skills[worker.skills[old.view]])
        new = state.skills[worker.skills[old.view]]
        new.counted += votes.flags[row] & SCORED > 0
        unscore(state, row)
        votes.flags[row] &= ~COUNTED
        votes.skill[row] = new.index
        old.labels -= 1
        new.labels += 1
    cells = [votes.cell[row] for row in reversed(moved) if not votes.flags[row] & GONE]
    for cell in cells:
        reweigh(state, cell, now=True)
    for skill in state.skills[began:]:
        roster.review(state, state.views[skill.view], [skill])
    for cell in cells:
        reweigh(state, cell)


def _succeed(state: State, worker: Worker, old: Skill) -> None:
    new = roster.add_skill(state, worker, state.views[old.view])
    new.habits, new.recent, new.bias = deepcopy(old.habits), old.recent, old.bias
    new.reading, new.lean_at = list(old.reading), 0
    old.recent, old.bias = [], None
