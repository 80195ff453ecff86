"""The answers that an expert can give on one item, each with its key."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from streamer.core.api.outputs import ItemDetail
from streamer.core.api.shapes import parse_objects
from streamer.web.wording import answer, counted

KEYS = "1234567890abcdefghijklmnopqrtvwxyz"  # S skips, and U undoes

_TYPED = {
    "nominal": "Another class",
    "ordinal": "Another grade",
    "numeric": "The right number",
    "tags": "Another tag",
    "spans": "Other spans, as JSON",
    "boxes": "Other boxes, as JSON",
}


class Choice(NamedTuple):
    """One button."""

    key: str
    label: str
    text: str
    note: str
    chosen: bool


class Ballot(NamedTuple):
    """Every way to answer one item."""

    choices: list[Choice]
    answer: str | None  # the one in force, which Enter confirms
    many: bool  # the choices are tags, and any number may be picked
    typed: str  # the name of the field for an answer that has no button, if there can be one


def ballot_of(
    detail: ItemDetail, classes: Sequence[str], is_open: bool, blind: bool = False
) -> Ballot:
    """Lay the answers out. `is_open` allows new classes; `blind` hides what the crowd said."""
    scale, row = detail.scale, detail.consensus
    in_force = detail.gold if detail.gold is not None else row.label if row else None
    votes, chosen = Counter(vote.label for vote in detail.votes), [in_force]
    if scale == "tags":
        votes = Counter(tag for vote in detail.votes for tag in parse_objects(scale, vote.label))
        chosen = parse_objects(scale, in_force or "[]")
    likely = [*filter(None, chosen), *(label for label, _ in votes.most_common())]
    if scale == "numeric":
        labels = []
    elif scale == "pair":
        labels = [*(detail.pair or ()), "tie"]
    elif scale in ("spans", "boxes"):
        labels = list(dict.fromkeys([*likely[:9], "[]"]))
    elif len(everyone := list(dict.fromkeys([*classes, *sorted(likely)]))) <= len(KEYS):
        # All of them, so that a class keeps its key from one item to the next.
        labels = sorted(everyone) if is_open and scale != "ordinal" else everyone
    else:
        labels = sorted(list(dict.fromkeys(likely))[: max(len(KEYS), len(chosen))])
        is_open = True
    own_keys = all(len(label) == 1 and label in KEYS for label in labels)
    choices = [
        Choice(
            label if own_keys else KEYS[place : place + 1],
            label,
            _text(detail, label),
            counted(votes[label], "vote") if votes[label] and not blind else "",
            label in chosen and not blind,
        )
        for place, label in enumerate(labels)
    ]
    can_type = is_open or scale in ("numeric", "spans", "boxes")
    typed = _TYPED.get(scale, "") if can_type else ""
    return Ballot(choices, None if blind else in_force, scale == "tags", typed)


def _text(detail: ItemDetail, label: str) -> str:
    """Spans and boxes are picked by their drawing, so they go by the name that it has."""
    if detail.scale not in ("spans", "boxes"):
        return label
    if detail.consensus and label == detail.consensus.label:
        return "The consensus"
    worker = next((vote.worker for vote in detail.votes if vote.label == label), None)
    return answer(label, detail.scale) if worker is None or label == "[]" else f"As {worker}"
