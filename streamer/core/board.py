"""The published consensus of each cell."""

from streamer.core.api.fields import number_text
from streamer.core.api.outputs import Consensus, ItemRemoved
from streamer.core.dispatch.stopping import (
    EMPTY,
    OPEN,
    SETTLED,
    STATUS_BITS,
    STATUS_MASK,
    STATUSES,
    stage_of,
)
from streamer.core.state import State
from streamer.core.view import View

CONFIDENCE_STEPS = 10_000


def post(
    state: State,
    view: View,
    cell: int,
    value: float,
    confidence: float,
    margin: float,
    standing: int | None,
) -> None:
    """Record a model's value for a cell, and publish it if the label or the status is new.

    `standing` counts the votes that it rests on, and is None for gold.
    """
    cells = state.cells
    if view.numeric:
        answer = view.model.answer_of(value)
        value = answer.number if view.book.scale == "numeric" else answer.code
        cells.margin[cell] = margin
    if standing is None:
        stage = SETTLED
    else:
        facts = view.facts
        if confidence > facts.ceiling:
            confidence = facts.ceiling
        rule, bought = state.policy.stopping, cells.labels[cell]
        stage = stage_of(rule, standing, bought, confidence, facts.crowd.gain)
    cells.confidence[cell] = int(confidence * CONFIDENCE_STEPS + 0.5)
    state.changed_cells[cell] = 1
    before = cells.stage[cell]
    if stage != before:
        cells.stage[cell] = stage
        stages = state.stages
        stages[before] -= 1
        stages[stage] += 1
    if (stage ^ before) & STATUS_MASK or value != cells.value[cell]:
        cells.value[cell] = value
        state.out.append(consensus_of(state, cell))


def clear(state: State, cell: int) -> None:
    """Take down the consensus of a cell that has no labels left."""
    cells = state.cells
    if (before := cells.stage[cell]) != EMPTY:
        state.stages[before] -= 1
        cells.stage[cell] = EMPTY
        state.out.append(ItemRemoved(state.name, cells.items[cell], state.view_of(cell).name))


def consensus_of(state: State, cell: int) -> Consensus:
    """Return the consensus of a cell that has one."""
    cells = state.cells
    view, value, stage = state.views[cells.view[cell]], cells.value[cell], cells.stage[cell]
    low = high = None
    if view.book.scale == "numeric":
        label, margin = number_text(value), float(f"{cells.margin[cell]:.3g}")
        low, high = float(f"{value - margin:.14g}"), float(f"{value + margin:.14g}")
    else:
        label = view.book.names[int(value)]
    status = stage & STATUS_MASK
    return Consensus(
        state.name,
        cells.items[cell],
        view.name,
        label,
        cells.confidence[cell] / CONFIDENCE_STEPS,
        cells.labels[cell],
        STATUSES[status],
        stage >> STATUS_BITS if status == OPEN else 0,
        low,
        high,
        cell in view.truths,
    )
