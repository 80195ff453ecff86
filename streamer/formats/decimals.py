"""Numbers with either decimal mark, and with their thousands grouped."""

import math
import re
from collections.abc import Callable, Iterable
from itertools import islice

from streamer.formats.reading import BadFile, DecimalMark

_GROUPED = re.compile(r"[+-]?\d{1,3}(?:([., '\u00a0\u202f])\d{3})(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL = re.compile(r"[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?")
_THREE_DIGITS = re.compile(r"\.\d{3}(?!\d)")
_CELLS_THAT_SETTLE = 200


class Decimals:
    """Reads one kind of number in a file. Whether 1.250 is 1250 is settled for all of them.

    `cells` starts a pass over those numbers. If none shows the mark, a point is taken for it,
    unless the file `may_be_european`.
    """

    def __init__(
        self,
        file: str,
        mark: DecimalMark | None,
        cells: Callable[[], Iterable[str]],
        *,
        may_be_european: bool = False,
    ) -> None:
        self._file, self._mark, self._cells = file, mark, cells
        self._may_be_european = may_be_european

    def are_plain(self, cells: list[str]) -> bool:
        """Say whether a point in any of these cells can only mark decimals."""
        return self._mark == "point" or not _THREE_DIGITS.search(" ".join(cells))

    def plain(self, text: str) -> str:
        """Spell a number with a decimal point and no grouping; leave other text as it is."""
        text = text.replace("\N{MINUS SIGN}", "-")
        if either := _EITHER.fullmatch(text):
            self._mark = self._mark or self._find_mark(text)
            is_decimal = (either[1] == ",") == (self._mark == "comma")
            return text.replace(either[1], "." if is_decimal else "")
        if _DECIMAL.fullmatch(text):
            return text.replace(",", ".")
        if grouped := _GROUPED.fullmatch(text):
            return text.replace(grouped[1], "").replace(",", ".")
        return text

    def _find_mark(self, example: str) -> DecimalMark:
        telling = ((mark, cell) for cell in self._cells() if (mark := _mark_in(cell.strip())))
        shows = dict(islice(telling, _CELLS_THAT_SETTLE))
        if len(shows) == 1:
            return next(iter(shows))
        if not shows and "." in example and not self._may_be_european:
            return "point"
        both = f", since both {' and '.join(shows.values())} occur" if shows else ""
        raise BadFile(
            f"{self._file}: the mark in {example} could be for decimals or thousands{both}; "
            "say which marks decimals with --decimal point or --decimal comma"
        )


def numbers_within(cells: list[str], low: float, high: float) -> list[float] | None:
    """Return a column's numbers at once, if all are plain and in this range."""
    try:
        numbers = list(map(float, cells))
    except ValueError:
        return None
    is_within = low <= min(numbers) and max(numbers) < high and not math.isnan(sum(numbers))
    return numbers if is_within else None


def _mark_in(text: str) -> DecimalMark | None:
    """Return the decimal mark that a number shows beyond doubt."""
    if _EITHER.fullmatch(text):
        return None
    if decimal := _DECIMAL.fullmatch(text):
        return "comma" if decimal[1] == "," else "point"
    grouped = _GROUPED.fullmatch(text)
    if grouped and (grouped[2] == "," or grouped[1] == "."):
        return "comma"
    return "point" if grouped and (grouped[2] == "." or grouped[1] == ",") else None
