"""Each item's overall grade, from a summary and the consensus."""

from collections.abc import Iterable
from math import isnan, nan

import numpy as np

from streamer.core.api.outputs import Consensus, Grade, Summary
from streamer.core.api.policy import Policy
from streamer.core.kinds.registry import KINDS, codebook_for
from streamer.core.ledger.entries import RawLabel
from streamer.methods.overall import overall_grades


def graded_views(summary: Summary) -> list[str]:
    """Return the views that add up to an overall grade; none, unless there are at least two."""
    views = [
        name
        for name, view in summary.views.items()
        if KINDS[view.scale].graded and name != summary.policy.overall_view
    ]
    return views if len(views) > 1 else []


def grades_of(summary: Summary, rows: Iterable[Consensus]) -> list[Grade]:
    """Return the grade of each item that has a label in every graded view."""
    columns = {name: column for column, name in enumerate(graded_views(summary))}
    books = {
        name: codebook_for(Policy(scale=view.scale, classes=view.classes), "")
        for name, view in summary.views.items()
        if name in columns
    }
    values: dict[str, list[float]] = {}
    gold: dict[str, float] = {}
    for row in rows:
        if row.view in columns:
            # A class may have been discovered since the summary was read, but only a number can be.
            is_class = row.label in summary.views[row.view].classes
            answer = books[row.view].read(RawLabel(row.label)) if is_class else None
            number = answer.number if answer else row.label
            values.setdefault(row.item, [nan] * len(columns))[columns[row.view]] = float(number)
        elif row.gold and summary.policy.teaches_overall(row.view):
            gold[row.item] = float(row.label)
    values = {item: found for item, found in values.items() if not any(map(isnan, found))}
    if not values:
        return []
    known = np.array([gold.get(item, nan) for item in values])
    grades = overall_grades(np.array(list(values.values())), known).tolist()
    return [Grade(item, float(f"{grade:.10g}")) for item, grade in zip(values, grades, strict=True)]
