"""Gold that would give itself away, because it has nothing to show where other tasks have."""

from collections import deque
from collections.abc import Iterable, Mapping

from streamer.core.api.events import Item
from streamer.core.api.fields import shown
from streamer.core.api.outputs import AlertKind
from streamer.core.ledger.alerts import AlertBook, Subject
from streamer.core.ledger.ledger import Ledger

_COMPARED = 200  # of the latest items


def withheld_gold(gold: Mapping[str, Item | None], items: Iterable[Item]) -> list[str]:
    """Return the gold items without a text or link, if most of the latest other items have one.

    `gold` has each gold item's announcement, if it has had one.
    """
    bare = [name for name, about in gold.items() if not (about and _has_content(about))]
    latest = deque(items if bare else (), _COMPARED + len(gold))
    others = [_has_content(about) for about in latest if about.item not in gold][-_COMPARED:]
    return bare if others and 2 * sum(others) >= len(others) else []


def report_withheld_gold(alerts: AlertBook, ledger: Ledger) -> None:
    """Raise or resolve `gold_withheld`."""
    places = map(ledger.place_of, ledger.register.gold if ledger.catalogue else ())
    gold = [item for item, view in places if not ledger.policy.teaches_overall(view)]
    items = withheld_gold({i: ledger.catalogue.get(i) for i in gold}, ledger.catalogue.values())
    subject = Subject(AlertKind.GOLD_WITHHELD)
    if not items:
        alerts.resolve(subject, "No gold is withheld now.")
    elif subject not in alerts.open:
        reason = (
            f"Gold items such as {shown(items[0])} are not handed out: they have no text or link, "
            "where other items have, and a worker would spot them. Announce them like the others."
        )
        alerts.fire(subject, reason, {"items": len(items)})


def _has_content(about: Item) -> bool:
    return bool(about.text or about.url or about.file or about.left_text or about.texts)
