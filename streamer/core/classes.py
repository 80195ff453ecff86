"""Keep a view's model in step with its classes, as they are discovered or declared anew."""

import numpy as np

from streamer.arrays import Ints
from streamer.core import roster
from streamer.core.kinds.base import Crowd
from streamer.core.kinds.classes.confusion import MAX_CLASSES
from streamer.core.kinds.codebook import Answer
from streamer.core.refit import refit
from streamer.core.state import State
from streamer.core.table import COUNTED, whole
from streamer.core.view import FIRST_REFIT, View
from streamer.core.workers.habits import Habits


def admit(state: State, view_name: str, text: str, answer: Answer) -> View:
    """Return the view of an answer that has been read, making room for its class if it is new."""
    view = roster.view_for(state, view_name)
    if not view.book.add(text, answer):
        return view
    classes = len(view.book.names)
    if classes == MAX_CLASSES + 1:  # another kind of model takes over
        start_over(state, view)
    elif classes <= MAX_CLASSES:
        view.choose_model(state.policy, state.votes, state.skills)
        skills = roster.skills_in(state, view)
        roster.review(state, view, skills)
        for skill in skills:
            state.touch(state.workers[skill.worker])
    if classes <= MAX_CLASSES + 1 and view.facts.arrived >= FIRST_REFIT:
        refit(state, view)
    return view


def rows_in(state: State, view: View) -> Ints:
    """Return every row of a view, gone or not."""
    return np.flatnonzero(whole(state.cells.view)[whole(state.votes.cell)] == view.index)


def start_over(state: State, view: View) -> None:
    """Forget what the view's old model had learned, and build the one that suits it now."""
    view.facts.crowd, view.facts.stale = Crowd(), True
    view.choose_model(state.policy, state.votes, state.skills)
    for cell in view.truths:
        view.truths[cell] = view.model.value_of(view.book.read(state.register.gold[cell].label))
    skills = roster.skills_in(state, view)
    for skill in skills:
        skill.counts, skill.frozen, skill.reading, skill.recent = [], [], [], []
        skill.habits, skill.lean_at = Habits(), 0
        state.touch(state.workers[skill.worker])
    if skills:
        view.model.review(skills)
    rows = rows_in(state, view)
    whole(state.votes.flags)[rows] &= ~np.uint8(COUNTED)
    whole(state.votes.habit)[rows] = np.nan
    whole(state.votes.bet)[rows] = 0
