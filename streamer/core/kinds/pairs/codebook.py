"""A view's pairs. An answer's code is a row of `Choices`, and its number is the winner's code."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from streamer.arrays import Floats, Ints, Records
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.policy import Policy, Scale
from streamer.core.kinds.codebook import Answer
from streamer.core.ledger.entries import Pair, RawLabel
from streamer.core.ledger.table import Float32, Int32, Table

TIE_NAME, TIE_CODE = "tie", 0
LEFT, RIGHT, TIE = range(3)  # sides, as they were shown
FIRST, SECOND = LEFT, RIGHT  # outcomes, with the members in order of their codes; or TIE

_SIDES = {"left": LEFT, "right": RIGHT, TIE_NAME: TIE}
_NO_CHOICE = -1  # the code of gold that came before its pair


class Choice(NamedTuple):
    """One worker's answer to a pair, which they may have seen in both orders."""

    left: int  # the members' codes
    right: int
    side: int  # of the winner
    strength: float  # 0 if it was not given
    orders: int
    lefts: int  # in how many orders they chose the one on the left
    rights: int


class Choices(Table):
    """One row for each distinct Choice: its fields, and what follows from them."""

    left: Int32
    right: Int32
    side: Int32
    strength: Float32
    orders: Int32
    lefts: Int32
    rights: Int32
    first: Int32
    second: Int32
    outcome: Int32
    pair: Int32  # numbered in order of discovery


class PairBook(Struct, dict=True):
    """See `Codebook` for what each method promises. Members are never declared."""

    scale: Scale
    names: list[str]
    choices: list[Choice] = []

    @classmethod
    def for_view(cls, policy: Policy, view: str) -> Self:
        return cls(policy.scale_of(view), [TIE_NAME])

    def read(self, label: RawLabel) -> Answer | None:
        if label.pair is None:
            return Answer(_NO_CHOICE, self._codes.get(_gold_name(label.text), len(self.names)))
        choice = self._choice_of(label, label.pair)
        winner = (choice.left, choice.right, TIE_CODE)[choice.side]
        return Answer(self._places.get(choice, len(self.choices)), float(winner))

    def add(self, label: RawLabel, answer: Answer) -> bool:
        if label.pair is None:
            self._name(_gold_name(label.text))
        elif answer.code == len(self.choices):
            choice = self._choice_of(label, label.pair)
            for name in label.pair:
                self._name(name)
            self._enter(choice)
        return False

    def spell(self, answer: Answer) -> str:
        return self.names[int(answer.number)]

    def classes(self) -> list[str]:
        return []

    @property
    def table(self) -> Records:
        """The rows of `Choices`. They are good until the next `add`."""
        return self._table.rows

    @property
    def pairs(self) -> int:
        """How many pairs of members have been compared."""
        return len(self._pairs)

    def comparisons_in(self, codes: Ints) -> tuple[Ints, Ints, Ints]:
        """Return, for each comparison in these answers, the answer's place and the two members."""
        first, second = (self.table[name][codes].astype(np.intp) for name in ("first", "second"))
        return np.arange(len(codes)), first, second

    def wins(self, values: Floats, first: Ints, second: Ints) -> Floats:
        """Return what each value gives the first member: 1, 0, a half for a tie, or else NaN."""
        cases = [values == first, values == second, values == TIE_CODE]
        return np.select(cases, [1.0, 0.0, 0.5], np.nan)

    def sides_in(self, codes: Ints) -> Records:
        """Return how these answers were shown and given, with the fields of a Choice."""
        rows: Records = self.table[codes]
        return rows

    def _choice_of(self, label: RawLabel, pair: Pair) -> Choice:
        if pair[0] == pair[1] or TIE_NAME in pair:
            raise BadEvent(
                f"left and right must differ, and neither may be 'tie': they are {shown(pair)}"
            )
        left = self._codes.get(pair[0], len(self.names))
        right = self._codes.get(pair[1], len(self.names) + (pair[0] not in self._codes))
        side = _side_of(label.text, pair)
        if label.swapped is None:
            strength = float(label.strength or 0) * (side != TIE)
            return Choice(left, right, side, strength, 1, int(side == LEFT), int(side == RIGHT))
        sides = side, _side_of(label.swapped[0], (pair[1], pair[0]))
        counts = 2, sides.count(LEFT), sides.count(RIGHT)
        if set(sides) != {LEFT, RIGHT}:  # a winner must win in both orders
            return Choice(left, right, TIE, 0.0, *counts)
        given = [each for each in (label.strength, label.swapped[1]) if each]
        return Choice(left, right, side, sum(given) / max(len(given), 1), *counts)

    def _name(self, name: str) -> None:
        if self._codes.setdefault(name, len(self.names)) == len(self.names):
            self.names.append(name)

    def _enter(self, choice: Choice) -> None:
        code, table = len(self.choices), self._table
        self._places[choice] = code
        table.reserve(code + 1)
        table.rows[code] = self._row_of(choice)
        self.choices.append(choice)

    def _row_of(self, choice: Choice) -> tuple[float, ...]:
        first, second = members = _in_order(choice)
        outcome = choice.side if choice.side == TIE or first == choice.left else 1 - choice.side
        return *choice, first, second, outcome, self._pairs.setdefault(members, len(self._pairs))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.names)}

    @cached_property
    def _places(self) -> dict[Choice, int]:
        return {choice: code for code, choice in enumerate(self.choices)}

    @cached_property
    def _pairs(self) -> dict[tuple[int, int], int]:
        members = dict.fromkeys(map(_in_order, self.choices))
        return {pair: place for place, pair in enumerate(members)}

    @cached_property
    def _table(self) -> Choices:
        table = Choices()
        table.reserve(len(self.choices))
        table.rows[: len(self.choices)] = list(map(self._row_of, self.choices))
        return table


def _in_order(choice: Choice) -> tuple[int, int]:
    return min(choice.left, choice.right), max(choice.left, choice.right)


def _gold_name(text: str) -> str:
    return TIE_NAME if text.lower() == TIE_NAME else text


def _side_of(text: str, pair: Pair) -> int:
    """Return the side that a label names. A member's own name comes before "left" and "right"."""
    if text in pair:
        return pair.index(text)
    if (side := _SIDES.get(text.lower())) is None:
        raise BadEvent(
            f"the winner {shown(text)} is not in the pair; "
            f"give {shown(pair[0])}, {shown(pair[1])}, 'left', 'right' or 'tie'"
        )
    return side
