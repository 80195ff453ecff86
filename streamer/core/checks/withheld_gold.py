"""Gold that would give itself away, because it has nothing to show where other tasks have."""

from collections import deque
from collections.abc import Iterable, Mapping

from streamer.core.api.events import Item

_COMPARED = 200  # of the latest items


def withheld_gold(gold: Mapping[str, Item | None], items: Iterable[Item]) -> list[str]:
    """Return the gold items without a text or link, if most of the latest other items have one.

    `gold` has each gold item's announcement, if it has had one.
    """
    bare = [name for name, about in gold.items() if not (about and _has_content(about))]
    latest = deque(items if bare else (), _COMPARED + len(gold))
    others = [_has_content(about) for about in latest if about.item not in gold][-_COMPARED:]
    return bare if others and 2 * sum(others) >= len(others) else []


def _has_content(about: Item) -> bool:
    return bool(about.text or about.url)
