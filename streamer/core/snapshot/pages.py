"""Cut lists and tables into numbered pages, and put them together again."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, takewhile
from typing import Any, NamedTuple

from msgspec import msgpack

from streamer.arrays import Records
from streamer.core.ledger.table import Table

LONG, SHORT = 65_536, 512  # rows in a page: of numbers and names, and of larger records

encode = msgpack.Encoder(enc_hook=lambda number: number.item()).encode


class TablePage(NamedTuple):
    """Some rows of a table. Encoding them is dear, so a store first looks for a change."""

    table: Table
    start: int
    stop: int

    @property
    def rows(self) -> Records:
        """The rows as they are in memory."""
        return self.table.rows[self.start : self.stop]

    def __bytes__(self) -> bytes:
        return encode(self.table.dump(self.start, self.stop))


Pages = Iterator[tuple[str, bytes | TablePage]]  # one at a time, so a store need not hold them all


def list_pages(name: str, values: Sequence[Any], size: int) -> Pages:
    """Yield a list's pages."""
    for at in range(0, len(values), size):
        yield f"{name}/{at // size}", encode(values[at : at + size])


def table_pages(name: str, table: Table, rows: int, size: int) -> Pages:
    """Yield the pages of a table's first rows."""
    for at in range(0, rows, size):
        yield f"{name}/{at // size}", TablePage(table, at, min(at + size, rows))


def read_list(pages: Mapping[str, bytes], name: str, kind: Any) -> list[Any]:
    """Return the list, of values of this kind, that `list_pages` cut up."""
    decode = msgpack.Decoder(list[kind]).decode
    return [value for page in _series(pages, name) for value in decode(page)]


def read_table(pages: Mapping[str, bytes], name: str, table: Table, rows: int) -> None:
    """Fill a table from what `table_pages` gave."""
    table.reserve(rows)
    found = 0
    for page in _series(pages, name):
        found = table.load(msgpack.decode(page), found)
    if found != rows:
        raise ValueError(f"its snapshot has {found:,} of the {rows:,} rows of {name}")


def _series(pages: Mapping[str, bytes], name: str) -> Iterator[bytes]:
    return (pages[key] for key in takewhile(pages.__contains__, (f"{name}/{at}" for at in count())))
