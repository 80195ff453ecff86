"""Events from a source that reuses names, or whose labels claim to be gold.

Each becomes the plain event that it amounts to, or nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from streamer.core.api.events import Gold, Item, Label, Retract
from streamer.core.api.fields import BadEvent
from streamer.core.ledger.entries import RawLabel
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.origins import GoldClaim, GoldClaims, IdGeneration, whole_of
from streamer.core.parts import Parts
from streamer.core.steps import announcing, intake, known_answers, removal


def take_label(parts: Parts, label: Label) -> None:
    """Apply a label, unless its id or its item was deleted after it was made."""
    if label.id_created is None and label.item_created is None:
        return intake.take_label(parts, label)
    label = _as_first_named(parts.ledger, label)
    with _admitting(parts.ledger, label, label.id, label.id_created) as is_alive:
        if is_alive:
            intake.take_label(parts, label)


def set_gold(parts: Parts, gold: Gold) -> None:
    """Apply gold, or a label's claim to be gold. Claims never change gold that a person gave."""
    ledger = parts.ledger
    with _admitting(ledger, gold, gold.claim, gold.id_created) as is_alive:
        if is_alive and gold.claim is not None:
            _claim(parts, gold, gold.claim)
        elif is_alive:
            known_answers.set_gold(parts, gold)
            claims = ledger.register.origins.claims.get(gold.item, {}).get(gold.view)
            if claims and claims.gold is not None:
                claims.gold = None
                ledger.tally.events += 1


def announce(parts: Parts, item: Item) -> None:
    """Register an item. One that its source describes adds to what is known of it."""
    if item.item_created is None:
        return announcing.announce(parts, item)
    with _admitting(parts.ledger, item, None, None) as is_alive:
        if is_alive:
            announcing.announce(parts, item.added_to(parts.ledger.catalogue.get(item.item)))


def retract(parts: Parts, order: Retract) -> None:
    """Apply a retraction, with the claims and the parts that hang on what it takes away."""
    register, origins = parts.ledger.register, parts.ledger.register.origins
    if order.id is not None:
        if _end(parts.ledger, origins.ids, register.retracted, order.id, order.deleted_at):
            removal.retract(parts, order)
            for item, view in origins.claimed.pop(order.id, ()):
                claims = origins.claims.get(item, {}).get(view)
                if claims and claims.by_id.pop(order.id, None):
                    _follow(parts, item, view, claims)
    elif order.item is None or order.worker is not None or order.view is not None:
        removal.retract(parts, order)
    elif _end(parts.ledger, origins.items, register.removed, order.item, order.deleted_at):
        for item in (order.item, *origins.parts.pop(order.item, ())):
            was_removed = item in register.removed
            removal.retract(parts, replace(order, item=item))
            origins.claims.pop(item, None)
            if item != order.item and not was_removed:
                del register.removed[item]  # a part stands or falls with its whole


def _end(
    ledger: Ledger,
    generations: dict[str, IdGeneration],
    gone: dict[str, None],
    name: str,
    at: float | None,
) -> bool:
    """Record a deletion, and say whether it is news. With no time, the name is gone for good."""
    if name in gone and name not in generations:
        return False
    if at is None:
        generations.pop(name, None)
    elif name in generations and at <= generations[name].deleted_at:
        return False
    else:
        generations.setdefault(name, IdGeneration()).end(at)
    ledger.tally.events += name in gone  # or else the removal counts it
    return True


@contextmanager
def _admitting(
    ledger: Ledger, event: Label | Gold | Item, own_id: str | None, id_made: float | None
) -> Iterator[bool]:
    """Say whether an event is about living things, and free their names while it is applied."""
    register, origins, item_made = ledger.register, ledger.register.origins, event.item_created
    if id_made is None and item_made is None:
        yield event.item not in register.removed and own_id not in register.retracted
        return
    whole = whole_of(event.item)
    names = [(origins.items, register.removed, whole, item_made)]
    names += [(origins.ids, register.retracted, own_id, id_made)] if own_id is not None else []
    for generations, gone, name, made in names:
        generation = generations.get(name)
        if generation and made is not None:
            is_dead = made <= generation.dead_until
        elif (
            generation and id_made is not None
        ):  # made after the deletion, it cannot be on the old item
            is_dead = id_made <= generation.deleted_at and name in gone
        else:
            is_dead = name in gone
        if is_dead:
            yield False
            return
    freed = [(gone, name) for _, gone, name, _ in names if name in gone]
    for gone, name in freed:
        del gone[name]
    before = ledger.tally.events
    try:
        yield True
    except BadEvent:
        for gone, name in freed:
            gone[name] = None
        raise
    is_news = bool(freed)
    for generations, _, name, made in names:
        if made is not None and not generations.setdefault(name, IdGeneration()).has(made):
            generations[name].made.append(made)
            is_news = True
    if whole != event.item and event.item not in origins.parts.setdefault(whole, {}):
        origins.parts[whole][event.item], is_news = None, True
    if own_id is not None and any(gone is register.retracted for gone, _ in freed):
        _forget_versions(ledger, own_id, origins.ids[own_id].deleted_at)
    ledger.tally.events += is_news and ledger.tally.events == before


def _forget_versions(ledger: Ledger, own_id: str, until: float) -> None:
    """Keep the overtaken votes of an id's last bearer from coming back under the new one."""
    made = min(ledger.register.origins.ids[own_id].made, default=until)
    for versions in ledger.register.overtaken.values():
        versions[:] = [v for v in versions if v.id != own_id or (v.time or 0.0) >= made - 1]


def _as_first_named(ledger: Ledger, label: Label) -> Label:
    """Return a label under the names that it first came with: an export may have others."""
    generation = ledger.register.origins.ids.get(label.id or "")
    if not (
        generation
        and label.id_created is not None
        and len(generation.made) == 1
        and generation.has(label.id_created)
    ):
        return label
    for row in ledger.rows_by_id.get(label.id or "", ()):
        if ledger.ids[row] == label.id:
            whole, own = whole_of(ledger.items[ledger.votes.cell[row]]), whole_of(label.item)
            worker = ledger.workers[ledger.votes.worker[row]].name
            made = label.item_created if whole == own else None
            return replace(
                label, item=whole + label.item[len(own) :], worker=worker, item_created=made
            )
    return label


def _claim(parts: Parts, gold: Gold, own_id: str) -> None:
    ledger, origins = parts.ledger, parts.ledger.register.origins
    if gold.label is not None:
        pair = ledger.pair_of(ledger.cell_of(gold.item, gold.view))
        parts.beliefs.read(gold.view, RawLabel(gold.label, pair))
    claims = origins.claims.setdefault(gold.item, {}).setdefault(gold.view, GoldClaims())
    new, old = GoldClaim(gold.label, gold.claimed_at or 0.0), claims.by_id.get(own_id)
    if old and (old == new or old.time > new.time):
        return
    if old is None:
        origins.claimed.setdefault(own_id, []).append((gold.item, gold.view))
    claims.by_id[own_id] = new
    before = ledger.tally.events
    _follow(parts, gold.item, gold.view, claims)
    ledger.tally.events = before + 1


def _follow(parts: Parts, item: str, view: str, claims: GoldClaims) -> None:
    """Make an item gold while its claims agree."""
    cell = parts.ledger.cell_of(item, view)
    present = None if cell is None else parts.ledger.register.gold.get(cell)
    if (present and claims.gold is None) or (agreed := claims.agreed()) == claims.gold:
        return
    try:
        known_answers.set_gold(parts, Gold(item, agreed, view))
    except BadEvent:  # the policy has since dropped its class
        known_answers.set_gold(parts, Gold(item, agreed := None, view))
    claims.gold = agreed
