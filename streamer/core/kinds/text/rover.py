"""Merge texts by aligning each to a pivot, and voting on every unit and every gap.

This is ROVER (Fiscus, 1997) with weighted votes and a star alignment.

>>> from streamer.core.api.policy import TextPolicy
>>> from streamer.core.kinds.text.units import units_of
>>> texts = [units_of(x, TextPolicy()) for x in ("a red fax", "The red fox.", "The rad fox.")]
>>> merge(texts, [2.0, 2.0, 2.0], 0, 1.0).text
'The red fox.'
"""

from collections.abc import Sequence
from math import exp, fsum
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from streamer.core.kinds.text.units import Units

WAYS_TO_ERR = 2.0  # wrong units that are likely in one place

# By place, and then by the keys that texts have there, each of those texts and its first such unit.
# Place 2i + 1 is the pivot's unit i, and place 2i the gap before it.
Dissent = dict[int, dict[tuple[str, ...], list[tuple[int, int]]]]


class Merged(NamedTuple):
    """A consensus."""

    text: str
    keys: list[str]
    chances: list[float]  # that each unit is right
    errors: float  # expected, in the units and in the gaps


def merge(texts: Sequence[Units], weights: Sequence[float], pivot: int, cooling: float) -> Merged:
    """Return the consensus. A weight is the log odds that a unit is right, against one wrong one.

    `cooling` multiplies the log odds, since workers mishear alike. A choice's chance is the softmax
    of its votes' weights, among the choices made and WAYS_TO_ERR that nobody made.
    """
    keys, written = map(list, texts[pivot])
    total, (dissent, respelled) = fsum(weights), _align(texts, pivot)
    unanimous = 1 / (1 + WAYS_TO_ERR * exp(-total * cooling))
    chances, errors = [unanimous] * len(keys), (1 - unanimous) * len(keys)
    for at, others in respelled.items():
        unlike = sum([len(votes) for votes in dissent.get(2 * at + 1, {}).values()])
        written[at] = _usual([written[at]] * (len(texts) - unlike - len(others)) + others)
    for place in sorted(dissent, reverse=True):  # so that a change moves no place that is to come
        at, size = divmod(place, 2)
        best, top, own, odds = None, 0.0, total, WAYS_TO_ERR * exp(-total * cooling)
        for choice, votes in dissent[place].items():
            support = 0.0
            for vote, _ in votes:
                support += weights[vote]
            own, odds = own - support, odds + exp((support - total) * cooling)
            if support > top:
                best, top = choice, support
        chance = exp((max(own, top) - total) * cooling) / (odds + exp((own - total) * cooling))
        errors += 1 - chance - size * (1 - unanimous)
        if best is not None and top > own:
            votes = dissent[place][best]
            spellings = (texts[vote].written[first : first + len(best)] for vote, first in votes)
            written[at : at + size] = map(_usual, zip(*spellings, strict=True))
            keys[at : at + size], chances[at : at + size] = best, [chance] * len(best)
        elif size:
            chances[at] = chance
    return Merged("".join(written).strip(), keys, chances, errors)


def _align(texts: Sequence[Units], pivot: int) -> tuple[Dissent, dict[int, list[str]]]:
    """Return where texts differ from the pivot, and by unit, the other ways of writing its key."""
    base, usual = texts[pivot]
    dissent: Dissent = {}
    respelled: dict[int, list[str]] = {}
    for vote, (keys, written) in enumerate(texts):
        if written == usual:
            continue
        for tag, at, end, start, stop in Levenshtein.opcodes(base, keys).as_list():
            if tag == "insert":
                choices = dissent.setdefault(2 * at, {})
                choices.setdefault(tuple(keys[start:stop]), []).append((vote, start))
            elif tag != "equal":
                for unit, own in enumerate(range(start, start + end - at), at):
                    choices = dissent.setdefault(2 * unit + 1, {})
                    choice = (keys[own],) if tag == "replace" else ()
                    choices.setdefault(choice, []).append((vote, own))
            elif written[start:stop] != usual[at:end]:
                for unit, spelling in enumerate(written[start:stop], at):
                    if spelling != usual[unit]:
                        respelled.setdefault(unit, []).append(spelling)
    return dissent, respelled


def _usual(spellings: Sequence[str]) -> str:
    """Return the commonest way of writing a unit; of equals, the first."""
    return max(spellings, key=spellings.count)
