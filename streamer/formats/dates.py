"""Dates as platforms and spreadsheets spell them."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser

from streamer.arrays import Floats
from streamer.core.api.fields import BadEvent, shown, time_of
from streamer.formats.cells import UNKNOWN
from streamer.formats.decimals import numbers_within
from streamer.formats.reading import BadFile, DateOrder, Notes

_MAX_CHARS = 100
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)(\d{6})?")
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6}
_ZONE_HOURS |= {"CDT": -5, "EST": -5, "EDT": -4, "CET": 1, "CEST": 2, "JST": 9, "MSK": 3}
# dateutil reads "GMT+2" as POSIX does, two hours behind; browsers and people mean ahead.
_ZONE_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)$")
_NO_DATE = datetime(1, 1, 1)
_EPOCH, _NAIVE_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1970, 1, 1)
# A spreadsheet counts days from 1900; these are 2009 to 2036. As epoch seconds they would all fall
# within three hours of 1 January 1970.
_DAY_NUMBER = re.compile(r"4\d{4}(?:[.,]\d+)?")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_DAYS_TO_1970 = 25_569


class Dates:
    """Reads one file's times. Whether 01/02/2024 is in January is settled for the whole file.

    `cells` starts a pass over all the times. `usual` applies if none of them shows the order.
    """

    def __init__(
        self,
        file: str,
        order: DateOrder | None,
        cells: Callable[[], Iterable[str]],
        notes: Notes,
        usual: DateOrder | None = None,
    ) -> None:
        self._notes = notes
        self._file, self._order, self._cells, self._usual = file, order, cells, usual
        self._are_days: bool | None = None
        self._last: tuple[str, float | None] = ("", None)

    def read(self, value: object) -> float | None:
        """Return epoch seconds, or None if they are not known. A time without a zone is UTC."""
        try:
            if isinstance(value, str):
                value = self.of_text(value)
            return time_of(value) if value == value else None  # pandas writes a gap as NaN
        except BadEvent as error:
            self._notes.note("time", error)
            return None

    def of_column(self, cells: list[str]) -> Sequence[float | None]:
        """Return the epoch seconds in many cells, or raise BadEvent."""
        return numbers_within(cells, 1e9, 1e10) or [time_of(self.of_text(cell)) for cell in cells]

    def of_text(self, cell: str) -> float | None:
        """Return the number in a cell, not yet checked for its range, or raise BadEvent."""
        if cell[:1] == "1" and cell[9:10].isdigit() and cell[10:11] in ".":
            try:  # epoch seconds, which need none of the steps below
                return float(cell)
            except ValueError:
                pass
        if cell[4:5] == "-":
            try:  # nor does RFC 3339
                moment = datetime.fromisoformat(cell)
                return (moment - (_EPOCH if moment.tzinfo else _NAIVE_EPOCH)).total_seconds()
            except ValueError:
                pass
        if cell != self._last[0]:
            self._last = cell, self._parse(cell.strip())
        return self._last[1]

    def describe(self) -> list[str]:
        """Say what has been settled about the times."""
        orders = {"dmy": "dates have the day first", "mdy": "dates have the month first"}
        found = [orders[self._order]] if self._order else []
        return [*found, "times are a spreadsheet's day numbers"] if self._are_days else found

    def _parse(self, text: str) -> float | None:
        if text in UNKNOWN:
            return None
        if _DAY_NUMBER.fullmatch(text):
            if self._are_days is None:
                numbers = filter(_NUMBER.fullmatch, map(str.strip, self._cells()))
                self._are_days = all(map(_DAY_NUMBER.fullmatch, numbers))
            if self._are_days:
                return round((float(text.replace(",", ".")) - _DAYS_TO_1970) * 86_400, 3)
        if len(text) in (8, 14) and (compact := _COMPACT.fullmatch(text)):
            text = f"{compact[1]}T{compact[2] or '00'}"
        if text[4:5] == "-":
            with suppress(ValueError):
                return _epoch(datetime.fromisoformat(text))
        with suppress(BadEvent):
            return time_of(text)
        if len(text) <= _MAX_CHARS:
            spelled = _YEAR_LAST.sub(self._year_first, _ZONE_BEFORE_OFFSET.sub("", text), count=1)
            with suppress(ValueError):
                return _epoch(datetime.fromisoformat(spelled))
            with suppress(ValueError, ArithmeticError):
                moment = parser.parse(spelled, default=_NO_DATE, tzinfos=_zone_offset_s)
                if moment.year > _NO_DATE.year:
                    return _epoch(moment)
        raise BadEvent(f"time {shown(text)} is not a date; write it as 2024-01-31T09:30:00Z")

    def _year_first(self, date: re.Match[str]) -> str:
        first, second, year = int(date[1]), int(date[3]), int(date[4])
        if self._order is None and first != second:
            self._order = self._find_order(date[0])
        day, month = (first, second) if self._order == "dmy" else (second, first)
        if month > 12:
            raise BadEvent(f"time {shown(date.string)} has no month {month}; see --dates")
        return f"{year + 2000 if year < 100 else year:04}-{month:02}-{day:02}"

    def _find_order(self, example: str) -> DateOrder:
        shows: dict[DateOrder, str] = {}
        for cell in self._cells():
            date = _YEAR_LAST.search(cell[:_MAX_CHARS])
            if (
                date
                and min(int(date[1]), int(date[3])) <= 12 < max(int(date[1]), int(date[3])) < 32
            ):
                shows.setdefault("dmy" if int(date[1]) > 12 else "mdy", date[0])
        if len(shows) == 1:
            return next(iter(shows))
        if not shows and self._usual:
            return self._usual
        doubt = (
            f"{shows['dmy']} has the day first and {shows['mdy']} the month"
            if shows
            else f"the date {example} could have the day or the month first"
        )
        raise BadFile(f"{self._file}: {doubt}; say which with --dates dmy or --dates mdy")


def epochs(numbers: Floats | None) -> Floats | None:
    """Return numbers if they can only be epoch seconds."""
    return numbers if numbers is not None and ((numbers >= 1e9) & (numbers < 1e10)).all() else None


def _epoch(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _zone_offset_s(name: str | None, offset_s: int | None) -> int:
    if offset_s is None and name is not None and name not in _ZONE_HOURS:
        raise ValueError(name)
    return _ZONE_HOURS[name or "UTC"] * 3600 if offset_s is None else offset_s
