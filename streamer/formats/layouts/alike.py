"""Tell the columns of a wide table that hold answers from those that hold something else."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from statistics import median_low

from streamer.core.api.fields import shown
from streamer.formats.cells import UNKNOWN
from streamer.formats.columns import can_name, key_of
from streamer.formats.reading import listed
from streamer.formats.table import Cells

SUMMARIES = {"total", "totals", "grandtotal", "sum", "mean", "average", "avg", "median"}
WHOLE_FLOAT = re.compile(r"-?\d+\.0")  # as pandas writes a whole number in a column with gaps

_SAMPLE_CELLS = 200_000
_ROUNDS = 10
_OTHER_NAMES = SUMMARIES | set(
    "mode std sd stdev variance count votes agreement agree match kappa confidence note notes "  # noqa: SIM905
    "comment comments remark remarks batch split fold round set group source domain category "
    "language index order length status age gender country".split()
)
_OTHER_STARTS = ("majority", "consensus", "final", "adjudicat", "unnamed", "gold", "numberof")
_NUMBERED = re.compile(r"(.+?)(\d+)")
_NUMBER = re.compile(r"[+-]?[\d.,]*\d(?:[eE][+-]?\d+)?")


def is_number(text: str) -> bool:
    """Say whether a cell is a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(text))


def is_beside_answers(name: str) -> bool:
    """Say whether a column's name shows that it is no worker's and no item's."""
    key = key_of(name)
    is_role = any(can_name(role, name) for role in ("truth", "item", "time", "seconds"))
    return is_role or key in _OTHER_NAMES or key.startswith(_OTHER_STARTS)


def stem_of(name: str) -> str:
    """Return "rater" for "Rater 2" or "rater_b", and the empty text if a name is not numbered."""
    if numbered := _NUMBERED.fullmatch(key_of(name)):
        return numbered[1]
    stem = key_of(name)[:-1]
    return stem if can_name("worker", stem) or can_name("label", stem) else ""


def numbered_as(role: str, name: str) -> bool:
    """Say whether a name is a role's with a number or a letter after it."""
    return not can_name(role, name) and can_name(role, stem_of(name))


def counts_up(cells: Sequence[str]) -> bool:
    """Say whether cells are 0, 1, 2 or 1, 2, 3 and so on."""
    if not cells or cells[0] not in ("0", "1") or not all(map(str.isdecimal, cells)):
        return False
    return all(len(b) < 10 and int(b) == int(a) + 1 for a, b in pairwise(cells))


class Sample:
    """A table's first rows, and the values in each of its columns."""

    def __init__(self, rows: Iterable[Cells], width: int) -> None:
        self.rows = [list(map(str.strip, row)) for row in islice(rows, _SAMPLE_CELLS // width)]
        self.values = [
            Counter(plain(row[at]) for row in self.rows if row[at] not in UNKNOWN)
            for at in range(width)
        ]
        self._totals = [values.total() for values in self.values]

    def column(self, at: int) -> list[str]:
        """Return a column's cells."""
        return [row[at] for row in self.rows]

    def vocabulary(self, columns: Iterable[int]) -> set[str]:
        """Return the values that any of these columns has."""
        return {value for at in columns for value in self.values[at]}

    def is_unique(self, at: int) -> bool:
        """Say whether no value comes twice in a column."""
        return len(self.values[at]) == self.values[at].total() > 0

    def is_within(self, at: int, vocabulary: set[str]) -> bool:
        """Say whether at least half of a column's cells are among these values."""
        own = self.values[at]
        return 2 * sum(n for value, n in own.items() if value in vocabulary) >= own.total()

    def numeric(self, columns: Iterable[int]) -> list[int]:
        """Return the columns of amounts. One that merely counts the rows is not among them."""
        return [
            at
            for at in columns
            if self.is_within(at, set(filter(is_number, self.values[at])))
            and not (len(self.rows) > 5 and counts_up(self.column(at)))
        ]

    def alike(self, columns: Sequence[int], sure: Sequence[int] = ()) -> list[int]:
        """Return the columns that share their values with the `sure`, or with the most typical."""
        givers = Counter(value for at in columns for value in self.values[at])

        def typicality(at: int) -> tuple[float, int]:
            own = self.values[at]
            return sum(givers[value] * n for value, n in own.items()) / (own.total() or 1), -len(
                own
            )

        found = set(sure or sorted(columns, key=typicality)[-1:])
        shared = {value for value, count in givers.items() if count > 1}
        others = {at for at in columns if self.is_within(at, shared)}
        for _ in range(_ROUNDS):
            vocabulary = self.vocabulary(found)
            more = {
                at
                for at in others - found
                if not self.values[at] or not vocabulary.isdisjoint(self.values[at])
            }
            if not more:
                break
            found |= more
        return sorted(found)

    def items(self, columns: Sequence[int]) -> tuple[list[int], list[int]]:
        """Return the columns that can be items, and those of them that are in doubt.

        An item may be the only one of its class, so it takes more to leave one out than a worker.
        """
        columns = [at for at in columns if not self._chooses_the_others(at, columns)]
        usual = set(self.alike(columns))
        if 3 * len(usual) < 2 * len(columns):
            return [at for at in columns if not (self.is_unique(at) and self.rows[5:])], []
        unanimous = [at for at in columns if at not in usual and len(self.values[at]) == 1]
        return sorted({*usual, *unanimous}), unanimous if len(usual) >= 5 else []

    def _chooses_the_others(self, at: int, columns: Sequence[int]) -> bool:
        """Say whether a column's value fixes which of the others a row answers, as a set's does."""
        own = self.values[at]
        if own.total() < 0.9 * len(self.rows) or not 1 < len(own) <= own.total() / 2:
            return False
        if 1.5 * self._usual_answers(columns) > own.total():
            return False
        asked: dict[str, Counter[tuple[bool, ...]]] = {}
        for row in self.rows:
            asked.setdefault(row[at], Counter())[tuple(not row[other] for other in columns)] += 1
        usual = [patterns.most_common(1)[0] for patterns in asked.values()]
        return sum(n for _, n in usual) >= 0.8 * len(self.rows) and len(dict(usual)) > 1

    def _usual_answers(self, columns: Sequence[int]) -> int:
        return median_low(self._totals[at] for at in columns)


def doubts_of(role: str, left_out: Sequence[str], kept: Sequence[str] = ()) -> list[str]:
    """Say which columns are unlike the rest, and what was done with them."""
    doubts = []
    if left_out:
        names = listed(map(shown, left_out))
        doubts.append(f"not taken as {role}s: {names}; to choose the columns, give --label")
    if kept:
        names = listed(map(shown, kept))
        doubts.append(f"taken as {role}s, though unlike the rest: {names}; see --ignore")
    return doubts


def plain(cell: str) -> str:
    """Spell 1.0 as 1."""
    return cell[:-2] if WHOLE_FLOAT.fullmatch(cell) else cell
