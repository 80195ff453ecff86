"""Answers and durations, from the text of a cell."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

from streamer.core.api.fields import NOTHING, BadEvent, label_of, seconds_of, shown
from streamer.core.api.policy import Policy
from streamer.core.api.shapes import OBJECT_SCALES
from streamer.formats.decimals import Decimals, numbers_within
from streamer.formats.lists import find_joint, nested_in
from streamer.formats.reading import Options, Unread

# What programs write for a missing value. "None" and "NA" are also real answers: see --skip.
_MISSING = frozenset({"", "NaN", "nan", "NAN", "null", "NULL", "Null", "#N/A", "<NA>", "\\N"})
# Where a number or a time belongs, these too can only mean that it is not known.
UNKNOWN = _MISSING | {"NA", "N/A", "n/a", "None", "NaT", "-"}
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
        unread: Unread,
        *,
        may_be_european: bool = False,
    ) -> None:
        self.policy = policy = options.policy or Policy()
        self.listed_in: set[str] = set()  # the views in which one value has been a whole list
        self._file, self._split, self._cells, self._unread = file, options.split, answers, unread
        self._declared = {name for view in {"", *policy.views} for name in policy.classes_of(view)}
        self._skips = (_MISSING - self._declared) | set(options.skip)
        self._answers, self._durations = (
            Decimals(file, options.decimal, cells, may_be_european=may_be_european)
            for cells in (answers, seconds)
        )
        # The same few cells come a million times.
        self.answer = lru_cache(_REMEMBERED)(self._answer)
        self.seconds_in = lru_cache(_REMEMBERED)(self._seconds_in)

    def of_json(self, value: object, view: str) -> str | None:
        """Return the answer in a JSON value, or None for a skip."""
        if isinstance(value, str):
            return self.answer(value, view)
        if not isinstance(value, list):
            return label_of("label", value)
        if value:  # a file with a row for each object needs `[]` too
            self.listed_in.add(view)
        answer = label_of("label", value)
        return None if answer == NOTHING and self.policy.scale_of(view) == "numeric" else answer

    def choices(self, names: Iterable[Any], view: str) -> str | None:
        """Return the answer in which these were ticked: their set, even if they are numbers."""
        ticked = dict.fromkeys(filter(None, (label_of("a choice", name) for name in names)))
        if len(ticked) == 1 and self.policy.scale_of(view) != "tags":
            return self.answer(next(iter(ticked)), view)
        return self.of_json(list(ticked), view)

    def seconds(self, value: object) -> float | None:
        """Return a time on task, or None if it is not known."""
        try:
            if isinstance(value, str):
                return self.seconds_in(value)
            return seconds_of(value) if value == value else None  # pandas writes a gap as NaN
        except BadEvent as error:
            self._unread.note("seconds", error)
            return None

    def seconds_in_column(self, cells: list[str]) -> Sequence[float | None]:
        """Return the times on task in many cells, or raise BadEvent."""
        numbers = numbers_within(cells, 0, 1e6) if self._durations.are_plain(cells) else None
        return numbers or list(map(self.seconds_in, cells))

    def describe(self) -> list[str]:
        """Say what has been settled about the answers."""
        joint = self.__dict__.get("_joint")
        return [f"a cell's tags are split at {joint!r}"] if joint else []

    @cached_property
    def _joint(self) -> str:
        return find_joint(self._file, self._cells()) if self._split is None else self._split

    def _answer(self, cell: str, view: str) -> str | None:
        """Return an answer as it is spelled, or None for a skip."""
        text = cell.strip()
        if text in self._skips:
            return None
        scale = self.policy.scale_of(view)
        if scale == "numeric":
            return None if text in UNKNOWN else self._answers.plain(text)
        if scale == "pair" or cell in self._declared:
            return cell
        nested = nested_in(text)
        if isinstance(nested, list) or (nested is not None and scale in OBJECT_SCALES):
            return self.of_json(nested, view)
        if scale == "tags" and text.startswith(('["', "['")):
            raise BadEvent(f"{shown(text)} is not a whole list")
        joint = self._joint if scale == "tags" else self._split
        if joint and joint in text:
            return self.choices((part.strip() for part in text.split(joint)), view)
        return label_of("label", [text]) if scale == "tags" else cell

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
