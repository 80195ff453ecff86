"""Single votes beside the consensus, and all that is known of one item."""

from collections.abc import Iterator

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.core.api.outputs import ItemDetail, Vote
from streamer.core.dispatch.results import STEPS
from streamer.core.dispatch.stopping import EMPTY, explain
from streamer.core.kinds.base import Answer
from streamer.core.kinds.skill import Ballot
from streamer.core.ledger.table import ints, whole
from streamer.core.parts import Parts

_AT_ONCE = 65_536  # votes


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
        rows = rows[
            ints(ledger.cells.view, ints(votes.cell, rows)) == ledger.view_named.get(view, -1)
        ]
    return rows[np.argsort(whole(votes.cell)[rows], kind="stable")]


def votes_of(parts: Parts, rows: Ints) -> Iterator[Vote]:
    """Yield these votes, each with its weight and verdict."""
    ledger, beliefs, votes = parts.ledger, parts.beliefs, parts.ledger.votes
    shares, last = _shares(parts, rows), -1
    known: dict[tuple[int, int, float], tuple[str, str, float, bool, float]] = {}
    for start in range(0, len(rows), _AT_ONCE):
        some, judgements = rows[start : start + _AT_ONCE], beliefs.judgements
        columns = votes.cell, judgements.skill, judgements.code, judgements.number, votes.time
        found = zip(
            some.tolist(),
            shares[start:][: len(some)].tolist(),
            *(whole(c)[some].tolist() for c in columns),
            strict=True,
        )
        for row, share, cell, index, code, number, time in found:
            if cell != last:
                last, item, view, value = (
                    cell,
                    ledger.items[cell],
                    beliefs.view_of(cell),
                    parts.board.results.value[cell],
                )
                model, consensus = view.model, view.model.spell(value)
            if (key := (index, code, number)) not in known:
                if len(known) > _AT_ONCE:
                    known.clear()
                answer, skill = Answer(code, number), beliefs.skills[index]
                worker, weight = (
                    ledger.workers[skill.worker],
                    model.weight(Ballot(code, number, skill)),
                )
                known[key] = (
                    worker.name,
                    view.book.spell(answer),
                    model.value_of(answer),
                    not worker.banned,
                    weight,
                )
            name, label, said, counted, weight = known[key]
            agrees, weight = (
                bool(model.matches(said, value)),
                int(weight * share * counted * 1e3 + 0.5) / 1e3,
            )
            yield Vote(
                item,
                view.name,
                name,
                label,
                consensus,
                agrees,
                counted,
                weight,
                time if time == time else None,
                ledger.ids[row],
            )


def chances_of(parts: Parts, cell: int | None) -> dict[str, float]:
    """Return the chance of each class, tag or object, in line with the published confidence."""
    results = parts.board.results
    if cell is None or results.stage[cell] == EMPTY:
        return {}
    model, ballots = parts.beliefs.view_of(cell).model, [*parts.beliefs.ballots_in(cell).values()]
    chances, label = model.chances(ballots) if ballots else {}, model.spell(results.value[cell])
    if chances and not model.has_objects:
        confidence, chances[label] = results.confidence[cell] / STEPS, 0.0
        rest = (1 - confidence) / (float(np.sum(list(chances.values()))) + 1e-300)
        chances = {name: chance * rest for name, chance in chances.items()} | {label: confidence}
    return {name: round(chance, 4) for name, chance in chances.items()}


def detail_of(parts: Parts, item: str, view: str) -> ItemDetail | None:
    """Return all that is known of an item in a view, or None if nothing is."""
    ledger, cell, about = (
        parts.ledger,
        parts.ledger.cell_of(item, view),
        parts.ledger.catalogue.get(item),
    )
    gold, ruled = (
        (None, None)
        if cell is None
        else (ledger.register.gold.get(cell), ledger.register.rulings.get(cell))
    )
    found = [] if cell is None else parts.board.consensus([cell])
    if not (found or about or gold):
        return None
    return ItemDetail(
        item=item,
        view=view,
        scale=ledger.policy.scale_of(view),
        consensus=found[0] if found else None,
        why=_why(parts, cell) if cell is not None and found else "Open: it has no labels yet.",
        votes=list(votes_of(parts, rows_for(parts, item, view, None))),
        chances=chances_of(parts, cell),
        about=about,
        pair=ledger.pair_of(cell),
        ruling=ruled.ruling if ruled else None,
        gold=gold.label if gold else None,
        suspect_gold=bool(gold and gold.suspect),
    )


def _why(parts: Parts, cell: int) -> str:
    results = parts.board.results
    if results.ruled[cell]:
        return "Settled by an expert's ruling, which no vote overrules."
    if results.gold[cell]:
        return "Settled: this is a gold item, so its answer is known."
    voices, labels, rule = results.voices[cell], results.labels[cell], parts.ledger.policy.stopping
    why = explain(results.stage[cell], voices, results.confidence[cell] / STEPS, rule)
    if voices < labels:
        why += f" Its {labels:,} labels count as {voices:,}: a ban withdraws a vote, "
        why += "and workers who share a source have one between them."
    return f"{why} Only models have labelled it." if results.models_only[cell] else why


def _shares(parts: Parts, rows: Ints) -> Floats:
    """Return each vote's share of an independent one, which depends on its cell's other votes."""
    ledger, votes, sources = parts.ledger, parts.ledger.votes, parts.beliefs.sources
    if not whole(sources.ties.source)[ints(votes.worker, rows)].any():
        return np.ones(len(rows))
    cells = np.unique(ints(votes.cell, rows))
    around = np.sort(np.concatenate([ledger.rows_in(cell) for cell in cells.tolist()]))
    workers = ints(votes.worker, around)
    counted = ~whole(ledger.voters.banned)[workers]
    found = sources.shares(
        cells.searchsorted(ints(votes.cell, around)), workers, counted, len(cells)
    )
    return found.share[around.searchsorted(rows)]
