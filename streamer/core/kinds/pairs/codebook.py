"""A view's pairs. An answer's code is its winner, and its number holds the pair as it was shown."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from streamer.arrays import Floats, Ints
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.policy import Policy, Scale
from streamer.core.kinds.base import Answer
from streamer.core.ledger.entries import RawLabel

TIE_NAME, TIE_CODE = "tie", 0
MAX_MEMBERS = 1 << 24  # in one view; two codes then fit a float exactly


class PairBook(Struct, dict=True):
    """See `Codebook` for what each method promises. Gold may come before its pair is known."""

    scale: Scale
    names: list[str]

    @classmethod
    def of(cls, scale: Scale, classes: Sequence[str]) -> "PairBook":
        """Return an empty codebook. Members are never declared."""
        return cls(scale, [TIE_NAME])

    @classmethod
    def for_view(cls, policy: Policy, view: str) -> "PairBook":
        return cls.of(policy.scale_of(view), ())

    def read(self, label: RawLabel) -> Answer | None:
        text, pair = label.text, label.pair
        if pair is not None:
            if pair[0] == pair[1] or TIE_NAME in pair:
                raise BadEvent(
                    f"left and right must differ, and neither may be 'tie': they are {shown(pair)}"
                )
            if text not in pair and text.lower() == TIE_NAME:
                text = TIE_NAME
            if text not in (*pair, TIE_NAME):
                raise BadEvent(
                    f"the winner {shown(text)} is not in the pair; "
                    f"give {shown(pair[0])}, {shown(pair[1])} or 'tie'"
                )
        new = [name for name in pair or (text,) if name not in self._codes]
        if len(self.names) + len(new) > MAX_MEMBERS:
            raise BadEvent(f"a view may compare at most {MAX_MEMBERS:,} things")
        winner, left, right = (
            len(self.names) + new.index(name) if name in new else self._codes[name]
            for name in (text, *(pair or (TIE_NAME, TIE_NAME)))
        )
        return Answer(winner, float(left * MAX_MEMBERS + right))

    def add(self, label: RawLabel, answer: Answer) -> bool:
        for name in label.pair or (label.text,):
            if self._codes.setdefault(name, len(self.names)) == len(self.names):
                self.names.append(name)
        return False

    def spell(self, answer: Answer) -> str:
        return self.names[answer.code]

    def classes(self) -> list[str]:
        return []

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.names)}


def shown_as(number: Floats) -> tuple[Ints, Ints]:
    """Return the codes of the left and the right member."""
    left, right = np.divmod(number.astype(np.intp), MAX_MEMBERS)
    return left, right
