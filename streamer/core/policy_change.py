"""Put a new policy into force on a project that already has labels."""

import numpy as np

from streamer.core import roster
from streamer.core.api.fields import BadEvent, in_view
from streamer.core.api.policy import Policy
from streamer.core.classes import rows_in, start_over
from streamer.core.gold import index_gold
from streamer.core.kinds.codebook import Answer, Codebook
from streamer.core.refit import refit
from streamer.core.scoring import reweigh, unscore
from streamer.core.state import State
from streamer.core.table import GONE, whole
from streamer.core.view import View
from streamer.core.workers import bans, gold_record


def check_method(policy: Policy) -> None:
    """Raise BadEvent if the policy's method does not fit the scales that it declares."""
    for view in policy.views or [""]:
        roster.codebook_for(policy, view)


def set_policy(state: State, policy: Policy) -> None:
    """Replace the policy, or raise BadEvent if it cannot hold the labels already given."""
    old = state.policy
    if policy == old:
        return
    check_method(policy)
    books = {view: _codebook(state, view, policy) for view in state.views}
    state.tally.events += 1
    state.follow(policy)
    for view, book in books.items():
        if book:
            _recode(state, view, book)
        view.choose_model(policy, state.votes, state.skills)
    for cell in state.register.gold:
        index_gold(state, cell)
    for view, book in books.items():
        _catch_up(state, view, old, recoded=book is not None)
    for worker in state.worker_named.values():
        gold_record.recount(state, worker)
        state.touch(worker)
        if any(books[state.views[at]] for at in worker.skills):
            bans.reconsider(state, worker, "the scale or the classes have changed")
    if policy.bans != old.bans:
        bans.release(state)


def _codebook(state: State, view: View, policy: Policy) -> Codebook | None:
    """Return the view's codebook under a policy, with the labels so far; None if it is the same."""
    book, old, name = roster.codebook_for(policy, view.name), state.policy, view.name
    if (policy.scale_of(name), policy.classes_of(name)) == (
        old.scale_of(name),
        old.classes_of(name),
    ):
        return None
    votes = state.votes
    rows = [row for row in rows_in(state, view).tolist() if not votes.flags[row] & GONE]
    gold = [item.label for cell, item in state.register.gold.items() if state.view_of(cell) is view]
    try:
        for text in dict.fromkeys([*(view.label_of(votes, row) for row in rows), *gold]):
            book.add(text, book.read(text))
    except BadEvent as error:
        where = in_view(name)
        raise BadEvent(f"policy: it cannot hold a label already given{where}: {error}") from None
    return book


def _recode(state: State, view: View, book: Codebook) -> None:
    votes, rows = state.votes, rows_in(state, view)
    for row in rows.tolist():
        gone = votes.flags[row] & GONE
        answer = Answer(0, 0.0) if gone else book.read(view.label_of(votes, row))
        votes.code[row], votes.number[row] = answer
    view.facts.book = book
    start_over(state, view)
    whole(state.cells.value)[list(view.cells.values())] = np.nan  # so that each is published again


def _catch_up(state: State, view: View, old: Policy, recoded: bool) -> None:
    """Refit a view, and weigh again every cell whose verdict the new policy may change."""
    policy, votes = state.policy, state.votes
    rescored = recoded or policy.tolerance_of(view.name) != old.tolerance_of(view.name)
    if recoded:  # the cells' old values mean nothing now
        for cell in view.cells.values():
            reweigh(state, cell, now=True)
    if rescored:
        for cell in view.truths:
            for row in votes.chain(state.cells.newest[cell]):
                unscore(state, row)
    if rescored or (policy.stopping, policy.method) != (old.stopping, old.method):
        if recoded:
            refit(state, view)
        for cell in view.cells.values():
            reweigh(state, cell, now=True)
    refit(state, view)
