"""Each item's soft label: the chance that an answer is true, and that one more person gives it."""

from math import fsum, nan

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.core.api.columns import Coded
from streamer.core.dispatch.results import STEPS
from streamer.core.dispatch.stopping import EMPTY
from streamer.core.fit.view import View
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.optional import CellVotes, Composite, ListsChances, Tabled
from streamer.core.kinds.skill import Ballot
from streamer.core.ledger.table import floats, ints, whole
from streamer.core.parts import Parts

SoftLabel = tuple[dict[str, float], dict[str, float]]  # by answer: chances, and shares

_AT_ONCE = 8_192  # cells
_PSEUDO_VOTES = 4.0  # from the model, in the shares of a kind that has none of its own


def soft_labels(parts: Parts, view: View) -> tuple[Coded, Coded, Floats, Floats]:
    """Return all of a view's soft labels as columns: item, answer, chance, and share or NaN."""
    ledger = parts.ledger
    if isinstance(view.model, Tabled):
        rows = ledger.current(ledger.rows_of_view(view.index))
        cells, chances, shares = _by_class(parts, view, rows)
        classes = view.model.book.names
        items = Coded(ledger.items, cells.repeat(len(classes)))
        codes = np.tile(np.arange(len(classes)), len(cells))
        return items, Coded(classes, codes), chances.ravel(), shares.ravel()
    found = []
    for cell in ledger.cell_named[view.index].values():
        each, share = soft_label_of(parts, cell)
        found += [(cell, name, chance, share.get(name, nan)) for name, chance in each.items()]
    at, names, one, other = zip(*found, strict=True) if found else ((), (), (), ())
    items = Coded(ledger.items, np.array(at, np.intp))
    return items, Coded.of(names), np.array(one), np.array(other)


def chances_of(parts: Parts, cell: int | None) -> dict[str, float]:
    """Return the chance of each class, tag or object, in line with the published confidence."""
    return soft_label_of(parts, cell)[0]


def soft_label_of(parts: Parts, cell: int | None) -> SoftLabel:
    """Return one cell's chances and shares. Spans and boxes have no shares, and numbers neither."""
    results = parts.consensus.results
    if cell is None or results.stage[cell] == EMPTY:
        return {}, {}
    view = parts.beliefs.view_of(cell)
    if isinstance(view.model, Tabled):
        rows, names = parts.ledger.current(parts.ledger.rows_in(cell)), view.model.book.names
        _, *columns = _by_class(parts, view, rows)
        chances, shares = (dict(zip(names, x.ravel().tolist(), strict=False)) for x in columns)
    else:
        chances, shares = _by_answer(parts, view, cell)
    return _rounded(chances), _rounded(shares)


def _by_class(parts: Parts, view: View, rows: Ints) -> tuple[Ints, Floats, Floats]:
    """Take all the votes of some cells. Return those, and (cell, class) chances and shares."""
    ledger, beliefs, results = parts.ledger, parts.beliefs, parts.consensus.results
    if not len(rows):
        return rows, np.zeros(0), np.zeros(0)
    cells, cell = np.unique(ints(ledger.votes.cell, rows), return_inverse=True)
    votes = CellVotes(
        cell,
        ints(beliefs.scores.slot, ints(beliefs.judgements.skill, rows)),
        ints(beliefs.judgements.code, rows),
        shares_of(parts, rows) * ledger.is_counted(rows),
        ints(beliefs.sources.by_worker.source, ints(ledger.votes.worker, rows)) == MODELS,
    )
    assert isinstance(view.model, Tabled)
    logs, shares = view.model.soft_labels(votes)
    if view.row.subjective:
        logs = np.log(shares)
    best = np.arange(len(cells)), floats(results.value, cells).astype(np.intp)
    logs[best], confidence = -1e300, ints(results.confidence, cells) / STEPS
    chances = np.exp(logs - logs.max(axis=1, keepdims=True))
    chances *= ((1 - confidence) / chances.sum(axis=1))[:, None]
    chances[best] = confidence
    return cells, chances, shares


def _by_answer(parts: Parts, view: View, cell: int) -> SoftLabel:
    results, model = parts.consensus.results, view.model
    ballots = [*parts.beliefs.ballots_in(cell).values()]
    chances = model.chances(ballots) if ballots and isinstance(model, ListsChances) else {}
    shares = _smoothed_votes(view, ballots, chances) if chances else {}
    if isinstance(model, Composite) and (results.gold[cell] or results.ruled[cell]):
        known = dict.fromkeys(model.parts_of(results.value[cell]), 1.0)
        return dict.fromkeys(chances, 0.0) | known, shares
    if chances and not isinstance(model, Composite):
        label = view.spell(results.value[cell])
        confidence, chances[label] = results.confidence[cell] / STEPS, 0.0
        rest = (1 - confidence) / (float(np.sum(list(chances.values()))) + 1e-300)
        chances = {name: chance * rest for name, chance in chances.items()} | {label: confidence}
    return chances, shares


def _smoothed_votes(
    view: View, ballots: list[Ballot], chances: dict[str, float]
) -> dict[str, float]:
    """Return the people's votes for each answer, drawn towards what a typical worker would say."""
    model, counted = view.model, [ballot for ballot in ballots if ballot.counted]
    people = [ballot for ballot in counted if ballot.source != MODELS] or counted
    right, by_chance = model.crowd.accuracy, model.crowd.chance
    if isinstance(model, Composite):  # no two people draw the same outline
        chances = {name: chance for name, chance in chances.items() if name[:1] not in "[{"}
    else:  # the answers exclude each other, so shares add up to 1 at most
        by_chance = min(by_chance, 1 / len(chances))
    other = (1 - right) * by_chance
    votes = {name: _PSEUDO_VOTES * (right * chance + other) for name, chance in chances.items()}
    for ballot in people if votes else ():
        value = view.value_of(Answer(ballot.code, ballot.number))
        given = model.parts_of(value) if isinstance(model, Composite) else [view.spell(value)]
        for name in votes.keys() & given:
            votes[name] += ballot.share
    total = fsum(ballot.share for ballot in people) + _PSEUDO_VOTES
    return {name: each / total for name, each in votes.items()}


def _rounded(chances: dict[str, float]) -> dict[str, float]:
    return {name: round(chance, 4) for name, chance in chances.items()}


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
