"""Merge texts by aligning each to a pivot, and voting on every unit and every gap.

This is ROVER (Fiscus, 1997) with weighted votes and a star alignment.

>>> from streamer.core.api.policy import TextPolicy
>>> from streamer.core.kinds.text.units import units_of
>>> texts = [units_of(x, TextPolicy()) for x in ("a red fax", "The red fox.", "The rad fox.")]
>>> merge(texts, [2.0, 2.0, 2.0], 0, 1.0).text
'The red fox.'
"""

from collections.abc import Iterable, Sequence
from math import exp
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from streamer.core.kinds.text.units import Units

WAYS_TO_ERR = 2.0  # wrong units that are likely in one place

Choice = tuple[str, ...]  # the keys that a text has in one place; none for a gap


class Merged(NamedTuple):
    """A consensus."""

    text: str
    keys: list[str]
    chances: list[float]  # that each unit is right
    errors: float  # expected, in the units and in the gaps


def merge(texts: Sequence[Units], weights: Sequence[float], pivot: int, cooling: float) -> Merged:
    """Return the consensus. A weight is the log odds that a unit is right, against one wrong one.

    `cooling` multiplies the log odds, since workers mishear alike.
    """
    base, total = texts[pivot].keys, sum(weights)
    # Place 2i + 1 is the pivot's unit i, and place 2i the gap before it.
    dissent: dict[int, dict[Choice, list[tuple[int, int]]]] = {}  # each vote, and its first unit
    columns: list[list[str]] = []  # by vote, how it writes each of the pivot's units that it has
    for vote, (keys, written) in enumerate(texts):
        column = [""] * len(base)
        for tag, at, end, start, stop in Levenshtein.opcodes(base, keys).as_list():
            if tag == "equal":
                column[at:end] = written[start:stop]
            elif tag == "insert":
                choices = dissent.setdefault(2 * at, {})
                choices.setdefault(tuple(keys[start:stop]), []).append((vote, start))
            else:
                for step in range(end - at):
                    choice = (keys[start + step],) if tag == "replace" else ()
                    choices = dissent.setdefault(2 * (at + step) + 1, {})
                    choices.setdefault(choice, []).append((vote, start + step))
        columns.append(column)

    spellings, unanimous = list(zip(*columns, strict=True)), _chance(total, [], cooling)
    found, kept, chances, errors = list[str](), list[str](), list[float](), 0.0
    for place in range(2 * len(base) + 1):
        if place not in dissent and not place % 2:
            continue
        own: Choice = (base[place // 2],) if place % 2 else ()
        best, chance = own, unanimous
        if place in dissent:
            support = {x: sum([weights[v] for v, _ in by]) for x, by in dissent[place].items()}
            support = {own: total - sum(support.values()), **support}
            best = max(support, key=support.__getitem__)
            chance = _chance(support.pop(best), support.values(), cooling)
        if best != own:
            by = dissent[place][best]
            found += [_usual([texts[v].written[i + n] for v, i in by]) for n in range(len(best))]
        elif own:
            found.append(_usual(spellings[place // 2]))
        kept += best
        chances += [chance] * len(best)
        errors += (1 - chance) * max(len(best), 1)
    return Merged("".join(found).strip(), kept, chances, errors)


def _chance(support: float, rivals: Iterable[float], cooling: float) -> float:
    against = WAYS_TO_ERR * exp(-support * cooling)
    return 1 / (1 + against + sum([exp((each - support) * cooling) for each in rivals]))


def _usual(spellings: Sequence[str]) -> str:
    """Return the commonest way of writing a unit; of equals, the earliest."""
    first = spellings[0]
    if first and 2 * spellings.count(first) >= len(spellings):
        return first
    return max(filter(None, spellings), key=spellings.count)
