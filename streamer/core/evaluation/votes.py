"""The votes that an evaluation may use, and what it asks of their kind of label."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from streamer.arrays import Bools, Floats, Ints, Records
from streamer.core.api.limits import MAX_MAGNITUDE
from streamer.core.fit.view import View
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.registry import KINDS
from streamer.core.ledger.entries import RawLabel
from streamer.core.ledger.table import floats, ints
from streamer.core.parts import Parts

_VERDICTS = (("yes", "no"), ("pass", "fail"), ("true", "false"), ("correct", "incorrect"))


@runtime_checkable
class Comparing(Protocol):
    """A codebook whose answers put named members in order."""

    names: list[str]

    def comparisons_in(self, codes: Ints) -> tuple[Ints, Ints, Ints]:
        """Return, for each comparison in these answers, the answer's place and the two members."""

    def wins(self, values: Floats, first: Ints, second: Ints) -> Floats:
        """Return what each value gives the first member: 1, 0, a half for a tie, or else NaN."""


@runtime_checkable
class Sided(Comparing, Protocol):
    """One whose answers were shown side by side."""

    def sides_in(self, codes: Ints) -> Records:
        """Return each answer's `left`, `right`, `orders`, `lefts`, `rights` and `strength`."""


class CountedVotes(NamedTuple):
    """One view's votes that count. `cell` indexes `cells`."""

    cells: Ints
    known: Floats  # (cell,) the value of its ruling or gold, or NaN
    cell: Ints  # (vote,)
    rows: Ints
    worker: Ints
    code: Ints
    value: Floats
    share: Floats  # of an independent vote
    by_model: Bools


def counted_votes(parts: Parts, view: View) -> CountedVotes:
    """Gather a view's votes."""
    ledger, beliefs, votes = parts.ledger, parts.beliefs, parts.ledger.votes
    rows = ledger.present(ledger.rows_of_view(view.index))
    rows = rows[ledger.is_counted(rows)]
    cells, cell = np.unique(ints(votes.cell, rows), return_inverse=True)
    worker, ruling = ints(votes.worker, rows), floats(beliefs.truths.ruling, cells)
    shares = beliefs.sources.shares(cell, worker, np.ones(len(rows), np.bool_), len(cells))
    return CountedVotes(
        cells,
        np.where(np.isnan(ruling), floats(beliefs.truths.gold, cells), ruling),
        cell,
        rows,
        worker,
        ints(beliefs.judgements.code, rows),
        beliefs.values_of(view, rows),
        shares.share,
        shares.source == MODELS,
    )


def clusters_of(parts: Parts, votes: CountedVotes) -> Ints:
    """Return a number for each cell. Cells with the same topic, such as a prompt, share one."""
    ledger, topic = parts.ledger, np.zeros(len(votes.cells), np.intp)
    np.maximum.at(topic, votes.cell, ints(ledger.votes.topic, votes.rows))
    if ledger.catalogue:
        topics = dict(ledger.register.topics)
        for cell in np.flatnonzero(topic == 0).tolist():
            about = ledger.catalogue.get(ledger.items[votes.cells[cell]])
            if about and about.topic:
                topic[cell] = topics.setdefault(about.topic, len(topics) + 1)
    return np.unique(np.where(topic, topic, ~np.arange(len(topic))), return_inverse=True)[1]


def is_ordered(view: View) -> bool:
    """Say whether a view's labels lie on a scale, so that they have distances."""
    return KINDS[view.book.scale].graded


def grades_of(view: View, values: Floats) -> Floats | None:
    """Return values as numbers that have a mean, or None if the view's labels have none."""
    if not (numbers := numbers_of(view)):
        return values if is_ordered(view) else None
    distinct, places = np.unique(values, return_inverse=True)
    found = [numbers[view.spell(each)] if each == each else each for each in distinct.tolist()]
    return np.array(found)[places].reshape(values.shape)


def numbers_of(view: View) -> dict[str, float]:
    """Return the number that each class stands for, if they all do. "pass" is 1, and "fail" 0."""
    classes = view.classes()
    if is_ordered(view):
        answers = ((name, view.book.read(RawLabel(name))) for name in classes)
        return {name: answer.number for name, answer in answers if answer}
    for good, bad in _VERDICTS:
        if all(name.lower() in (good, bad) for name in classes):
            return {name: float(name.lower() == good) for name in classes}
    try:
        numbers = {name: float(name) for name in classes}
    except ValueError:
        return {}
    return numbers if all(abs(each) <= MAX_MAGNITUDE for each in numbers.values()) else {}
