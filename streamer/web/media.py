"""An item's link, and whether the page may load what it leads to."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from streamer.core.api.outputs import ItemDetail

_PICTURES = (".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".png", ".svg", ".webp")
_SOUNDS = (".aac", ".flac", ".m4a", ".mp3", ".oga", ".ogg", ".opus", ".wav", ".weba")


class Link(NamedTuple):
    """An item's web address."""

    url: str
    may_load: bool  # the operator allows its host
    is_sound: bool


def link_of(detail: ItemDetail, hosts: Sequence[str] = (), is_sound: bool = False) -> Link | None:
    """Return the item's url, or its name if that is one. Only http and https count.

    `is_sound` is what to assume where the ending does not say.
    """
    url = detail.about.url if detail.about and detail.about.url else detail.item
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not parts.netloc or not url.isprintable():
        return None
    allowed = parts.netloc.lower() in map(str.lower, hosts)
    path = parts.path.lower()
    return Link(url, allowed, path.endswith(_SOUNDS) or (is_sound and not path.endswith(_PICTURES)))
