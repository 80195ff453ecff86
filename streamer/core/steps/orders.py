"""The events that only record something: an item's announcement, and a person's decision."""

from msgspec.structs import replace

from streamer.core.api.events import Item, Override
from streamer.core.api.fields import BadEvent, shown
from streamer.core.parts import Parts
from streamer.core.steps.roster import worker_for


def announce(parts: Parts, item: Item) -> None:
    """Register an item, unless it has been removed or is known as it is."""
    ledger = parts.ledger
    item = item if item.project == ledger.name else replace(item, project=ledger.name)
    if item.item not in ledger.register.removed and ledger.catalogue.get(item.item) != item:
        ledger.tally.events += 1
        parts.unlabelled.note(item.item, listed=True)
        ledger.catalogue[item.item] = item
        if item.system:
            ledger.systems[item.item] = item.system


def decide(parts: Parts, order: Override) -> None:
    """Carry out a person's decision, unless another has been made since they looked."""
    name = parts.ledger.final_name(order.worker)
    known = parts.ledger.worker_named.get(name)
    if order.expect not in (None, known.decisions if known else 0):
        raise BadEvent(f"worker {shown(name)} has changed since you opened it")
    parts.ledger.tally.events += 1
    parts.bans.override(worker_for(parts, name), order)
