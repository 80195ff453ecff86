"""A view's texts. Each distinct text has a code, whether a label or a consensus."""

import unicodedata
from collections.abc import Callable, Container
from functools import cached_property, lru_cache

from msgspec import Struct

from streamer.core.api.fields import BadEvent
from streamer.core.api.limits import MAX_TEXT_CHARS
from streamer.core.api.policy import Policy, Scale, TextPolicy
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.text.units import Units, units_of
from streamer.core.ledger.entries import RawLabel

_KEPT_CUT = 4_096  # texts whose units are kept at hand


class TextBook(Struct, dict=True):
    """See `Codebook` for what each method promises."""

    scale: Scale
    rule: TextPolicy
    texts: list[str] = []  # by code; empty once erased

    @classmethod
    def for_view(cls, policy: Policy, view: str) -> "TextBook":
        return cls("text", policy.text_of(view))

    def read(self, label: RawLabel) -> Answer | None:
        if len(label.text) > MAX_TEXT_CHARS:
            raise BadEvent(
                f"label has {len(label.text):,} characters; the limit is {MAX_TEXT_CHARS:,}"
            )
        text = _tidied(label.text)
        return Answer(self._codes.get(text, len(self.texts)), 0.0) if text else None

    def add(self, label: RawLabel, answer: Answer) -> bool:
        if answer.code == len(self.texts):
            self.code_of(label.text)
        return False

    def spell(self, answer: Answer) -> str:
        return self.texts[answer.code]

    def classes(self) -> list[str]:
        return []

    def code_of(self, text: str) -> int:
        """Return the code of a text, which may be a new code."""
        code = self._codes.setdefault(text := _tidied(text), len(self.texts))
        if code == len(self.texts):
            self.texts.append(text)
        return code

    def retain(self, codes: Container[int]) -> None:
        """Erase every text but these."""
        self.texts[:] = [text if code in codes else "" for code, text in enumerate(self.texts)]
        for cached in ("_codes", "units"):
            vars(self).pop(cached, None)

    @cached_property
    def units(self) -> Callable[[int], Units]:
        """Return the function that gives a code's units."""
        return lru_cache(_KEPT_CUT)(lambda code: units_of(self.texts[code], self.rule))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self.texts) if text}


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()
