"""Free text, and where two texts differ."""

from itertools import groupby
from typing import Literal, NamedTuple

from rapidfuzz.distance import Levenshtein

from streamer.core.api.outputs import Consensus
from streamer.core.api.policy import TextPolicy
from streamer.core.kinds.text.units import units_of
from streamer.web.kinds.base import Display

_BRIEF_CHARS = 120
_SURE = 0.8  # a word of the consensus that is less likely is marked


class ComparedText(NamedTuple):
    """A stretch of a text, and how it stands to another."""

    text: str
    change: Literal["", "added", "missing", "unsure"] = ""


class Text(Display):
    """A transcript, or a short answer."""

    template = "kinds/text.html"
    field = "text"
    field_title = "The right text"
    has_parts = True
    can_be_blind = False
    links_to_sound = True
    accuracy_means = "one less their word error rate, "
    most_drawn = 12  # workers

    def brief(self, label: str) -> str:
        words = " ".join(label.split())
        return words if len(words) <= _BRIEF_CHARS else words[:_BRIEF_CHARS] + "…"

    def differences(self, label: str, consensus: str, rule: TextPolicy) -> list[ComparedText]:
        """Return a label with what it adds to the consensus, and what it lacks, in their places."""
        own, other = units_of(label, rule), units_of(consensus, rule)
        pieces = []
        steps = Levenshtein.opcodes(other.keys, own.keys)
        for is_same, run in groupby(steps, lambda step: step.tag == "equal"):
            stretch = list(run)
            first, last = stretch[0], stretch[-1]
            given = "".join(own.written[first.dest_start : last.dest_end])
            lacked = "".join(other.written[first.src_start : last.src_end])
            pieces += (
                [ComparedText(given)]
                if is_same
                else [ComparedText(lacked, "missing"), ComparedText(given, "added")]
            )
        return [piece for piece in pieces if piece.text] or [ComparedText(label)]

    def doubts(self, row: Consensus, rule: TextPolicy) -> list[ComparedText]:
        """Return the consensus with its unsure words marked."""
        units = units_of(row.label, rule).written
        if not units or len(units) != len(row.object_confidences):
            return [ComparedText(row.label)]
        runs = groupby(zip(units, row.object_confidences, strict=True), lambda u: u[1] < _SURE)
        return [
            ComparedText("".join(text for text, _ in run), "unsure" if unsure else "")
            for unsure, run in runs
        ]
