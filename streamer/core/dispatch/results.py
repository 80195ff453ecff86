"""Each cell's consensus and stage, and the compiled step that posts them."""

from math import nan
from typing import Any, NamedTuple

from streamer.arrays import Bools, Floats, Ints, Records
from streamer.core.compiled import compiled_in_place
from streamer.core.dispatch.stopping import (
    EMPTY,
    OPEN,
    PARTS,
    SETTLED,
    STATUS_BITS,
    STATUS_MASK,
    next_stage,
)
from streamer.core.ledger.table import Flag, Float32, Float64, Int32, Row, Table

STEPS = 10_000  # of a confidence, as it is published

_STEADY = 50  # steps: a finished item that a refit moves by less is not stored again
_STEADY_MARGIN = 0.02  # of its interval's half width


class Results(Table):
    """One row for each cell. Values are the model's."""

    BLANK = {"value": nan, "crowd": nan, "runner_up": nan, "score": nan}

    cell: Int32
    value: Float64  # as published: the ruling, or gold, or the crowd's
    crowd: Float64  # NaN without a vote
    confidence: Int32
    margin: Float32
    score: Float32
    runner_up: Float64
    runner_up_confidence: Int32
    stage: Int32  # see `stopping`
    labels: Int32
    voices: Int32  # independent votes and sources that count
    models_only: Flag
    gold: Flag
    ruled: Flag
    afresh: Flag  # its next stage owes nothing to this one


class Marks(Table):
    """One row for each cell. They are not stored."""

    changed: Flag  # since a store last asked


class CellCounts(Row):
    """Totals over the cells."""

    posted: int  # results that wait to be published
    items: int  # with a consensus in any view
    finished: int  # cells that the crowd has finished
    finished_labels: int
    affordable: int  # tasks that the policy's budget buys; -1 without one


class ConsensusArrays(NamedTuple):
    """The consensus table, as compiled code takes it."""

    counts: Any
    results: Records
    marks: Records
    queue: Records  # copies of the results that are to be published
    stages: Ints  # how many cells are at each
    confidence_totals: Ints  # by view: its cells with a consensus, and their summed confidence
    cells: Records
    truths: Records


@compiled_in_place
def post(
    posts: ConsensusArrays,
    view: Any,
    cell: int,
    verdict: tuple[float, ...],
    voices: int,
    models_only: bool,
) -> None:
    """Record a CellVerdict of the crowd's, and queue the result if its label or status is new."""
    result, truth = posts.results[cell], posts.truths[cell]
    value, confidence, margin, runner_up, runner_up_confidence, result.score = verdict
    ruled, before = truth.ruling == truth.ruling, result.stage
    gold = truth.has_gold and truth.gold == truth.gold
    result.crowd = value
    if ruled or gold:
        value, stage = truth.ruling if ruled else truth.gold, SETTLED
        confidence, margin, runner_up, runner_up_confidence = 1.0, 0.0, nan, 0.0
        result.score = 0.0 if view.has_score else result.score  # it is published as the value
    else:
        confidence = min(confidence, view.ceiling)
        was = EMPTY if result.afresh else before
        stage = next_stage(was, voices, confidence, value != result.value, truth.unanimous, view)
        if posts.cells[cell].newest < truth.open_before:
            stage = stage if stage & STATUS_MASK == OPEN else OPEN | PARTS << STATUS_BITS
        elif truth.suffices:
            stage = SETTLED
    is_new = (stage ^ before) & STATUS_MASK or value != result.value
    is_new = is_new or ruled != result.ruled or gold != result.gold
    count(posts, cell, -1)
    result.cell, result.value, result.stage, result.margin = cell, value, stage, margin
    result.confidence, result.runner_up = int(confidence * STEPS + 0.5), runner_up
    result.runner_up_confidence = int(min(runner_up_confidence, confidence) * STEPS + 0.5)
    result.voices, result.gold, result.ruled = voices, gold, ruled
    result.afresh = gold or ruled
    result.models_only = models_only and not (ruled or gold)
    count(posts, cell, 1)
    if is_new:
        posts.queue[posts.counts.posted] = result
        posts.counts.posted += 1


@compiled_in_place
def count(posts: ConsensusArrays, cell: int, sign: int) -> None:
    """Take a cell's result out of the totals before it changes, or put it back afterwards."""
    result, counts, view = posts.results[cell], posts.counts, posts.cells[cell]["view"]
    if result.stage == EMPTY:
        return
    if sign > 0:
        result.labels, posts.marks[cell].changed = posts.cells[cell].labels, True
    posts.stages[result.stage] += sign
    posts.confidence_totals[view, 0] += sign
    posts.confidence_totals[view, 1] += sign * result.confidence
    if result.stage & STATUS_MASK >= SETTLED and not (result.gold or result.ruled):
        counts.finished += sign
        counts.finished_labels += sign * result.labels
    sibling = posts.cells[cell].sibling
    while sibling != cell and posts.results[sibling].stage == EMPTY:
        sibling = posts.cells[sibling].sibling
    counts.items += sign * (sibling == cell)


@compiled_in_place
def post_fit(
    posts: ConsensusArrays,
    view: Any,
    cells: Ints,
    verdicts: Floats,
    voices: Ints,
    models_only: Bools,
) -> None:
    """Post a refit's verdicts, (cell, field). Settled items that hardly moved stay as they are."""
    for place, cell in enumerate(cells):
        result, found = posts.results[cell], verdicts[place]
        confidence = min(found[1], view.ceiling)
        steady = result.stage == SETTLED and confidence >= view.stop_confidence
        steady &= found[0] == result.value and abs(confidence * STEPS - result.confidence) < _STEADY
        steady &= voices[place] >= view.min_labels or posts.truths[cell].suffices
        steady &= voices[place] == result.voices
        steady &= abs(found[2] - result.margin) <= _STEADY_MARGIN * result.margin
        steady &= not abs(found[5] - result.score) > _STEADY_MARGIN * result.margin
        if result.gold or result.ruled:
            result.crowd = found[0]
        elif not steady:
            verdict = found[0], found[1], found[2], found[3], found[4], found[5]
            post(posts, view, cell, verdict, voices[place], models_only[place])
