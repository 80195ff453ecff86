"""The chance of each answer for an item, in line with its published consensus."""

from typing import cast

import msgspec
import numpy as np

from streamer.arrays import Floats, Ints
from streamer.core.api.columns import Coded
from streamer.core.dispatch.results import STEPS
from streamer.core.dispatch.stopping import EMPTY
from streamer.core.fit.view import View
from streamer.core.kinds.classes.codebook import ClassBook
from streamer.core.ledger.table import floats, ints, whole
from streamer.core.parts import Parts

_AT_ONCE = 8_192  # cells


def soft_labels(parts: Parts, view: View) -> tuple[Coded, Coded, Floats]:
    """Return what `chances_of` gives for all of a view's cells: items, classes and chances."""
    ledger, results, tables = parts.ledger, parts.consensus.results, view.model.live
    cells = np.fromiter(ledger.cell_named[view.index].values(), np.intp)
    if not view.model.has_class_tables:
        found = [(at, *each) for at in cells.tolist() for each in chances_of(parts, at).items()]
        at, names, chances = zip(*found, strict=True) if found else ((), (), ())
        return Coded(ledger.items, np.array(at, np.intp)), Coded.of(names), np.array(chances)
    cells = cells[whole(ledger.cells.labels)[cells] > 0]
    rows, classes = (
        ledger.present(ledger.rows_of_view(view.index)),
        cast(ClassBook, view.book).names,
    )
    judgements, cell = parts.beliefs.judgements, cells.searchsorted(ints(ledger.votes.cell, rows))
    said = (
        ints(parts.beliefs.scores.slot, ints(judgements.skill, rows)),
        ints(judgements.code, rows),
    )
    shares = shares_of(parts, rows) * ledger.is_counted(rows)
    logs = tables.log_prior[: len(classes)] + np.column_stack(
        [
            np.bincount(cell, shares * tables.logs[*said, truth], len(cells))
            for truth in range(len(classes))
        ]
    )
    best = np.arange(len(cells)), floats(results.value, cells).astype(np.intp)
    logs[best], confidence = -1e300, ints(results.confidence, cells) / STEPS
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    odds *= ((1 - confidence) / odds.sum(axis=1))[:, None]
    odds[best] = confidence
    codes = np.tile(np.arange(len(classes)), len(cells))
    return Coded(ledger.items, cells.repeat(len(classes))), Coded(classes, codes), odds.ravel()


def chances_of(parts: Parts, cell: int | None) -> dict[str, float]:
    """Return the chance of each class, tag or object, in line with the published confidence."""
    results = parts.consensus.results
    if cell is None or results.stage[cell] == EMPTY:
        return {}
    model, ballots = parts.beliefs.view_of(cell).model, [*parts.beliefs.ballots_in(cell).values()]
    chances, label = model.chances(ballots) if ballots else {}, model.spell(results.value[cell])
    if model.has_objects and (results.gold[cell] or results.ruled[cell]):
        return dict.fromkeys(chances, 0.0) | dict.fromkeys(_objects_in(label), 1.0)
    if chances and not model.has_objects:
        confidence, chances[label] = results.confidence[cell] / STEPS, 0.0
        rest = (1 - confidence) / (float(np.sum(list(chances.values()))) + 1e-300)
        chances = {name: chance * rest for name, chance in chances.items()} | {label: confidence}
    return {name: round(chance, 4) for name, chance in chances.items()}


def _objects_in(label: str) -> list[str]:
    """Return the objects of a label as `Model.chances` names them; none if it is no list."""
    objects = msgspec.json.decode(label, type=list) if label.startswith("[") else []
    return [x if isinstance(x, str) else msgspec.json.encode(x).decode() for x in objects]


def shares_of(parts: Parts, rows: Ints) -> Floats:
    """Return each vote's share of an independent one, which depends on its cell's other votes."""
    ledger, votes, sources = parts.ledger, parts.ledger.votes, parts.beliefs.sources
    if not whole(sources.by_worker.source)[ints(votes.worker, rows)].any():
        return np.ones(len(rows))
    cells = np.unique(ints(votes.cell, rows))
    if len(cells) > _AT_ONCE:
        around = ledger.present(
            np.flatnonzero(np.isin(whole(votes.cell)[: ledger.tally.votes], cells))
        )
    else:
        around = np.sort(np.concatenate([ledger.rows_in(cell) for cell in cells.tolist()]))
    workers = ints(votes.worker, around)
    counted = ledger.is_counted(around)
    found = sources.shares(
        cells.searchsorted(ints(votes.cell, around)), workers, counted, len(cells)
    )
    return found.share[around.searchsorted(rows)]
