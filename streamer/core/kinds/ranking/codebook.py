"""A view's rankings. An answer's code, and a value, is its place among the distinct ones."""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import accumulate
from math import fsum, lgamma
from typing import Any, Self

import msgspec
import numpy as np
from msgspec import Struct
from scipy.special import ndtri

from streamer.arrays import Floats, Ints, Records
from streamer.core.api.fields import CHOICE_SEPARATOR, NOTHING, BadEvent, name_of, shown
from streamer.core.api.limits import MAX_CLASS_CHARS
from streamer.core.api.policy import Policy, Scale
from streamer.core.compiled import compiled, compiled_in_place
from streamer.core.kinds.codebook import Answer
from streamer.core.ledger.entries import RawLabel
from streamer.core.ledger.table import Float64, Int32, Table

MAX_RANKED = 20  # names in one label

Order = tuple[tuple[int, ...], ...]  # the members' codes, best first; each tie is in code order

_DECODER = msgspec.json.Decoder(list[str | int | list[str | int]])


class Orders(Table):
    """One row for each distinct ranking."""

    by_chance: Float64  # its log chance in a random shuffle, given the sizes of its ties
    start: Int32  # among the entries
    length: Int32
    ties: Int32  # of its `length - 1` steps


class Entries(Table):
    """One row for each member of each ranking, best first."""

    score: Float64  # the normal score of its place
    member: Int32
    level: Int32  # from 0; tied members share one


class RankingBook(Struct, dict=True):
    """See `Codebook` for what each method promises. Members are never declared."""

    scale: Scale
    names: list[str] = []
    orders: list[Order] = []

    @classmethod
    def for_view(cls, policy: Policy, view: str) -> Self:
        return cls(policy.scale_of(view))

    def read(self, label: RawLabel) -> Answer | None:
        if label.text == NOTHING:
            return None
        levels, codes = _parse(label.text), self._codes
        if any(name not in codes for level in levels for name in level):
            return Answer(len(self.orders), 0.0)
        return Answer(self._places.get(self._order_of(levels), len(self.orders)), 0.0)

    def add(self, label: RawLabel, answer: Answer) -> bool:
        if answer.code == len(self.orders):
            levels, codes = _parse(label.text), self._codes
            for name in sorted(name for level in levels for name in level if name not in codes):
                codes[name] = len(self.names)
                self.names.append(name)
            self.code_of(self._order_of(levels))
        return False

    def spell(self, answer: Answer) -> str:
        if (text := self._spelled.get(answer.code)) is None:
            levels = (
                sorted(self.names[code] for code in each) for each in self.orders[answer.code]
            )
            listed = [each if each[1:] else each[0] for each in levels]
            text = self._spelled[answer.code] = msgspec.json.encode(listed).decode()
        return text

    def classes(self) -> list[str]:
        return []

    def code_of(self, order: Order) -> int:
        """Return a ranking's code, adding it if it is new, as a consensus may be."""
        tables, code = self._tables, self._places.setdefault(order, len(self.orders))
        if code == len(self.orders):
            _enter(*tables, code, order)
            self.orders.append(order)
        return code

    @property
    def tables(self) -> tuple[Records, Records]:
        """The rows of `Orders` and `Entries`. They are good until a ranking is added."""
        return self._tables[0].rows, self._tables[1].rows

    def entries_in(self, codes: Ints) -> tuple[Ints, Ints]:
        """Return, for each member of these answers, the answer's place and the entry's row."""
        orders = self.tables[0][codes]
        place = np.repeat(np.arange(len(codes)), orders["length"])
        offsets = orders["start"] - orders["length"].cumsum() + orders["length"]
        return place, np.arange(len(place)) + offsets[place]

    def comparisons_in(self, codes: Ints) -> tuple[Ints, Ints, Ints]:
        """Return, for each comparison in these answers, the answer's place and the two members."""
        (orders, entries), (place, row) = self.tables, self.entries_in(codes)
        below = (orders["start"] + orders["length"])[codes][place] - row - 1
        upper = np.repeat(np.arange(len(row)), below)
        lower = upper + 1 + np.arange(len(upper)) - (below.cumsum() - below)[upper]
        one, other = (entries["member"][row[each]].astype(np.intp) for each in (upper, lower))
        return place[upper], np.minimum(one, other), np.maximum(one, other)

    def wins(self, values: Floats, first: Ints, second: Ints) -> Floats:
        """Return what each value gives the first member: 1, 0, a half for a tie, or else NaN."""
        values, first, second = values.astype(np.float64), first.copy(), second.copy()
        return _wins(*self.tables, values, first, second)

    def _order_of(self, levels: Sequence[Sequence[str]]) -> Order:
        return tuple(tuple(sorted(map(self._codes.__getitem__, level))) for level in levels)

    @cached_property
    def _spelled(self) -> dict[int, str]:
        return {}

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.names)}

    @cached_property
    def _places(self) -> dict[Order, int]:
        return {order: code for code, order in enumerate(self.orders)}

    @cached_property
    def _tables(self) -> tuple[Orders, Entries]:
        tables = Orders(), Entries()
        for code, order in enumerate(self.orders):
            _enter(*tables, code, order)
        return tables


def _parse(text: str) -> list[list[str]]:
    """Return a label's names, level by level. An event joins a list that happens to be sorted."""
    parts: list[Any] = text.split(CHOICE_SEPARATOR)
    if text.startswith("["):
        try:
            parts = _DECODER.decode(text)
        except msgspec.DecodeError:
            raise BadEvent(
                f"the scale is ranking, but {shown(text)} is not a list of names, best first, "
                "with any tie as a list inside it"
            ) from None
    levels = [
        [name_of("a ranked name", name, MAX_CLASS_CHARS) for name in level]
        for level in (part if type(part) is list else [part] for part in parts)
        if level
    ]
    names = [name for level in levels for name in level]
    if not 2 <= len(set(names)) == len(names) <= MAX_RANKED:
        raise BadEvent(f"a ranking has 2 to {MAX_RANKED} names, each once, unlike {shown(text)}")
    return levels


def _enter(orders: Orders, entries: Entries, code: int, order: Order) -> None:
    start = orders.start[code - 1] + orders.length[code - 1] if code else 0
    sizes = tuple(map(len, order))
    scores, by_chance = _shape_of(sizes)
    rows = [(scores[at], member, at) for at, level in enumerate(order) for member in level]
    orders.reserve(code + 1)
    entries.reserve(start + len(rows))
    orders.rows[code] = by_chance, start, len(rows), len(rows) - len(order)
    entries.rows[start : start + len(rows)] = rows


@cache
def _shape_of(sizes: tuple[int, ...]) -> tuple[list[float], float]:
    """Return each level's normal score (Blom, 1958), with a mean square of 1, and `by_chance`."""
    count = sum(sizes)
    scores = -ndtri((np.arange(count) + 0.625) / (count + 0.25))
    levels = np.split(scores / scores.std(), list(accumulate(sizes))[:-1])
    by_chance = fsum(lgamma(size + 1) for size in sizes) - lgamma(count + 1)
    return [float(level.mean()) for level in levels], by_chance


@compiled_in_place
def win_in(orders: Records, entries: Records, code: int, first: int, second: int) -> float:
    """Return what one ranking gives the first of two members, as `RankingBook.wins` does."""
    order, upper, lower = orders[code], -1, -1
    for row in range(order.start, order.start + order.length):
        upper = entries[row].level if entries[row].member == first else upper
        lower = entries[row].level if entries[row].member == second else lower
    return np.nan if min(upper, lower) < 0 else 0.5 if upper == lower else 1.0 * (upper < lower)


@compiled
def _wins(orders: Records, entries: Records, values: Floats, first: Ints, second: Ints) -> Floats:
    found = np.full(len(values), np.nan)
    for at, value in enumerate(values):
        if value == value:
            found[at] = win_in(orders, entries, int(value), first[at], second[at])
    return found
