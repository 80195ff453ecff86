"""Answers and durations, from the text of a cell."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.policy import Policy
from streamer.formats.decimals import Decimals
from streamer.formats.reading import Options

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
        *,
        may_be_european: bool = False,
    ) -> None:
        self._policy = policy = options.policy or Policy()
        declared = {name for view in {"", *policy.views} for name in policy.classes_of(view)}
        self._skips = (_MISSING - declared) | set(options.skip)
        self._answers, self._durations = (
            Decimals(file, options.decimal, cells, may_be_european=may_be_european)
            for cells in (answers, seconds)
        )
        # The same few cells come a million times.
        self.answer = lru_cache(_REMEMBERED)(self._answer)
        self.seconds = lru_cache(_REMEMBERED)(self._seconds)

    def _answer(self, cell: str, view: str) -> str | None:
        """Return an answer as it is spelled, or None for a skip."""
        text = cell.strip()
        if text in self._skips:
            return None
        if self._policy.scale_of(view) == "numeric":
            return None if text in UNKNOWN else self._answers.plain(text)
        return cell

    def _seconds(self, cell: str) -> float | None:
        """Return a time on task, given as seconds or as h:mm:ss."""
        text = cell.strip()
        if text in UNKNOWN:
            return None
        if clock := _CLOCK.fullmatch(text):
            return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
        try:
            return float(self._durations.plain(text))
        except ValueError:
            raise BadEvent(f"seconds must be a number or h:mm:ss, not {shown(cell)}") from None
