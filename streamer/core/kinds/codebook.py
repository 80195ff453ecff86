"""How a kind reads and spells its labels. Files are checked by this without loading the engine."""

from typing import NamedTuple, Protocol, Self

from streamer.core.api.policy import Policy, Scale
from streamer.core.ledger.entries import RawLabel


class Answer(NamedTuple):
    """A label as the models see it. Nominal answers have no number, numeric ones no code."""

    code: int
    number: float


class Codebook(Protocol):
    """Text in, an Answer out, and back again. It is a Struct, and is stored as it is."""

    scale: Scale

    @classmethod
    def for_view(cls, policy: Policy, view: str) -> Self:
        """Return a view's empty codebook."""

    def read(self, label: RawLabel) -> Answer | None:
        """Return what a label means, or None for a skip, or raise BadEvent. Nothing changes."""

    def add(self, label: RawLabel, answer: Answer) -> bool:
        """Remember an answer that `read` has just given. Say whether the model must be rebuilt."""

    def spell(self, answer: Answer) -> str:
        """Return an answer as text."""

    def classes(self) -> list[str]:
        """Return the classes in their order, if the kind has any."""
