"""Single votes beside the consensus, and all that is known of one item."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, starmap

import numpy as np

from streamer.arrays import Bools, Ints
from streamer.core.api.columns import Block, Coded, rows_of
from streamer.core.api.outputs import ItemDetail, Vote
from streamer.core.dispatch.results import STEPS
from streamer.core.dispatch.stopping import explain
from streamer.core.ledger.table import floats, ints, whole
from streamer.core.parts import Parts
from streamer.core.reports.soft_labels import shares_of, soft_label_of

_AT_ONCE = 16_384  # votes
_AGREES = [False, True, None]


def rows_for(parts: Parts, item: str | None, view: str | None, worker: str | None) -> Ints:
    """Return the votes of an item, a view, a worker, or any of them together: cell by cell."""
    ledger, votes = parts.ledger, parts.ledger.votes
    voter = None if worker is None else ledger.worker_named.get(worker)
    if item is not None:
        rows = np.concatenate([np.arange(0), *map(ledger.rows_in, ledger.cells_of(item, view))])
    else:
        rows = ledger.present(
            ledger.rows_by(voter.index) if voter else np.arange(ledger.tally.votes)
        )
    if worker is not None:
        rows = rows[ints(votes.worker, rows) == (voter.index if voter else -1)]
    if view is not None:
        views = ints(ledger.cells.view, ints(votes.cell, rows))
        rows = rows[views == ledger.view_named.get(view, -1)]
    return rows[np.argsort(whole(votes.cell)[rows], kind="stable")]


def votes_of(parts: Parts, rows: Ints) -> Iterator[Vote]:
    """Yield these votes, each with its weight and verdict."""
    return starmap(Vote, chain.from_iterable(map(rows_of, vote_columns(parts, rows))))


def vote_columns(parts: Parts, rows: Ints) -> Iterator[Block]:
    """Yield the same votes many at a time, as a column for each of Vote's fields."""
    ledger, beliefs, votes = parts.ledger, parts.beliefs, parts.ledger.votes
    # A skill's equal labels have everything but their cell in common.
    keys = ints(beliefs.judgements.skill, rows) * len(ledger.raw_labels) + ints(votes.said, rows)
    _, firsts, alike = np.unique(keys, return_index=True, return_inverse=True)
    common = np.array([_common(parts, row) for row in rows[firsts].tolist()], object).reshape(-1, 4)
    workers, labels = Coded.of(common[:, 0]), Coded.of(common[:, 1])
    said, weights = common[:, 2:].T.astype(np.float64)
    is_counted = ledger.is_counted(rows)
    is_alone = _is_alone(parts, rows, is_counted)
    weights = np.floor(weights[alike] * is_counted * shares_of(parts, rows) * 1e3 + 0.5) / 1e3
    for start in range(0, len(rows), _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        some, like = rows[part], alike[part]
        cells, cell = np.unique(ints(votes.cell, some), return_inverse=True)
        values, views = floats(parts.consensus.results.value, cells), ints(ledger.cells.view, cells)
        consensus, agrees = np.empty(len(cells), object), np.empty(len(some), np.intp)
        for index in np.unique(views).tolist():
            view, own = beliefs.views[index], views == index
            consensus[own] = list(map(cache(view.spell), values[own].tolist()))
            agrees[own[cell]] = view.match_all(said[like[own[cell]]], values[cell[own[cell]]])
        agrees[is_alone[part]] = _AGREES.index(None)
        agrees[whole(votes.rejected)[some]] = _AGREES.index(False)
        yield (
            Coded(Coded(ledger.items, cells).tolist(), cell),
            Coded(ledger.views, views[cell]),
            Coded(workers.values, workers.codes[like]),
            Coded(labels.values, labels.codes[like]),
            Coded(consensus.tolist(), cell),
            Coded(_AGREES, agrees),
            is_counted[part],
            weights[part],
            Coded(whole(votes.time), some),
            Coded(ledger.ids, some),
        )


def _is_alone(parts: Parts, rows: Ints, counted: Bools) -> Bools:
    """Return the votes that nothing but themselves, or models, could agree with."""
    results, cells = parts.consensus.results, ints(parts.ledger.votes.cell, rows)
    is_known = whole(results.gold)[cells] | whole(results.ruled)[cells]
    others = ints(results.voices, cells) - counted
    if models := parts.beliefs.sources.models():
        by_models = parts.ledger.present(np.concatenate([*map(parts.ledger.rows_by, models)]))
        by_models = by_models[parts.ledger.is_counted(by_models)]
        is_person = ~np.isin(ints(parts.ledger.votes.worker, rows), models)
        others -= is_person & np.isin(cells, ints(parts.ledger.votes.cell, by_models))
    alone: Bools = (others < 1) & ~is_known
    return alone


def _common(parts: Parts, row: int) -> tuple[str, str, float, float]:
    beliefs = parts.beliefs
    answer, skill = beliefs.answer_of(row), beliefs.skills[beliefs.judgements.skill[row]]
    view = beliefs.views[skill.view]
    names = parts.ledger.workers[skill.worker].name, view.book.spell(answer)
    weight = view.weight(skill, answer.code)
    return *names, view.value_of(answer), weight


def detail_of(parts: Parts, item: str, view: str) -> ItemDetail | None:
    """Return all that is known of an item in a view, or None if nothing is."""
    ledger = parts.ledger
    cell = parts.ledger.cell_of(item, view)
    about = parts.ledger.catalogue.get(item)
    gold, ruled = (
        (None, None)
        if cell is None
        else (ledger.register.gold.get(cell), ledger.register.rulings.get(cell))
    )
    found = [] if cell is None else parts.consensus.records([cell])
    removed = [each for each in ledger.register.removed_rulings.get(item, ()) if each.view == view]
    if not (found or about or gold or removed):
        return None
    why = _why(parts, cell) if cell is not None and found else "Open: it has no labels yet."
    if is_removed := bool(removed) and item in ledger.register.removed:
        why = "Deleted with its labels. The ruling that it had is kept here."
    rows = rows_for(parts, item, view, None)
    rejected = rows[whole(ledger.votes.rejected)[rows]].tolist()
    chances, shares = soft_label_of(parts, cell)
    return ItemDetail(
        item=item,
        view=view,
        scale=ledger.policy.scale_of(view),
        consensus=found[0] if found else None,
        why=why,
        votes=list(votes_of(parts, rows)),
        chances=chances,
        shares=shares,
        about=about,
        pair=ledger.pair_of(cell),
        ruling=ruled.ruling if ruled else removed[-1] if is_removed else None,
        gold=gold.label if gold else None,
        suspect_gold=bool(gold and gold.suspect),
        rejections=tuple(ledger.register.rejections[row][-1].reject for row in rejected),
        strengths=_strengths(parts, rows),
    )


def _strengths(parts: Parts, rows: Ints) -> dict[str, int]:
    """Return the strength of each vote that has one, and was given in just one order."""
    ledger, votes = parts.ledger, parts.ledger.votes
    labels = ((row, ledger.raw_labels[votes.said[row]]) for row in rows.tolist())
    return {
        ledger.workers[votes.worker[row]].name: label.strength
        for row, label in labels
        if label.strength and not label.swapped
    }


def _why(parts: Parts, cell: int) -> str:
    results = parts.consensus.results
    if results.ruled[cell]:
        return "Settled by an expert's ruling, which no vote overrules."
    if results.gold[cell]:
        return "Settled: this is a gold item, so its answer is known."
    voices, labels, rule = results.voices[cell], results.labels[cell], parts.ledger.policy.stopping
    truths, is_subjective = parts.beliefs.truths, parts.beliefs.view_of(cell).row.subjective
    sure = results.confidence[cell] / STEPS
    why = explain(results.stage[cell], voices, sure, rule, is_subjective, truths.unanimous[cell])
    if parts.ledger.cells.newest[cell] < truths.open_before[cell]:
        why = "Open: a reviewer has rejected a label, and none has come since."
    elif truths.suffices[cell]:
        why = f"Settled: a proven worker's label makes it {int(sure * 100 + 1e-9)}% sure."
    if voices < labels:
        why += f" Its {labels:,} labels count as {voices:,}: a ban, a rejection or a newer "
        why += "guideline withdraws a vote, and workers who share a source have one between them."
    return f"{why} Only models have labelled it." if results.models_only[cell] else why
