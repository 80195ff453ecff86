"""The ledger's pages, in the present format.

Numbers are little-endian, in the tables' own columns.
"""

from collections.abc import Iterable, Mapping

from msgspec import Struct, msgpack

from streamer.core.api.events import Item
from streamer.core.api.outputs import Alert
from streamer.core.api.policy import Policy
from streamer.core.ledger.entries import RawLabel, Register, Worker
from streamer.core.ledger.ledger import Ledger
from streamer.core.snapshot.pages import (
    LONG,
    SHORT,
    Pages,
    encode,
    list_pages,
    read_list,
    read_table,
    table_pages,
)


class _Head(Struct):
    name: str
    policy: Policy
    tally: dict[str, int | float]
    views: list[str]
    alerts: list[Alert]


def dump(ledger: Ledger, alerts: Iterable[Alert]) -> Pages:
    """Yield the pages of a ledger and its open alerts."""
    tally = {name: getattr(ledger.tally, name) for name in ledger.tally.fields}
    yield (
        "ledger/head",
        encode(_Head(ledger.name, ledger.policy, tally, ledger.views, list(alerts))),
    )
    yield "ledger/register", encode(ledger.register)
    yield from table_pages("ledger/votes", ledger.votes, ledger.tally.votes, LONG)
    yield from table_pages("ledger/cells", ledger.cells, len(ledger.items), LONG)
    yield from table_pages("ledger/voters", ledger.voters, len(ledger.workers), LONG)
    yield from list_pages("ledger/ids", ledger.ids, LONG)
    yield from list_pages("ledger/items", ledger.items, LONG)
    yield from list_pages("ledger/sayings", ledger.raw_labels, 8 * SHORT)
    yield from list_pages("ledger/workers", ledger.workers, SHORT)
    yield from list_pages("ledger/catalogue", list(ledger.catalogue.values()), 8 * SHORT)
    yield from list_pages("ledger/systems", list(ledger.systems.items()), LONG)


def load(pages: Mapping[str, bytes]) -> tuple[Ledger, list[Alert]]:
    """Return the ledger that `dump` gave these pages for, and its open alerts."""
    head = msgpack.decode(pages["ledger/head"], type=_Head)
    ledger = Ledger(head.name, head.policy)
    for name, value in head.tally.items():
        setattr(ledger.tally, name, value)
    ledger.views = head.views
    ledger.register = msgpack.decode(pages["ledger/register"], type=Register)
    ledger.ids = read_list(pages, "ledger/ids", str | None)
    ledger.items = read_list(pages, "ledger/items", str)
    ledger.raw_labels = read_list(pages, "ledger/sayings", RawLabel)
    ledger.workers = read_list(pages, "ledger/workers", Worker)
    ledger.catalogue = {each.item: each for each in read_list(pages, "ledger/catalogue", Item)}
    ledger.systems = dict(read_list(pages, "ledger/systems", tuple[str, str]))
    read_table(pages, "ledger/votes", ledger.votes, ledger.tally.votes)
    read_table(pages, "ledger/cells", ledger.cells, len(ledger.items))
    read_table(pages, "ledger/voters", ledger.voters, len(ledger.workers))
    ledger.reindex()
    return ledger, head.alerts
