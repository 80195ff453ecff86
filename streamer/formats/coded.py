"""Work on events by column, whether they come as Labels or one by one."""

from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from streamer.arrays import Ints
from streamer.core.api.columns import Coded, Labels, first_rows
from streamer.core.api.fields import name_of
from streamer.core.api.limits import MAX_ITEM_CHARS, MAX_NAME_CHARS


def column_of(events: Sequence[Any], field: str) -> list[Any]:
    """Return one field of each event."""
    if not isinstance(events, Labels):
        return list(map(attrgetter(field), events))
    return _coded(events, field).tolist()


def distinct(events: Sequence[Any], *fields: str) -> Collection[Any]:
    """Return a field's values, or for several fields tuples of them. A few may come twice."""
    if not isinstance(events, Labels):
        return dict.fromkeys(map(attrgetter(*fields), events))
    columns = [_coded(events, field) for field in fields]
    values, codes = together(columns) if fields[1:] else columns[0]
    return Coded(values, codes[first_rows(codes, len(values))]).tolist()


def together(columns: Sequence[Coded]) -> Coded:
    """Return one column, whose values are tuples of those of several."""
    keys = columns[0].codes
    for column in columns[1:]:
        if len(column.values) > 1:
            keys = np.unique(keys * len(column.values) + column.codes, return_inverse=True)[1]
    firsts, codes = in_order(keys)
    parts = (Coded(each.values, each.codes[firsts]).tolist() for each in columns)
    return Coded(list(zip(*parts, strict=True)), codes)


def in_order(keys: Ints) -> tuple[Ints, Ints]:
    """Number small keys in order of first sight. Return each one's first row, and the numbers."""
    numbers = np.empty(keys.max() + 1, np.intp)
    firsts = first_rows(keys, len(numbers))
    numbers[keys[firsts]] = np.arange(len(firsts))
    return firsts, numbers[keys]


def checked_names(field: str, names: list[str]) -> list[str]:
    """Return some items or workers, or raise BadEvent if a Label would refuse any."""
    limit, joined = MAX_ITEM_CHARS if field == "item" else MAX_NAME_CHARS, "".join(names)
    if not (all(names) and joined.isascii()) or max(map(len, names), default=0) > limit:
        for name in names:
            name_of(field, name, limit)
    return names


def _coded(labels: Labels, field: str) -> Coded:
    same = Coded([getattr(labels.like, field)], np.zeros(len(labels), np.intp))
    return labels.columns.get(field, same)
