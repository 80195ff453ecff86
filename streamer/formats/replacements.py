"""Count the labels that replace their worker's earlier answer."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Ints
from streamer.core.api.columns import Labels
from streamer.core.api.events import Label

_REMEMBERED = 2_000_000  # labels, at 16 bytes each
_MIXER = np.int64(0x1E3779B97F4A7C15)
# A pair's two orders are two votes. A change of mind has a later time, or an id.
_VOTE, _ANSWER, _VERSION = ("item", "worker", "view", "left"), ("label",), ("time", "id")


class Replaced(NamedTuple):
    """Of the `labels` that were compared, those that changed an answer, and with no sign of why."""

    labels: int
    changed: int
    unexplained: int


class Replacements:
    """Holds hashes of each label's vote, answer and version."""

    def __init__(self) -> None:
        self._hashes: list[tuple[NDArray[Any], ...]] = []
        self._count = 0

    def add(self, labels: Sequence[Label]) -> None:
        """Note some labels."""
        if len(labels) and self._count < _REMEMBERED:
            self._count += len(labels)
            answers = _hashed(labels, _ANSWER)
            is_given = answers != hash(None)
            votes, versions = _hashed(labels, _VOTE), _hashed(labels, _VERSION)
            short = (each[is_given].astype(np.uint32) for each in (answers, versions))
            self._hashes.append((votes[is_given], *short))

    def count(self) -> Replaced:
        """Compare each label with its worker's last on the item."""
        if not self._hashes:
            return Replaced(0, 0, 0)
        votes = np.concatenate([each[0] for each in self._hashes])
        votes.sort()
        repeated = np.unique(votes[1:][votes[1:] == votes[:-1]])
        if not len(repeated):
            return Replaced(len(votes), 0, 0)
        rows = [
            repeated.take(repeated.searchsorted(own), mode="clip") == own
            for own, _, _ in self._hashes
        ]
        columns = [
            np.concatenate(list(map(np.compress, rows, each)))
            for each in zip(*self._hashes, strict=True)
        ]
        order = np.argsort(columns[0], kind="stable")
        is_again, is_same, is_as_old = (np.diff(column[order]) == 0 for column in columns)
        changed = is_again & ~is_same
        return Replaced(len(votes), int(changed.sum()), int((changed & is_as_old).sum()))


def _hashed(labels: Sequence[Label], fields: Sequence[str]) -> Ints:
    found = np.zeros(len(labels), np.int64)
    for field in fields:
        found *= _MIXER
        if not isinstance(labels, Labels):
            values = list(map(attrgetter(field), labels))
            found += _bits(values) if field == "time" else np.fromiter(map(hash, values), np.int64)
        elif (column := labels.columns.get(field)) is None:
            found += _bits([None]) if field == "time" else hash(getattr(labels.like, field))
        elif field == "time":
            found += _bits(column.values)[column.codes]
        else:
            found += np.fromiter(map(hash, column.values), np.int64)[column.codes]
        found ^= found >> 31 if fields[1:] else 0
    return found


def _bits(times: Sequence[float | None]) -> Ints:
    return np.asarray(times, np.float64).view(np.int64)
