"""Cut a text into the units that are compared: words, or characters.

>>> units_of("Well, it's - Über!", TextPolicy())
Units(keys=['well', 'its', 'über'], written=['Well, ', "it's - ", 'Über! '])
>>> units_of("É 7", TextPolicy(ignore=("accents",), unit="characters")).keys
['E', '7']
"""

import re
import unicodedata
from typing import NamedTuple

from streamer.core.api.policy import TextPolicy

_UNIT = {"words": re.compile(r"\S+\s*"), "characters": re.compile(r"\S\s*")}
_ASCII_PUNCTUATION = bytes(x for x in range(128) if unicodedata.category(chr(x)).startswith("P"))


class Units(NamedTuple):
    """A text's units as they are compared, and as they were written, with the space after each."""

    keys: list[str]
    written: list[str]


def units_of(text: str, rule: TextPolicy) -> Units:
    """Return a text's units. One that the rule ignores as a whole joins the one before it."""
    cut = _UNIT[rule.unit].findall(text + " " if rule.unit == "words" else text)
    if rule.unit == "words" and text.isascii():  # the common case, in one step
        plain = text.lower() if "case" in rule.ignore else text
        if "punctuation" in rule.ignore:
            plain = plain.encode().translate(None, _ASCII_PUNCTUATION).decode()
        if len(words := plain.split()) == len(cut):
            return Units(words, cut)
    keys: list[str] = []
    written: list[str] = []
    before = ""
    for each in cut:
        if key := _key_of(each, rule.ignore):
            keys.append(key)
            written.append(before + each)
            before = ""
        elif written:
            written[-1] += each
        else:
            before += each
    return Units(keys, written)


def _key_of(unit: str, ignore: tuple[str, ...]) -> str:
    unit = unit.rstrip()
    if unit.isascii() and unit.isalnum():
        return unit.lower() if "case" in ignore else unit
    unit = unicodedata.normalize("NFKD", unit.casefold() if "case" in ignore else unit)
    dropped = ("P",) * ("punctuation" in ignore) + ("Mn",) * ("accents" in ignore)
    kept = (each for each in unit if not unicodedata.category(each).startswith(dropped))
    return unicodedata.normalize("NFC", "".join(kept))
