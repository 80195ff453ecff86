"""The only writer of the published consensus."""

from array import array
from collections.abc import Sequence
from functools import cache
from math import fsum, nan
from typing import Any

import numpy as np

from streamer.arrays import Ints, Records
from streamer.core.api.outputs import Consensus, ItemRemoved, Output
from streamer.core.api.policy import DEFAULT_METHOD
from streamer.core.dispatch import results
from streamer.core.dispatch.results import STEPS, CellCounts, ConsensusArrays, Marks, Results
from streamer.core.dispatch.stopping import (
    DISPUTED,
    EMPTY,
    PARTS,
    SETTLED,
    STATUS_BITS,
    STATUS_MASK,
    STATUSES,
    needs_of,
)
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.view import View
from streamer.core.fit.window import IndexedWindow
from streamer.core.kinds.fitting import Fit
from streamer.core.kinds.optional import Composite
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, whole

Progress = tuple[int, int, int, float | None]  # labels, cells with a label, finished ones, alpha

_MOST_NEEDED = 1_000  # labels, as `stopping` bounds them
_PROGRESS_POINTS = 120
_SHOWN = ("cell", "value", "confidence", "labels", "stage", "margin", "gold")
_SHOWN_TOO = ("runner_up", "runner_up_confidence", "ruled", "models_only", "score")


class ConsensusTable:
    """Holds each cell's result, and publishes those that compiled code has queued."""

    def __init__(self, ledger: Ledger, beliefs: Beliefs, out: list[Output]) -> None:
        self._ledger, self._beliefs, self._out = ledger, beliefs, out
        self.counts = CellCounts()
        self.results = Results()
        self.marks = Marks()
        self.queue = Results()
        self.progress: list[Progress] = []
        self.by_object: dict[int, bytes] = {}  # by cell, each object's confidence in STEPS
        self.quiet = False  # the caller wants no Consensus
        self.recount()

    def arrays(self) -> ConsensusArrays:
        """Return the tables for compiled code. They are good until one grows."""
        tables = (
            self.results.rows,
            self.marks.rows,
            self.queue.rows,
            self.stages,
            self.confidence_totals,
        )
        return ConsensusArrays(
            self.counts.record, *tables, self._ledger.cells.rows, self._beliefs.truths.rows
        )

    def recount(self) -> None:
        """Build the totals that are not stored, with room for the views and the policy's stages."""
        ledger, cost = self._ledger, self._ledger.policy.cost
        cells = np.flatnonzero(whole(self.results.stage))
        most = min(ledger.policy.stopping.max_labels, _MOST_NEEDED)
        self.stages = np.bincount(
            whole(self.results.stage)[cells], minlength=(most * PARTS + 1) << STATUS_BITS
        )
        self.confidence_totals = np.zeros((len(ledger.views) + 1, 2), np.intp)
        views = whole(ledger.cells.view)[cells]
        np.add.at(self.confidence_totals[:, 0], views, 1)
        np.add.at(self.confidence_totals[:, 1], views, whole(self.results.confidence)[cells])
        limits = [] if cost.budget_labels is None else [cost.budget_labels]
        if cost.budget_money and cost.price:
            limits.append(int(min(cost.budget_money / cost.price + 1e-9, 1e18)))
        self.counts.affordable = min(limits, default=-1)

    def publish(self) -> None:
        """Output the results that are queued."""
        if posted := self.counts.posted:
            self.counts.posted = 0
            if not self.quiet:
                self._out += self._described(self.queue.rows[:posted])

    def post_fit(self, view: View, gathered: IndexedWindow, fit: Fit) -> None:
        """Publish what a refit found."""
        cells, shares = gathered.cells, gathered.shares
        model, posted = view.model, floats(self.results.crowd, cells)
        if self._ledger.policy.method != DEFAULT_METHOD:
            posted[:] = nan  # a named method's answer is given exactly
        value = view.graded.steadied(fit.value, posted) if view.graded else fit.value
        others = fit.margin, fit.runner_up, fit.runner_up_confidence, fit.score
        verdicts = np.stack([value, fit.confidence, *others], axis=1)
        self.queue.reserve(len(cells))
        before = self.results.rows[cells] if isinstance(model, Composite) else None
        results.post_fit(
            self.arrays(), view.row.record, cells, verdicts, shares.voices, shares.models_only
        )
        if isinstance(model, Composite):  # a settled item that is not posted keeps its figures
            assert before is not None
            after = self.results.rows[cells]
            moved = after[["value", "confidence"]] != before[["value", "confidence"]]
            for place in np.flatnonzero(moved | (after["stage"] != SETTLED)).tolist():
                self.post_objects(int(cells[place]), model.part_chances[place])
        self.publish()
        self._note_progress()

    def post_objects(self, cell: int, chances: Sequence[float]) -> None:
        """Keep the confidences of the objects in a cell's consensus, as it is posted."""
        self.by_object[cell] = array("H", [int(x * STEPS + 0.5) for x in chances]).tobytes()

    def clear(self, cell: int) -> None:
        """Take down the consensus of a cell that has no labels left."""
        if self.results.stage[cell] != EMPTY:
            results.count(self.arrays(), cell, -1)
            self.results.clear(cell)
            self.by_object.pop(cell, None)
            self._out.append(ItemRemoved(self._ledger.name, *self._ledger.place_of(cell)))

    def void(self, cells: Ints) -> None:
        """Drop values that mean nothing under a new codebook, so that each is published again."""
        for column in (self.results.value, self.results.crowd, self.results.runner_up):
            whole(column)[cells] = nan
        for cell in cells.tolist():
            self.by_object.pop(cell, None)

    def reopen(self, cells: Ints) -> None:
        """Have the cells' next stages found afresh, with no regard to their being finished."""
        whole(self.results.afresh)[cells] = True

    def records(self, cells: Ints | list[int]) -> list[Consensus]:
        """Return the consensus of those of the cells that have one."""
        rows = self.results.rows[cells]
        return self._described(rows[rows["stage"] != EMPTY])

    def take_changed(self) -> list[Consensus]:
        """Return every consensus that has changed since the last call."""
        cells = np.flatnonzero(whole(self.marks.changed))
        whole(self.marks.changed)[cells] = False
        return self.records(cells)

    def _described(self, rows: Records) -> list[Consensus]:
        name, items, views = self._ledger.name, self._ledger.items, self._beliefs.views
        view_of, found = self._ledger.cells.view, []
        spell = cache(lambda index, value: views[index].spell(value))
        columns: list[list[Any]] = [rows[field].tolist() for field in _SHOWN + _SHOWN_TOO]
        for row in zip(*columns, strict=True):
            cell, value, sure, labels, stage, margin, gold, second, also, ruled, models, score = row
            view = views[view_of[cell]]
            has_second, has_score, low, high = second == second, score == score, None, None
            if model := view.graded:
                score = round(model.answer_of(value).number if gold or ruled else score, 3)
                low, high = model.interval(score if has_score else value, margin)
            by_object = None if gold or ruled else self.by_object.get(cell)
            found.append(
                Consensus(
                    name,
                    items[cell],
                    view.name,
                    spell(view.index, value),
                    sure / STEPS,
                    labels,
                    STATUSES[stage & STATUS_MASK],
                    needs_of(stage),
                    low,
                    high,
                    gold,
                    spell(view.index, second) if has_second else None,
                    also / STEPS if has_second else None,
                    ruled,
                    models,
                    tuple([x / STEPS for x in array("H", by_object)]) if by_object else (),
                    score if has_score else None,
                )
            )
        return found

    def _note_progress(self) -> None:
        labels = self._ledger.tally.labels
        found = [each for view in self._beliefs.views if (each := view.findings.agreement)]
        items = sum(each.items for each in found)
        alpha = round(fsum(each.alpha * each.items for each in found) / items, 4) if items else None
        finished = int(self.stages[SETTLED] + self.stages[DISPUTED])
        while self.progress and self.progress[-1][0] >= labels:
            self.progress.pop()
        self.progress.append((labels, int(self.stages.sum()), finished, alpha))
        if len(self.progress) > _PROGRESS_POINTS:
            del self.progress[1::2]
