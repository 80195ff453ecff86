"""Labels that are numbers."""

import math

from msgspec import Struct

from streamer.core.api.fields import NOTHING, BadEvent, number_in, number_text, shown
from streamer.core.api.limits import MAX_MAGNITUDE
from streamer.core.api.policy import Policy, Scale
from streamer.core.kinds.codebook import Answer
from streamer.core.ledger.entries import RawLabel


class NumberBook(Struct):
    """See `Codebook`. It has nothing to remember."""

    scale: Scale

    @classmethod
    def for_view(cls, policy: Policy, view: str) -> "NumberBook":
        return cls(policy.scale_of(view))

    def read(self, label: RawLabel) -> Answer | None:
        if (text := label.text) == NOTHING:
            return None
        if math.isnan(number := number_in(text)):
            raise BadEvent(
                f"the scale is numeric, but {shown(text)} is not a number "
                f"between -{MAX_MAGNITUDE:g} and {MAX_MAGNITUDE:g}"
            )
        return Answer(0, number)

    def add(self, label: RawLabel, answer: Answer) -> bool:
        return False

    def spell(self, answer: Answer) -> str:
        return number_text(answer.number)

    def classes(self) -> list[str]:
        return []
