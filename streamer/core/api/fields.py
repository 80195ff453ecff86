"""Turn the loose values of an event into their one canonical form, or say what is wrong."""

import math
import numbers
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from math import nan

import msgspec

from streamer.core.api.limits import MAX_CLASS_CHARS, MAX_LIST_CHARS, MAX_MAGNITUDE, MAX_TEXT_CHARS

CHOICE_SEPARATOR = "|"
NOTHING = "[]"  # an answer where a label is a set, and a skip elsewhere
# As seconds this is the year 5138, as milliseconds 1973, so the two never overlap in practice.
_MILLISECONDS_FROM = 1e11
_MAX_SECONDS = 1e9


class BadEvent(ValueError):
    """An event that cannot be applied. The message gives the cause; no state has changed."""


def shown(value: object) -> str:
    """Quote a user's value for a message: escaped, and short."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def in_view(view: str) -> str:
    """Return the words that place a message in a view; none for the unnamed one."""
    return f" in view {shown(view)}" if view else ""


def without_names(text: str, names: Iterable[str]) -> str:
    """Return free text with each whole mention of these names replaced. "7" or "a" is none."""
    for name in names:
        if name == text or (name in text and len(name) > 1 and not name.isdigit()):
            text = re.sub(rf"(?<![\w.@-]){re.escape(name)}(?![\w@-]|\.\w)", "[erased]", text)
    return text


def number_text(value: float) -> str:
    """Spell a number so that 7 and 7.0 are the same text."""
    return str(int(value)) if value.is_integer() and abs(value) < 2**53 else repr(value)


def rounded(value: float) -> str:
    """Spell a number to three digits for a sentence, never with an exponent."""
    return f"{Decimal(f'{value:.3g}'):,f}"


def name_of(field: str, value: object, limit: int, *, may_be_empty: bool = False) -> str:
    """Return an id as text. Whole numbers are spelled out; other types are refused."""
    if isinstance(value, str | numbers.Integral) and not isinstance(value, bool):
        text = str(value)
    elif isinstance(value, float) and value.is_integer():
        text = number_text(value)
    elif value is None:
        text = ""
    else:
        raise BadEvent(f"{field} must be text or a whole number, not {shown(value)}")
    if not text and not may_be_empty:
        raise BadEvent(f"{field} is missing or empty")
    if len(text) > limit:
        raise BadEvent(f"{field} has {len(text):,} characters; the limit is {limit:,}")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise BadEvent(f"{field} is not valid Unicode: {shown(text)}") from None
    return text


def answer_of(field: str, value: object) -> str | None:
    """Return an answer as one class, or None for a skip. Several choices give their sorted set."""
    if isinstance(value, list | tuple | set | frozenset):
        choices = {_choice_of(field, choice) for choice in value}
        text = CHOICE_SEPARATOR.join(sorted(choices - {""}))
    else:
        text = _choice_of(field, value)
    return name_of(field, text, MAX_CLASS_CHARS) if text else None


def label_of(field: str, value: object) -> str | None:
    """Return a label of any kind as text, or None for a skip.

    A list becomes JSON, for its view to read or to refuse, unless joining it loses nothing.
    """
    if isinstance(value, Mapping | msgspec.Struct):
        value = [value]
    if isinstance(value, list | tuple) and not _is_choices(value):
        try:
            value = msgspec.json.encode(value, enc_hook=_plain_number).decode()
        except (TypeError, ValueError, RecursionError):
            raise BadEvent(f"{field} cannot be written as JSON: {shown(value)}") from None
    if isinstance(value, str) and value.strip():
        return name_of(field, value, MAX_LIST_CHARS if value.startswith("[") else MAX_TEXT_CHARS)
    return answer_of(field, value)


def as_one_class(text: str) -> str:
    """Return a label as a class. Several choices are one class, in whatever order they came.

    >>> as_one_class(label_of("label", ["sofa", "cat"]))
    'cat|sofa'
    """
    if text.startswith('["'):
        with suppress(msgspec.DecodeError, BadEvent):
            choices = msgspec.json.decode(text, type=list[str])
            if text == label_of("label", choices) and _is_choices(sorted(choices)):
                return answer_of("label", choices) or text
    return text


def _is_choices(values: Sequence[object]) -> bool:
    if len(values) == 1 and not isinstance(values[0], str):
        return not isinstance(values[0], Mapping | msgspec.Struct | list | tuple)
    texts = {each for each in values if isinstance(each, str) and CHOICE_SEPARATOR not in each}
    return bool(texts) and sorted(texts) == list(values) and len("|".join(texts)) <= MAX_CLASS_CHARS


def _plain_number(value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError
    return int(value) if isinstance(value, numbers.Integral) else float(value)


def _choice_of(field: str, value: object) -> str:
    if isinstance(value, str):
        return value if value.strip() else ""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(value)
    if isinstance(value, numbers.Real) and not math.isinf(value):
        return "" if math.isnan(value) else number_text(float(value))
    raise BadEvent(f"{field} must be text, a number or a list of them, not {shown(value)}")


def time_of(value: object) -> float | None:
    """Return epoch seconds, from RFC 3339 (UTC if it has no zone) or epoch (milli)seconds."""
    if type(value) is float and 0 <= value < _MILLISECONDS_FROM:
        return value
    if value is None or value == "":
        return None
    if isinstance(value, str):
        text = value
        try:
            value = float(text)
        except ValueError:
            try:
                value = datetime.fromisoformat(text.upper())
            except ValueError:
                raise BadEvent(f"time must be RFC 3339 or epoch, not {shown(text)}") from None
    if isinstance(value, datetime):
        epoch = (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
        if not 0 <= epoch < _MILLISECONDS_FROM:  # as a number, it would be read as another time
            raise BadEvent(f"time must be between the years 1970 and 5138, not {value.isoformat()}")
        return epoch
    epoch = _amount_of("time", value, _MILLISECONDS_FROM * 1000)
    return epoch / 1000 if epoch >= _MILLISECONDS_FROM else epoch


def seconds_of(value: object) -> float | None:
    """Return a time on task in seconds, or None if it is not known."""
    if value is None or (type(value) is float and 0 <= value < _MAX_SECONDS):
        return value
    return _amount_of("seconds", value, _MAX_SECONDS)


def _amount_of(field: str, value: object, limit: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise BadEvent(f"{field} must be a number, not {shown(value)}")
    if value < 0 or not value < limit:
        raise BadEvent(f"{field} must be between 0 and {limit:g}, not {shown(value)}")
    return float(value)


def as_spelled(label: str, classes: Collection[str]) -> str:
    """Return the one class that a typed answer differs from only in case or outer spaces, or it."""
    if label in classes:
        return label
    alike = [name for name in classes if name.strip().casefold() == label.strip().casefold()]
    return alike[0] if len(alike) == 1 else label


def number_in(text: str) -> float:
    """Return the number that a text spells, or NaN."""
    try:
        number = float(text)
    except ValueError:
        return nan
    return number + 0.0 if abs(number) <= MAX_MAGNITUDE and "_" not in text else nan
