"""Announce an item, or a change of the guidelines."""

import numpy as np
from msgspec.structs import replace

from streamer.core.api.events import Guideline, Item
from streamer.core.ledger import guidelines
from streamer.core.ledger.table import whole
from streamer.core.parts import Parts
from streamer.core.steps.in_force import index_truth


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


def change_guideline(parts: Parts, change: Guideline) -> None:
    """Put a new version in force, or correct what is said of one that is known."""
    ledger, register = parts.ledger, parts.ledger.register
    change = replace(change, project=ledger.name)
    if change in register.guidelines:
        return
    guidelines.check_room(register, change.version)
    ledger.tally.events += 1
    versions = [each.version for each in register.guidelines]
    place = versions.index(change.version) if change.version in versions else len(versions)
    register.guidelines[place : place + 1] = [change]
    number, count = guidelines.number_of(register, change.version), ledger.tally.votes
    following = whole(ledger.votes.guideline)[:count] == number  # labels may come before the event
    if place < len(versions):
        following = whole(ledger.votes.guideline)[:count] > 0
    for cell in np.unique(whole(ledger.votes.cell)[:count][following]).tolist():
        parts.agenda.weigh(cell, now=True)
    for cell in register.gold:
        index_truth(parts, cell)
    parts.agenda.changed_gold = True
