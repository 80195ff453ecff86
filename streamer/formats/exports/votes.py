"""The tables that have a row for each vote or class, by column; and the pay that votes earn."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from streamer.core.api.columns import Block, Coded
from streamer.core.api.outputs import Vote
from streamer.formats.sheets import VOTES

if TYPE_CHECKING:
    from streamer.core.project import Project

_ROWS_PER_BLOCK = 16_384


class Period(NamedTuple):
    """The labels from `since` up to `until`, in epoch seconds, of one team. None is no limit."""

    since: float | None = None
    until: float | None = None
    team: str | None = None


ALWAYS = Period()


def vote_blocks(project: "Project", period: Period) -> Iterator[Block]:
    """Yield the columns of votes.csv, many rows at a time."""
    places = [Vote.__struct_fields__.index(name) for name in VOTES.columns]
    return ([block[at] for at in places] for block in project.vote_columns(*period))


def soft_label_blocks(project: "Project", views: Iterable[str]) -> Iterator[Block]:
    """Yield the columns of soft_labels.csv, many rows at a time."""
    for view in views:
        items, labels, *chances = project.soft_labels(view)
        for start in range(0, len(items.codes), _ROWS_PER_BLOCK):
            rows = slice(start, start + _ROWS_PER_BLOCK)
            item, label = (Coded(each.values, each.codes[rows]) for each in (items, labels))
            view_names = Coded([view], np.zeros_like(item.codes))
            yield item, view_names, label, *(each[rows].round(4) for each in chances)


class Pay:
    """Counts each worker's votes as they pass on their way to a file."""

    def __init__(self, views: int) -> None:
        self._workers: list[str] = []  # the same in all blocks
        self._counts: Any = 0  # (labels, counted or agreeing; worker)
        self._tasks: set[tuple[str, str]] | None = set() if views > 1 else None

    def counting(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Yield the blocks of `vote_blocks` as they are."""
        for block in blocks:
            item, _, worker, _, _, agrees, counted, *_ = cast(Any, block)
            self._workers, codes = worker
            own = codes, codes[counted], codes[np.array(agrees.values, np.bool_)[agrees.codes]]
            self._counts += np.array([np.bincount(x, minlength=len(self._workers)) for x in own])
            if self._tasks is not None:
                self._tasks.update(zip(worker.tolist(), item.tolist(), strict=True))
            yield block

    def rows(self) -> list[tuple[object, ...]]:
        """Return a row of pay.csv for each worker so far, by name."""
        if not self._workers:
            return []
        tasks = Counter(worker for worker, _ in self._tasks or ())
        found = zip(self._workers, self._counts.T.tolist(), strict=True)
        return [(name, *own, tasks[name] or own[0]) for name, own in sorted(found)]
