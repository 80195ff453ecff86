"""Answers and durations, from the text of a cell."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from streamer.core.api.fields import (
    NOTHING,
    BadEvent,
    as_one_class,
    label_of,
    number_text,
    seconds_of,
    shown,
)
from streamer.core.api.policy import Policy
from streamer.core.api.shapes import OBJECT_SCALES
from streamer.formats.decimals import Decimals, numbers_within
from streamer.formats.lists import JOINTS, find_joint, nested_in
from streamer.formats.objects import KEYS, number_in, objects_in
from streamer.formats.reading import Notes, Options

# What programs write for a missing value. "None" and "NA" are also real answers: see --skip.
_MISSING = frozenset({"", "NaN", "nan", "NAN", "null", "NULL", "Null", "#N/A", "<NA>", "\\N"})
# Where a number or a time belongs, these too can only mean that it is not known.
UNKNOWN = _MISSING | {"NA", "N/A", "n/a", "None", "NaT", "-"}
# What a spreadsheet writes for a formula that failed.
_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|ERROR!)|Err:\d{3}")
# Each way of ticking a cell: what means yes, and what means no.
TICKS = (({"1"}, {"0"}), ({"true"}, {"false"}), ({"yes", "y", "x"}, {"no", "n"}))
YES, NO = (set.union(*each) for each in zip(*TICKS, strict=True))
_CLOCK = re.compile(r"(\d{1,4}):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_REMEMBERED = 1 << 14

Pass = Callable[[], Iterable[str]]


class Values:
    """Reads one file's answers and times on task. `answers` and `seconds` each start a pass."""

    def __init__(
        self,
        file: str,
        options: Options,
        answers: Pass,
        seconds: Pass,
        notes: Notes,
        *,
        may_be_european: bool = False,
    ) -> None:
        self.policy = policy = options.policy or Policy()
        self.listed_in: set[str] = set()  # the views in which one value has been a whole list
        self._file, self._split, self._cells, self._notes = file, options.split, answers, notes
        self._declared = {name for view in {"", *policy.views} for name in policy.classes_of(view)}
        self._skips = (_MISSING - self._declared) | set(options.skip)
        self._answers, self._durations = (
            Decimals(file, options.decimal, cells, may_be_european=may_be_european)
            for cells in (answers, seconds)
        )
        # The same few cells come a million times.
        self._remembered = lru_cache(_REMEMBERED)(self._answer)
        self.seconds_in = lru_cache(_REMEMBERED)(self._seconds_in)
        self._may_rank = options.is_for_service and not options.has_scale
        self.skips_errors = True
        self._errors: set[str] = set()

    def answer(self, cell: str, view: str, text: str = "") -> str | None:
        """Return the answer in a cell, or None for a skip. `text` is what any spans are on."""
        return (
            self._answer(cell, view, text) if "{" in cell or text else self._remembered(cell, view)
        )

    def of_json(self, value: object, view: str, text: str = "") -> str | None:
        """Return the answer in a JSON value, or None for a skip."""
        if isinstance(value, str):
            return self.answer(value, view, text)
        scale = self.policy.scale_of(view)
        if scale == "ranking" and isinstance(value, list | dict):
            return ranking_of(value)
        if scale in KEYS and isinstance(value, list | dict):
            found = objects_in(
                value if isinstance(value, list) else [value], scale, self._notes, text
            )
            value = found if isinstance(value, list) else found[0]
        if not isinstance(value, list):
            return label_of("label", value)
        if value:  # a file with a row for each object needs `[]` too
            self.listed_in.add(view)
        answer = label_of("label", value)
        if answer is None or (answer == NOTHING and scale == "numeric"):
            return None
        return answer if self._may_rank else as_one_class(answer)

    def choices(self, names: Iterable[Any], view: str) -> str | None:
        """Return the answer in which these were ticked: their set, even if they are numbers."""
        ticked = dict.fromkeys(filter(None, (label_of("a choice", name) for name in names)))
        if len(ticked) == 1 and self.policy.scale_of(view) != "tags":
            return self.answer(next(iter(ticked)), view)
        return self.of_json(sorted(ticked), view)

    def seconds(self, value: object) -> float | None:
        """Return a time on task, or None if it is not known."""
        try:
            if isinstance(value, str):
                return self.seconds_in(value)
            return seconds_of(value) if value == value else None  # pandas writes a gap as NaN
        except BadEvent as error:
            self._notes.note("seconds", error)
            return None

    def seconds_in_column(self, cells: list[str]) -> Sequence[float | None]:
        """Return the times on task in many cells, or raise BadEvent."""
        numbers = numbers_within(cells, 0, 1e6) if self._durations.are_plain(cells) else None
        return numbers or list(map(self.seconds_in, cells))

    def describe(self) -> list[str]:
        """Say what has been settled about the answers."""
        joint = self.__dict__.get("_joint")
        return [f"a cell's tags are split at {joint!r}"] if joint else []

    def warnings(self) -> list[str]:
        """Say how many of the answers are a spreadsheet's errors."""
        if not self._errors:
            return []
        count = sum(cell.strip() in self._errors for cell in self._cells())
        what = f"a spreadsheet's errors such as {min(self._errors)} count as skips"
        return [f"{what}: {count:,} of the answers" if count else what]

    @cached_property
    def _joint(self) -> str:
        return find_joint(self._file, self._cells()) if self._split is None else self._split

    def _answer(self, cell: str, view: str, marked: str = "") -> str | None:
        text = cell.strip()
        if text in self._skips:
            return None
        if self.skips_errors and _ERROR.fullmatch(text) and text not in self._declared:
            self._errors.add(text)
            return None
        scale = self.policy.scale_of(view)
        if scale == "numeric":
            return None if text in UNKNOWN else self._answers.plain(text)
        if scale in ("pair", "text") or cell in self._declared:
            return cell
        nested = nested_in(text)
        if isinstance(nested, list) or (
            nested is not None and scale in (*OBJECT_SCALES, "ranking")
        ):
            return self.of_json(nested, view, marked)
        if scale == "ranking":
            return text if text[0] == "[" else ranking_of(self._places(text))
        if scale == "tags" and text.startswith(('["', "['")):
            raise BadEvent(f"{shown(text)} is not a whole list")
        joint = self._joint if scale == "tags" else self._split
        if joint and joint in text:
            return self.choices((part.strip() for part in text.split(joint)), view)
        return label_of("label", [text]) if scale == "tags" else cell

    def _places(self, text: str) -> list[list[str]]:
        """Split a ranking that is written as a > b = c, or as a list with some mark between."""
        marks = (mark for mark in (">", *JOINTS) if mark in text and mark != "#")
        places = text.split(self._split or next(marks, ">"))
        return [[name.strip() for name in place.split("=")] for place in places]

    def _seconds_in(self, cell: str) -> float | None:
        """Return a time on task, given as seconds or as h:mm:ss, or raise BadEvent."""
        text = cell.strip()
        if text in UNKNOWN:
            return None
        if clock := _CLOCK.fullmatch(text):
            return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
        try:
            number = float(self._durations.plain(text))
        except ValueError:
            raise BadEvent(f"seconds must be a number or h:mm:ss, not {shown(cell)}") from None
        return seconds_of(number)


def ranking_of(value: Any) -> str | None:
    """Return a ranking as JSON, from a list with the best first or from each name's rank."""
    if isinstance(value, dict) and value.keys() == {"rank", "value"}:
        value = [
            dict(zip(value, one, strict=True))
            for one in zip(*map(_list, value.values()), strict=False)
        ]
    ranks = list(value.items()) if isinstance(value, dict) else []
    if isinstance(value, list) and all(isinstance(one, dict) for one in value):
        ranks = [(one.get("value"), one.get("rank")) for one in value]
    if ranks:
        if not all(type(rank) in (int, float) for _, rank in ranks):
            raise BadEvent(f"each name in a ranking needs a number as its rank: {shown(value)}")
        order = sorted({rank for _, rank in ranks})
        value = [[name for name, own in ranks if own == rank] for rank in order]
    if not value:
        return None
    places = [x[0] if isinstance(x, list) and len(x) == 1 else x for x in _list(value)]
    return cell_text(places)


def flag_of(field: str, value: object) -> bool:
    """Return a yes or a no as people write it. A gap is no."""
    if (tick := tick_of(value)) and tick not in YES and tick not in NO:
        raise BadEvent(f"{field} must be true or false, not {shown(value)}")
    return tick in YES


def tick_of(value: object) -> str:
    """Return a cell as TICKS would have it, or the empty text for a gap."""
    text = cell_text(value).strip()
    return "" if text in UNKNOWN else cell_text(number_in(text)).casefold()


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def cell_text(value: object) -> str:
    """Return a value of JSON, a workbook or a DataFrame as a CSV file would spell it."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | set | frozenset | dict):
        try:
            return msgspec.json.encode(value, enc_hook=_plain).decode()
        except (TypeError, ValueError, RecursionError):
            return repr(value)
    if value is None or value != value:
        return ""
    if isinstance(value, timedelta):
        return number_text(value.total_seconds())
    if isinstance(value, float):
        return number_text(float(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
