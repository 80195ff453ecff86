"""Answers and durations, from the text of a cell."""

import re

from streamer.core.fields import BadEvent, shown
from streamer.core.policy import Policy
from streamer.formats.reading import Options

# What programs write for a missing value. "None" and "NA" are also real answers: see --skip.
_MISSING = frozenset({"", "NaN", "nan", "NAN", "null", "NULL", "Null", "#N/A", "<NA>", "\\N"})
_GROUPED = re.compile(r"[+-]?\d{1,3}(?:([., '\u00a0\u202f])\d{3})(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
_COMMA_DECIMAL = re.compile(r"[+-]?\d+,\d+")
_CLOCK = re.compile(r"(\d{1,4}):([0-5]\d):([0-5]\d(?:\.\d+)?)")


class Values:
    """Reads one file's answers and numbers."""

    def __init__(self, options: Options) -> None:
        self._policy = policy = options.policy or Policy()
        self._decimal = options.decimal
        views = {"", *policy.views}
        declared = {name for view in views for name in policy.classes_of(view)}
        self.skips = (_MISSING - declared) | set(options.skip)
        self.has_numbers = any(policy.scale_of(view) == "numeric" for view in views)

    def answer(self, cell: str, view: str) -> str | None:
        """Return an answer as it is spelled, or None for a skip."""
        text = cell.strip()
        if text in self.skips:
            return None
        if self.has_numbers and self._policy.scale_of(view) == "numeric":
            return self._number("label", text)
        return cell

    def seconds(self, cell: str) -> float | None:
        """Return a time on task, given as seconds or as h:mm:ss."""
        text = cell.strip()
        if text in _MISSING or text == "NA":
            return None
        try:
            return float(self._number("seconds", text))
        except BadEvent:
            raise
        except ValueError:
            if clock := _CLOCK.fullmatch(text):
                return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
            raise BadEvent(f"seconds must be a number or h:mm:ss, not {shown(cell)}") from None

    def _number(self, field: str, text: str) -> str:
        """Spell a number with a decimal point and no grouping; leave other text as it is."""
        if self._decimal != "comma" and text.replace(".", "", 1).isdigit():
            return text
        grouped = None if text.lstrip("+-").startswith("0") else _GROUPED.fullmatch(text)
        if not grouped:
            return text.replace(",", ".") if _COMMA_DECIMAL.fullmatch(text) else text
        mark = grouped[1]
        if mark in ",." and text.count(mark) == 1 and not grouped[2]:
            if mark == "," and self._decimal is None:
                raise BadEvent(
                    f"the comma in {field} {shown(text)} could mark decimals or thousands; "
                    "say which with --decimal comma or --decimal point"
                )
            if (mark == ",") == (self._decimal == "comma"):
                return text.replace(",", ".")
        return text.replace(mark, "").replace(",", ".")
