"""People's labels laid beside the models', so that each model is measured against people alone."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamer.arrays import Bools, Floats, Ints
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.view import View
from streamer.core.fit.window import KEPT
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.optional import Composite
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, ints

_MOST_RATERS = 8  # people on one item: the first to label it
_MAX_CELLS = 20_000  # the latest that a model has labelled
_SLOW_CELLS = 300  # where comparing two labels is costly

Matcher = Callable[[Floats, Floats], Bools]


class ModelLabels(NamedTuple):
    """One model's labels."""

    worker: int
    cell: Ints  # places in the panel
    value: Floats
    code: Ints


class Panel:
    """The people on each item that a model has labelled. Tables are (cell, rater)."""

    def __init__(self, ledger: Ledger, beliefs: Beliefs, view: View) -> None:
        rows = ledger.current(ledger.rows_of_view(view.index))[-4 * KEPT :]
        worker, cell = ints(ledger.votes.worker, rows), ints(ledger.votes.cell, rows)
        by_model = ints(beliefs.sources.by_worker.source, worker) == MODELS
        most = _SLOW_CELLS if isinstance(view.model, Composite) else _MAX_CELLS
        cells = np.unique(cell[by_model])[-most:]
        kept = np.isin(cell, cells) & (by_model | ledger.is_counted(rows))
        rows, worker, by_model = rows[kept], worker[kept], by_model[kept]
        cell, value = np.searchsorted(cells, cell[kept]), beliefs.values_of(view, rows)
        self.matches: Matcher = view.match_all
        ruling, gold = (
            floats(each, cells) for each in (beliefs.truths.ruling, beliefs.truths.gold)
        )
        self.known = np.where(np.isnan(ruling), gold, ruling)
        self.cells, code = cells, ints(beliefs.judgements.code, rows)
        self.models = [
            ModelLabels(each, *(column[worker == each] for column in (cell, value, code)))
            for each in np.unique(worker[by_model]).tolist()
        ]

        people = np.flatnonzero(~by_model)
        people = people[np.argsort(cell[people], kind="stable")]
        rater = np.arange(len(people)) - np.searchsorted(cell[people], cell[people])
        people, rater = people[rater < _MOST_RATERS], rater[rater < _MOST_RATERS]
        at, shape = (cell[people], rater), (len(cells), int(rater.max(initial=0)) + 1)
        self.worker = np.full(shape, -1)
        self.value = np.full(shape, np.nan)
        self.weight = np.zeros(shape)
        self.worker[at], self.value[at] = worker[people], value[people]
        everyone = np.ones(len(people), np.bool_)
        self.weight[at] = beliefs.sources.shares(at[0], worker[people], everyone, len(cells)).share

    @cached_property
    def backing(self) -> Floats:
        """Return (cell, rater, other rater): the other's weight if the two labels match, else 0."""
        backing: Floats = (
            self.matches(self.value[:, :, None], self.value[:, None, :]) * self.weight[:, None, :]
        )
        return backing

    @cached_property
    def answer(self) -> Floats:
        """Return each cell's known answer, or else the one that most of its people give, or NaN."""
        return self._most(self.backing.sum(axis=2), self.weight.sum(axis=1), 0.0)

    @cached_property
    def others_answer(self) -> Floats:
        """Return the same for each rater without its own label. That takes two voices."""
        support, total, found = self.backing.sum(axis=2), self.weight.sum(axis=1), []
        for rater in range(self.value.shape[1]):
            left = support - self.backing[:, :, rater]
            left[:, rater] = 0
            found.append(self._most(left, total - self.weight[:, rater], 1.5))
        return np.stack(found, axis=1)

    def _most(self, support: Floats, total: Floats, least: float) -> Floats:
        best = np.arange(len(total)), support.argmax(axis=1)
        led = np.where(
            support[best] > np.maximum(total / 2 + 1e-9, least), self.value[best], np.nan
        )
        return np.where(np.isnan(self.known), led, self.known)
