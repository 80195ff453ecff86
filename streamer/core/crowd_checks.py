"""Conditions of the whole crowd under which one worker cannot be blamed."""

import numpy as np

from streamer.core.alerts import Subject
from streamer.core.api.fields import in_view
from streamer.core.api.outputs import AlertKind
from streamer.core.kinds.agreement import class_agreement, number_agreement
from streamer.core.kinds.base import Window
from streamer.core.state import State
from streamer.core.table import EXCUSED, whole
from streamer.core.view import View
from streamer.core.workers import gold_record

AT_CHANCE = 0.05  # Krippendorff's alpha is surely under this
_AGREED = 0.03  # or surely over this
_MIN_ITEMS = 20
_NOTICED_WITHIN = 600.0  # summed weight of verdicts, from a crowd's drop to its detection
_LONGEST_LOOK = 50_000  # votes


def check_agreement(state: State, view: View, window: Window) -> None:
    """Measure a view's agreement, and raise or resolve `no_agreement`."""
    facts, standing = view.facts, window.standing
    found = class_agreement(window.cell[standing], window.code[standing])
    if view.book.scale != "nominal":
        # Graders who share a class or two, but not the order, still know something.
        by_distance = number_agreement(window.cell[standing], window.number[standing])
        if not (found and by_distance and by_distance.high < AT_CHANCE < found.low):
            found = by_distance
    facts.agreement = found
    facts.agreed = found is not None and found.low > _AGREED and found.high >= AT_CHANCE
    subject = Subject(AlertKind.NO_AGREEMENT, view=view.name)
    if found and found.high < AT_CHANCE and found.items >= _MIN_ITEMS and not facts.at_chance:
        facts.at_chance = True
        where = in_view(view.name)
        reason = (
            f"Workers agree no more than chance{where}: Krippendorff's alpha is {found.alpha:z.3f} "
            f"over {found.items:,} items. Check the task and its instructions. "
            "Bans that rest on peers are held."
        )
        evidence = {"alpha": found.alpha, "alpha_low": found.low, "alpha_high": found.high}
        state.alerts.fire(subject, reason, evidence | {"items": found.items})
    elif found and facts.at_chance and facts.agreed and found.alpha > AT_CHANCE:
        facts.at_chance = False
        state.alerts.resolve(subject, f"Workers agree again: alpha is {found.alpha:.3f}.")
    facts.agreed &= not facts.at_chance
    facts.ceiling = _blind_guess(view, window) if facts.at_chance else 1.0


def _blind_guess(view: View, window: Window) -> float:
    """Return how often the best answer that ignores the item would match a label."""
    if view.numeric:
        return view.facts.crowd.chance
    return float(np.bincount(window.code).max() / len(window.code))


def note_crowd_shift(state: State) -> list[int]:
    """Report the start or end of a crowd-wide drop. Return the workers whose evidence it voids."""
    drift, subject = state.crowd.drift, Subject(AlertKind.DRIFT)
    state.tally.crowd_dropped = drift.dropped
    if not drift.dropped:
        state.alerts.resolve(subject, f"The crowd's accuracy is steady at {drift.after:.0%}.")
        return []
    reason = (
        f"Accuracy has dropped across the crowd, from {drift.before:.0%} to {drift.after:.0%} "
        f"among {drift.compared:,} workers. Check the task and its instructions. "
        "Labels given during the drop count against nobody."
    )
    evidence = {"before": drift.before, "after": drift.after, "workers": drift.compared}
    state.alerts.fire(subject, reason, evidence)
    votes = state.votes
    latest = whole(votes.weight)[-_LONGEST_LOOK:][::-1].cumsum(dtype=np.float64)
    since = len(votes.weight) - int(np.searchsorted(latest, _NOTICED_WITHIN))
    whole(votes.flags)[since:] |= EXCUSED
    whole(votes.bet)[since:] = 0
    excused = sorted(set(votes.worker[since:]))
    for index in excused:
        gold_record.recount(state, state.workers[index])
    return excused
