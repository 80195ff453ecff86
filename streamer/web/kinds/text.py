"""Free text, and where two texts differ."""

import re
import unicodedata
from itertools import groupby
from typing import Literal, NamedTuple

from rapidfuzz.distance import Levenshtein

from streamer.core.api.outputs import Consensus
from streamer.core.api.policy import TextPolicy
from streamer.web.kinds.base import Kind

_BRIEF_CHARS = 120
_SURE = 0.8  # a word of the consensus that is less likely is marked
_UNITS = {"words": re.compile(r"\S+\s*"), "characters": re.compile(r"\S\s*")}


class Piece(NamedTuple):
    """A stretch of a text, and how it stands to another."""

    text: str
    change: Literal["", "added", "missing", "unsure"] = ""


class Text(Kind):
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

    def differences(self, label: str, consensus: str, rule: TextPolicy) -> list[Piece]:
        """Return a label with what it adds to the consensus, and what it lacks, in their places."""
        own, other = _units(label, rule), _units(consensus, rule)
        keys = ([key for _, key in units] for units in (other, own))
        pieces = []
        for step in Levenshtein.opcodes(*keys):
            given = "".join(text for text, _ in own[step.dest_start : step.dest_end])
            lacked = "".join(text for text, _ in other[step.src_start : step.src_end])
            if step.tag == "equal":
                pieces.append(Piece(given))
            else:
                pieces += [Piece(lacked, "missing"), Piece(given, "added")]
        return [piece for piece in pieces if piece.text]

    def doubts(self, row: Consensus, rule: TextPolicy) -> list[Piece]:
        """Return the consensus with its unsure words marked."""
        units = _units(row.label, rule)
        if len(units) != len(row.object_confidences):
            return [Piece(row.label)]
        runs = groupby(zip(units, row.object_confidences, strict=True), lambda u: u[1] < _SURE)
        return [
            Piece("".join(text for (text, _), _ in run), "unsure" if unsure else "")
            for unsure, run in runs
        ]


def _units(text: str, rule: TextPolicy) -> list[tuple[str, str]]:
    """Return each word or character as written, and as compared. What is ignored joins the last."""
    units: list[tuple[str, str]] = []
    before = ""
    for written in _UNITS[rule.unit].findall(text):
        if key := _compared(written.strip(), rule):
            units.append((before + written, key))
            before = ""
        elif units:
            units[-1] = units[-1][0] + written, units[-1][1]
        else:
            before += written
    return units or [(before, "")] * bool(before)


def _compared(text: str, rule: TextPolicy) -> str:
    dropped = ("P",) * ("punctuation" in rule.ignore) + ("Mn",) * ("accents" in rule.ignore)
    text = unicodedata.normalize("NFKD", text.casefold() if "case" in rule.ignore else text)
    return "".join(c for c in text if not unicodedata.category(c).startswith(dropped))
