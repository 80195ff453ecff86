"""A project as named pages of MessagePack, from which it continues exactly.

`ledger/` pages hold the facts. Their layout is the FORMAT, and every released one stays readable.
`derived/` pages hold what the engine believes. They are read only by the MODEL that wrote them; any
other rebuilds them from the facts. Long lists are cut into pages, so that a store can skip those
that have not changed.
"""

from collections.abc import Mapping
from itertools import chain

from msgspec import Struct, msgpack

from streamer.core.parts import Parts
from streamer.core.snapshot import derived, facts, format_1, format_2
from streamer.core.snapshot.pages import Pages
from streamer.core.snapshot.rebuild import rebuild as rebuilt
from streamer.core.snapshot.versions import FORMAT, MODEL, NewerFormat

__all__ = ["FORMAT", "MODEL", "NewerFormat", "dump", "load"]


class _Head(Struct):
    format: int
    model: int = 0
    pages: int = 0


def dump(parts: Parts) -> Pages:
    """Yield the pages of a project that is between events."""
    count = 1
    for page in chain(facts.dump(parts.ledger, parts.alerts.open.values()), derived.dump(parts)):
        count += 1
        yield page
    yield "head", msgpack.encode(_Head(FORMAT, MODEL, count))


def load(pages: Mapping[str, bytes], afresh: bool = False) -> Parts:
    """Return the project that `dump` gave these pages for. If it was rebuilt, it is muted."""
    head = msgpack.decode(pages["head"], type=_Head)
    if head.format > FORMAT:
        raise NewerFormat(
            f"its snapshot has format {head.format}, and this version reads up to {FORMAT}; "
            "upgrade streamer"
        )
    if head.pages > len(pages):
        raise ValueError(f"its snapshot has {len(pages):,} of its {head.pages:,} pages")
    stored = format_1.to_format_2(pages) if head.format == 1 else pages
    ledger, alerts = facts.load(format_2.to_format_3(stored) if head.format <= 2 else stored)
    parts = rebuilt(ledger) if afresh or head.model != MODEL else derived.load(ledger, pages)
    parts.alerts.reopen(alerts)
    return parts
