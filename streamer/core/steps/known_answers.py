"""Gold and rulings: set, correct and withdraw them, and distrust gold that good workers fail."""

from msgspec.structs import replace

from streamer.core.api.events import Gold, Ruling
from streamer.core.api.fields import as_spelled, shown
from streamer.core.api.outputs import AlertKind
from streamer.core.fit.rulings import is_refit_due
from streamer.core.kinds.base import RIGHT
from streamer.core.ledger.alerts import Subject
from streamer.core.ledger.entries import GoldItem, Pair, RawLabel, Ruled
from streamer.core.monitors.suspect_gold import turn_of
from streamer.core.parts import Parts
from streamer.core.steps import roster
from streamer.core.steps.refitting import refit, refit_on_bloc_evidence, refit_on_failed_gold
from streamer.core.steps.weighing import reweigh, take_back


def set_gold(parts: Parts, gold: Gold) -> None:
    """Apply a gold event. One that repeats what is known changes nothing."""
    ledger, beliefs = parts.ledger, parts.beliefs
    if gold.item in ledger.register.removed:
        return
    cell = ledger.cell_of(gold.item, gold.view)
    known = None if cell is None else ledger.register.gold.get(cell)
    raw_label = RawLabel(gold.label or "", ledger.pair_of(cell))
    if gold.label is None or (answer := beliefs.read(gold.view, raw_label)) is None:
        if cell is not None and known:
            ledger.tally.events += 1
            withdraw_gold(parts, cell)
        return
    if (
        cell is not None
        and known
        and beliefs.known_value(cell, known.label) == beliefs.view_of(cell).model.value_of(answer)
    ):
        return
    ledger.tally.events += 1
    cell = roster.cell_for(parts, roster.admit(parts, gold.view, raw_label, answer), gold.item)
    ledger.register.gold[cell] = GoldItem(gold.label)
    parts.alerts.resolve(_subject(parts, cell), "The gold answer was corrected.")
    rejudge(parts, cell, "corrected")
    if not known:
        refit_on_failed_gold(parts, cell)
    refit_on_bloc_evidence(parts, cell)


def withdraw_gold(parts: Parts, cell: int) -> None:
    """Make a gold item an ordinary one."""
    del parts.ledger.register.gold[cell]
    parts.alerts.resolve(_subject(parts, cell), "The gold answer was withdrawn.")
    rejudge(parts, cell, "withdrawn")


def set_ruling(parts: Parts, ruling: Ruling) -> None:
    """Apply a ruling. On a gold item it confirms the gold, or puts it out of force."""
    ledger = parts.ledger
    if ruling.item in ledger.register.removed:
        return
    cell = ledger.cell_of(ruling.item, ruling.view)
    known = None if cell is None else ledger.register.rulings.get(cell)
    if ruling.label and (view := parts.beliefs.view_named(ruling.view)):
        ruling = replace(ruling, label=as_spelled(ruling.label, view.book.classes()))
    raw_label = RawLabel(ruling.label or "", ledger.pair_of(cell))
    if ruling.label is None or (answer := parts.beliefs.read(ruling.view, raw_label)) is None:
        if cell is not None and known:
            ledger.tally.events += 1
            withdraw_ruling(parts, cell)
        return
    ruling = replace(ruling, project=ledger.name)
    if known and known.ruling == ruling:
        return
    ledger.tally.events += 1
    view = roster.admit(parts, ruling.view, raw_label, answer)
    cell = roster.cell_for(parts, view, ruling.item)
    crowd = parts.consensus.results.crowd[cell]
    before = known.before if known else view.model.spell(crowd) if crowd == crowd else None
    ledger.register.rulings[cell] = Ruled(ruling, before)
    if gold := ledger.register.gold.get(cell):
        gold.suspect = False
        parts.alerts.resolve(_subject(parts, cell), "An expert has ruled on the item.", ruling.time)
    rejudge(parts, cell, "overruled")
    if not known and is_refit_due(len(ledger.register.rulings)):  # no label may ever bring one
        for index in sorted({ledger.cells.view[each] for each in ledger.register.rulings}):
            refit(parts, parts.beliefs.views[index])
    refit_on_bloc_evidence(parts, cell)


def withdraw_ruling(parts: Parts, cell: int) -> None:
    """Give a ruled item back to its gold, or to the crowd."""
    del parts.ledger.register.rulings[cell]
    rejudge(parts, cell, "no longer confirmed")


def check_gold(parts: Parts, cell: int) -> None:
    """Raise or resolve `suspect_gold`."""
    register = parts.ledger.register
    if cell not in register.gold or cell in register.rulings or parts.alerts.muted:
        return
    crowd = parts.consensus.results.crowd[cell]
    if turn := turn_of(parts.ledger, parts.beliefs, parts.statuses, cell, crowd):
        gold = register.gold[cell]
        gold.suspect = not gold.suspect
        if gold.suspect:
            parts.alerts.fire(_subject(parts, cell), *turn)
        else:
            parts.alerts.resolve(_subject(parts, cell), turn.reason)
        rejudge(parts, cell, "suspect" if gold.suspect else "trusted again")


def index_truth(parts: Parts, cell: int, pair: Pair | None = None) -> None:
    """Follow a cell's entries in the register. An item with a ruling of its own is still gold."""
    view = parts.beliefs.view_of(cell)
    parts.beliefs.set_truth(cell, pair)
    parts.scheduler.stock(
        cell, cell in view.gold and not parts.ledger.policy.teaches_overall(view.name)
    )


def rejudge(parts: Parts, cell: int, change: str) -> None:
    """If a cell's gold has changed, judge its votes again, and the bans of those who failed it."""
    ledger, judgements, view = parts.ledger, parts.beliefs.judgements, parts.beliefs.view_of(cell)
    before = view.gold.get(cell)
    index_truth(parts, cell)
    if view.gold.get(cell) != before:
        parts.agenda.changed_gold = True
        for row in ledger.rows_in(cell).tolist():
            if judgements.on_gold[row] and judgements.right[row] < RIGHT:
                parts.agenda.appeals[ledger.votes.worker[row]] = (
                    f"gold item {shown(ledger.items[cell])} is {change}"
                )
            take_back(parts, row)
    reweigh(parts, {cell: True})


def _subject(parts: Parts, cell: int) -> Subject:
    item, view = parts.ledger.place_of(cell)
    return Subject(AlertKind.SUSPECT_GOLD, view=view, item=item)
