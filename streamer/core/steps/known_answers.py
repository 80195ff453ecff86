"""Gold and rulings: set, correct and withdraw them, and distrust gold that good workers fail."""

from collections.abc import Collection

from msgspec.structs import replace

from streamer.core.api.events import Gold, Ruling
from streamer.core.api.fields import BadEvent, as_spelled, shown
from streamer.core.api.outputs import AlertKind
from streamer.core.dispatch.stopping import OPEN, STATUS_MASK
from streamer.core.fit.rulings import is_refit_due
from streamer.core.fit.view import View
from streamer.core.kinds.base import RIGHT
from streamer.core.ledger.alerts import Subject
from streamer.core.ledger.entries import GoldItem, Pair, RawLabel, Ruled
from streamer.core.ledger.guidelines import number_of
from streamer.core.ledger.ledger import Ledger
from streamer.core.monitors.gold import suspicion_change
from streamer.core.parts import Parts
from streamer.core.steps import roster
from streamer.core.steps.in_force import index_truth, mark_outdated
from streamer.core.steps.refitting import refit, refit_on_bloc_evidence, refit_on_failed_gold
from streamer.core.steps.weighing import reweigh, take_back


def set_gold(parts: Parts, gold: Gold) -> None:
    """Apply a gold event. One that repeats what is known changes nothing."""
    ledger, beliefs = parts.ledger, parts.beliefs
    if gold.item in ledger.register.removed:
        return
    cell = ledger.cell_of(gold.item, gold.view)
    known = None if cell is None else ledger.register.gold.get(cell)
    _check_unchanged(gold, "gold answer", *((known.label, known.by) if known else ("", "")))
    raw_label, version = _raw_label_of(ledger, gold, cell), number_of(ledger.register)
    if gold.label is None or (answer := beliefs.read(gold.view, raw_label)) is None:
        if cell is not None and known:
            ledger.tally.events += 1
            withdraw_gold(parts, cell)
        return
    if cell is not None and known and known.guideline == version:
        value = beliefs.view_of(cell).value_of(answer)
        if beliefs.known_value(cell, known.label) == value:
            return
    ledger.tally.events += 1
    cell = roster.cell_for(parts, roster.admit(parts, gold.view, raw_label, answer), gold.item)
    if known:
        _end_doubt(parts, cell, "The gold answer was corrected.")
    new = replace(known or GoldItem(""), label=raw_label.text, by=gold.by, guideline=version)
    ledger.register.gold[cell] = new
    _renew_doubt(parts, cell)
    rejudge(parts, cell, "corrected")
    if not known:
        refit_on_failed_gold(parts, cell)
    refit_on_bloc_evidence(parts, cell)


def withdraw_gold(parts: Parts, cell: int) -> None:
    """Make a gold item an ordinary one."""
    del parts.ledger.register.gold[cell]
    parts.alerts.resolve(_subject(parts, cell), "The gold answer was withdrawn.")
    rejudge(parts, cell, "withdrawn")


def set_ruling(parts: Parts, ruling: Ruling) -> View | None:
    """Apply a ruling. On a gold item it confirms the gold, or puts it out of force.

    Return the view, if the ruling that this one ends had brought a class of its own.
    """
    ledger = parts.ledger
    if ruling.item in ledger.register.removed:
        return None
    cell, view = ledger.cell_of(ruling.item, ruling.view), parts.beliefs.view_named(ruling.view)
    known = None if cell is None else ledger.register.rulings.get(cell)
    in_force = (known.ruling.label or "", known.ruling.by) if known else ("", "")
    _check_unchanged(ruling, "ruling", *in_force)
    classes, version = view.book.classes() if view else [], number_of(ledger.register)
    raw_label = _raw_label_of(ledger, ruling, cell, classes)
    if ruling.label is None or (answer := parts.beliefs.read(ruling.view, raw_label)) is None:
        if cell is not None and known:
            ledger.tally.events += 1
            withdraw_ruling(parts, cell)
        return view if known and known.new_class else None
    ruling = replace(ruling, project=ledger.name, label=raw_label.text, expect=None)
    if known:  # how the item was picked does not change with its answer
        random, drawn = ruling.random or known.ruling.random, ruling.drawn or known.ruling.drawn
        ruling = replace(ruling, random=random, drawn=drawn)
    if known and (known.ruling, known.guideline) == (ruling, version):
        return None
    ledger.tally.events += 1
    view = roster.admit(parts, ruling.view, raw_label, answer)
    cell, results = roster.cell_for(parts, view, ruling.item), parts.consensus.results
    crowd, is_open = results.crowd[cell], results.stage[cell] & STATUS_MASK == OPEN
    first = known or Ruled(ruling, view.spell(crowd) if crowd == crowd else None, is_open)
    is_new = first.new_class or len(view.book.classes()) > len(classes)
    ledger.register.rulings[cell] = replace(
        first, ruling=ruling, new_class=is_new, guideline=version
    )
    if cell in ledger.register.gold:
        _end_doubt(parts, cell, "An expert has ruled on the item.", ruling.time)
    rejudge(parts, cell, "overruled")
    if not known:
        refit_on_reviews(parts)
    refit_on_bloc_evidence(parts, cell)
    return view if known and known.new_class else None


def withdraw_ruling(parts: Parts, cell: int) -> None:
    """Give a ruled item back to its gold, or to the crowd."""
    del parts.ledger.register.rulings[cell]
    if cell in parts.ledger.register.gold:
        _renew_doubt(parts, cell)
        parts.agenda.doubted[cell] = None
    rejudge(parts, cell, "no longer confirmed")


def refit_on_reviews(parts: Parts) -> None:
    """Refit after every so many rulings and rejections, since no label may come to bring one."""
    ledger, register = parts.ledger, parts.ledger.register
    if is_refit_due(len(register.rulings) + len(register.rejections)):
        cells = [*register.rulings, *(ledger.votes.cell[row] for row in register.rejections)]
        for index in sorted({ledger.cells.view[cell] for cell in cells}):
            refit(parts, parts.beliefs.views[index])


def name_winners(parts: Parts, cell: int, pair: Pair) -> None:
    """Read gold and a ruling that came before their item's pair was known."""
    register = parts.ledger.register
    if gold := register.gold.get(cell):
        gold.label = RawLabel(gold.label, pair).named().text
    if ruled := register.rulings.get(cell):
        label = RawLabel(ruled.ruling.label or "", pair).named().text
        ruled.ruling = replace(ruled.ruling, label=label)
    if gold or ruled:
        index_truth(parts, cell, pair)


def _raw_label_of(
    ledger: Ledger, known: Gold | Ruling, cell: int | None, classes: Collection[str] = ()
) -> RawLabel:
    text = as_spelled(known.label or "", classes)
    text = RawLabel(text, ledger.first_pair_of(known.item, cell)).named().text
    return RawLabel(text, ledger.pair_of(cell))


def _check_unchanged(event: Gold | Ruling, what: str, label: str, by: str) -> None:
    """Raise BadEvent if the sender did not see the answer that another person has given."""
    if event.expect is None or (by and by == event.by):
        return
    is_undo = event.label is None and bool(label and by)
    if is_undo or (event.expect != label and (event.label or "") != label):
        now = f"{by or 'someone else'} has made it {shown(label)}" if label else "it was withdrawn"
        raise BadEvent(f"the {what} of {shown(event.item)} has changed since you saw it: {now}")


def _end_doubt(parts: Parts, cell: int, why: str, time: float | None = None) -> None:
    gold, subject = parts.ledger.register.gold[cell], _subject(parts, cell)
    if gold.suspect:
        gold.doubted, gold.doubted_label = parts.alerts.open.get(subject), gold.label
    gold.suspect = False
    parts.alerts.resolve(subject, why, time)


def _renew_doubt(parts: Parts, cell: int) -> None:
    """Make gold suspect again if it is back to what was suspect, and no ruling confirms it."""
    register, gold = parts.ledger.register, parts.ledger.register.gold[cell]
    if gold.label == gold.doubted_label and cell not in register.rulings:
        if gold.doubted:
            parts.alerts.fire(_subject(parts, cell), gold.doubted.reason, gold.doubted.evidence)
        gold.suspect, gold.doubted, gold.doubted_label = True, None, None


def check_gold(parts: Parts, cell: int) -> None:
    """Raise or resolve `suspect_gold`."""
    register = parts.ledger.register
    if cell not in register.gold or cell in register.rulings or parts.alerts.muted:
        return
    if register.gold[cell].outdated:
        return
    crowd = parts.consensus.results.crowd[cell]
    if turn := suspicion_change(parts.ledger, parts.beliefs, parts.statuses, cell, crowd):
        gold = register.gold[cell]
        gold.suspect = not gold.suspect
        if gold.suspect:
            parts.alerts.fire(_subject(parts, cell), *turn)
        else:
            parts.alerts.resolve(_subject(parts, cell), turn.reason)
        rejudge(parts, cell, "suspect" if gold.suspect else "trusted again")


def rejudge(parts: Parts, cell: int, change: str) -> None:
    """If a cell's gold has changed, judge its votes again, and the bans of those who failed it."""
    ledger, judgements, view = parts.ledger, parts.beliefs.judgements, parts.beliefs.view_of(cell)
    before, is_gold = view.gold.get(cell), parts.beliefs.truths.has_gold[cell]
    mark_outdated(parts, cell)
    index_truth(parts, cell)
    if view.gold.get(cell) != before:
        parts.agenda.changed_gold = True
        for row in ledger.current(ledger.rows_in(cell)).tolist():
            if judgements.on_gold[row] and judgements.right[row] < RIGHT:
                what = "gold item" if is_gold else "the check of item"
                why = f"{what} {shown(ledger.items[cell])} is {change}"
                parts.agenda.appeals[ledger.votes.worker[row]] = why
            take_back(parts, row)
    reweigh(parts, {cell: True})


def _subject(parts: Parts, cell: int) -> Subject:
    item, view = parts.ledger.place_of(cell)
    return Subject(AlertKind.SUSPECT_GOLD, view=view, item=item)
