"""The tables that have a row for each vote or class, by column; and the pay that votes earn."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

from streamer.core.api.columns import Coded
from streamer.core.api.outputs import Vote
from streamer.formats.sheets import VOTES

if TYPE_CHECKING:
    from streamer.core.project import Project

Columns = list[list[Any]]

_ROWS_PER_BLOCK = 16_384


class Period(NamedTuple):
    """The labels from `since` up to `until`, in epoch seconds, of one team. None is no limit."""

    since: float | None = None
    until: float | None = None
    team: str | None = None


ALWAYS = Period()


def vote_blocks(project: "Project", period: Period) -> Iterator[Columns]:
    """Yield the columns of votes.csv, many rows at a time."""
    places = [Vote.__struct_fields__.index(name) for name in VOTES.columns]
    return ([block[at] for at in places] for block in project.vote_columns(*period))


def soft_label_blocks(project: "Project", views: Iterable[str]) -> Iterator[Columns]:
    """Yield the columns of soft_labels.csv, many rows at a time."""
    for view in views:
        items, labels, *chances = project.soft_labels(view)
        for start in range(0, len(items.codes), _ROWS_PER_BLOCK):
            rows = slice(start, start + _ROWS_PER_BLOCK)
            item, label = (
                Coded(each.values, each.codes[rows]).tolist() for each in (items, labels)
            )
            shares = (each[rows].round(4).tolist() for each in chances)
            yield [item, [view] * len(item), label, *shares]


class Pay:
    """Counts each worker's votes as they pass on their way to a file."""

    def __init__(self, views: int) -> None:
        self._counts: list[Counter[str]] = [Counter(), Counter(), Counter()]
        self._tasks: set[tuple[str, str]] | None = set() if views > 1 else None

    def counting(self, blocks: Iterable[Columns]) -> Iterator[Columns]:
        """Yield the blocks of `vote_blocks` as they are."""
        for block in blocks:
            item, _, worker, _, _, agrees, counted, *_ = block
            own = worker, compress(worker, counted), compress(worker, agrees)
            for counts, workers in zip(self._counts, own, strict=True):
                counts.update(workers)
            if self._tasks is not None:
                self._tasks.update(zip(worker, item, strict=True))
            yield block

    def rows(self) -> list[tuple[object, ...]]:
        """Return a row of pay.csv for each worker so far, by name."""
        labels = self._counts[0]
        tasks = labels if self._tasks is None else Counter(worker for worker, _ in self._tasks)
        return [(w, *(counts[w] for counts in self._counts), tasks[w]) for w in sorted(labels)]
