"""Gold items: set, correct and withdraw them, and stop trusting those that good workers fail."""

from bisect import bisect_left
from math import log

from streamer.core import roster
from streamer.core.alerts import Subject
from streamer.core.api.events import Gold
from streamer.core.api.fields import shown
from streamer.core.api.outputs import AlertKind, WorkerStatus
from streamer.core.classes import admit
from streamer.core.scoring import reweigh, standing_votes, unscore
from streamer.core.state import GoldItem, State
from streamer.core.table import GONE, ON_GOLD
from streamer.core.workers import bans

_SUSPECT_AT = log(100)  # log-odds that the answer is wrong, against that the item is just hard
_HARD_ITEM = 0.25  # the share of good workers who may fail sound gold, at least
_WRONG_ITEM = 0.85  # and who fail wrong gold
_IN_GOOD_STANDING = (WorkerStatus.NEW, WorkerStatus.OK)


def set_gold(state: State, gold: Gold) -> None:
    """Apply a gold event. One that repeats what is known changes nothing."""
    if gold.item in state.register.removed:
        return
    cell = state.cell_of(gold.item, gold.view)
    known = None if cell is None else state.register.gold.get(cell)
    if gold.label is None:
        if cell is not None and known:
            state.tally.events += 1
            withdraw_gold(state, cell)
        return
    answer = roster.read_answer(state, gold.view, gold.label)
    if known and roster.read_answer(state, gold.view, known.label) == answer:
        return
    state.tally.events += 1
    view = admit(state, gold.view, gold.label, answer)
    cell = roster.add_cell(state, view, gold.item) if cell is None else cell
    state.register.gold[cell] = GoldItem(view.book.spell(answer))
    state.alerts.resolve(_subject(state, cell), "The gold answer was corrected.")
    _rejudge(state, cell, "corrected")


def withdraw_gold(state: State, cell: int) -> None:
    """Make a gold item an ordinary one."""
    del state.register.gold[cell]
    state.alerts.resolve(_subject(state, cell), "The gold answer was withdrawn.")
    _rejudge(state, cell, "withdrawn")


def check_gold(state: State, cell: int) -> None:
    """Raise or resolve `suspect_gold`, by the votes of workers in good standing."""
    item, view, votes = state.register.gold.get(cell), state.view_of(cell), state.votes
    if item is None:
        return
    model, facts = view.model, view.facts
    truth = model.value_of(view.book.read(item.label))
    rows = standing_votes(state, cell)
    said = votes.number if view.numeric else votes.code
    trusted = [row for row in rows if state.workers[votes.worker[row]].status in _IN_GOOD_STANDING]
    failed = sum(not model.matches(said[row], truth) for row in trusted)
    hard = max((facts.gold_wrong + 1) / (facts.gold_wrong + facts.gold_right + 2), _HARD_ITEM)
    wrong = max(_WRONG_ITEM, (1 + hard) / 2)
    odds = failed * log(wrong / hard) + (len(trusted) - failed) * log((1 - wrong) / (1 - hard))
    if item.suspect:
        if odds < 0:
            item.suspect = False
            state.alerts.resolve(_subject(state, cell), "Later labels bear the gold answer out.")
            _rejudge(state, cell, "trusted again")
        return
    if odds < _SUSPECT_AT:
        return
    # A crowd that leans one way fails sound gold too, but then the model has corrected for it.
    value = model.decide(model.believe(rows), ())[0]
    if model.matches(value, truth):
        return
    item.suspect = True
    reason = (
        f"Gold item {shown(state.cells.items[cell])} is marked {shown(item.label)}, but {failed} "
        f"of {len(trusted)} workers in good standing disagree, and the crowd says "
        f"{shown(view.spell(value))}. It counts against nobody until it is corrected."
    )
    evidence = {"gold": item.label, "crowd": view.spell(value), "failed": failed}
    state.alerts.fire(_subject(state, cell), reason, evidence | {"workers": len(trusted)})
    _rejudge(state, cell, "suspect")


def index_gold(state: State, cell: int) -> None:
    """Bring the indexes into line with a cell's entry in the register."""
    view, item, servable = state.view_of(cell), state.register.gold.get(cell), state.servable
    view.truths.pop(cell, None)
    place = bisect_left(servable, cell)
    if servable[place : place + 1] == [cell]:
        del servable[place]
    if item and not item.suspect:
        view.truths[cell] = view.model.value_of(view.book.read(item.label))
        if not state.policy.teaches_overall(view.name):
            servable.insert(place, cell)
    state.changed_gold = True


def _rejudge(state: State, cell: int, change: str) -> None:
    """Judge a cell's votes again, and the bans of those whom its gold had failed."""
    votes = state.votes
    index_gold(state, cell)
    rows = [row for row in votes.chain(state.cells.newest[cell]) if not votes.flags[row] & GONE]
    failed = [row for row in rows if votes.flags[row] & ON_GOLD and votes.right[row] <= 0.5]
    for row in rows:
        unscore(state, row)
    reweigh(state, cell, now=True)
    why = f"gold item {shown(state.cells.items[cell])} is {change}"
    for row in failed:
        bans.reconsider(state, state.workers[votes.worker[row]], why)


def _subject(state: State, cell: int) -> Subject:
    view, item = state.view_of(cell).name, state.cells.items[cell]
    return Subject(AlertKind.SUSPECT_GOLD, view=view, item=item)
